"""A job's images as its owner sees them: numbered, uniquely named, each with its latest report."""

import bisect
import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice
from typing import Any, NamedTuple

from eigenpress.errors import JobNotFoundError, JobStateError
from eigenpress.images.names import UniqueNames
from eigenpress.jobs.layout import Unit
from eigenpress.jobs.ledger import Ledger, Row
from eigenpress.jobs.records import Commit, FileKind, ImageId, Manifest, Outcome
from eigenpress.jobs.stores.base import Span, Store
from eigenpress.report import Problem, Report, Status

_CANCELLED: tuple[Status, Problem] = "cancelled", Problem("cancelled", "the job was cancelled")
_WORST_FIRST = {"failed": 0, "ok": 1, "cancelled": 2, "skipped": 3}
_WALK_STEP = 256


class _Input(NamedTuple):
    name: str
    source: Span | None
    refusal: tuple[Status, Problem] | None


@dataclass(frozen=True)
class Image:
    n: int
    id: ImageId
    report: dict[str, Any]
    source: Span | None
    files: dict[FileKind, Span]
    paths: dict[FileKind, str]
    """Relative paths to save the files under. Only the members of a group share one."""

    def as_json(self) -> dict[str, Any]:
        extra = {"n": self.n, "files": self.paths, "thumbnail": "thumbnail" in self.files}
        return self.report | extra


class Catalog(Ledger):
    def __init__(self, store: Store, job_id: str) -> None:
        super().__init__(store, job_id)
        self._inputs: dict[int, list[_Input]] = {}
        self._names = UniqueNames()
        self._parts: list[int] = []
        self._starts = [0]
        self._results: dict[ImageId, tuple[Unit, Row]] = {}
        self._tallies_seen = 0
        self._round = 0

    def image(self, n: int) -> Image:
        with self.lock:
            self._catch_up()
            if n >= self._starts[-1]:
                raise JobNotFoundError(f"the job has no image {n}")
            if self._row(n) is None:
                raise JobStateError(f"image {n} is not finished yet")
            return self._images([n])[0]

    def page(self, start: int, limit: int, status: Status | None = None) -> list[Image]:
        """Finished images from number `start` on."""
        with self.lock:
            self._catch_up()
            return self._images([n for n, _ in islice(self._rows(start, status), limit)])

    def worst(self, after: int | None, limit: int, status: Status | None = None) -> list[Image]:
        """Failures, then by rising PSNR, going on from the image `after`."""
        with self.lock:
            self._catch_up()
            ranks = ((_WORST_FIRST[row.status], row.psnr, n) for n, row in self._rows(0, status))
            if after is not None and after < self._starts[-1] and (last := self._row(after)):
                passed = _WORST_FIRST[last.status], last.psnr, after
                ranks = (rank for rank in ranks if rank > passed)
            return self._images([n for *_, n in heapq.nsmallest(limit, ranks)])

    def walk(self, numbers: range) -> Iterator[Image]:
        """The finished images among `numbers`, a few at a time."""
        start, seen = numbers.start, ImageId(-1, 0)
        while images := [i for i in self.page(start, _WALK_STEP) if i.n < numbers.stop]:
            # A part that arrives out of order shifts the numbers, but must not repeat an image.
            yield from (image for image in images if image.id > seen)
            start, seen = images[-1].n + 1, max(seen, images[-1].id)

    def _catch_up(self) -> None:
        self.read_commits()
        self._round = self.round_start
        for event in self.events:
            if event.manifest and event.part is not None and event.part not in self._inputs:
                self._add_part(event.part, Manifest.load(self.store, event.manifest))
        for unit, tally in islice(self.tallies.items(), self._tallies_seen, None):
            for row in tally.rows:
                if row.id not in self._results or self._results[row.id][0].event < unit.event:
                    self._results[row.id] = unit, row
        self._tallies_seen = len(self.tallies)

    def _add_part(self, part: int, manifest: Manifest) -> None:
        items = [item for batch in (*manifest.batches, manifest.refused) for item in batch]
        self._inputs[part] = [
            _Input(self._names.claim(item.name), item.source, item.refusal)
            for item in sorted(items, key=lambda item: item.id)
        ]
        bisect.insort(self._parts, part)
        self._starts = [0, *accumulate(len(self._inputs[part]) for part in self._parts)]

    def _id(self, n: int) -> ImageId:
        position = bisect.bisect_right(self._starts, n) - 1
        return ImageId(self._parts[position], n - self._starts[position])

    def _result(self, image: ImageId) -> tuple[Unit, Row] | None:
        found = self._results.get(image)
        return (
            found if found and (found[1].status == "ok" or found[0].event >= self._round) else None
        )

    def _excuse(self, image: ImageId) -> tuple[Status, Problem] | None:
        """Why an image will get no result from a worker."""
        refusal = self._inputs[image.part][image.place].refusal
        return refusal or (_CANCELLED if self.cancelled else None)

    def _row(self, n: int) -> Row | None:
        if result := self._result(image := self._id(n)):
            return result[1]
        excuse = self._excuse(image)
        return excuse and Row(image, excuse[0], math.inf)

    def _rows(self, start: int, status: Status | None) -> Iterator[tuple[int, Row]]:
        for n in range(start, self._starts[-1]):
            if (row := self._row(n)) and status in (None, row.status):
                yield n, row

    def _images(self, numbers: Sequence[int]) -> list[Image]:
        results = filter(None, (self._result(self._id(n)) for n in numbers))
        keys = list({self.keys.commit(unit) for unit, _ in results})
        commits = self.store.each(lambda key: _outcomes(self.store, key), keys)
        by_key = dict(zip(keys, commits, strict=True))
        return [self._image(n, by_key) for n in numbers]

    def _image(self, n: int, commits: dict[str, dict[ImageId, Outcome]]) -> Image:
        image = self._id(n)
        name, source, _ = self._inputs[image.part][image.place]
        if (result := self._result(image)) is None:
            status, error = self._excuse(image) or _CANCELLED
            report = Report(name=name, status=status, error=error).to_dict()
            return Image(n, image, report, None, {}, {})
        outcome = commits[self.keys.commit(result[0])][image]
        paths: dict[FileKind, str] = {}
        if "compressed" in outcome.files:
            paths["compressed"] = f"{outcome.report['group'] or name}.eigp"
        if "reconstruction" in outcome.files:
            paths["reconstruction"] = name + outcome.suffix
        source = source if self.header.keep_inputs else None
        return Image(n, image, outcome.report | {"name": name}, source, outcome.files, paths)


@lru_cache(maxsize=32)
def _outcomes(store: Store, commit: str) -> dict[ImageId, Outcome]:
    return {outcome.id: outcome for outcome in Commit.load(store, commit).outcomes}
