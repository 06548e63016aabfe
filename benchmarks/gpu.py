"""Speed on a GPU: the SVD beside CuPy's and PyTorch's, and whole encodes and decodes."""

import argparse
import importlib
import importlib.util
import io
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from skimage import data

import eigenpress
from benchmarks.common import Pixels, images_in, print_table
from eigenpress.kernels.device import Array, Device, select_device, to_host
from eigenpress.kernels.gram import gram_of
from eigenpress.kernels.lanes.threads import usable_cores

HEIGHT, WIDTH, RANK = 512, 768, 64
# The full SVDs take one matrix at a time, so a few show the rate and spare minutes.
FEW = 8
MOST_POWER_ROUNDS = 8


def crops(folder: Path | None, count: int) -> list[Pixels]:
    """Different crops of the folder's photos, or of a mosaic of scikit-image's."""
    if folder:
        photos = list(images_in(folder).values())
    else:
        tiles = [load()[:400, :512] for load in (data.astronaut, data.coffee, data.rocket)]
        photos = [np.vstack([np.hstack(tiles), np.hstack(tiles[::-1])])]
    random, found = np.random.default_rng(0), []
    for index in range(count):
        photo = photos[index % len(photos)]
        short = [(0, max(0, side)) for side in np.subtract((HEIGHT, WIDTH, 3), photo.shape)]
        photo = np.pad(photo, short, mode="symmetric")
        top, left = random.integers(np.subtract(photo.shape[:2], (HEIGHT, WIDTH)) + 1)
        found.append(photo[top : top + HEIGHT, left : left + WIDTH].copy())
    return found


def timed(device: Device, work: Callable[[], Any]) -> tuple[float, Any]:
    """The shorter wall time of two runs, the first of which may compile, and the result."""
    times = []
    for _ in range(2):
        device.xp.cuda.runtime.deviceSynchronize()
        started = time.perf_counter()
        result = work()
        device.xp.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - started)
    return min(times), result


def svd_timings(device: Device, stack: Array) -> Iterator[tuple[str, float, float]]:
    """For each solver: seconds a plane, and its error at `RANK` on the first few planes."""
    few, xp = stack[:FEW], device.xp

    def error_of(u: Array, s: Array, vt: Array) -> float:
        product = (u[:FEW, :, :RANK] * s[:FEW, None, :RANK]) @ vt[:FEW, :RANK]
        return float(np.linalg.norm(to_host(few - product).astype(np.float64)))

    def row(name: str, solve: Callable[[Array], Any], planes: Array) -> tuple[str, float, float]:
        seconds, parts = timed(device, partial(solve, planes))
        return name, seconds / len(planes), error_of(*map(xp.asarray, parts[:3]))

    ours = row("truncated_svd", partial(eigenpress.truncated_svd, rank=RANK), stack)
    yield ours
    yield row("cupy.linalg.svd", partial(xp.linalg.svd, full_matrices=False), few)
    if not importlib.util.find_spec("torch"):
        print("PyTorch is not installed, so its rows are left out.")
        return
    torch = importlib.import_module("torch")
    tensor = torch.from_dlpack(stack)
    yield row("torch.linalg.svd", partial(torch.linalg.svd, full_matrices=False), tensor[:FEW])

    def low_rank(planes: Any, rounds: int) -> list[Any]:
        u, s, v = torch.svd_lowrank(planes, q=RANK + RANK // 4, niter=rounds)
        return [u, s, v.transpose(-1, -2)]

    for rounds in range(1, MOST_POWER_ROUNDS + 1):
        if row("", partial(low_rank, rounds=rounds), tensor[:FEW])[2] <= ours[2]:
            break
    yield row(f"torch.svd_lowrank, niter={rounds}", partial(low_rank, rounds=rounds), tensor)


def svd_table(device: Device, photos: list[Pixels]) -> None:
    stack = device.stack([photo[..., 1] for photo in photos]).astype(np.float32)
    timings = list(svd_timings(device, stack))
    ours, least = timings[0][1], timings[1][2]
    print_table(
        f"{len(stack)} planes of {HEIGHT}×{WIDTH} at k = {RANK}. "
        "Targets on an H100: 50× cupy.linalg.svd, 2× torch.svd_lowrank",
        ["solver", "ms a plane", "time over ours", "error over the optimum"],
        [(n, f"{1000 * t:.3f}", f"{t / ours:.1f}×", f"{e / least - 1:.2%}") for n, t, e in timings],
    )


def eigh_table(device: Device, photos: list[Pixels]) -> None:
    """Every solver ends in a batched `eigh`, which is reported to slow down above a side of 32."""
    rows = []
    for side in (16, 32, 80, 128):
        grams = gram_of(device.stack([photo[:side, :, 1] for photo in photos]).astype(np.float64))
        seconds, _ = timed(device, partial(device.xp.linalg.eigh, grams))
        rows.append((side, f"{1000 * seconds:.2f}"))
    print_table(f"cupy.linalg.eigh of {len(photos)} float64 matrices", ["side", "ms"], rows)


def as_jpeg(photo: Pixels) -> tuple[str, Callable[[], Pixels]]:
    """A source that is decoded when it is wanted. By Pillow, since imagecodecs may be missing."""
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "JPEG", quality=92)
    return "photo.jpg", lambda: np.asarray(Image.open(io.BytesIO(file.getvalue())))


def compressed(images: Any, **options: Any) -> list[bytes]:
    files = []
    for result in eigenpress.compress_many(images, device="gpu", **options):
        if result.report.error:
            raise RuntimeError(result.report.error.message)
        files.append(result.data)
    return files


def codec_table(device: Device, photos: list[Pixels]) -> None:
    arrays = list(device.stack(photos))
    with ThreadPoolExecutor() as pool:
        jpegs = list(pool.map(as_jpeg, photos))
    files = compressed(arrays[: 4 * FEW], psnr=38)
    works = {
        "compress_many, device arrays, psnr=38": (partial(compressed, psnr=38), arrays),
        "compress_many, host arrays, psnr=38": (partial(compressed, psnr=38), photos),
        "compress_many, JPEG files, psnr=38": (partial(compressed, psnr=38), jpegs),
        "compress_many, device arrays, rank=64": (partial(compressed, rank=RANK), arrays),
        "decompress to the device": (
            lambda each: [eigenpress.decompress(file, device="gpu") for file in each],
            files,
        ),
    }

    def rows() -> Iterator[tuple[str, str, str]]:
        for name, (work, inputs) in works.items():
            work(inputs[:2])
            wall, processor = time.perf_counter(), time.process_time()
            seconds, _ = timed(device, partial(work, inputs))
            busy = (time.process_time() - processor) / (time.perf_counter() - wall)
            yield name, f"{len(inputs) * HEIGHT * WIDTH / seconds / 1e9:.3f}", f"{busy:.1f}"

    print_table(
        f"{len(photos)} photos of {HEIGHT}×{WIDTH}. Targets on an H100: 4 GP/s from device arrays; "
        "from files, the cores and not waiting set the limit",
        ["work", "gigapixels a second", f"cores busy of {usable_cores()}"],
        rows(),
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="photos; by default scikit-image's")
    parser.add_argument("--count", type=int, default=256, help="images in a batch")
    given = parser.parse_args(arguments)
    try:
        device = select_device("gpu")
    except eigenpress.DeviceError as error:
        parser.exit(1, f"{error}\n")
    photos, failures = crops(given.folder, given.count), 0
    for table in (svd_table, eigh_table, codec_table):
        try:
            table(device, photos)
        except Exception:  # Time on a GPU is scarce, so the other tables still run.
            traceback.print_exc()
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
