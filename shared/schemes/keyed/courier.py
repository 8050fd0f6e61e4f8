"""Cuts a file, or a video compressed to fit, into records."""

import io
import zipfile
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import IO

import numpy as np

from covertlink.shared.errors import InputError
from covertlink.shared.link.dither import Dither
from covertlink.shared.media import av1
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames
from covertlink.shared.schemes import courier
from covertlink.shared.schemes.keyed.assembly import Assembly
from covertlink.shared.schemes.keyed.layout import MAX_TOTAL_BYTES, Kind, Layout, Record
from covertlink.shared.schemes.roles import Cargo


class Courier(courier.Courier):
    def __init__(self, consignment: courier.Consignment) -> None:
        super().__init__(consignment)
        self.trimmed, self.segments = False, av1.Segments()
        self.secret, self.payload = consignment.secret, consignment.payload
        if self.secret and self.payload:
            raise InputError("Send a secret or a payload, not both.")
        if not (self.secret or self.payload):
            return
        if not self.chunk_bytes(consignment):
            raise InputError(
                "No record fits in a chunk of this cover: raise the SNR or design_snr_db, "
                "or send a larger cover, with dither on."
            )
        self.budget = min(self.layout.chunk_bytes * consignment.usable_chunks, MAX_TOTAL_BYTES)
        needed = av1.least_bytes(self.secret) if self.secret else 0
        needed += self.payload.stat().st_size if self.payload else 0
        if needed > self.budget or not self.budget:
            self.secret = self.secret and av1.longest_start(self.secret, self.budget)
            self.trimmed = bool(self.budget and (self.secret or self.payload))
            if not (consignment.trim and self.trimmed):
                raise consignment.too_short(self._chunks_for(needed), trimming_helps=self.trimmed)
            if self.secret and consignment.secret:
                self.sent_share = self.secret.duration_s / consignment.secret.duration_s

    @classmethod
    def chunk_bytes(cls, consignment: courier.Consignment) -> int:
        return 0 if consignment.design_snr_db is None else _layout(consignment).chunk_bytes

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly()

    @property
    def layout(self) -> Layout:
        return _layout(self.consignment)

    def pack(self) -> tuple[int, Iterator[Cargo]]:
        if self.payload:
            total = min(self.payload.stat().st_size, self.budget)
            return self._chunks_for(total), self._cut(Kind.FILE, self.payload.open("rb"), total)
        if self.secret:
            data = av1.compress_to_fit(self.secret, self.budget)
            return self._chunks_for(len(data)), self._cut(Kind.VIDEO, io.BytesIO(data), len(data))
        return 0, iter(())

    def unpack(self, chunk: int, sent: Cargo, found: Cargo, outputs: Outputs) -> None:
        for plain in found:
            self.assembly.add(Record.unpacked(plain))

    def finish(self, outputs: Outputs) -> courier.Delivery:
        assembly = self.assembly
        with assembly.file:
            if assembly.kind == Kind.FILE:
                self._save_file(outputs)
            else:
                self._play_video(outputs)
        if assembly.kind is None:
            return courier.Delivery(status="none", found_chunks=[], trimmed=self.trimmed)
        return courier.Delivery(
            status="partial" if assembly.missing else "complete",
            found_chunks=self.found_chunks,
            trimmed=self.trimmed,
            total_bytes=assembly.total,
            missing_ranges=assembly.missing,
        )

    def practice_cargo(self, frames: Frames, rng: np.random.Generator) -> Cargo:
        """At SNRs where no record fits this is empty, and so is all real traffic there."""
        size = self.chunk_bytes(self.consignment)
        return next(self._cut(Kind.FILE, io.BytesIO(rng.bytes(size)), size)) if size else []

    def live_cargo(self, frames: Frames) -> Cargo:
        data = self.segments.compress(frames, self.chunk_bytes(self.consignment))
        return next(self._cut(Kind.VIDEO, io.BytesIO(data), len(data))) if data else []

    def live_picture(self, found: Cargo) -> Frames | None:
        data = b""
        for record in map(Record.unpacked, found):
            data += record.data if record.offset == len(data) else b""
        frames = [frame for _, frame in av1.decompress(data)]
        return np.stack(frames) if frames else None

    def _chunks_for(self, size: int) -> int:
        return max(1, -(-size // self.layout.chunk_bytes))

    def _cut(self, kind: Kind, source: IO[bytes], total: int) -> Iterator[Cargo]:
        layout, size = self.layout, self.layout.data_bytes
        with source:
            records = (
                Record(kind, offset, total, source.read(min(size, total - offset))).packed(layout)
                for offset in range(0, max(total, 1), size)
            )
            while cargo := list(islice(records, layout.blocks)):
                yield cargo

    def _save_file(self, outputs: Outputs) -> None:
        """A file with gaps is never passed off as the payload: its pieces go in an archive."""
        assembly = self.assembly
        if not assembly.missing and (file := outputs.open("bob_payload", "bin")):
            file.writelines(assembly.read(0, assembly.total))
        if self.trimmed and self.payload:  # What was cut off is missing too.
            assembly.total = self.payload.stat().st_size
        if assembly.missing and (file := outputs.open("bob_payload_parts", "zip")):
            with zipfile.ZipFile(file, "w") as archive:
                for start, end in assembly.ranges:
                    with archive.open(f"{start}-{end}.bin", "w", force_zip64=True) as member:
                        member.writelines(assembly.read(start, end))

    def _play_video(self, outputs: Outputs) -> None:
        """Frames after the first loss depend on it, so Bob keeps only those before it."""
        truth = self.secret.each_frame() if self.secret else iter(())
        data = b"".join(self.assembly.read(0, self.assembly.prefix))
        durations_ms = iter(av1.durations_in(data))
        for fps, frame in av1.decompress(data):
            outputs.add_frames("bob_secret", frame[None], fps, shown_ms=next(durations_ms, None))
            outputs.compare("bob_secret", frame[None], next(truth)[None])
        for lost in truth:
            outputs.compare("bob_secret", None, lost[None])


def _layout(consignment: courier.Consignment) -> Layout:
    assert consignment.design_snr_db is not None
    return Layout(Dither(consignment.cover.symbols, consignment.design_snr_db, consignment.codec))
