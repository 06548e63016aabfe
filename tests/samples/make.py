"""Writes the sample files and what they must decode to: `python -m tests.samples.make`.

A sample that has been released stays for good, so this writes only those that are missing.
"""

import json
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import eigenpress
from eigenpress.codec.patch import encoder
from tests.codec.pictures import (
    cross_fades,
    fixed_camera,
    photo,
    picture,
    screenshot,
    weave,
    with_alpha,
)

FOLDER = Path(__file__).parent


def contents_of(data):
    """All that a file decodes to: each page's pixels, and its other fields as JSON."""
    pages = eigenpress.read(data).runs
    names = [f.name for f in fields(pages[0]) if f.name not in ("pixels", "more_pages")]
    described = [{name: getattr(page, name) for name in names} for page in pages]
    if pages[0].names:
        described += [eigenpress.read(data, name).metadata for name in pages[0].names]
    text = json.dumps(described, default=bytes.hex, sort_keys=True)
    return {"fields": np.array(text), **{f"page{n}": page.pixels for n, page in enumerate(pages)}}


def _survey_grid():
    heights = photo(30, 41, 2, dtype="f4")
    heights[3:9, 5:12], heights[20, 20:23, 0] = -9999, (np.nan, np.inf, -np.inf)
    return picture(heights, nodata=-9999.0)


def _animation():
    return picture(
        fixed_camera(3, 32, 40),
        "RGB",
        durations=(40.0, 80.0, 120.5),
        loop=2,
        profile=b"a profile",
        metadata={"copyright": "© nobody", "resolution": [72, 72]},
    )


def _collection():
    frames = [*fixed_camera(4, 40, 56), photo(40, 56, seed=5), screenshot(40, 56)]
    return [
        (f"trip/{number}.png", picture(frame, "RGB", metadata={"copyright": f"© {2020 + number}"}))
        for number, frame in enumerate(frames)
    ]


@cache
def sources():
    scan = picture(
        np.where(screenshot(90, 203)[..., 0] > 128, 255, 0).astype("u1"), "1", bit_depth=1
    )
    exact = {"method": "exact"}
    samples = {
        "exact-one-pixel": (photo(1, 1), exact),
        "exact-raw": (photo(2, 2), exact),
        "exact-flat": (np.full((30, 40), -3, "i4"), exact),
        "exact-webp": (photo(20, 27), exact),
        "exact-webp-grey-alpha": (with_alpha(photo(20, 27, 1), hidden=9), exact),
        "exact-two-colours": (scan, exact),
        "palette": (screenshot(60, 120), {"psnr": 33}),
        "exact-planes": (photo(17, 23, dtype="i2"), exact),
        "exact-planes-float": (_survey_grid(), exact),
        "exact-levels": ((photo(40, 50, 1) // 8 / 31).astype("f8"), exact),
        "exact-pages": (replace(_animation(), more_pages=(scan,)), exact),
        "plane-rank": (photo(33, 47), {"rank": 5}),
        "patch-max": (photo(70, 90), {"method": "patch", "psnr": 36, "effort": "max"}),
        "patch-own-basis": (weave(5), {"method": "patch", "psnr": 42, "effort": "max"}),
        "patch-eigen-images": (cross_fades(12, 40, 64), {"method": "patch", "psnr": 40}),
        "patch-deep": (photo(40, 40, dtype="u2"), {"method": "patch", "psnr": 90, "effort": "max"}),
        "patch-lanes": (photo(1100, 9), {"method": "patch", "psnr": 33}),
        "patch-drawn": (screenshot(50, 70), {"method": "patch", "psnr": 30}),
        "patch-smooth": (photo(20, 26).repeat(6, 0).repeat(6, 1), {"method": "patch", "psnr": 27}),
        "patch-bounded": (photo(33, 47), {"method": "patch", "max_error": 3}),
        "patch-lossless": (photo(20, 27, 5, dtype="u2") >> 6, {"method": "patch", "max_error": 0}),
        "patch-bands": (photo(24, 31, 12, dtype="u2"), {"method": "patch", "psnr": 45}),
    }
    for method in ("plane", "patch"):
        options = {"method": method, "psnr": 33}
        samples[f"{method}-photo"] = (photo(45, 67), options)
        samples[f"{method}-alpha"] = (with_alpha(photo(33, 47)), options)
        samples[f"{method}-holes"] = (_survey_grid(), options)
        samples[f"{method}-frames"] = (_animation(), options)
    files = {name: ([source], options) for name, (source, options) in samples.items()}
    return files | {"group": (_collection(), {"psnr": 33, "together": True})}


def encoded(name):
    images, options = sources()[name]
    # With a lane to each row of tiles, a small image has two streams.
    lane_pixels = 1 if name == "patch-lanes" else encoder._LANE_PIXELS
    with mock.patch.object(encoder, "_LANE_PIXELS", lane_pixels):
        result = next(eigenpress.compress_many(images, device="cpu", **options))
    assert result.report.method == options.get("method", result.report.method), result.report
    return result.data


def main():
    for name in sources():
        if not (path := FOLDER / f"{name}.eigp").exists():
            path.write_bytes(data := encoded(name))
            np.savez_compressed(path.with_suffix(".npz"), **contents_of(data))


if __name__ == "__main__":
    main()
