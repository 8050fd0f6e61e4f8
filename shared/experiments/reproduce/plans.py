"""The cases of each sweep that `covertlink reproduce` runs."""

from covertlink.shared.experiments.sweep.cases import ATTACKS, Case

RATIOS = (0.2, 0.4, 0.6, 0.8)
CODECS = ("grid", "adaptive")
CLIFF_DB = 15
"""The design SNR of the links that are shown failing below it."""


def semcovert(dataset: str, codec: str, quick: bool) -> list[Case]:
    """Tables I to IV, and figures 5 to 7."""
    snrs_db = (0, 5, 10, 15, 20, 25, 28) if dataset == "ucf101" and not quick else (0, 10, 25, 28)
    points = [(snr_db, ratio) for snr_db in snrs_db for ratio in (0.0, 1.0)]
    points += [(25, ratio) for ratio in RATIOS if dataset == "ucf101"]
    cases = [Case(scheme="semcovert", codec=codec, snr_db=s, capacity_ratio=r) for s, r in points]
    return cases + [Case(scheme="pixel", snr_db=25, capacity_ratio=1)] * (dataset == "ucf101")


def attacks(codec: str) -> list[Case]:
    """Table V."""
    return [
        Case(scheme="semcovert", codec=codec, snr_db=25, capacity_ratio=1, attack=attack)
        for attack in (None, *ATTACKS)
    ]


def beyond(dataset: str, quick: bool) -> list[Case]:
    """What the papers lack: `keyed`, each codec alone, and the baselines."""
    whole = dataset == "ucf101" and not quick
    cases = [Case(scheme="keyed", snr_db=25, capacity_ratio=ratio) for ratio in (0, 1)]
    for snr_db in (5, 15, 25) if whole else (25,):
        cases += [Case(scheme="keyed", codec=c, snr_db=snr_db, dither=False) for c in CODECS]
        cases += [Case(scheme=name, snr_db=snr_db) for name in ("softcast", "digital")]
    if whole:
        cases += [
            Case(scheme="keyed", snr_db=snr_db, capacity_ratio=1) for snr_db in (10, CLIFF_DB)
        ]
        cases.append(Case(scheme="keyed", snr_db=12, capacity_ratio=1, design_snr_db=CLIFF_DB))
        cases += [Case(scheme="digital", snr_db=s, design_snr_db=CLIFF_DB) for s in (13, CLIFF_DB)]
    return cases
