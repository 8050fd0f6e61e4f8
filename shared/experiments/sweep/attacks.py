"""An attacker who adds a faint signal of his own, to damage the secret and spare the cover.

He knows the weights, the signal and both videos, but not the channel's noise.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from covertlink.shared.codecs.grid import from_symbols, to_blocks
from covertlink.shared.experiments.link import Order
from covertlink.shared.link.signal import Sent
from covertlink.shared.schemes.semcovert.codec import load_codec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.training.losses import log_error, squared_error
from covertlink.shared.weights.store import Weights

STEPS = 10
CW_PENALTY = 0.05
Gain = Callable[[Tensor], Tensor]
"""What the attacker gains from a perturbation, given in units of its allowed amplitude."""


def attacked(
    name: str,
    power_db: float,
    sent: Sent,
    order: Order,
    noise_variance: float,
    weights: Weights,
    rng: np.random.Generator,
) -> Sent:
    """Every attack is scaled to exactly the stated power."""
    amplitude = 10 ** (power_db / 20)
    direction = torch.from_numpy(rng.standard_normal(len(sent.signal), np.float32))
    if name != "noise":
        gain = _gain(sent, order, amplitude, noise_variance, weights)
        direction = {"fgsm": _fgsm, "pgd": _pgd, "cw": _cw}[name](
            gain, direction.to(weights.device)
        )
    unit = direction.detach() / direction.detach().square().mean().sqrt().clamp_min(1e-20)
    return replace(sent, signal=sent.signal + amplitude * unit.cpu().numpy())


def _gain(sent: Sent, order: Order, amplitude: float, variance: float, weights: Weights) -> Gain:
    """The log of the secret's error, less the log of the cover's."""
    header, device = sent.header, weights.device
    codec = load_codec(weights, header.codec)
    extractor = CovertNetworks.load(weights, header.codec).extractor
    cover, secret = (
        to_blocks(torch.tensor(x, device=device)[None]) for x in (order.cover, *order.cargo)
    )
    truths = [(blocks @ codec.basis, blocks) for blocks in (cover, secret)]
    signal = torch.tensor(sent.signal, device=device)
    noise = signal.new_full((1, 1, 1, 1), variance * header.scale**2)

    def gain(direction: Tensor) -> Tensor:
        latent = from_symbols(signal + amplitude * direction, header.geometry.grid) * header.scale
        found = extractor(latent, noise)
        shown = codec.decode_components(latent, codec.screened(latent, noise))
        revealed = codec.decode_components(found.latent, found.noise_variance)
        harm = log_error(squared_error(revealed, *truths[1]))
        return harm - log_error(squared_error(shown, *truths[0]))

    return gain


def _slope(gain: Gain, direction: Tensor) -> Tensor:
    direction = direction.detach().requires_grad_()
    return torch.autograd.grad(gain(direction), direction)[0]


def _fgsm(gain: Gain, noise: Tensor) -> Tensor:
    return _slope(gain, torch.zeros_like(noise)).sign()


def _pgd(gain: Gain, noise: Tensor) -> Tensor:
    """In the L∞ ball, from a random start."""
    direction = (0.3 * noise).clamp(-1, 1)
    for _ in range(STEPS):
        direction = (direction + 2.5 / STEPS * _slope(gain, direction).sign()).clamp(-1, 1)
    return direction


def _cw(gain: Gain, noise: Tensor) -> Tensor:
    """Carlini and Wagner's L2 attack: Adam on the gain, less a penalty on the power.

    The penalty is steered at each step, so that the power ends near the allowed one.
    """
    direction, penalty = (0.01 * noise).requires_grad_(), CW_PENALTY
    optimizer = torch.optim.Adam([direction], 0.4, (0.5, 0.9), eps=1e-14)
    for _ in range(STEPS):
        power = direction.square().mean()
        optimizer.zero_grad()
        torch.autograd.backward(penalty * power - gain(direction))
        optimizer.step()
        penalty *= 2 if power > 1 else 1
    return direction
