"""Real encodes and decodes, with every lane running as the CUDA C++ that a GPU would be given."""

import importlib
import pkgutil
import shutil

import numpy as np
import pytest
from skimage import data

import eigenpress
from eigenpress import kernels
from eigenpress.kernels.device import to_host
from eigenpress.kernels.lanes import Lanes, Scratch, gpu
from tests.standin import host_buffer

pytest.importorskip("cupy", reason="CuPy has no build for this system")

from tests.cuda.on_host import HostKernels
from tests.cuda.source import build_for_hopper, transpile, type_of

pytestmark = pytest.mark.filterwarnings("ignore:Decorator", "ignore:cupyx.jit.rawkernel")

LAUNCH = gpu.launch
PHOTO = data.astronaut()[40:190, 150:353]
HOLED = np.where(PHOTO[..., :1] > 220, np.nan, PHOTO).astype(np.float32)
BANDS = (PHOTO[:70, :90] @ np.random.default_rng(0).random((3, 12)) * 50).astype(np.uint16)
FRAMES = np.stack([PHOTO[:64, :80] * light for light in (0.5, 0.7, 0.8, 1)]).astype(np.uint8)

CASES = {
    "photo": (PHOTO, {"psnr": 36, "method": "patch"}),
    "photo at full effort": (PHOTO, {"psnr": 36, "method": "patch", "effort": "max"}),
    "photo to a size": (PHOTO, {"max_bytes": 6000, "method": "patch"}),
    "photo to a bound": (PHOTO, {"max_error": 2, "method": "patch"}),
    "photo by planes": (PHOTO, {"psnr": 32, "method": "plane"}),
    "floats with holes": (HOLED, {"psnr": 45, "method": "patch"}),
    "bands": (BANDS, {"psnr": 55, "method": "patch"}),
    "frames": (FRAMES, {"psnr": 38, "method": "patch"}),
}


@pytest.fixture(scope="module")
def host_kernels(tmp_path_factory):
    return HostKernels(tmp_path_factory.mktemp("kernels"))


@pytest.fixture
def cuda_source(standin_gpu, host_kernels, monkeypatch):
    monkeypatch.setattr(gpu, "launch", LAUNCH)
    monkeypatch.setattr(gpu, "entry", host_kernels.entry)


def compress_and_decompress(case):
    image, options = CASES[case]
    result = eigenpress.compress(image, device="gpu", **options)
    return result, to_host(eigenpress.decompress(result.data, device="gpu")), result.report.ssim


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize("case", CASES)
def test_the_cuda_source_agrees_with_the_cpu(cuda_source, case):
    image, options = CASES[case]
    ours, decoded, ssim = compress_and_decompress(case)
    np.testing.assert_array_equal(decoded, eigenpress.decompress(ours.data))
    measured = np.sqrt(np.nansum((decoded.astype(np.float64) - image) ** 2))
    assert ours.report.frobenius_error == pytest.approx(measured, rel=1e-6)

    expected = eigenpress.compress(image, device="cpu", **options).report
    assert (ours.report.method, ours.report.device) == (expected.method, "gpu (stand-in)")
    assert ours.report.compressed_bytes == pytest.approx(expected.compressed_bytes, rel=0.03)
    assert ours.report.psnr == pytest.approx(expected.psnr, abs=0.15)
    assert ssim == pytest.approx(expected.ssim, abs=2e-3)


def every_kernel():
    modules = pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")
    members = (vars(importlib.import_module(module.name)).values() for module in modules)
    return {each.function for values in members for each in values if isinstance(each, Lanes)}


def test_nvrtc_builds_every_kernel(standin_gpu, monkeypatch):
    launched, run = {}, gpu.launch

    def record(function, count, arguments):
        is_scratch = tuple(isinstance(each, Scratch) for each in arguments)
        given = [np.empty((1, 1), a.dtype) if isinstance(a, Scratch) else a for a in arguments]
        types = tuple(map(type_of, (count, count, *map(host_buffer, given))))
        launched[function, str(list(map(str, types)))] = function, is_scratch, types
        run(function, count, arguments)

    monkeypatch.setattr(gpu, "launch", record)
    for case in CASES:
        compress_and_decompress(case)
    assert {function for function, _ in launched} == every_kernel()
    sources = [transpile(*kernel) for kernel in launched.values()]
    assert build_for_hopper(sources).startswith(b"\x7fELF")
