"""Clips and headers for the tests, made from the bundled samples."""

import datetime
import io
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from ipaddress import ip_address
from itertools import islice
from pathlib import Path

import av
import numpy as np
import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import Image

from covertlink.services.probe import fault_of
from covertlink.services.stack import free_ports
from covertlink.shared.link.geometry import Geometry
from covertlink.shared.link.signal import Header
from covertlink.shared.media import samples
from covertlink.shared.media.reading import open_video
from covertlink.shared.rpc.tls import Tls
from covertlink.shared.schemes.registry import SCHEMES

VIDEO_SCHEMES = [name for name in SCHEMES.built_in if SCHEMES[name].hides_files]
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


def write_image(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def frames_of(path):
    return np.stack(list(open_video(path).frames()))


def psnr_db(frames, truth):
    errors = np.mean((frames.astype(float) - truth) ** 2, axis=(-3, -2, -1))
    return float(np.mean(np.minimum(60, 10 * np.log10(255**2 / np.maximum(errors, 1e-9)))))


def header_for(scheme, size=(160, 120), design_snr_db=None, codec="grid", **fields):
    geometry = Geometry(*size, 5, Fraction(25))
    return Header("test", 0, geometry, scheme, codec, design_snr_db=design_snr_db, **fields)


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


@contextmanager
def own_gateway(stack, folder, launcher=(), **settings):
    """Another gateway on the shared stack's four services. Gives its URL and its process."""
    port = free_ports()["gateway"]
    settings |= {f"{role}_address": f"127.0.0.1:{at}" for role, at in stack.ports.items()}
    settings |= {"port": port, "data_dir": folder}
    env = os.environ | {f"COVERTLINK_{name.upper()}": str(v) for name, v in settings.items()}
    with subprocess.Popen([*launcher, *COVERTLINK, "serve", "gateway"], env=env) as process:
        try:
            until(lambda: fault_of("gateway", port) is None)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.terminate()


def memory_mb(stack):
    return sum(psutil.Process(p.pid).memory_info().rss for p in stack.processes.values()) / 2**20


def encoded(path, frames, codec, pixels="yuv420p", source="rgb24", options=None, **more):
    """`before` prepares the container; `each`, a frame; the rest are the codec's attributes."""
    before, each = more.pop("before", lambda box: None), more.pop("each", lambda frame: frame)
    with av.open(str(path), "w", options=more.pop("muxing", {})) as box:
        after = before(box)
        stream = box.add_stream(codec, more.pop("fps", 25), options or {})
        (stream.height, stream.width), stream.pix_fmt = frames[0].shape[:2], pixels
        stream.bit_rate = 3_000_000
        for name, value in more.items():
            setattr(stream.codec_context, name, value)
        for index, picture in enumerate(frames):
            frame = each(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), source))
            frame.pts = index
            box.mux(stream.encode(frame))
        box.mux(stream.encode())
        if after:
            after()
    return path


CONTAINERS = {
    "mp4": "libx264",
    "mov": "prores",
    "mkv": "libx265",
    "webm": "libvpx-vp9",
    "avi": "mpeg4",
    "mpg": "mpeg2video",
    "ts": "libx264",
    "y4m": "rawvideo",
}


def self_signed(*hosts):
    """A certificate that is its own authority, for 127.0.0.1 and these names."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=link")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = [x509.IPAddress(ip_address("127.0.0.1")), *map(x509.DNSName, hosts)]
    builder = builder.add_extension(x509.SubjectAlternativeName(names), False)
    pem = serialization.Encoding.PEM
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return Tls(certificate, certificate, private)
