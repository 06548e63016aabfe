"""The entry point: starting jobs and finding them again."""

import os
import secrets
from collections.abc import Iterator
from typing import Any, Self

from eigenpress.client.connection import Connection
from eigenpress.client.job import Job, Paths, as_list, path_of
from eigenpress.client.progress import PlainLines, Progress
from eigenpress.errors import OptionError
from eigenpress.images.sources import walk
from eigenpress.limits import variable_for
from eigenpress.options import Options

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """A connection to a service.

    `url` and `api_key` default to `EIGENPRESS_URL` and `EIGENPRESS_API_KEY`. `timeout` bounds the
    silence within one request, and `patience` how long a failing request is sent again.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        patience: float = 300,
        progress: Progress | None = None,
    ) -> None:
        self._connection = Connection(
            url or os.environ.get(variable_for("url")) or DEFAULT_URL,
            api_key or os.environ.get(variable_for("api_key")),
            timeout,
            patience,
            progress or PlainLines(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def submit(self, paths: Paths, **options: Any) -> Job:
        """Upload files, folders and ZIPs as one job. It takes the options of `open_job`."""
        paths = as_list(paths)
        walk(paths)  # A wrong path is refused before there is a job.
        return self.open_job(**options).fill(paths)

    def open_job(
        self,
        *,
        keep_inputs: bool = True,
        reconstructions: bool = True,
        **options: Any,
    ) -> Job:
        """An empty job, for `Job.fill`. The other options are those of `compress`."""
        fields = Options.from_keywords(**options).to_dict() | {
            "open": True,
            "keep_inputs": keep_inputs,
            "reconstructions": reconstructions,
        }
        once = {"Idempotency-Key": secrets.token_hex()}
        return Job(
            self._connection, self._connection.json("POST", "jobs", data=fields, headers=once)
        )

    def job(self, job_id: str) -> Job:
        """Reattach to a job."""
        if not job_id.strip("."):
            raise OptionError(f"{job_id!r} is not a job's id")
        return Job(self._connection, self._connection.json("GET", path_of(job_id)))

    def jobs(self) -> Iterator[Job]:
        """The caller's jobs, newest first."""
        return (Job(self._connection, record) for record in self._connection.items("jobs"))
