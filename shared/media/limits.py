"""The largest input that is taken. docs/api.md states these."""

from covertlink.shared.errors import InputError

MAX_PIXELS = 4096 * 2304
MAX_PHOTO_PIXELS = 64_000_000
"""A photo above `MAX_PIXELS` is scaled down to it, since that is how cameras save them."""
MAX_SIDE = 8192
MAX_DURATION_S = 6 * 3600
MAX_FPS = 240


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(
            f"is {width}×{height}: scale it to {MAX_PIXELS:,} pixels or less, "
            f"with at most {MAX_SIDE} on a side."
        )


def check_photo_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS:
        raise InputError(f"is {width}×{height}: scale it to {MAX_PHOTO_PIXELS:,} pixels or less.")


def check_duration(seconds: float) -> None:
    if seconds > MAX_DURATION_S:
        raise InputError(f"lasts more than {MAX_DURATION_S // 3600} hours: send it in parts.")
