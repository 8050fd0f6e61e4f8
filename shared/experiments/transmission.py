"""Runs one transmission over a link, and keeps the score. Only this side knows the truth."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from covertlink.shared.detectors.cards import PLAIN_DETECTOR, DetectorCard
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.link import Link, Order, Tap
from covertlink.shared.experiments.recordings import header_json
from covertlink.shared.experiments.results import Metrics, Opinion, Result, Swatch
from covertlink.shared.experiments.screens import show
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.media.chunking import grouped, padded
from covertlink.shared.media.maps import class_colours, draw_legend
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames, Video
from covertlink.shared.schemes.courier import geometry_of
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import Cargo

BOBS_SHARE = 0.75
"""Of the time, for progress reports."""


def detectors_for(settings: Settings) -> list[str]:
    dithers = SCHEMES[settings.scheme].dithers
    return [settings.detector, PLAIN_DETECTOR] if dithers else [settings.detector]


def randomness_of(settings: Settings) -> tuple[Tap, Tap, np.random.Generator]:
    """Bob's channel, Willie's, and the generator of the hiding schedule."""
    assert settings.willie_snr_db is not None
    seeds = np.random.default_rng(settings.seed).integers(2**63, size=3).tolist()
    return (
        Tap(settings.snr_db, seeds[0], settings.channel),
        Tap(settings.willie_snr_db, seeds[1], settings.channel),
        np.random.default_rng(seeds[2]),
    )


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
        if secret:
            SCHEMES[settings.scheme].check_room(cover.width, cover.height)
        consignment = settings.consignment(self.geometry, secret, payload)
        self.courier = SCHEMES[settings.scheme].courier(consignment)

    def run(
        self,
        id: str,
        link: Link,
        outputs: Outputs,
        progress: Callable[[float], None],
        willies_turn: Callable[[], None] = lambda: None,
    ) -> Result:
        """`willies_turn` is called before anything reaches Willie, and may hold that back."""
        settings, courier, geometry = self.settings, self.courier, self.geometry
        assert settings.codec and settings.willie_snr_db is not None
        bob, willie, rng = randomness_of(settings)
        chunks, models = geometry.chunks, link.models(settings.codec)
        cosines, powers, scores = [], [], []

        with outputs:
            orders = self._orders(id, courier.schedule(rng))
            announced = courier.hidden_chunks if SCHEMES[settings.scheme].announces else []
            exchanges = link.to_bob(orders, bob, willie, announced)
            for index, (sent, found) in enumerate(exchanges):
                show("bob", geometry, index, found.cover, iter([sent.order.cover]), outputs)
                courier.receive(index, sent.order.cargo, found.cargo, outputs)
                outputs.add_row("alice_signal", sent.signal)
                outputs.add_row("bob_signal", found.signal)
                outputs.add_row("bob_gains", found.gains)
                outputs.add_row("scales", np.array(sent.header.scale, np.float32))
                outputs.add_line("headers", header_json(sent.header))
                cosines += [sent.cosine] if sent.order.cargo and sent.cosine is not None else []
                powers.append(sent.power)
                progress(BOBS_SHARE * (index + 1) / chunks)
            delivery = courier.finish(outputs)
            outputs.close()  # From here on, the work is the same with a secret and without.

            willies_turn()
            cards = [link.detector_card(name) for name in detectors_for(settings)]
            covers, sightings = self._covers(), link.to_willie([card.name for card in cards])
            for index, seen in zip(range(chunks), sightings, strict=True):
                if seen.cover is not None:
                    show("willie", geometry, index, seen.cover, covers, outputs)
                outputs.add_row("willie_signal", seen.signal)
                outputs.add_row("willie_gains", seen.gains)
                scores.append(seen.scores)
                progress(BOBS_SHARE + (1 - BOBS_SHARE) * (index + 1) / chunks)
            legend = _legend(link.classes(), outputs)

        conditions = (
            settings.header(id, 0, geometry),
            settings.willie_snr_db,
            models,
            settings.channel,
        )
        opinions = [
            _opinion(card, list(column), card.objection(*conditions))
            for card, column in zip(cards, zip(*scores, strict=True), strict=True)
        ]
        hidden, found_chunks = set(courier.hidden_chunks), set(delivery.found_chunks)
        scored = {name: quality for name, quality in outputs.quality.items() if quality.frames}
        psnr_db = {name: quality.psnr_db for name, quality in scored.items()}
        return Result(
            hidden_chunks=courier.hidden_chunks,
            metrics=Metrics(
                frames=self.geometry.frames,
                chunks=chunks,
                symbols_per_chunk=self.geometry.symbols,
                cover_psnr_db=psnr_db.get("bob_cover"),
                willie_cover_psnr_db=psnr_db.get("willie_cover"),
                secret_psnr_db=psnr_db.get("bob_secret"),
                secret_sent_share=courier.sent_share if courier.consignment.secret else None,
                secret_loss_rate=scored["bob_secret"].loss_rate if "bob_secret" in scored else None,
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
        for index, pair in enumerate(zip(self._covers(), schedule, strict=True)):
            header = self.settings.header(id, index, self.geometry)
            yield Order(header, padded(pair[0], self.geometry.padded_shape), pair[1])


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
