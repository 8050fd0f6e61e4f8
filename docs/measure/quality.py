"""Quality against SNR on the UCF101 test clips, through REST: quality.py DATA NAME.

NAME is keyed, semcovert or adversarial; for the last, set COVERTLINK_WEIGHTS_DIR.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

from common import paired_test_clips, write

from covertlink.services.client import Client
from covertlink.services.stack import Stack

SNRS_DB = range(-5, 31, 5)
RUNS = {
    "semcovert": [("public", snr_db, {}) for snr_db in SNRS_DB]
    + [("hiding", snr_db, {}) for snr_db in SNRS_DB],
    "adversarial": [("public", 25, {}), ("hiding", 25, {})],
    "keyed": [("public, no dither", snr_db, {"dither": False}) for snr_db in (10, 25)]
    + [("public", snr_db, {}) for snr_db in (10, 25)]
    + [("hiding", snr_db, {}) for snr_db in SNRS_DB]
    + [
        ("hiding, designed for 15 dB", snr_db, {"design_snr_db": 15})
        for snr_db in (-5, 12, 13, 14, 30)
    ],
}


def measure(client, scheme, title, snr_db, settings):
    results, refused = [], 0
    for seed, (cover, secret) in enumerate(paired_test_clips()):
        fields = {"scheme": scheme, "snr_db": snr_db, "seed": seed, **settings}
        try:
            view = client.send(cover, secret=secret if "hiding" in title else None, **fields)
        except ValueError as error:
            assert "does not fit" in str(error)
            view, refused = client.send(cover, **fields), refused + 1
        results.append(view.metrics.model_dump() | {"hidden_chunks": len(view.hidden_chunks)})
        client.delete(view.id)
    row = {"run": title, "snr_db": snr_db, "clips": len(results), "refused": refused}
    for name in ("chunks", "hidden_chunks", "missed_chunks", "invented_chunks"):
        row[name] = sum(result[name] for result in results)
    for name in ("cover_psnr_db", "secret_psnr_db", "secret_loss_rate", "latent_cosine"):
        values = [result[name] for result in results]
        row[name] = None if None in values else fmean(values)
    print(row, flush=True)
    return row


if __name__ == "__main__":
    name = sys.argv[2]
    scheme = "keyed" if name == "keyed" else "semcovert"
    with tempfile.TemporaryDirectory() as data, Stack(Path(data)) as stack:
        client = Client(stack.url)
        write(f"quality-{name}", [measure(client, scheme, *run) for run in RUNS[name]])
