"""The PSNR of a hider trained against a detector: adversarial.py DATA WEIGHTS."""

import sys
from statistics import fmean

from common import paired_test_clips, write

from covertlink.shared.experiments.simulation import Simulation


def measure(simulation, run):
    results = [
        simulation.send(
            cover, secret=secret if run == "hiding" else None, scheme="semcovert", seed=seed
        )
        for seed, (cover, secret) in enumerate(paired_test_clips())
    ]
    names = ["cover_psnr_db", *["secret_psnr_db"] * (run == "hiding")]
    means = {name: fmean(getattr(result.metrics, name) for result in results) for name in names}
    return {"run": run, "snr_db": 25, "clips": len(results), **means}


if __name__ == "__main__":
    write(
        "quality-adversarial", [measure(Simulation(sys.argv[2]), r) for r in ("public", "hiding")]
    )
