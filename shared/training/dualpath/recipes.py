"""The dual-path presets: the shipped model, the paper's settings, its baselines and ablations."""

from typing import Any, Literal

from pydantic import BaseModel, PositiveInt

from covertlink.shared.schemes.dualpath.decoder import DecoderConfig
from covertlink.shared.schemes.dualpath.encoder import EncoderConfig
from covertlink.shared.training.loop import Recipe


class LossWeights(BaseModel, frozen=True):
    """Those of equations 12 and 14."""

    covert: float = 1
    """λ_c, on the L1 depth error as a share of the median depth."""
    sparsity: float = 0.01
    """β."""
    sharing: float = 0.1
    """γ."""
    contrastive: float = 1
    """λ_CTS."""
    cosine: float = 0
    """On 1 − cosine: the paper's ablation."""


class WarmUp(Recipe, frozen=True):
    """The first stage, with every block on. The later ones keep its batch and optimizer."""

    batch: PositiveInt = 8
    encoder: EncoderConfig = EncoderConfig()
    decoder: DecoderConfig = DecoderConfig()
    pretrained: bool = True
    optimizer: Literal["adamw", "sgd"] = "adamw"
    resnet_learning_rate: float = 1e-3
    learning_rate: float = 2.5e-3
    frozen_blocks: int = 3
    class_balance: float = 0.25
    """Each class counts as its share of the pixels to the power of minus this."""


class DualPathRecipe(Recipe, frozen=True):
    """`steps` are those of the retraining."""

    warm_up: WarmUp
    policy_steps: int
    """With none, the paths are drawn at random."""
    method: Literal["gated", "stacking", "noise"] = "gated"
    matched: bool = False
    """Ends by giving the Stego path's channels the Explicit path's mean and covariance."""
    weights: LossWeights = LossWeights()
    rate_share: float = 0.3
    """Of the warm-up's learning rates."""
    policy_learning_rate: float = 0.01
    policy_bias: float = 1.5
    """The logit by which executing starts ahead of skipping."""
    temperatures: tuple[float, float] = (1, 0.4)
    """Gumbel-Softmax's first and last."""
    architectures: PositiveInt = 8
    retrained: PositiveInt = 1
    """How many of the sampled architectures, best first, are retrained before one is chosen."""

    def varied(self, **changes: Any) -> "DualPathRecipe":
        """Names may be loss weights or fields."""
        weights = {name: changes.pop(name) for name in LossWeights.model_fields if name in changes}
        return self.model_copy(
            update=changes | {"weights": self.weights.model_copy(update=weights)}
        )


_REDUCED = DualPathRecipe(
    warm_up=WarmUp(steps=600, encoder=EncoderConfig(shrink=2)),
    policy_steps=50,
    policy_learning_rate=0.05,
    steps=80,
)
_BASELINE = _REDUCED.varied(contrastive=0)

PRESETS = {
    "default": DualPathRecipe(
        warm_up=WarmUp(steps=2400),
        policy_steps=100,
        policy_learning_rate=0.03,
        steps=350,
        weights=LossWeights(covert=4),
        matched=True,
    ),
    "paper": DualPathRecipe(
        warm_up=WarmUp(
            steps=4000,
            batch=4,
            encoder=EncoderConfig(strides=(1, 2, 1, 1), dilations=(1, 1, 2, 4)),
            decoder=DecoderConfig(width=1024, dilations=(3, 6, 9, 12), dropout=0.5),
            optimizer="sgd",
            resnet_learning_rate=1e-3,
            learning_rate=1e-2,
            frozen_blocks=0,
            class_balance=0,
        ),
        policy_steps=20_000,
        policy_bias=0,
        temperatures=(5, 0.14),
        rate_share=1,
        retrained=8,
        steps=40_000,
    ),
    "reduced": _REDUCED,
    "matched": _REDUCED.varied(matched=True),
    "stacking": _BASELINE.varied(method="stacking"),
    "noise": _BASELINE.varied(method="noise", cosine=1),
    "contrastive-0": _REDUCED.varied(contrastive=0),
    "contrastive-2": _REDUCED.varied(contrastive=2),
    "cosine": _REDUCED.varied(contrastive=0, cosine=1),
    "random-path": _REDUCED.varied(policy_steps=0, architectures=1, steps=130),
    "beta-0": _REDUCED.varied(sparsity=0),
    "gamma-0": _REDUCED.varied(sharing=0),
    "covert-0.1": _REDUCED.varied(covert=0.1),
    "covert-10": _REDUCED.varied(covert=10),
    "tiny": DualPathRecipe(
        warm_up=WarmUp(
            steps=4,
            batch=2,
            # Below 8 channels, torch's strided 1×1 backward pass corrupts memory on AVX2.
            encoder=EncoderConfig(width=8, shrink=2),
            decoder=DecoderConfig(width=8),
            pretrained=False,
        ),
        policy_steps=4,
        steps=4,
        architectures=2,
        retrained=2,
    ),
}
