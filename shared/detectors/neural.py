"""Detectors that train a network on random crops, and score the whole chunk."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from covertlink.shared.detectors import plants
from covertlink.shared.detectors.base import Detector, Labels, planes
from covertlink.shared.detectors.networks import Conv1dNetwork, DetectorNetwork, R3DNetwork
from covertlink.shared.detectors.whitening import Whitening
from covertlink.shared.link.signal import Received

CROP = 16
BATCH = 32
PASSES = 12
MIN_STEPS, MAX_STEPS = 400, 3000


class NeuralDetector(Detector):
    NETWORK: ClassVar[type[Conv1dNetwork] | type[R3DNetwork]]
    plants = (plants.pattern,)

    def __init__(self) -> None:
        super().__init__()
        self.network = self.NETWORK()
        self.whitening = Whitening()

    def fit(self, chunks: Sequence[Received], labels: Labels, rng: np.random.Generator) -> None:
        steps = min(max(PASSES * len(chunks) // BATCH, MIN_STEPS), MAX_STEPS)
        optimizer = torch.optim.AdamW(self.parameters(), betas=(0.9, 0.98), weight_decay=0.05)
        rows, columns = np.min([(CROP, CROP), *(c.header.geometry.grid for c in chunks)], 0)
        classes = np.flatnonzero(~labels), np.flatnonzero(labels)
        self.whitening.fit(chunks)
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = 5e-3 * min((step + 1) / 20, 1 - step / steps)
            chosen = np.concatenate([rng.choice(members, BATCH // 2) for members in classes])
            crops = []
            for whole in (planes(chunks[index]) for index in chosen):
                top = rng.integers(whole.shape[1] - rows + 1)
                left = rng.integers(whole.shape[2] - columns + 1)
                crops.append(whole[:, top : top + rows, left : left + columns])
            logits = self._logits(torch.stack(crops), [chunks[index] for index in chosen])
            loss = F.binary_cross_entropy_with_logits(logits, logits.new_tensor(labels[chosen]))
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()

    @torch.inference_mode()
    def score(self, chunk: Received) -> float:
        return float(self._logits(planes(chunk)[None], [chunk]))

    def _logits(self, batch: Tensor, chunks: Sequence[Received]) -> Tensor:
        batch = self.whitening(batch.to(self.whitening.matrix.device))
        known = batch.new_tensor([(chunk.header.scale, chunk.noise_variance) for chunk in chunks])
        logits: Tensor = self.network(batch, DetectorNetwork.side(*known.T))
        return logits


class Conv1d(NeuralDetector):
    NETWORK = Conv1dNetwork


class R3D(NeuralDetector):
    NETWORK = R3DNetwork
