"""What the measuring scripts share. Each takes a data folder, and writes to docs/results."""

import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from covertlink.shared.media.reading import find_media, open_video

RESULTS = Path(__file__).parent.parent / "results"


def data_folder():
    return Path(sys.argv[1])


def paired_test_clips():
    """Each test clip as a cover, with a secret as long: half way round those of its frame rate."""
    rates = {clip: open_video(clip).fps for clip in find_media(data_folder() / "ucf101/test")}
    groups = [[other for other in rates if rates[other] == rate] for rate in rates.values()]
    return [(c, g[g.index(c) - len(g) // 2]) for c, g in zip(rates, groups, strict=True)]


def write(name, rows):
    versions = {package: version(package) for package in ("covertlink", "torch", "av")}
    about = {"python": platform.python_version(), **versions}
    rounded = json.loads(json.dumps(rows), parse_float=lambda text: round(float(text), 4))
    lines = ",\n".join(f"  {json.dumps(row)}" for row in rounded)
    text = f'{{"versions": {json.dumps(about)}, "rows": [\n{lines}\n]}}\n'
    (RESULTS / f"{name}.json").write_text(text)


def read(name):
    return json.loads((RESULTS / f"{name}.json").read_text())["rows"]


def select(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def pick(rows, **wanted):
    [row] = select(rows, **wanted)
    return row
