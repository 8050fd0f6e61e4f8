"""Recorded signals as SigMF, and back into what a receiver decodes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from covertlink.shared.errors import InputError
from covertlink.shared.experiments.settings import Choices
from covertlink.shared.link.channel import CHANNELS, Rayleigh
from covertlink.shared.link.signal import Gains, Header, Received
from covertlink.shared.link.snr import noise_variance

SIGMF_FORMATS = ["sigmf", "sigmf-meta", "sigmf-data"]
"""An archive of real samples; and a pair of files with complex ones, which radio tools expect."""

_HEADER = TypeAdapter(tuple[Header], config=ConfigDict(ser_json_bytes="hex", val_json_bytes="hex"))
"""In a tuple, since pydantic takes no config for a bare dataclass."""


def header_json(header: Header) -> bytes:
    return _HEADER.dump_json((header,))[1:-1]


def write_sigmf(signal_file: Path, settings: Choices, format: str, folder: Path) -> Path:
    """One capture segment for each chunk. Its scale and header are in files beside the signal's."""
    from sigmf import SigMFFile  # Slow to import, and rarely used.

    name, signal = signal_file.stem, np.load(signal_file, mmap_mode="r")
    signal.tofile(data := folder / f"{name}.sigmf-data")
    if format == "sigmf-data":
        return data
    datatype, per_sample = ("rf32_le", 1) if format == "sigmf" else ("cf32_le", 2)
    snr_db = {"bob_signal": settings.snr_db, "willie_signal": settings.willie_snr_db}.get(name)
    about = {
        "core:datatype": datatype,
        "core:description": f"CovertLink {name}: baseband symbols, one capture for each chunk",
        "core:extensions": [{"name": "covertlink", "version": "1.1.0", "optional": True}],
        "covertlink:scheme": settings.scheme,
        "covertlink:codec": settings.codec,
        "covertlink:channel": settings.channel,
        "covertlink:snr_db": snr_db,
        "covertlink:design_snr_db": settings.design_snr_db,
    }
    recording = SigMFFile(
        data_file=data, global_info={k: v for k, v in about.items() if v is not None}
    )
    headers = signal_file.with_name("headers.jsonl")  # Recordings from 0.3.0 have none.
    lines = headers.read_bytes().splitlines() if headers.exists() else []
    for chunk, scale in enumerate(np.load(signal_file.with_name("scales.npy")).tolist()):
        header = {"covertlink:header": json.loads(lines[chunk])} if lines else {}
        start = chunk * signal.shape[1] // per_sample
        recording.add_capture(start, {"covertlink:scale": scale, **header})
    path = folder / f"{name}.{format}"
    recording.archive(name=str(path)) if format == "sigmf" else recording.tofile(path)
    return path


def read_sigmf(path: Path | str, gains: Gains | None = None) -> Iterator[Received]:
    """Each chunk of an archive or a pair. On a fading channel, `gains` is the matching output."""
    from sigmf import fromfile

    recording = fromfile(str(path))
    about: dict[str, Any] = recording.get_global_info()
    snr_db = about.get("covertlink:snr_db")
    fades = issubclass(CHANNELS[about.get("covertlink:channel", "awgn")], Rayleigh)
    if fades and gains is None and snr_db is not None:
        raise InputError(f"{path} is from a fading channel: give the receiver's gains too.")
    for chunk, capture in enumerate(recording.get_captures()):
        if "covertlink:header" not in capture:
            raise InputError(f"{path} has no headers: record it with CovertLink 0.4 or later.")
        (header,) = _HEADER.validate_json(json.dumps([capture["covertlink:header"]]))
        signal = np.array(recording.read_samples_in_capture(chunk)).view(np.float32)
        variance = 0.0 if snr_db is None else noise_variance(snr_db)
        yield Received(header, signal, variance, None if gains is None else gains[chunk])
