"""Clips and headers for the tests, made from the bundled samples."""

import io
import subprocess
import sys
import time
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path

import av
import numpy as np

from covertlink.shared.link.geometry import Geometry
from covertlink.shared.link.signal import Header
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.schemes.registry import SCHEMES

VIDEO_SCHEMES = [name for name, scheme in SCHEMES.items() if scheme.hides_files]
ROOT = Path(__file__).parent.parent
COVERTLINK = [sys.executable, "-P", "-m", "covertlink.services.cli"]


@cache
def footage(count=10, size=(160, 120), source=samples.COVER):
    return np.stack(list(islice(open_video(source).frames(size=size), count)))


def write_clip(path, frames, fps=25, times=None, prepare=lambda stream: None):
    """Lossless. `times` are in milliseconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264rgb", fps, {"crf": "0", "preset": "ultrafast"})
        stream.height, stream.width = frames.shape[1:3]
        stream.pix_fmt = "rgb24"
        stream.codec_context.time_base = Fraction(1, 1000) if times else 1 / Fraction(fps)
        prepare(stream)
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def frames_of(path):
    return np.stack(list(open_video(path).frames()))


def psnr_db(frames, truth):
    errors = np.mean((frames.astype(float) - truth) ** 2, axis=(-3, -2, -1))
    return float(np.mean(np.minimum(60, 10 * np.log10(255**2 / np.maximum(errors, 1e-9)))))


def header_for(scheme, size=(160, 120), design_snr_db=None, **fields):
    geometry = Geometry(*size, 5, Fraction(25))
    return Header("test", 0, geometry, scheme, "grid", design_snr_db=design_snr_db, **fields)


def array_of(http, view, name):
    response = http.get(f"/v1/transmissions/{view.id}/outputs/{name}", params={"format": "npy"})
    return np.load(io.BytesIO(response.raise_for_status().content))


def covertlink(*words, **options):
    command = [*COVERTLINK, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result
