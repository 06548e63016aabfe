"""A second decoder, written from the format's pages alone, gives the samples' exact pixels.

It shares only the two table files with the product, so it fails if the pages and the product part.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from eigenpress.codec.exact import indices
from tests.codec.pictures import screenshot
from tests.reference.arithmetic import fma
from tests.reference.container import patch_pages
from tests.reference.indexed import decode_indices
from tests.reference.payload import decode

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize(
    "path", [*sorted(SAMPLES.glob("patch-*.eigp")), SAMPLES / "group.eigp"], ids=lambda p: p.stem
)
def test_the_page_is_enough_to_decode_a_sample(path):
    (page,) = patch_pages(path.read_bytes())
    found = decode(page)
    with np.load(path.with_suffix(".npz")) as arrays:
        expected = arrays["page0"][..., : found.shape[-1]]
        details = json.loads(arrays["fields"].item())[0]
    # Alpha and holes come from other sections than the payload's.
    decided = np.isfinite(expected) & (expected != details["nodata"])
    assert decided.mean() > 0.9
    np.testing.assert_array_equal(found[decided], expected[decided], strict=True)


@pytest.mark.parametrize(("count", "width"), [(2, 97), (5, 32), (37, 70), (256, 33)])
def test_the_page_is_enough_to_read_colour_indices(count, width):
    grid = (screenshot(60, 120)[:, :width, 0].astype(int) * count // 256).astype(np.uint8)
    stream = indices.encode(grid, count)
    np.testing.assert_array_equal(decode_indices(stream, *grid.shape, count), grid)


def test_fma_rounds_once():
    # Just short of a tie: a float64 sum lands on it, and then rounds up to the even neighbour.
    a, b, c = np.float32([[2**-24 + 2**-47], [1 - 2**-23], [1 + 2**-23]])
    assert fma(a, b, c) == c
    assert np.float32(np.float64(a) * b + c) > c
