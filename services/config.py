"""A service's settings, from COVERTLINK_* variables."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, FilePath, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from covertlink.shared.errors import InputError

if TYPE_CHECKING:
    import grpc
    import torch

    from covertlink.shared.rpc.tls import Tls

PORTS = {"gateway": 8000, "alice": 50051, "channel": 50052, "bob": 50053, "willie": 50054}
FOLDERS = {"gateway": "gateway", "alice": "keys", "bob": "keys", "willie": "detectors"}
"""In the data folder. The channel keeps nothing."""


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
    own_dir: Path | None = None
    """This service's part of the data folder. `up` gives each one that, and not the whole."""
    key_file: Path | None = None
    weights_dir: Path | None = None
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: PositiveInt | None = None
    allowed_hosts: str = ""
    max_upload_bytes: PositiveInt = 64 << 30
    max_queued: PositiveInt = 1000
    max_sessions: PositiveInt = 4
    abandon_s: PositiveFloat = 30
    pace_queue: bool = True
    token: SecretStr | None = Field(None, min_length=16)
    published_on_loopback: bool = False
    tls_authority: FilePath | None = None
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] | None = None

    def port_of(self, role: str) -> int:
        return self.port or PORTS[role]

    def folder_of(self, role: str) -> Path:
        return self.own_dir or self.data_dir / FOLDERS[role]

    def address_of(self, role: str) -> str:
        return f"{self.host}:{self.port_of(role)}"

    @property
    def allowed_names(self) -> list[str]:
        return ["127.0.0.1", "localhost", *self.allowed_hosts.lower().replace(",", " ").split()]

    @property
    def key_path(self) -> Path:
        return self.key_file or self.folder_of("alice") / "link.key"

    def tls(self) -> "Tls | None":
        from covertlink.shared.rpc.tls import Tls

        files = [file for file in (self.tls_authority, self.tls_certificate, self.tls_key) if file]
        if len(files) not in (0, 3):
            raise InputError("Set COVERTLINK_TLS_AUTHORITY, _CERTIFICATE and _KEY together.")
        return Tls(*(file.read_bytes() for file in files)) if files else None

    def connect(self, role: str) -> "grpc.Channel":
        from covertlink.shared.rpc.calls import connect

        return connect(getattr(self, f"{role}_address"), self.tls())

    def torch_device(self, busy_processes: int = 2) -> "torch.device":
        """Chooses the device, and shares the cores between the processes that compute at once."""
        import torch

        from covertlink.shared.weights.devices import choose_device

        torch.set_num_threads(self.threads or max(1, torch.get_num_threads() // busy_processes))
        return choose_device(self.device)
