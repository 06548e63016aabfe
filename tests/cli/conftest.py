import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from eigenpress.cli.main import main
from eigenpress.whole import write_whole
from tests.images.making import saved, scene


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def reports(self):
        return {each["name"]: each for each in map(json.loads, self.out.splitlines())}

    @property
    def statuses(self):
        return {name: report["status"] for name, report in self.reports.items()}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["eigenpress", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def put(run):
    """Write a file; by default a small photo in the format that its name says."""

    def put(name, data=None, seed=0):
        format = "JPEG" if name.endswith(".jpg") else "PNG"
        photo = saved(scene(seed=seed, height=96, width=128), format)
        write_whole(Path(name), photo if data is None else data)

    return put


@pytest.fixture
def files_in():
    def files_in(folder):
        found = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
        return sorted(path.relative_to(folder).as_posix() for path in found)

    return files_in
