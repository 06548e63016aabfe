import csv
import os
import runpy
import subprocess
import sys

import pytest

from tests.support.servers import environment


def test_the_demo_brings_back_every_photo_at_its_target(checkout, tmp_path):
    command = [sys.executable, checkout / "examples" / "demo.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = tmp_path / "demo-output" / "results"
    with (results / "report.csv").open(encoding="utf-8-sig") as file:
        reports = list(csv.DictReader(file))
    assert len(reports) == 7
    for report in reports:
        assert float(report["psnr"]) >= 38
        assert (results / f"{report['name']}.eigp").stat().st_size < int(report["source_bytes"])
        assert report["name"] in done.stdout


def test_a_service_that_cannot_start_ends_the_demo_with_the_cause(checkout, tmp_path):
    command = [sys.executable, checkout / "examples" / "demo.py"]
    variables = environment(lease_seconds="soon")
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 1
    assert "the service did not start" in done.stderr
    assert "EIGENPRESS_LEASE_SECONDS" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_demo_gives_up_on_a_job_that_no_worker_takes(checkout, tmp_path, monkeypatch):
    main = runpy.run_path(checkout / "examples" / "demo.py")["main"]
    monkeypatch.setitem(main.__globals__, "MOST_SECONDS", 0.2)
    variables = environment(workers=0)
    for name in set(os.environ) - set(variables):
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=r"still queued after 0\.2 s\. No worker is running"):
        main(tmp_path)
