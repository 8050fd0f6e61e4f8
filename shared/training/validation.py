"""The scores on a model's card: the first chunk of each validation clip, at three SNRs."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from covertlink.shared.link.channel import Channel
from covertlink.shared.link.geometry import CHUNK_FRAMES
from covertlink.shared.link.signal import Header
from covertlink.shared.media.chunking import padded
from covertlink.shared.media.datasets import find_clips
from covertlink.shared.media.reading import Frames, Video, open_video
from covertlink.shared.metrics.quality import Quality
from covertlink.shared.schemes.courier import geometry_of
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.weights.store import Weights

SNRS_DB = (5, 15, 25)


def validate(name: str, codec: str, weights: Weights, folder: Path) -> dict[str, float]:
    """Public video over a plain link; and, for a scheme that hides pictures, cover and secret."""
    scheme, key = SCHEMES[name], Key.throwaway(0)
    sender, covert = scheme.sender(weights, key), scheme.covert_receiver(weights, key)
    public = scheme.public_receiver(weights)
    videos = [open_video(path) for path in find_clips(folder)]
    channels = {snr_db: Channel(snr_db, 0) for snr_db in SNRS_DB}
    scores: dict[str, Quality] = defaultdict(Quality)
    for index, video in enumerate(videos):
        geometry = replace(geometry_of(video, codec), frames=CHUNK_FRAMES)
        header = Header("validation", 0, geometry, name, codec)
        cover, secret = (_first_chunk(v, header) for v in (video, videos[index - len(videos) // 2]))
        for cargo in ([],) if scheme.dithers else ([], [secret]):
            sent = sender.send(header, cover, cargo)
            for snr_db, channel in channels.items():
                received = channel.carry(sent)
                role = "cover" if cargo else "public"
                scores[f"{role}_psnr_db_at_{snr_db}_db"].add(public.decode(received), cover)
                if cargo:
                    found = next(iter(covert.extract(received)), None)
                    scores[f"secret_psnr_db_at_{snr_db}_db"].add(found, secret)
    return {"validation_clips": len(videos)} | {k: round(v.psnr_db, 2) for k, v in scores.items()}


def _first_chunk(video: Video, header: Header) -> Frames:
    geometry = header.geometry
    frames = islice(video.frames(size=(geometry.width, geometry.height)), CHUNK_FRAMES)
    return padded(np.stack(list(frames)), geometry.padded_shape)
