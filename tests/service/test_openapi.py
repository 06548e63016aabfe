"""Requests generated from the OpenAPI document get no 500, and answers that it describes."""

import subprocess
import sys

import pytest

from tests.service.helpers import Job, photos
from tests.support.servers import environment

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


@pytest.mark.parametrize("broker_url", ["embedded"], indirect=True)
def test_generated_requests_break_nothing(service, tmp_path):
    finished = Job(service.http, [*photos(2), ("empty.png", b"")])
    finished.wait()
    unsealed = Job(service.http, [], open=True)
    # Random ids would get no further than a 404.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [[operations]]
        include-method = "GET"
        parameters = {{ job_id = "{finished.id}", wait = 0 }}
        [[operations]]
        include-method = ["PUT", "POST"]
        parameters = {{ job_id = "{unsealed.id}" }}
    """)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        *("--checks", f"{CHECKS},response_schema_conformance", "--phases", "coverage,fuzzing"),
        *("--max-examples", "20", "--seed", "1", "--suppress-health-check", "all"),
        *("--request-timeout", "120"),
    ]
    ended = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "passed" in ended.stdout
    assert "Traceback" not in service.output


def test_the_reference_lists_every_route_and_loads_nothing(api):
    page = api.http.get("/docs").text
    assert all(path in page for path in api.http.get("/openapi.json").json()["paths"])
    assert "keep_inputs" in page
    assert "<script" not in page
    assert "//" not in page
