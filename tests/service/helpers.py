"""Made-up photos, and the steps that most tests of the service share."""

import io
import os
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

import eigenpress
from tests.support.programs import wait_for

ROOT = Path(__file__).parents[2]


def pixels(seed=0, height=48, width=64):
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(30, 226, (5, 6, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return (smooth + rng.normal(0, 3, smooth.shape)).clip(0, 255).astype(np.uint8)


def saved(array, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, format, **options)
    return file.getvalue()


def photo(seed=0, trap=None, **size):
    return saved(pixels(seed, **size)) + (f"TRAP:{trap}".encode() if trap else b"")


def photos(count, first=0, **size):
    return [(f"{seed}.png", photo(seed, **size)) for seed in range(first, first + count)]


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in entries:
            archive.writestr(name, data)
    return file.getvalue()


def opened(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def psnr(original, decoded):
    return 10 * np.log10(255**2 / np.mean((original.astype(float) - decoded) ** 2))


def form(files):
    return [("files", file) for file in files]


def post(http, files, headers=None, **fields):
    return http.post("/v1/jobs", files=form(files), data=fields, headers=headers)


def assert_problem(response, status, words=""):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert words in response.json()["detail"]


class Job:
    def __init__(self, http, files, **fields):
        response = post(http, files, **fields)
        assert response.status_code == 202, response.text
        self.http, self.id, self.accepted = http, response.json()["id"], response.json()
        self.url = f"/v1/jobs/{self.id}"

    def get(self, path="", **params):
        return self.http.get(self.url + path, params=params)

    def do(self, action):
        return self.http.post(f"{self.url}/{action}")

    def put(self, part, files):
        return self.http.put(f"{self.url}/parts/{part}", files=form(files))

    def delete(self):
        return self.http.delete(self.url)

    def status(self, **params):
        return self.get(**params).raise_for_status().json()

    def wait(self):
        wait_for(lambda: self.status(wait=5)["state"] in ("done", "cancelled"), "the job")
        return self.status()

    def reports(self, **params):
        return self.get("/images", limit=1000, **params).raise_for_status().json()["items"]

    def archive(self, **params):
        return zipfile.ZipFile(io.BytesIO(self.get("/archive", **params).content))

    def assert_whole(self, files, failed=()):
        """Every image has one result, which decodes to that image as closely as it says."""
        status = self.wait()
        assert (status["succeeded"], status["failed"]) == (len(files) - len(failed), len(failed))
        reports, archive = self.reports(), self.archive()
        assert [report["name"] for report in reports] == [name for name, _ in files]
        for report, (name, data) in zip(reports, files, strict=True):
            assert report["status"] == ("failed" if name in failed else "ok")
            if name not in failed:
                compressed = archive.read(f"compressed/{report['files']['compressed']}")
                decoded = eigenpress.decompress(compressed, member=report["member"])
                error = np.linalg.norm(opened(data).astype(float) - decoded)
                assert np.isclose(error, report["frobenius_error"], rtol=1e-3)
                rebuilt = archive.read(f"reconstructions/{report['files']['reconstruction']}")
                assert np.array_equal(opened(rebuilt), decoded)
        return reports


class Traps:
    """The test's side of tests/support/traps."""

    def __init__(self, folder):
        self._folder = folder
        folder.mkdir()
        path = os.pathsep.join(map(str, (ROOT / "tests/support/traps", ROOT)))
        self.variables = {"PYTHONPATH": path, "TRAP_FOLDER": str(folder)}

    def traces(self, trap):
        return [path.suffix[1:] for path in self._folder.glob(f"{trap}.*")]

    def wait_for(self, trap, count=1):
        """The ids of the processes that it has caught."""
        wait_for(lambda: len(self.traces(trap)) >= count, f"the {trap} trap")
        return [int(pid) for pid in self.traces(trap)]

    def disarm(self):
        (self._folder / "disarmed").touch()


def traces_of(store, job_id):
    """Every object that names the job, in its key or, outside jobs' folders, in its bytes."""
    keys = [f"{top}/{path}" for top in ("jobs", "open", "owners") for path in store.stats(top)]
    requests = [f"requests/{name}" for name in store.names("requests")]
    return [key for key in keys if job_id in key] + [
        key for key in requests if job_id.encode() in (store.read(key) or b"")
    ]


def wait_until_settled(store, job_id):
    wait_for(lambda: not any(job_id in name for name in store.names("open")), "the sweep")
