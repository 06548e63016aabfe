"""One attempt at a batch: claiming it, fetching its inputs, and committing its results."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from eigenpress.errors import ImageError, JobNotFoundError
from eigenpress.jobs import claims
from eigenpress.jobs.broker import Broker, queue_for
from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.cleanup import undo_late_write
from eigenpress.jobs.log import JobLog, job_exists
from eigenpress.jobs.records import Commit, FileKind, ImageId, Item, Manifest, Outcome
from eigenpress.jobs.stores.base import Span, Store
from eigenpress.report import Problem, Report
from eigenpress.worker.watch import Counts, Hold

log = logging.getLogger(__name__)

# A batch that runs late is only split, and each image then gets its own time in full. So its wait
# can be short: by default 25 seconds, which start again whenever an image is finished.
_MOST_EARNED_IF_DIVISIBLE = 2 / 3

_FAILURES = {
    "crashed": Problem("crashed", "the image crashed its worker process three times"),
    "hung": Problem("timed_out", "the image ran past its time limit three times"),
}


class Output(NamedTuple):
    """What one image gave."""

    report: Report
    files: dict[FileKind, bytes]
    suffix: str = ""


@dataclass
class Batch:
    job: JobLog
    ticket: Ticket
    broker: Broker
    strikes: int = 0
    allowances: float = 0
    """Time that it has earned, and that the supervisor has not been told of."""
    earned: float = 0
    items: list[Item] = field(default_factory=list)
    counts: Counts = field(default_factory=lambda: defaultdict(float))
    _sources: dict[ImageId, bytes] = field(default_factory=dict)

    @property
    def hold(self) -> Hold:
        return Hold(self.ticket, queue_for(self.job.header))

    def earn(self, allowances: float) -> None:
        allowances *= 2**self.strikes
        if len(self.items) > 1 and not self.job.header.options["together"]:
            allowances = min(allowances, _MOST_EARNED_IF_DIVISIBLE - self.earned)
        self.earned += allowances
        self.allowances += allowances

    @property
    def patience(self) -> float:
        """In allowances: how long it may go on after an image is finished."""
        return 1 + min(self.earned, _MOST_EARNED_IF_DIVISIBLE)

    def claim(self) -> bool:
        mine = secrets.token_hex(8).encode()
        return self.job.store.create(self.ticket.claim, mine, durable=False)

    def prepare(self) -> bool:
        """Once it is claimed: queue the job's next batch, and say whether this one is to be run."""
        job, store, unit = self.job, self.job.store, self.ticket.unit
        # Looking only after the claim is what lets cancel and delete rely on the claims they see.
        try:
            job.refresh()
        except JobNotFoundError:
            undo_late_write(store, job.keys)
            return False
        if not job.is_wanted(unit) or store.stat(job.keys.commit(unit)):
            store.delete(self.ticket.claim)
            return False
        if self.ticket.attempt == 0 and (following := job.after(unit)):
            # A job has one ticket in the queue, at the back. So jobs take turns.
            self.broker.offer(Ticket(self.ticket.job, following), self.hold.queue)
        items = _manifest(store, job.events[unit.event].manifest).batches[unit.batch]
        self.items = items if unit.single is None else [items[unit.single]]
        return self.ticket.attempt == 0 or self._deserves_another_try()

    def fetch(self) -> None:
        """A batch's inputs lie side by side, so this is one request."""
        spans = {item.id: item.source for item in self.items if item.source}
        (pack, start, _), last = min(spans.values()), max(spans.values())
        fetched = self.job.store.read_span(Span(pack, start, last.start + last.size - start)) or b""
        for image, span in spans.items():
            if (
                len(data := fetched[span.start - start : span.start - start + span.size])
                == span.size
            ):
                self._sources[image] = data

    def take_source(self, item: Item) -> bytes:
        if item.id not in self._sources:
            raise ImageError("the input is missing from the store")
        return self._sources.pop(item.id)

    def commit(self, outputs: Sequence[Output]) -> None:
        """Store the files under a key of this attempt's own, then name them in the one commit."""
        store, keys = self.job.store, self.job.keys
        if not job_exists(store, keys):
            return
        pack = keys[f"outputs/{self.ticket.unit}.{secrets.token_hex(8)}"]
        chunks, outcomes = _packed(pack, self.items, outputs)
        store.write(pack, chunks)
        if self._finish(Commit(at=datetime.now(UTC), outcomes=outcomes, pack=pack)):
            self._count(outputs)
        else:
            store.delete(pack)

    def _deserves_another_try(self) -> bool:
        attempts = claims.attempts_by_unit(self.job.store, self.job.keys).get(self.ticket.unit, [])
        endings = [attempt.ending for attempt in attempts if attempt.number < self.ticket.attempt]
        self.strikes = claims.strikes(endings)
        self.allowances = 2**self.strikes - 1
        self.counts["retries", (endings[-1] if endings else None) or "lapsed"] += 1
        verdict = claims.verdict(len(self.items), endings)
        if verdict == "split" and self._finish(Commit(at=datetime.now(UTC), split=True)):
            log.warning("job %s batch %s: split into single images", *self.ticket[:2])
            first = self.job.singles(self.ticket.unit)[0]
            self.broker.offer(Ticket(self.ticket.job, first), self.hold.queue)
        elif verdict == "fail":
            problem = _FAILURES["hung" if endings.count("hung") > 1 else "crashed"]
            self.commit(
                [Output(Report(name=self.items[0].name, status="failed", error=problem), {})]
            )
        return verdict == "run"

    def _finish(self, commit: Commit) -> bool:
        store, keys = self.job.store, self.job.keys
        won = store.create(keys.commit(self.ticket.unit), commit.dump())
        store.delete(self.ticket.claim)
        undo_late_write(store, keys)
        outcome = "committed" if won else "was cancelled or finished by another"
        log.info("job %s batch %s: attempt %d %s", *self.ticket, outcome)
        return won

    def _count(self, outputs: Sequence[Output]) -> None:
        for report, _, _ in outputs:
            self.counts["images", report.status] += 1
            self.counts["pixels", report.status] += (
                (report.width or 0) * (report.height or 0) * (report.frames or 1)
            )
            if report.error:
                log.warning(
                    "job %s: %r failed: %r", self.ticket.job, report.name, report.error.message
                )
            else:
                self.counts["bytes", "source"] += report.source_bytes or 0
                self.counts["bytes", "compressed"] += report.compressed_bytes or 0


def _packed(
    pack: str, items: Sequence[Item], outputs: Sequence[Output]
) -> tuple[list[bytes], list[Outcome]]:
    chunks: list[bytes] = []
    outcomes, end = [], 0
    groups: dict[str | None, Span] = {}
    for item, (report, files, suffix) in zip(items, outputs, strict=True):
        spans: dict[FileKind, Span] = {}
        for kind, data in files.items():
            spans[kind] = span = Span(pack, end, len(data))
            if kind == "compressed" and report.group:
                spans[kind] = groups.setdefault(report.group, span)
            if spans[kind] is span:
                chunks.append(data)
                end += len(data)
        outcomes.append(Outcome(id=item.id, report=report.to_dict(), files=spans, suffix=suffix))
    return chunks, outcomes


@lru_cache(maxsize=8)
def _manifest(store: Store, key: str) -> Manifest:
    return Manifest.load(store, key)
