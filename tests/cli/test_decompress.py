import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import eigenpress
from eigenpress.images import load
from tests.images.making import assert_same, mean_error, scene


@pytest.fixture
def store(put):
    return lambda name, image: put(name, eigenpress.compress(image, max_error=0).data)


def test_files_come_back_as_png_or_else_tiff(run, store, put, files_in):
    images = {"a/b.jpg": scene(), "deep.png": scene(3, np.uint16), "cube.npy": scene(5, np.float32)}
    for name, pixels in images.items():
        store(f"in/{name}.eigp", pixels)
    put("in/notes.txt", b"words")
    assert run("decompress in -o out").status == 0
    assert files_in("out") == ["a/b.jpg.png", "cube.npy.tif", "deep.png.png"]
    for name in files_in("out"):
        assert_same(load(f"out/{name}").picture.pixels[0], images[name[:-4]])


@pytest.mark.parametrize(("format", "suffix"), [("jpeg", "jpg"), ("webp", "webp"), ("tiff", "tif")])
def test_other_formats_are_written_on_request(run, store, format, suffix):
    store("a.eigp", scene())
    assert run(f"decompress a.eigp -o out --format {format}").status == 0
    with Image.open(f"out/a.{suffix}") as image:
        assert image.format == format.upper()
        assert mean_error(np.asarray(image), scene()) <= (1.5 if format == "jpeg" else 0)


def test_a_damaged_file_and_one_that_would_lose_alpha_fail_alone(run, store, put, files_in):
    store("in/good.eigp", scene())
    store("in/logo.eigp", scene(4))
    put("in/cut.eigp", Path("in/good.eigp").read_bytes()[:-5])
    ran = run("decompress in -o out --format jpeg")
    assert (ran.status, files_in("out")) == (1, ["good.jpg"])
    assert "cut.eigp: failed" in ran.err
    assert "JPEG cannot hold this image's transparency" in ran.err


def test_a_different_file_is_replaced_only_by_force(run, store, put):
    store("photo.eigp", scene())
    put("photo.png", b"the original")
    ran = run("decompress photo.eigp -o .")
    assert (ran.status, "--force" in ran.err) == (1, True)
    assert Path("photo.png").read_bytes() == b"the original"
    assert run("decompress photo.eigp -o . --force").status == 0
    assert run("decompress photo.eigp -o .").status == 0


def test_a_zip_of_results_is_unpacked(run, store, files_in):
    store("in/a/b.eigp", scene())
    shutil.make_archive("job", "zip", "in")
    assert run("decompress job.zip -o out").status == 0
    assert files_in("out") == ["a/b.png"]


def test_no_member_name_leaves_the_folder_or_steers_the_terminal(run, store, files_in):
    picture = load(np.stack([scene()] * 4)).picture
    store("g.eigp", replace(picture, names=("../up", "/root", "up", "\x1b[2J")))
    assert run("decompress g.eigp -o deep/out").status == 0
    assert files_in("deep") == ["out/_[2J.png", "out/root.png", "out/up (2).png", "out/up.png"]
    assert "\x1b" not in run("info g.eigp").out


def test_info_describes_a_file(run, store):
    store("a.eigp", scene(4))
    assert "37×23, RGBA, 1 frame" in run("info a.eigp").out
    found = json.loads(run("info a.eigp --json").out)
    assert (found["width"], found["compressed_bytes"]) == (37, Path("a.eigp").stat().st_size)


@pytest.mark.parametrize("command", ["info a.png", "decompress a.png -o out"])
def test_another_kind_of_file_is_a_clear_error(run, put, command):
    put("a.png")
    ran = run(command)
    assert (ran.status, ".eigp" in ran.err) == (1, True)
