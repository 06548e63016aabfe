"""The library on a device: the same promises, few transfers, and no trust before a check."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import eigenpress
from eigenpress import DeviceError
from eigenpress.codec import lossy_section
from eigenpress.kernels.device import namespace_of, to_host
from eigenpress.library import checked_device, trust, warm_up
from tests.codec.pictures import (
    LOSSY_METHODS,
    fixed_camera,
    measure,
    photo,
    picture,
    screenshot,
    with_alpha,
)


def holed(seed=0):
    pixels = photo(seed=seed, dtype="f4")
    pixels[5:9, 7:30], pixels[30, 30, 1] = -9999, np.nan
    return picture(pixels, nodata=-9999)


SOURCES = {
    "photo": lambda seed=0: picture(photo(seed=seed), "RGB"),
    "alpha": lambda seed=0: picture(with_alpha(photo(seed=seed)), "RGBA"),
    "holes": holed,
    "frames": lambda seed=0: picture(fixed_camera(3, seed=seed), "RGB"),
    "screen": lambda seed=0: picture(screenshot(60, 100), "RGB"),
}
TARGETS = [{"psnr": 36}, {"psnr": 36, "method": "plane"}, {"ratio": 8}, {"max_error": 0}]


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("is_there", [False, True], ids=["from_host", "from_device"])
def test_a_file_from_any_device_is_what_its_report_says(xp, kind, target, is_there):
    source, device = SOURCES[kind](), "cpu" if xp is np else "gpu"
    given = replace(source, pixels=xp.asarray(source.pixels)) if is_there else source
    _, result = eigenpress.compress_many([given, given], device=device, **target)
    assert namespace_of(result.reconstruction.pixels) is (xp if is_there else np)
    on_cpu, there = (eigenpress.read(result.data, device=d).pixels for d in ("cpu", device))
    assert namespace_of(there) is xp
    for pixels in (there, result.reconstruction.pixels):
        np.testing.assert_array_equal(to_host(pixels), on_cpu)
    assert result.report.rmse == pytest.approx(measure(source, on_cpu)["rmse"], rel=1e-5)
    assert (result.report.psnr or 99) >= target.get("psnr", 0)
    assert result.report.ssim == pytest.approx(
        eigenpress.compress(source, device="cpu", **target).report.ssim, abs=0.01
    )
    assert result.report.device.startswith(
        device if result.report.method in LOSSY_METHODS else "cpu"
    )


def test_device_arrays_may_be_coded_on_the_cpu_and_together(standin_gpu):
    frames = [sys.modules["cupy"].asarray(frame) for frame in fixed_camera(3)]
    for device in ("cpu", "gpu"):
        reports = [r.report for r in eigenpress.compress_many(frames, device=device, together=True)]
        assert [(r.member, r.device[:3], r.ssim > 0.9) for r in reports] == [
            (member, device, True) for member in range(3)
        ]


@pytest.mark.parametrize("method", ["auto", "plane"])
@pytest.mark.parametrize("kind", ["photo", "alpha", "holes"])
@pytest.mark.parametrize("is_there", [False, True], ids=["from_host", "from_device"])
def test_transfers_and_waits_do_not_grow_with_the_batch(standin_gpu, method, kind, is_there):
    sources, counts = [SOURCES[kind](seed) for seed in range(2)], []
    if is_there:
        sources = [replace(s, pixels=sys.modules["cupy"].asarray(s.pixels)) for s in sources]
    for copies in (1, 1, 12):  # The first run also uploads the built-in tables.
        standin_gpu.reset()
        list(eigenpress.compress_many(sources * copies, psnr=36, method=method, device="gpu"))
        counts.append((standin_gpu.transfers, standin_gpu.synchronisations))
    assert counts[1] == counts[2]


def test_pixels_go_up_once_and_device_arrays_stay_there(standin_gpu):
    warm_up("gpu")
    images = [photo(256, 256, seed=seed) for seed in range(4)]
    size = sum(image.nbytes for image in images)
    standin_gpu.reset()
    list(eigenpress.compress_many(images, psnr=32, device="gpu"))
    assert size <= standin_gpu.uploaded_bytes < 1.5 * size
    there = [sys.modules["cupy"].asarray(image) for image in images]
    standin_gpu.reset()
    list(eigenpress.compress_many(there, psnr=32, device="gpu"))
    assert standin_gpu.downloaded_bytes < 0.5 * size


def test_what_does_not_fit_goes_to_the_cpu_only_under_auto(standin_gpu):
    checked_device("gpu")
    standin_gpu.memory_limit = standin_gpu.live_bytes + 6_000_000
    images = [photo(), photo(900, 900), photo()]
    under_auto = [each.report for each in eigenpress.compress_many(images, threads=1)]
    assert [report.device[:3] for report in under_auto] == ["gpu", "cpu", "gpu"]
    under_gpu = [each.report for each in eigenpress.compress_many(images, device="gpu", threads=1)]
    assert [report.status for report in under_gpu] == ["ok", "failed", "ok"]


@pytest.mark.parametrize("method", LOSSY_METHODS)
@pytest.mark.parametrize("fault", ["payload", "pixels", "crash"])
def test_a_gpu_that_disagrees_with_the_cpu_is_not_used(
    standin_gpu, monkeypatch, caplog, method, fault
):
    module = lossy_section.method_named(method)
    encode = module.encode

    def faulty(batch):
        coded = encode(batch)
        if namespace_of(batch.pixels) is np:
            return coded
        if fault == "crash":
            raise RuntimeError("no kernel image")
        if fault == "pixels":
            return [replace(each, decoded=each.decoded // 2) for each in coded]
        return [replace(each, payload=coded[0].payload) for each in coded]

    monkeypatch.setattr(module, "encode", faulty)
    monkeypatch.setattr(trust, "_faults", {})
    assert eigenpress.compress(photo()).report.device == "cpu"
    assert "failed its check against the CPU" in caplog.text
    with pytest.raises(DeviceError, match="failed its check"):
        eigenpress.compress(photo(), device="gpu")
