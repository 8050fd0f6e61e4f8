"""The paper's two pictures: the policy heat map, and the feature difference map."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from torch import Tensor

from covertlink.shared.media.reading import Frames


def draw_policy(probabilities: ArrayLike, paths: tuple[str, str], file: Path) -> None:
    figure = Figure((8, 1.9), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(probabilities, vmin=0, vmax=1), label="P(execute)", shrink=0.8)
    for row, path in enumerate(paths):
        for column, bit in enumerate(path):
            if bit == "0":
                axes.plot(column, row, "X", color="white", markeredgecolor="black", markersize=11)
    axes.set_xticks(range(len(paths[0])), [str(n + 1) for n in range(len(paths[0]))])
    axes.set_yticks([0, 1], ["Explicit", "Stego"])
    axes.set_xlabel("Block. A cross marks one that the final path skips.")
    figure.savefig(file)


def draw_difference(image: Frames, explicit: Tensor, stego: Tensor, file: Path) -> None:
    """The signals are (32, h, w). All three maps are on one scale."""
    figure = Figure((10, 2.1), layout="constrained")
    first, *others = figure.subplots(1, 4)
    first.imshow(image)
    first.set_axis_off()
    maps = {"Explicit": explicit, "Stego": stego, "Difference": stego - explicit}
    for axes, (title, signal) in zip(others, maps.items(), strict=True):
        shown = axes.imshow(np.abs(signal.numpy()).mean(0), cmap="inferno", vmin=0, vmax=1.5)
        axes.set_title(title)
        axes.set_axis_off()
    figure.colorbar(shown, ax=others, label="Mean |symbol|", shrink=0.8)
    figure.savefig(file)
