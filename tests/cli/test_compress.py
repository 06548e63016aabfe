import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import eigenpress
from eigenpress.kernels import device
from tests.images.making import exif, saved, scene, tiff


def test_a_folder_keeps_its_structure_and_each_file_meets_the_target(run, put, files_in):
    for name in ("a/b.jpg", "a/b.png", "café 写真 #1.PNG"):
        put(f"photos/{name}")
    ran = run("compress photos -o out --psnr 41 --json")
    assert ran.status == 0
    assert files_in("out") == ["a/b.jpg.eigp", "a/b.png.eigp", "café 写真 #1.PNG.eigp"]
    for name, report in ran.reports.items():
        assert report["psnr"] >= 41
        assert report["compressed_bytes"] == Path(f"out/{name}.eigp").stat().st_size
    assert "saved" in ran.err
    assert "Worst error: PSNR 41." in ran.err


@pytest.mark.parametrize(("size", "count"), [("700", 700), ("1.5kB", 1500), ("1KiB", 1024)])
def test_a_size_may_have_a_unit(run, put, size, count):
    put("a.png", saved(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8), "PNG"))
    assert run(f"compress a.png -o out --max-bytes {size}").status == 0
    assert 0.9 * count < Path("out/a.png.eigp").stat().st_size <= count


def test_bad_files_fail_alone_and_other_files_are_listed(run, put):
    put("in/good.png")
    put("in/empty.png", b"")
    put("in/text.png", b"words")
    put("in/notes.txt", b"words")
    put("in/.DS_Store", b"litter")
    ran = run("compress in -o out")
    assert ran.status == 1
    assert "empty.png: failed: the file is empty" in ran.err
    assert "text.png: failed: not an image" in ran.err
    assert "notes.txt: skipped" in ran.out
    assert "2 failed: empty.png, text.png" in ran.out
    assert "DS_Store" not in ran.out + ran.err
    assert Path("out/good.png.eigp").exists()


