import os
import shutil

import httpx
import numpy as np
import pytest
from hypothesis import settings

from covertlink.services.client import Client
from covertlink.services.stack import Stack
from covertlink.shared.experiments.simulation import Simulation
from covertlink.shared.media import samples
from support import footage, write_clip, write_image

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# The tests use their own folders and the shipped weights, whatever the user has set.
for name in [name for name in os.environ if name.startswith("COVERTLINK_")]:
    del os.environ[name]


def pytest_configure(config):
    """xdist's workers inherit this. With more threads than cores, they would wait on each other."""
    if config.getoption("numprocesses", None):
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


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


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="Run the stress tests at their full size.")
    parser.addoption("--device", default="cpu", help="What test_devices.py holds against the CPU.")


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def long_clip(tmp_path_factory):
    """400 frames of 160×120."""
    frames = np.tile(footage(25), (16, 1, 1, 1))
    return write_clip(tmp_path_factory.mktemp("long") / "a.mkv", frames)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A data set of three small clips."""
    folder = tmp_path_factory.mktemp("data-set")
    for source in (samples.COVER, samples.SECRET, samples.ROOM):
        write_clip(folder / f"{source.stem}.mkv", footage(10, (96, 64), source))
    return folder


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Five small images, with labels and depths."""
    root = tmp_path_factory.mktemp("scenes")
    for number, image in enumerate(footage(50, (80, 60), samples.ROOM)[::10]):
        labels = np.where(image[..., 0] > 250, 255, image[..., 1] // 90)
        write_image(root / f"image/{number}.jpg", image)
        write_image(root / f"label/{number}.png", labels)
        write_image(root / f"depth/{number}.png", 20 * image[..., 2].astype(np.uint16))
    return root


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        assert not os.environ.get("CI"), "CI needs Chromium"
        pytest.skip("needs Chromium on the PATH")
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, or if anything comes from another host."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        own = ("http://127.0.0.1:", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield page
    assert not faults
