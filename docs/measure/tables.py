"""The docs' tables. Each function yields a heading, then rows."""

from statistics import fmean

from common import pick, read, select

from covertlink.shared.detectors.registry import BUILT_IN_KINDS as KINDS

SETS = {"ucf101": "UCF101", "davis": "DAVIS", "mot": "MOT"}
SENT_AND_LOST = "Secret sent", "Secret lost"


def decibels(value):
    return f"{value:g} dB".replace("-", "−")


def span(row, figure, form=".3f"):
    low, high = row["intervals"][figure]
    return f"{row[figure]:{form}} ({low:{form}}–{high:{form}})"


def auc(row):
    return f"{row['auc']:.2f}" if row["valid"] else "invalid"


def psnr(row, role="cover"):
    return f"{row[f'{role}_psnr_db']:.2f}" if row["clips"] else "refused"


def sent_and_lost(row):
    return f"{row['secret_sent_share']:.0%}", f"{row['secret_loss_rate']:.0%}"


def semcovert_quality():
    yield "Clips", "SNR", "Public only", "Cover", "Secret", *SENT_AND_LOST, "Leak weight"
    for part, title in SETS.items():
        rows = select(read(part), scheme="semcovert")
        for hiding in select(rows, capacity_ratio=1):
            if hiding["snr_db"] != 28 and (part == "ucf101" or hiding["snr_db"] != 10):
                yield (
                    *(title, decibels(hiding["snr_db"])),
                    psnr(pick(rows, capacity_ratio=0, snr_db=hiding["snr_db"])),
                    *(psnr(hiding), psnr(hiding, "secret"), *sent_and_lost(hiding)),
                    f"{hiding['leak_weight']:.3f}",
                )


def codecs():
    yield "Clips", "SNR", "`grid`", "`adaptive`", "SoftCast", "AV1, LDPC and QAM"
    for part, title in SETS.items():
        rows = read(f"beyond-{part}")
        for softcast in select(rows, scheme="softcast"):
            here = select(rows, snr_db=softcast["snr_db"], design_snr_db=None)
            ours = (pick(here, codec=codec, dither=False) for codec in ("grid", "adaptive"))
            digital = pick(here, scheme="digital")
            yield title, decibels(softcast["snr_db"]), *map(psnr, (*ours, softcast, digital))


def keyed_quality():
    yield "Clips", "SNR", "Design SNR", "Codec", "Cover", "Secret", *SENT_AND_LOST
    for part, title in SETS.items():
        rows = select(read(f"beyond-{part}"), scheme="keyed", capacity_ratio=1)
        for row in sorted(rows, key=lambda row: row["snr_db"]):
            yield (
                *(title, decibels(row["snr_db"]), decibels(row["design_snr_db"] or row["snr_db"])),
                *(f"`{row['codec_used']}`", psnr(row), psnr(row, "secret")),
                *sent_and_lost(row),
            )


def keyed_detection():
    rows = read("detection-keyed")
    yield "Detector", "25 dB", "Noiseless", "Expects no dither, 25 dB", "The same, noiseless"
    for kind in KINDS:
        own, plain = (select(rows, detector=kind, null=null) for null in ("own", "plain"))
        cells = (span(row, "auc") if row["valid"] else "invalid" for row in own)
        yield f"`{kind}`", *cells, *map(auc, plain)


def timing():
    yield "Statistic", "AUC", "p (Mann–Whitney)"
    for row in read("timing"):
        yield row["statistic"].capitalize(), span(row, "auc", ".2f"), f"{row['p_value']:.2f}"


def queue_timing():
    yield "Queue", "Transmissions", "AUC of the pause before each", "p (Mann–Whitney)"
    runs = {"unpaced-0": "Without slots", "paced-0": "With slots", "paced-1": "In another order"}
    for name, title in runs.items():
        [row] = read(f"timing-{name}")
        yield title, row["transmissions"], span(row, "auc", ".2f"), f"{row['p_value']:.2g}"


def willies_verdicts():
    rows = select(read("verdicts"), who="willie")
    yield "Scheme", *(f"{n} chunk{'s' * (n > 1)}" for n in dict.fromkeys(r["chunks"] for r in rows))
    for scheme in dict.fromkeys(row["scheme"] for row in rows):
        yield f"`{scheme}`", *(f"{r['false']} of {r['sent']}" for r in select(rows, scheme=scheme))


def bobs_verdicts():
    rows = select(read("verdicts"), who="bob")
    levels = dict.fromkeys(row["snr_db"] for row in rows)
    yield "Cover", "Invented, all SNRs", *(f"Found, {decibels(level)}" for level in levels)
    for size in dict.fromkeys(row["size"] for row in rows):
        own = select(rows, size=size)
        invented = f"{sum(r['false'] for r in own)} of {sum(r['sent'] for r in own)}"
        yield size, invented, *(f"{row['found'] / row['sent']:.0%}" for row in own)


