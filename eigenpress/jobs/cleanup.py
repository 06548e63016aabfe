"""Removing a job, and tidying one that has finished. Each may be cut short and done again."""

import json

from eigenpress.jobs.layout import JobKeys, Unit
from eigenpress.jobs.ledger import Ledger
from eigenpress.jobs.log import job_exists
from eigenpress.jobs.records import FINISHED, Summary
from eigenpress.jobs.stores import Store


def purge(store: Store, keys: JobKeys) -> bool:
    """Remove all that is left of a job that was deleted or never accepted; refuse any other."""
    # An empty header is the tombstone. It also stops a stalled upload from becoming a job.
    if not store.create(keys.header, b""):
        return False
    remove_objects(store, keys)
    return True


def remove_objects(store: Store, keys: JobKeys) -> None:
    """Writes nothing. A tombstone goes last."""
    for key in json.loads(store.read(keys.links) or "[]"):
        store.delete(key)
    store.prune(keys.folder, keep=lambda path: keys[path] == keys.header)
    store.prune(keys.folder)


def undo_late_write(store: Store, keys: JobKeys) -> None:
    """Call after writing under a job that may have been deleted meanwhile."""
    if not job_exists(store, keys):
        purge(store, keys)


def settle(ledger: Ledger) -> int:
    """Drop what dead attempts and broken uploads left of a finished job, and sum it up.

    Returns how many of its events are now dealt with: none if it is not finished after all.
    """
    store, keys = ledger.store, ledger.keys
    with ledger.lock:
        ledger.fence()
        progress, events = ledger.progress(), list(ledger.events)
        if progress.state not in FINISHED:
            return 0
        needed = {tally.pack for tally in ledger.tallies.values()}
    needed |= {event.manifest for event in events}
    needed |= {event.pack for event in events if ledger.header.keep_inputs}

    def of_a_later_retry(name: str) -> bool:
        return Unit.parse(name).event >= len(events)

    store.prune(keys["inputs"], lambda name: keys[f"inputs/{name}"] in needed)
    store.prune(keys["outputs"], lambda n: keys[f"outputs/{n}"] in needed or of_a_later_retry(n))
    store.prune(keys["commits"], lambda n: n == str(Unit.parse(n)) or of_a_later_retry(n))
    store.prune(keys["claims"], of_a_later_retry)
    store.write(keys.summary, [Summary(events=len(events), progress=progress).dump()])
    undo_late_write(store, keys)
    return len(events)
