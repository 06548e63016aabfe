import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eigenpress

ONE_LOOP = """
import logging
import numpy as np
import eigenpress.library
from eigenpress.kernels.lanes import lanes

@lanes(grain=1)
def double(lane, numbers):
    numbers[lane] *= 2

logging.basicConfig(level="INFO")
numbers = np.arange(3)
double(3, numbers)
print(eigenpress.__file__, numbers.sum())
"""


@pytest.fixture
def compiles(tmp_path):
    """Run a loop from a copy of the package, and say whether it had to be compiled.

    Root ignores permissions, so plain files stand where the cache folders would be made.
    """
    package = tmp_path / "eigenpress"
    unwanted = shutil.ignore_patterns("__pycache__", "viewer", "service", "worker", "jobs")
    shutil.copytree(Path(eigenpress.__file__).parent, package, ignore=unwanted)
    (package / "kernels/lanes/__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "script.py").write_text(ONE_LOOP)
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    variables |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}

    def compiles():
        command = [sys.executable, tmp_path / "script.py"]
        ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
        assert ran.stdout == f"{package / '__init__.py'} 6\n"
        return "Compiling" in ran.stderr

    return compiles


def test_loops_are_compiled_only_once(compiles):
    assert [compiles(), compiles()] == [True, False]


def test_a_temporary_folder_that_others_can_fill_is_not_used(compiles, tmp_path):
    folder = tmp_path / f"eigenpress-loops-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert compiles()
    assert not any(folder.iterdir())
