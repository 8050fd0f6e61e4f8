"""Detectors that put a logistic regression on hand-written statistics."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from covertlink.shared.detectors import plants
from covertlink.shared.detectors.base import Detector, Labels, planes, suspected_dither
from covertlink.shared.detectors.whitening import Whitening
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.signal import Received

Values = NDArray[np.floating]
_PAIRS = np.triu_indices(SYMBOLS_PER_BLOCK, 1)
_TINY = 1e-6


class StatisticsDetector(Detector):
    """Each statistic enters twice, alone and times the noise level, so one fit serves many SNRs."""

    STATISTICS: ClassVar[int]
    weight: Tensor
    bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(2 * self.STATISTICS + 1, dtype=torch.float64))
        self.register_buffer("bias", torch.zeros((), dtype=torch.float64))

    @abstractmethod
    def statistics(self, chunk: Received) -> Values: ...

    def fit(self, chunks: Sequence[Received], labels: Labels, rng: np.random.Generator) -> None:
        from sklearn.linear_model import LogisticRegression  # Slow to import; scoring needs none.

        rows = np.array([self._row(chunk) for chunk in chunks])
        centre, spread = rows.mean(0), rows.std(0) + _TINY
        standard = (rows - centre) / spread
        # Penalize a statistic less the more it says alone, or one good one drowns among hundreds.
        relevance = np.abs(standard.T @ (labels - labels.mean())) + _TINY
        relevance /= relevance.max()
        model = LogisticRegression(class_weight="balanced", max_iter=2000)
        weight = model.fit(standard * relevance, labels).coef_[0] * relevance / spread
        self.weight.copy_(torch.from_numpy(weight))
        self.bias.fill_(float(model.intercept_[0] - weight @ centre))

    def score(self, chunk: Received) -> float:
        return float(self.weight.cpu().numpy() @ self._row(chunk)) + float(self.bias)

    def _row(self, chunk: Received) -> Values:
        values = self.statistics(chunk).astype(np.float64)
        level = chunk.noise_variance / (0.3 + chunk.noise_variance)
        return np.concatenate([values, level * values, [level]])


class Energy(StatisticsDetector):
    """The radiometer: received power against the 1 + σ² that it should be."""

    STATISTICS = 2
    plants = (plants.louder,)

    def statistics(self, chunk: Received) -> Values:
        excess = np.square(chunk.signal).mean() / (1 + chunk.noise_variance) - 1
        return np.array([excess, abs(excess)])


class Similarity(StatisticsDetector):
    """The dual-path paper's heuristic: how unlike known public features a chunk's are.

    Willie lacks the chunk's own public version, so he takes the cosine between its profile, the
    log amplitude of each channel, and those of public chunks that he has kept.
    """

    STATISTICS = 2
    plants = (plants.tilted,)
    references: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("references", torch.zeros(128, SYMBOLS_PER_BLOCK))
        self.whitening = Whitening()

    def fit(self, chunks: Sequence[Received], labels: Labels, rng: np.random.Generator) -> None:
        self.whitening.fit(chunks)
        # References come from the first third and the weights from the rest. Chunks of one clip
        # are adjacent, and would otherwise be compared with themselves.
        public = np.flatnonzero(~labels)
        early = public[: max(1, len(public) // 3)]
        chosen = rng.choice(early, len(self.references))
        self.references.copy_(
            torch.from_numpy(np.array([self._profile(chunks[i]) for i in chosen]))
        )
        rest = np.flatnonzero(labels | (np.arange(len(labels)) > early[-1])).tolist()
        super().fit([chunks[i] for i in rest], labels[rest], rng)

    def statistics(self, chunk: Received) -> Values:
        cosines = self.references.cpu().numpy() @ self._profile(chunk)
        return np.array([np.log(max(1 - c, _TINY)) for c in (cosines.max(), cosines.mean())])

    def _profile(self, chunk: Received) -> Values:
        levels: Values = np.log(np.abs(self.whitening(planes(chunk)).numpy()).mean((1, 2)) + _TINY)
        levels -= levels.mean()
        levels /= np.linalg.norm(levels) + _TINY
        return levels


class Moments(StatisticsDetector):
    """Each channel's moments, correlations between neighbours and channels, and a lattice test."""

    HARMONICS = (1, 2, 4)
    STATISTICS = 6 * SYMBOLS_PER_BLOCK + len(_PAIRS[0]) + len(HARMONICS) + 1
    plants = (plants.pattern, plants.lattice)

    def __init__(self) -> None:
        super().__init__()
        self.whitening = Whitening()

    def fit(self, chunks: Sequence[Received], labels: Labels, rng: np.random.Generator) -> None:
        self.whitening.fit(chunks)
        super().fit(chunks, labels, rng)

    def statistics(self, chunk: Received) -> Values:
        signal = self.whitening(planes(chunk)).numpy()
        mean = signal.mean((1, 2))
        unit = signal - mean[:, None, None]
        flat = unit.reshape(len(unit), -1)
        variance = np.square(flat).mean(1) + _TINY
        flat /= np.sqrt(variance * flat.shape[1])[:, None]
        return np.concatenate(
            [
                mean,
                np.log(variance),
                np.log(np.square(np.square(flat)).mean(1) * flat.shape[1] ** 2 + _TINY),
                np.log(np.square(signal) + 1e-4).mean((1, 2)),
                (unit[:, 1:] * unit[:, :-1]).sum((1, 2)),
                (unit[:, :, 1:] * unit[:, :, :-1]).sum((1, 2)),
                (flat @ flat.T)[_PAIRS],
                lattice_strengths(chunk, self.HARMONICS),
                [np.log(chunk.header.scale + 1e-2)],
            ]
        )


class LowBits(StatisticsDetector):
    """Looks for traces of arithmetic: fine grids, and biased low-order bits of the floats.

    Noise erases both, so this matters only to a Willie who has almost none.
    """

    HARMONICS = tuple(2**power for power in range(3, 19, 3))
    BITS = 12
    STATISTICS = len(HARMONICS) + 2 * BITS
    plants = (plants.fine_grid,)

    def statistics(self, chunk: Received) -> Values:
        patterns = np.arange(2**self.BITS)
        words = _tail(chunk).view(np.uint32) & np.uint32(patterns[-1])
        share = np.bincount(words, minlength=len(patterns)) / len(words)
        set_bits = [share.reshape(-1, 2, 1 << bit)[:, 1].sum() for bit in range(self.BITS)]
        zero_runs = [share[:: 2 << bit].sum() for bit in range(self.BITS)]
        return np.concatenate([lattice_strengths(chunk, self.HARMONICS), set_bits, zero_runs])


def lattice_strengths(chunk: Received, harmonics: Sequence[int]) -> Values:
    """|mean exp(2πi·m·y/Δ)| over the tail: 1 on a lattice of spacing Δ/m, at any offset."""
    turns = _tail(chunk).astype(np.float64) / suspected_dither(chunk).step
    # As 32-bit fixed point, a phase wraps by itself when it is multiplied.
    phase = ((turns - np.floor(turns)) * (2**32 - 1)).astype(np.uint32)
    strengths = []
    for harmonic in harmonics:
        angle = (phase * np.uint32(harmonic)).view(np.int32).astype(np.float32)
        angle *= np.float32(2 * np.pi / 2**32)
        strengths.append(np.hypot(np.cos(angle).mean(), np.sin(angle).mean()))
    return np.array(strengths)


def _tail(chunk: Received) -> NDArray[np.float32]:
    return chunk.signal[-max(1, suspected_dither(chunk).tail) :]
