import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageSequence

import eigenpress
from tests.images.making import assert_same, exif, saved, scene, tiff_pages


def reopened(image, **settings):
    return Image.open(io.BytesIO(saved(image, "EIGP", **settings)))


@pytest.mark.parametrize(
    "imports", ["eigenpress, PIL.Image", "PIL.Image, eigenpress", "eigenpress, PIL.ImageFile"]
)
def test_importing_eigenpress_is_enough_in_any_order(imports):
    script = f"import {imports}; print(PIL.Image.registered_extensions()['.eigp'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "EIGP\n"


def test_saving_meets_the_target(tmp_path):
    pixels = scene(height=200, width=300)
    Image.fromarray(pixels).save(tmp_path / "x.eigp", psnr=40)
    with Image.open(tmp_path / "x.eigp") as image:
        assert (image.format, image.mode, image.size) == ("EIGP", "RGB", (300, 200))
        assert_same(np.asarray(image), eigenpress.decompress(tmp_path / "x.eigp"))
        assert 0 < np.mean((np.asarray(image, float) - pixels) ** 2) <= 255**2 / 10**4


@pytest.mark.parametrize("mode", ["1", "L", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F"])
def test_every_mode_comes_back(mode):
    image = Image.fromarray(scene(4)).convert("L" if mode == "I;16" else mode).convert(mode)
    again = reopened(image, max_error=0)
    assert (again.mode, again.tobytes()) == (mode, image.tobytes())


def test_frames_are_saved_on_request_with_their_timing():
    first, *rest = frames = [Image.fromarray(scene(seed=seed)) for seed in range(3)]
    settings = {"append_images": rest, "duration": [10, 20, 30], "loop": 2, "max_error": 0}
    image = reopened(first, save_all=True, **settings)
    found = [(f.tobytes(), f.info["duration"]) for f in ImageSequence.Iterator(image)]
    assert found == [(frame.tobytes(), 10 * (n + 1)) for n, frame in enumerate(frames)]
    assert reopened(image, save_all=True).info == {"duration": 10, "loop": 2}
    image.seek(1)
    assert reopened(image, lossless=True).tobytes() == frames[1].tobytes()


def test_pages_of_mixed_sizes_are_frames():
    data = eigenpress.compress(tiff_pages((scene(), {}), (scene(1, height=9)[..., 0], {}))).data
    pages = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    assert [np.asarray(page).shape for page in pages] == [(23, 37, 3), (9, 37)]


def test_metadata_follows_the_same_rules():
    tags = exif({274: 6, 33432: "A & B", 34853: {1: "N"}})
    source = Image.open(io.BytesIO(saved(scene(), "JPEG", exif=tags, icc_profile=b"profile")))
    image = reopened(source, dpi=(300, 300))
    assert (image.size, image.info["icc_profile"], image.info["dpi"]) == (
        (23, 37),
        b"profile",
        (300, 300),
    )
    assert dict(image.getexif()) == {33432: "A & B"}
    assert 34853 in reopened(source, keep_metadata=True).getexif()


def test_what_pillow_cannot_hold_is_refused_not_narrowed():
    with pytest.raises(OSError, match=r"eigenpress\.decompress"):
        Image.open(io.BytesIO(eigenpress.compress(scene(3, np.uint16)).data))


def test_a_damaged_file_is_an_os_error():
    with pytest.raises(OSError, match="damaged"):
        Image.open(io.BytesIO(eigenpress.compress(scene()).data[:-9]))


def test_quality_is_not_ignored():
    with pytest.raises(eigenpress.OptionError, match="psnr"):
        saved(scene(), "EIGP", quality=80)
