import json

import numpy as np
import pytest
import torch

from covertlink.shared.codecs.grid import GridCodec, Posterior
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.media import samples
from covertlink.shared.training import adaptive, codec, loop, losses, semcovert
from covertlink.shared.training.crops import Crops
from covertlink.shared.training.growth import deepen
from covertlink.shared.training.runs import TrainingRun
from covertlink.shared.weights.initial import seeded
from covertlink.shared.weights.store import Weights
from support import covertlink, footage

SAMPLES = samples.COVER.parent


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    return Crops([SAMPLES], tmp_path_factory.mktemp("cache"), 32)


def test_the_kl_terms_are_twice_the_gaussian_divergence():
    generator = torch.Generator().manual_seed(0)
    fused, cover = (Posterior(*torch.randn(2, 50, generator=generator)) for _ in range(2))
    p, q = (torch.distributions.Normal(x.mean, (x.log_variance / 2).exp()) for x in (cover, fused))
    kl = torch.distributions.kl_divergence
    assert torch.isclose(losses.embedding_kl(fused, cover), 2 * kl(p, q).mean())
    assert torch.isclose(losses.prior_kl(cover), 2 * kl(p, torch.distributions.Normal(0, 1)).mean())


def test_an_interrupted_run_resumes_to_the_same_weights(crops, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 5)
    recipe, steps = codec.PRESETS["tiny"], []

    def interrupt(step, *_):
        steps.append(step)
        if len(steps) == 12:
            raise KeyboardInterrupt

    def train(recipe, name, progress):
        with seeded(0):
            model = codec.linear(recipe, crops)
        codec.train_codec(recipe, model, crops, tmp_path / name, progress)
        return model

    whole = train(recipe, "a.pt", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, "b.pt", interrupt)
    resumed = train(recipe, "b.pt", interrupt)
    assert steps[12] == 11
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    with pytest.raises(InputError, match="other settings"):
        train(recipe.model_copy(update={"seed": 1}), "b.pt", print)
    with pytest.raises(InputError, match="other weights"):
        codec.train_codec(recipe, GridCodec.load(Weights()), crops, tmp_path / "b.pt", print)


def test_each_loss_term_reaches_the_parts_that_it_should(crops, monkeypatch):
    """The perceptual network is stood in for, so that the tests need no download."""

    class Stand(torch.nn.MSELoss):
        pass

    monkeypatch.setattr(semcovert, "PerceptualLoss", Stand)
    weights = semcovert.LossWeights(adversary=1)
    recipe = semcovert.PRESETS["tiny"].model_copy(update={"weights": weights})
    public = semcovert.with_screen(GridCodec.load(Weights()), 0)
    covert = semcovert.fresh_networks(public, recipe)
    objective = semcovert.Objective(recipe, public, covert, crops)
    terms, _ = objective.terms(loop.Draws.at(0, 1))
    assert set(terms) == {*semcovert.LossWeights.model_fields, "adversary_fit"}
    parts = {"hider": covert.hider, "extractor": covert.extractor, "willie": objective.adversary}

    def reached(term):
        def moves(part):
            grads = torch.autograd.grad(
                terms[term], list(part.parameters()), None, True, allow_unused=True
            )
            return any(grad is not None and grad.any() for grad in grads)

        return {name for name, part in parts.items() if moves(part)}

    assert reached("secret") == reached("perceptual") == {"hider", "extractor"}
    assert reached("cover") == reached("embedding") == reached("adversary") == {"hider"}
    assert reached("null") == {"extractor"}
    assert reached("adversary_fit") == {"willie"}
    assert reached("log_public") == set()


@pytest.mark.slow
def test_the_command_line_trains_a_codec_a_scheme_and_a_detector(tmp_path, cover, secret):
    for words in (
        ["grid", "--preset=tiny"],
        ["semcovert", "--preset=tiny", "--adversary=0.1", "--weights", tmp_path, "--val", SAMPLES],
        [
            "detector",
            "--scheme=semcovert",
            "--weights",
            tmp_path,
            "--detector=energy",
            "--name=mine",
            "--chunks=200",
        ],
    ):
        done = covertlink("train", *words, "--data", SAMPLES, "--out", tmp_path)
        assert done.returncode == 0, done.stderr
    card = json.loads((tmp_path / "semcovert-covert.json").read_text())
    assert card["scores"]["cover_psnr_db_at_25_db"] > 15 and str(tmp_path) not in card["command"]

    trained = Simulation(tmp_path)
    stale = trained.send(cover, secret=secret, scheme="semcovert").willie
    assert stale.verdict == "invalid" and "other weights" in stale.objection
    assert trained.send(cover, scheme="semcovert", detector="mine").willie.objection is None


def test_a_deepened_codec_starts_from_what_it_had_learned():
    small, large = GridCodec.load(Weights()), GridCodec.load(Weights())
    deepen(large, encoder_depth=0, decoder_depth=9)
    assert large.config == small.config.model_copy(update={"decoder_depth": 9})
    GridCodec(large.config).load_state_dict(large.state_dict())
    frames = torch.from_numpy(footage(5))[None]
    with torch.no_grad():
        before, after = (
            c.decode(c.encode(frames).mean, torch.tensor(0.003)) for c in (small, large)
        )
    assert torch.equal(before, after)


def test_sharp_crops_hold_more_detail_and_motion(clips, tmp_path):
    soft, sharp = (
        Crops([clips], tmp_path, 32, natural=True, sharp_share=share)
        .batch(200, np.random.default_rng(0))
        .float()
        for share in (0, 1)
    )
    assert sharp.shape == soft.shape
    for axis in (1, 3):
        assert sharp.diff(dim=axis).abs().mean() > 1.1 * soft.diff(dim=axis).abs().mean()


@pytest.mark.parametrize(("name", "presets"), [("grid", codec), ("adaptive", adaptive)])
def test_fine_tuning_starts_from_the_shipped_codec(name, presets, clips, tmp_path):
    quick = {"steps": 2, "batch": 2, "crop": 32, "compiled": False, "rounds": 0}
    recipe = presets.PRESETS["long"].model_copy(update=quick | {"round_batches": 20})
    run = TrainingRun([clips], clips, tmp_path, "", torch.device("cpu"), lambda *_: None)
    assert getattr(run, name)(recipe)["public_psnr_db_at_25_db"] > 28
    assert Weights(tmp_path).card(name).config == Weights().card(name).config
