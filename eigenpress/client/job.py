"""A job on a service, as its owner sees it."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from eigenpress.client import upload
from eigenpress.client.connection import Connection
from eigenpress.client.download import download
from eigenpress.client.folder import Folder
from eigenpress.errors import JobNotFoundError, JobStateError, ServiceError
from eigenpress.images.sources import StrPath, walk
from eigenpress.options import Options
from eigenpress.report import Report, Status

Paths = StrPath | Iterable[StrPath]

_POLL_SECONDS = 1
_REMINDER_SECONDS = 30
_PAGE = 1000


def as_list(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def path_of(job_id: str) -> str:
    return f"jobs/{quote(job_id, safe='')}"


class Job:
    """`record` is the service's last answer about the job. Each method brings it up to date."""

    def __init__(self, connection: Connection, record: dict[str, Any]) -> None:
        self._connection, self.record = connection, record
        self.id: str = record["id"]
        self.options = Options.from_keywords(**record["options"])
        self.page = f"{connection.url}/#{self.id}"
        self._path = path_of(self.id)
        self._not_sent: list[Report] = []

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.state}: {self.succeeded} of {self.total} succeeded>"

    @property
    def state(self) -> str:
        return str(self.record["state"])

    @property
    def total(self) -> int:
        return int(self.record["total"]) + len(self._not_sent)

    @property
    def succeeded(self) -> int:
        return int(self.record["succeeded"])

    @property
    def failed(self) -> int:
        return self._count("failed")

    @property
    def skipped(self) -> int:
        return self._count("skipped")

    def _count(self, status: Status) -> int:
        return int(self.record[status]) + sum(report.status == status for report in self._not_sent)

    def refresh(self) -> Self:
        return self._ask("GET", self._path)

    def cancel(self) -> Self:
        """Stop, and keep what is finished."""
        return self._ask("POST", f"{self._path}/cancel")

    def retry(self) -> Self:
        """Run the failed and cancelled images again."""
        had_ended = self.refresh()._has_ended()
        try:
            return self._ask("POST", f"{self._path}/retry")
        except JobStateError:
            # If it runs again now, the answer to an earlier try was lost.
            if not had_ended or self.refresh()._has_ended():
                raise
            return self

    def delete(self) -> None:
        """Remove the job and all that the service stores for it."""
        with suppress(JobNotFoundError):  # The answer to an earlier try may have been lost.
            self._connection.send(lambda _: None, "DELETE", self._path)

    def wait(self, timeout: float | None = None) -> Self:
        """Return once the job is done or cancelled. After `timeout` seconds, a `ServiceError`."""
        return self._wait_until(self._has_ended, timeout)

    def reports(self, status: Status | None = None) -> Iterator[Report]:
        """The finished images in upload order, then the files that this client did not send."""
        yield from map(Report.from_dict, self._images(**({"status": status} if status else {})))
        yield from (report for report in self._not_sent if status in (None, report.status))

    def download(self, folder: StrPath, reconstructions: bool = True) -> list[Path]:
        """Wait, then save the `.eigp` files, the reconstructions and a table of the reports."""
        images, out = list(self.wait()._images(status="ok", brief=True)), Folder(Path(folder))
        download(self._connection, self._path, images, out, reconstructions)
        if out.renamed:
            self._connection.progress.note(
                f"Other files already had {len(out.renamed):,} of the names, and were kept. "
                f"The new ones are numbered, as in {out.renamed[0]}"
            )
        return list(out.saved.values())

    def fill(self, paths: Paths, exclude: Path | None = None) -> Self:
        """Upload what this open job lacks of `paths`, and seal it. `exclude` is not entered."""
        sources = list(walk(as_list(paths), exclude=exclude))
        if self.record["parts"]:
            # An earlier upload broke off. Its images' names are listed once they have reports.
            self.refresh()._wait_until(lambda: not self.record["pending"], None)
            present = {image["name"] for image in self._images(brief=True)}
            sources = [source for source in sources if source.name not in present]
        together = self.options.together
        sending = upload.Upload(
            self._connection,
            self._path,
            next_part=max(self.record["parts"], default=-1) + 1,
            together=together,
        )
        sending.send(sources)
        self._not_sent = sending.not_sent
        return self._ask("POST", f"{self._path}/seal")

    def _ask(self, method: str, path: str, **request: Any) -> Self:
        self.record = self._connection.json(method, path, **request)
        return self

    def _images(self, **query: Any) -> Iterator[dict[str, Any]]:
        return self._connection.items(f"{self._path}/images", limit=_PAGE, **query)

    def _has_ended(self) -> bool:
        return self.state in ("done", "cancelled")

    def _wait_until(self, is_over: Callable[[], bool], timeout: float | None) -> Self:
        progress, started = self._connection.progress, time.monotonic()
        said, said_at = None, started
        while not is_over():
            seconds: float = _POLL_SECONDS
            if timeout is not None:
                seconds = max(0, min(seconds, started + timeout - time.monotonic()))
            self._ask("GET", self._path, params={"wait": seconds})
            total = self.record["total"]
            progress.stage("Compressing", total - self.record["pending"], total)
            if is_over():
                break
            reason, now = self._reason_for_standstill(), time.monotonic()
            if timeout is not None and now - started >= timeout:
                late = f"job {self.id} is still {self.state} after {timeout:g} s."
                raise ServiceError(f"{late} {reason or ''}".strip())
            if reason and (reason != said or now - said_at >= _REMINDER_SECONDS):
                progress.note(reason)
                said, said_at = reason, now
        return self

    def _reason_for_standstill(self) -> str | None:
        if self.state == "open" and not self.record["pending"]:
            return "The job waits for the rest of its upload. To send that, give its paths again."
        if self.record["workers"] > self.record["workers_starting"]:
            return None
        if self.record["workers"]:
            return "A worker is starting. The first time, it compiles its code."
        kind = "GPU worker" if self.options.device == "gpu" else "worker"
        return f"No {kind} is running, so the job waits. Start one with `eigenpress worker`."
