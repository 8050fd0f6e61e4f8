"""The settings of a transmission, the same over REST, on the command line and in Python."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from covertlink.shared.detectors.cards import DEFAULT_DETECTOR, Name, SnrDb, WillieSnrDb
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.link.signal import Header
from covertlink.shared.link.snr import MIN_SNR_DB
from covertlink.shared.media.reading import Video
from covertlink.shared.schemes.courier import Consignment
from covertlink.shared.schemes.registry import DEFAULT_SCHEME, SCHEMES


class Choices(BaseModel):
    """The settings as they were given."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    scheme: str = Field(DEFAULT_SCHEME, json_schema_extra={"enum": [*SCHEMES]})
    covert: bool = False
    """`dualpath` only: take the Stego path, which also carries depth."""
    codec: str | None = None
    """By default, the scheme's best for the SNR."""
    channel: str = Field("awgn", json_schema_extra={"enum": [*CHANNELS]})
    snr_db: SnrDb = 25
    """Bob's. The noise variance per real symbol is 10^(−SNR/10)."""
    willie_snr_db: WillieSnrDb | None = None
    """By default, Bob's. 200 is noiseless."""
    design_snr_db: SnrDb | None = None
    """`keyed` only: the SNR that the dither and the code are sized for.

    By default Bob's, less the channel's margin.
    """
    dither: bool = True
    """`keyed` only: false sends public video over a plain link, for comparison."""
    capacity_ratio: float = Field(1, gt=0, le=1)
    """The largest share of the chunks, M/N, that may carry the secret."""
    trim_secret: bool = False
    """Send the start of a secret that does not fit, instead of refusing it."""
    seed: int | None = Field(None, ge=0, lt=2**63)
    """Fixes the noise and the hiding schedule."""
    detector: Name = DEFAULT_DETECTOR
    record: bool = False
    """Also keep the exact arrays and the signals."""


class Settings(Choices):
    """Defaults that depend on other fields are filled in, so a stored copy is complete."""

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        scheme, margin_db = SCHEMES[self.scheme], CHANNELS[self.channel].margin_db
        if self.covert and scheme.hides_files:
            raise InputError(f"{self.scheme} hides the secret that you send: leave out covert.")
        if self.willie_snr_db is None:
            self.willie_snr_db = self.snr_db
        if not (scheme.dithers or self.dither):
            raise InputError(f"{self.scheme} never dithers: leave out dither.")
        sure_db = max(MIN_SNR_DB, self.snr_db - margin_db)
        if not (scheme.dithers and self.dither):
            if self.design_snr_db is not None:
                raise InputError("design_snr_db applies to a dithered link only: leave it out.")
        elif self.design_snr_db is None:
            self.design_snr_db = sure_db
        else:
            sure_db = self.design_snr_db
        self.codec = scheme.codec_for(sure_db, self.codec)
        return self

    def consignment(
        self, cover: Geometry, secret: Video | None = None, payload: Path | None = None
    ) -> Consignment:
        assert self.codec
        return Consignment(
            cover,
            secret,
            payload,
            self.capacity_ratio,
            self.design_snr_db,
            self.trim_secret,
            self.covert,
            self.codec,
        )

    def header(self, id: str, chunk: int, geometry: Geometry) -> Header:
        assert self.codec
        return Header(id, chunk, geometry, self.scheme, self.codec, 0.0, self.design_snr_db)
