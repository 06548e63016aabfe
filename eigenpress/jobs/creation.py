"""Making a job. Its header is written last, so a request that breaks off leaves no job."""

import json
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from eigenpress.errors import JobStateError, StoreError
from eigenpress.images.sources import Source
from eigenpress.jobs import layout
from eigenpress.jobs.cleanup import purge
from eigenpress.jobs.intake import Part, store_part
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.log import job_exists
from eigenpress.jobs.records import Event, Header
from eigenpress.jobs.stores import Store
from eigenpress.options import Options


@dataclass(frozen=True, kw_only=True)
class JobRequest:
    owner: str
    options: Options
    keep_inputs: bool = True
    reconstructions: bool = True
    open: bool = False
    sources: Iterable[Source] | None = None
    fingerprint: str = ""
    idempotency_key: str | None = None
    processes: int = 0


def create_job(store: Store, request: JobRequest, beat_seconds: float) -> str:
    """The id of the new job, or of the one that an earlier try of this request made."""
    layout.check_version(store)
    header = _reserve(store, request)
    keys = JobKeys(header.id)
    try:
        if not job_exists(store, keys):
            _store_first_event(store, keys, request, beat_seconds)
        if Event.load(store, keys.event(0)).fingerprint != request.fingerprint:
            raise JobStateError("this Idempotency-Key was used for a different request")
        store.write(layout.listing_key(header.owner, header.created, header.id), [])
        if not store.create(keys.header, header.dump()):
            raise StoreError("an earlier try of this request is being cleared away")
    except JobStateError:
        raise
    except Exception:
        _give_up(store, keys)
        raise
    if not store.stat(keys.links):
        # The upload stalled for so long that the sweep cleared away its first writes.
        store.write(keys.header, [])
        store.write(keys.links, [_links(header, request)])
        _give_up(store, keys)
        raise StoreError("the upload stalled for too long")
    return header.id


def _reserve(store: Store, request: JobRequest) -> Header:
    """Choose the job's id. The marker comes first, so that the sweep finds whatever follows."""
    key = request.idempotency_key and layout.request_key(request.owner, request.idempotency_key)
    if key and (earlier := Header.find(store, key)):
        return earlier
    header = Header(
        id=secrets.token_hex(16),
        owner=request.owner,
        created=datetime.now(UTC),
        options=request.options.to_dict(),
        keep_inputs=request.keep_inputs,
        reconstructions=request.reconstructions,
    )
    keys = JobKeys(header.id)
    store.write(keys.marker(0), [])
    store.write(keys.links, [_links(header, request)])
    if key and not store.create(key, header.dump()):
        store.prune(keys.folder)
        store.delete(keys.marker(0))
        return Header.load(store, key)
    return header


def _links(header: Header, request: JobRequest) -> bytes:
    links = [layout.listing_key(header.owner, header.created, header.id)]
    if request.idempotency_key:
        links.append(layout.request_key(request.owner, request.idempotency_key))
    return json.dumps(links).encode()


def _store_first_event(
    store: Store, keys: JobKeys, request: JobRequest, beat_seconds: float
) -> None:
    last_beat = time.monotonic()

    def show_life() -> None:
        nonlocal last_beat
        if time.monotonic() - last_beat > beat_seconds:
            store.write(keys.marker(0), [])
            last_beat = time.monotonic()

    if request.sources is None:
        event = Event(kind="part", at=datetime.now(UTC), fingerprint=request.fingerprint)
    else:
        part = Part(0, request.sources, request.fingerprint, request.processes)
        event = store_part(store, keys, part, request.options.together, show_life)
    # If another try of the request wins, this one's inputs go when the job is settled.
    store.create(keys.event(0), event.model_copy(update={"seals": not request.open}).dump())


def _give_up(store: Store, keys: JobKeys) -> None:
    # The marker stays, so the sweep finishes this if the store does not let it happen now.
    with suppress(StoreError):
        purge(store, keys)
