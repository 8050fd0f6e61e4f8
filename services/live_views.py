"""Live sessions as the REST API shows them."""

from typing import Literal

from pydantic import ConfigDict, Field

from covertlink.shared.detectors.cards import SnrDb, WillieSnrDb
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.results import Documented
from covertlink.shared.experiments.settings import Choices, Settings
from covertlink.shared.metrics.detection import Detection
from covertlink.shared.schemes.registry import SCHEMES

Role = Literal["cover", "secret"]
Stage = Literal["gateway", "alice", "bob", "willie"]


class SessionChoices(Choices):
    covert: bool | None = None  # type: ignore[assignment]
    """Hiding on or off, for any scheme. By default it is on, unless only a cover is given."""
    push: list[Role] = Field(default_factory=list)
    """What will be posted to /frames, instead of being looped from a file. Repeatable."""
    width: int = Field(320, ge=1, le=1280)
    height: int = Field(240, ge=1, le=720)
    """The cover is scaled down to fit this. Pushed frames are letterboxed to it."""
    fps: int | None = Field(None, ge=1, le=60)
    """By default 25, or 4 for a scheme that sends single frames."""

    def settled(self) -> Settings:
        if self.record:
            raise InputError("A session keeps nothing: leave out record, or send a transmission.")
        if self.covert and not self.dither:
            raise InputError("Nothing can be hidden without dither: set covert to false.")
        given = self.model_dump(include=set(Choices.model_fields) - {"covert"})
        return Settings(**given, covert=not SCHEMES[self.scheme].hides_files)


class Controls(Documented):
    """A field that is left out stays as it is. Null makes an SNR follow Bob's again."""

    model_config = ConfigDict(extra="forbid", strict=True)

    snr_db: SnrDb = 25
    willie_snr_db: WillieSnrDb | None = None
    design_snr_db: SnrDb | None = None
    covert: bool = True
    capacity_ratio: float = Field(1, gt=0, le=1)


class ChunkEvent(Documented):
    """A figure is null if the chunk was dropped before the one who gives it."""

    chunk: int
    captured: float
    """When its first frame began, in seconds since 1970."""
    delay_s: float
    """From then until this event."""
    snr_db: float
    willie_snr_db: float
    design_snr_db: float | None
    codec: str
    covert: bool
    capacity_ratio: float
    hidden: bool
    """The truth."""
    dropped: list[Stage]
    """Who could not keep up."""
    remark: str | None = None
    """Why nothing could be hidden, if that is so."""
    found: bool | None = None
    cover_psnr_db: float | None = None
    secret_psnr_db: float | None = None
    willie_score: float | None = None
    """Above zero is an alarm."""
    willie_plain_score: float | None = None
    objection: str | None = None
    """Why Willie's detector is invalid for this chunk."""
    pictures: dict[str, str] | None = None
    """On request, base64 JPEGs of its frames, top to bottom, named as the outputs are."""


class SessionView(Documented):
    id: str
    status: Literal["running", "ended", "failed"]
    error: str | None
    """Why it ended, unless it was deleted."""
    settings: SessionChoices
    """With the defaults filled in."""
    frames_per_chunk: int
    chunks: int
    dropped_chunks: int
    detection: Detection
    """Over the latest 1,500 chunks for which the detector was valid, since any setting changed."""
