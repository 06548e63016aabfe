"""The examples that docs/mathematics.md points to."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name):
        picture = tmp_path / "picture.png"
        monkeypatch.setenv("MPLBACKEND", "agg")
        monkeypatch.setattr(sys, "argv", [name, str(picture)])
        variables = runpy.run_path(str(EXAMPLES / name))
        variables["plt"].close()
        with Image.open(picture) as drawn:
            assert np.std(drawn.convert("L")) > 20
        return variables

    return run


def test_ranks(run, capsys):
    run("ranks.py")
    assert "rank 20: 20,500 numbers (7.8%), 24.6 dB" in capsys.readouterr().out


def test_spring(run):
    found = run("spring.py")
    assert found["fit"].explained[0] > 0.9
    assert abs(found["agreement"]) > 0.99


def test_eigenfaces(run):
    assert run("eigenfaces.py")["right"] >= 95
