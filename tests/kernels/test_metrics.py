import tracemalloc

import numpy as np
import pytest
from skimage import data
from skimage.metrics import structural_similarity

from eigenpress.kernels.metrics import error_sums, ssim, stripes

PHOTO = data.astronaut()[:300, 60:460]


def spoiled(image, spread):
    noisy = image + np.random.default_rng(0).normal(0, spread, image.shape)
    return noisy.clip(image.min(), image.max()).astype(image.dtype)


def plain_sums(original, decoded, counted=True):
    counted = np.broadcast_to(counted, original.shape)
    a, b = (np.where(counted, image, 0).astype(np.float64) for image in (original, decoded))
    axes = (-3, -2)
    return ((a - b) ** 2).sum(axes), abs(a - b).max(axes), (a * a).sum(axes), counted.sum(axes)


def plain_ssim(original, decoded, peak, counted):
    """The definition, window by window, for one channel."""
    scores = []
    for y, x in np.argwhere(counted[3:-3, 3:-3]):
        window = np.s_[y : y + 7, x : x + 7]
        a, b = original[window][counted[window]], decoded[window][counted[window]]
        (va, shared), (_, vb) = np.cov(a, b) if len(a) > 1 else np.zeros((2, 2))
        c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2
        light = (2 * a.mean() * b.mean() + c1) / (a.mean() ** 2 + b.mean() ** 2 + c1)
        scores.append(light * (2 * shared + c2) / (va + vb + c2))
    return np.mean(scores)


IMAGES = {
    "photo": (PHOTO, 255),
    "frames": (PHOTO.reshape(2, 3, 50, 400, 3)[..., :61, :2], 255),
    "one window": (PHOTO[:7, :7, :1], 255),
    "bands": (PHOTO.reshape(30, 40, 300).astype(np.uint16) * 257, 65535),
    "float16": (PHOTO[:40, :50].astype(np.float16) - 100, 255),
    "vast": (PHOTO[:40, :50] * 1e90, 255e90),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_error_sums_and_ssim(xp, kind):
    original, peak = IMAGES[kind]
    decoded = spoiled(original, peak / 30)
    pair = xp.asarray(original), xp.asarray(decoded)
    found = vars(error_sums(*pair)).values()
    np.testing.assert_allclose(list(found), plain_sums(original, decoded), rtol=1e-12)
    frames = (a.reshape(-1, *a.shape[-3:]).astype(np.float64) / peak for a in (original, decoded))
    expected = [
        structural_similarity(a, b, data_range=1, channel_axis=-1)
        for a, b in zip(*frames, strict=True)
    ]
    scores = ssim(*pair, peak)
    assert scores.shape == original.shape[:-3]
    np.testing.assert_allclose(scores.ravel(), expected, atol=1e-5)


def test_the_largest_8_bit_errors_add_up_exactly(xp):
    white = xp.full((700, 301, 1), 255, np.uint8)
    assert error_sums(white, white * 0).squared_error == 700 * 301 * 255**2


@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize(("dtype", "hole"), [(np.uint8, 255), (np.float32, np.nan)])
def test_samples_that_do_not_count_change_nothing(xp, monkeypatch, share, dtype, hole):
    monkeypatch.setattr(stripes, "_SAMPLES_IN_A_COPY", 1)
    original = PHOTO[100:145, 100:140, :2].astype(dtype)
    decoded = spoiled(original, 9)
    counted = np.random.default_rng(1).random((45, 40, 1)) < share
    there = [xp.asarray(a) for a in (np.where(counted, original, dtype(hole)), decoded, counted)]
    found = vars(error_sums(*there)).values()
    np.testing.assert_allclose(list(found), plain_sums(original, decoded, counted), rtol=1e-12)
    expected = [plain_ssim(original[..., c], decoded[..., c], 255, counted[..., 0]) for c in (0, 1)]
    assert ssim(*there[:2], 255, there[2]) == pytest.approx(np.mean(expected), abs=1e-5)


def test_ssim_of_odd_images(xp):
    thin = PHOTO[:2, :30, :1]
    margins = ((3, 3), (0, 0))
    padded = [np.pad(a[..., 0], margins) for a in (thin, spoiled(thin, 9), thin >= 0)]
    found = ssim(xp.asarray(thin), xp.asarray(spoiled(thin, 9)), 255)
    assert found == pytest.approx(plain_ssim(*padded[:2], 255, padded[2]), abs=1e-5)
    flat = xp.zeros((2, 9, 9, 1), np.uint8)
    assert ssim(flat[:, :1, :1], flat[:, :1, :1], np.array([0, 255])) == pytest.approx([1, 1])
    assert np.isnan(ssim(flat, flat, 255, xp.zeros((1,), bool))).all()


def test_large_views_are_not_copied_whole():
    pixels = np.zeros((6000, 4000, 4), np.uint8)
    colour, counted = pixels[..., :3], np.ones((6000, 4000, 1), bool)
    error_sums(colour[:9], colour[:9]), ssim(colour[:9], colour[:9], 255)
    tracemalloc.start()
    error_sums(colour, colour, counted), ssim(colour, colour, 255, counted)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < colour.size / 2
