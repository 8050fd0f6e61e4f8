"""How much a cover can hide."""

from covertlink.shared.experiments.results import Documented
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.media.reading import Video
from covertlink.shared.schemes.courier import geometry_of
from covertlink.shared.schemes.registry import SCHEMES


class Capacity(Documented):
    chunks: int
    usable_chunks: int
    """Those that `capacity_ratio` lets carry the secret."""
    bytes_per_chunk: int | None
    bytes: int | None
    """The largest payload. Null for a scheme that hides pictures, not bytes."""


def capacity_of(video: Video, settings: Settings) -> Capacity:
    assert settings.codec
    cover = geometry_of(video, settings.codec)
    consignment = settings.consignment(cover)
    each = SCHEMES[settings.scheme].courier.chunk_bytes(consignment)
    return Capacity(
        chunks=cover.chunks,
        usable_chunks=consignment.usable_chunks,
        bytes_per_chunk=each,
        bytes=None if each is None else each * consignment.usable_chunks,
    )
