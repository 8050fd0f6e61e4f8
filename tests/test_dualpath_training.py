import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from covertlink.shared.errors import InputError
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.schemes.dualpath.encoder import Encoder
from covertlink.shared.training import loop
from covertlink.shared.training.dualpath.objective import contrastive_loss
from covertlink.shared.training.dualpath.policy import Policy
from covertlink.shared.training.dualpath.recipes import PRESETS
from covertlink.shared.training.dualpath.scenes import load_scenes
from covertlink.shared.training.dualpath.scoring import both_paths
from covertlink.shared.training.dualpath.stages import Trainer
from covertlink.shared.weights.store import Card, Weights, quantized, save
from support import covertlink, footage, write_image

TINY = PRESETS["tiny"]


def trained(recipe, scenes, work, progress=lambda *_: None):
    work.mkdir(exist_ok=True)
    trainer = Trainer(recipe, load_scenes(scenes, "train"), work, torch.device("cpu"), progress)
    return trainer, trainer.train()


def test_cityscapes_loads_from_its_official_layout(tmp_path):
    ids = np.repeat(np.uint8([[7, 0, 26, 33]]), 16, 1).repeat(32, 0)
    disparity = np.repeat(np.uint16([[0, 1, 256 * 10 + 1, 256 * 40 + 1]]), 16, 1).repeat(32, 0)
    for stem in ("train/ulm/ulm_0_19", "train/jena/jena_0_19", "val/lindau/lindau_0_19"):
        write_image(tmp_path / f"leftImg8bit/{stem}_leftImg8bit.png", footage(1, (64, 32))[0])
        write_image(tmp_path / f"gtFine/{stem}_gtFine_labelIds.png", ids)
        write_image(tmp_path / f"disparity/{stem}_disparity.png", disparity)
    (camera := tmp_path / "camera/train/jena/jena_0_19_camera.json").parent.mkdir(parents=True)
    camera.write_text(json.dumps({"extrinsic": {"baseline": 0.2}, "intrinsic": {"fx": 2000}}))

    scenes = load_scenes(tmp_path, "train")
    assert (len(scenes), len(load_scenes(tmp_path, "val")), len(scenes.classes)) == (2, 1, 19)
    labels, depths = (maps[:, 0, 50::100].tolist() for maps in (scenes.labels, scenes.depths))
    assert labels[0] == [0, 255, scenes.classes.index("car"), scenes.classes.index("bicycle")]
    np.testing.assert_allclose(depths, [[0, 0, 40, 10], [0, 0, 47.36, 11.84]], atol=0.01)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda root: shutil.rmtree(root / "image"), "needs image/"),
        (lambda root: (root / "label/1.png").unlink(), "1.png is missing"),
        (lambda root: write_image(root / "depth/1.png", np.ones((60, 80), np.uint8)), "16 bits"),
        (lambda root: write_image(root / "label/1.png", np.ones((60, 80, 3), np.uint8)), "grey"),
        (lambda root: write_image(root / "label/1.png", np.ones((6, 8), np.uint8)), "its size"),
        (lambda root: write_image(root / "label/1.png", np.full((60, 80), 3, np.uint8)), "class 3"),
    ],
)
def test_a_bad_scene_folder_is_refused_with_the_cause(scenes, tmp_path, damage, cause):
    damage(root := shutil.copytree(scenes, tmp_path / "copy"))
    with pytest.raises(InputError, match=cause):
        load_scenes(root, "train", ["a", "b", "c"])


def test_the_contrastive_loss_is_equation_13():
    explicit, stego = torch.randn(2, 4, 50, generator=torch.Generator().manual_seed(0))
    odds = (torch.cosine_similarity(explicit[:, None], stego[None], 2) / 0.5).exp()
    expected = -(odds.diagonal() / odds.sum(1)).log().mean()
    assert torch.isclose(contrastive_loss(explicit, stego), expected)


def test_the_policy_divergence_weighs_early_blocks_most():
    def divergence(block):
        policy = Policy(0)
        policy.logits.data[1, block, 1] = 2
        return policy.divergence().item()

    p = torch.sigmoid(torch.tensor(2.0)).item()
    kl = p * np.log(2 * p) + (1 - p) * np.log(2 * (1 - p))
    assert [divergence(b) for b in (0, 7, 15)] == pytest.approx([kl * 15 / 16, kl / 2, 0], abs=1e-6)


