"""What a process does with a message."""

from collections import deque
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from eigenpress.errors import JobNotFoundError, StoreError
from eigenpress.jobs.broker import BATCH_TASK, Broker, BrokerError, ticket_from
from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.log import JobLog
from eigenpress.jobs.previews import PreviewRequest
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import open_store
from eigenpress.kernels.lanes.threads import usable_cores
from eigenpress.worker.batch import Batch
from eigenpress.worker.pipeline import Pipeline
from eigenpress.worker.previews import make_preview
from eigenpress.worker.watch import Hold, Link, Watch

_PREVIEW_ALLOWANCES = 8


class Runner:
    def __init__(
        self, link: Link, settings: Settings, queues: list[str], threads: int, on_gpu: bool
    ) -> None:
        self.broker = Broker(settings.broker_url)
        self.pipeline = Pipeline(link, settings)
        self.stopping = False
        self._link, self._settings = link, settings
        self._queues, self._threads, self._on_gpu = deque(queues), threads, on_gpu
        self._store = open_store(settings.store_url)
        self._job = lru_cache(64)(partial(JobLog, self._store))
        self._next_message: tuple[str, list[Any]] | None = None

    def handle(self, task: str, arguments: list[Any]) -> None:
        """Any error but the store's is left to end the process, which may be in any state."""
        self._next_message = task, arguments
        while self._next_message and not self.stopping:
            (task, arguments), self._next_message = self._next_message, None
            try:
                if task == BATCH_TASK:
                    self._run(ticket_from(*arguments))
                else:
                    self._preview(*arguments)
            except StoreError as error:
                self.pipeline.pause_after(error, arguments[0])
                self.pipeline.wait_for_commits()
                self._link.tell(Watch.give_back)

    def _run(self, ticket: Ticket) -> None:
        # A second attempt runs alone, so that a crash can be blamed on it.
        if ticket.attempt:
            self.pipeline.wait_for_commits()
        if (batch := self._claim(ticket)) is None:
            return
        options = batch.job.header.options
        shares = self._on_gpu and ticket.attempt == 0 and not options["together"]
        more = partial(self._claim_alike, options) if shares else None
        # Nothing of its job is left for the other cores to take.
        threads = self._threads if batch.job.after(ticket.unit) else usable_cores()
        device = options["device"] if self._on_gpu else "cpu"
        self.pipeline.run(batch, more, threads, options | {"device": device})

    def _claim(self, ticket: Ticket) -> Batch | None:
        try:
            batch = Batch(self._job(ticket.job), ticket, self.broker)
        except JobNotFoundError:
            return None
        if not batch.claim():
            return None
        self._link.tell(Watch.hold, batch.hold, self._settings.hang_seconds)
        with self._link.at_store(batch.hold):
            if batch.prepare():
                return batch
        self._link.tell(Watch.release, batch.hold, batch.counts)
        return None

    def _claim_alike(self, options: dict[str, Any]) -> Batch | None:
        """The next queued batch, if it can share the device with those in hand."""
        while not self.stopping and (message := self._take()):
            ticket = ticket_from(*message[1]) if message[0] == BATCH_TASK else None
            with suppress(JobNotFoundError):
                if not ticket or ticket.attempt or self._job(ticket.job).header.options != options:
                    self._next_message = message
                    return None
                if batch := self._claim(ticket):
                    return batch
        return None

    def _take(self) -> tuple[str, list[Any]] | None:
        self._queues.rotate()
        with suppress(BrokerError):
            return next(filter(None, map(self.broker.take, self._queues)), None)
        return None

    def _preview(self, job: str, request: dict[str, Any]) -> None:
        hold = Hold(None, "")
        self._link.tell(Watch.hold, hold, _PREVIEW_ALLOWANCES * self._settings.hang_seconds)
        wanted = PreviewRequest.model_validate(request)
        make_preview(self._store, JobKeys(job), wanted, self._settings.limits)
        self._link.tell(Watch.release, hold, {})
