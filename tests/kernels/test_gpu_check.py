"""`make gpu-check` must not waste its first run on a real GPU."""

import subprocess
import sys

import pytest

from benchmarks import gpu, gpu_check
from tests.standin import real

ABSENT = ["celery", "kombu", "fastapi", "pydantic", "imagecodecs", "obstore", "redis", "pi_heif"]


@pytest.mark.skipif(real.has_gpu(), reason="there is a GPU")
def test_it_says_when_there_is_no_gpu():
    command = [sys.executable, "-m", "benchmarks.gpu_check"]
    done = subprocess.run(command, cwd=gpu_check.ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stdout.startswith("There is no GPU to check")


def test_its_tests_need_no_service_packages():
    arguments = ["--collect-only", "-q", "-p", "no:schemathesis", "-k", "standin"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT})); import benchmarks.gpu, pytest;"
        f"sys.exit(pytest.main({arguments + gpu_check.device_tests()}))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=gpu_check.ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "test_svd.py::test_the_worked_example[standin]" in done.stdout


def test_a_stage_can_fail_or_run_out_of_time(capfd):
    assert gpu_check.passes("Quick", ["timeit", "-n1", "pass"], 60)
    assert not gpu_check.passes("Wrong", ["timeit", "1 / 0"], 60)
    assert not gpu_check.passes("Slow", ["timeit", "import time; time.sleep(60)"], 0.2)
    assert "Slow did not finish" in capfd.readouterr().out


def test_the_benchmarks_run_on_the_stand_in(standin_gpu, monkeypatch, capsys):
    for name in [*ABSENT, "torch"]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr(gpu, "HEIGHT", 256)
    monkeypatch.setattr(gpu, "WIDTH", 272)
    assert gpu.main(["--count", "2"]) == 0
    printed = capsys.readouterr().out
    assert "| cupy.linalg.svd |" in printed
    assert "| decompress to the device |" in printed
