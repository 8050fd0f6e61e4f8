import errno
import os
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from covertlink.shared.errors import InputError
from covertlink.shared.media import av1, capture, samples
from covertlink.shared.media.outputs import Outputs
from covertlink.shared.media.reading import open_video
from support import footage, frames_of, psnr_db, write_clip


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi", "ts"])
def test_frames_come_back_exactly_whatever_the_file_is_called(tmp_path, suffix):
    path = write_clip(tmp_path / f"clip.{suffix}", footage(), Fraction(30000, 1001))
    video = open_video(path.rename(tmp_path / "upload"))
    assert (video.count(), video.fps) == (10, Fraction(30000, 1001))
    assert np.array_equal(frames_of(video.path), footage())


def test_rotation_is_applied(tmp_path):
    path = write_clip(tmp_path / "a.mp4", footage(), prepare=lambda s: s.set_display_rotation(90))
    assert np.array_equal(frames_of(path), np.rot90(footage(), 1, (1, 2)))


def test_wide_pixels_widen_the_frame(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert frames_of(write_clip(tmp_path / "a.mp4", footage(), prepare=widen)).shape[1:3] == (
        120,
        240,
    )


def test_a_variable_rate_keeps_its_timing(tmp_path):
    path = write_clip(tmp_path / "a.mkv", footage(6), times=[0, 40, 80, 200, 240, 280])
    assert np.array_equal(frames_of(path), footage(6)[[0, 1, 2, 2, 2, 3, 4, 5]])


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_still_image_is_one_frame(tmp_path, suffix):
    Image.fromarray(footage()[0]).save(tmp_path / f"a.{suffix}", quality=95, subsampling=0)
    assert psnr_db(frames_of((tmp_path / f"a.{suffix}").rename(tmp_path / "x")), footage(1)) > 33


def test_a_playlist_cannot_pull_in_other_files(tmp_path):
    write_clip(tmp_path / "private.mkv", footage())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mkv\n")
    with pytest.raises(InputError, match="cannot be decoded"):
        open_video(tmp_path / "list.mp4")


def test_sound_alone_is_refused(tmp_path):
    with av.open(str(tmp_path / "a.m4a"), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(InputError, match="no video stream"):
        open_video(tmp_path / "a.m4a")


@pytest.mark.parametrize("size", [(64, 48), (65, 47), (1, 1)])
def test_outputs_keep_size_length_rate_and_colours(tmp_path, size):
    frames = np.full((7, size[1], size[0], 3), (200, 40, 90), np.uint8)
    with Outputs(tmp_path, record=True) as outputs:
        outputs.add_frames("a", frames[:5], Fraction(12))
        outputs.add_frames("a", frames[5:], Fraction(12))
    assert np.array_equal(np.load(tmp_path / "a.npy"), frames)
    assert open_video(tmp_path / "a.mp4").fps == 12
    assert np.abs(frames_of(tmp_path / "a.mp4").astype(int) - frames).max() <= 4


@settings(max_examples=12)
@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 8), st.floats(1, 5), st.booleans())
def test_any_video_fits_any_accepted_budget(tmp_path_factory, width, height, count, slack, noise):
    frames = footage(count, (width, height))
    if noise:
        frames = np.random.default_rng(0).integers(256, size=frames.shape, dtype=np.uint8)
    video = open_video(write_clip(tmp_path_factory.mktemp("av1") / "a.mkv", frames))
    budget = int(slack * av1.least_bytes(video))
    data = av1.compress_to_fit(video, budget)
    assert len(data) <= budget
    assert [frame.shape for _, frame in av1.decompress(data)] == [(height, width, 3)] * count


def test_compression_uses_the_budget_and_a_cut_stream_gives_only_right_frames():
    data = av1.compress_to_fit(open_video(samples.SECRET), 9000)
    whole = [frame for _, frame in av1.decompress(data)]
    assert len(data) > 0.85 * 9000
    assert psnr_db(np.stack(whole), frames_of(samples.SECRET)) > 36
    lengths = set()
    for cut in range(0, len(data), 300):
        start = [frame for _, frame in av1.decompress(data[:cut])]
        assert all(np.array_equal(*pair) for pair in zip(start, whole, strict=False))
        lengths.add(len(start))
    assert len(lengths) > 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_compressing_never_runs_at_real_time_priority():
    policies = set()

    def look():
        for thread in psutil.Process().threads():
            with suppress(ProcessLookupError):
                policies.add(os.sched_getscheduler(thread.id))

    av1.compress_to_fit(replace(open_video(samples.SECRET), duration_s=0.2, pulse=look), 3000)
    assert policies and os.SCHED_FIFO not in policies


@pytest.mark.parametrize("stalls", [False, True])
def test_a_camera_that_answers_eagain_between_frames_is_waited_for(tmp_path, monkeypatch, stalls):
    """As AVFoundation does."""
    real = av.open(str(write_clip(tmp_path / "a.ts", footage(6))))

    class Camera:
        streams, format, packets = real.streams, real.format, real.demux(video=0)

        def demux(self, stream):
            if not stalls:
                if (packet := next(self.packets, None)) is None:
                    return
                yield packet
            raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(av, "open", lambda *_, **__: nullcontext(Camera()))
    monkeypatch.setattr(capture, "TIMEOUT_S", 0.2)
    with pytest.raises(InputError, match="unavailable") if stalls else nullcontext():
        assert len([*capture.capture("0", (160, 120), 25)]) == 6
