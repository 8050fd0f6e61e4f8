"""Rewrites the tables in the docs from docs/results, and draws the plots. --check only compares."""

import re
import sys
from pathlib import Path

import tables

ROOT = Path(__file__).parent.parent.parent
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.S)


def rendered(found):
    head, *rows = ("| " + " | ".join(map(str, row)) + " |" for row in getattr(tables, found[2])())
    rule = "|" + "---|" * (head.count(" | ") + 1)
    return found[1] + "\n".join([head, rule, *rows]) + "\n" + found[3]


if __name__ == "__main__":
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        old = page.read_text("utf-8")
        if (new := BLOCK.sub(rendered, old)) != old:
            if "--check" in sys.argv:
                sys.exit(f"{page.name} is out of date: run docs/measure/render.py.")
            page.write_text(new, "utf-8")
    if "--check" not in sys.argv:
        import plots

        plots.draw_all()
