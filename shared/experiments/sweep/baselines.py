"""Other ways to use the same symbols and the same power."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, zip_longest

import numpy as np
from scipy import fft

from covertlink.shared.codecs.registry import CODECS
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.sweep.cases import Case, Pair
from covertlink.shared.link.channel import CHANNELS, Channel
from covertlink.shared.link.equalizer import zero_forced
from covertlink.shared.link.geometry import CHUNK_FRAMES, Geometry
from covertlink.shared.link.pam import CodedPam
from covertlink.shared.link.signal import Header, Symbols
from covertlink.shared.media import av1
from covertlink.shared.media.chunking import Frames, centred, fitted, grouped, letterboxed, padded
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.schemes.courier import geometry_of
from covertlink.shared.weights.store import Weights

TILE = 10
SIDE_BITS_PER_TILE = 12
"""A kept tile's place and variance."""
HIGHEST_RATE, LOWEST_RATE = 0.8, 0.2

_compressed = lru_cache(maxsize=8)(av1.compress_to_fit)


@dataclass(frozen=True)
class Baseline:
    case: Case
    pair: Pair
    channel: Channel
    outputs: Outputs
    weights: Weights

    def run(self) -> None:
        {"softcast": self.softcast, "digital": self.digital, "pixel": self.pixel}[
            self.case.scheme
        ]()

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.pair.cover, "grid")

    def softcast(self) -> None:
        """Jakubczak and Katabi's: the strongest tiles of each chunk's DCT, scaled by λ^(−¼).

        Its side information arrives without error, and is charged at ¾ of the channel's capacity.
        """
        charge = SIDE_BITS_PER_TILE / (0.75 * _capacity(self.case.snr_db))
        for cover in self._covers():
            spectrum = fft.dctn(np.moveaxis(cover, -1, 1).astype(np.float32) - 128, norm="ortho")
            *_, height, width = spectrum.shape
            planes, rows, columns = np.ogrid[: len(cover) * 3, :height, :width]
            tile = ((planes * height + rows // TILE) * width + columns // TILE).ravel()
            tile[:: height * width] += width - 1  # Each plane's mean is a tile by itself.
            values, sizes = spectrum.ravel(), np.bincount(tile)
            variances = np.bincount(tile, np.square(values)) / np.maximum(sizes, 1)
            best = np.argsort(-variances, stable=True)[: np.count_nonzero(variances)]
            kept = np.zeros(len(sizes), bool)
            kept[best[np.cumsum(sizes[best] + charge) <= self.geometry.symbols]] = True
            sent = np.flatnonzero(kept[tile])
            variance, estimate = variances[tile[sent]], np.zeros_like(values)
            if len(sent):
                gain = variance**-0.25 / np.sqrt(np.sqrt(variance).mean())
                noisy, noise = self._through(np.asarray(values[sent] * gain, np.float32))
                estimate[sent] = noisy * gain * variance / (gain**2 * variance + noise)
            frames = fft.idctn(estimate.reshape(spectrum.shape), norm="ortho") + 128.5
            shown = np.moveaxis(frames, 1, -1).clip(0, 255).astype(np.uint8)
            self.outputs.compare("bob_cover", shown, cover)

    def digital(self) -> None:
        """AV1 over the whole clip, in LDPC-coded QAM. It plays up to its first lost codeword."""
        case, cover, geometry = self.case, self.pair.cover, self.geometry
        sure_db = case.snr_db - CHANNELS[case.channel].margin_db
        design_db = sure_db if case.design_snr_db is None else case.design_snr_db
        # About the least gap to Shannon's limit at which random data loses no codeword.
        bits = _capacity(design_db - 2 - max(0, design_db - 15) / 15)
        order = math.ceil(bits / HIGHEST_RATE)
        link = CodedPam.filling(geometry.symbols, order, bits / order)
        if bits / order <= LOWEST_RATE or link.capacity * geometry.chunks < av1.least_bytes(cover):
            raise InputError("No code of this family carries the clip at this SNR.")
        data, received = _compressed(cover, link.capacity * geometry.chunks), bytearray()
        for start in range(0, len(data), link.capacity):
            signal = link.modulate(data[start : start + link.capacity])
            received += link.demodulate(*self._through(signal))
            if len(received) < start + link.capacity:
                break
        frames = (frame[None] for _, frame in av1.decompress(bytes(received[: len(data)])))
        for frame, truth in zip_longest(frames, cover.each_frame()):
            self.outputs.compare("bob_cover", frame, truth[None])

    def pixel(self) -> None:
        """The secret's four high bits replace the cover's low ones, before the `grid` codec."""
        geometry, secret, codec = self.geometry, self.pair.secret, CODECS["grid"](self.weights)
        box = geometry.width, geometry.height
        size = fitted((secret.width, secret.height), box)
        secrets = grouped(islice(secret.frames(geometry.fps, size), geometry.frames), CHUNK_FRAMES)
        for cover, hidden in zip_longest(self._covers(), secrets):
            marked = cover.copy()
            if hidden is not None:
                marked[: len(hidden)] = cover[: len(hidden)] & 0xF0 | letterboxed(hidden, box) >> 4
            signal, scale = codec.encode(padded(marked, geometry.padded_shape))
            header = Header("baseline", 0, geometry, "pixel", "grid", scale)
            shown = codec.decode(header, *self._through(signal))[: len(cover), : box[1], : box[0]]
            self.outputs.compare("bob_cover", shown, cover)
            if hidden is not None:
                found = shown[: len(hidden)][centred(size, box)] << 4 | 8
                self.outputs.compare("bob_secret", found.astype(np.uint8), hidden)

    def _covers(self) -> Iterator[Frames]:
        return grouped(self.pair.cover.frames(), CHUNK_FRAMES)

    def _through(self, signal: Symbols) -> tuple[Symbols, Symbols]:
        noisy, gains = self.channel(np.pad(signal, (0, len(signal) % 2)))
        forced, variance = zero_forced(noisy, self.channel.noise_variance, gains)
        return forced[: len(signal)], variance[: len(signal)]


def _capacity(snr_db: float) -> float:
    """Bits for each real symbol."""
    return 0.5 * math.log2(1 + 10 ** (snr_db / 10))
