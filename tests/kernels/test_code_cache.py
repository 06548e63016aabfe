import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eigenpress

ONE_LOOP = """
import logging
import sys
import numpy as np
import eigenpress.library
from eigenpress.kernels.lanes import lanes

FACTOR = int(sys.argv[1])

@lanes(grain=1)
def multiply(lane, numbers):
    numbers[lane] *= FACTOR

logging.basicConfig(level="INFO")
numbers = np.arange(3)
multiply(int(sys.argv[2]), numbers)
print(eigenpress.__file__, numbers.sum(), "numba" in sys.modules)
"""


@pytest.fixture
def run(tmp_path):
    """Run a loop from a read-only copy of the package, as a user with no home.

    Root ignores permissions, so plain files stand where the cache folders would be made.
    """
    package = tmp_path / "eigenpress"
    unwanted = shutil.ignore_patterns("__pycache__", "viewer", "service", "worker", "jobs")
    shutil.copytree(Path(eigenpress.__file__).parent, package, ignore=unwanted)
    (package / "kernels/lanes/__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "script.py").write_text(ONE_LOOP)
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("EIGENPRESS_", "XDG_"))}
    variables |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}

    def run(factor=2, lanes=3, **more):
        command = [sys.executable, tmp_path / "script.py", str(factor), str(lanes)]
        return subprocess.run(command, env=variables | more, capture_output=True, text=True)

    return run


@pytest.fixture
def compiles(run, tmp_path):
    def compiles(factor=2, **variables):
        ran = run(factor, **variables)
        compiled = "Compiling" in ran.stderr
        assert ran.stdout == f"{tmp_path / 'eigenpress/__init__.py'} {3 * factor} {compiled}\n"
        return compiled

    return compiles


def test_loops_are_compiled_once_and_then_run_without_numba(compiles):
    assert [compiles(), compiles()] == [True, False]


def test_a_changed_constant_is_compiled_anew(compiles):
    assert [compiles(2), compiles(5), compiles(2)] == [True, True, False]


def test_damaged_code_is_never_run(compiles, tmp_path):
    chosen = {"EIGENPRESS_CACHE": str(tmp_path / "new" / "folder")}
    assert compiles(**chosen)
    (stored,) = (tmp_path / "new" / "folder").iterdir()
    os.truncate(stored, stored.stat().st_size // 2)
    assert [compiles(**chosen), compiles(**chosen)] == [True, False]


def test_a_temporary_folder_that_others_can_fill_is_not_used(compiles, run, tmp_path):
    folder = tmp_path / f"eigenpress-loops-{os.getuid()}"
    assert compiles()
    folder.chmod(0o777)
    assert compiles()
    assert "set EIGENPRESS_CACHE" in run(factor=5).stderr
    assert len(list(folder.iterdir())) == 1


def test_checked_bounds_are_not_lost_to_the_cache(compiles, run):
    assert compiles()
    assert "multiply raised an exception" in run(lanes=4, NUMBA_BOUNDSCHECK="1").stderr
