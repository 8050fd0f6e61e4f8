"""Rewrites the tables in the docs from docs/results, and draws the plots. --check only compares."""

import re
import sys
from pathlib import Path

import plots
import tables
from common import RESULTS, read

from covertlink.shared.experiments.reproduce.comparison import compare

ROOT = Path(__file__).parent.parent.parent
BLOCK = re.compile(r"(<!-- (table|paper): (\w+) -->\n).*?(<!-- end -->)", re.S)


def table(rows):
    head, *body = ("| " + " | ".join(map(str, row)) + " |" for row in rows)
    if not body:
        raise SystemExit(f"No result fits the table {head}")
    return "\n".join([head, "|" + "---|" * (head.count(" | ") + 1), *body]) + "\n"


def paper(name):
    sections = []
    for each in compare({path.stem: read(path.stem) for path in RESULTS.glob("*.json")}):
        if each.experiment["paper"] == name:
            own = [text for text in each.differences() if "stands in for the Wan-VAE" not in text]
            about = f"The paper: {each.experiment['conditions']}" + "\n\nHere: " * bool(own)
            about += " ".join(own)
            sections.append(f"### {each.title}\n\n{about}\n\n{table(each.table())}")
    return "\n".join(sections)


def rendered(found):
    start, kind, name, end = found.groups()
    return start + (paper(name) if kind == "paper" else table(getattr(tables, name)())) + end


if __name__ == "__main__":
    checking = "--check" in sys.argv
    stale = list(plots.stale(redraw=not checking))
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        old = page.read_text("utf-8")
        if (new := BLOCK.sub(rendered, old)) != old:
            stale.append(page.name) if checking else page.write_text(new, "utf-8")
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run docs/measure/render.py.")