def semcovert_detection():
    rows = read("detection-semcovert")
    yield "Knowledge", "M/N", "SNR", *KINDS, "False alarms", "P_E, 1 and 4 chunks"
    for knowledge, ratio in (("informed", 1), ("informed", 0.2), ("transmission", 0.2)):
        for default in select(rows, knowledge=knowledge, capacity_ratio=ratio, detector="ensemble"):
            same = {name: default[name] for name in ("knowledge", "capacity_ratio", "snr_db")}
            pooled = default["pooled_p_error"]
            yield (
                "both" if ratio == 1 else knowledge,
                ratio,
                decibels(default["snr_db"]),
                *(auc(pick(rows, **same, detector=kind)) for kind in KINDS),
                f"{default['false_alarm_rate']:.1%}",
                f"{pooled['1']:.2f}, {pooled['4']:.2f}",
            )


def shipped_detection():
    yield "Clips", "Scheme", "SNR", "Chunks", "AUC", "Detected", "False alarms"
    for part, title in SETS.items():
        rows = select(read(part) + read(f"beyond-{part}"), capacity_ratio=1)
        for scheme, snr_db in (("semcovert", 0), ("semcovert", 25), ("keyed", 25)):
            found = pick(rows, scheme=scheme, snr_db=snr_db)["detection"]["ensemble"]
            yield (
                *(f"{title} ({found['clips']})", f"`{scheme}`", decibels(snr_db), found["chunks"]),
                span(found, "auc", ".2f") if found["intervals"]["auc"] else f"{found['auc']:.2f}",
                *(f"{found[rate]:.1%}" for rate in ("detection_rate", "false_alarm_rate")),
            )


def redrawn():
    [row] = read("detection-redrawn")
    yield "Chunks", "AUC", "Detected", "False alarms"
    rates = (f"{row[rate]:.1%}" for rate in ("detection_rate", "false_alarm_rate"))
    yield f"{row['chunks']:,}", span(row, "auc"), *rates


def adversarial():
    levels, rows = (-5, 5, 25), read("detection-adversarial")
    yield "Public only", "Cover", "Secret", *(f"AUC, {decibels(s)}" for s in levels)
    public, hiding = read("quality-adversarial")
    found = (auc(pick(rows, detector="ensemble", snr_db=snr_db)) for snr_db in levels)
    yield psnr(public), psnr(hiding), psnr(hiding, "secret"), *found


def dualpath_quality():
    yield (
        *("SNR", "mIoU, Explicit", "mIoU, Stego", "Pixel accuracy", "Depth error", "Relative"),
        *("δ < 1.25", "1.25²", "1.25³"),
    )
    for row in select(read("dualpath"), what="quality"):
        yield (
            decibels(row["snr_db"]),
            *(f"{row[name]:.3f}" for name in ("explicit_miou", "stego_miou")),
            f"{row['stego_pixel_accuracy']:.3f}",
            f"{row['absolute_error_m']:.3f} m",
            *(f"{row[name]:.3f}" for name in ("relative_error", "delta_1", "delta_2", "delta_3")),
        )


def dualpath_detection():
    rows = select(read("dualpath"), what="attack")
    yield "SNR", "`conv1d`", "Its seeds", "95% interval", "Strongest", "Its accuracy", "Its AUC"

    def mean(some, figure):
        return fmean(row[figure] for row in some)

    for snr_db in dict.fromkeys(row["snr_db"] for row in rows):
        valid = [select(rows, snr_db=snr_db, detector=kind, valid=True) for kind in KINDS]
        seeds = valid[KINDS.index("conv1d")]
        best = max(filter(None, valid), key=lambda some: mean(some, "auc"))
        low, high = zip(*(row["intervals"]["accuracy"] for row in seeds), strict=True)
        yield (
            decibels(snr_db),
            f"{mean(seeds, 'accuracy'):.1%}",
            ", ".join(f"{row['accuracy']:.1%}" for row in seeds),
            f"{min(low):.1%}–{max(high):.1%}",
            f"`{best[0]['detector']}`",
            f"{mean(best, 'accuracy'):.1%}",
            f"{mean(best, 'auc'):.2f}",
        )


def dualpath_gain():
    row = pick(read("dualpath"), what="summary")
    yield "Bob", "Probe, Stego path", "Probe, Explicit path", "Gain", "Cosine", "Information proxy"
    yield (
        *(
            f"{row[name]:.3f} m"
            for name in ("absolute_error_m", "stego_probe_m", "explicit_probe_m")
        ),
        f"{gain(row):.1%}".replace("-", "−"),
        *(f"{row[name]:.3f}" for name in ("feature_cosine", "information_proxy")),
    )


