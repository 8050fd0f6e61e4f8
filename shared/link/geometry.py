"""The budget: how frames divide into chunks and blocks, and how many symbols each gets."""

import math
from dataclasses import dataclass
from fractions import Fraction

CHUNK_FRAMES = 5
BLOCK = 8
SYMBOLS_PER_BLOCK = 32


@dataclass(frozen=True)
class Layout:
    """How a codec takes its frames."""

    frames: int
    """In a chunk."""
    block: int
    """The side, in pixels, of the square that gets 32 symbols."""
    blocks: int | None = None
    """Frames are scaled to about this many blocks. Otherwise they keep their size, with padding."""

    def grid(self, width: int, height: int) -> tuple[int, int]:
        """Rows and columns of blocks."""
        if self.blocks is None:
            return -(-height // self.block), -(-width // self.block)
        rows = min(max(1, round(math.sqrt(self.blocks * height / width))), self.blocks)
        return rows, round(self.blocks / rows)

    def padded_size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which the codec takes such a frame."""
        rows, columns = self.grid(width, height)
        return self.block * columns, self.block * rows


VIDEO = Layout(CHUNK_FRAMES, BLOCK)
SCENE = Layout(1, 16, 300)


def layout_of(codec: str) -> Layout:
    return SCENE if codec == "resnet34" else VIDEO


@dataclass(frozen=True)
class Geometry:
    """A video's size and timing, before any padding or scaling."""

    width: int
    height: int
    frames: int
    fps: Fraction
    layout: Layout = VIDEO

    @property
    def chunks(self) -> int:
        return self.chunks_for(self.frames)

    @property
    def chunk_s(self) -> float:
        return float(self.layout.frames / self.fps)

    @property
    def grid(self) -> tuple[int, int]:
        return self.layout.grid(self.width, self.height)

    @property
    def padded_shape(self) -> tuple[int, int, int, int]:
        """Of a chunk's frames, as the codec takes them."""
        width, height = self.layout.padded_size(self.width, self.height)
        return self.layout.frames, height, width, 3

    @property
    def reading_size(self) -> tuple[int, int]:
        """The width and height at which to read the frames, before padding."""
        size = self.width, self.height
        return self.layout.padded_size(*size) if self.layout.blocks else size

    @property
    def pixels(self) -> int:
        """How many of a frame's pixels reach the codec."""
        return min(self.width * self.height, math.prod(self.reading_size))

    @property
    def symbols(self) -> int:
        """Real symbols in each chunk."""
        return SYMBOLS_PER_BLOCK * self.grid[0] * self.grid[1]

    def chunks_for(self, frames: int) -> int:
        return -(-frames // self.layout.frames)

    def frames_in(self, chunk: int) -> int:
        """How many of a chunk's frames are not padding."""
        return min(self.layout.frames, self.frames - chunk * self.layout.frames)
