"""False alarms on public test clips, by Willie and by SemCovert's Bob: verdicts.py DATA.

A clip plays to and fro until it has 200 chunks, each with noise of its own.
"""

from fractions import Fraction
from functools import cache, partial
from itertools import islice, product

import numpy as np
from common import data_folder, write

from covertlink.shared.detectors.trained import Watch
from covertlink.shared.experiments.settings import Settings
from covertlink.shared.experiments.simulation import LocalLink, Simulation
from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import Geometry, layout_of
from covertlink.shared.media.chunking import grouped, padded, resized
from covertlink.shared.media.datasets import find_clips
from covertlink.shared.media.reading import open_video

LENGTHS = 1, 5, 20, 200
SNRS_DB = 0, 10, 25
SIZES = (96, 72), (320, 240)
"""The clips take turns at these SNRs and sizes."""
MOST_CHUNKS = 10
simulation = Simulation()


def chunks_of(clip, size, codec):
    geometry = Geometry(*size, 1000, Fraction(25), layout_of(codec))
    frames = resized(
        np.stack([*islice(open_video(clip).frames(size=size), 50)]), geometry.reading_size
    )
    groups = islice(grouped(iter(frames), geometry.layout.frames), MOST_CHUNKS)
    return geometry, [padded(group, geometry.padded_shape) for group in groups]


def willies_verdicts(scheme, clip, snr_db, size, seed):
    settings = Settings(scheme=scheme, snr_db=snr_db, seed=seed)
    sender = LocalLink(settings, simulation.weights, simulation.shelf).sender
    geometry, covers = chunks_of(clip, size, settings.codec)
    header, channel = partial(settings.header, "public", geometry=geometry), Channel(snr_db, seed)
    watch = Watch(simulation.shelf.get(scheme, "ensemble"))
    assert not watch.detector.card.objection(
        header(0), snr_db, sender.models(settings.codec), "awgn"
    )
    encoded = cache(lambda place: sender.encode(header(place), covers[place]))
    places = np.pad(np.arange(len(covers)), (0, LENGTHS[-1] - len(covers)), "symmetric").tolist()
    sent = (sender.hide(header(n), encoded(place), []) for n, place in enumerate(places))
    pooled = [watch.see(channel.carry(each))[1] for each in sent]
    return [pooled[length - 1] > 0 for length in LENGTHS]


def willie(clips):
    for scheme in ("keyed", "semcovert", "dualpath"):
        conditions = [*product(SNRS_DB, SIZES)]
        verdicts = [
            willies_verdicts(
                scheme, clip, *conditions[(seed + turn) % len(conditions)], 6 * seed + turn
            )
            for seed, clip in enumerate(clips)
            for turn in (0, 3)
        ]
        for length, column in zip(LENGTHS, np.transpose(verdicts), strict=True):
            about = {"who": "willie", "scheme": scheme, "chunks": length}
            yield about | {"sent": len(column), "false": int(column.sum())}


def bob(clips):
    settings, rng = Settings(scheme="semcovert"), np.random.default_rng(0)
    link = LocalLink(settings, simulation.weights, simulation.shelf)
    for size in ((16, 16), (32, 32), (48, 48), (96, 72), (160, 120), (320, 240)):
        firsts = [chunks_of(clip, size, "grid") for clip in clips]
        header, covers = settings.header("", 0, firsts[0][0]), [own[0] for _, own in firsts]
        public = [link.sender.send(header, cover, []) for cover in covers]
        covert = [link.sender.send(header, c, [covers[n - 15]]) for n, c in enumerate(covers)]
        for snr_db in (-20, -10, 0, 10, 25, 60):
            channel = Channel(snr_db, int(rng.integers(2**32)))
            false, found = (
                sum(bool(link.covert.extract(channel.carry(sent))) for sent in traffic)
                for traffic in (public, covert)
            )
            about = {"who": "bob", "size": "{}×{}".format(*size), "snr_db": snr_db}
            yield about | {"sent": len(clips), "false": false, "found": found}


if __name__ == "__main__":
    found = find_clips(data_folder() / "ucf101/test")
    write("verdicts", [*bob(found), *willie(found)])
