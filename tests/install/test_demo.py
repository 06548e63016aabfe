import csv
import subprocess
import sys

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
