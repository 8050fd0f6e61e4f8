import csv
import json
import re
import shutil
import subprocess
import sys

import pytest
from scipy.stats import ttest_1samp

from covertlink.services.stack import free_ports
from covertlink.shared.errors import InputError
from covertlink.shared.experiments.records import read_rows, select
from covertlink.shared.experiments.reproduce.comparison import compare
from covertlink.shared.experiments.sweep.cases import Grid, Method, pair_up
from covertlink.shared.experiments.sweep.evaluation import evaluate
from covertlink.shared.metrics import fvd
from covertlink.shared.weights.store import Weights
from support import COVERTLINK, ROOT, covertlink, until

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
TORCHRUN += ["--master-addr", "127.0.0.1", "--master-port"]
SWEEP = ["--snr", "15", "--snr", "25", "--channel", "awgn", "--channel", "rician"]


def torchrun(*words):
    command = [*TORCHRUN, free_ports()["gateway"], "-m", "covertlink.services.cli", *words]
    subprocess.run(list(map(str, command)), check=True, timeout=600)


@pytest.fixture(scope="module")
def whole(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluation")
    done = covertlink("evaluate", clips, *SWEEP, "--out", out)
    assert done.returncode == 0, done.stderr
    return out


def test_it_writes_results_tables_and_a_report_that_needs_nothing_else(whole):
    stored = json.loads((whole / "results.json").read_text())
    assert (
        stored["settings"]["seed"] == 0
        and stored["versions"]["torch"]
        and stored["hardware"]["cpu"]
    )
    assert all(pair["cover"] != pair["secret"] for pair in stored["pairing"])
    [row] = select(stored["rows"], scheme="semcovert", snr_db=25, capacity_ratio=1, channel="awgn")
    with (whole / "clips.csv").open(encoding="utf-8-sig") as file:
        same = {
            "scheme": "semcovert",
            "snr_db": "25.0",
            "secret_loss_rate": "0.0",
            "channel": "awgn",
        }
        each = [float(clip["secret_psnr_db"]) for clip in select([*csv.DictReader(file)], **same)]
    assert len(each) == 3 and min(each) > 22
    students = ttest_1samp(each, 0).confidence_interval()
    assert row["intervals"]["secret_psnr_db"] == pytest.approx(students, abs=0.01)
    assert 0.7 < row["latent_cosine"] < 1
    assert row["leak_weight"] < 0.1 and row["detection"]["ensemble"]["chunks"] == 12
    assert all(
        r["objections"] and not r["detection"] for r in select(stored["rows"], channel="rician")
    )
    assert len(list(csv.DictReader((whole / "results.csv").open()))) == len(stored["rows"]) == 16
    sources = re.findall(r'(?:src|href)="([^"]{5})', (whole / "report.html").read_text("utf-8"))
    assert len(sources) > 20 and set(sources) == {"data:"}
    assert (whole / "figures/roc_25_db.pdf").read_bytes().startswith(b"%PDF")


def test_it_agrees_with_the_services(whole, clips, client):
    for trial in select(
        csv.DictReader((whole / "clips.csv").open()), snr_db="15.0", cover="room.mkv"
    ):
        fields = {name: trial[name] for name in ("scheme", "snr_db", "channel", "seed")}
        secret = clips / trial["secret"] if float(trial["capacity_ratio"]) else None
        metrics = client.send(
            clips / trial["cover"], secret=secret, trim_secret=True, **fields
        ).metrics
        slack = 0.3 if trial["scheme"] == "keyed" else 1e-3  # The services draw their own dither.
        assert metrics.cover_psnr_db == pytest.approx(float(trial["cover_psnr_db"]), abs=slack)
        if secret and trial["scheme"] == "semcovert":
            assert metrics.secret_psnr_db == pytest.approx(
                float(trial["secret_psnr_db"]), abs=slack
            )


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_results(whole, clips, tmp_path):
    words = ["evaluate", clips, *SWEEP, "--out", tmp_path]
    with subprocess.Popen([*COVERTLINK, *words]) as process:
        until(lambda: len(list(tmp_path.glob("work/*.json"))) >= 16)
        process.kill()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("work/*.json")}
    assert len(kept) < 48 and covertlink(*words).returncode == 0
    assert all(path.stat().st_mtime_ns == was for path, was in kept.items())
    assert (tmp_path / "results.json").read_text() == (whole / "results.json").read_text()


def test_two_processes_give_the_same_results(whole, clips, tmp_path):
    torchrun("evaluate", clips, *SWEEP, "--out", tmp_path)
    assert (tmp_path / "results.json").read_text() == (whole / "results.json").read_text()


@pytest.mark.slow
def test_two_processes_train_one_model_on_both_their_batches(clips, tmp_path):
    words = ["train", "grid", "--preset", "tiny", "--data", clips, "--val", clips, "--out"]
    torchrun(*words, tmp_path / "two")
    assert covertlink(*words, tmp_path / "one").returncode == 0
    one, two = (Weights(tmp_path / name).card("grid") for name in ("one", "two"))
    assert one.sha256 != two.sha256
    assert two.scores == pytest.approx(one.scores, abs=1)


