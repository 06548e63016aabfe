import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

NO_BACKGROUND_NETWORKING = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
OWN_ADDRESSES = ("http://127.0.0.1:", "data:", "file:")


# Playwright holds the thread's event loop, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=NO_BACKGROUND_NETWORKING)


@pytest.fixture
def open_page(browser):
    """Opens an address. A script error, a policy breach or an outside request fails the test."""
    contexts, faults = [], []

    def note_message(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def open_page(url, **device):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | device)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", note_message)
        page.on("request", lambda r: r.url.startswith(OWN_ADDRESSES) or faults.append(r.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "album"
    (folder / "trip").mkdir(parents=True)
    Image.fromarray(data.chelsea()).save(folder / "trip" / "cat.png")
    Image.fromarray(data.coffee()[:200, :200]).save(folder / "<img src=x onerror=alert(1)>.png")
    Image.fromarray(np.tile(data.camera()[:400], (1, 5))).save(folder / "wide.png")
    ramp = np.arange(12, dtype=np.uint16) * 40 + 1000
    bands = np.stack([data.camera()[::8, ::8, None] + ramp, data.moon()[::8, ::8, None] + ramp])
    np.save(folder / "bands.npy", bands)
    tifffile.imwrite(folder / "flat.tif", np.zeros((16, 16), np.uint8))
    (folder / "broken.jpg").write_bytes(b"")
    (folder / "notes.txt").write_text("not a picture")
    return folder
