"""The weights that Willie may have."""

from collections.abc import Collection
from pathlib import Path

from covertlink.shared.errors import InputError
from covertlink.shared.files import write_whole

MARK = ".public-weights"


def copy_public(source: Path, target: Path, codecs: Collection[str]) -> None:
    """Makes `target` hold the detectors, codecs and NAME-public weights of `source`, and no others.

    Every card is copied, since public weights are checked against the others' hashes.
    """
    if not source.is_dir():
        raise InputError(f"The weights folder {source} does not exist.")
    if any(target.glob("*")) and not (target / MARK).exists():
        raise InputError(f"{target} has other files in it: choose an empty folder.")
    target.mkdir(parents=True, exist_ok=True)
    (target / MARK).touch()
    tensors, detectors = [*source.glob("*.safetensors")], source.glob("detectors/*/*.safetensors")
    public = [*(p for p in tensors if p.stem.endswith("-public") or p.stem in codecs), *detectors]
    cards = {path.with_suffix(".json") for path in [*tensors, *public]}
    copies = {target / p.relative_to(source): p for p in [*public, *filter(Path.exists, cards)]}
    for copy, path in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_whole(copy, path.read_bytes())
    for old in {*filter(Path.is_file, target.rglob("*"))} - {*copies, target / MARK}:
        old.unlink()
