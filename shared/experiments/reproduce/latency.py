"""The time that the hider and the extractor take on one chunk."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

import torch

from covertlink.shared.experiments.records import Row
from covertlink.shared.link.geometry import BLOCK, SYMBOLS_PER_BLOCK
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.training.semcovert import PRESETS
from covertlink.shared.weights.store import Weights

SIZES = ((320, 240), (640, 480), (1920, 1080))
ENOUGH_S = 1.0


@torch.inference_mode()
def measure(weights: Weights, codec: str, sizes: Sequence[tuple[int, int]]) -> Iterator[Row]:
    papers = CovertNetworks(PRESETS["paper"].model).to(weights.device).eval()
    for model, networks in (("paper", papers), ("in use", CovertNetworks.load(weights, codec))):
        for width, height in sizes:
            shape = 1, height // BLOCK, width // BLOCK, SYMBOLS_PER_BLOCK
            latent = torch.randn(shape, generator=torch.Generator()).to(weights.device)
            noise = latent.new_full((1, 1, 1, 1), 0.003)
            yield {
                "model": model,
                "codec": "wan" if model == "paper" else codec,
                "height": height,
                "hider_ms": 1e3 * seconds(partial(networks.hider, latent, latent)),
                "extractor_ms": 1e3 * seconds(partial(networks.extractor, latent, noise)),
            }


def seconds(work: Callable[[], object]) -> float:
    """The median over a second's calls. The first is left out, unless it takes all that time."""
    times: list[float] = []
    while sum(times) < ENOUGH_S:
        start = time.perf_counter()
        work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return median(times[1:] or times)
