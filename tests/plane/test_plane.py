"""The `plane` method, through the library as users reach it."""

import numpy as np
import pytest
from skimage import data

import eigenpress
from eigenpress.kernels.device import to_host

PHOTO = data.astronaut()[:280, 80:440]


def compress(xp, image, **options):
    """The report, once its file has decoded on both devices to the pixels that it describes."""
    device = "cpu" if xp is np else "gpu"
    result = eigenpress.compress(image, method="plane", device=device, **options)
    decoded = eigenpress.decompress(result.data)
    np.testing.assert_array_equal(
        to_host(eigenpress.decompress(result.data, device=device)), decoded
    )
    np.testing.assert_array_equal(to_host(result.reconstruction.pixels).ravel(), decoded.ravel())
    error = np.sqrt(np.nansum((decoded.astype(np.float64) - image) ** 2))
    assert result.report.frobenius_error == pytest.approx(error)
    return result.report


def squares_of(image):
    return np.linalg.svd(np.moveaxis(image, -1, -3).astype(np.float64), compute_uv=False) ** 2


@pytest.mark.parametrize("rank", [1, 12, 50, 120])
def test_rank_costs_at_most_a_tenth_of_a_decibel(xp, rank):
    report, squares = compress(xp, PHOTO, rank=rank), squares_of(PHOTO)
    assert report.frobenius_error**2 <= squares[:, rank:].sum() * 10**0.01
    assert report.ranks == [rank] * 3
    assert report.stored_numbers == 3 * rank * (280 + 360 + 1)
    assert report.energy_kept == pytest.approx(squares[:, :rank].sum() / squares.sum(), abs=1e-4)
    assert report.predicted_error == pytest.approx(report.frobenius_error, rel=0.06)
    assert len(report.singular_values) > rank
    assert report.singular_values[:rank] == pytest.approx(squares[0, :rank] ** 0.5, rel=0.05)


@pytest.mark.parametrize("energy", [0.5, 0.99, 0.9995, 1])
def test_energy_gives_each_channel_its_smallest_rank(xp, energy):
    squares = squares_of(PHOTO)
    shares = squares.cumsum(axis=1) / squares.sum(axis=1, keepdims=True)
    assert (
        compress(xp, PHOTO, energy=energy).ranks == ((shares < energy - 1e-13).sum(1) + 1).tolist()
    )


@pytest.mark.parametrize("psnr", [12, 20, 32, 45, 60])
def test_psnr_is_met_within_a_tenth_of_a_decibel(xp, psnr):
    assert psnr <= compress(xp, PHOTO, psnr=psnr).psnr <= psnr + 0.1


@pytest.mark.parametrize("budget", [400, 3000, 40_000, 250_000])
def test_a_budget_is_nearly_filled(xp, budget):
    assert 0.97 * budget <= compress(xp, PHOTO, max_bytes=budget).compressed_bytes <= budget


def test_the_curve_predicts_other_targets():
    sizes, errors = np.array(compress(np, PHOTO, psnr=30).curve).T
    assert (np.diff(sizes) > 0).all()
    other = compress(np, PHOTO, psnr=25)
    assert np.interp(other.compressed_bytes, sizes, errors) == pytest.approx(other.rmse, rel=0.1)


GREY = PHOTO[:150, :170, 1]
KINDS = {
    "16 bits": GREY.astype(np.uint16) * 250,
    "signed": GREY.astype(np.int32) * -(10**6),
    "half floats": GREY.astype(np.float16),
    "on a pedestal": GREY.astype(np.float32) / 100 + 290,
    "vast": GREY.astype(np.float32) * np.float32(1e36),
    "minute": GREY * 1e-80,
    "holed": np.where(GREY > 200, np.nan, GREY),
    "one row": PHOTO[:1],
}


@pytest.mark.parametrize("kind", KINDS)
def test_any_sample_type(xp, kind):
    report = compress(xp, KINDS[kind], psnr=40)
    assert report.method == "plane"
    assert 40 <= report.psnr <= 40.1


def test_each_frame_meets_the_target(xp):
    frames = np.stack([PHOTO[:90, :90], PHOTO[-90:, -90:], np.zeros((90, 90, 3), np.uint8)])
    result = eigenpress.compress(xp.asarray(frames), method="plane", psnr=30)
    errors = ((eigenpress.decompress(result.data) - frames.astype(float)) ** 2).mean(axis=(1, 2, 3))
    assert errors / (255**2 / 1000) == pytest.approx([0.989, 0.989, 0], abs=0.011)
    assert compress(xp, frames, max_bytes=5000).compressed_bytes >= 4850


def test_low_rank_data_is_tiny_and_exact(xp):
    stripes = np.add.outer(np.arange(400) % 7 * 20, np.arange(600) % 5 * 25).astype(np.uint8)
    report = compress(xp, stripes, energy=1)
    assert (report.ranks, report.max_error) == ([2], 0)
    assert report.compressed_bytes < stripes.size / 50


def test_a_rank_past_the_shorter_side_keeps_everything(xp):
    report = compress(xp, PHOTO[:20, :30], rank=50)
    assert (report.ranks, report.max_error) == ([20] * 3, 0)


def test_an_image_is_coded_alike_alone_and_among_others():
    images = [PHOTO[:200, :200], np.full((200, 200, 3), 9, np.uint8), PHOTO[80:, 160:], PHOTO]
    options = {"method": "plane", "psnr": 34, "device": "cpu"}
    together = [result.data for result in eigenpress.compress_many(images, **options)]
    assert together == [eigenpress.compress(image, **options).data for image in images]
