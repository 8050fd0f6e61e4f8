"""Speed through each interface, on an otherwise idle machine: speed.py DATA."""

import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
import torch
from common import paired_test_clips, write
from sionna.phy.fec.ldpc import LDPC5GDecoder

from covertlink.services.client import Client
from covertlink.services.stack import Stack
from covertlink.shared.detectors.trained import Watch
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.experiments.transmission import detectors_for
from covertlink.shared.link.ldpc import code_for
from covertlink.shared.link.signal import Header, Received
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.media.writing import Mp4Writer
from covertlink.shared.schemes.courier import geometry_of
from covertlink.shared.schemes.keyed import modulo
from covertlink.shared.schemes.registry import SCHEMES

COVERTLINK = [sys.executable, "-m", "covertlink.services.cli"]


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def looped(source, path, size, count):
    video = open_video(source)
    writer = Mp4Writer(path, *size, video.fps)
    for frame in islice(cycle(video.frames(size=size)), count):
        writer.write(frame[None])
    writer.close()
    return path


def peak_memory_mb(stack):
    statuses = [Path(f"/proc/{p.pid}/status").read_text() for p in stack.processes.values()]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def hiding(scheme, secret):
    return {"scheme": scheme} | (
        {"secret": secret} if SCHEMES[scheme].hides_files else {"covert": True}
    )


def transmissions(stack, scratch):
    client, simulation = Client(stack.url), Simulation()

    def command(cover, scheme, secret=None, covert=False):
        out = tempfile.mkdtemp(dir=scratch)
        words = ["send", cover, "--scheme", scheme, "--out", out, "--url", stack.url]
        words += ["--covert"] if covert else ["--secret", secret]
        subprocess.run([*COVERTLINK, *words], check=True, capture_output=True)

    def simulate(cover, **fields):
        simulation.send(cover, out=tempfile.mkdtemp(dir=scratch), **fields)

    def pair(size, count):
        sources = samples.COVER, samples.SECRET
        return [[looped(s, scratch / f"{size[0]}-{count}-{s.name}", size, count) for s in sources]]

    everything = {"REST": client.send, "command": command, "simulation": simulate}
    cases = [
        ("320×240, 52 frames", paired_test_clips()[::7], everything),
        ("320×240, 375 frames", pair((320, 240), 375), {"REST": client.send}),
        ("1920×1080, 25 frames", pair((1920, 1080), 25), {"REST": client.send}),
    ]
    for title, pairs, interfaces in cases:
        for scheme in SCHEMES:
            for interface, send in interfaces.items():
                if len(pairs) > 1:
                    send(pairs[0][0], **hiding(scheme, pairs[0][1]))
                rates = [
                    open_video(cover).count() / seconds(send, cover, **hiding(scheme, secret))
                    for cover, secret in pairs
                ]
                row = {
                    "what": "transmission",
                    "input": title,
                    "scheme": scheme,
                    "interface": interface,
                }
                yield row | {
                    "fps": median(rates),
                    "slowest_fps": min(rates),
                    "peak_mb": peak_memory_mb(stack),
                }


def scoring():
    cover = open_video(paired_test_clips()[0][0])
    shelf = Simulation().shelf
    for scheme in SCHEMES:
        settings = Settings(scheme=scheme)
        geometry = geometry_of(cover, settings.codec)
        signal = np.random.default_rng(0).normal(size=geometry.symbols).astype(np.float32)
        header = Header("", 0, geometry, scheme, settings.codec, 1.0, settings.design_snr_db)
        watches = [Watch(shelf.get(scheme, name)) for name in detectors_for(settings)]
        chunk = Received(header, signal, 10**-2.5)
        each = sum(median(seconds(watch.see, chunk) for _ in range(50)) for watch in watches)
        yield {
            "what": "scoring",
            "scheme": scheme,
            "ms_per_chunk": 1e3 * each,
            "frames": geometry.layout.frames,
        }


def decoders():
    """One 320×240 chunk's four codewords at a time, at the design SNR."""
    rng, code = np.random.default_rng(0), code_for(7200)
    reference = LDPC5GDecoder(code.encoder, num_iter=20, device="cpu")
    times = {"CovertLink": [], "Sionna": []}
    for _ in range(7):
        messages = rng.integers(2, size=(4, 7200), dtype=np.uint8)
        s = modulo.gray_levels(code.encode(messages).reshape(4, -1, 2))
        noisy = (s / 2**32 + rng.normal(0, 0.1, s.shape)).astype(np.float32)
        ratios = modulo.bit_likelihoods(noisy, 0 * s, 1.0, 0.01).reshape(4, -1)
        times["CovertLink"].append(seconds(code.decode, ratios))
        times["Sionna"].append(seconds(reference, -torch.from_numpy(ratios)))
    for name, taken in times.items():
        yield {"what": "ldpc", "decoder": name, "kbit_per_s": 28.8 / median(taken)}


def rows(scratch):
    stack = Stack(scratch / "data")
    start = time.perf_counter()
    with stack:
        yield {"what": "start", "seconds": time.perf_counter() - start}
        yield from transmissions(stack, scratch)
        for scheme in SCHEMES:
            taken = seconds(Client(stack.url).train_detector, scheme=scheme, seed=0)
            yield {"what": "training", "scheme": scheme, "seconds": taken}
    torch.set_num_threads(1)  # As in a service on two cores.
    yield from scoring()
    yield from decoders()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write("speed", [print(row, flush=True) or row for row in rows(Path(folder))])
