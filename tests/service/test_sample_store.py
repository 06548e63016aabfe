"""A store that an earlier release wrote opens whole, and its unfinished jobs go on."""

import json
import shutil
from pathlib import Path

import numpy as np

import eigenpress
from tests.service.helpers import opened, pixels
from tests.support.programs import wait_for
from tests.support.servers import serving

SAMPLE = Path(__file__).with_name("sample_stores") / "v1"


def test_version_1(tmp_path):
    expected = json.loads(SAMPLE.with_suffix(".json").read_text())
    urls = {state: f"/v1/jobs/{each['job']['id']}" for state, each in expected.items()}
    shutil.copytree(SAMPLE, tmp_path / "data/store")
    with serving(tmp_path, lease_seconds=2) as service:
        http = service.http
        listed = http.get("/v1/jobs").json()["items"]
        assert [job["state"] for job in listed] == ["open", "cancelled", "done"]
        for job in listed[1:]:
            stored = expected[job["state"]]
            fields = [field for field in stored["job"] if not field.startswith("workers")]
            assert [job[field] for field in fields] == [stored["job"][field] for field in fields]
            reports = http.get(f"{urls[job['state']]}/images").json()["items"]
            for found, wanted in zip(reports, stored["images"], strict=True):
                assert {field: found[field] for field in wanted} == wanted

        http.post(f"{urls['cancelled']}/retry")
        http.post(f"{urls['open']}/seal")
        wait_for(lambda: all(http.get(url).json()["state"] == "done" for url in urls.values()))
        for seed, (state, n) in enumerate(
            [("done", 0), ("done", 1), ("cancelled", 0), ("open", 0)]
        ):
            image, wanted = f"{urls[state]}/images/{n}", pixels(seed, height=6, width=8)
            assert np.array_equal(opened(http.get(f"{image}/reconstruction").content), wanted)
            assert np.array_equal(
                eigenpress.decompress(http.get(f"{image}/compressed").content), wanted
            )
