"""Willie's gRPC service. It must never import a sender, a covert receiver or the key."""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import cast, get_args

import grpc
from pydantic import ValidationError

from covertlink.services.config import Config
from covertlink.services.willie.turns import in_turns
from covertlink.shared.detectors.cards import DEFAULT_DETECTOR, TrainingBrief
from covertlink.shared.detectors.fitting import Fitter
from covertlink.shared.detectors.labels import Label, Split
from covertlink.shared.detectors.trained import DetectorShelf, Watch
from covertlink.shared.errors import InputError
from covertlink.shared.link.signal import Received
from covertlink.shared.media.reading import Frames
from covertlink.shared.rpc import calls, server
from covertlink.shared.rpc.parts import split
from covertlink.shared.rpc.v1 import channel_pb2_grpc, willie_pb2, willie_pb2_grpc
from covertlink.shared.rpc.v1.link_pb2 import DescribeRequest, Description
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.roles import PublicReceiver
from covertlink.shared.weights.store import Weights

VIEWERS = 2


class Willie(willie_pb2_grpc.WillieServicer):
    def __init__(self, config: Config) -> None:
        self.weights = Weights(config.weights_dir, config.torch_device())
        folders = filter(None, [config.weights_dir])
        self.shelf = DetectorShelf(folders, self.weights.device, config.folder_of("willie"))
        for name in SCHEMES.built_in:  # Bad weights should stop the start, not a job.
            SCHEMES[name].public_receiver(self.weights)
            self.shelf.get(name, DEFAULT_DETECTOR)
        self.channel = channel_pb2_grpc.ChannelStub(config.connect("channel"))
        self.trainer = ThreadPoolExecutor(1)

    def describe(self, request: DescribeRequest) -> Description:
        return Description(device=self.weights.device.type)

    @server.streaming
    def Observe(
        self, request: willie_pb2.ObserveRequest, context: grpc.ServicerContext
    ) -> Iterator[willie_pb2.Sighting]:
        scheme = SCHEMES[request.scheme]
        watches = [Watch(self.shelf.get(request.scheme, name)) for name in request.detectors]
        chunks = calls.listen(self.channel, request.ticket, context, scheme.codecs, request.live)
        # A held transmission comes when Alice and Bob have finished, so their cores are free.
        viewers = [partial(_view, scheme.public_receiver(self.weights)) for _ in range(VIEWERS)]
        views = map(viewers[0], chunks) if request.live else in_turns(viewers, chunks)
        for chunk, cover, decoding_s in views:
            started = time.monotonic() - decoding_s
            scores = [watch.see(chunk) for watch in watches]
            sighting = willie_pb2.Sighting(
                chunk=chunk.header.chunk,
                scores=[score for score, _ in scores],
                pooled_scores=[pooled for _, pooled in scores],
                busy_s=time.monotonic() - started,
            )
            kept = {"signal": chunk.signal, "gains": calls.gains_tensor(chunk.gains)}
            yield from split(sighting, cover=cover, **kept if request.record else {})

    def ListDetectors(
        self, request: object, context: grpc.ServicerContext
    ) -> willie_pb2.DetectorList:
        with server.status_codes(context):
            return willie_pb2.DetectorList(cards=[c.model_dump_json() for c in self.shelf.cards()])

    @server.streaming
    def Train(
        self, request: willie_pb2.TrainRequest, context: grpc.ServicerContext
    ) -> Iterator[willie_pb2.TrainProgress]:
        try:
            brief = TrainingBrief.model_validate_json(request.brief)
        except ValidationError as error:
            raise InputError(str(error)) from None
        codecs = SCHEMES[brief.scheme].codecs
        self.shelf.check_free(brief.scheme, brief.name)
        chunks = list(calls.listen(self.channel, request.ticket, context, codecs))
        if len(chunks) != len(request.labels) or any(
            x.split not in get_args(Split) for x in request.labels
        ):
            raise InputError(f"Each of the {len(chunks)} chunks needs a label, with a split.")
        labels = [
            Label(x.hidden, x.covert, x.transmission, x.source, cast(Split, x.split))
            for x in request.labels
        ]
        news: queue.SimpleQueue[float | None] = queue.SimpleQueue()
        ended = threading.Event()
        context.add_callback(ended.set)
        training = self.trainer.submit(self._train, brief, chunks, labels, news, ended)
        training.add_done_callback(lambda _: news.put(None))
        for fraction in iter(news.get, None):
            yield willie_pb2.TrainProgress(fraction=fraction)
        if not ended.is_set():
            training.result()

    def _train(
        self,
        brief: TrainingBrief,
        chunks: list[Received],
        labels: list[Label],
        news: "queue.SimpleQueue[float | None]",
        ended: threading.Event,
    ) -> None:
        def progress(fraction: float) -> None:
            if ended.is_set():
                raise CancelledError
            news.put(fraction)

        traffic = sorted(zip(chunks, labels, strict=True), key=lambda x: x[1].split == "thresholds")
        detector = Fitter(traffic, brief, self.weights.device, progress).train(brief.kind)
        progress(1)
        self.shelf.add(detector)


def _view(receiver: PublicReceiver, chunk: Received) -> tuple[Received, Frames, float]:
    started = time.monotonic()
    return chunk, receiver.decode(chunk), time.monotonic() - started


def serve(config: Config) -> None:
    register = willie_pb2_grpc.add_WillieServicer_to_server
    server.serve("Willie", config.address_of("willie"), Willie(config), register, config.tls())
