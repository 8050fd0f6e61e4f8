"""What the benchmark sets beside the schemes. Each gives frames a second."""

import time
from pathlib import Path

import av
import torch

from covertlink.shared.codecs.wan import WanCodec, WanConfig
from covertlink.shared.experiments.reproduce.latency import seconds
from covertlink.shared.link.geometry import CHUNK_FRAMES
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.training.semcovert import PRESETS
from covertlink.shared.weights.precision import fastest_precision


def x264(clip: Path, out: Path) -> float:
    """Decodes the clip, and encodes it at the `medium` preset."""
    start, count = time.perf_counter(), 0
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        given = source.streams.video[0]
        stream = target.add_stream("libx264", given.guessed_rate, {"preset": "medium"})
        stream.width, stream.height, stream.thread_type = given.width, given.height, "AUTO"
        for frame in source.decode(given):
            frame.pict_type, count = av.video.frame.PictureType.NONE, count + 1
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return count / (time.perf_counter() - start)


@torch.inference_mode()
def papers_architecture(width: int, height: int, device: torch.device) -> float:
    """The Wan-VAE and the `paper` hider, with random weights, on one chunk that hides.

    Each network is timed once. A chunk takes two encodings and three decodings, as ours does.
    """
    codec = WanCodec(WanConfig()).to(device).eval()
    networks = CovertNetworks(PRESETS["paper"].model).to(device).eval()
    frames = torch.zeros(1, CHUNK_FRAMES, height, width, 3, dtype=torch.uint8, device=device)
    latent = torch.zeros(1, height // 8, width // 8, 32, device=device)
    noise = latent.new_full((1, 1, 1, 1), 0.003)
    with fastest_precision(device):
        taken = 2 * seconds(lambda: codec.encode(frames))
        taken += 3 * seconds(lambda: codec.decode(latent, noise))
    taken += seconds(lambda: networks.extractor(networks.hider(latent, latent).mean, noise))
    return CHUNK_FRAMES / taken
