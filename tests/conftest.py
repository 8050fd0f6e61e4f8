import os

import httpx
import pytest
from hypothesis import settings

from covertlink.services.client import Client
from covertlink.services.stack import Stack
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.media import samples
from support import footage, write_clip

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# The tests use their own folders and the shipped weights, whatever the user has set.
for name in [name for name in os.environ if name.startswith("COVERTLINK_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(scope="session")
def client(stack):
    with Client(stack.url) as connected:
        yield connected


@pytest.fixture(scope="session")
def http(stack):
    with httpx.Client(base_url=stack.url, timeout=60, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="session")
def simulation():
    return Simulation()


@pytest.fixture(scope="session")
def cover(tmp_path_factory):
    """28 frames of 160×120: six chunks, the last one padded."""
    return write_clip(tmp_path_factory.mktemp("clips") / "cover.mkv", footage(28))


@pytest.fixture(scope="session")
def secret(tmp_path_factory):
    """12 frames: three chunks."""
    frames = footage(12, source=samples.SECRET)
    return write_clip(tmp_path_factory.mktemp("clips") / "secret.mkv", frames)
