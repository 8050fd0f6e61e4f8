"""What a sweep measures: its cases, and the clips that each runs on."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import median_low

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from covertlink.shared.detectors.cards import DEFAULT_DETECTOR, Name, Null, SnrDb, WillieSnrDb
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.media.datasets import digest, find_clips, sources_of
from covertlink.shared.media.reading import Video, open_video
from covertlink.shared.schemes.registry import SCHEMES

BASELINES = ("softcast", "digital", "digital-fixed", "pixel")
ATTACKS = ("noise", "fgsm", "pgd", "cw")


class Case(BaseModel, frozen=True):
    """One point of a sweep."""

    scheme: str
    """Or a baseline."""
    snr_db: float
    capacity_ratio: float = 0
    """Zero is public traffic."""
    codec: str | None = None
    """None is the scheme's best for the SNR."""
    channel: str = "awgn"
    willie_snr_db: float | None = None
    design_snr_db: float | None = None
    dither: bool = True
    attack: str | None = None

    def settings(self, seed: int | None = None, detector: str = DEFAULT_DETECTOR) -> Settings:
        return Settings(
            **self.model_dump(exclude={"capacity_ratio", "attack"}),
            capacity_ratio=self.capacity_ratio or 1,
            covert=bool(self.capacity_ratio) and not SCHEMES[self.scheme].hides_files,
            trim_secret=True,
            seed=seed,
            detector=detector,
        )

    def innocent(self, null: Null) -> "Case":
        """The traffic that a detector with this null must tell it from."""
        public = self.model_copy(update={"capacity_ratio": 0, "attack": None})
        if null == "own":
            return public
        plain = public.model_copy(update={"dither": False, "design_snr_db": None})
        if plain.settings().codec == (codec := self.settings().codec):
            return plain
        return plain.model_copy(update={"codec": codec})

    @property
    def title(self) -> str:
        """Of the curve that it lies on."""
        words = [self.scheme, self.codec, self.channel != "awgn" and self.channel]
        words += [not self.dither and "no dither", self.attack and f"under {self.attack}"]
        words += [self.design_snr_db is not None and f"designed for {self.design_snr_db:g} dB"]
        words += [self.willie_snr_db is not None and f"Willie at {self.willie_snr_db:g} dB"]
        words += [f"M/N = {self.capacity_ratio:g}" if self.capacity_ratio else "public"]
        return ", ".join(word for word in words if word)


class Method(BaseModel):
    """What all the cases of a sweep have in common."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    detectors: list[Name] = [DEFAULT_DETECTOR]
    attack_power_db: float = Field(-25, ge=-100, le=20)
    """Against the signal's."""
    fvd: bool = False
    max_frames: int | None = Field(None, ge=1)
    max_clips: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**63)


