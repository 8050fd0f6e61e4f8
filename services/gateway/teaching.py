"""The work of a training job: labelled traffic goes through Alice and the channel to Willie."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from covertlink.services.gateway.lane import Run
from covertlink.services.gateway.peers import Peers
from covertlink.services.gateway.remote_link import RemoteLink
from covertlink.services.gateway.store import Tally
from covertlink.services.views import TrainingSettings
from covertlink.shared.detectors.cards import DetectorCard, TrainingBrief
from covertlink.shared.experiments.link import Order, Tap
from covertlink.shared.media import samples
from covertlink.shared.rpc.v1 import willie_pb2
from covertlink.shared.training.footage import split_footage
from covertlink.shared.training.traffic import Traffic, TrafficPlan, shared_out, sizes_for

CLIP_NAMES = "names.json"
"""Beside the uploads, which are numbered: the name that each came with."""


def traffic_for(settings: TrainingSettings, inputs: Path) -> tuple[Traffic, TrainingBrief]:
    assert settings.name and settings.seed is not None
    names: list[str] = json.loads((inputs / CLIP_NAMES).read_bytes())
    uploaded = [(inputs / str(number), name) for number, name in enumerate(names)]
    clips = uploaded or [(path, path.name) for path in (samples.COVER, samples.SECRET)]
    footage, demonstration = split_footage(clips, settings.seed)
    shared = settings.model_dump(include={"scheme", "channel", "null", "seed"})
    plan = TrafficPlan(
        **shared,
        snrs_db=[settings.snr_db],
        codecs=[settings.codec] if settings.codec else [],
        design_snr_db=settings.design_snr_db,
        capacity_ratio=settings.capacity_ratio,
        pairs=shared_out(settings.chunks),
        sizes=sizes_for([path for path, _ in clips]),
    )
    brief = TrainingBrief(
        **shared,
        name=settings.name,
        kind=settings.detector,
        knowledge=settings.knowledge,
        demonstration=demonstration,
        data=[f"{len(uploaded)} uploaded clips" if uploaded else "the bundled samples"],
        command=f"POST /v1/willie/train {settings.model_dump_json()}",
    )
    return Traffic(plan, footage), brief


def teach(peers: Peers, run: Run) -> tuple[DetectorCard, list[Tally]]:
    settings = TrainingSettings.model_validate_json(run.job.settings)
    traffic, brief = traffic_for(settings, run.inputs)
    if done := [c for c in peers.detectors() if (c.scheme, c.name) == (brief.scheme, brief.name)]:
        return done[0], []  # Willie saved it just before an earlier attempt was cut off.
    timeout_s = 600.0 + 10 * len(traffic)
    link = RemoteLink(peers, run.calls, settings.scheme, traffic.codecs[0], False, timeout_s)
    brief.models = link.models(traffic.codecs[0])
    request = willie_pb2.TrainRequest(brief=brief.model_dump_json())

    def orders() -> Iterator[Order]:
        for lesson in traffic:
            request.labels.add(**asdict(lesson.label))
            yield Order(lesson.header, lesson.cover, lesson.cargo)

    link.open(Tap(settings.snr_db, settings.seed, settings.channel))
    total = len(traffic)
    for sent, _ in enumerate(link.dispatch(orders()), 1):
        run.advance(sent / total / 2)
    peers.describe("willie", wait=True)
    request.ticket = link.tickets.listeners[-1]
    for news in run.calls.start("willie", peers.willie.Train, timeout_s, request):
        run.advance((1 + news.fraction) / 2)
    return peers.detector(settings.scheme, brief.name), []
