"""Still images, as a viewer shows them: upright, in sRGB, on black where they are transparent."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageCms, ImageOps, ImageSequence

from covertlink.shared.errors import InputError
from covertlink.shared.media.chunking import Frames, Size, fitted, letterboxed
from covertlink.shared.media.limits import MAX_PHOTO_PIXELS, check_photo_size, check_size

FORMATS = ("JPEG", "PNG", "BMP", "WEBP")
UNTIMED_MS = 100
"""How long a browser shows a frame that states no time."""


class _Unreadable(InputError):
    pass


def is_still(path: Path) -> bool:
    """A camera's JPEG may hold further pictures, such as a gain map, and is still one photo."""
    with suppress(_Unreadable), _opened(path) as image:
        return image.format == "MPO" or not getattr(image, "is_animated", False)
    return False


def is_webp(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"WEBP"


def animation(path: Path) -> Iterator[Image.Image]:
    """Each frame of a WebP, which FFmpeg cannot play."""
    with _opened(path) as stored:
        yield from map(_shown, ImageSequence.Iterator(stored))


def animation_timing(path: Path) -> tuple[Size, list[float]]:
    """Its size, and each frame's seconds. Pillow would decode every frame to tell those."""
    with _opened(path) as stored:
        check_size(*stored.size)
        size, durations_s = _shown(stored).size, []
    with path.open("rb") as file:
        start, end = 12, 8 + int.from_bytes(file.read(8)[4:], "little")
        while start < end and file.seek(start) and (head := file.read(24)):
            if head[:4] == b"ANMF":
                durations_s.append((int.from_bytes(head[20:23], "little") or UNTIMED_MS) / 1000)
            start += 8 + (int.from_bytes(head[4:8], "little") + 1) // 2 * 2
    return size, durations_s


def read_still(source: Path | BinaryIO) -> Image.Image:
    with _opened(source) as stored:
        check_photo_size(*stored.size)
        return _shown(stored)


def boxed(image: Image.Image, box: Size) -> Frames:
    """Scaled to fit, with black bars."""
    return letterboxed(np.array(image.resize(fitted(image.size, box))), box)


def _shown(stored: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    image = image if image.mode in ("RGB", "CMYK") else image.convert("RGB")
    if profile := stored.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # Viewers, too, ignore a profile that is unfit.
            srgb = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
            image = shown or image
    image = image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size), alpha) if alpha else image


@contextmanager
def _opened(source: Path | BinaryIO) -> Iterator[Image.Image]:
    try:
        with Image.open(source, formats=FORMATS) as image:
            yield image
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"is too large: scale it to {MAX_PHOTO_PIXELS:,} pixels or less."
        ) from None
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, struct.error):
        raise _Unreadable("is not a whole JPEG, PNG, BMP or WebP image: save it again.") from None
