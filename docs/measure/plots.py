"""The docs' plots."""

from statistics import fmean

from common import RESULTS, pick, read, select
from matplotlib.figure import Figure
from tables import gain


def quality():
    figure = Figure((10, 3.8), layout="constrained")
    keyed, semcovert = read("quality-keyed"), read("quality-semcovert")
    matched = select(keyed, run="hiding")
    fixed = [*select(keyed, run="hiding, designed for 15 dB"), pick(matched, snr_db=15)]
    curves = {
        "keyed, designed for the SNR": matched,
        "keyed, designed for 15 dB": sorted(fixed, key=lambda row: row["snr_db"]),
        "semcovert": select(semcovert, run="hiding"),
    }
    for axes, name in zip(figure.subplots(1, 2), ("secret", "cover"), strict=True):
        for label, rows in curves.items():
            axes.plot(*zip(*((r["snr_db"], r[f"{name}_psnr_db"]) for r in rows), strict=True),
                      "o-", label=label)  # fmt: skip
        axes.set(xlabel="Bob's SNR (dB)", ylabel="PSNR (dB)", title=name.capitalize())
        axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(RESULTS / "quality.png")


def gain_against_detection():
    figure = Figure((7.5, 4.5), layout="constrained")
    axes, shipped = figure.subplots(), read("dualpath")
    for row, marker in zip(read("ablations"), "osD^v<>phXPd", strict=True):
        point = 100 * row["conv1d"]["accuracy"], 100 * gain(row)
        axes.plot(*point, marker, label=row["preset"])
    accuracy = fmean(row["accuracy"] for row in select(shipped, snr_db=6, detector="conv1d"))
    point = 100 * accuracy, 100 * gain(pick(shipped, what="summary"))
    axes.plot(*point, "k*", markersize=15, label="shipped")
    axes.set(xlabel="conv1d's accuracy at 6 dB (%)", ylabel="Less depth error than the probe (%)")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    figure.savefig(RESULTS / "dualpath-gain.png")


def draw_all():
    quality()
    gain_against_detection()
