"""The console, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support import until

expect.set_options(timeout=60_000)
HTML_NAME = "<img src=x onerror=alert(1)><b>bold.mkv"
MEAN_COLOUR = """name => {
    const canvas = document.querySelector(`[data-picture=${name}]`);
    if (!canvas.width) return [0, 0, 0];
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const sums = [0, 0, 0, 0];
    data.forEach((value, index) => (sums[index % 4] += (4 * value) / data.length));
    return sums.slice(0, 3);
}"""


@pytest.fixture
def console(page, stack, http):
    page.goto(stack.url)
    expect(page.get_by_role("radio", name="keyed")).to_be_attached()
    yield page
    page.goto("about:blank")
    for session in http.get("/v1/sessions").json():
        http.delete(f"/v1/sessions/{session['id']}")


def test_one_key_starts_a_session_and_the_controls_steer_it(console):
    console.get_by_role("button", name="Start").press("Enter")
    expect(console.locator("#verdict")).to_have_text("Willie catches the hidden chunks")
    assert min(console.evaluate(MEAN_COLOUR, "bob_secret")) > 40

    def cover_db():
        return float(console.inner_text("#cover-db").split()[0])

    assert cover_db() > 28
    console.locator("#live-form").get_by_label("Bob's SNR").press("Home")
    until(lambda: cover_db() < 26, 30)

    console.locator("#live-form").get_by_label("Bob's SNR").fill("25")
    console.get_by_role("radio", name="semcovert").press("ArrowRight")
    expect(console.locator("#assumes")).to_contain_text("everyone dithers")
    expect(console.locator("#verdict")).to_have_text("Willie does no better than guessing")


def test_only_stop_ends_a_session(console, client, http, stack):
    id = client.start_session(scheme="semcovert", width=160, height=120).id
    stop = console.get_by_role("button", name="Stop")

    def running():
        return [session["id"] for session in http.get("/v1/sessions").json()]

    console.goto(f"{stack.url}/#session={id}")
    expect(stop).to_be_visible()
    console.get_by_role("radio", name="semcovert").press("ArrowRight")
    expect(console.locator("#live-error")).to_contain_text("started elsewhere")
    console.reload()
    expect(stop).to_be_visible()
    assert running() == [id]
    stop.click()
    until(lambda: running() == [], 10)

    console.get_by_role("button", name="Start").click()
    expect(stop).to_be_visible()
    own = running()
    console.reload()
    expect(stop).to_be_visible()
    assert running() == own != []


def test_the_camera_becomes_the_cover(console):
    console.get_by_text("Sources and link").click()
    console.locator("[name=cover_source]").select_option("camera")
    console.get_by_role("button", name="Start").click()

    def is_the_fake_cameras_green():
        red, green, blue = console.evaluate(MEAN_COLOUR, "willie_cover")
        return green > 100 and max(red, blue) < 50

    until(is_the_fake_cameras_green)
    console.get_by_role("button", name="Stop").click()
    expect(console.get_by_role("button", name="Start")).to_be_visible()
    expect(console.locator("#live-error")).to_be_empty()


def test_files_are_sent_played_downloaded_and_deleted(console, cover, secret):
    console.get_by_role("link", name="Files").click()
    form = console.locator("#send-form")
    drop = "([name, bytes]) => { const d = new DataTransfer(); "
    drop += "d.items.add(new File([new Uint8Array(bytes)], name)); return d }"

    def drop_secret(data):
        files = console.evaluate_handle(drop, [HTML_NAME, list(data)])
        form.locator(".drop", has_text="Secret").dispatch_event("drop", {"dataTransfer": files})
        form.get_by_role("button", name="Send").click()

    form.locator("[name=cover]").set_input_files(cover)
    drop_secret(b"not a video")
    expect(form.locator("[data-for=secret]")).to_contain_text(f"({HTML_NAME}) cannot be decoded")
    drop_secret(secret.read_bytes())
    row = console.locator("#history li", has_text=f"cover.mkv, hiding {HTML_NAME}")
    expect(row).to_contain_text("Bob's delivery: complete")
    assert console.locator("img").count() == 0

    row.get_by_role("button", name="Play").click()
    video = row.get_by_label("Bob's secret", exact=True)
    until(lambda: video.evaluate("v => v.videoWidth === 160 && v.played.length > 0"))
    with console.expect_download() as download:
        row.get_by_label("Download Bob's secret as mp4").click()
    assert b"ftyp" in download.value.path().read_bytes()[:12]
    console.once("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)


@pytest.mark.slow
def test_willie_is_trained_and_the_detector_offered(console):
    console.get_by_role("link", name="Train Willie").click()
    form = console.locator("#train-form")
    form.get_by_label("Kind").select_option("similarity")
    form.get_by_label("Chunks", exact=True).fill("200")
    form.get_by_label("Name").fill("from-the-console")
    form.get_by_role("button", name="Train").click()
    expect(console.locator("#detectors")).to_contain_text(re.compile("from-the-console.*passed"))
    console.get_by_role("link", name="Live").click()
    expect(console.locator("#live-form [name=detector]")).to_contain_text("from-the-console")


@pytest.mark.parametrize("view", ["Live", "Files", "Train Willie"])
def test_each_view_fits_a_narrow_screen(console, view):
    console.set_viewport_size({"width": 340, "height": 700})
    console.get_by_role("link", name=view).click()
    expect(console.locator("nav [aria-current]")).to_have_text(view)
    assert console.evaluate("document.documentElement.scrollWidth") <= 340
