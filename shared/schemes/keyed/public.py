"""The keyed link's public receiver, to which the dither is more noise."""

import numpy as np
import torch

from covertlink.shared.codecs.arrays import decode_chunk, on_grid, rescaled
from covertlink.shared.codecs.grid import GridCodec
from covertlink.shared.link.dither import Dither
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.weights.store import Weights


class PublicReceiver:
    def __init__(self, weights: Weights) -> None:
        self.codec = GridCodec.load(weights)

    @torch.inference_mode()
    def decode(self, received: Received) -> Frames:
        header = received.header
        latent, variance = rescaled(self.codec, received)
        if header.design_snr_db is not None:
            dither = Dither.of(header)
            added = np.zeros(dither.symbols, np.float32)
            added[dither.symbols - dither.tail :] = dither.variance * header.scale**2
            variance = (
                variance + on_grid(self.codec, added, header.geometry.grid)
            ) / dither.gain**2
            latent = latent / dither.gain
        return decode_chunk(self.codec, latent, variance)
