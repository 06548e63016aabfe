"""What an owner can do to a job. A change that brings work returns the ticket to queue."""

import secrets
from datetime import UTC, datetime

from eigenpress.errors import JobNotFoundError, JobStateError, StoreFullError
from eigenpress.jobs.claims import Ticket
from eigenpress.jobs.cleanup import purge, remove_objects, undo_late_write
from eigenpress.jobs.intake import Part, store_part
from eigenpress.jobs.layout import OPEN, Unit
from eigenpress.jobs.ledger import Ledger
from eigenpress.jobs.records import FINISHED, Event, Manifest


def add_part(ledger: Ledger, part: Part) -> Ticket | None:
    def is_new() -> bool:
        earlier = next((event for event in ledger.events if event.part == part.number), None)
        if earlier and earlier.fingerprint != part.fingerprint:
            raise JobStateError(f"part {part.number} was already sent, with other files")
        if not earlier and ledger.sealed:
            raise JobStateError("the job is sealed or cancelled, so it takes no more parts")
        return not earlier

    store, keys = ledger.store, ledger.keys
    ledger.refresh()
    if not is_new():
        return None
    event = store_part(store, keys, part, ledger.header.options["together"])
    try:
        number = ledger.append(lambda: event if is_new() else None)
    except (JobStateError, JobNotFoundError):
        _discard(ledger, event)
        raise
    if number is None:
        _discard(ledger, event)
        return None
    return first_ticket(ledger, number)


def first_ticket(ledger: Ledger, event: int) -> Ticket | None:
    """The ticket for an event's first batch, unless claiming an earlier batch will queue it."""
    store, job, first = ledger.store, ledger.header.id, Unit(event, 0)
    if not ledger.events[event].batch_sizes:
        return None
    if (earlier := ledger.before(first)) is not None:
        # A claim is removed after its commit is written, so look in that order.
        taken = store.stat(Ticket(job, earlier).claim) or store.stat(ledger.keys.commit(earlier))
        if not taken:
            return None
    return Ticket(job, first)


def seal(ledger: Ledger) -> None:
    event = Event(kind="seal", at=datetime.now(UTC), seals=True)
    ledger.append(lambda: None if ledger.sealed else event)


def cancel(ledger: Ledger) -> None:
    event = Event(kind="cancel", at=datetime.now(UTC), seals=True)
    ledger.append(lambda: None if ledger.progress().state in FINISHED else event)
    ledger.fence()


def retry(ledger: Ledger) -> Ticket | None:
    """Run a finished job's failed and cancelled images again."""
    store, keys = ledger.store, ledger.keys

    def decide() -> Event | None:
        ledger.fence()
        if ledger.progress().state not in FINISHED:
            raise JobStateError("only a job that is done or cancelled can be retried")
        rows = (row for tally in ledger.tallies.values() for row in tally.rows)
        succeeded = {row.id for row in rows if row.status == "ok"}
        batches = [
            left
            for event in ledger.events
            if event.kind == "part" and event.manifest
            for batch in Manifest.load(store, event.manifest).batches
            if (left := [item for item in batch if item.id not in succeeded])
        ]
        if not batches:
            return None
        if not ledger.header.keep_inputs:
            raise JobStateError("the job did not keep its inputs, so it cannot be retried")
        manifest = keys[f"retries/{secrets.token_hex(8)}.json"]
        store.write(keys.marker(len(ledger.events)), [])
        store.write(manifest, [Manifest(batches=batches).dump()])
        sizes = [len(batch) for batch in batches]
        return Event(kind="retry", at=datetime.now(UTC), manifest=manifest, batch_sizes=sizes)

    number = ledger.append(decide)
    return None if number is None else first_ticket(ledger, number)


def delete(ledger: Ledger) -> None:
    store, keys = ledger.store, ledger.keys
    try:
        store.write(keys.marker("deleted"), [])
        store.write(keys.header, [])
        busy = store.names(keys["claims"], limit=1)
        purge(store, keys)
    except StoreFullError:
        # Deleting is how room is made, so it must do without a tombstone. The images go while the
        # job can still be found, so that a delete which is cut short can be asked for again.
        for folder in ("inputs", "outputs"):
            store.prune(keys[folder])
        store.delete(keys.header)
        busy = store.names(keys["claims"], limit=1)
        remove_objects(store, keys)
    # A worker in mid-batch may still write and then die, so the sweep must look again.
    for name in [] if busy else store.names(OPEN):
        if name.startswith(keys.id):
            store.delete(f"{OPEN}/{name}")


def _discard(ledger: Ledger, event: Event) -> None:
    for key in filter(None, (event.pack, event.manifest)):
        ledger.store.delete(key)
    undo_late_write(ledger.store, ledger.keys)
