"""The docs' tables. Each function yields a heading, then rows."""

from statistics import fmean

from common import pick, read, select

from covertlink.shared.detectors.cards import KINDS

PAPER_ABLATIONS = {
    "reduced": ("The paper's objective", "56.1%; error 0.0271; proxy 0.38"),
    "matched": ("With matching, as shipped", ""),
    "stacking": ("Baseline: stacking", "100%"),
    "noise": ("Baseline: noise", "100%"),
    "contrastive-0": ("λ_CTS = 0", "75.5%; error 0.0240"),
    "contrastive-2": ("λ_CTS = 2", "53.3%; error 0.0308; mIoU 0.357"),
    "cosine": ("Cosine for contrastive", "93.3%; δ down 30%; proxy 0.15"),
    "random-path": ("Random paths", "65.3%"),
    "beta-0": ("β = 0", "63.5%"),
    "gamma-0": ("γ = 0", "63.1%; mIoU 0.371"),
    "covert-0.1": ("λ_c = 0.1", "51.3%; mIoU 0.393; δ 0.508"),
    "covert-10": ("λ_c = 10", "63.5%; mIoU 0.353; δ 0.646"),
}


def decibels(value):
    return f"{value:g} dB".replace("-", "−")


def span(row, figure, form=".3f"):
    low, high = row["intervals"][figure]
    return f"{row[figure]:{form}} ({low:{form}}–{high:{form}})"


def auc(row):
    return f"{row['auc']:.2f}" if row["valid"] else "invalid"


def semcovert_quality():
    rows = read("quality-semcovert")
    yield "SNR", "Public only", "Cover", "Secret", "Cosine", "Missed", "Invented"
    for hiding in select(rows, run="hiding"):
        public = pick(rows, run="public", snr_db=hiding["snr_db"])
        yield (
            decibels(hiding["snr_db"]),
            *(f"{row['cover_psnr_db']:.2f}" for row in (public, hiding)),
            *(f"{hiding[figure]:.2f}" for figure in ("secret_psnr_db", "latent_cosine")),
            f"{hiding['missed_chunks']} of {hiding['hidden_chunks']}",
            f"{public['invented_chunks']} of {public['chunks']}",
        )


def keyed_quality():
    rows = read("quality-keyed")
    yield "SNR", "Cover, no dither", "Cover, dithered", "Cover, hiding", "Secret", "Frames lost"
    for snr_db in (10, 25):
        runs = [pick(rows, run=r, snr_db=snr_db) for r in ("public, no dither", "public", "hiding")]
        yield (
            decibels(snr_db),
            *(f"{run['cover_psnr_db']:.2f}" for run in runs),
            f"{runs[2]['secret_psnr_db']:.2f}",
            f"{runs[2]['secret_loss_rate']:.0%}",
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
    for row in read("shipped"):
        yield (
            f"{row['set']} ({row['clips']})",
            f"`{row['scheme']}`",
            decibels(row["snr_db"]),
            row["chunks"],
            f"{row['auc']:.2f}",
            *(f"{row[rate]:.1%}" for rate in ("detection_rate", "false_alarm_rate")),
        )


def other_sets():
    yield "Clips", "Scheme", "Public only", "Cover", "Secret"
    for row in select(read("shipped"), snr_db=25):
        if row["set"] != "UCF101":
            figures = (f"{row[f'{name}_psnr_db']:.1f}" for name in ("public", "cover", "secret"))
            yield row["set"], f"`{row['scheme']}`", *figures


def adversarial():
    levels = (-5, 5, 25)
    yield "Hider", "Public only", "Cover", "Secret", *(f"AUC, {decibels(s)}" for s in levels)
    for title, name in (("Shipped", "semcovert"), ("Trained against a detector", "adversarial")):
        public, hiding = (
            pick(read(f"quality-{name}"), run=run, snr_db=25) for run in ("public", "hiding")
        )
        found = select(read(f"detection-{name}"), detector="ensemble", capacity_ratio=1)
        yield (
            title,
            *(f"{row['cover_psnr_db']:.2f}" for row in (public, hiding)),
            f"{hiding['secret_psnr_db']:.2f}",
            *(auc(pick(found, snr_db=snr_db)) for snr_db in levels),
        )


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
    yield (
        *("Preset", "Change", "Blocks apart", "mIoU", "Depth error", "δ < 1.25", "Gain", "Proxy"),
        *("`conv1d`", "`moments`", "The paper's attacker, and other figures"),
    )
    for preset, (change, paper) in PAPER_ABLATIONS.items():
        row = pick(read("ablations"), preset=preset)
        yield (
            f"`{preset}`",
            change,
            sum(a != b for a, b in zip(*row["paths"], strict=True)) or "",
            *(f"{row[name]:.3f}" for name in ("stego_miou", "absolute_error_m", "delta_1")),
            f"{gain(row):.1%}".replace("-", "−"),
            f"{row['information_proxy']:.2f}",
            *(
                f"{row[kind]['accuracy']:.1%}" if row[kind]["valid"] else "invalid"
                for kind in ("conv1d", "moments")
            ),
            paper,
        )


def speed():
    yield "Input", "Scheme", "Interface", "Frames a second", "Slowest clip", "Peak memory so far"
    for row in select(read("speed"), what="transmission"):
        rates = (f"{row[name]:.3g}" for name in ("fps", "slowest_fps"))
        memory = f"{row['peak_mb'] / 1024:.1f} GB" if row["interface"] == "REST" else ""
        yield row["input"], f"`{row['scheme']}`", row["interface"], *rates, memory


def willie_speed():
    rows = read("speed")
    yield "Scheme", "Training through REST", "Scoring a chunk", "Share of a transmission"
    for training in select(rows, what="training"):
        scheme = training["scheme"]
        scoring = pick(rows, what="scoring", scheme=scheme)
        fps = select(rows, what="transmission", scheme=scheme, interface="REST")[0]["fps"]
        share = scoring["ms_per_chunk"] / 1e3 * fps / scoring["frames"]
        yield (
            f"`{scheme}`",
            f"{training['seconds']:.0f} s",
            f"{scoring['ms_per_chunk']:.1f} ms",
            f"{share:.1%}",
        )


def ldpc_speed():
    yield "Decoder", "kbit/s"
    for row in select(read("speed"), what="ldpc"):
        yield row["decoder"], f"{row['kbit_per_s']:,.0f}"


def headline():
    yield "Scheme", "Public", "Covert", "An informed Willie", "Frames a second"
    rates = select(read("speed"), what="transmission", interface="REST")
    for scheme in ("keyed", "semcovert"):
        row = pick(read(f"quality-{scheme}"), run="hiding", snr_db=25)
        found = select(read(f"detection-{scheme}"), detector="ensemble", snr_db=25, null="own")[0]
        yield (
            f"`{scheme}`, 25 dB",
            f"Video, {row['cover_psnr_db']:.1f} dB",
            f"Video, {row['secret_psnr_db']:.1f} dB",
            f"AUC {auc(found)}",
            f"{select(rates, scheme=scheme)[0]['fps']:.0f}",
        )
    rows = read("dualpath")
    row, attacks = pick(rows, what="summary"), select(rows, snr_db=6, detector="ensemble")
    yield (
        "`dualpath`, 6 dB",
        f"Segmentation, mIoU {row['stego_miou']:.2f}",
        f"Depth, error {row['absolute_error_m']:.2f} m",
        f"AUC {fmean(attack['auc'] for attack in attacks):.2f}",
        f"{select(rates, scheme='dualpath')[0]['fps']:.0f}",
    )
