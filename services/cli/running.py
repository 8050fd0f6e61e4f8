"""Commands that run and look after the services."""

import ctypes
import importlib
import logging
import os
import platform
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from covertlink.services.cli.options import OnceEach, Weights

Role = Literal["alice", "channel", "bob", "willie", "gateway"]
DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Jobs, outputs, trained detectors and the key.",
        show_default="~/.local/share/covertlink",
    ),
]

key_app = typer.Typer(help="The key that Alice and Bob share.", no_args_is_help=True)


def up(
    port: Annotated[int, typer.Option(min=0, max=65535, envvar="COVERTLINK_PORT")] = 8000,
    data_dir: DataDir = None,
    weights: Weights = None,
) -> None:
    """Run the five services on this machine until interrupted."""
    from covertlink.services.config import Config
    from covertlink.services.stack import Stack

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    env = {"COVERTLINK_WEIGHTS_DIR": str(weights.resolve())} if weights else {}
    with suppress(KeyboardInterrupt), Stack(data_dir or Config().data_dir, port, env) as stack:
        print(f"CovertLink is at {stack.url}, with its data in {stack.data_dir}", flush=True)
        while True:
            time.sleep(0.25)
            stack.restart_dead()


def serve(role: Role, attached: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run one service. Its settings come from COVERTLINK_* variables."""
    # Idle BLAS threads spin, and five processes share the cores. torch's own are set per service.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages for torch's large tensors.
    from covertlink.services.config import Config
    from covertlink.shared.rpc import tracing

    _keep_freed_memory()
    config, handler = Config(), logging.StreamHandler()
    handler.addFilter(tracing.stamp)
    logging.basicConfig(
        level=config.log_level or ("WARNING" if attached else "INFO"),
        format=f"%(asctime)s {role} %(levelname)s %(id)s %(message)s",
        handlers=[handler],
    )
    if attached:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    importlib.import_module(f"covertlink.services.{role}.server").serve(config)


def check(role: Role) -> None:
    """Exit with 0 if this machine's service can work. The containers' health checks use it."""
    from covertlink.services.config import Config
    from covertlink.services.probe import fault_of

    config = Config()
    sys.exit(fault_of(role, config.port_of(role), config.tls()))


def public_weights(source: Path, target: Path) -> None:
    """Copy the part of a weights folder that Willie may have. Compose does this at each start."""
    from covertlink.shared.codecs.registry import CODECS
    from covertlink.shared.weights.public import copy_public

    copy_public(source, target, [*CODECS])


@key_app.command(cls=OnceEach)
def replace(
    data_dir: DataDir = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Make a new key. Transmissions use it from the next one on; the old key is destroyed."""
    from covertlink.services.config import Config
    from covertlink.shared.schemes.keys import KeyFile

    path = (Config(data_dir=data_dir) if data_dir else Config()).key_path
    if path.exists() and not yes:
        typer.confirm(f"Destroy the key in {path}?", abort=True)
    KeyFile(path).replace()
    print(f"There is a new key in {path}")


def _keep_freed_memory() -> None:
    """glibc would hand each chunk's arrays back to the system, and fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arenas = -1, -3, -8
        for setting in ((trim_threshold, 128 << 20), (mmap_threshold, 32 << 20), (arenas, 2)):
            ctypes.CDLL(None).mallopt(*setting)


def _stop_with_parent() -> None:
    """Standard input is a pipe from the parent, which closes however the parent ends."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
