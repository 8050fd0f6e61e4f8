"""Equation 14."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from covertlink.shared.metrics.scenes import VOID
from covertlink.shared.schemes.dualpath.covert import DepthDecoder
from covertlink.shared.schemes.dualpath.encoder import EXPLICIT, STEGO, Encoder
from covertlink.shared.schemes.dualpath.public import SegmentationDecoder
from covertlink.shared.training.dualpath.batches import Batch
from covertlink.shared.training.dualpath.recipes import DualPathRecipe, WarmUp
from covertlink.shared.training.dualpath.scenes import Scenes
from covertlink.shared.training.noise import awgn
from covertlink.shared.weights.precision import fastest_precision

CONTRASTIVE_TEMPERATURE = 0.5

Losses = tuple[Tensor, dict[str, float]]


def contrastive_loss(explicit: Tensor, stego: Tensor) -> Tensor:
    """Equation 13: each Explicit signal must pick its own Stego signal out of the batch."""
    anchors, others = (F.normalize(signal.flatten(1)) for signal in (explicit, stego))
    own = torch.arange(len(anchors), device=anchors.device)
    return F.cross_entropy(anchors @ others.T / CONTRASTIVE_TEMPERATURE, own)


def depth_loss(decoder: DepthDecoder, noisy: Tensor, batch: Batch) -> Tensor:
    """Equation 8, as a share of the median depth."""
    predicted: Tensor = decoder(noisy, batch.noise_variance, batch.depths.shape[1:])
    known = batch.depths > 0
    error = ((predicted - batch.depths).abs() * known).sum() / known.sum().clamp_min(1)
    return error / decoder.config.median_depth_m


class System(nn.Module):
    """All that is trained, with the losses on it."""

    class_weights: Tensor

    def __init__(self, recipe: WarmUp, scenes: Scenes) -> None:
        super().__init__()
        depths = scenes.depths[:, ::8, ::8]
        median = {"median_depth_m": round(float(depths[depths > 0].median()), 3)}
        self.encoder = Encoder(recipe.encoder)
        self.public = SegmentationDecoder(
            recipe.decoder.model_copy(update={"classes": scenes.classes})
        )
        self.covert = DepthDecoder(recipe.decoder.model_copy(update=median))
        pixels = scenes.labels.flatten().bincount(minlength=VOID)[: len(scenes.classes)]
        shares = (pixels / pixels.sum()).clamp_min(1e-3)
        self.register_buffer("class_weights", shares**-recipe.class_balance)

    def warm_up_losses(self, batch: Batch, generator: torch.Generator) -> Losses:
        with fastest_precision(batch.images.device):
            (signal,) = self.encoder(batch.images, [EXPLICIT], generator)
            noisy = awgn(signal, batch.noise_variance, generator)
            public, depth = self._public_loss(noisy, batch), depth_loss(self.covert, noisy, batch)
        return public + 3 * depth, _figures(public=public, depth=depth)

    def losses(
        self,
        recipe: DualPathRecipe,
        batch: Batch,
        generator: torch.Generator,
        gates: Tensor | None = None,
    ) -> Losses:
        """All but the policy's own terms."""
        weights = recipe.weights
        with fastest_precision(batch.images.device):
            explicit, stego = self.encoder(batch.images, [EXPLICIT, STEGO], generator, gates)
            noise = awgn(torch.zeros_like(stego), batch.noise_variance, generator)
            public = torch.add(*(self._public_loss(z + noise, batch) for z in (explicit, stego)))
            depth = depth_loss(self.covert, stego + noise, batch)
        cosine = F.cosine_similarity(explicit.flatten(1), stego.flatten(1)).mean()
        total = public + weights.covert * depth + weights.cosine * (1 - cosine)
        total = total + weights.contrastive * contrastive_loss(explicit, stego)
        return total, _figures(public=public / 2, depth=depth, cosine=cosine)

    def _public_loss(self, noisy: Tensor, batch: Batch) -> Tensor:
        """Equations 5 and 6. A batch with no labelled pixel costs nothing."""
        logits = self.public(noisy, batch.noise_variance, batch.labels.shape[1:])
        total = F.cross_entropy(
            logits, batch.labels, self.class_weights, ignore_index=VOID, reduction="sum"
        )
        return total / self.class_weights[batch.labels[batch.labels != VOID]].sum().clamp_min(1)


def _figures(**losses: Tensor) -> dict[str, float]:
    return {name: float(loss.detach()) for name, loss in losses.items()}
