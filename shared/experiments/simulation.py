"""Transmissions within one process, for notebooks and sweeps. It runs the services' own objects."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from covertlink.shared.detectors.cards import DetectorCard
from covertlink.shared.detectors.trained import DetectorShelf, Watch
from covertlink.shared.experiments.capacity import Capacity, capacity_of
from covertlink.shared.experiments.link import Dispatch, Order, Recovery, Sighting, Tap
from covertlink.shared.experiments.results import Result
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.transmission import Transmission, check_detector
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.signal import Received, Sent
from covertlink.shared.media.folders import require_empty
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import Frames, open_video
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.devices import choose_device
from covertlink.shared.weights.store import Weights


class LocalLink:
    def __init__(self, settings: Settings, weights: Weights, shelf: DetectorShelf) -> None:
        scheme, key = SCHEMES[settings.scheme], Key.throwaway(settings.seed)
        self.scheme, self.shelf = settings.scheme, shelf
        self.sender, self.covert = scheme.sender(weights, key), scheme.covert_receiver(weights, key)
        self.public = scheme.public_receiver(weights)
        self.held: list[Received] = []

    def models(self, codec: str) -> str:
        return self.sender.models(codec)

    def classes(self) -> Sequence[str]:
        return self.sender.classes

    def detector_card(self, name: str) -> DetectorCard:
        return self.shelf.get(self.scheme, name).card

    def to_bob(
        self, orders: Iterable[Order], bob: Tap, willie: Tap, announced: Sequence[int]
    ) -> Iterator[tuple[Dispatch, Recovery]]:
        channels = [Channel(tap.snr_db, tap.seed, tap.channel) for tap in (bob, willie)]
        told = set(announced)
        for order in orders:
            sent = self.send(order)
            bobs, willies = (channel.carry(sent) for channel in channels)
            self.held.append(willies)
            cargo = self.covert.extract(bobs, sent.header.chunk in told)
            yield (
                Dispatch(order, sent.header, sent.cosine, sent.power, sent.signal),
                Recovery(self.public.decode(bobs), cargo, bobs.signal, bobs.gains),
            )

    def to_willie(self, detectors: Sequence[str]) -> Iterator[Sighting]:
        watches = [Watch(self.shelf.get(self.scheme, name)) for name in detectors]
        for chunk in self.held:
            scores = [watch.see(chunk) for watch in watches]
            yield Sighting(self.willies_picture(chunk), scores, chunk.signal, chunk.gains)

    def send(self, order: Order) -> Sent:
        return self.sender.send(order.header, order.cover, order.cargo)

    def willies_picture(self, chunk: Received) -> Frames | None:
        return self.public.decode(chunk)


class Simulation:
    """Loads the models once. Weights and detectors in `weights_dir` replace the shipped ones.

    `device` is COVERTLINK_DEVICE by default.
    """

    def __init__(self, weights_dir: Path | str | None = None, device: str | None = None) -> None:
        folder = Path(weights_dir) if weights_dir else None
        self.weights = Weights(folder, choose_device(device))
        self.shelf = DetectorShelf([folder] if folder else [], self.weights.device)

    def send(
        self,
        cover: Path | str,
        *,
        secret: Path | str | None = None,
        payload: Path | str | None = None,
        out: Path | str | None = None,
        **settings: object,
    ) -> Result:
        """Takes the fields of `Settings`. Outputs go in `out`, a new or empty folder."""
        chosen, folder = Settings.model_validate(settings), Path(out) if out else None
        if folder:
            require_empty(folder)
        transmission = Transmission(
            chosen,
            open_video(Path(cover)),
            open_video(Path(secret)) if secret else None,
            Path(payload) if payload else None,
        )
        id = uuid.uuid4().hex if chosen.seed is None else "simulation"
        link = LocalLink(chosen, self.weights, self.shelf)
        check_detector(link.detector_card(chosen.detector))
        return transmission.run(id, link, Outputs(folder, chosen.record), lambda fraction: None)

    def capacity(self, cover: Path | str, **settings: object) -> Capacity:
        return capacity_of(open_video(Path(cover)), Settings.model_validate(settings))
