"""The paper's backbone, on a tiny random configuration."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from diffusers import AutoencoderKLWan

from covertlink.shared.codecs.wan import WanCodec, WanConfig
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.weights.initial import seeded
from support import covertlink


def test_without_weights_the_refusal_names_the_command(client, cover):
    with pytest.raises(InputError, match="covertlink train semcovert --codec wan"):
        client.submit(cover, scheme="semcovert", codec="wan")


@pytest.mark.slow
def test_it_is_fine_tuned_from_a_folder_and_then_sends(clips, tmp_path):
    with seeded(0):
        AutoencoderKLWan(base_dim=4, num_res_blocks=1).save_pretrained(tmp_path / "wan/vae")
    words = [
        "train",
        "semcovert",
        "--codec",
        "wan",
        "--preset",
        "tiny",
        "--steps",
        2,
        "--data",
        clips,
    ]
    done = covertlink(*words, "--backbone", tmp_path / "wan", "--out", tmp_path / "runs")
    assert done.returncode == 0, done.stderr
    result = Simulation(tmp_path / "runs").send(
        clips / "cover.mkv", secret=clips / "secret.mkv", scheme="semcovert", codec="wan"
    )
    assert result.metrics.symbols_per_chunk == 16 * 2 * 8 * 12
    assert result.metrics.signal_power == pytest.approx(1, rel=1e-3)
    assert result.hidden_chunks == [0, 1] and result.willie.verdict == "invalid"


def test_decodes_at_once_give_what_they_give_alone():
    with seeded(0):
        codec = WanCodec(WanConfig(vae={"base_dim": 4, "num_res_blocks": 1})).eval()
        latents = torch.randn(12, 1, 4, 4, 32)

    @torch.inference_mode()
    def decode(latent):
        return codec.decode(latent, torch.tensor(0.003))

    with ThreadPoolExecutor(4) as pool:
        together = [*pool.map(decode, latents)]
    assert all(map(torch.equal, together, map(decode, latents)))
