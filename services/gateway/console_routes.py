"""The console's page, and what it needs to know of this installation."""

import logging
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import BaseModel

from covertlink.shared.detectors.registry import DETECTORS, ENSEMBLE
from covertlink.shared.errors import InputError
from covertlink.shared.link.channel import CHANNELS
from covertlink.shared.schemes.registry import SCHEMES

FOLDER = Path(__file__).parent / "console"
POLICY = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"

router = APIRouter(tags=["console"])
log = logging.getLogger(__name__)


class SchemeOption(BaseModel):
    codecs: list[str]
    dithers: bool
    hides_files: bool
    assumes: str


class Options(BaseModel):
    schemes: dict[str, SchemeOption]
    channels: list[str]
    detector_kinds: list[str]


@router.get("/", include_in_schema=False)
def get_console() -> FileResponse:
    return FileResponse(FOLDER / "index.html", headers={"Content-Security-Policy": POLICY})


@router.get("/v1/options")
def get_options() -> Options:
    """The built-in parts, and those of plug-ins."""
    schemes = {}
    for name in SCHEMES:
        try:
            schemes[name] = SchemeOption.model_validate(SCHEMES[name], from_attributes=True)
        except InputError as error:
            log.warning("%s", error)
    return Options(schemes=schemes, channels=[*CHANNELS], detector_kinds=[ENSEMBLE, *DETECTORS])
