"""Runs every device test on a real GPU, then the GPU benchmarks, in under 8 minutes."""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
SECONDS_FOR_TESTS, SECONDS_IN_ALL = 280, 460
_TAKES_XP = re.compile(r"def test_\w+\([^)]*\bxp\b")
_NEEDS_MORE = re.compile(r"^import imagecodecs", re.MULTILINE)


def device_tests() -> list[str]:
    """The files whose tests take the `xp` fixture, and that need no file codecs."""
    texts = {str(path): path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py")}
    return sorted(
        p for p, text in texts.items() if _TAKES_XP.search(text) and not _NEEDS_MORE.search(text)
    )


def passes(stage: str, arguments: list[str], seconds: float) -> bool:
    print(f"\n== {stage}", flush=True)
    try:
        command = [sys.executable, "-u", "-m", *arguments]
        return subprocess.run(command, cwd=ROOT, timeout=seconds, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        print(f"\n{stage} did not finish in {seconds:.0f} s.")
        return False


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    try:
        from eigenpress.kernels.device import find_gpu
    except ImportError as error:
        print(f"{sys.executable} cannot run the check ({error}). Name another with PYTHON=.")
        return 1
    started, gpu = time.monotonic(), find_gpu()
    if isinstance(gpu, str):
        print(f"There is no GPU to check: {gpu}. Nothing was tested or measured.")
        return 1
    print(f"Checking {gpu.name}")
    pytest = ["pytest", "-q", "--tb=short", "-k", "real_gpu", "--continue-on-collection-errors"]
    tested = passes("Tests", [*pytest, *device_tests()], SECONDS_FOR_TESTS)
    measured = passes(
        "Benchmarks", ["benchmarks.gpu"], SECONDS_IN_ALL - (time.monotonic() - started)
    )
    print(
        f"\nTests {'passed' if tested else 'FAILED'}; benchmarks {'ran' if measured else 'FAILED'}."
    )
    return 0 if tested and measured else 1


if __name__ == "__main__":
    sys.exit(main())
