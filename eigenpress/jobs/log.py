"""A job's header and its log. Each event takes the next number by a create-only write, so all
machines agree on whether a part came before the seal."""

from collections.abc import Callable, Iterator
from threading import RLock

from eigenpress.errors import JobNotFoundError
from eigenpress.jobs.layout import JobKeys, Unit
from eigenpress.jobs.records import Event, Header
from eigenpress.jobs.stores import Store


def no_such_job() -> JobNotFoundError:
    return JobNotFoundError("there is no such job")


def job_exists(store: Store, keys: JobKeys) -> bool:
    stat = store.stat(keys.header)
    return stat is not None and stat.size > 0


class JobLog:
    """Events never change, so they are read once. Threads may share a log."""

    def __init__(self, store: Store, job_id: str) -> None:
        self.store, self.keys = store, JobKeys(job_id)
        if (header := Header.find(store, self.keys.header)) is None:
            raise no_such_job()
        self.header = header
        self.events: list[Event] = []
        self.lock = RLock()

    def refresh(self) -> None:
        with self.lock:
            while event := Event.find(self.store, self.keys.event(len(self.events))):
                self.events.append(event)
            self.check_exists()

    def check_exists(self) -> None:
        if not job_exists(self.store, self.keys):
            raise no_such_job()

    def append(self, decide: Callable[[], Event | None]) -> int | None:
        """Log the event that `decide` gives for the log as it stands, and return its number."""
        with self.lock:
            while True:
                self.refresh()
                number = len(self.events)
                if (event := decide()) is None:
                    return None
                if self.store.create(self.keys.event(number), event.dump()):
                    self.events.append(event)
                    return number

    @property
    def images_logged(self) -> int:
        return sum(event.images for event in self.events if event.kind == "part")

    @property
    def sealed(self) -> bool:
        return any(event.seals for event in self.events)

    @property
    def cancelled(self) -> bool:
        return self.events[-1].kind == "cancel"

    @property
    def round_start(self) -> int:
        """The number of the last retry, or 0. Batches from before it are over."""
        return max((n for n, event in enumerate(self.events) if event.kind == "retry"), default=0)

    def is_wanted(self, unit: Unit) -> bool:
        return not self.cancelled and unit.event >= self.round_start

    def size_of(self, unit: Unit) -> int:
        return self.events[unit.event].batch_sizes[unit.batch] if unit.single is None else 1

    def batches(self, first_event: int = 0) -> Iterator[Unit]:
        for number, event in enumerate(self.events[first_event:], first_event):
            yield from (Unit(number, batch) for batch in range(len(event.batch_sizes)))

    def singles(self, batch: Unit) -> list[Unit]:
        return [batch._replace(single=place) for place in range(self.size_of(batch))]

    def after(self, unit: Unit) -> Unit | None:
        """The unit that is queued once `unit` has been claimed."""
        sizes = self.events[unit.event].batch_sizes
        if unit.single is not None:
            following = unit.single + 1
            return unit._replace(single=following) if following < sizes[unit.batch] else None
        if unit.batch + 1 < len(sizes):
            return Unit(unit.event, unit.batch + 1)
        return next(self.batches(unit.event + 1), None)

    def before(self, unit: Unit) -> Unit | None:
        """The inverse of `after`, within the current round."""
        if unit.single is not None:
            return unit._replace(single=unit.single - 1) if unit.single else None
        if unit.batch:
            return Unit(unit.event, unit.batch - 1)
        for number in reversed(range(self.round_start, unit.event)):
            if sizes := self.events[number].batch_sizes:
                return Unit(number, len(sizes) - 1)
        return None
