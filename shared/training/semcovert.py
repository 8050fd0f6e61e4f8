"""SemCovert's joint training (section IV-B): codec, hiding model and extractor together."""

from pathlib import Path

import torch
from pydantic import BaseModel, NonNegativeFloat
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from covertlink.shared.codecs.grid import GridCodec, Posterior, from_blocks, to_blocks
from covertlink.shared.detectors.networks import R3DNetwork
from covertlink.shared.link.geometry import CHUNK_FRAMES
from covertlink.shared.link.power import normalize
from covertlink.shared.schemes.semcovert.codec import PublicCodec, ScreenedCodec
from covertlink.shared.schemes.semcovert.networks import CovertNetworks, Extraction, HidingConfig
from covertlink.shared.training import losses
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.loop import CropRecipe, Draws, Progress, optimize, soap
from covertlink.shared.training.noise import awgn, draw_noise_variance
from covertlink.shared.training.perceptual import PerceptualLoss
from covertlink.shared.training.precision import mixed_branches
from covertlink.shared.weights.initial import seeded

TARGET_COSINE = 0.88


class LossWeights(BaseModel, frozen=True):
    """The seven λ of equation 1, then the terms that this project adds."""

    cover: float = 1
    secret: float = 1
    perceptual: float = 0.005
    kl_cover: float = 0.001
    kl_secret: float = 0.001
    embedding: float = 0.005
    null: float = 1

    log_public: float = 0.65
    log_cover: float = 1
    log_secret: float = 0.9
    presence: float = 0.3
    cosine: float = 1
    """On the shortfall of the fused latent's cosine with the cover's from `TARGET_COSINE`."""
    adversary: NonNegativeFloat = 0
    """On fooling a detector that is trained alongside."""


class SemCovertRecipe(CropRecipe, frozen=True):
    model: HidingConfig = HidingConfig()
    weights: LossWeights = LossWeights()
    codec_learning_rate: float = 2e-3
    learning_rate: float = 5e-3
    paper_split: bool = False
    """Of UCF101's clips, take only the paper's two for each class."""
    codec_depths: tuple[int, int] = (0, 0)
    """When fine-tuning, the codec's encoder and decoder grow to these depths."""
    good_channel_share: float = 0.65
    secret_free_share: float = 0.3
    pixel_samples: int = 1
    """Samples of each kind that the pixel-domain terms (equations 2, 3 and 6) see in a step."""
    perceptual_crop: int = 24


PRESETS = {
    "default": SemCovertRecipe(steps=11_000, batch=14),
    "polish": SemCovertRecipe(
        steps=7000,
        batch=10,
        crop=128,
        natural=True,
        fine_tune=True,
        codec_depths=(4, 6),
        good_channel_share=0.8,
        secret_free_share=0.4,
        weights=LossWeights(log_public=0.75, log_secret=0.68),
        learning_rate=2.5e-3,
    ),
    "long": SemCovertRecipe(
        steps=5000,
        batch=12,
        crop=128,
        natural=True,
        sharp_share=0.12,
        compiled=True,
        fine_tune=True,
        good_channel_share=0.85,
        secret_free_share=0.5,
        weights=LossWeights(perceptual=0, log_public=0.85, log_secret=0.72),
        learning_rate=2.5e-3,
    ),
    "paper": SemCovertRecipe(
        steps=100_000,
        paper_split=True,
        model=HidingConfig(width=96, depth=4, separable=False),
        weights=LossWeights(
            perceptual=0.05,
            kl_cover=0.025,
            kl_secret=0.025,
            embedding=0.05,
            log_public=0,
            log_cover=0,
            log_secret=0,
            cosine=0,
        ),
        codec_learning_rate=2e-5,
        learning_rate=4e-4,
        pixel_samples=16,
        perceptual_crop=96,
    ),
    "tiny": SemCovertRecipe(
        steps=10,
        batch=4,
        crop=32,
        model=HidingConfig(width=16, depth=1),
        weights=LossWeights(perceptual=0),
    ),
}


