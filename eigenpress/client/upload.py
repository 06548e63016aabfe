"""Filling an open job, a bounded part at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import attrgetter
from typing import IO

from eigenpress.client.connection import Connection, TooLargeError
from eigenpress.client.runs import runs
from eigenpress.errors import ImageError
from eigenpress.images.sources import Source
from eigenpress.report import Report

PART_FILES = 256
PART_BYTES = 32 * 2**20
# Workers have nothing to do until the first part has landed.
FIRST_PART_BYTES = 4 * 2**20
# A group never spans parts, so images that are coded together need larger ones.
TOGETHER_PART_BYTES = 256 * 2**20


@dataclass
class Upload:
    connection: Connection
    job_path: str
    next_part: int
    together: bool
    not_sent: list[Report] = field(default_factory=list)

    def send(self, sources: Sequence[Source]) -> None:
        self.not_sent += [source.problem for source in sources if source.problem]
        images = [source for source in sources if not source.problem]
        sent = 0
        for part in self._parts(images):
            self.connection.progress.stage("Uploading", sent, len(images))
            self._send_or_split(part)
            sent += len(part)
        self.connection.progress.stage("Uploading", sent, len(images))

    def _parts(self, images: list[Source]) -> Iterator[list[Source]]:
        size_of = attrgetter("size")
        if images and not self.together:
            first = next(runs(images, size_of, PART_FILES, FIRST_PART_BYTES))
            yield first
            images = images[len(first) :]
        most = TOGETHER_PART_BYTES if self.together else PART_BYTES
        yield from runs(images, size_of, PART_FILES, most)

    def _send_or_split(self, part: list[Source]) -> None:
        try:
            self._put(part)
        except (TooLargeError, ImageError) as error:
            # Halving finds a size that the service takes, or the one file that is at fault.
            if len(part) == 1:
                self.not_sent.append(Report.of_error(part[0].name, error))
            else:
                self._send_or_split(part[: len(part) // 2])
                self._send_or_split(part[len(part) // 2 :])

    def _put(self, part: list[Source]) -> None:
        with ExitStack() as opened:

            def content(source: Source) -> IO[bytes] | bytes:
                # Only a lone file can be large. Keeping many open would run out of handles.
                return opened.enter_context(source.open()) if len(part) == 1 else source.read()

            files = [("files", (source.name, content(source))) for source in part]
            self.connection.json("PUT", f"{self.job_path}/parts/{self.next_part}", files=files)
        self.next_part += 1
