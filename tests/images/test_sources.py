import io
import os
import subprocess
import sys
import zipfile
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenpress.errors import ImageError, LimitError, OptionError, OutputError
from eigenpress.images.names import UniqueNames, safe_name
from eigenpress.images.sources import upload_sources, walk, zip_sources
from eigenpress.limits import Limits
from eigenpress.whole import open_whole, write_whole
from tests.images.making import saved, scene

PNG = saved(scene(), "PNG")


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def lay_out(folder, files):
    for name, data in files.items():
        write_whole(folder / name, data)


def outcomes(sources):
    return {each.name: each.problem.status if each.problem else "ok" for each in sources}


FOLDER = {
    "a/IMG.png": PNG,
    "b/IMG.png": PNG,
    "b/no suffix": PNG,
    "b/.hidden.png": PNG,
    "notes.txt": b"text",
    "letter.docx": zipped({"media/a.png": PNG}),
    "a/.DS_Store": b"x",
    "a/._IMG.png": b"x",
    "a/Thumbs.db": b"x",
    "__MACOSX/a/._IMG.png": b"x",
    "@eaDir/IMG.png/thumb.png": PNG,
}
FOUND = dict.fromkeys(["a/IMG.png", "b/IMG.png", "b/no suffix", "b/.hidden.png"], "ok")
FOUND |= {"notes.txt": "skipped", "letter.docx": "skipped"}


def test_folders_and_zips_keep_their_structure_and_skip_litter(tmp_path):
    lay_out(tmp_path / "photos", FOLDER)
    (tmp_path / "photos.zip").write_bytes(zipped(FOLDER))
    assert outcomes(walk([tmp_path / "photos"])) == FOUND
    assert outcomes(walk([tmp_path / "photos.zip"])) == FOUND
    upload = io.BytesIO(zipped(FOLDER))
    assert outcomes(upload_sources("photos.zip", upload, Limits(), UniqueNames())) == FOUND


def test_several_paths_are_named_from_their_common_parent_and_come_once(tmp_path):
    lay_out(tmp_path, {"x/a.png": PNG, "y/a.png": PNG, "y.zip": zipped({"a.png": PNG})})
    paths = [tmp_path / name for name in ("x/a.png", "y", "y/a.png", "y.zip", "x/../y")]
    assert [source.name for source in walk(paths)] == ["x/a.png", "y/a.png", "y/a (2).png"]


def test_a_lone_file_is_tried_whatever_its_name(tmp_path):
    lay_out(tmp_path, {"notes.txt": b"text"})
    assert outcomes(walk([tmp_path / "notes.txt"])) == {"notes.txt": "ok"}


def test_a_missing_path_is_a_wrong_call(tmp_path):
    with pytest.raises(OptionError, match="no file or folder"):
        walk([tmp_path / "gone"])


def test_links_are_followed_but_not_in_circles_and_pipes_are_not_opened(tmp_path):
    lay_out(tmp_path, {"photos/a.png": PNG, "elsewhere/b.png": PNG})
    (tmp_path / "photos/again").symlink_to(tmp_path / "photos")
    (tmp_path / "photos/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/gone.png").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "photos/pipe.png")
    wanted = {"a.png": "ok", "gone.png": "failed", "more/b.png": "ok", "pipe.png": "skipped"}
    assert outcomes(walk([tmp_path / "photos"])) == wanted


def test_a_name_that_is_not_utf8_becomes_text(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.png")).write_bytes(PNG)
    (source,) = walk([tmp_path])
    assert (source.name, source.read()) == ("caf_.png", PNG)


def test_zip_names_from_macos_and_windows_are_read_as_meant():
    data = zipped({"cafXX.png": PNG, "a\\b.png": PNG}).replace(b"XX", "é".encode())
    assert list(outcomes(zip_sources(io.BytesIO(data), Limits()))) == ["café.png", "a/b.png"]


def test_a_damaged_zip_or_entry_fails_alone(tmp_path):
    data = zipped({"a.png": PNG, "b.png": PNG}, zipfile.ZIP_STORED)
    lay_out(tmp_path, {"cut.zip": data[:-30], "z.zip": data.replace(b"IDAT", b"IDAX", 1)})
    cut, damaged, whole = walk([tmp_path])
    assert "cut short" in cut.problem.error.message
    with pytest.raises(ImageError, match="damaged"):
        damaged.read()
    assert whole.read() == PNG


@pytest.mark.parametrize("limit", [{"max_zip_entries": 1}, {"max_zip_bytes": 10**6}])
def test_a_zip_past_a_limit_is_refused_at_once(limit):
    data = zipped({"a.png": bytes(10**6), "b.png": PNG})
    with pytest.raises(LimitError, match=next(iter(limit)).upper()):
        zip_sources(io.BytesIO(data), Limits(**limit))


PIECES = st.sampled_from(
    ["..", ".", "/", "\\", "C:", "a", "A", "é", "e\u0301", "\0", "\n", "長" * 90]
)
NAMES = st.lists(PIECES | st.text(max_size=3), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(NAMES, max_size=6))
def test_names_stay_inside_their_folder_and_never_collide(texts):
    names = UniqueNames()
    claimed = [names.claim(text) for text in texts * 2]
    assert len({name.casefold() for name in claimed}) == len(claimed)
    for name in claimed:
        assert not PurePosixPath(name).is_absolute()
        assert not PureWindowsPath(name).is_absolute()
        assert all(part not in ("", ".", "..") for part in name.split("/"))
        assert all(len(f"{part}.eigp".encode()) <= 255 for part in name.split("/"))


def test_an_ordinary_name_is_left_alone():
    assert safe_name("trip/café 写真 #1 12:00.PNG") == "trip/café 写真 #1 12:00.PNG"


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    def write_half():
        with open_whole(tmp_path / "a") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    write_whole(tmp_path / "a", b"old")
    with pytest.raises(OutputError, match="No space"):
        write_half()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


def test_walking_and_arrays_need_no_image_library():
    script = (
        "import sys, numpy, eigenpress.images.sources; eigenpress.images.load(numpy.ones((2, 2)));"
        "print({'PIL', 'numba', 'imagecodecs', 'tifffile', 'isal'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