def with_screen(grid: GridCodec, seed: int) -> ScreenedCodec:
    with seeded(seed):
        codec = ScreenedCodec(grid.config)
    codec.load_state_dict(codec.state_dict() | grid.state_dict())
    return codec


def fresh_networks(codec: PublicCodec, recipe: SemCovertRecipe) -> CovertNetworks:
    with seeded(recipe.seed):
        covert = CovertNetworks(recipe.model)
    black = torch.zeros(1, CHUNK_FRAMES, 64, 64, 3, dtype=torch.uint8)
    with torch.no_grad():
        covert.extractor.placeholder.copy_(codec.encode(black).mean[0, 4, 4])
    return covert


class Objective:
    """Equation 1 on a mixed batch: the first samples hide their neighbours, the rest are public."""

    def __init__(
        self, recipe: SemCovertRecipe, codec: PublicCodec, covert: CovertNetworks, crops: Crops
    ) -> None:
        self.recipe, self.codec, self.covert, self.crops = recipe, codec, covert, crops
        self.device = codec.basis.device
        self.pairs = recipe.batch - max(1, round(recipe.secret_free_share * recipe.batch))
        self.hides = (torch.arange(recipe.batch, device=self.device) < self.pairs).float()
        self.perceptual = PerceptualLoss().to(self.device) if recipe.weights.perceptual else None
        with seeded(recipe.seed):
            self.adversary = R3DNetwork().to(self.device) if recipe.weights.adversary else None

    def __call__(self, draws: Draws) -> tuple[Tensor, dict[str, float]]:
        terms, figures = self.terms(draws)
        weights = self.recipe.weights.model_dump() | {"adversary_fit": 1.0}
        return torch.stack([weights[name] * term for name, term in terms.items()]).sum(), figures

    def terms(self, draws: Draws) -> tuple[dict[str, Tensor], dict[str, float]]:
        codec, batch = self.codec, self.recipe.batch
        paired, free, secrets = slice(self.pairs), slice(self.pairs, None), slice(-self.pairs, None)
        blocks = to_blocks(self.crops.batch(batch, draws.rng).to(self.device))
        components = blocks @ codec.basis
        posterior = codec.encode_components(components)
        latent = posterior.sample(draws.generator)

        fused = self.covert.hider(latent[paired], latent[secrets])
        signal, scale = normalize(torch.cat([fused.mean, latent[free]]))
        variance = draw_noise_variance(batch, draws.rng, self.recipe.good_channel_share)
        variance = variance.to(self.device)
        noisy = awgn(signal, variance, draws.generator)
        received, noise = noisy * scale, variance * scale.square()

        shown = codec.decode_components(received, codec.screened(received, noise))
        found = self.covert.extractor(received, noise)
        revealed = codec.decode_components(found.latent[paired], found.noise_variance[paired])

        cover_error = losses.squared_error(shown, components, blocks)
        secret_error = losses.squared_error(revealed, components[secrets], blocks[secrets])
        cosine = F.cosine_similarity(fused.mean.flatten(1), posterior.mean[paired].flatten(1))
        terms = {
            "kl_cover": losses.prior_kl(posterior),
            "kl_secret": losses.prior_kl(Posterior(*(part[secrets] for part in posterior))),
            "embedding": losses.embedding_kl(fused, Posterior(*(p[paired] for p in posterior))),
            "log_public": losses.log_error(cover_error[free]),
            "log_cover": losses.log_error(cover_error[paired]),
            "log_secret": losses.log_error(secret_error),
            "presence": F.binary_cross_entropy_with_logits(found.presence, self.hides),
            "cosine": F.relu(TARGET_COSINE - cosine).mean(),
            **self._pixel_terms(shown, blocks, revealed, blocks[secrets], found, draws),
        }
        if self.adversary is not None:
            terms |= self._adversary_terms(self.adversary, noisy, scale, variance)
        figures = {
            "public_db": losses.decibels(cover_error[free]),
            "cover_db": losses.decibels(cover_error[paired]),
            "secret_db": losses.decibels(secret_error),
            "cosine": float(cosine.detach().mean()),
        }
        return terms, figures

    def _pixel_terms(
        self,
        shown: Tensor,
        covers: Tensor,
        revealed: Tensor,
        secrets: Tensor,
        found: Extraction,
        draws: Draws,
    ) -> dict[str, Tensor]:
        count, basis = self.recipe.pixel_samples, self.codec.basis
        free = slice(self.pairs, self.pairs + count)
        some = [*range(self.pairs)[:count], *range(self.recipe.batch)[free]]
        nothing = self.codec.decode_components(
            self.covert.extractor.gated(found)[free], found.noise_variance[free]
        )
        cover, true_cover, secret, true_secret, null = (
            from_blocks(blocks) + 0.5
            for blocks in (
                shown[some] @ basis.T,
                covers[some],
                revealed[:count] @ basis.T,
                secrets[:count],
                nothing @ basis.T,
            )
        )
        terms = {
            "cover": losses.charbonnier(cover, true_cover),
            "secret": losses.charbonnier(secret, true_secret),
            "null": losses.charbonnier(null, 0.0),
        }
        if self.perceptual is not None:
            size = self.recipe.perceptual_crop
            top, left = draws.rng.integers(self.recipe.crop - size + 1, size=2)
            frame = draws.rng.integers(CHUNK_FRAMES)
            patch = slice(count), frame, slice(top, top + size), slice(left, left + size)
            terms["perceptual"] = 2 * self.perceptual(
                torch.cat([cover[patch], secret[patch]]),
                torch.cat([true_cover[patch], true_secret[patch]]),
            )
        return terms

    def _adversary_terms(
        self, adversary: R3DNetwork, noisy: Tensor, scale: Tensor, variance: Tensor
    ) -> dict[str, Tensor]:
        """The detector learns from true labels; the hiding model, from the detector's verdicts."""
        planes, side = (
            noisy.permute(0, 3, 1, 2),
            R3DNetwork.side(scale.flatten(), variance.flatten()),
        )
        logits = adversary(planes.detach(), side.detach())
        frozen = {name: value.detach() for name, value in adversary.named_parameters()}
        verdicts = functional_call(adversary, frozen, (planes[: self.pairs], side[: self.pairs]))
        fit = F.softplus(-logits[: self.pairs]).mean() + F.softplus(logits[self.pairs :]).mean()
        return {"adversary_fit": fit, "adversary": F.softplus(verdicts).mean()}


def train_semcovert(
    recipe: SemCovertRecipe,
    codec: PublicCodec,
    covert: CovertNetworks,
    crops: Crops,
    checkpoint: Path,
    progress: Progress,
) -> None:
    """Trains both in place: the pretrained codec slowly, the new parts faster."""
    objective = Objective(recipe, codec, covert, crops)
    fresh, branches = nn.ModuleList([covert]), [covert.hider.trunk, covert.extractor.trunk]
    pretrained: nn.Module = codec
    if isinstance(codec, ScreenedCodec):
        fresh += [codec.screen, nn.ParameterList([codec.log_interference])]
        pretrained = nn.ModuleList([codec.encoder, codec.decoder])
    groups: list[tuple[nn.Module, float]] = [
        (pretrained, recipe.codec_learning_rate),
        (fresh, recipe.learning_rate),
    ]
    if objective.adversary is not None:
        groups.append((objective.adversary, recipe.learning_rate))
    own = [] if pretrained is codec else pretrained.children()  # The VAE sets its own precision.
    with mixed_branches(*branches, *own, compiled=recipe.compiled):
        optimize(*soap(groups), objective, recipe, checkpoint, progress)
