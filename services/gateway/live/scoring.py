"""What a live chunk comes to: its event, its pictures, and Willie's running record."""

import base64
import io
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from PIL import Image

from covertlink.services.gateway.live.ledger import Entry
from covertlink.services.live_views import ChunkEvent
from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.media import maps
from covertlink.shared.media.chunking import Frames, padded
from covertlink.shared.metrics.detection import Detection, detection
from covertlink.shared.metrics.quality import Quality

REMEMBERED_CHUNKS = 1500
JPEG_QUALITY = 85


class Scorer:
    def __init__(
        self, geometry: Geometry, card: DetectorCard, models: Callable[[str], str]
    ) -> None:
        self.geometry, self.card, self.models = geometry, card, models
        self.chunks = self.dropped = 0
        self._record = deque[tuple[float, bool]](maxlen=REMEMBERED_CHUNKS)
        self._recorded: tuple[Settings, bool] | None = None

    def detection(self, settings: Settings, covert: bool) -> Detection:
        """Of the chunks that were sent since these settings came into force."""
        record = [*self._record] if self._recorded == (settings, covert) else []
        scores, hidden = np.array(record).reshape(-1, 2).T
        return detection(scores, hidden, np.zeros(len(scores)))

    def event(self, entry: Entry, with_pictures: bool) -> ChunkEvent:
        settings, parcel = entry.settings, entry.parcel
        event = ChunkEvent(
            **settings.model_dump(include=set(ChunkEvent.model_fields) - {"covert"}),
            chunk=entry.chunk,
            captured=time.time() - (time.monotonic() - entry.captured),
            delay_s=0,
            covert=entry.covert,
            hidden=entry.hidden and entry.sent,
            dropped=entry.dropped,
        )
        self.chunks, self.dropped = self.chunks + 1, self.dropped + bool(event.dropped)
        pictures = {"alice_cover": entry.cover}
        if parcel and not settings.covert:
            pictures["alice_secret"] = parcel.frames
        if parcel and entry.covert and not parcel.cargo:
            event.remark = "The secret does not fit in a chunk at this design SNR and frame size."
        if entry.bob and parcel:
            decoded, found = entry.bob.all("cover")[0], entry.bob.all("cargo")
            pictures["bob_cover"] = self._shown(decoded)
            secret = parcel.courier.live_picture(found) if found else None
            pictures["bob_secret"] = None if secret is None else self._shown(secret)
            event.found = bool(found)
            if decoded.ndim == 4:
                event.cover_psnr_db = _psnr_db(pictures["bob_cover"], entry.cover)
            if event.hidden and not settings.covert:
                event.secret_psnr_db = _psnr_db(pictures["bob_secret"], parcel.frames)
        if entry.willie:
            pictures["willie_cover"] = self._shown(entry.willie.all("cover")[0])
            self._judge(entry, event)
        if with_pictures:
            event.pictures = {k: _strip(v) for k, v in pictures.items() if v is not None}
        event.delay_s = time.monotonic() - entry.captured
        return event

    def _judge(self, entry: Entry, event: ChunkEvent) -> None:
        event.willie_score, event.willie_plain_score, *_ = *entry.scores, None
        settings, models = entry.settings, self.models(event.codec)
        conditions = settings.header("", 0, self.geometry), event.willie_snr_db, models
        event.objection = self.card.objection(*conditions, settings.channel)
        if self._recorded != (settings, entry.covert):
            self._record.clear()
            self._recorded = settings, entry.covert
        if not event.objection:
            self._record.append((entry.scores[0], event.hidden))

    def _shown(self, decoded: Frames) -> Frames:
        width, height = self.geometry.width, self.geometry.height
        if decoded.ndim == 3:
            return maps.class_colours(maps.resized(decoded[0], (width, height), smooth=False))[None]
        return padded(decoded[:, :height, :width], (self.geometry.layout.frames, height, width, 3))


def _psnr_db(frames: Frames | None, truth: Frames | None) -> float:
    assert truth is not None
    (quality := Quality()).add(frames, truth)
    return quality.psnr_db


def _strip(frames: Frames) -> str:
    file = io.BytesIO()
    Image.fromarray(frames.reshape(-1, *frames.shape[2:])).save(file, "jpeg", quality=JPEG_QUALITY)
    return base64.b64encode(file.getbuffer()).decode()
