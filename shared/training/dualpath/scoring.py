"""Scores a dual-path model on scenes, with the objects that the services run."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import SCENE, Geometry
from covertlink.shared.link.signal import Header, Received, Sent
from covertlink.shared.metrics.scenes import DepthScore, SegmentationScore
from covertlink.shared.schemes.dualpath.covert import CovertReceiver
from covertlink.shared.schemes.dualpath.encoder import EXPLICIT, STEGO, Encoder, as_input
from covertlink.shared.schemes.dualpath.public import PublicReceiver
from covertlink.shared.schemes.dualpath.sender import Sender
from covertlink.shared.training.dualpath.objective import contrastive_loss
from covertlink.shared.training.dualpath.scenes import Scenes
from covertlink.shared.weights.store import Weights

BATCH = 8
PAPER_BATCH = 4


@torch.no_grad()
def both_paths(encoder: Encoder, scenes: Scenes) -> list[Tensor]:
    """Every scene's Explicit signal, then every scene's Stego signal."""
    device, generator = encoder.matching.device, torch.Generator().manual_seed(0)
    batches = [
        encoder(as_input(images, device), [EXPLICIT, STEGO], generator)
        for images in scenes.images.split(BATCH)
    ]
    return [torch.cat(path).cpu() for path in zip(*batches, strict=True)]


@dataclass(frozen=True)
class Encoded:
    """Scenes, with each one's signal on both paths."""

    scenes: Scenes
    explicit: Tensor
    """(N, 32, h, w), as is `stego`."""
    stego: Tensor

    @classmethod
    def of(cls, scenes: Scenes, weights: Weights) -> "Encoded":
        sender = Sender(weights)
        if sender.classes != scenes.classes:
            raise InputError(f"{scenes.description} has other classes than the model.")
        return cls(scenes, *both_paths(sender.encoder, scenes))

    def heard(self, signals: Tensor, snr_db: float, seed: int = 0) -> Iterator[Received]:
        """One of the paths, as a receiver gets it."""
        _, height, width, _ = self.scenes.images.shape
        geometry = Geometry(width, height, 1, Fraction(25), SCENE)
        header = Header("scoring", 0, geometry, "dualpath", "resnet34", scale=1.0)
        channel = Channel(snr_db, seed)
        for signal in signals.flatten(1).numpy():
            yield channel.carry(Sent(header, signal, None))

    def similarity(self) -> dict[str, float]:
        """The paper's two heuristics. The proxy is 1 − L_CTS, on random batches of its size."""
        explicit, stego = self.explicit.flatten(1), self.stego.flatten(1)
        order = torch.from_numpy(np.random.default_rng(0).permutation(len(explicit)))
        batches = order.split(PAPER_BATCH)[: max(1, len(order) // PAPER_BATCH)]
        return {
            "feature_cosine": float(torch.cosine_similarity(explicit, stego).mean()),
            "information_proxy": 1
            - fmean(contrastive_loss(explicit[b], stego[b]) for b in batches),
        }

    def quality(self, weights: Weights, snr_db: float) -> dict[str, float]:
        """Segmentation on each path, and depth on the Stego path."""
        public, covert, scenes = PublicReceiver(weights), CovertReceiver(weights), self.scenes
        figures, depth = dict[str, float](), DepthScore()
        for name, signals in (("explicit", self.explicit), ("stego", self.stego)):
            score = SegmentationScore(len(scenes.classes))
            for index, chunk in enumerate(self.heard(signals, snr_db)):
                score.add(public.decode(chunk)[0], scenes.labels[index].numpy())
                for metres in covert.extract(chunk, announced=name == "stego"):
                    depth.add(metres[0], scenes.depths[index].numpy())
            figures |= {f"{name}_{figure}": value for figure, value in score.figures.items()}
        return figures | depth.figures
