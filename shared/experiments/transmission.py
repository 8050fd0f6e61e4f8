"""Runs one transmission over a link, and keeps the score. Only this side knows the truth."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from covertlink.shared.detectors.cards import PLAIN_DETECTOR, DetectorCard
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.link import Link, Order, Tap
from covertlink.shared.experiments.results import Metrics, Opinion, Result
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.geometry import CHUNK_FRAMES
from covertlink.shared.link.signal import Header
from covertlink.shared.media.chunking import grouped, padded
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames, Video
from covertlink.shared.metrics.quality import MeanPsnr
from covertlink.shared.schemes.courier import Consignment, geometry_of
from covertlink.shared.schemes.registry import scheme_named

BOBS_SHARE = 0.75
"""Of the time, for progress reports."""


def detectors_for(settings: Settings) -> list[str]:
    dithers = scheme_named(settings.scheme).dithers
    return [settings.detector, PLAIN_DETECTOR] if dithers else [settings.detector]


def check_detector(card: DetectorCard) -> None:
    if card.null != "own":
        raise InputError(f"'{card.name}' expects a plain link: choose one trained with null=own.")


class Transmission:
    """Making one checks the input, and is quick. It runs once."""

    def __init__(
        self, settings: Settings, cover: Video, secret: Video | None, payload: Path | None
    ) -> None:
        self.settings, self.cover, self.geometry = settings, cover, geometry_of(cover)
        self.courier = scheme_named(settings.scheme).courier(
            Consignment(
                self.geometry,
                secret,
                payload,
                settings.capacity_ratio,
                settings.design_snr_db,
                settings.trim_secret,
            )
        )

    def run(
        self, id: str, link: Link, folder: Path | None, progress: Callable[[float], None]
    ) -> Result:
        settings, courier, chunks = self.settings, self.courier, self.geometry.chunks
        assert settings.willie_snr_db is not None
        seeds = np.random.default_rng(settings.seed).integers(2**63, size=3).tolist()
        taps = Tap(settings.snr_db, seeds[0]), Tap(settings.willie_snr_db, seeds[1])
        bobs, willies, cosines, powers, scores = MeanPsnr(), MeanPsnr(), [], [], []

        with Outputs(folder, settings.record) as outputs:
            orders = self._orders(id, np.random.default_rng(seeds[2]))
            for index, (sent, found) in enumerate(link.to_bob(orders, *taps)):
                self._show("bob_cover", index, found.cover, sent.order.cover, bobs, outputs)
                courier.receive(index, sent.order.cargo, found.cargo, outputs)
                outputs.add_row("alice_signal", sent.signal)
                outputs.add_row("bob_signal", found.signal)
                outputs.add_row("scales", np.array(sent.scale, np.float32))
                cosines += [sent.cosine] if sent.order.cargo else []
                powers.append(sent.power)
                progress(BOBS_SHARE * (index + 1) / chunks)
            delivery = courier.finish(outputs)
            outputs.close()  # From here on, the work is the same with a secret and without.

            cards = [link.detector_card(name) for name in detectors_for(settings)]
            truths = grouped(self.cover.frames(), CHUNK_FRAMES)
            sightings = link.to_willie([card.name for card in cards])
            for index, (seen, truth) in enumerate(zip(sightings, truths, strict=True)):
                self._show("willie_cover", index, seen.cover, truth, willies, outputs)
                outputs.add_row("willie_signal", seen.signal)
                scores.append(seen.scores)
                progress(BOBS_SHARE + (1 - BOBS_SHARE) * (index + 1) / chunks)

        opinions = [
            _opinion(card, list(column), card.objection(settings.willie_snr_db, link.models()))
            for card, column in zip(cards, zip(*scores, strict=True), strict=True)
        ]
        hidden, found_chunks = set(courier.hidden_chunks), set(delivery.found_chunks)
        return Result(
            hidden_chunks=courier.hidden_chunks,
            metrics=Metrics(
                frames=self.geometry.frames,
                chunks=chunks,
                symbols_per_chunk=self.geometry.symbols,
                cover_psnr_db=bobs.db,
                willie_cover_psnr_db=willies.db,
                secret_psnr_db=courier.quality.db if courier.quality.frames else None,
                secret_loss_rate=courier.quality.loss_rate if courier.quality.frames else None,
                missed_chunks=len(hidden - found_chunks),
                invented_chunks=len(found_chunks - hidden),
                latent_cosine=fmean(cosines) if cosines else None,
                signal_power=fmean(powers),
            ),
            bob=delivery,
            willie=opinions[0],
            willie_plain=opinions[1] if opinions[1:] else None,
            outputs=outputs.formats,
        )

    def _orders(self, id: str, rng: np.random.Generator) -> Iterator[Order]:
        settings, geometry = self.settings, self.geometry
        assert settings.codec
        covers = grouped(self.cover.frames(), CHUNK_FRAMES)
        for index, pair in enumerate(zip(covers, self.courier.schedule(rng), strict=True)):
            header = Header(
                id, index, geometry, settings.scheme, settings.codec, 0.0, settings.design_snr_db
            )
            yield Order(header, padded(pair[0], geometry.padded_shape), pair[1])

    def _show(
        self, name: str, index: int, shown: Frames, truth: Frames, psnr: MeanPsnr, outputs: Outputs
    ) -> None:
        geometry = self.geometry
        unpadded = np.s_[: geometry.frames_in(index), : geometry.height, : geometry.width]
        psnr.add(shown[unpadded], truth[unpadded])
        outputs.add_frames(name, shown[unpadded], geometry.fps)


def _opinion(
    card: DetectorCard, scores: list[tuple[float, float]], objection: str | None
) -> Opinion:
    pooled = scores[-1][1]
    return Opinion(
        detector=card.name,
        scores=[score for score, _ in scores],
        pooled_score=pooled,
        verdict="invalid" if objection else "covert" if pooled > 0 else "public",
        objection=objection,
    )
