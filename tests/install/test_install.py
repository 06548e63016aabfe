"""The package as users get it. Dependencies are borrowed from this environment, with no network."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx
import pytest

import eigenpress
from eigenpress.viewer.assets import assets
from tests.support.programs import Program
from tests.support.servers import environment, program_path

PACKAGES = ("eigenpress", "kernels", "service", "worker")


def run(*command, cwd):
    variables = environment({"PYTHONPATH": ""})
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(checkout, tmp_path_factory):
    """A repository of the working tree, so that the test sees what is not yet committed."""
    git, folder = program_path("git"), tmp_path_factory.mktemp("clone")
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run(git, "init", cwd=folder)
    run(git, f"--work-tree={checkout}", "add", "--all", cwd=folder)
    run(git, *identity, "commit", "--no-gpg-sign", "--no-verify", "--message=All", cwd=folder)
    run(git, "checkout", ".", cwd=folder)
    return folder


def wheel_of(clone):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=clone)
    (wheel,) = clone.glob("dist/*.whl")
    return wheel


def git_url_of(clone):
    return f"git+{clone.as_uri()}"


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    # A path that is named this way lends its packages, but not its link to the checkout.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = (
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--no-compile",
        "--ignore-installed",
    )
    run(folder / "bin" / "python", "-m", "pip", "install", *flags, requirement, cwd=folder)
    return site / "eigenpress"


def lend_compiled_loops(checkout, package):
    ours, theirs = checkout / "kernels" / "lanes", package / "kernels" / "lanes"
    (theirs / "__pycache__").mkdir(exist_ok=True)
    for cached in ours.glob("__pycache__/*.loop"):
        shutil.copy(cached, theirs / "__pycache__")


def files_of(clone):
    """Where each file of the source must be, inside the installed package."""
    listed = run("git", "ls-files", "-z", *PACKAGES, cwd=clone).split("\0")
    return {name.removeprefix("eigenpress/") for name in listed if name}


@pytest.mark.parametrize("requirement_of", [wheel_of, git_url_of])
def test_compress_and_serve_work_outside_the_checkout(requirement_of, clone, checkout, home):
    package = install(requirement_of(clone), home / "env")
    python, program = (home / "env" / "bin" / name for name in ("python", "eigenpress"))
    assert {name for name in files_of(clone) if not (package / name).exists()} == set()
    where = run(python, "-c", "import eigenpress.kernels as k; print(k.__file__)", cwd=home)
    assert where.startswith(str(package))
    lend_compiled_loops(checkout, package)

    flags = ("--psnr", "34", "--json", "--report", "report.html")
    assert (
        json.loads(run(program, "compress", "photo.jpg", "-o", "out", *flags, cwd=home))["psnr"]
        >= 34
    )
    assert eigenpress.decompress(home / "out" / "photo.jpg.eigp").shape == (300, 451, 3)
    assert "photo.jpg" in (home / "report.html").read_text("utf-8")

    command = [program, "serve", "--port", 0, "--workers", 1]
    with Program(command, home / "serve.log", environment({"PYTHONPATH": ""})) as server:
        url = server.wait_until(lambda: re.search(r"is at (\S+)\n", server.output))[1]
        run(program, "submit", "photo.jpg", "-o", "served", "--url", url, cwd=home)
        with httpx.Client(base_url=url, trust_env=False) as http:
            assert http.get("/").text == assets()["index.html"]
            assert {name: http.get(f"/static/{name}").text for name in assets()} == assets()
    assert eigenpress.decompress(home / "served" / "photo.jpg.eigp").shape == (300, 451, 3)
