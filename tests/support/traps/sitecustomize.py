"""Lets a test decide what an image does to the worker process that loads it.

Python imports this at start-up when its folder is on PYTHONPATH. A trap is a word after the end of
an image file, and leaves its traces in the folder that TRAP_FOLDER names.
"""

import importlib
import os
import re
import signal
import sys
import time
from pathlib import Path


def spring(trap, folder):
    (folder / f"{trap}.{os.getpid()}").touch()
    if (folder / "disarmed").exists():
        return
    if trap == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif trap == "hang":
        re.match(r"(a+)+$", "a" * 99 + "b")  # It never lets another thread run.
    elif trap == "gate":
        while not (folder / "disarmed").exists():
            time.sleep(0.02)
    elif trap == "compile":
        from eigenpress.kernels.lanes import cpu

        with cpu._compiling():
            spring("gate", folder)
    elif trap == "spoil":
        from eigenpress.kernels.lanes import gpu

        gpu.launch = illegal_address
        (folder / "disarmed").touch()


def illegal_address(*_):
    raise RuntimeError("cudaErrorIllegalAddress: an illegal memory access was encountered")


def set_traps(folder):
    from eigenpress import images

    load = images.load

    def trapped(source, **keywords):
        if isinstance(source, bytes) and (found := re.search(rb"TRAP:(\w+)$", source)):
            spring(found[1].decode(), folder)
        return load(source, **keywords)

    images.load = trapped


def install_gpus(count, folder):
    from eigenpress.codec import encoder
    from eigenpress.kernels.lanes import gpu
    from tests.standin import build_cupy, launch_lanes

    def counted(inputs, *arguments, encode=encoder.encode, **keywords):
        (folder / f"batch.{len(inputs)}").touch()
        return encode(inputs, *arguments, **keywords)

    encoder.encode = counted
    sys.modules["cupy"] = build_cupy()
    sys.modules["cupy"].cuda.runtime.getDeviceCount = lambda: count
    gpu.launch = illegal_address if "BROKEN_GPU" in os.environ else launch_lanes
    (folder / f"gpu.{os.environ.get('CUDA_VISIBLE_DEVICES', 'any')}").touch()


if "eigenpress.worker" in sys.orig_argv:
    set_traps(Path(os.environ["TRAP_FOLDER"]))
    if "STANDIN_GPUS" in os.environ:
        install_gpus(int(os.environ["STANDIN_GPUS"]), Path(os.environ["TRAP_FOLDER"]))
    if "BROKEN_START" in os.environ:
        importlib.import_module("eigenpress.library").warm_up = illegal_address
