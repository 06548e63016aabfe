"""Hidden colour, NaN, infinities and no-data touch neither the figures nor their neighbours."""

from dataclasses import replace

import numpy as np
import pytest

import eigenpress
from eigenpress.codec import holes, lossy_section
from eigenpress.kernels.device import to_host
from tests.codec.pictures import LOSSY_METHODS, photo, picture, round_trip, screenshot, with_alpha

each_method = pytest.mark.parametrize("method", LOSSY_METHODS)


@pytest.mark.parametrize("method", ["auto", *LOSSY_METHODS])
@pytest.mark.parametrize("colour", [photo(90, 90), screenshot(90, 90)], ids=["photo", "screen"])
def test_hidden_colour_leaves_no_trace_in_the_file(colour, method):
    green, pink = (with_alpha(colour, hidden) for hidden in ((0, 255, 0), (255, 0, 255)))
    assert round_trip(green, method=method).data == round_trip(pink, method=method).data


@pytest.mark.parametrize("method", ["auto", "patch", "exact"])
def test_hidden_colour_is_kept_at_no_error(method):
    source = with_alpha(photo())
    result = round_trip(source, max_error=0, method=method)
    np.testing.assert_array_equal(eigenpress.decompress(result.data), source)


@each_method
def test_holes_cost_little_and_do_not_move_the_peak(method):
    whole = photo(96, 96, 1, dtype="f4")
    holed = whole.copy()
    holed[30:50, 20:60], holed[70:80, 70:80] = -9999, np.nan
    results = [round_trip(picture(x, nodata=-9999), psnr=45, method=method) for x in (whole, holed)]
    assert results[1].report.method == method
    assert results[1].report.peak <= results[0].report.peak
    assert len(results[1].data) < 1.1 * len(results[0].data)


@each_method
@pytest.mark.parametrize(("dtype", "nodata"), [("u1", 0), ("u1", 128), ("i2", 0), ("f2", 1024)])
def test_no_valid_sample_decodes_to_the_no_data_value(method, dtype, nodata):
    near = (photo(96, 96, 1).astype(int) - 128) // 4 + nodata
    source = picture(
        np.abs(near).astype(dtype) if dtype == "u1" else near.astype(dtype), nodata=nodata
    )
    report = round_trip(source, psnr=42 if dtype == "u1" else 30, method=method).report
    assert report.method == method


def test_max_error_holds_beside_the_no_data_value():
    source = picture((photo(96, 96, 1).astype("i2") - 128), nodata=0)
    report = round_trip(source, max_error=4, method="patch").report
    assert report.method == "patch"
    assert 0 < report.max_error <= 4


@pytest.mark.parametrize(
    ("declared", "dtype", "sample"),
    [
        (-9999, "u1", None),
        (0.5, "i2", None),
        (float("nan"), "f4", None),
        (1e30, "f2", None),
        (255.0, "u1", 255),
        (2**64 - 1, "u8", 2**64 - 1),
        (-3.40282347e38, "f4", np.finfo("f4").min),
    ],
)
def test_a_declared_value_is_read_as_a_sample_of_the_type(declared, dtype, sample):
    assert holes.nodata_sample(declared, np.dtype(dtype)) == sample


def test_a_fill_continues_its_surroundings(xp):
    ramp = np.broadcast_to(np.arange(0, 201, 2, dtype="u1")[:, None], (1, 67, 101, 2))
    known = np.ones(ramp.shape, bool)
    known[:, 20:37, 41:58, 0] = known[..., 1] = False
    spoilt = xp.asarray(np.where(known, ramp, 255))
    holes.fill(spoilt, xp.asarray(known), xp.asarray(np.full(1, 7, "u1")))
    filled = to_host(spoilt)
    np.testing.assert_array_equal(filled[known], ramp[known])
    assert np.abs(filled[..., 0].astype(int) - ramp[..., 0]).max() <= 8
    assert (filled[..., 1] == 7).all()


@each_method
def test_a_method_that_misses_its_goal_is_not_believed(method, monkeypatch):
    module = lossy_section.method_named(method)
    encode = module.encode
    monkeypatch.setattr(
        module, "encode", lambda batch: [replace(c, decoded=c.decoded // 2) for c in encode(batch)]
    )
    assert round_trip(photo(), psnr=30, method=method).report.method == "exact"
