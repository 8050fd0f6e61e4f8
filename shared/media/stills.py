"""Still images, as a viewer shows them: upright, in sRGB, on black where they are transparent."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageCms, ImageOps

from covertlink.shared.errors import InputError
from covertlink.shared.media.chunking import Frames, Size, fitted, letterboxed
from covertlink.shared.media.limits import check_photo_size

FORMATS = ("JPEG", "PNG", "BMP", "WEBP")
Image.MAX_IMAGE_PIXELS = None  # `check_photo_size` refuses them first, and says why.


def is_still(path: Path) -> bool:
    """A camera's JPEG may hold further pictures, such as a gain map, and is still one photo."""
    with suppress(InputError), _opened(path) as image:
        return image.format == "MPO" or not getattr(image, "is_animated", False)
    return False


def read_still(source: Path | BinaryIO) -> Image.Image:
    with _opened(source) as stored:
        check_photo_size(*stored.size)
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        image = image if image.mode in ("RGB", "CMYK") else image.convert("RGB")
        if profile := stored.info.get("icc_profile"):
            with suppress(ImageCms.PyCMSError):  # Viewers, too, ignore a profile that is unfit.
                srgb = ImageCms.createProfile("sRGB")
                shown = ImageCms.profileToProfile(
                    image, io.BytesIO(profile), srgb, outputMode="RGB"
                )
                image = shown or image
        image = image.convert("RGB")
        return Image.composite(image, Image.new("RGB", image.size), alpha) if alpha else image


def boxed(image: Image.Image, box: Size) -> Frames:
    """Scaled to fit, with black bars."""
    return letterboxed(np.array(image.resize(fitted(image.size, box))), box)


@contextmanager
def _opened(source: Path | BinaryIO) -> Iterator[Image.Image]:
    try:
        with Image.open(source, formats=FORMATS) as image:
            yield image
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, TypeError, EOFError, struct.error):
        raise InputError("is not a whole JPEG, PNG, BMP or WebP image: save it again.") from None
