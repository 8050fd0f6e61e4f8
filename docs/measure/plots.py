"""The docs' plots. Each PNG records a hash of the points in it, so that a stale one shows."""

import hashlib
from statistics import fmean

from common import RESULTS, pick, read, select
from matplotlib.figure import Figure
from PIL import Image
from tables import gain

from covertlink.shared.experiments.sweep import figures

CURVES = {
    "keyed, M/N = 1": "keyed, hiding",
    "semcovert, grid, M/N = 1": "semcovert, hiding",
    "semcovert, grid, public": "semcovert, public",
    "softcast, public": "SoftCast, public",
    "digital, public": "AV1 + LDPC for each SNR, public",
    "digital, designed for 15 dB, public": "AV1 + LDPC for 15 dB, public",
    "pixel, M/N = 1": "LSB through the codec, hiding",
}


def quality():
    rows = read("beyond-ucf101") + read("ucf101")
    return figures.quality(
        [
            row | {"title": name}
            for title, name in CURVES.items()
            for row in select(rows, title=title)
        ]
    )


def dualpath_gain():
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
    return figure


def stale(redraw):
    """The plots that are not of today's results."""
    for name, figure in (("quality", quality()), ("dualpath-gain", dualpath_gain())):
        points = [
            line.get_xydata().round(3).tolist() for axes in figure.axes for line in axes.lines
        ]
        digest, path = hashlib.sha256(repr(points).encode()).hexdigest(), RESULTS / f"{name}.png"
        if redraw:
            figure.savefig(path, metadata={"Points": digest})
        if Image.open(path).info.get("Points") != digest:
            yield path.name
