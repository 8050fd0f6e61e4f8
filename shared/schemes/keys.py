"""The key that Alice and Bob share, and its file."""

import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from covertlink.shared.errors import InputError

KEY_BYTES = 32


@dataclass(frozen=True)
class Key:
    id: str
    """Random: it names the key and tells nothing about it."""
    material: bytes = field(repr=False)
    draw_salt: Callable[[int], bytes] = field(default=secrets.token_bytes, repr=False)
    """Only a throwaway key, in a simulation, may have salts that repeat from run to run."""

    @classmethod
    def generate(cls) -> "Key":
        return cls(secrets.token_hex(8), secrets.token_bytes(KEY_BYTES))

    @classmethod
    def throwaway(cls, seed: int | None) -> "Key":
        """For simulation: the key and its salts follow from the seed, and protect nothing."""
        if seed is None:
            return cls.generate()
        rng = np.random.default_rng([seed, 3])
        return cls("throwaway", rng.bytes(KEY_BYTES), rng.bytes)


def required(key: Key | None) -> Key:
    if key is None:
        raise InputError("This scheme needs a key id.")
    return key


class _Stored(BaseModel):
    format_version: Literal[1]
    id: str = Field(min_length=1)
    key: str = Field(pattern=f"^[0-9a-fA-F]{{{2 * KEY_BYTES}}}$", repr=False)


class KeyFile:
    """Read afresh for each transmission, so that a replacement needs no restart."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> Key:
        try:
            stored = _Stored.model_validate_json(self.path.read_bytes())
        except OSError as error:
            raise InputError(
                f"The key file {self.path} cannot be read: {error.strerror}."
            ) from None
        except ValidationError:  # Its text would quote the key.
            raise InputError(
                f"{self.path} is not a key file: restore it, or run `covertlink key replace`."
            ) from None
        return Key(stored.id, bytes.fromhex(stored.key))

    def pinned(self, key_id: str) -> Key | None:
        """The key that a job named at its start, or None if it named none."""
        if not key_id:
            return None
        key = self.read()
        if key.id != key_id:
            raise InputError(
                f"The key id {key_id} is unknown here: give Alice and Bob the same key file, "
                "and send again."
            )
        return key

    def create_if_missing(self) -> None:
        if not self.path.exists():
            with suppress(FileExistsError):
                self._write(os.link)

    def replace(self) -> None:
        self._write(os.replace)

    def _write(self, publish: Callable[[str, Path], None]) -> None:
        """The file is its owner's alone from the start, and appears whole or not at all."""
        key = Key.generate()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self.path.parent)
        try:
            with os.fdopen(descriptor, "w") as file:
                stored = _Stored(format_version=1, id=key.id, key=key.material.hex())
                file.write(stored.model_dump_json() + "\n")
                file.flush()
                os.fsync(descriptor)
            publish(draft, self.path)
        finally:
            Path(draft).unlink(missing_ok=True)
