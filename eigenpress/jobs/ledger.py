"""A job's log together with its commits: what is finished, and what still waits."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Self

from eigenpress.jobs.layout import Unit
from eigenpress.jobs.log import JobLog
from eigenpress.jobs.records import Commit, ImageId, Progress, State, Summary
from eigenpress.jobs.stores import Store
from eigenpress.report import Status


class Row(NamedTuple):
    id: ImageId
    status: Status
    psnr: float
    """Infinite when there is none."""


@dataclass(frozen=True, slots=True)
class Tally:
    """The little that is kept in memory of a commit."""

    at: datetime
    pack: str | None
    split: bool
    rows: tuple[Row, ...]
    succeeded: int
    source_bytes: int
    compressed_bytes: int
    saved_bytes: int
    larger: int
    worst_psnr: float

    @classmethod
    def of(cls, commit: Commit) -> Self:
        rows = tuple(
            Row(o.id, o.report["status"], math.inf if (p := o.report["psnr"]) is None else p)
            for o in commit.outcomes
        )
        reports = [o.report for o in commit.outcomes if o.report["status"] == "ok"]
        savings = [report["source_bytes"] - report["compressed_bytes"] for report in reports]
        return cls(
            commit.at,
            commit.pack,
            commit.split,
            rows,
            succeeded=len(reports),
            source_bytes=sum(report["source_bytes"] for report in reports),
            compressed_bytes=sum(report["compressed_bytes"] for report in reports),
            saved_bytes=sum(saving for saving in savings if saving > 0),
            larger=sum(saving <= 0 for saving in savings),
            worst_psnr=min((row.psnr for row in rows), default=math.inf),
        )


class Ledger(JobLog):
    """Each commit is read once, so the cost of a refresh follows what has changed."""

    def __init__(self, store: Store, job_id: str) -> None:
        super().__init__(store, job_id)
        self.tallies: dict[Unit, Tally] = {}
        self.waiting: set[Unit] = set()
        self._events_counted = 0
        self._progress: tuple[tuple[int, int], Progress] | None = None

    def read_commits(self) -> None:
        with self.lock:
            self.refresh()
            self.waiting.update(self.batches(self._events_counted))
            self._events_counted = len(self.events)
            if not self.waiting:
                return
            first = min(self.waiting, key=lambda unit: unit[:2])
            names = self.store.names(self.keys["commits"], after=str(Unit(*first[:2]))[:-1])
            new = [unit for unit in map(Unit.parse, names) if unit not in self.tallies]
            # A batch of a part that came after the log was read is left for next time.
            new = [unit for unit in new if unit.event < len(self.events)]
            for unit, tally in zip(new, self.store.each(self._read_tally, new), strict=True):
                self.tallies[unit] = tally
                self.waiting.discard(unit)
                if tally.split:
                    self.waiting.update(set(self.singles(unit)) - self.tallies.keys())
            if start := self.round_start:
                self.waiting = {unit for unit in self.waiting if unit.event >= start}

    def progress(self) -> Progress:
        with self.lock:
            if self._events_counted == 0 and (summary := self._valid_summary()):
                self.check_exists()
                return summary.progress
            self.read_commits()
            version = len(self.events), len(self.tallies)
            if not self._progress or self._progress[0] != version:
                self._progress = version, self._add_up()
            progress = self._progress[1]
            if progress.state == "queued" and self.store.names(self.keys["claims"], limit=1):
                return progress.model_copy(update={"state": "running"})
            return progress

    def fence(self) -> None:
        """Commit nothing for a cancelled job's batches in hand, so that its figures are final."""
        with self.lock:
            self.read_commits()
            if not self.cancelled:
                return
            # Workers claim and then read the log, so an unclaimed batch can no longer start.
            claimed = set(map(Unit.parse, self.store.names(self.keys["claims"])))
            for unit in claimed & self.waiting:
                self.store.create(self.keys.commit(unit), Commit(at=datetime.now(UTC)).dump())
            self.read_commits()

    def _read_tally(self, unit: Unit) -> Tally:
        return Tally.of(Commit.load(self.store, self.keys.commit(unit)))

    def _valid_summary(self) -> Summary | None:
        summary = Summary.find(self.store, self.keys.summary)
        return None if not summary or self.store.stat(self.keys.event(summary.events)) else summary

    def _add_up(self) -> Progress:
        parts = [event for event in self.events if event.kind == "part"]
        tallies, start = self.tallies.values(), self.round_start
        # A retry takes over all that had failed before it.
        current = [tally for unit, tally in self.tallies.items() if unit.event >= start]
        total = self.images_logged
        succeeded = sum(tally.succeeded for tally in tallies)
        failed = sum(part.failed for part in parts)
        failed += sum(len(tally.rows) - tally.succeeded for tally in current)
        skipped = sum(part.skipped for part in parts)
        unfinished = total - succeeded - failed - skipped
        worst = min((tally.worst_psnr for tally in tallies), default=math.inf)
        return Progress(
            name=next((part.name for part in parts if part.name), ""),
            state=self._state(started=bool(current)),
            updated=max([self.events[-1].at, *(tally.at for tally in current)]),
            parts=sorted(part.part for part in parts if part.part is not None),
            total=total,
            succeeded=succeeded,
            failed=failed,
            skipped=skipped,
            cancelled=unfinished if self.cancelled else 0,
            pending=0 if self.cancelled else unfinished,
            source_bytes=sum(tally.source_bytes for tally in tallies),
            compressed_bytes=sum(tally.compressed_bytes for tally in tallies),
            saved_bytes=sum(tally.saved_bytes for tally in tallies),
            larger=sum(tally.larger for tally in tallies),
            worst_psnr=worst if math.isfinite(worst) else None,
        )

    def _state(self, started: bool) -> State:
        if self.cancelled:
            return "cancelled"
        if not self.sealed:
            return "open"
        if not self.waiting:
            return "done"
        return "running" if started else "queued"
