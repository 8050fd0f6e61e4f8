#!/bin/sh
# Installs what the package needs, with the extras that are named, and not the package itself.
set -eu
cd "$(dirname "$0")"
pip install ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} --constraint constraints.txt torch
python - "$@" >requirements.txt <<'END'
import pathlib, sys, tomllib

project = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8"))["project"]
for group in (project["dependencies"], *map(project["optional-dependencies"].get, sys.argv[1:])):
    print(*group, sep="\n")
END
pip install --constraint constraints.txt --requirement requirements.txt
