"""Whether a file is shorter than it says it is. FFmpeg reads such a file without a word.

MPEG, TS and recordings that were never closed state no length, and may end anywhere.
"""

import struct
from pathlib import Path
from typing import BinaryIO

MATROSKA_SEGMENT = bytes.fromhex("18538067")
GIF_TRAILER = b"\0;"


def is_cut_off(path: Path, container: str, packets_end: int) -> bool:
    """`container` is FFmpeg's name for it. `packets_end` is where its last whole frame ends."""
    size = path.stat().st_size
    with path.open("rb") as file:
        match container.partition(",")[0]:
            case "mov":
                return _end_of_boxes(file) > size
            case "avi":
                return _end_of_riffs(file) > size
            case "matroska":
                return _end_of_segment(file.read(256)) > size
            case "yuv4mpegpipe":
                return size > packets_end + len(b"FRAME\n")
            case "gif":
                file.seek(max(0, size - 256))
                return GIF_TRAILER not in file.read()
    return False


def _end_of_boxes(file: BinaryIO) -> int:
    """Of those that hold the video. Phones append other things."""
    start = end = 0
    while len(head := file.read(16)) == 16:
        length, kind, long_length = struct.unpack(">I4sQ", head)
        if (length := long_length if length == 1 else length) < 8 or length >> 48:
            break
        start = file.seek(start + length)
        end = start if kind in (b"mdat", b"moov", b"moof") else end
    return end


def _end_of_riffs(file: BinaryIO) -> int:
    end = 0
    while len(head := file.read(8)) == 8 and head[:4] == b"RIFF" and head[4:] != b"\xff" * 4:
        end = file.seek(end + 8 + int.from_bytes(head[4:], "little"))
    return end


def _end_of_segment(head: bytes) -> int:
    before, _, rest = head.partition(MATROSKA_SEGMENT)
    width = 9 - rest[0].bit_length() if rest else 0
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if length == unknown else len(before) + len(MATROSKA_SEGMENT) + width + length
