"""A service's settings, from COVERTLINK_* variables."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from covertlink.shared.errors import InputError

if TYPE_CHECKING:
    import torch

PORTS = {"gateway": 8000, "alice": 50051, "channel": 50052, "bob": 50053, "willie": 50054}


def default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "covertlink"


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COVERTLINK_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65535)
    alice_address: str = f"127.0.0.1:{PORTS['alice']}"
    channel_address: str = f"127.0.0.1:{PORTS['channel']}"
    bob_address: str = f"127.0.0.1:{PORTS['bob']}"
    willie_address: str = f"127.0.0.1:{PORTS['willie']}"
    data_dir: Path = Field(default_factory=default_data_dir)
    key_file: Path | None = None
    weights_dir: Path | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt | None = None
    allowed_hosts: str = "127.0.0.1,localhost"
    max_upload_bytes: PositiveInt = 16 << 30

    def port_of(self, role: str) -> int:
        return self.port or PORTS[role]

    def address_of(self, role: str) -> str:
        return f"{self.host}:{self.port_of(role)}"

    @property
    def key_path(self) -> Path:
        return self.key_file or self.data_dir / "keys" / "link.key"

    def torch_device(self, busy_processes: int = 2) -> "torch.device":
        """Chooses the device, and shares the cores between the processes that compute at once."""
        import torch

        torch.set_num_threads(self.threads or max(1, torch.get_num_threads() // busy_processes))
        if self.device == "cuda" and not torch.cuda.is_available():
            raise InputError("COVERTLINK_DEVICE is cuda, but torch finds no CUDA device.")
        return torch.device("cuda" if self.device != "cpu" and torch.cuda.is_available() else "cpu")