def test_baselines_and_attacks(clips, simulation, tmp_path):
    grid = Grid(
        schemes=[],
        snrs_db=[10, 20],
        baselines=["softcast", "digital", "digital-fixed", "pixel"],
        design_snr_db=20,
    )
    rows = evaluate(clips, tmp_path, grid, Method(), simulation)
    psnr = {(row["title"], row["snr_db"]): row["cover_psnr_db"] for row in rows}
    assert (
        psnr["digital, public", 20]
        > psnr["softcast, public", 20]
        > psnr["softcast, public", 10]
        > 22
    )
    cliff = select(rows, scheme="digital", design_snr_db=20)
    assert [row["cover_loss_rate"] for row in cliff] == [1, 0]
    assert all(row["secret_psnr_db"] < 15 for row in select(rows, scheme="pixel"))

    grid = Grid(schemes=["semcovert"], snrs_db=[25], attacks=["fgsm", "pgd", "cw"])
    rows = evaluate(clips, tmp_path, grid, Method(max_frames=5, max_clips=2), simulation)
    by_attack = {row["attack"]: row for row in select(rows, capacity_ratio=1)}
    for attack in grid.attacks:
        assert by_attack[attack]["secret_psnr_db"] < by_attack["noise"]["secret_psnr_db"] - 0.3
        assert by_attack[attack]["cover_psnr_db"] > by_attack[None]["cover_psnr_db"] - 1


def test_a_plain_detector_is_judged_against_a_plain_link(clips, simulation, tmp_path):
    grid, method = Grid(schemes=["keyed"], snrs_db=[15]), Method(detectors=["ensemble-plain"])
    rows = evaluate(clips, tmp_path, grid, method, simulation)
    [hiding], [plain] = select(rows, capacity_ratio=1), select(rows, dither=False)
    both, innocent = (row["detection"]["ensemble-plain"] for row in (hiding, plain))
    assert both["chunks"] - both["hidden_chunks"] == innocent["chunks"] == 6
    assert both["false_alarm_rate"] == innocent["false_alarm_rate"]
    assert both["auc"] > 0.8  # Against dithered traffic it would be 0.5.


def test_a_detector_for_a_plain_link_never_replaces_the_default(clips, tmp_path):
    words = ["train", "detector", "--scheme", "keyed", "--null", "plain", "--data", clips]
    words += ["--detector", "energy", "--chunks", 200, "--out", tmp_path]
    assert "choose another name" in covertlink(*words, "--name", "ensemble").stderr
    assert covertlink(*words).returncode == 0
    assert [path.stem for path in tmp_path.glob("detectors/keyed/*.json")] == ["energy-plain"]


def test_the_report_says_how_much_of_a_trimmed_secret_was_scored(clips, simulation, tmp_path):
    grid = Grid(schemes=["semcovert"], snrs_db=[25], capacity_ratios=[0.5])
    [row] = select(evaluate(clips, tmp_path, grid, Method(), simulation), capacity_ratio=0.5)
    assert row["secret_sent_share"] == 0.5
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "Secret sent" in report and "train the cosine towards" in report


def test_fvd_comes_from_the_networks_features_and_only_on_request(
    whole, clips, simulation, tmp_path, monkeypatch
):
    assert "_fvd_" not in (whole / "results.json").read_text()
    monkeypatch.setattr(fvd, "embedder", lambda name, device: lambda x: x.std((0, 1, 2)).tolist())
    grid = Grid(schemes=["semcovert"], snrs_db=[-10, 25], capacity_ratios=[0])
    noisy, clear = evaluate(clips, tmp_path, grid, Method(fvd=True), simulation)
    assert noisy["cover_fvd_s3d"] > clear["cover_fvd_s3d"] > 0


def test_names_stay_text_and_other_files_are_safe(clips, simulation, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    shutil.copy(clips / "cover.mkv", folder / "=1+1<script>.mkv")
    with pytest.raises(InputError, match="--secrets"):
        pair_up(folder, None, Method())
    grid = Grid(schemes=["dualpath"], snrs_db=[6])
    with pytest.raises(InputError, match="new or empty"):
        evaluate(folder, folder, grid, Method(), simulation, clips)
    evaluate(folder, tmp_path / "out", grid, Method(max_frames=1), simulation, clips)
    assert "<script>" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert next(csv.DictReader((tmp_path / "out/clips.csv").open()))["cover"].startswith("'=")


@pytest.mark.slow
def test_the_quick_reproduction_labels_every_row(tmp_path):
    done = covertlink("reproduce", "--out", tmp_path, "--only", "ucf101")
    assert done.returncode == 0, done.stderr
    rows = read_rows(tmp_path / "comparison.json")
    [row] = select(rows, where="Table I", label="Secret, SemCovert")
    assert row["status"] == "substituted" and "samples" in " ".join(row["differs"])
    assert (
        row["theirs"]["PSNR"] == 27.66 and row["ours"]["PSNR"] > 25 and row["ours"]["FVD"] is None
    )
    assert {row["status"] for row in select(rows, paper="dualpath")} == {"not run"}
    assert "Secret, SemCovert, at 28 dB" in (tmp_path / "report.html").read_text("utf-8")


def test_the_committed_comparison_follows_from_the_committed_results():
    parts = {path.stem: read_rows(path) for path in (ROOT / "docs/results").glob("*.json")}
    fresh = [row for comparison in compare(parts) for row in comparison.rows()]
    for row, stored in zip(fresh, parts["comparison"], strict=True):
        ours = {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in row["ours"].items()}
        assert row | {"ours": ours} == stored
