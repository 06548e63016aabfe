"""Text and drawings: small, with true fills, no bands and no lost icons."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eigenpress
from eigenpress.codec import patch
from tests.codec.pictures import photo, round_trip, screenshot, with_alpha


def lossless_webp(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", lossless=True)
    return file.tell()


def with_a_photo():
    screen = screenshot()
    screen[100:180, 220:300] = photo(80, 80)
    return screen


SCREENS = {
    "text": screenshot(),
    "grey": screenshot()[..., 0],
    "alpha": with_alpha(screenshot()),
    "photo": with_a_photo(),
    "two colours": np.where(screenshot(1000, 320) > 127, 255, 0).astype("u1"),
    "tiled": np.tile(screenshot(60, 120), (6, 5, 1)),
}


@pytest.mark.parametrize("psnr", [30, 38, 50, 70])
@pytest.mark.parametrize("kind", SCREENS)
def test_a_screenshot_is_hardly_ever_larger_than_lossless_webp(kind, psnr):
    result = round_trip(SCREENS[kind], psnr=psnr)
    assert (result.report.psnr or 99) >= psnr
    assert len(result.data) <= 1.05 * lossless_webp(SCREENS[kind])


def test_a_palette_keeps_fills_gradients_and_a_small_icon():
    screen = screenshot()
    screen[40:200, 250:310] = np.linspace(200, 230, 160).astype("u1")[:, None, None]
    screen[220:223, 300:303] = (255, 0, 0)
    result = round_trip(screen)
    assert result.report.method == eigenpress.library.describe(result.data)["method"] == "palette"
    assert len(result.data) < 0.8 * len(eigenpress.compress(screen, max_error=0).data)
    errors = np.abs(eigenpress.decompress(result.data).astype(int) - screen)
    assert not errors[:20].any()
    assert errors[44:196, 250:310].max() <= 2
    assert errors[220:223, 300:303].max() <= 30


def test_plain_text_skips_the_patch_method_and_photos_beside_it_do_not(monkeypatch):
    page, rng = Image.new("RGB", (320, 240), "white"), np.random.default_rng(0)
    lines = ("".join(map(chr, rng.integers(33, 127, 40))) for _ in range(14))
    ImageDraw.Draw(page).text((8, 8), "\n".join(lines), fill="black")
    text, picture = np.array(page), photo(240, 320)
    by_patch = len(eigenpress.compress(text, psnr=38, method="patch").data)
    coded, encode = [], patch.encode
    monkeypatch.setattr(patch, "encode", lambda b: coded.append(len(b.pixels)) or encode(b))
    results = list(eigenpress.compress_many([picture, text, picture], psnr=38))
    assert [each.report.method for each in results] == ["patch", "palette", "patch"]
    assert coded == [2]
    assert len(results[1].data) < by_patch
