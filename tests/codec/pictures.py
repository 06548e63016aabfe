"""Generated images, and figures measured without the code under test."""

import json
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw

import eigenpress
from eigenpress import Picture
from eigenpress.images import load

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
LOSSY_METHODS = ["plane", "patch"]


def scene(height=48, width=64, channels=3, seed=0):
    """Floats from 0 to 1, with a photo's falling spectrum and alike channels."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(height + 8, width + 8, 1 + channels))
    frequency = np.hypot(np.fft.fftfreq(height + 8)[:, None], np.fft.rfftfreq(width + 8))
    spectrum = np.fft.rfft2(noise, axes=(0, 1)) / (frequency[..., None] + 0.01) ** 1.4
    fields = np.fft.irfft2(spectrum, noise.shape[:2], axes=(0, 1))
    mixed = fields[..., :1] + 0.25 * fields[..., 1:]
    return ((mixed - mixed.min()) / np.ptp(mixed))[:height, :width]


def photo(height=48, width=64, channels=3, seed=0, dtype="u1"):
    """A scene that spans much of the type, but no more than float64 counts exactly."""
    unit, dtype = scene(height, width, channels, seed), np.dtype(dtype)
    if dtype.kind == "f":
        return (unit * 700 - 200).astype(dtype)
    low, high = max(np.iinfo(dtype).min, -(2**40)), min(np.iinfo(dtype).max, 2**40)
    return np.rint(unit * (high - low) + low).astype(dtype)


def screenshot(height=240, width=320):
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, width, 20), fill="navy")
    for line, top in enumerate(range(30, height - 12, 14)):
        draw.text((8, top), f"{line:3} drwxr-xr-x  photos/trip/{line * 37 % 101}.jpg", fill="black")
    return np.array(image)


def with_alpha(colour, hidden=(0, 255, 0)):
    """A soft-edged disc, with a loud colour hidden around it."""
    height, width, _ = colour.shape
    rows, columns = np.ogrid[:height, :width]
    inside = min(height, width) / 2.5 - np.hypot(rows - height / 2, columns - width / 2)
    alpha = np.clip(inside * 64, 0, 255).astype(colour.dtype)[..., None]
    return np.concatenate([np.where(alpha > 0, colour, np.array(hidden, colour.dtype)), alpha], -1)


def fixed_camera(count=8, height=64, width=96, seed=0):
    """Frames of one scene, which a small square crosses."""
    frames = np.stack([photo(height, width, seed=seed)] * count)
    for number, frame in enumerate(frames):
        left = number * 7 % (width - 8)
        frame[20:28, left : left + 8] = 250
    return frames


def cross_fades(count, height, width):
    """Frames that are all mixtures of three scenes."""
    layers = np.stack([scene(height, width, seed=seed) for seed in range(3)])
    mixes = np.random.default_rng(0).dirichlet([0.7] * 3, count)
    return np.rint(255 * np.tensordot(mixes, layers, 1)).astype(np.uint8)


def weave(repeats):
    """Squares of 32 pixels that all mix the same few threads, down and across."""
    rng = np.random.default_rng(0)
    threads, mixes = rng.normal(size=(2, 3, 32)), rng.normal(size=(repeats, repeats, 3, 3))
    cloth = np.einsum("abij,iy,jx->aybx", mixes, *threads).reshape(32 * repeats, -1)
    return np.clip(128 + 10 * cloth, 0, 255).astype(np.uint8)


def picture(pixels, mode="bands", **fields):
    frames = pixels if pixels.ndim == 4 else np.atleast_3d(pixels)[None]
    fields.setdefault("bit_depth", 8 * pixels.itemsize)
    return Picture(pixels=frames, mode=mode, **fields)


def counted_in(source):
    colour = source.pixels[..., :-1] if source.has_alpha else source.pixels
    counted = np.isfinite(colour)
    if source.nodata is not None:
        counted &= colour != source.nodata
    return counted & (source.pixels[..., -1:] != 0) if source.has_alpha else counted


def measure(source, decoded):
    """The report's figures, straight from their definitions."""
    counted = counted_in(source)
    channels = counted.shape[-1]
    before, after = (x[..., :channels][counted].astype(float) for x in (source.pixels, decoded))
    if not before.size:
        return {"psnr": None, "max_error": 0, "rmse": 0}
    error, peak = np.linalg.norm(before - after), 255 if decoded.itemsize == 1 else np.ptp(before)
    rmse = error / math.sqrt(before.size)
    return {
        "peak": peak,
        "psnr": 20 * math.log10(peak / rmse) if rmse else None,
        "rmse": rmse,
        "max_error": np.abs(before - after).max(),
        "frobenius_error": error,
        "relative_error": error / np.linalg.norm(before) if error else 0,
    }


def round_trip(source, **options):
    """Compress, and check all that holds whatever the target. Gives the result."""
    source = source if isinstance(source, Picture) else load(source).picture
    result = eigenpress.compress(source, device="cpu", **options)
    decoded = eigenpress.read(result.data)
    assert decoded.pixels.dtype == source.pixels.dtype
    np.testing.assert_array_equal(decoded.pixels, result.reconstruction.pixels)
    assert (decoded.mode, decoded.bit_depth) == (
        result.reconstruction.mode,
        result.reconstruction.bit_depth,
    )

    report = json.loads(json.dumps(result.report.to_dict(), allow_nan=False))
    assert report["compressed_bytes"] == len(result.data)
    expected = measure(source, decoded.pixels)
    if options.get("max_error") == 0 or report["psnr"] is None:
        expected.pop("peak", None)  # Hidden colour counts when it is kept.
    for name, value in expected.items():
        assert report[name] == (value and pytest.approx(value, rel=1e-5)), name

    channels = source.pixels.shape[-1] - source.has_alpha
    np.testing.assert_array_equal(decoded.pixels[..., channels:], source.pixels[..., channels:])
    shown = counted_in(picture(source.pixels[..., :channels], nodata=source.nodata))
    if not source.has_alpha:
        np.testing.assert_array_equal(decoded.pixels[~shown], source.pixels[~shown])
        np.testing.assert_array_equal(counted_in(decoded), shown)
    return result
