"""Files as people really save them. What a player shows is what is read."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from covertlink.shared.errors import InputError
from covertlink.shared.media import reading
from covertlink.shared.media.datasets import find_clips, paper_training_clips
from covertlink.shared.media.reading import open_video
from support import CONTAINERS, encoded, footage, frames_of, psnr_db, write_clip


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("verified", [True, False], ids=["short", "too long to verify"])
def test_each_container_opens_under_a_wrong_name(tmp_path, monkeypatch, suffix, verified):
    monkeypatch.setattr(reading, "VERIFIED_PIXELS", 10**9 * verified)
    pixels = "yuv422p10le" if suffix == "mov" else "yuv420p"
    path = encoded(tmp_path / f"a.{suffix}", footage(12), CONTAINERS[suffix], pixels)
    assert psnr_db(frames_of(path.rename(tmp_path / "a.png")), footage(12)) > 29


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_phone_video_is_upright(tmp_path, degrees, mirrored):
    def tag(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    shown = np.rot90(footage(2), degrees // 90, (1, 2))
    path = write_clip(tmp_path / "a.mov", footage(2), prepare=tag)
    assert np.array_equal(frames_of(path), shown[:, :, ::-1] if mirrored else shown)


@pytest.mark.parametrize("pixels", ["yuv420p10le", "gray"])
def test_ten_bits_and_grey(tmp_path, pixels):
    grey = footage()[..., 1:2].repeat(3, -1)
    assert psnr_db(frames_of(encoded(tmp_path / "a.mkv", grey, "ffv1", pixels)), grey) > 40


@pytest.mark.parametrize(("transfer", "levels"), [(16, (0.38, 0.58, 0.75)), (18, (0.38, 0.75, 1))])
def test_hdr_is_tone_mapped(tmp_path, transfer, levels):
    """BT.2408's levels for an 18% grey card, reference white and 1,000 nits."""
    stripes = np.repeat(np.array(levels) * 65535, 32).astype(np.uint16)[None, :, None]
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
    frames = np.broadcast_to(stripes, (2, 32, 96, 3))
    path = encoded(tmp_path / "a.mkv", frames, "ffv1", "yuv420p10le", "rgb48le", **tags)
    card, white, highlight = frames_of(path)[0, 16, 16::32].astype(int)
    assert np.abs(card - 255 * (26 / 203) ** (1 / 2.4)).max() < 5
    assert white.min() > 225 and white.max() < highlight.min()


@pytest.mark.parametrize(("height", "tag"), [(120, 1), (720, 2)], ids=["tagged", "untagged HD"])
def test_bt709_colours_are_kept(tmp_path, height, tag):
    def converted(frame):
        return frame.reformat(format="yuv420p", dst_colorspace="ITU709")

    frames = np.full((1, height, 64, 3), (30, 200, 60), np.uint8)
    path = encoded(tmp_path / "a.mp4", frames, "libx264", each=converted, colorspace=tag)
    assert np.abs(frames_of(path).astype(int) - frames).max() <= 4


def test_interlaced_video_is_not_combed(tmp_path):
    moving = np.stack([np.roll(footage(1)[0], 8 * step, 1) for step in range(12)])
    woven = moving[::2].copy()
    woven[:, ::2] = moving[1::2, ::2]
    options = {"flags": "+ildct+ilme", "x264-params": "bff=1", "crf": "8"}
    shown = frames_of(encoded(tmp_path / "a.ts", woven, "libx264", options=options))
    assert psnr_db(shown, moving[::2]) > psnr_db(woven, moving[::2]) + 6


def test_an_odd_size_and_a_single_frame(tmp_path):
    frames = footage(1, (161, 121))
    assert psnr_db(frames_of(encoded(tmp_path / "a.webm", frames, "libvpx-vp9")), frames) > 28


@pytest.mark.parametrize("kind", ["mov", "webm", "png", "gif"])
def test_what_is_transparent_does_not_show(tmp_path, kind):
    frames, path = np.full((2, 32, 64, 4), 255, np.uint8), tmp_path / f"a.{kind}"
    frames[:, :, :32, 3], frames[1, :2, -2:, :3] = 0, 0
    if kind in ("png", "gif"):
        first, second = map(Image.fromarray, frames)
        first.save(path, **{"append_images": [second], "save_all": True} if kind == "gif" else {})
    else:
        codec = ("png", "rgba") if kind == "mov" else ("libvpx-vp9", "yuva420p")
        encoded(path, frames, *codec, "rgba")
    shown = frames_of(path)[0]
    assert shown[:, :24].max() < 5 and shown[:, 40:].min() > 250


def test_a_gif_keeps_its_timing(tmp_path):
    first, *rest = map(Image.fromarray, footage(40)[::10])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 100, 300, 100])
    assert open_video(tmp_path / "a.gif").fps == 10
    assert psnr_db(frames_of(tmp_path / "a.gif"), footage(40)[[0, 10, 20, 20, 20, 30]]) > 28


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_and_cover_art_come_first_and_the_sound_lasts_longer(tmp_path, suffix):
    def others(box):
        sound = box.add_stream("aac", 8000, layout="mono")
        art = (
            box.add_stream("mjpeg", width=32, height=32, pix_fmt="yuvj420p")
            if suffix == "mp4"
            else None
        )
        if art:
            art.disposition = av.stream.Disposition.attached_pic

        def write():
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            box.mux([*sound.encode(frame), *sound.encode()])
            if art:
                box.mux([*art.encode(av.VideoFrame(32, 32, "yuvj420p")), *art.encode()])

        return write

    path = encoded(tmp_path / f"a.{suffix}", footage(), "libx264", before=others)
    assert psnr_db(frames_of(path), footage()) > 30


