"""A chunk of the `adaptive` codec on the air: the coded plan, the base planes, then the detail.

The plan is a byte for the price, then ten bits for each block, at two bits a symbol. A receiver
that loses it still has the base planes.
"""

import numpy as np
import torch

from covertlink.shared.codecs.adaptive.bank import LONGEST, Plan
from covertlink.shared.codecs.adaptive.model import BASE, AdaptiveModel, Analog
from covertlink.shared.codecs.grid import to_blocks, to_frames
from covertlink.shared.link.equalizer import levelled
from covertlink.shared.link.geometry import SYMBOLS_PER_BLOCK
from covertlink.shared.link.pam import CodedPam
from covertlink.shared.link.power import normalize
from covertlink.shared.link.signal import Header, Symbols
from covertlink.shared.media.reading import Frames
from covertlink.shared.weights.store import Weights

LEVEL_BITS, PLAN_BITS = 4, 10
PLAN_POWER = 1.5
"""Of a symbol of the plan. It gets the plan through down to about 13 dB."""
FEWEST_BLOCKS = 8
"""Below this, the plan would take most of a chunk, and only the base planes are sent."""


class Adaptive:
    def __init__(self, weights: Weights) -> None:
        self.model, self.device = AdaptiveModel.load(weights), weights.device
        self.models = weights.fingerprint(AdaptiveModel.WEIGHTS)

    @torch.inference_mode()
    def encode(self, frames: Frames) -> tuple[Symbols, float]:
        components = to_blocks(torch.from_numpy(frames)[None].to(self.device)) @ self.model.basis
        blocks = components[0, ..., 0].numel()
        symbols, side = SYMBOLS_PER_BLOCK * blocks, _side_link(blocks)
        budget = symbols - side.symbols - BASE * blocks if side else 0
        analog, plan = self.model.encode(components, torch.tensor([budget], device=self.device))
        digital = side.modulate(_packed(plan)) * PLAN_POWER**0.5 if side else np.zeros(0)
        detail = analog.detail.flatten()[self.model.order(plan.level[0])]
        unused = detail.new_zeros(symbols - len(digital) - BASE * blocks - len(detail))
        unit, scale = normalize(torch.cat([analog.base.flatten(), detail, unused])[None])
        gain = float((symbols - np.square(digital).sum()) / unit.numel()) ** 0.5
        signal = np.concatenate([digital, gain * unit[0].cpu().numpy()], dtype=np.float32)
        return signal, float(scale) / gain

    @torch.inference_mode()
    def decode(self, header: Header, signal: Symbols, variance: Symbols) -> Frames:
        grid, blocks = header.geometry.grid, len(signal) // SYMBOLS_PER_BLOCK
        side, data, start = _side_link(blocks), b"", 0
        if side:
            start = side.symbols
            data = side.demodulate(signal[:start] / PLAN_POWER**0.5, variance[:start] / PLAN_POWER)
        plan = self._unpacked(data if side and len(data) == side.capacity else b"", blocks)

        analog = np.stack([signal[start:] * header.scale, variance[start:] * header.scale**2])
        planes, rest = np.split(analog, [BASE * blocks], 1)
        base, base_noise = levelled(*planes.reshape(2, BASE, -1))
        order = self.model.order(plan.level[0])[: rest.shape[1]]
        detail = torch.zeros(2, blocks * LONGEST, device=self.device)
        detail[:, order] = torch.from_numpy(rest[:, : len(order)]).to(self.device)
        values, noise = detail.view(2, 1, blocks, LONGEST)
        components = self.model.decode(
            Analog(torch.from_numpy(base).view(1, BASE, *grid).to(self.device), values),
            Analog(noise.new_full((1, 1, 1, 1), base_noise), noise),
            plan,
        )
        return to_frames(components, self.model.basis)[0].cpu().numpy()

    def _unpacked(self, data: bytes, blocks: int) -> Plan:
        """Without data, it is the plan that sends no detail."""
        bits = np.unpackbits(np.frombuffer(data[1:] or bytes(2 * blocks), np.uint8))
        words = bits[: PLAN_BITS * blocks].reshape(1, blocks, -1) @ (1 << np.arange(PLAN_BITS))
        codes = torch.from_numpy(words).to(self.device)
        basis = (codes >> LEVEL_BITS) % self.model.config.bases
        return Plan(basis, codes % (1 << LEVEL_BITS), codes.new_tensor([*data[:1]] or [0]))


def _side_link(blocks: int) -> CodedPam | None:
    size = 1 + -(-PLAN_BITS * blocks // 8)
    return CodedPam.carrying(size, bits_per_symbol=4) if blocks >= FEWEST_BLOCKS else None


def _packed(plan: Plan) -> bytes:
    words = (plan.basis[0] << LEVEL_BITS | plan.level[0]).cpu().numpy()
    bits = words[:, None] >> np.arange(PLAN_BITS) & 1
    return bytes([int(plan.price_step)]) + np.packbits(bits).tobytes()
