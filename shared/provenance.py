"""What a stored result depends on, so that work which resumes never passes old results as new."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from covertlink.shared.errors import InputError
from covertlink.shared.files import write_whole


def fingerprint(*facts: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_fingerprint(folder: Path) -> str:
    """Of the names and contents of the files below it."""
    files = _files_below(folder)
    return fingerprint({path.relative_to(folder).as_posix(): file_digest(path) for path in files})


@cache
def own_code() -> str:
    """Of this library's source, and of the releases that it computes with."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return fingerprint([*map(file_digest, sources)], [*map(version, ("torch", "numpy", "av"))])


@cache
def plugin_code(module: str) -> str:
    """Of a module's whole package; or of its file, and the files beside it that it names.

    It is taken once, since a process keeps the code that it has imported.
    """
    spec = find_spec(module.partition(".")[0]) if module != "__main__" else None
    homes = spec.submodule_search_locations or [spec.origin or ""] if spec else []
    files = [path for home in homes if home for path in _files_below(Path(home))]
    for path in files:  # The list grows as it is read.
        if path.suffix == ".py" and spec and not spec.submodule_search_locations:
            files += [other for other in _named_beside(path) if other not in files]
    return fingerprint([*map(file_digest, files)])


def check_unchanged(record: Path, facts: Mapping[str, object], resuming: bool = True) -> None:
    """Keeps `facts` in the file `record`, and refuses to resume if one of them was different."""
    stored = json.loads(record.read_bytes()) if resuming and record.exists() else {}
    facts = json.loads(json.dumps(facts))
    if changed := [name for name, fact in facts.items() if stored.get(name, fact) != fact]:
        raise InputError(
            f"{record.parent.parent} is from other {' and '.join(changed)}: "
            "repeat what it began with, or use a new --out."
        )
    write_whole(record, json.dumps(stored | facts).encode())


def _files_below(home: Path) -> list[Path]:
    """Without hidden files and Python's caches. A file stands for itself."""

    def kept(path: Path) -> bool:
        parts = path.relative_to(home).parts
        return path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts)

    return sorted(filter(kept, [home, *home.rglob("*")]))


def _named_beside(source: Path) -> Iterable[Path]:
    """Modules that it imports and files that it quotes, in its own folder."""
    text, folder = source.read_text("utf-8", "replace"), source.parent
    names = {f"{word}.py" for word in re.findall(r"\w+", text)}
    names |= set(re.findall(r"""["']([\w./-]+)["']""", text))
    files = [folder / name for name in sorted(names) if len(name) < 200]
    packages = sorted(set(re.findall(r"^\s*(?:from|import) (\w+)", text, re.M)))
    if folder.name not in ("site-packages", "dist-packages"):  # There, they are other projects.
        files += [path for name in packages for path in _files_below(folder / name)]
    return filter(Path.is_file, files)
