"""What the `patch` method chooses, seen through the library."""

import numpy as np
import pytest
from skimage import data

import eigenpress
from eigenpress.codec.patch import corrections, domain, trial
from eigenpress.kernels.patch import bands
from tests.codec.pictures import cross_fades, fixed_camera, photo, round_trip, scene, weave

PHOTOS = ["astronaut", "chelsea", "coffee", "rocket", "camera"]


def size(pixels, **options):
    return len(round_trip(pixels, method="patch", **options).data)


@pytest.mark.parametrize("name", PHOTOS)
@pytest.mark.parametrize("psnr", [30, 38, 46])
def test_a_photo_lands_in_its_window_after_one_correction_at_most(name, psnr, monkeypatch):
    rebuilds, rebuilt = [], trial.rebuilt
    monkeypatch.setattr(trial, "rebuilt", lambda *given: rebuilds.append(1) or rebuilt(*given))
    report = round_trip(getattr(data, name)(), psnr=psnr, method="patch").report
    assert psnr <= report.psnr <= psnr + 0.1
    assert report.predicted_error == pytest.approx(report.frobenius_error, rel=0.06)
    assert len(rebuilds) <= 2


@pytest.mark.parametrize("name", PHOTOS[:3])
def test_max_effort_is_smaller(name):
    pixels = getattr(data, name)()
    assert size(pixels, psnr=36, effort="max") < 0.98 * size(pixels, psnr=36)


def test_an_image_gets_its_own_basis_only_where_that_pays():
    cloth = weave(16)
    own = round_trip(cloth, psnr=34, effort="max", method="patch").report
    assert own.basis == "own"
    assert own.compressed_bytes < 0.8 * size(cloth, psnr=34)
    assert round_trip(data.chelsea(), psnr=34, effort="max").report.basis == "built-in"


@pytest.mark.parametrize("effort", ["normal", "max"])
def test_bands_of_rows_leave_no_seam(effort, monkeypatch):
    pixels = photo(300, 70)
    whole = eigenpress.compress(pixels, psnr=36, effort=effort)
    monkeypatch.setattr(bands, "_BAND_SAMPLES", 1)
    monkeypatch.setattr(bands, "_FEWEST_BAND_ROWS", 2)
    monkeypatch.setattr(bands, "_MOST_NUMBERS_HELD", 130_000)
    np.testing.assert_array_equal(eigenpress.read(whole.data).pixels, whole.reconstruction.pixels)
    banded = round_trip(pixels, psnr=36, effort=effort)
    assert len(banded.data) == pytest.approx(len(whole.data), rel=0.01)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_corrections_hold_across_bands_and_runs_of_rows(dtype, monkeypatch):
    pixels = photo(101, 70, dtype=dtype)
    monkeypatch.setattr(corrections, "_BAND_SAMPLES", 9000)
    whole = eigenpress.compress(pixels, max_error=2, method="patch").data
    monkeypatch.setattr(domain, "_CPU_RUN_SAMPLES", 1000)
    assert round_trip(pixels, max_error=2, method="patch").data == whole
    assert np.abs(eigenpress.decompress(whole) - pixels.astype(float)).max() <= 2


def test_a_file_does_not_depend_on_its_batch_or_on_threads():
    images = [photo(96, 96, seed=seed) for seed in range(6)] + [np.zeros((96, 96, 3), np.uint8)]
    together = [r.data for r in eigenpress.compress_many(images, psnr=34, method="patch")]
    assert together == [eigenpress.compress(i, psnr=34, method="patch").data for i in images]
    large = photo(1100, 900)
    assert eigenpress.compress(large, threads=1).data == eigenpress.compress(large, threads=4).data


def test_a_sky_shows_no_block_edges():
    rows, columns = np.mgrid[:256, :256]
    sky = 110 + rows * 0.21 + columns * 0.05 + 9 * np.sin(rows / 47 + columns / 61)
    grain = np.random.default_rng(0).normal(0, 3.2, (256, 256, 3))
    pixels = np.rint(sky[..., None] + [-30, 0, 50] + grain).astype(np.uint8)
    decoded = round_trip(pixels, psnr=37.8).reconstruction.pixels[0].astype(float)
    for axis in (0, 1):
        assert np.abs(np.diff(decoded, axis=axis)).max() <= 2


def test_bands_keep_only_the_components_that_the_target_needs():
    rng = np.random.default_rng(0)
    sources = [scene(64, 64, 1, seed) * size for seed, size in enumerate([9000, 3000, 900, 20])]
    cube = np.concatenate(sources, -1) @ rng.normal(size=(4, 40)) + rng.normal(size=(64, 64, 40))
    ranks = [round_trip(cube.astype(np.float32), psnr=p).report.ranks for p in (55, 82)]
    assert ranks == [[3], [4]]


def test_frames_share_their_background_under_changing_light():
    frames = fixed_camera(12, 96, 128)
    lit = np.rint(frames * np.linspace(0.6, 1, 12)[:, None, None, None]).astype(np.uint8)
    for some in (frames, lit):
        assert size(some, psnr=38) < 0.35 * sum(size(frame, psnr=38) for frame in some)


def test_eigen_images_carry_what_no_gain_can():
    frames = cross_fades(24, 96, 96)
    assert size(frames, psnr=42) < 0.3 * sum(size(frame, psnr=42) for frame in frames)


def test_a_stranger_among_frames_stands_alone():
    frames, stranger = fixed_camera(8, 96, 128), photo(96, 128, seed=9)
    apart = size(frames, psnr=38) + size(stranger, psnr=38)
    assert size(np.concatenate([frames, stranger[None]]), psnr=38) < 1.02 * apart


def test_a_budget_is_filled_where_the_axes_take_most_of_it():
    rng = np.random.default_rng(0)
    cube = rng.normal(size=(20, 20, 5)) @ rng.normal(size=(5, 300)) + rng.normal(size=(20, 20, 300))
    assert 0.97 * 30_000 <= size(cube.astype(np.float32), max_bytes=30_000) <= 30_000


def test_bands_keep_what_the_sampled_patches_miss():
    rng = np.random.default_rng(0)
    cube = np.zeros((400, 400, 8), np.uint16)
    for y, x in rng.integers(0, 390, (6, 2)):
        cube[y : y + 3, x : x + 3] = rng.integers(0, 60_000, 8)
    report = round_trip(cube, psnr=70, method="patch").report
    assert report.method == "patch"
    assert 70 <= report.psnr <= 70.1


@pytest.mark.parametrize("effort", ["normal", "max"])
def test_the_finest_step_still_decodes_to_what_was_reported(effort):
    halves = np.kron(np.indices((6, 6)).sum(0) % 2, np.ones((16, 16)))
    pixels = (halves[..., None] + scene(96, 96) * 1e-3).astype(np.float32)
    assert round_trip(pixels, ratio=1, method="patch", effort=effort).report.psnr > 100
