"""One live session: its clock, and its life."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from covertlink.services.gateway import telemetry
from covertlink.services.gateway.faults import described
from covertlink.services.gateway.live import feeds
from covertlink.services.gateway.live.audience import Audience
from covertlink.services.gateway.live.ledger import Entry
from covertlink.services.gateway.live.link import LiveLink
from covertlink.services.gateway.live.scoring import Scorer
from covertlink.services.gateway.peers import Calls, Peers
from covertlink.services.live_views import Controls, SessionChoices, SessionView
from covertlink.shared.experiments.link import Order
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.transmission import check_detector, detectors_for, randomness_of
from covertlink.shared.link.geometry import Geometry, Layout, layout_of
from covertlink.shared.media import samples
from covertlink.shared.media.chunking import Frames, fitted, padded, resized
from covertlink.shared.media.reading import Video, open_video
from covertlink.shared.rpc import tracing
from covertlink.shared.schemes.courier import Consignment
from covertlink.shared.schemes.registry import SCHEMES

LATE_S = 0.15
"""A chunk that the gateway reaches this long after its time is not sent."""
log = logging.getLogger(__name__)


class Session:
    """`folder` holds the uploads, and goes when the session ends."""

    def __init__(
        self,
        id: str,
        choices: SessionChoices,
        uploads: dict[str, Video],
        folder: Path,
        peers: Peers,
        abandon_s: float,
    ) -> None:
        if choices.covert is None:
            only_a_cover = {*uploads, *choices.push} == {"cover"}
            choices = choices.model_copy(update={"covert": choices.dither and not only_a_cover})
        self.id, self.folder, self.abandon_s = id, folder, abandon_s
        settings = choices.settled()
        self.chosen = choices, settings
        scheme = SCHEMES[settings.scheme]
        check_detector(card := peers.detector(settings.scheme, settings.detector))
        sample = samples.COVER if scheme.hides_files else samples.ROOM
        videos = {"cover": open_video(sample), "secret": open_video(samples.SECRET)} | uploads
        self.geometry = _geometry(choices, layout_of(settings.codec or ""), videos["cover"])
        self._check_room(choices)
        self.pushed: dict[str, feeds.Pushed] = {
            r: feeds.Pushed(self.geometry) for r in choices.push
        }
        self.audience, self.calls, self.ended = Audience(), Calls(), threading.Event()
        self.error: str | None = None
        self.failed, self._lock = False, threading.Lock()

        def source(role: str) -> Callable[[], Frames]:
            video = replace(videos[role], pulse=self.calls.check)
            pushed = self.pushed.get(role)
            return pushed.take if pushed else partial(next, feeds.looped(video, self.geometry))

        cover = source("cover")
        self._covers = None if "cover" in self.pushed else feeds.Ahead(cover)
        self._take_cover = self._covers.take if self._covers else cover
        self._packer = feeds.Packer(scheme.courier, source("secret"))
        self._parcel = self._pack()
        self._parcels = feeds.Ahead(self._pack)
        *taps, self._rng = randomness_of(settings)
        header = settings.header(id, 0, self.geometry)
        try:
            self._link = LiveLink(peers, self.calls, header, taps, detectors_for(settings))
        except BaseException:
            self.calls.cancel()
            raise
        self._start = time.monotonic()
        self._scorer = Scorer(self.geometry, card, self._link.models)
        link = self._link
        for work in (self._pump, self._report, link.hear_alice, link.hear_bob, link.hear_willie):
            threading.Thread(target=self._run, args=[work], daemon=True).start()

    def adjust(self, controls: Controls) -> None:
        with self._lock:
            choices = self.chosen[0].model_copy(update=controls.model_dump(exclude_unset=True))
            self._check_room(choices)
            self.chosen = choices, choices.settled()

    def view(self) -> SessionView:
        (choices, settings), geometry = self.chosen, self.geometry
        shape = {"width": geometry.width, "height": geometry.height, "fps": int(geometry.fps)}
        return SessionView(
            id=self.id,
            status="failed" if self.failed else "ended" if self.ended.is_set() else "running",
            error=self.error,
            settings=choices.model_copy(update=settings.model_dump(exclude={"covert"}) | shape),
            frames_per_chunk=geometry.layout.frames,
            chunks=self._scorer.chunks,
            dropped_chunks=self._scorer.dropped,
            detection=self._scorer.detection(settings, bool(choices.covert)),
        )

    def end(self, reason: str | None = None, failed: bool = False) -> None:
        with self._lock:
            if self.ended.is_set():
                return
            self.error, self.failed = reason, failed
            self.ended.set()
        self.calls.cancel()
        self._link.ledger.close()
        self.audience.dismiss()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _check_room(self, choices: SessionChoices) -> None:
        if choices.covert:
            SCHEMES[choices.scheme].check_room(self.geometry.width, self.geometry.height)

    def _run(self, work: Callable[[], None]) -> None:
        tracing.current_id.set(self.id)
        try:
            work()
            self.end("A service ended the link.", failed=True)
        except Exception as fault:
            if not self.ended.is_set():
                self.end(described(fault, log), failed=True)

    def _pack(self) -> feeds.Parcel:
        return self._packer.pack(self._consignment(self.chosen[1]))

    def _consignment(self, settings: Settings) -> Consignment:
        """Of a single chunk."""
        return replace(settings.consignment(self.geometry), capacity_ratio=1)

    def _pump(self) -> None:
        period_s = self.geometry.chunk_s
        schedule = feeds.schedule(lambda: self.chosen[0].capacity_ratio, self._rng)
        try:
            for chunk in count():
                due = self._start + (chunk + 1) * period_s
                if self.ended.wait(due - time.monotonic()):
                    return
                if time.monotonic() - self.audience.attended > self.abandon_s:
                    return self.end(f"Nobody watched it for {self.abandon_s:g} s.")
                choices, settings = self.chosen
                entry = Entry(chunk, due - period_s, settings, bool(choices.covert))
                entry.cover, hides = self._take_cover(), next(schedule) and entry.covert
                if self._link.is_busy or time.monotonic() > due + LATE_S:
                    entry.cover = None
                self._send(entry, hides)
        finally:
            self._parcels.close()
            if self._covers:
                self._covers.close()

    def _send(self, entry: Entry, hides: bool) -> None:
        """Every chunk goes to Alice with a full load, which is a decoy unless it hides."""
        if entry.cover is None:
            return self._link.ledger.add(entry)
        settings, geometry = entry.settings, self.geometry
        assert settings.willie_snr_db is not None
        fresh = self._parcels.take()
        entry.parcel = self._parcel = fresh or self._parcel
        consignment = self._consignment(settings)
        cargo = fresh.cargo if fresh and fresh.consignment == consignment else []
        entry.hidden = hides and bool(cargo)
        cover = padded(resized(entry.cover, geometry.reading_size), geometry.padded_shape)
        if not cargo:
            courier = SCHEMES[settings.scheme].courier(consignment)
            cargo = courier.practice_cargo(cover, np.random.default_rng())
        self._link.ledger.add(entry)
        self._link.tune(entry.chunk, [settings.snr_db, settings.willie_snr_db])
        order = Order(settings.header(self.id, entry.chunk, geometry), cover, cargo)
        self._link.send(order, entry.hidden, SCHEMES[settings.scheme].announces)

    def _report(self) -> None:
        for entry in self._link.ledger:
            event = self._scorer.event(entry, self.audience.wants_pictures)
            self.audience.tell(event)
            for stage in event.dropped:
                telemetry.DROPPED.labels(stage).inc()
            if entry.sent:
                telemetry.FRAMES.labels(entry.settings.scheme).inc(self.geometry.layout.frames)


def _geometry(choices: SessionChoices, layout: Layout, cover: Video) -> Geometry:
    size = choices.width, choices.height
    if "cover" not in choices.push:
        own = cover.width, cover.height
        size = min(own, fitted(own, size))
    fps = choices.fps or (25 if layout.frames > 1 else 4)
    return Geometry(*size, layout.frames, Fraction(fps), layout)
