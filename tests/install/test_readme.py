"""Runs the examples of the README and the client's page in order, as a reader would."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig

import pytest

from eigenpress import Client
from tests.support.servers import environment, serving

SHOWN_URL = "http://127.0.0.1:8000"
BLOCK = re.compile(r"^```(python|sh|bash|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?((?:\w+=\S* +)*(?:\w+=\$\()?(?:eigenpress|curl) .*)", re.MULTILINE)
NEVER_ENDS = re.compile(r"eigenpress ((?:serve|worker)\b.*)")
# An HTTP error must fail the line, also where curl is first in a pipe.
STRICT_SHELL = 'set -eo pipefail; curl() { command curl --fail "$@"; }; '


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as service:
        yield service


def examples_in(page, service):
    return BLOCK.findall(page.read_text("utf-8").replace(SHOWN_URL, service.url))


def run(command, home, service, **variables):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    variables = environment({"PATH": path} | variables, url=service.url)
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", ["README.md", "docs/client.md"])
def test_the_python_examples_run(page, checkout, home, service):
    blocks = [
        text for language, text in examples_in(checkout / page, service) if language == "python"
    ]
    for block in blocks:
        compile(block, page, "exec")
    without_a_gpu = [block for block in blocks if "cupy" not in block]
    assert without_a_gpu
    run([sys.executable, "-c", "\n".join(without_a_gpu)], home, service)


@pytest.mark.parametrize("page", ["README.md", "docs/client.md"])
def test_the_commands_run(page, checkout, home, service):
    blocks = [
        text for language, text in examples_in(checkout / page, service) if language != "python"
    ]
    lines = COMMAND.findall("".join(blocks).replace("\\\n", " "))
    assert lines
    with Client(service.url) as client:
        for line in lines:
            if server := NEVER_ENDS.search(line):
                # Unknown flags are refused before --help is answered.
                line = shlex.join(["eigenpress", *shlex.split(server[1], comments=True), "--help"])
            newest = next(client.jobs(), None)
            run(
                ["bash", "-c", STRICT_SHELL + line],
                home,
                service,
                JOB=newest.wait().id if newest else "",
            )
