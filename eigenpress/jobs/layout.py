"""Where everything lies in the store. docs/operations.md draws the tree."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from eigenpress.errors import StoreError
from eigenpress.jobs.stores import Store

VERSION = 1
VERSION_KEY = "layout.json"

OPEN = "open"
"""An empty marker `JOB.REASON` for each job that may need the sweep."""
OWNERS = "owners"
WORKERS = "workers"

_CONDITION_KEY = "create-only"
_LAST_MICROSECOND = 10**16


class UnfitStoreError(StoreError):
    """Jobs would not be safe in this store."""


def check_version(store: Store) -> None:
    """Mark a new store with this layout's version, and refuse one that has a later one."""
    if (found := store.read(VERSION_KEY)) is None:
        store.create(VERSION_KEY, json.dumps({"version": VERSION}).encode())
    elif (version := json.loads(found)["version"]) > VERSION:
        raise UnfitStoreError(f"the store has layout {version}, which needs a later Eigenpress")


def check_create_only(store: Store) -> None:
    """Some S3 servers accept a conditional write and ignore the condition."""
    store.create(_CONDITION_KEY, b"first", durable=False)
    if store.create(_CONDITION_KEY, b"second", durable=False):
        raise UnfitStoreError("the store ignores conditional writes (If-None-Match)")


class Unit(NamedTuple):
    """What is claimed and committed as one: a batch, or one image of a batch that was split."""

    event: int
    batch: int
    single: int | None = None

    def __str__(self) -> str:
        batch = f"{self.event:07}-{self.batch:06}"
        return batch if self.single is None else f"{batch}-{self.single:04}"

    @classmethod
    def parse(cls, name: str) -> Self:
        """The unit that a commit, claim or output is named after."""
        return cls(*map(int, re.split(r"[^\d-]", name)[0].split("-")))


@dataclass(frozen=True)
class JobKeys:
    id: str

    @property
    def folder(self) -> str:
        return f"jobs/{self.id}"

    def __getitem__(self, path: str) -> str:
        return f"{self.folder}/{path}"

    @property
    def header(self) -> str:
        """Empty while the job is being removed."""
        return self["job.json"]

    @property
    def links(self) -> str:
        """A list of the keys outside the job's folder that go when it goes."""
        return self["links.json"]

    @property
    def summary(self) -> str:
        return self["summary.json"]

    def event(self, number: int) -> str:
        return self[f"log/{number:07}"]

    def commit(self, unit: Unit) -> str:
        return self[f"commits/{unit}"]

    def marker(self, reason: int | str) -> str:
        """`reason` is the number of the event that brings the work, or a word."""
        return f"{OPEN}/{self.id}.{reason}"


def is_job_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def owner_folder(owner: str) -> str:
    return f"{OWNERS}/{_digest(owner)}"


def listing_key(owner: str, created: datetime, job_id: str) -> str:
    """Sorts newest first."""
    age = _LAST_MICROSECOND - round(created.timestamp() * 1e6)
    return f"{owner_folder(owner)}/{age:016}.{job_id}"


def listed_job(name: str) -> str:
    return name.rpartition(".")[2]


def request_key(owner: str, idempotency_key: str) -> str:
    return f"requests/{_digest(owner)}.{_digest(idempotency_key)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