def test_a_recording_with_no_duration(tmp_path):
    path = encoded(tmp_path / "a.webm", footage(), "libvpx", muxing={"live": "1"})
    with av.open(str(path)) as box:
        assert box.duration is None
    assert psnr_db(frames_of(path), footage()) > 28


def test_a_change_of_shape_in_mid_stream_gets_bars(tmp_path):
    parts = [
        encoded(tmp_path / "a.ts", footage(5, s), "libx264").read_bytes()
        for s in ((160, 120), (60, 60))
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    shown = frames_of(tmp_path / "both.ts")
    assert shown.shape == (10, 120, 160, 3) and shown[5:, :, :20].max() == 0
    assert psnr_db(shown[5:, :, 20:140], footage(5, (120, 120))) > 24


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_follows_its_exif_orientation(tmp_path, orientation):
    upright = footage(1)[0]
    turns, mirrored = [0, 0, 2, 2, 1, 1, 3, 3][orientation - 1], orientation in (2, 4, 5, 7)
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, turns)
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif, quality=95, subsampling=0)
    assert psnr_db(frames_of(tmp_path / "a.jpg"), upright[None]) > 33


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "avi", "y4m", "gif", "jpg", "png"])
@pytest.mark.parametrize("share", [0.3, 0.98])
def test_a_cut_off_file_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("gif", "jpg", "png"):
        first, *rest = map(Image.fromarray, footage(13))
        first.save(path, **{"save_all": True, "append_images": rest} if suffix == "gif" else {})
    else:
        codec = "libx264" if suffix == "mov" else CONTAINERS[suffix]
        encoded(
            path, footage(49), codec, muxing={"movflags": "faststart"} if suffix == "mov" else {}
        )
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=r"cut off|whole"):
        open_video(path)


def test_a_broadcast_may_start_and_end_anywhere(tmp_path):
    data = encoded(tmp_path / "a.ts", footage(50), "mpeg2video", gop_size=10).read_bytes()
    (tmp_path / "a.ts").write_bytes(data[len(data) // 3 : -5000])
    assert 20 <= len(frames_of(tmp_path / "a.ts")) <= 40


def test_each_limit_is_stated(tmp_path):
    write_clip(tmp_path / "long.mkv", footage(2), times=[0, 7 * 3600_000])
    Image.new("1", (9000, 8000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.y4m").write_bytes(
        b"YUV4MPEG2 W8000 H5000 F25:1 Cmono\nFRAME\n" + bytes(40_000_000)
    )
    for name, cause in (
        ("long.mkv", "6 hours"),
        ("huge.png", "9000×8000"),
        ("huge.y4m", "8000×5000"),
    ):
        with pytest.raises(InputError, match=cause):
            open_video(tmp_path / name)


def test_4k_is_taken_and_a_twelve_megapixel_photo_is_scaled_to_fit(tmp_path):
    assert (
        open_video(write_clip(tmp_path / "a.mp4", np.zeros((1, 2160, 4096, 3), np.uint8))).width
        == 4096
    )
    Image.new("RGB", (4032, 3024)).save(tmp_path / "a.jpg")
    photo = open_video(tmp_path / "a.jpg")
    assert photo.width > 3500 and photo.width / photo.height == pytest.approx(4 / 3, 1e-3)


def test_the_output_keeps_the_duration_shape_and_colours(client, tmp_path):
    def tag(stream):
        stream.set_display_rotation(270)

    path = write_clip(
        tmp_path / "a.mov", footage(13, (161, 91)), Fraction(24000, 1001), prepare=tag
    )
    output = client.download(client.send(path, snr_db=40).id, "bob_cover", tmp_path / "out.mp4")
    assert open_video(output).fps == Fraction(24000, 1001)
    assert psnr_db(frames_of(output), frames_of(path)) > 28
    assert np.abs((frames_of(output) - frames_of(path).astype(float)).mean((0, 1, 2))).max() < 2


def test_data_sets_are_found_as_they_are_distributed(tmp_path):
    sequences = ["DAVIS/JPEGImages/480p/bear", "MOT17/train/MOT17-02-SDP/img1"]
    repeats = [
        "DAVIS/JPEGImages/1080p/bear",
        "DAVIS/Annotations/480p/bear",
        "MOT17/train/MOT17-02-DPM/img1",
    ]
    for folder in sequences + repeats:
        (tmp_path / folder).mkdir(parents=True)
        for number, frame in enumerate(footage(11, (16, 16))):
            Image.fromarray(frame).save(tmp_path / folder / f"{number}.png")
    (video := tmp_path / "UCF-101/Archery/v_Archery_g08_c01.avi").parent.mkdir(parents=True)
    video.touch()
    assert find_clips(tmp_path) == [*(tmp_path / folder for folder in sequences), video]
    assert np.array_equal(frames_of(tmp_path / sequences[0]), footage(11, (16, 16)))

    names = [f"v_{a}_g{g:02}_c0{c}.avi" for a in "AB" for g in (1, 8, 9, 10) for c in (1, 2)]
    chosen = paper_training_clips([tmp_path / name for name in names])
    assert [path.stem for path in chosen] == [f"v_{a}_g0{g}_c01" for a in "AB" for g in (8, 9)]
