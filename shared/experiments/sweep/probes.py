"""Instruments on a transmission. They watch the services' own objects, and change nothing."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from covertlink.shared.experiments.link import Dispatch, Order, Recovery, Tap
from covertlink.shared.experiments.simulation import LocalLink
from covertlink.shared.link.budget import check_budget
from covertlink.shared.link.signal import Received, Sent
from covertlink.shared.media.chunking import Frames, padded
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.metrics import fvd, latents
from covertlink.shared.metrics.quality import Quality, frame_psnr_db
from covertlink.shared.metrics.structure import similarities

PICTURE_BOX = (480, 360)


class FullQuality(Quality):
    """Also SSIM and MS-SSIM; and, for FVD, the features of both videos."""

    def __init__(self, embedders: Mapping[str, fvd.Embedder]) -> None:
        super().__init__()
        self.embedders = embedders
        self.structure: list[tuple[float, float]] = []
        self._features: dict[str, list[list[list[float]]]] = defaultdict(list)
        self._window: list[tuple[Frames, Frames]] = []

    def score(self, frames: Frames, truth: Frames) -> None:
        super().score(frames, truth)
        for pair in zip(frames, truth, strict=True):
            self.structure.append(similarities(*pair))
            self._window += [pair] if self.embedders else []
            if len(self._window) == fvd.WINDOW_FRAMES:
                self._embed()

    def features(self) -> dict[str, list[list[list[float]]]]:
        """For each network and window: those of the frames, and those of the truth."""
        if self._window and not self._features:
            self._embed()
        return self._features

    def _embed(self) -> None:
        both = [np.stack(frames) for frames in zip(*self._window, strict=True)]
        both = [padded(frames, (fvd.WINDOW_FRAMES, *frames.shape[1:])) for frames in both]
        for name, embed in self.embedders.items():
            self._features[name].append([embed(frames) for frames in both])
        self._window.clear()


class Probe(Outputs):
    """Keeps no files: only scores, and the first picture of each output."""

    def __init__(self, embedders: Mapping[str, fvd.Embedder]) -> None:
        super().__init__(None, record=False)
        self.full: dict[str, FullQuality] = defaultdict(lambda: FullQuality(embedders))
        self.quality = self.full  # type: ignore[assignment]
        self._pictures: dict[str, Frames] = {}

    def add_frames(
        self,
        name: str,
        frames: Frames,
        fps: Fraction,
        values: Any = None,
        shown_ms: int | None = None,
    ) -> None:
        self._pictures.setdefault(name, frames[0])

    def compare(self, name: str, frames: Frames | None, truth: Frames) -> None:
        super().compare(name, frames, truth)
        self._pictures.setdefault(name.replace("bob", "alice"), truth[0])
        self._pictures.setdefault(
            name, np.full_like(truth[0], 128) if frames is None else frames[0]
        )

    def figures(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, quality in self.full.items():
            if quality.frames:
                role = name.removeprefix("bob_")
                ssim, ms_ssim = np.mean(quality.structure, 0).tolist()
                found |= {f"{role}_psnr_db": quality.psnr_db, f"{role}_ssim": ssim}
                found |= {f"{role}_ms_ssim": ms_ssim, f"{role}_loss_rate": quality.loss_rate}
        return found

    def pictures(self) -> dict[str, str]:
        """As base64 JPEGs."""
        encoded = {}
        for name, frame in sorted(self._pictures.items()):
            image = ImageOps.contain(Image.fromarray(frame), PICTURE_BOX)
            image.save(file := io.BytesIO(), "jpeg", quality=90)
            encoded[name] = base64.b64encode(file.getvalue()).decode()
        return encoded


class ProbedLink(LocalLink):
    """Measures the latents, leakage and false extraction. Willie's picture is not decoded."""

    @cached_property
    def notes(self) -> dict[str, list[float]]:
        return defaultdict(list)

    def figures(self) -> dict[str, float]:
        return {name: fmean(values) for name, values in self.notes.items()}

    def send(self, order: Order) -> Sent:
        encoded = self.sender.encode(order.header, order.cover)
        sent = self.sender.hide(order.header, encoded, order.cargo)
        check_budget(order.header, sent.signal, bool(order.cargo))
        if order.cargo:
            own = self.sender.hide(replace(order.header, design_snr_db=None), encoded, [])
            self._note("latent", latents.distances(sent.signal, own.signal))
            raw = (each.signal * np.float32(each.header.scale) for each in (sent, own))
            self._note("unnormalized", latents.distances(*raw))
        return sent

    def to_bob(
        self, orders: Iterable[Order], bob: Tap, willie: Tap, announced: Sequence[int]
    ) -> Iterator[tuple[Dispatch, Recovery]]:
        for sent, found in super().to_bob(orders, bob, willie, announced):
            order = sent.order
            if not order.cargo:
                pictures = [x / 255 for x in found.cargo if x.shape == order.cover.shape]
                error = float(np.square(pictures[0]).mean()) if pictures else 0.0
                self._note("false_extraction", {"rate": bool(found.cargo), "mse": error})
            elif order.cargo[0].shape == found.cover.shape:
                self._note("leak", _leak(found.cover[0], order.cover[0], order.cargo[0][0]))
            yield sent, found

    def willies_picture(self, chunk: Received) -> None:
        return None

    def _note(self, prefix: str, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.notes[f"{prefix}_{name}"].append(value)


def _leak(seen: Frames, cover: Frames, secret: Frames) -> dict[str, float]:
    """How like the secret a public frame is, and its weight there by least squares."""
    picture, *sources = (frame.ravel()[::7].astype(np.float64) for frame in (seen, cover, secret))
    weight = np.linalg.lstsq(np.stack([*sources, np.ones_like(picture)], 1), picture)[0][1]
    return {
        "psnr_db": frame_psnr_db(seen, secret),
        "ssim": similarities(seen, secret)[0],
        "weight": abs(float(weight)),
    }
