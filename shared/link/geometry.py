"""The budget: how frames divide into chunks and blocks, and how many symbols each gets."""

from dataclasses import dataclass
from fractions import Fraction

CHUNK_FRAMES = 5
BLOCK = 8
SYMBOLS_PER_BLOCK = 32


def chunks_for(frames: int) -> int:
    return -(-frames // CHUNK_FRAMES)


@dataclass(frozen=True)
class Geometry:
    """A video's size and timing, before any padding."""

    width: int
    height: int
    frames: int
    fps: Fraction

    @property
    def chunks(self) -> int:
        return chunks_for(self.frames)

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of blocks."""
        return -(-self.height // BLOCK), -(-self.width // BLOCK)

    @property
    def padded_shape(self) -> tuple[int, int, int, int]:
        """Of a chunk's frames, as the codec takes and gives them."""
        return CHUNK_FRAMES, BLOCK * self.grid[0], BLOCK * self.grid[1], 3

    @property
    def symbols(self) -> int:
        """Real symbols in each chunk."""
        return SYMBOLS_PER_BLOCK * self.grid[0] * self.grid[1]

    def frames_in(self, chunk: int) -> int:
        """How many of a chunk's frames are not padding."""
        return min(CHUNK_FRAMES, self.frames - chunk * CHUNK_FRAMES)
