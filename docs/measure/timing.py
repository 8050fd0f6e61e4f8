"""Whether keyed chunks' arrival times tell Willie anything: timing.py DATA [paced|unpaced [SEED]].

With either word, all the jobs are queued at once, in an order that the seed draws. Willie's real
service runs in this process, beside the other four, with a clock on his input.
"""

import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import paired_test_clips, write
from scipy.stats import mannwhitneyu

from covertlink.services.client import Client
from covertlink.services.config import Config
from covertlink.services.stack import Stack
from covertlink.services.willie import server as willie
from covertlink.shared.metrics.detection import detection
from covertlink.shared.rpc import calls

QUEUED = bool(sys.argv[2:])
SEED = int(sys.argv[3]) if sys.argv[3:] else 0
ROUNDS = 1 if QUEUED else 2
arrivals, listen = [], calls.listen


def clocked(*arguments):
    arrivals.append([time.perf_counter()])
    for chunk in listen(*arguments):
        arrivals[-1].append(time.perf_counter())
        yield chunk


def judged(name, values, covert, clips):
    found, values = detection(values, covert, clips), np.array(values)
    row = {"statistic": name, "transmissions": len(values), "auc": found.auc}
    row["intervals"] = {"auc": found.intervals["auc"]}
    return row | {"p_value": mannwhitneyu(values[covert == 1], values[covert == 0]).pvalue}


def drive(stack):
    stack.processes.pop("willie").wait()
    stack.await_health()
    client, pairs = Client(stack.url), paired_test_clips()
    plan = [(clip, covert) for clip in range(len(pairs)) for covert in (False, True)] * ROUNDS
    clips, covert = np.random.default_rng(SEED).permutation(plan).T
    for clip, hides in [(0, True), *zip(clips, covert, strict=True)]:
        id = client.submit(pairs[clip][0], secret=pairs[clip][1] if hides else None, scheme="keyed")
        if not QUEUED:
            client.wait(id)
    client.wait(id)
    gaps = [np.diff(times) for times in arrivals[1:]]  # The first was a warm-up.
    if QUEUED:  # He knows each cover's length, and allows for it.
        pauses = [(now[0] - last[-1]) / len(now) for last, now in pairwise(arrivals)]
        return write(f"timing-{sys.argv[2]}-{SEED}", [judged("pause", pauses, covert, clips)])
    statistics = {
        "wait for the first chunk": [gap[0] for gap in gaps],
        "mean gap": [gap[1:].mean() for gap in gaps],
        "largest gap": [gap[1:].max() for gap in gaps],
        "spread of the gaps": [gap[1:].std() for gap in gaps],
    }
    write("timing", [judged(*each, covert, clips) for each in statistics.items()])


if __name__ == "__main__":
    calls.listen = clocked
    with (
        tempfile.TemporaryDirectory() as data,
        Stack(Path(data), env={"COVERTLINK_PACE_QUEUE": str("unpaced" not in sys.argv)}) as stack,
        ThreadPoolExecutor() as pool,
    ):
        stack.processes["willie"].kill()
        address = f"127.0.0.1:{stack.ports['channel']}"
        driving = pool.submit(drive, stack)
        driving.add_done_callback(lambda _: signal.raise_signal(signal.SIGTERM))
        willie.serve(Config(port=stack.ports["willie"], channel_address=address, data_dir=data))
        driving.result()
