"""A GPU is used only after its results have agreed with the CPU's."""

import logging
import threading
from dataclasses import replace

import numpy as np

from eigenpress.codec import decoder, encoder
from eigenpress.codec.work import Input
from eigenpress.errors import DeviceError, EigenpressError
from eigenpress.kernels.device import CPU, Device, select_device, to_host
from eigenpress.limits import Limits
from eigenpress.options import DeviceChoice, Options
from eigenpress.picture import Picture

_log = logging.getLogger(__name__)
_checking = threading.Lock()
_faults: dict[str, str | None] = {}

TRIAL_OPTIONS = (
    Options(psnr=36, method="patch"),
    Options(max_error=2, method="patch"),
    Options(psnr=36, method="plane"),
)
_SIZE_TOLERANCE = 1.05


def checked_device(choice: DeviceChoice = "auto") -> Device:
    """The device for a `device` option. If the GPU disagrees with the CPU, "auto" takes the CPU."""
    device = select_device(choice)
    if not device.is_gpu:
        return device
    with _checking:
        if device.name not in _faults:
            _faults[device.name] = _fault_of(replace(device, may_fall_back=False))
    if (fault := _faults[device.name]) is None:
        return device
    if choice == "gpu":
        raise DeviceError(f"device=gpu was asked for, but {fault}")
    return CPU


def trial_images() -> list[Input]:
    """Two small pictures with shading, edges and noise, whose sides fit no patch size."""
    rows, columns = np.mgrid[:75, :109]
    shading = np.stack([rows * 2, columns * 1.5, np.sin(rows * columns / 200) * 60 + 90], axis=-1)
    edges = 50 * ((rows // 13 + columns // 17) % 2)[..., None]
    pixels = shading + edges + np.random.default_rng(0).normal(20, 4, (2, 1, *shading.shape))
    pictures = (Picture(pixels=each.astype(np.uint8), mode="RGB", bit_depth=8) for each in pixels)
    return [Input(name="trial", picture=picture) for picture in pictures]


def _fault_of(device: Device) -> str | None:
    try:
        fault = next(filter(None, (_disagreement(device, each) for each in TRIAL_OPTIONS)), None)
    except Exception as error:  # CUDA's libraries and compilers share no class of error.
        fault = f"{type(error).__name__}: {error}"
    if fault is None:
        return None
    reason = f"{device.name} failed its check against the CPU ({fault})"
    _log.warning("%s, and will not be used", reason)
    return reason


def _disagreement(device: Device, options: Options) -> str | None:
    images = trial_images()
    answers = (encoder.encode(images, options, each) for each in (device, CPU))
    for image, found, expected in zip(images, *answers, strict=True):
        if isinstance(found, EigenpressError) or isinstance(expected, EigenpressError):
            return f"{options.method} gave no file"
        if found.report.method != expected.report.method:
            return f"{options.method} missed its target"
        if len(found.data) > _SIZE_TOLERANCE * len(expected.data):
            return f"{options.method} gave a larger file"
        on_cpu, on_device = (decoder.decode(found.data, None, d, Limits()) for d in (CPU, device))
        decoded = on_cpu.pixels.astype(float)
        for other in (found.reconstruction, on_device):
            if other is None or np.abs(to_host(other.pixels) - decoded).max() > 1:
                return f"a {options.method} file decodes to other pixels"
        error = np.linalg.norm(decoded - image.picture.pixels)
        if not np.isclose(error, found.report.frobenius_error or 0, rtol=1e-3):
            return f"the error of {options.method} was measured wrongly"
    return None
