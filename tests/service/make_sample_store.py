"""Writes the sample store of a new layout version. Never run it over one that is committed.

python -m tests.service.make_sample_store
"""

import json
import shutil
import tempfile
from pathlib import Path

from eigenpress.jobs.layout import VERSION
from eigenpress.jobs.stores import open_store
from tests.service.helpers import Job, Traps, photo, wait_until_settled
from tests.support.servers import Service, serving

EXACT = {"max_error": 0, "method": "exact"}


def tiny(seed, trap=None):
    return f"{seed}.png", photo(seed, trap, height=6, width=8)


def main():
    target = Path(__file__).with_name("sample_stores") / f"v{VERSION}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        traps, store = Traps(folder / "traps"), open_store(f"{folder}/data/store")
        with serving(folder, variables=traps.variables) as service:
            files = [tiny(0), tiny(1, "crash"), ("notes.txt", b"words"), ("empty.png", b"")]
            done = Job(service.http, files, headers={"Idempotency-Key": "sample"}, **EXACT)
            done.wait()
            traps.disarm()
            done.do("retry")
            done.wait()
            wait_until_settled(store, done.id)
        with Service(folder, 0) as service:
            done.http = service.http
            cancelled = Job(service.http, [tiny(2)], **EXACT)
            cancelled.do("cancel")
            unsealed = Job(service.http, [], open=True, **EXACT)
            unsealed.put(1, [tiny(3)])
            jobs = {"done": done, "cancelled": cancelled, "open": unsealed}
            expected = {k: {"job": j.status(), "images": j.reports()} for k, j in jobs.items()}
        shutil.copytree(folder / "data/store", target, ignore=shutil.ignore_patterns("workers"))
    target.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
