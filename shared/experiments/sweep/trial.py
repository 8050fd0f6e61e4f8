"""One case on one clip."""

import zlib
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from covertlink.shared.detectors.cards import DetectorCard, Null
from covertlink.shared.detectors.trained import Watch
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.link import Order
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.experiments.sweep.attacks import attacked
from covertlink.shared.experiments.sweep.baselines import Baseline
from covertlink.shared.experiments.sweep.cases import BASELINES, Case, Method, Pair
from covertlink.shared.experiments.sweep.probes import Probe, ProbedLink
from covertlink.shared.experiments.transmission import Transmission
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.signal import Sent
from covertlink.shared.link.snr import noise_variance
from covertlink.shared.metrics import fvd
from covertlink.shared.schemes.registry import SCHEMES


class Trial(BaseModel):
    seed: int
    """Sent through the services with this seed, the clip gives the same figures."""
    refusal: str | None = None
    trimmed: bool = False
    figures: dict[str, float] = {}
    hidden: list[bool] = []
    scores: dict[str, list[float]] = {}
    nulls: dict[str, Null] = {}
    objections: dict[str, str] = {}
    features: dict[str, dict[str, list[list[list[float]]]]] = {}
    pictures: dict[str, str] = {}


def run_trial(
    case: Case,
    pair: Pair,
    method: Method,
    simulation: Simulation,
    cards: list[DetectorCard],
    embedders: Mapping[str, fvd.Embedder],
    with_pictures: bool,
) -> Trial:
    """Cases that differ only in their attack have the same noise."""
    identity = case.model_dump_json(exclude={"attack"}) + pair.cover.name
    seeds = np.random.default_rng([method.seed, zlib.crc32(identity.encode(errors="replace"))])
    trial, probe = Trial(seed=int(seeds.integers(2**53))), Probe(embedders)
    if case.scheme in BASELINES:
        channel = Channel(case.snr_db, trial.seed, case.channel)
        try:
            Baseline(case, pair, channel, probe, simulation.weights).run()
        except InputError as error:
            return Trial(seed=trial.seed, refusal=str(error))
    else:
        _transmit(trial, case, pair, method, simulation, cards, probe)
    trial.figures = probe.figures() | trial.figures
    trial.features = {name: found for name, q in probe.full.items() if (found := q.features())}
    trial.pictures = probe.pictures() if with_pictures else {}
    return trial


def _transmit(
    trial: Trial,
    case: Case,
    pair: Pair,
    method: Method,
    simulation: Simulation,
    cards: list[DetectorCard],
    probe: Probe,
) -> None:
    settings, rng = case.settings(trial.seed), np.random.default_rng(trial.seed)
    assert settings.codec and settings.willie_snr_db is not None
    hides = case.capacity_ratio and SCHEMES[case.scheme].hides_files
    try:
        transmission = Transmission(settings, pair.cover, pair.secret if hides else None, None)
    except InputError as error:
        trial.refusal = str(error)
        return

    class Link(ProbedLink):
        def send(self, order: Order) -> Sent:
            sent, variance = super().send(order), noise_variance(case.snr_db)
            if not (case.attack and order.cargo):
                return sent
            power_db, weights = method.attack_power_db, simulation.weights
            return attacked(case.attack, power_db, sent, order, variance, weights, rng)

    link = Link(settings, simulation.weights, simulation.shelf)
    result = transmission.run("simulation", link, probe, lambda fraction: None)
    trial.trimmed, trial.figures = result.bob.trimmed, link.figures()
    trial.hidden = np.isin(np.arange(result.metrics.chunks), result.hidden_chunks).tolist()
    if hides:
        trial.figures["secret_sent_share"] = transmission.courier.sent_share
    header = settings.header("simulation", 0, transmission.geometry)
    for name in sorted(set(method.detectors) - {card.name for card in cards}):
        trial.objections[name] = "This scheme has no such detector: train one."
    for card in cards:
        trial.nulls[card.name] = card.null
        if card.name == result.willie.detector:
            trial.scores[card.name] = result.willie.scores
        else:
            watch = Watch(simulation.shelf.get(case.scheme, card.name))
            trial.scores[card.name] = [watch.see(chunk)[0] for chunk in link.held]
        conditions = header, settings.willie_snr_db, link.models(settings.codec), case.channel
        if objection := card.objection(*conditions):
            trial.objections[card.name] = objection
