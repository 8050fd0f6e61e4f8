"""Recorded signals as SigMF archives."""

from pathlib import Path

import numpy as np

from covertlink.shared.experiments.settings import Choices


def write_sigmf(signal_file: Path, scales_file: Path, settings: Choices, folder: Path) -> Path:
    """One capture segment for each chunk, with its power scale. The samples are real."""
    from sigmf import SigMFFile  # Slow to import, and rarely used.

    name, signal = signal_file.stem, np.load(signal_file, mmap_mode="r")
    signal.tofile(data := folder / f"{name}.sigmf-data")
    snr_db = {"bob_signal": settings.snr_db, "willie_signal": settings.willie_snr_db}.get(name)
    about = {
        "core:datatype": "rf32_le",
        "core:description": f"CovertLink {name}: real baseband symbols, one capture for each chunk",
        "core:extensions": [{"name": "covertlink", "version": "1.0.0", "optional": True}],
        "covertlink:scheme": settings.scheme,
        "covertlink:codec": settings.codec,
        "covertlink:channel": settings.channel,
        "covertlink:snr_db": snr_db,
        "covertlink:design_snr_db": settings.design_snr_db,
    }
    recording = SigMFFile(
        data_file=data, global_info={k: v for k, v in about.items() if v is not None}
    )
    for chunk, scale in enumerate(np.load(scales_file).tolist()):
        recording.add_capture(chunk * signal.shape[1], {"covertlink:scale": scale})
    recording.archive(name=str(archive := folder / f"{name}.sigmf"))
    return archive