def gain(row):
    return 1 - row["stego_probe_m"] / row["explicit_probe_m"]


def ablations():
    yield "Preset", "Blocks apart", "Gain", "`conv1d`", "`moments`"
    for row in read("ablations"):
        found = (row[kind] for kind in ("conv1d", "moments"))
        yield (
            f"`{row['preset']}`",
            sum(a != b for a, b in zip(*row["paths"], strict=True)) or "",
            f"{gain(row):.1%}".replace("-", "−"),
            *(f"{each['accuracy']:.1%}" if each["valid"] else "invalid" for each in found),
        )


def speed():
    rows = read("bench") + read("bench-long") + read("bench-large")
    interfaces = "rest", "command", "python", "live"
    yield "Input", "Scheme", "REST", "Command", "Python", "Live", "Peak memory", "x264"
    for rest in sorted(select(rows, interface="rest"), key=lambda row: row["height"]):
        here = select(rows, height=rest["height"], seconds=rest["seconds"])
        rates = {row["interface"]: f"{row['fps']:.3g}" for row in select(here, what=rest["what"])}
        yield (
            *(f"{rest['height']}p, {rest['seconds']:g} s", f"`{rest['what']}`"),
            *(rates.get(interface, "") for interface in interfaces),
            *(f"{rest['peak_mb'] / 1024:.1f} GB", f"{pick(here, what='x264')['fps']:.0f}"),
        )


def start_and_paper():
    rows = read("bench")
    start, papers = pick(rows, what="start"), pick(rows, what="paper")["fps"]
    ours = pick(read("bench-long"), what="semcovert")["fps"]
    yield (
        "`--help`",
        "`up` is healthy",
        "The paper's architecture",
        "`semcovert` on 60 s, against it",
    )
    yield (
        *(f"{start['help_s']:.2f} s", f"{start['up_s']:.1f} s"),
        *(f"{papers:.3f} frames a second", f"{ours / papers:,.0f} times"),
    )


def parts():
    yield "Part", "Takes"
    for row in read("parts"):
        if row["what"] == "training":
            yield f"Training Willie for `{row['scheme']}`", f"{row['seconds']:.0f} s"
        else:
            yield f"LDPC decoding, {row['decoder']}'s", f"{row['kbit_per_s']:,.0f} kbit/s"


def live():
    yield (
        "Scheme",
        "Chunks dropped",
        "Delay: median, 99%, worst",
        "A change shows",
        "Memory by fifths",
    )
    for row in select(read("live"), minutes=5):
        yield (
            *(f"`{row['scheme']}`", f"{row['dropped']} of {row['chunks']:,}"),
            ", ".join(f"{1000 * delay:.0f}" for delay in row["delay_s"]) + " ms",
            f"within {1000 * row['response_s'][1]:.0f} ms",
            ", ".join(f"{size / 1024:.2f}" for size in row["memory_mb"]) + " GB",
        )


def overload():
    yield (
        "Chunks",
        "Heard by Willie",
        "AUC of the gap after a chunk",
        "p (Mann–Whitney)",
        "Longest delay",
    )
    row = pick(read("live"), overload=True)
    figures = f"{row['auc']:.2f}", f"{row['p_value']:.2f}", f"{row['longest_delay_s']:.1f} s"
    yield f"{row['chunks']:,}", row["heard"], *figures


def headline():
    yield "Scheme", "Public", "Covert", "An informed Willie", "Frames a second"
    rates = {
        row["what"]: f"{row['fps']:.0f}" for row in select(read("bench-long"), interface="rest")
    }
    for scheme, part in (("keyed", "beyond-ucf101"), ("semcovert", "ucf101")):
        row = pick(read(part), scheme=scheme, capacity_ratio=1, snr_db=25)
        found = read("detection-redrawn")[0] if scheme == "keyed" else row["detection"]["ensemble"]
        yield (
            f"`{scheme}`, 25 dB",
            *(f"Video, {row[f'{role}_psnr_db']:.1f} dB" for role in ("cover", "secret")),
            *(f"AUC {found['auc']:.2f}", rates[scheme]),
        )
    rows = read("dualpath")
    row, attacks = pick(rows, what="summary"), select(rows, snr_db=6, detector="ensemble")
    yield (
        "`dualpath`, 6 dB",
        f"Segmentation, mIoU {row['stego_miou']:.2f}",
        f"Depth, error {row['absolute_error_m']:.2f} m",
        f"AUC {fmean(attack['auc'] for attack in attacks):.2f}",
        f"{pick(read('bench'), what='dualpath', height=240, interface='rest')['fps']:.0f}",
    )
