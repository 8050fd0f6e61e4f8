"""Runs one transmission over a link, and keeps the score. Only this side knows the truth."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from covertlink.shared.detectors.cards import PLAIN_DETECTOR, DetectorCard
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.link import Link, Order, Tap
from covertlink.shared.experiments.results import Metrics, Opinion, Result, Swatch
from covertlink.shared.experiments.screens import Screen, SegmentationScreen, VideoScreen
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.link.signal import Header
from covertlink.shared.media.chunking import grouped, padded
from covertlink.shared.media.maps import class_colours, draw_legend
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames, Video
from covertlink.shared.schemes.courier import Consignment, geometry_of
from covertlink.shared.schemes.registry import scheme_named
from covertlink.shared.schemes.roles import Cargo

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
        assert settings.codec
        self.settings, self.cover = settings, cover
        self.geometry = geometry_of(cover, settings.codec)
        self.courier = scheme_named(settings.scheme).courier(
            Consignment(
                self.geometry,
                secret,
                payload,
                settings.capacity_ratio,
                settings.design_snr_db,
                settings.trim_secret,
                settings.covert,
            )
        )

    def run(
        self, id: str, link: Link, folder: Path | None, progress: Callable[[float], None]
    ) -> Result:
        settings, courier, chunks = self.settings, self.courier, self.geometry.chunks
        assert settings.willie_snr_db is not None
        seeds = np.random.default_rng(settings.seed).integers(2**63, size=3).tolist()
        taps = Tap(settings.snr_db, seeds[0]), Tap(settings.willie_snr_db, seeds[1])
        cosines, powers, scores = [], [], []

        with Outputs(folder, settings.record) as outputs:
            screen: Callable[..., Screen] = SegmentationScreen if link.classes() else VideoScreen
            bobs, willies = (screen(who, self.geometry, outputs) for who in ("bob", "willie"))
            orders = self._orders(id, courier.schedule(np.random.default_rng(seeds[2])))
            exchanges = link.to_bob(orders, *taps, courier.announced_chunks)
            for index, (sent, found) in enumerate(exchanges):
                bobs.show(index, found.cover, iter([sent.order.cover]))
                courier.receive(index, sent.order.cargo, found.cargo, outputs)
                outputs.add_row("alice_signal", sent.signal)
                outputs.add_row("bob_signal", found.signal)
                outputs.add_row("scales", np.array(sent.scale, np.float32))
                cosines += [sent.cosine] if sent.order.cargo and sent.cosine is not None else []
                powers.append(sent.power)
                progress(BOBS_SHARE * (index + 1) / chunks)
            delivery = courier.finish(outputs)
            outputs.close()  # From here on, the work is the same with a secret and without.

            cards = [link.detector_card(name) for name in detectors_for(settings)]
            covers, sightings = self._covers(), link.to_willie([card.name for card in cards])
            for index, seen in zip(range(chunks), sightings, strict=True):
                willies.show(index, seen.cover, covers)
                outputs.add_row("willie_signal", seen.signal)
                scores.append(seen.scores)
                progress(BOBS_SHARE + (1 - BOBS_SHARE) * (index + 1) / chunks)
            legend = _legend(link.classes(), outputs)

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
                cover_psnr_db=bobs.psnr_db,
                willie_cover_psnr_db=willies.psnr_db,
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
            legend=legend,
            outputs=outputs.formats,
        )

    def _covers(self) -> Iterator[Frames]:
        frames = self.cover.frames(size=self.geometry.reading_size)
        return grouped(frames, self.geometry.layout.frames)

    def _orders(self, id: str, schedule: Iterator[Cargo]) -> Iterator[Order]:
        settings, geometry = self.settings, self.geometry
        assert settings.codec
        for index, pair in enumerate(zip(self._covers(), schedule, strict=True)):
            header = Header(
                id, index, geometry, settings.scheme, settings.codec, 0.0, settings.design_snr_db
            )
            yield Order(header, padded(pair[0], geometry.padded_shape), pair[1])


def _legend(classes: Sequence[str], outputs: Outputs) -> list[Swatch]:
    if classes and (file := outputs.open("legend", "png")):
        draw_legend(classes, file)
    return [
        Swatch(name=name, colour=f"#{class_colours(number).tobytes().hex()}")
        for number, name in enumerate(classes)
    ]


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
