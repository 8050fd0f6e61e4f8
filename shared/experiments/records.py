"""Results on disk: rows of figures, beside what they were measured with."""

import json
import os
import platform
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from covertlink.shared.errors import InputError
from covertlink.shared.files import write_whole

FORMAT_VERSION = 1
Row = dict[str, Any]


def write_rows(path: Path, rows: Iterable[Row], **about: object) -> None:
    """JSON with a row on each line, and figures to six digits."""
    versions = {package: version(package) for package in ("covertlink", "torch", "numpy", "av")}
    head = {
        "format_version": FORMAT_VERSION,
        "versions": {"python": platform.python_version(), **versions},
        "hardware": hardware(),
        **about,
    }
    rounded = json.loads(json.dumps([*rows]), parse_float=lambda text: float(f"{float(text):.6g}"))
    lines = ",\n".join(f"  {json.dumps(row)}" for row in rounded)
    write_whole(path, f'{json.dumps(head)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode())


def read_rows(path: Path) -> list[Row]:
    stored = json.loads(path.read_bytes())
    if stored.get("format_version", 1) > FORMAT_VERSION:
        raise InputError(f"{path} is from a later release: upgrade.")
    return list(stored["rows"])


def select(rows: Iterable[Row], wanted: Mapping[str, object] = {}, **more: object) -> list[Row]:
    return [row for row in rows if {**wanted, **more}.items() <= row.items()]


def hardware() -> dict[str, object]:
    import torch

    from covertlink.shared.weights.devices import choose_device

    device = choose_device()
    listing = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else []
    return {
        "cpu": names[0] if names else platform.machine(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
    }
