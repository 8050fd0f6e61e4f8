"""What the measuring scripts share. Each takes a data folder, and writes to docs/results."""

import sys
from pathlib import Path

from covertlink.shared.experiments.records import read_rows, select, write_rows
from covertlink.shared.media.datasets import find_clips
from covertlink.shared.media.reading import open_video

RESULTS = Path(__file__).parent.parent / "results"


def data_folder():
    return Path(sys.argv[1])


def paired_test_clips():
    """Each test clip as a cover, with a secret as long: half way round those of its frame rate."""
    rates = {clip: open_video(clip).fps for clip in find_clips(data_folder() / "ucf101/test")}
    groups = [[other for other in rates if rates[other] == rate] for rate in rates.values()]
    return [(c, g[g.index(c) - len(g) // 2]) for c, g in zip(rates, groups, strict=True)]


def write(name, rows):
    write_rows(RESULTS / f"{name}.json", rows)


def read(name):
    return read_rows(RESULTS / f"{name}.json")


def pick(rows, **wanted):
    [row] = select(rows, **wanted)
    return row
