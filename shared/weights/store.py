"""Weights on disk: NAME.safetensors beside its card, NAME.json."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError, model_validator
from torch import nn

from covertlink.shared import provenance
from covertlink.shared.errors import InputError
from covertlink.shared.files import write_whole

SHIPPED = Path(__file__).parent / "shipped"
SCALE = ":scale"

Model = TypeVar("Model", bound=nn.Module)


class Card(BaseModel):
    """What a set of weights is, and where it came from."""

    format_version: Literal[1, 2] = 1
    """Detectors are 2: their thresholds are by frame size and design SNR too."""
    config: dict[str, Any]
    data: list[str]
    command: str
    scores: dict[str, Any] = {}
    trained_with: dict[str, str] = {}
    """The hashes of other weights that these only work beside, by name."""
    sha256: str = ""

    @model_validator(mode="after")
    def _only_detectors_are_2(self) -> Self:
        if self.format_version == 2 and "members" not in self.config:
            raise ValueError("format_version must be 1 for a model's weights")
        return self


def save(folder: Path, name: str, state: Mapping[str, torch.Tensor], card: Card) -> Card:
    """Writes the weights, then the card with their hash. Neither is ever seen half-written."""
    data = safetensors.torch.save({key: value.cpu().contiguous() for key, value in state.items()})
    card = card.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()})
    folder.mkdir(parents=True, exist_ok=True)
    text = card.model_dump_json(indent=2) + "\n"
    for suffix, content in ((".safetensors", data), (".json", text.encode())):
        write_whole(folder / f"{name}{suffix}", content)
    return card


def halved(model: nn.Module) -> dict[str, torch.Tensor]:
    """The model's state in 16-bit floats, for storage."""
    return {k: v.half() if v.is_floating_point() else v for k, v in model.state_dict().items()}


def quantized(model: nn.Module) -> dict[str, torch.Tensor]:
    """The model's state with each large kernel in int8, beside a scale for each output channel."""
    state = dict(model.state_dict())
    for name, value in list(state.items()):
        if value.ndim == 4 and value.numel() > 10_000:
            scale = value.abs().amax((1, 2, 3), keepdim=True).clamp_min(1e-20) / 127
            state |= {name: (value / scale).round().to(torch.int8), name + SCALE: scale}
    return state


def _dequantized(state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    for name in [name for name, value in state.items() if value.dtype == torch.int8]:
        state[name] = state[name] * state.pop(name + SCALE)
    return state


def _read_card(path: Path) -> Card:
    try:
        return Card.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not a card that this release reads: {error}") from None


class Weights:
    """Finds weights by name: in the user's folder if it has them, otherwise in the package."""

    def __init__(self, folder: Path | None = None, device: torch.device | str = "cpu") -> None:
        if folder is not None and not folder.is_dir():
            raise InputError(f"The weights folder {folder} does not exist.")
        self.folders = [SHIPPED] if folder is None else [folder, SHIPPED]
        self.device = torch.device(device)
        self._loaded: dict[str, tuple[nn.Module, str]] = {}

    def card(self, name: str) -> Card:
        return _read_card(self._locate(name, ".json"))

    def has(self, name: str) -> bool:
        return name in self._loaded or any((f / f"{name}.json").is_file() for f in self.folders)

    def load(self, name: str, build: Callable[[dict[str, Any]], Model]) -> Model:
        """Builds a model from the card's config and fills every one of its tensors, or raises.

        Each name is read once, so a process keeps the weights that it started with.
        """
        if name not in self._loaded:
            with torch.inference_mode(False):  # Attacks take gradients through them.
                self._loaded[name] = self._read(name, build)
        return cast(Model, self._loaded[name][0])

    def fingerprint(self, *names: str) -> str:
        """A short hash that stands for these weights, which must have been loaded."""
        hashes = " ".join(self._loaded[name][1] for name in names)
        return hashlib.sha256(hashes.encode()).hexdigest()[:16]

    def whole_fingerprint(self) -> str:
        """Stands for all the weights that could be loaded."""
        names = {p.stem for folder in self.folders for p in folder.glob("*.safetensors")}
        return provenance.fingerprint(
            [(name, self.card(name).sha256) for name in sorted(names) if self.has(name)]
        )

    def _read(self, name: str, build: Callable[[dict[str, Any]], Model]) -> tuple[Model, str]:
        card, path = self.card(name), self._locate(name, ".safetensors")
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != card.sha256:
            raise InputError(f"{path} does not match the hash in its card: restore both files.")
        for other, sha256 in card.trained_with.items():
            cards = (folder / f"{other}.json" for folder in self.folders)  # Willie has no more.
            if (
                not (found := next(filter(Path.is_file, cards), None))
                or _read_card(found).sha256 != sha256
            ):
                raise InputError(f"{path} was trained with other '{other}' weights: copy both.")
        try:
            model = build(card.config)
            model.load_state_dict(_dequantized(safetensors.torch.load(data)), strict=True)
        except (KeyError, RuntimeError, ValidationError) as error:
            raise InputError(
                f"{path} does not fit the model that its card describes: {error}"
            ) from None
        return model.to(self.device).eval().requires_grad_(False), card.sha256

    def _locate(self, name: str, suffix: str) -> Path:
        for folder in self.folders:
            found = [(folder / f"{name}{s}").is_file() for s in (".json", ".safetensors")]
            if all(found):
                return folder / f"{name}{suffix}"
            if any(found):
                raise InputError(f"{folder} needs both {name}.safetensors and {name}.json.")
        raise InputError(f"There are no weights named '{name}': make them with `covertlink train`.")
