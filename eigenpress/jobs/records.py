"""The JSON documents in the store. Stored ones must stay readable: add fields with defaults."""

from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from eigenpress.errors import StoreError
from eigenpress.jobs.stores.base import Span, Store
from eigenpress.report import Problem, Status

State = Literal["open", "queued", "running", "done", "cancelled"]
FileKind = Literal["compressed", "reconstruction", "thumbnail"]
FINISHED = ("done", "cancelled")


class DamagedRecordError(StoreError):
    """The store answers, but one record in it is missing or cannot be read."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def dump(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def find(cls, store: Store, key: str) -> Self | None:
        data = store.read(key)
        try:
            return cls.model_validate_json(data) if data else None
        except ValidationError as error:
            raise DamagedRecordError("a record in the store is damaged") from error

    @classmethod
    def load(cls, store: Store, key: str) -> Self:
        """A record that another one names."""
        if (record := cls.find(store, key)) is None:
            raise DamagedRecordError("a record of the job is missing from the store")
        return record


class Header(Record):
    """What never changes about a job. The job exists from the moment that this is stored."""

    id: str
    owner: str
    created: datetime
    options: dict[str, Any]
    keep_inputs: bool
    reconstructions: bool


class ImageId(NamedTuple):
    part: int
    place: int


class Item(Record):
    """One input: where its bytes are, or why it will not be run."""

    id: ImageId
    name: str
    source: Span | None = None
    refusal: tuple[Status, Problem] | None = None


class Manifest(Record):
    batches: list[list[Item]]
    refused: list[Item] = []


class Event(Record):
    """One entry of a job's log. Parts and retries bring batches."""

    kind: Literal["part", "seal", "cancel", "retry"]
    at: datetime
    manifest: str | None = None
    batch_sizes: list[int] = []
    part: int | None = None
    name: str = ""
    pack: str | None = None
    fingerprint: str | None = None
    skipped: int = 0
    failed: int = 0
    seals: bool = False

    @property
    def images(self) -> int:
        return sum(self.batch_sizes) + self.skipped + self.failed


class Outcome(Record):
    id: ImageId
    report: dict[str, Any]
    files: dict[FileKind, Span] = {}
    suffix: str = ""
    """That of the reconstruction."""


class Commit(Record):
    """The one result of a batch. With no outcomes, it was split up or cancelled."""

    at: datetime
    outcomes: list[Outcome] = []
    pack: str | None = None
    split: bool = False


class Progress(Record):
    """Where a job stands. The byte totals and `worst_psnr` are over the images that succeeded."""

    name: str
    state: State
    updated: datetime
    parts: list[int]
    total: int
    succeeded: int
    failed: int
    skipped: int
    cancelled: int
    pending: int
    source_bytes: int
    compressed_bytes: int
    saved_bytes: int
    larger: int
    worst_psnr: float | None


class Summary(Record):
    """A finished job's progress, which holds while its log has this many events."""

    events: int
    progress: Progress
