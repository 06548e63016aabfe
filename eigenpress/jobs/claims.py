"""Attempts at a unit of work, and what follows from how the earlier ones ended."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from eigenpress.jobs.layout import JobKeys, Unit
from eigenpress.jobs.stores import Store

Ending = Literal["crashed", "hung", "returned"]
"""Written by the worker that outlived the process. An attempt whose worker died has none."""

Verdict = Literal["run", "split", "fail"]

MOST_STRIKES = 3
# Even with nobody left to blame it, one image may be what takes whole workers down.
_MOST_BATCH_ATTEMPTS = 5


class Ticket(NamedTuple):
    """All that a message says. Whoever creates the claim of this attempt runs it."""

    job: str
    unit: Unit
    attempt: int = 0

    @property
    def claim(self) -> str:
        return JobKeys(self.job)[f"claims/{self.unit}.{self.attempt}"]

    def next_attempt(self) -> "Ticket":
        return self._replace(attempt=self.attempt + 1)


class Attempt(NamedTuple):
    number: int
    claimed_at: float
    ending: str | None


def attempts_by_unit(store: Store, keys: JobKeys) -> dict[Unit, list[Attempt]]:
    """Each unit's attempts, oldest first."""
    claims, found = store.stats(keys["claims"]), dict[Unit, list[Attempt]]()
    for name, stat in claims.items():
        if name.count(".") == 1:
            ending = next((word for word in get_args(Ending) if f"{name}.{word}" in claims), None)
            attempt = Attempt(int(name.partition(".")[2]), stat.modified, ending)
            found.setdefault(Unit.parse(name), []).append(attempt)
    return {unit: sorted(attempts) for unit, attempts in found.items()}


def record_ending(store: Store, ticket: Ticket, ending: Ending) -> None:
    store.write(f"{ticket.claim}.{ending}", [], durable=False)


def strikes(endings: Iterable[str | None]) -> int:
    return sum(ending in ("crashed", "hung") for ending in endings)


def verdict(images: int, endings: list[str | None]) -> Verdict:
    if images == 1:
        return "fail" if strikes(endings) >= MOST_STRIKES else "run"
    count = Counter(endings)
    # One crash may be bad luck, and a second try is cheap. A second hang is not.
    troubled = count["hung"] or count["crashed"] >= 2 or count[None] >= _MOST_BATCH_ATTEMPTS
    return "split" if troubled else "run"
