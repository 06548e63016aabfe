"""Each worker's heartbeat: a record that it rewrites, naming its processes and their claims."""

from contextlib import suppress

from eigenpress.jobs.layout import WORKERS
from eigenpress.jobs.records import DamagedRecordError, Record
from eigenpress.jobs.stores import Store


class ProcessState(Record):
    device: str
    queues: list[str]
    ready: bool
    note: str | None = None
    """Why it does not use the GPU that it was given."""


class Presence(Record):
    name: str
    processes: list[ProcessState]
    claims: list[str]
    counts: list[tuple[str, str, str, float]]
    """Totals since the worker started, as (metric, device, label, amount)."""


def presence_key(name: str) -> str:
    return f"{WORKERS}/{name}"


def live_workers(store: Store, lease_seconds: float) -> list[Presence]:
    oldest = store.now() - lease_seconds
    names = sorted(name for name, stat in store.stats(WORKERS).items() if stat.modified > oldest)

    def find(name: str) -> Presence | None:
        with suppress(DamagedRecordError):  # Heartbeats are not synced, so a power cut can do it.
            return Presence.find(store, presence_key(name))
        return None

    found = store.each(find, names)
    return [presence for presence in found if presence]
