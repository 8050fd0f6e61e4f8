"""A chunk of the `adaptive` codec on the air: the base planes, side information, then the detail.

A receiver that loses the side information still has the base planes.
"""

import numpy as np
import torch
from torch.nn import functional as F

from covertlink.shared.codecs.adaptive import side
from covertlink.shared.codecs.adaptive.bank import LONGEST, Plan
from covertlink.shared.codecs.adaptive.model import BASE, AdaptiveModel, Analog
from covertlink.shared.codecs.adaptive.steadying import camera_shifts, rolled
from covertlink.shared.codecs.grid import to_components, to_frames
from covertlink.shared.link.equalizer import levelled
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.power import normalize
from covertlink.shared.link.signal import Header, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.weights.store import Weights

LAYOUT = 2
"""Detectors learn the layout as well as the weights, so it is part of `models`."""
PLANNED_SYMBOLS = 26
"""Of a block's detail. Side information leaves a little less, and the weakest symbols give way."""
UNSENT = 1e9
"""The noise variance that stands for those."""


class Adaptive:
    def __init__(self, weights: Weights) -> None:
        self.model, self.device = AdaptiveModel.load(weights), weights.device
        self.models = f"{weights.fingerprint(AdaptiveModel.WEIGHTS)}-{LAYOUT}"

    @torch.inference_mode()
    def encode(self, frames: Frames) -> tuple[Symbols, float]:
        shifts = camera_shifts(frames)
        steady = torch.from_numpy(rolled(frames, shifts))[None].to(self.device)
        components = to_components(steady, self.model.basis)
        blocks = components[0, ..., 0].numel()
        symbols, base = SYMBOLS_PER_BLOCK * blocks, BASE * blocks
        budget = torch.tensor([PLANNED_SYMBOLS * blocks], device=self.device)
        analog, plan = self.model.encode(components, budget)
        digital = side.modulate(side.Side(plan, shifts), symbols - base)
        detail = analog.detail.flatten()[self.model.order(plan.level[0])]
        if len(digital) == side.SIZE_SYMBOLS:
            detail = detail[:0]
        values = torch.cat([analog.base.flatten(), detail])
        unit, scale = normalize(F.pad(values, (0, symbols - len(digital) - len(values)))[None])
        gain = float((symbols - np.square(digital).sum()) / unit.numel()) ** 0.5
        scaled = gain * unit[0].cpu().numpy()
        signal = np.concatenate([scaled[:base], digital, scaled[base:]], dtype=np.float32)
        return signal, float(scale) / gain

    @torch.inference_mode()
    def decode(self, header: Header, signal: Symbols, variance: Symbols) -> Frames:
        grid, blocks = header.geometry.grid, len(signal) // SYMBOLS_PER_BLOCK
        start = BASE * blocks
        (plan, shifts), taken = side.demodulate(signal[start:], variance[start:], blocks)
        plan = Plan(*(part.to(self.device) for part in plan))
        plan = plan._replace(basis=plan.basis % self.model.config.bases)

        analog = np.stack([signal * header.scale, variance * header.scale**2])
        base, base_noise = levelled(*analog[:, :start].reshape(2, BASE, -1))
        rest = analog[:, start + taken :]
        order = self.model.order(plan.level[0])[: rest.shape[1]]
        values, noise = detail = torch.zeros(2, blocks * LONGEST, device=self.device)
        noise += UNSENT
        detail[:, order] = torch.from_numpy(rest[:, : len(order)]).to(self.device)
        planes = torch.from_numpy(base).view(1, BASE, *grid).to(self.device)
        components = self.model.decode(
            Analog(planes, values.view(1, blocks, LONGEST)),
            Analog(noise.new_full((1, 1, 1, 1), base_noise), noise.view(1, blocks, LONGEST)),
            plan,
        )
        return rolled(to_frames(components, self.model.basis)[0].cpu().numpy(), -shifts)
