"""What the routes share: the store, the broker, and what has been read from them."""

import math
import time
from collections import OrderedDict
from contextlib import suppress
from threading import Lock
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from eigenpress.errors import JobNotFoundError
from eigenpress.jobs.broker import Broker, queue_for
from eigenpress.jobs.catalog import Catalog
from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.layout import OPEN
from eigenpress.jobs.presence import Presence, live_workers
from eigenpress.jobs.records import DamagedRecordError
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import open_store
from eigenpress.limits import variable_for
from eigenpress.service.problems import BacklogError

_CACHED_IMAGES = 200_000
_IMAGES_A_JOB_COSTS = 100
_TRIM_SECONDS = 1
_WORKERS_SECONDS = 0.5
_BACKLOG_SECONDS = 10


class Backlog(NamedTuple):
    jobs: int
    images: int


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings.store_url)
        self.broker = Broker(settings.broker_url)
        self.stopping = False
        self.previews_asked: dict[str, float] = {}
        self._catalogs: OrderedDict[str, Catalog] = OrderedDict()
        self._lock, self._trimmed_at = Lock(), -math.inf
        self._workers: tuple[float, list[Presence]] = -math.inf, []
        self._backlog = -math.inf, Backlog(0, 0)

    def catalog(self, job_id: str) -> Catalog:
        with self._lock:
            catalog = self._catalogs.pop(job_id, None)
            if catalog is not None:
                self._catalogs[job_id] = catalog
        return catalog or self._remember(Catalog(self.store, job_id))

    def forget(self, job_id: str) -> None:
        with self._lock:
            self._catalogs.pop(job_id, None)

    def offer(self, catalog: Catalog, ticket: Ticket | None) -> None:
        if ticket is not None:
            self.broker.offer(ticket, queue_for(catalog.header))

    def workers(self) -> list[Presence]:
        read_at, workers = self._workers
        if time.monotonic() - read_at > _WORKERS_SECONDS:
            workers = live_workers(self.store, self.settings.lease_seconds)
            self._workers = time.monotonic(), workers
        return workers

    def processes(self) -> int:
        return sum(len(worker.processes) for worker in self.workers())

    def backlog(self) -> Backlog:
        pending = []
        for job_id in {name.partition(".")[0] for name in self.store.names(OPEN)}:
            # One job's damaged record must not keep everyone's new work out.
            with suppress(JobNotFoundError, DamagedRecordError):
                pending.append(self.catalog(job_id).progress().pending)
        backlog = Backlog(sum(map(bool, pending)), sum(pending))
        self._backlog = time.monotonic(), backlog
        return backlog

    def check_room(self, new_job: bool) -> None:
        """Counting is slow, so between counts this adds what it admits and assumes none left."""
        counted_at, estimate = self._backlog
        if self._excess(estimate, new_job) or time.monotonic() - counted_at > _BACKLOG_SECONDS:
            estimate = self.backlog()
        if excess := self._excess(estimate, new_job):
            raise BacklogError(f"the backlog is at its limit of {excess}")

    def note_admitted(self, jobs: int, images: int) -> None:
        with self._lock:
            counted_at, backlog = self._backlog
            self._backlog = counted_at, Backlog(backlog.jobs + jobs, backlog.images + images)

    def _excess(self, backlog: Backlog, new_job: bool) -> str | None:
        for what, amount in (("jobs", backlog.jobs if new_job else 0), ("images", backlog.images)):
            if amount >= (limit := getattr(self.settings, f"max_backlog_{what}")):
                return f"{limit:,} {what} ({variable_for(f'max_backlog_{what}')})"
        return None

    def _remember(self, catalog: Catalog) -> Catalog:
        with self._lock:
            catalog = self._catalogs.setdefault(catalog.header.id, catalog)
            if time.monotonic() - self._trimmed_at > _TRIM_SECONDS:
                self._trimmed_at = time.monotonic()
                held = sum(map(_cost, self._catalogs.values()))
                while held > _CACHED_IMAGES and len(self._catalogs) > 1:
                    held -= _cost(self._catalogs.popitem(last=False)[1])
        return catalog


def _cost(catalog: Catalog) -> int:
    return _IMAGES_A_JOB_COSTS + catalog.images_logged


async def _context_of(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context_of)]
