"""The dual-path scheme's parts, and its shipped model through the services."""

import io
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import jaccard_score
from torch.utils.flop_counter import FlopCounterMode

from covertlink.shared.errors import InputError
from covertlink.shared.link.geometry import SCENE, Geometry
from covertlink.shared.media import samples
from covertlink.shared.metrics.scenes import VOID, DepthScore, SegmentationScore
from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.schemes.dualpath.resnet import BLOCKS, GatedResNet
from covertlink.shared.weights.initial import seeded
from covertlink.shared.weights.store import Weights
from support import array_of, footage, frames_of, write_clip

bits = st.lists(st.booleans(), min_size=BLOCKS, max_size=BLOCKS)


@pytest.fixture(scope="module")
def resnet():
    with seeded(0):
        return GatedResNet(4, (1, 2, 2, 2), (1, 1, 1, 1)).eval()


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Ten frames, from the desk round to the bed."""
    frames = footage(50, (320, 240), samples.ROOM)[4::5]
    return write_clip(tmp_path_factory.mktemp("clips") / "room.mkv", frames)


@given(explicit=bits, stego=bits)
def test_two_paths_at_once_equal_each_alone_and_equal_saturated_soft_gates(resnet, explicit, stego):
    images = torch.randn(2, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    gates = torch.tensor([explicit, stego])
    alone = torch.cat([resnet(images, gates[[path]])[-1] for path in (0, 1)])
    together = resnet(images, gates)[-1]
    torch.testing.assert_close(together, alone[: len(together)])
    assert len(together) == (2 if explicit == stego else 4)
    torch.testing.assert_close(resnet(images, gates.float().requires_grad_())[-1], alone)


def test_a_skipped_block_costs_nothing(resnet):
    def flops(gates):
        with FlopCounterMode(display=False) as counter:
            resnet(torch.zeros(1, 3, 64, 64), gates)
        return counter.get_total_flops()

    gates = torch.ones(1, BLOCKS, dtype=torch.bool)
    whole = flops(gates)
    gates[0, 1] = False
    assert whole - flops(gates) == 2 * 2 * (4 * 4 * 9) * 16 * 16


def test_the_shipped_paths_differ():
    explicit, stego = Encoder.load(Weights()).config.paths
    assert explicit != stego


@given(width=st.integers(1, 4096), height=st.integers(1, 2304))
def test_any_frame_gets_about_the_same_number_of_symbols(width, height):
    geometry = Geometry(width, height, 1, Fraction(25), SCENE)
    assert 0.6 < geometry.symbols / 9600 < 1.4
    assert geometry.padded_shape == (1, *geometry.reading_size[::-1], 3)


@given(seed=st.integers(0, 2**32))
def test_miou_counts_classes_that_are_never_got_right(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 1, 2, VOID], (2, 30, 30)).astype(np.uint8)
    predicted = rng.choice([0, 1, 3], truth.shape).astype(np.uint8)
    score = SegmentationScore(5)
    for pair in zip(predicted, truth, strict=True):
        score.add(*pair)
    known = truth != VOID
    assert score.figures == pytest.approx(
        {
            "miou": jaccard_score(truth[known], predicted[known], average="macro"),
            "pixel_accuracy": (truth == predicted)[known].mean(),
        }
    )


def test_depth_scores_leave_out_unknown_pixels():
    score = DepthScore()
    score.add(np.array([2.0, 3, 1, 9, 5]), np.array([2.0, 2, 1.9, 3, 0]))
    expected = [7.9 / 4, (0.5 + 0.9 / 1.9 + 2) / 4, 0.25, 0.5, 0.75]
    assert list(score.figures.values()) == pytest.approx(expected)


def test_bob_gets_depth_only_when_covert_and_the_segmentation_is_the_same(client, http, room):
    fields = {"scheme": "dualpath", "snr_db": 6, "seed": 0, "record": True}
    public, covert = client.send(room, **fields), client.send(room, covert=True, **fields)
    assert (public.bob.status, public.hidden_chunks) == ("none", [])
    assert http.get(f"/v1/transmissions/{public.id}/outputs/bob_depth").status_code == 404
    assert (covert.bob.status, covert.hidden_chunks) == ("complete", [*range(10)])
    assert len(covert.willie.scores) == 10 and covert.willie.objection is None

    explicit, stego = (array_of(http, view, "alice_signal") for view in (public, covert))
    assert stego.shape == (10, 9600) and not np.allclose(explicit, stego, atol=0.01)
    np.testing.assert_allclose(np.square([explicit, stego]).mean(2), 1, atol=1e-4)
    assert np.var(array_of(http, covert, "willie_signal") - stego) == pytest.approx(0.251, rel=0.03)
    assert np.array_equal(array_of(http, public, "scales"), array_of(http, covert, "scales"))

    classes = array_of(http, covert, "willie_segmentation")
    assert (classes.shape, classes.dtype) == ((10, 240, 320), np.uint8)
    assert (classes == array_of(http, public, "bob_segmentation")).mean() > 0.7
    names = np.array([swatch.name for swatch in covert.legend])
    assert (names[classes[-1, 180:, 120:]] == "bed").mean() > 0.6

    depth = array_of(http, covert, "bob_depth")
    assert (depth.shape, depth.dtype) == (classes.shape, np.float32)
    assert 0.5 < depth[-1, 220:].mean() < depth[-1, :100].mean() < 6


def test_the_video_has_the_legends_colours(client, http, room, tmp_path):
    view = client.send(room, scheme="dualpath", record=True)
    colours = np.array([list(bytes.fromhex(swatch.colour[1:])) for swatch in view.legend])
    shown = frames_of(client.download(view.id, "bob_segmentation", tmp_path / "a.mp4"))
    assert np.median(abs(shown - colours[array_of(http, view, "bob_segmentation")])) < 4
    legend = Image.open(io.BytesIO(http.get(f"/v1/transmissions/{view.id}/outputs/legend").content))
    assert {tuple(colour) for colour in colours} <= {rgb for _, rgb in legend.getcolors(2**16)}


@pytest.mark.parametrize("size", [(1, 1), (33, 501), (1920, 1080)])
def test_an_image_of_any_size_comes_back_at_that_size(client, http, tmp_path, size):
    Image.fromarray(footage(1, size, samples.ROOM)[0]).save(image := tmp_path / "a.png")
    view = client.send(image, scheme="dualpath", covert=True, record=True)
    for name in ("bob_segmentation", "willie_segmentation", "bob_depth"):
        assert array_of(http, view, name).shape == (1, *size[::-1])


def test_the_simulation_agrees_with_the_services(client, http, simulation, room, tmp_path):
    fields = {"scheme": "dualpath", "covert": True, "capacity_ratio": 0.3, "seed": 4}
    view = client.send(room, record=True, **fields)
    local = simulation.send(room, record=True, out=tmp_path, **fields)
    assert local.bob.found_chunks == view.bob.found_chunks == view.hidden_chunks
    assert len(view.hidden_chunks) == 3
    depths = array_of(http, view, "bob_depth"), np.load(tmp_path / "bob_depth.npy")
    np.testing.assert_allclose(*depths, atol=0.01)


def test_settings_of_other_schemes_are_refused(client, room):
    for fields, cause in (
        ({"scheme": "dualpath", "secret": room}, "set covert"),
        ({"scheme": "dualpath", "codec": "grid"}, "resnet34"),
        ({"scheme": "dualpath", "covert": True, "capacity_ratio": 0.05}, "20 frames"),
        ({"scheme": "keyed", "covert": True}, "leave out covert"),
    ):
        with pytest.raises(InputError, match=cause):
            client.submit(room, **fields)
