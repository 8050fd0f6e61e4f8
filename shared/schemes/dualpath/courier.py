"""Chooses the frames that take the Stego path, and saves the depth that Bob reads from them."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from covertlink.shared.errors import InputError
from covertlink.shared.media import maps
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import courier
from covertlink.shared.schemes.roles import Cargo

TAKE_STEGO_PATH: Cargo = [np.ones(1, np.uint8)]


class Courier(courier.Courier):
    def __init__(self, consignment: courier.Consignment) -> None:
        super().__init__(consignment)
        if consignment.secret or consignment.payload:
            raise InputError("dualpath hides the cover's own depth, and no file: set covert.")
        if consignment.covert and not consignment.usable_chunks:
            raise consignment.too_short(1)

    def pack(self) -> tuple[int, Iterator[Cargo]]:
        return self.consignment.usable_chunks * self.consignment.covert, repeat(TAKE_STEGO_PATH)

    def unpack(self, chunk: int, sent: Cargo, found: Cargo, outputs: Outputs) -> None:
        cover = self.consignment.cover
        for metres in map(self._metres, found):
            outputs.add_frames("bob_depth", maps.depth_colours(metres), cover.fps, metres)

    def finish(self, outputs: Outputs) -> courier.Delivery:
        return courier.Delivery(
            status="complete" if self.found_chunks else "none", found_chunks=self.found_chunks
        )

    def practice_cargo(self, frames: Frames, rng: np.random.Generator) -> Cargo:
        return TAKE_STEGO_PATH

    def live_cargo(self, frames: Frames) -> Cargo:
        return TAKE_STEGO_PATH

    def live_picture(self, found: Cargo) -> Frames | None:
        return maps.depth_colours(self._metres(found[0]))

    def _metres(self, depth: NDArray[np.float32]) -> NDArray[np.float32]:
        cover = self.consignment.cover
        return maps.resized(depth[0], (cover.width, cover.height), smooth=True)[None]
