"""No damaged file makes a compiled loop step outside an array."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import eigenpress
from eigenpress.codec import container
from tests.codec.pictures import fixed_camera, photo, screenshot
from tests.codec.test_damage import mutated

DECODE_ALL = """
import pathlib, sys, eigenpress
opened = 0
for path in pathlib.Path(sys.argv[1]).glob("*.eigp"):
    try:
        eigenpress.read(path, limits=eigenpress.Limits(max_samples=400_000))
        opened += 1
    except eigenpress.EigenpressError:
        pass
print(opened)
"""
# A lane that does not close cleanly is refused. Without that check its garbage reaches every stage.
TRUST_ALL = "from eigenpress.kernels.entropy.streams import Stream; Stream.check = lambda _: None"


def test_mutated_files_decode_within_bounds(tmp_path):
    busy = np.hstack([screenshot(70, 50), photo(70, 50)])
    files = [
        eigenpress.compress(busy, psnr=36, method="patch").data,
        eigenpress.compress(busy, psnr=36, method="patch", effort="max").data,
        eigenpress.compress(busy, max_error=3, method="patch").data,
        eigenpress.compress(photo(40, 40, 7), psnr=40, method="patch").data,
        eigenpress.compress(fixed_camera(4), psnr=36, method="patch").data,
        (Path(__file__).parents[1] / "samples" / "palette.eigp").read_bytes(),
    ]
    rng = np.random.default_rng(0)
    for number in range(1800):
        data = container.seal(mutated(files[number % len(files)][:-4], rng))
        (tmp_path / f"{number}.eigp").write_bytes(data)
    checked = {"NUMBA_BOUNDSCHECK": "1", "EIGENPRESS_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", TRUST_ALL + DECODE_ALL, tmp_path],
        env=os.environ | checked,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 500
