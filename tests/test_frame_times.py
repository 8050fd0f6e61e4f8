"""A secret's frames all arrive, and each is shown when it was."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from covertlink.shared.errors import InputError
from covertlink.shared.media.reading import open_video

COLOURS = np.array(
    [(r, g, b) for r in (30, 220) for g in (30, 220) for b in (30, 220)], dtype=np.uint8
)
CODECS = {"webm": "libvpx-vp9", "mp4": "libx264"}
FORMATS = ["gif", "apng", "webp", *CODECS]


def animation(path, durations_ms):
    """Each frame is one flat colour."""
    pictures = [np.full((48, 64, 3), colour) for colour in COLOURS[: len(durations_ms)]]
    if not (codec := CODECS.get(path.suffix[1:])):
        first, *rest = map(Image.fromarray, pictures)
        first.save(path, save_all=True, append_images=rest, duration=durations_ms, loop=0)
        return path
    starts = np.cumsum([0, *durations_ms[:-1]]).tolist()
    with av.open(str(path), "w") as box:
        stream = box.add_stream(codec, 25, {"tune": "zerolatency"} if codec == "libx264" else {})
        stream.width, stream.height = 64, 48
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        frames = [av.VideoFrame.from_ndarray(picture, "rgb24") for picture in pictures]
        for frame, start in zip(frames, starts, strict=True):
            frame.pts = start
        for packet in [packet for frame in [*frames, None] for packet in stream.encode(frame)]:
            packet.duration = durations_ms[starts.index(packet.pts)]
            box.mux(packet)
    return path


def as_played(path):
    """Each frame's colour and start, and the end. It is FFmpeg's reading, and not the project's."""
    with av.open(str(path)) as box:
        frames = list(box.decode(video=0))
        colours = [frame.to_ndarray(format="rgb24").mean((0, 1)) for frame in frames]
        return np.array(colours), [frame.time for frame in frames], box.duration / av.time_base


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=4)
@example(hundredths=[10, 300, 300])
@example(hundredths=[10, 10, 10, 100, 100, 100, 100, 100])
@example(hundredths=[10] * 7 + [150])
@example(hundredths=[20] * 8)
@given(hundredths=st.lists(st.integers(2, 300), min_size=2, max_size=8))
def test_every_frame_arrives_on_time(simulation, cover, tmp_path_factory, suffix, hundredths):
    folder, durations_ms = tmp_path_factory.mktemp("times"), [10 * n for n in hundredths]
    secret = animation(folder / f"secret.{suffix}", durations_ms)
    result = simulation.send(cover, secret=secret, scheme="keyed", out=folder / "out", seed=0)
    colours, starts_s, end_s = as_played(folder / "out/bob_secret.mp4")
    assert result.bob.status == "complete" and len(colours) == len(durations_ms)
    assert np.abs(colours - COLOURS[: len(colours)]).max() < 25
    assert [*starts_s, end_s] == pytest.approx(np.cumsum([0, *durations_ms]) / 1000, abs=0.003)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_cover_is_held_to_the_end_of_its_last_frame(tmp_path, suffix):
    video = open_video(animation(tmp_path / f"a.{suffix}", [100] * 7 + [1500]))
    assert (video.fps, video.count()) == (10, 22)


def test_the_refusal_lists_every_format(tmp_path):
    (tmp_path / "a.mp4").write_text("not a video")
    with pytest.raises(InputError) as refusal:
        open_video(tmp_path / "a.mp4")
    assert all(name in str(refusal.value) for name in ("MP4", "GIF", "APNG", "BMP", "WebP"))
