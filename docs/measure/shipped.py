"""The shipped default detectors on UCF101's test clips, DAVIS and MOT: shipped.py DATA.

It also gives each set's quality, and how much of the secret shows in Willie's picture.
"""

import tempfile
from pathlib import Path
from statistics import fmean

import av
import numpy as np
from common import data_folder, paired_test_clips, write

from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.media.reading import IMAGE_SUFFIXES, find_media, open_video
from covertlink.shared.metrics.detection import detection


def as_video(folder, path):
    """A folder of frames, without loss."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264rgb", 25, {"crf": "0", "preset": "ultrafast"})
        for image in map(open_video, find_media(folder, IMAGE_SUFFIXES)):
            if not stream.codec_context.is_open:
                stream.width, stream.height, stream.pix_fmt = image.width, image.height, "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(next(image.frames()), "rgb24")))
        container.mux(stream.encode())
    return path


def leak(simulation, cover, secret, scratch):
    """The weight of the secret in Willie's picture, by least squares beside the cover."""
    with tempfile.TemporaryDirectory(dir=scratch) as out:
        simulation.send(
            cover, secret=secret, scheme="semcovert", trim_secret=True, record=True, out=out, seed=0
        )
        seen = np.load(Path(out) / "willie_cover.npy")
    video, size = open_video(cover), seen.shape[2:0:-1]
    sources = [np.stack(list(clip.frames(video.fps, size))) for clip in (video, open_video(secret))]
    count = min(map(len, sources))
    seen, *sources = (frames[:count].ravel()[::7].astype(float) for frames in (seen, *sources))
    return np.linalg.lstsq(np.stack([*sources, np.ones_like(seen)], 1), seen)[0][1]


def rows(scratch):
    simulation, data = Simulation(), data_folder()
    davis = [
        as_video(folder, scratch / f"{folder.name}.mkv")
        for folder in sorted((data / "davis").iterdir())
    ]
    sets = {
        "UCF101": paired_test_clips(),
        "DAVIS": [(clip, davis[index - 1]) for index, clip in enumerate(davis)],
        "MOT": [(as_video(data / "mot", scratch / "mot.mkv"), davis[0])],
    }
    for name, pairs in sets.items():
        for scheme, snr_db in (("semcovert", 5), ("semcovert", 25), ("keyed", 25)):
            fields = {"scheme": scheme, "snr_db": snr_db, "trim_secret": True}
            runs = [
                (
                    seed,
                    simulation.send(cover, secret=hidden, seed=2 * seed + bool(hidden), **fields),
                )
                for seed, (cover, secret) in enumerate(pairs)
                for hidden in (None, secret)
            ]
            chunks = [
                (score, chunk in result.hidden_chunks, clip)
                for clip, result in runs
                for chunk, score in enumerate(result.willie.scores)
            ]
            public, covert = ([result for _, result in runs[kind::2]] for kind in (0, 1))
            row = {"set": name, "scheme": scheme, "snr_db": snr_db}
            row |= detection(*zip(*chunks, strict=True)).model_dump(exclude={"roc"})
            row["wrong_verdicts_on_public"] = sum(r.willie.verdict == "covert" for r in public)
            row["public_psnr_db"] = fmean(r.metrics.cover_psnr_db for r in public)
            for figure in ("cover_psnr_db", "secret_psnr_db"):
                row[figure] = fmean(getattr(r.metrics, figure) for r in covert)
            if (name, scheme, snr_db) == ("UCF101", "semcovert", 25):
                weights = np.abs([leak(simulation, *pair, scratch) for pair in pairs])
                row |= {"mean_leak": weights.mean(), "largest_leak": weights.max()}
            print(row, flush=True)
            yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write("shipped", list(rows(Path(folder))))