@given(seed=st.integers(0, 2**32), bias=st.floats(-30, 30))
def test_an_architecture_never_has_equal_paths(seed, bias):
    for rng in (None, np.random.default_rng(seed)):
        explicit, stego = Policy(bias).hard_gates(rng)
        assert not explicit.equal(stego)


def test_matching_gives_the_paths_one_mean_and_covariance(scenes, tmp_path):
    def gap(matched):
        recipe = TINY.varied(matched=matched, policy_steps=0, architectures=1, policy_bias=0)
        trainer, system = trained(recipe, scenes, tmp_path / str(matched))
        paths = (z.transpose(0, 1).flatten(1) for z in both_paths(system.encoder, trainer.scenes))
        explicit, stego = (torch.cat([z.mean(1)[None], torch.cov(z)]) for z in paths)
        return (explicit - stego).abs().max()

    assert gap(True) < gap(False) / 3  # Each image's power normalization brings a little back.


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "tiny"])
def test_every_preset_trains_when_shrunk(preset, scenes, tmp_path):
    full = PRESETS[preset]
    small = TINY.warm_up.model_copy(update={"steps": 1, "optimizer": full.warm_up.optimizer})
    steps = {"steps": 2, "policy_steps": min(2, full.policy_steps), "architectures": 1}
    trainer, system = trained(full.varied(warm_up=small, retrained=1, **steps), scenes, tmp_path)
    images = trainer.held_out.images.permute(0, 3, 1, 2) / 255
    explicit, stego = system.encoder(images, [0, 1], torch.Generator())
    assert stego.isfinite().all() and not torch.allclose(explicit, stego)
    assert trainer.policy.logits.equal(Policy(full.policy_bias).logits) != trainer.searches


def test_an_interrupted_run_resumes_in_its_stage(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 2)
    steps = []

    def interrupt(step, *_):
        steps.append(step)
        if len(steps) == 11:
            raise KeyboardInterrupt

    _, whole = trained(TINY, scenes, tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        trained(TINY, scenes, tmp_path / "b", interrupt)
    _, resumed = trained(TINY, scenes, tmp_path / "b", interrupt)
    assert steps[10:] == [11, *range(11, 17)]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_int8_storage_keeps_each_channel_to_half_a_step(tmp_path):
    layer = torch.nn.Conv2d(64, 64, 3)
    layer.weight.data *= torch.logspace(-4, 1, 64).view(-1, 1, 1, 1)
    save(tmp_path, "a", quantized(layer), Card(config={}, data=[], command=""))
    loaded = Weights(tmp_path).load("a", lambda _: torch.nn.Conv2d(64, 64, 3))
    error, largest = (x.abs().amax((1, 2, 3)) for x in (loaded.weight - layer.weight, layer.weight))
    assert (error <= largest / 253).all()
    assert (tmp_path / "a.safetensors").stat().st_size < 1.05 * layer.weight.numel()


@pytest.mark.slow
def test_the_command_line_trains_a_model_and_a_detector_that_the_simulation_runs(scenes, tmp_path):
    for words in (
        ["dualpath", "--preset=tiny", "--classes=dark, <dim>,light", "--data", scenes],
        [
            *("detector", "--scheme=dualpath", "--detector=energy", "--chunks=200"),
            *("--weights", tmp_path, "--data", scenes / "image"),
        ],
    ):
        done = covertlink("train", *words, "--out", tmp_path)
        assert done.returncode == 0, done.stderr
    assert 0 < Weights(tmp_path).card(Encoder.WEIGHTS).scores["stego_pixel_accuracy"] <= 1
    for picture in ("policy", "difference"):
        assert np.asarray(Image.open(tmp_path / f"dualpath-{picture}.png")).std() > 10
    fields = {"scheme": "dualpath", "covert": True, "detector": "energy"}
    result = Simulation(tmp_path).send(scenes / "image/0.jpg", **fields)
    assert [swatch.name for swatch in result.legend] == ["dark", "<dim>", "light"]
    assert result.willie.objection is None
