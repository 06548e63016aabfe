"""Finding, from the store alone, the work that no live worker has and no message names."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from eigenpress.errors import JobNotFoundError, StoreError
from eigenpress.jobs import changes, layout
from eigenpress.jobs.broker import Broker, queue_for
from eigenpress.jobs.claims import Ticket, attempts_by_unit
from eigenpress.jobs.cleanup import purge, settle
from eigenpress.jobs.layout import OPEN, OWNERS, WORKERS, JobKeys
from eigenpress.jobs.ledger import Ledger
from eigenpress.jobs.presence import live_workers, presence_key
from eigenpress.jobs.records import DamagedRecordError
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import Store

log = logging.getLogger(__name__)

# Sweeping twice is harmless, so a second worker stands by; more would only load the store.
_SWEEPERS = 2
_UPLOAD_LEASES = 4
_FORGET_WORKER_LEASES = 20
_LONGEST_BACK_OFF_LEASES = 40
_LONGEST_RETENTION_PAUSE = 600


@dataclass
class _Wait:
    """A ticket that was due at an earlier sweep too."""

    until: float
    seconds: float


class Sweep:
    def __init__(self, store: Store, broker: Broker, settings: Settings, worker: str) -> None:
        self._store, self._broker, self._settings, self._worker = store, broker, settings, worker
        self._lease = settings.lease_seconds
        self._ledgers: dict[str, Ledger] = {}
        self._waits: dict[Ticket, _Wait] = {}
        self._next_expiry = -math.inf

    def run(self) -> None:
        store = self._store
        workers = live_workers(store, self._lease)
        if sum(worker.name < self._worker for worker in workers) >= _SWEEPERS:
            return
        now, vouched = store.now(), {claim for worker in workers for claim in worker.claims}
        ages: dict[str, dict[str, float]] = defaultdict(dict)
        for name, stat in store.stats(OPEN).items():
            job, _, reason = name.partition(".")
            ages[job][reason] = now - stat.modified
        self._ledgers = {job: ledger for job, ledger in self._ledgers.items() if job in ages}
        found = store.each(lambda job: self._visit(job, ages[job], now, vouched), list(ages))
        for name, stat in store.stats(WORKERS).items():
            if now - stat.modified > _FORGET_WORKER_LEASES * self._lease:
                store.delete(presence_key(name))
        self._expire(now)
        self._offer([ticket for tickets in found for ticket in tickets])

    def _visit(
        self, job: str, marker_ages: dict[str, float], now: float, vouched: set[str]
    ) -> list[Ticket]:
        try:
            try:
                ledger = self._ledgers[job] = self._ledgers.get(job) or Ledger(self._store, job)
                ledger.read_commits()
            except JobNotFoundError:
                self._clear(JobKeys(job), marker_ages)
                return []
            if ledger.cancelled or (ledger.sealed and not ledger.waiting):
                self._settle(ledger, marker_ages)
            elif ledger.waiting:
                return list(self._due(ledger, now, vouched))
        except (StoreError, JobNotFoundError, ValueError) as error:
            # One job with a damaged record must not stop the sweep of the others.
            log.warning("job %s: not swept: %s", job, error)
        return []

    def _clear(self, keys: JobKeys, marker_ages: dict[str, float]) -> None:
        """The job was deleted, or its upload is under way or broke off."""
        patience = self._lease * (1 if "deleted" in marker_ages else _UPLOAD_LEASES)
        if min(marker_ages.values()) > patience and purge(self._store, keys):
            for reason in marker_ages:
                self._store.delete(keys.marker(reason))
            log.info("job %s: cleared away", keys.id)

    def _settle(self, ledger: Ledger, marker_ages: dict[str, float]) -> None:
        if events := settle(ledger):
            for reason, age in marker_ages.items():
                # Any other marker is that of a retry or a delete that may be about to happen.
                if (
                    reason.isdecimal() and int(reason) < events
                ) or age > self._lease * _UPLOAD_LEASES:
                    self._store.delete(ledger.keys.marker(reason))

    def _due(self, ledger: Ledger, now: float, vouched: set[str]) -> Iterator[Ticket]:
        """The tickets that ought to be in a queue."""
        attempts = attempts_by_unit(self._store, ledger.keys)
        for unit in ledger.waiting:
            if unit in attempts:
                last = attempts[unit][-1]
                ticket = Ticket(ledger.header.id, unit, last.number)
                lapsed = now - last.claimed_at > self._lease and ticket.claim not in vouched
                if last.ending or lapsed:
                    yield ticket.next_attempt()
            elif (earlier := ledger.before(unit)) not in ledger.waiting or earlier in attempts:
                yield Ticket(ledger.header.id, unit)

    def _offer(self, due: list[Ticket]) -> None:
        now, earlier = time.monotonic(), self._waits
        self._waits = {t: earlier.get(t) or _Wait(now + self._lease, self._lease) for t in due}
        by_queue = defaultdict(list)
        for ticket in due:
            by_queue[queue_for(self._ledgers[ticket.job].header)].append(ticket)
        for queue, tickets in by_queue.items():
            # A queue with fewer messages than there are waiting tickets has lost some.
            lost = self._broker.length(queue) < sum(ticket in earlier for ticket in tickets)
            for ticket in tickets:
                wait = self._waits[ticket]
                if (lost or now > wait.until) if ticket in earlier else ticket.attempt > 0:
                    log.info("job %s batch %s: attempt %d is queued by the sweep", *ticket)
                    self._broker.offer(ticket, queue)
                    wait.seconds = min(2 * wait.seconds, _LONGEST_BACK_OFF_LEASES * self._lease)
                    wait.until = now + wait.seconds

    def _expire(self, now: float) -> None:
        """Delete the jobs in which nothing has happened for the retention time, if one is set."""
        retention = self._settings.retention_days * 86_400
        if math.isinf(retention) or time.monotonic() < self._next_expiry:
            return
        self._next_expiry = time.monotonic() + min(retention / 10, _LONGEST_RETENTION_PAUSE)
        for name, stat in self._store.stats(OWNERS).items():
            if now - stat.modified > retention:
                with suppress(JobNotFoundError, DamagedRecordError):
                    ledger = Ledger(self._store, layout.listed_job(name))
                    progress = ledger.progress()
                    if (
                        not progress.pending
                        and time.time() - progress.updated.timestamp() > retention
                    ):
                        changes.delete(ledger)
                        log.info("job %s: deleted, past the retention time", ledger.header.id)