def test_the_summary_tells_of_growth_lossless_defaults_and_dropped_metadata(run, put):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    put("small.jpg", saved(noise, "JPEG", quality=30, optimize=True, exif=exif({34853: {1: "N"}})))
    put("deep.tif", tiff(scene(1, np.uint16)[..., 0]))
    grown = run("compress small.jpg -o out --max-error 0").out
    assert "larger than its source" in grown
    assert "saved" not in grown
    assert "Metadata dropped: GPS (1)" in grown
    assert "losslessly by default: 1 image" in run("compress deep.tif -o out").out
    assert "losslessly" not in run("compress deep.tif -o out --psnr 50").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compress a.png -o out --psnr 30 --rank 3", "one target"),
        ("compress a.png -o out --psnr -1", "above 0"),
        ("compress a.png -o out --method fast", "fast"),
        ("compress gone.png -o out", "no file or folder"),
        ("compress a.png -o a.png", "is a file"),
        ("compress a.png -o out --report a.png", ".html"),
        ("compress a.png", "--output"),
        ("compress a.png -o a.eigp", "give a folder"),
        ("compress a.png -o out --max-bytes lots", "such as"),
        ("decompress a.png -o out --quality 80", "--format"),
        ("info gone.eigp", "does not exist"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(run, put, line, cause):
    put("a.png")
    ran = run(line)
    assert (ran.status, cause in ran.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_an_output_folder_that_cannot_be_made_is_one_clear_error(run, put):
    put("a.png")
    ran = run("compress a.png -o a.png/out")
    assert (ran.status, "cannot write in a.png/out" in ran.err) == (1, True)


def test_a_second_run_redoes_only_what_changed(run, put):
    for name in ("same", "edited", "damaged", "removed"):
        put(f"in/{name}.png")
    run("compress in -o out")
    before = Path("in/edited.png").stat()
    put("in/edited.png", seed=1)
    os.utime("in/edited.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    put("out/damaged.png.eigp", b"junk")
    Path("out/removed.png.eigp").unlink()

    ran = run("compress in -o out --json")
    assert ran.status == 0
    assert ran.statuses == {"same.png": "skipped"} | dict.fromkeys(
        ["edited.png", "damaged.png", "removed.png"], "ok"
    )
    assert "Already done: 4 images" in run("compress in -o out --device cpu").out
    for flags in ("--psnr 30", "", "--force"):
        assert set(run(f"compress in -o out --json {flags}").statuses.values()) == {"ok"}


def test_moved_inputs_and_a_cut_record_cost_no_work_twice(run, put):
    put("in/a.png")
    run("compress in -o out")
    shutil.move("in", "moved")
    with next(Path("out").glob(".eigenpress-*")).open("a") as record:
        record.write('\n["b.png", "cut')
    put("moved/b.png")
    assert run("compress moved -o out --json").statuses == {"a.png": "skipped", "b.png": "ok"}
    assert set(run("compress moved -o out --json").statuses.values()) == {"skipped"}


def test_another_image_of_the_same_name_never_replaces_a_result(run, put, files_in):
    put("monday/a.png")
    put("tuesday/a.png", seed=1)
    run("compress monday -o out")
    monday = Path("out/a.png.eigp").read_bytes()
    assert run("compress tuesday -o out --json").statuses == {"a (2).png": "ok"}
    assert run("compress tuesday -o out --json").statuses == {"a (2).png": "skipped"}
    assert files_in("out") == ["a (2).png.eigp", "a.png.eigp"]
    assert Path("out/a.png.eigp").read_bytes() == monday


def test_an_input_is_never_overwritten(run, put):
    put("a.png")
    put("a.png.eigp", seed=1)
    before = Path("a.png.eigp").read_bytes()
    assert run("compress . -o . --json").statuses == {"a (2).png": "ok", "a.png.eigp": "ok"}
    assert Path("a.png.eigp").read_bytes() == before


def test_results_among_the_inputs_are_not_inputs(run, put):
    put("in/a.png")
    run("compress in -o in/out")
    assert run("compress in -o in/out --json").statuses == {"a.png": "skipped"}


def frames(put, count=5, changed=()):
    rng = np.random.default_rng(0)
    background = rng.integers(0, 256, (24, 32, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    background += rng.integers(0, 9, background.shape, np.uint8)
    for number in range(count):
        frame = background.copy()
        frame[10:20, 10 * number : 10 * number + 10] = 0 if number in changed else 255
        put(f"in/day/{number}.png", saved(frame, "PNG"))


def test_a_group_gives_back_each_image_under_its_own_name(run, put, files_in):
    frames(put)
    ran = run("compress in -o out --together --json")
    (group,) = {report["group"] for report in ran.reports.values()}
    assert files_in("out") == [f"{group}.eigp"]
    assert "4: day/4.png" in run(f"info out/{group}.eigp").out
    assert run("decompress out -o back").status == 0
    assert files_in("back") == [f"day/{number}.png.png" for number in range(5)]


def test_a_changed_member_leaves_no_old_copy_behind(run, put, files_in):
    frames(put)
    run("compress in -o out")
    run("compress in -o out --together")
    assert "Already done: 5" in run("compress in -o out --together").out
    frames(put, changed=[2])
    assert "Compressed 5" in run("compress in -o out --together").out
    (group,) = files_in("out")
    assert eigenpress.decompress(f"out/{group}", "day/2.png")[10:20, 20:30].mean() < 20


def test_a_group_stays_while_it_holds_an_image_that_nothing_else_does(run, put, files_in):
    frames(put)
    run("compress in -o out --together")
    Path("in/day/4.png").unlink()
    run("compress in -o out --together --psnr 30")
    run("decompress out -o back")
    assert "day/4.png.png" in files_in("back")


def test_the_report_page_covers_what_was_already_done(run, put):
    put("in/photo.png")
    run("compress in -o out")
    assert run("compress in -o out --report pages/run.html").status == 0
    assert '"name":"photo.png","status":"ok"' in Path("pages/run.html").read_text()


def test_a_terminal_gets_a_bar_in_place_of_lines(put):
    put("in/[red]a.png")
    put("in/b.png")
    put("in/[bold]notes.txt", b"words")
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "eigenpress",
        "compress",
        "in",
        "-o",
        "out",
        "--method",
        "exact",
    ]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    for text in (b"Compressing", b"3/3", b"[bold]notes.txt: skipped", b"Compressed 2 images"):
        assert text in shown
    assert b"b.png:" not in shown


def test_help_has_examples_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "eigenpress", "compress", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples:" in ran.stdout
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "PIL", "numba", "rich", "fastapi", "celery", "httpx", "obstore"}


def test_asking_for_a_missing_gpu_does_not_speak_of_the_cpu(run, put, monkeypatch):
    monkeypatch.setattr(device, "find_gpu", lambda: "it is unplugged")
    put("a.png")
    ran = run("compress a.png -o out --device gpu")
    assert (ran.status, ran.err) == (1, "Error: device=gpu was asked for, but it is unplugged\n")