class Grid(BaseModel):
    """Every combination of these that makes sense."""

    model_config = ConfigDict(extra="forbid")

    schemes: list[str] = ["semcovert", "keyed"]
    codecs: list[str] = []
    channels: list[str] = ["awgn"]
    snrs_db: list[SnrDb] = [5, 15, 25]
    capacity_ratios: list[float] = [1]
    willie_snrs_db: list[WillieSnrDb] = []
    """By default, Bob's."""
    design_snr_db: SnrDb | None = None
    dither: bool = True
    baselines: list[str] = []
    attacks: list[str] = []

    def cases(self) -> list[Case]:
        self._check()
        cases = []
        willies: list[float | None] = [*sorted(self.willie_snrs_db)] or [None]
        for name, channel, snr_db in product(self.schemes, self.channels, sorted(self.snrs_db)):
            scheme = SCHEMES[name]
            dither = self.dither or not scheme.dithers
            codecs = [c for c in self.codecs if c in scheme.codecs] or [""]
            for codec, willie_snr_db in product(codecs, willies):
                public = Case(
                    scheme=name,
                    snr_db=snr_db,
                    codec=codec or None,
                    channel=channel,
                    willie_snr_db=willie_snr_db,
                    design_snr_db=self.design_snr_db if scheme.dithers and dither else None,
                    dither=dither,
                )
                cases.append(public)
                attacks = [a for a in self.attacks if name == "semcovert" or a == "noise"]
                attacks = ["noise", *attacks] if attacks else []
                for ratio, attack in product(self.capacity_ratios * dither, [None, *attacks]):
                    changes = {"capacity_ratio": ratio, "attack": attack if ratio else None}
                    cases.append(public.model_copy(update=changes))
        fixed = median_low(self.snrs_db) if self.design_snr_db is None else self.design_snr_db
        for name, channel, snr_db in product(self.baselines, self.channels, sorted(self.snrs_db)):
            cases.append(
                Case(
                    scheme=name.removesuffix("-fixed"),
                    snr_db=snr_db,
                    channel=channel,
                    capacity_ratio=name == "pixel",
                    design_snr_db=fixed if name.endswith("-fixed") else None,
                )
            )
        return list(dict.fromkeys(cases))

    def _check(self) -> None:
        codecs = [*dict.fromkeys(c for name in self.schemes for c in SCHEMES[name].codecs)]
        for kind, given, known in (
            ("codec", self.codecs, codecs),
            ("channel", self.channels, [*CHANNELS]),
            ("baseline", self.baselines, BASELINES),
            ("attack", self.attacks, ATTACKS if "semcovert" in self.schemes else ATTACKS[:1]),
        ):
            for name in sorted(set(given) - set(known)):
                raise InputError(
                    f"There is no {kind} '{name}' here: choose from {', '.join(known)}."
                )
        dithers = any(SCHEMES[name].dithers for name in self.schemes)
        if not (dithers or self.dither):
            raise InputError("No scheme here dithers: leave out --no-dither.")
        designed = (dithers and self.dither) or "digital-fixed" in self.baselines
        if self.design_snr_db is not None and not designed:
            raise InputError("--design-snr is for a dithered link or digital-fixed: leave it out.")
        hides = self.dither or not all(SCHEMES[name].dithers for name in self.schemes)
        ratios = any(self.capacity_ratios)
        if self.attacks and not (hides and ratios):
            raise InputError("Nothing is hidden in this sweep: leave out --attack.")
        if ratios and not hides and "capacity_ratios" in self.model_fields_set:
            raise InputError("Nothing can be hidden without dither: leave out --capacity-ratio.")
        if not all(0 <= ratio <= 1 for ratio in self.capacity_ratios):
            raise InputError("A capacity ratio must be from 0 to 1.")


@dataclass(frozen=True)
class Pair:
    cover: Video
    secret: Video
    source: int
    """The same for covers that were cut from one video."""

    def record(self) -> dict[str, str]:
        clips = {"cover": self.cover, "secret": self.secret}
        hashes = {f"{role}_sha256": digest(clip.path) for role, clip in clips.items()}
        return {role: clip.name for role, clip in clips.items()} | hashes


def pair_up(folder: Path, secrets: Path | None, method: Method) -> list[Pair]:
    """A seeded pairing. Without `secrets`, each clip hides one from another source video."""
    rng, paths = np.random.default_rng(method.seed), find_clips(folder)
    paths = sorted(paths[index] for index in rng.permutation(len(paths))[: method.max_clips])
    others = find_clips(secrets) if secrets else paths
    sources = sources_of([(path, path.name) for path in paths])
    if not secrets and len(set(sources)) < 2:
        raise InputError(f"{folder} gives only one source video: add another, or give --secrets.")

    def opened(path: Path, root: Path) -> Video:
        video = open_video(path, path.relative_to(root).as_posix() if path != root else root.name)
        most_s = float(method.max_frames / video.fps) if method.max_frames else video.duration_s
        return replace(video, duration_s=min(video.duration_s, most_s))

    order = rng.permutation(len(others)).tolist()
    pairs = []
    for index, path in enumerate(paths):
        place = index if secrets else order.index(index)
        after = (order[(place + step) % len(order)] for step in range(len(order)))
        chosen = next(other for other in after if secrets or sources[other] != sources[index])
        secret = opened(others[chosen], secrets or folder)
        pairs.append(Pair(opened(path, folder), secret, sources[index]))
    return pairs
