"""Times each scheme through each interface, on the samples looped to any size and length."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, count, islice, takewhile
from pathlib import Path
from typing import Any

import psutil

from covertlink.services.client import Client
from covertlink.services.config import Config
from covertlink.services.stack import Stack
from covertlink.shared.experiments import rivals
from covertlink.shared.experiments.records import Row
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.media.writing import Mp4Writer
from covertlink.shared.schemes.registry import SCHEMES

SIZES = {240: (320, 240), 480: (854, 480), 1080: (1920, 1080)}
INTERFACES = ("rest", "command", "python", "live")
COVERTLINK = [sys.executable, "-P", "-m", "covertlink.services.cli"]
LIVE_S = 4, 60
"""The shortest and the longest that a session is watched."""
LARGEST_LIVE = 720


class Benchmark:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.stack = scratch, Stack(scratch / "data")
        self.client = Client(self.stack.url)
        self.simulation = Simulation(Config().weights_dir, str(Config().torch_device(1)))

    def rows(
        self,
        schemes: Sequence[str],
        heights: Sequence[int],
        lengths_s: Sequence[float],
        interfaces: Sequence[str],
        paper: bool,
    ) -> Iterator[Row]:
        asking = [*COVERTLINK, "--help"]
        helped = _timed(lambda: subprocess.run(asking, check=True, capture_output=True))
        started = time.perf_counter()
        with self.stack:
            yield {"what": "start", "help_s": helped, "up_s": time.perf_counter() - started}
            for scheme in schemes:  # The first transmission loads code, and is not timed.
                self.client.send(**self._fields(scheme, 240, 0.4))
            for height, seconds in ((h, s) for h in heights for s in lengths_s):
                about = {"height": height, "seconds": seconds}
                clip = self._clip(samples.COVER, height, seconds)
                yield {"what": "x264", **about, "fps": rivals.x264(clip, self.scratch / "x264.mp4")}
                for scheme, interface in ((s, i) for s in schemes for i in interfaces):
                    if interface != "live" or height <= LARGEST_LIVE:
                        with self._peak_memory(interface) as memory:
                            fps = self._rate(interface, self._fields(scheme, height, seconds))
                        row = {"what": scheme, **about, "interface": interface, "fps": fps}
                        yield row | {"peak_mb": max(memory)}
        if paper:
            fps = rivals.papers_architecture(*SIZES[240], self.simulation.weights.device)
            yield {"what": "paper", "height": 240, "fps": fps}

    def _rate(self, interface: str, fields: dict[str, Any]) -> float:
        video, out = open_video(fields["cover"]), tempfile.mkdtemp(dir=self.scratch)
        if interface == "live":
            return self._live(fields, video.width, video.height, video.duration_s)
        words = ["send", fields["cover"], "--scheme", fields["scheme"], "--url", self.stack.url]
        words += ["--secret", fields["secret"]] if "secret" in fields else ["--covert"]
        ways: dict[str, Callable[[], object]] = {
            "rest": lambda: self.client.send(**fields),
            "python": lambda: self.simulation.send(**fields, out=out),
            "command": lambda: subprocess.run(
                [*COVERTLINK, *words, "--out", out], check=True, capture_output=True
            ),
        }
        return video.count() / _timed(ways[interface])

    def _live(self, fields: dict[str, Any], width: int, height: int, seconds: float) -> float:
        """The frames a second that reach the viewer, at the session's own rate or below."""
        view = self.client.start_session(**fields, width=width, height=height)
        assert view.settings.fps
        chunks = min(max(seconds, LIVE_S[0]), LIVE_S[1]) * view.settings.fps / view.frames_per_chunk
        with closing(self.client.events(view.id, pictures=True)) as events:
            whole = [not e.dropped for e in takewhile(lambda e: e.chunk < chunks, events)]
        self.client.end_session(view.id)
        return view.settings.fps * sum(whole) / len(whole)

    def _fields(self, scheme: str, height: int, seconds: float) -> dict[str, Any]:
        fields = {"scheme": scheme, "cover": self._clip(samples.COVER, height, seconds)}
        if SCHEMES[scheme].hides_files:
            return fields | {"secret": self._clip(samples.SECRET, height, seconds)}
        return fields | {"covert": True}

    def _clip(self, source: Path, height: int, seconds: float) -> Path:
        path, video = self.scratch / f"{height}-{seconds}-{source.name}", open_video(source)
        if not path.exists():
            frames = chain.from_iterable(video.frames(size=SIZES[height]) for _ in count())
            with closing(Mp4Writer(path, *SIZES[height], video.fps)) as writer:
                for frame in islice(frames, max(1, round(seconds * video.fps))):
                    writer.write(frame[None])
        return path

    @contextmanager
    def _peak_memory(self, interface: str) -> Iterator[list[float]]:
        """Samples that of the five services together; for `python`, that of this process."""
        ids = [None] if interface == "python" else [p.pid for p in self.stack.processes.values()]
        processes, over, sizes = [*map(psutil.Process, ids)], threading.Event(), list[float]()

        def sample() -> None:
            while not (sizes and over.wait(0.05)):
                sizes.append(sum(process.memory_info().rss for process in processes) / 2**20)

        (sampler := threading.Thread(target=sample)).start()
        try:
            yield sizes
        finally:
            over.set()
            sampler.join()


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
