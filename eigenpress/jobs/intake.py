"""Storing one request's inputs as a single object, and cutting them into batches."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from eigenpress.errors import ImageError
from eigenpress.images.signatures import format_of
from eigenpress.images.sources import Source
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.records import Event, ImageId, Item, Manifest
from eigenpress.jobs.stores.base import CHUNK_BYTES, Span, Store
from eigenpress.report import Problem

# With no decoding, bytes stand in for work: a batch of 8 MB of PNG takes a core about a third of
# a second, which is how long another job may have to wait. Lossy formats hold more pixels a byte.
_BATCH_IMAGES = 64
_BATCH_WEIGHTS = (2**20, 8 * 2**20)
_TOGETHER_WEIGHT = 512 * 2**20
_LOSSLESS_FORMATS = ("png", "tiff", "npy", "netpbm", "fits")
_LOSSY_WEIGHT = 6
# Workers may join later, so batches are cut for this many processes at least.
_FEWEST_PROCESSES = 2


class Part(NamedTuple):
    number: int
    sources: Iterable[Source]
    fingerprint: str
    """The same whenever the same request is sent again."""
    processes: int = 0
    """How many there are to share the work."""


def store_part(
    store: Store,
    keys: JobKeys,
    part: Part,
    together: bool,
    on_progress: Callable[[], None] = lambda: None,
) -> Event:
    """Store the inputs and their manifest. They count only once the event is logged."""
    pack = keys[f"inputs/{part.number}.{secrets.token_hex(8)}"]
    packer = _Packer(pack, part.number)
    store.write(pack, packer.chunks(part.sources, on_progress))
    batches = _cut(packer.weighted, together, max(part.processes, _FEWEST_PROCESSES))
    store.write(f"{pack}.json", [Manifest(batches=batches, refused=packer.refused).dump()])
    skipped = sum(bool(item.refusal and item.refusal[0] == "skipped") for item in packer.refused)
    return Event(
        kind="part",
        at=datetime.now(UTC),
        part=part.number,
        name=packer.first_name.partition("/")[0],
        fingerprint=part.fingerprint,
        pack=pack,
        manifest=f"{pack}.json",
        batch_sizes=[len(batch) for batch in batches],
        skipped=skipped,
        failed=len(packer.refused) - skipped,
    )


class _Packer:
    def __init__(self, pack: str, part: int) -> None:
        self._pack, self._part = pack, part
        self.weighted: list[tuple[Item, int]] = []
        self.refused: list[Item] = []
        self.first_name = ""

    def chunks(self, sources: Iterable[Source], on_progress: Callable[[], None]) -> Iterator[bytes]:
        end = 0
        for place, source in enumerate(sources):
            self.first_name = self.first_name or source.name
            start, kind = end, None
            try:
                for chunk in () if source.problem else _chunks_of(source):
                    kind = format_of(chunk) if end == start else kind
                    end += len(chunk)
                    yield chunk
                    on_progress()
            except ImageError as error:
                source = source.failed(error)
            item = Item(id=ImageId(self._part, place), name=source.name)
            if report := source.problem:
                assert isinstance(report.error, Problem)
                refusal = report.status, report.error
                self.refused.append(item.model_copy(update={"refusal": refusal}))
            else:
                span = Span(self._pack, start, end - start)
                weight = span.size * (1 if kind in _LOSSLESS_FORMATS else _LOSSY_WEIGHT)
                self.weighted.append((item.model_copy(update={"source": span}), weight))


def _chunks_of(source: Source) -> Iterator[bytes]:
    with source.open() as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _cut(weighted: list[tuple[Item, int]], together: bool, processes: int) -> list[list[Item]]:
    """Batches shrink towards a request's end, so that the processes finish together."""
    least, most = _BATCH_WEIGHTS
    rest = sum(weight for _, weight in weighted)
    batches: list[list[Item]] = []
    room = 0
    for item, weight in weighted:
        if not batches or weight > room or len(batches[-1]) == _BATCH_IMAGES:
            batches.append([])
            share = rest // (processes + 1)
            room = _TOGETHER_WEIGHT if together else min(max(share, least), most)
        batches[-1].append(item)
        room, rest = room - weight, rest - weight
    return batches
