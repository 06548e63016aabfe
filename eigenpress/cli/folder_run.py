"""Compressing inputs on this machine into an output folder."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from eigenpress.cli.finished import Finished, digest
from eigenpress.cli.summary import ALREADY_DONE
from eigenpress.codec.result import Result
from eigenpress.container_names import SUFFIX
from eigenpress.errors import ImageError, OutputError
from eigenpress.images.sources import Source, walk
from eigenpress.library import compress_many
from eigenpress.limits import Limits
from eigenpress.options import Options
from eigenpress.report import Problem, Report
from eigenpress.whole import write_whole


@dataclass
class _Task:
    source: Source
    name: str
    content: str = ""
    settled: Report | None = None
    """The report of an input that needs no compressing."""


class FolderRun:
    def __init__(self, paths: Sequence[Path], output: Path, options: Options, redo: bool) -> None:
        self._paths, self._output, self._options, self._redo = paths, output, options, redo
        self._limits = Limits.from_environment()
        self._finished = Finished(output, options)
        self._last_written: str | None = None

    def sources(self) -> Iterator[Source]:
        """The inputs, without earlier results that lie among them."""
        own = os.path.join(os.path.abspath(self._output), "")  # noqa: PTH100, PTH118
        return (
            source
            for source in walk(self._paths, self._limits)
            if not (
                source.problem and source.origin.endswith(SUFFIX) and source.origin.startswith(own)
            )
        )

    def results(self, threads: int | None) -> Iterator[tuple[Source, Result]]:
        """Each input with its result, in order, once that is on disk."""
        tasks: deque[_Task] = deque()
        sources = self.sources()

        def inputs() -> Iterator[tuple[str, Callable[[], bytes]]]:
            for source in sources:
                name = source.name if source.problem else self._finished.claim(source)
                tasks.append(task := _Task(source, name, settled=source.problem))
                yield name, partial(self._fetch, task)

        options = self._options.to_dict()
        results = compress_many(inputs(), limits=self._limits, threads=threads, **options)
        with closing(self._finished):
            self._finished.open(self.sources())
            for result in results:
                task = tasks.popleft()
                if task.settled:
                    result = replace(result, report=task.settled)
                yield task.source, self._stored(task, result) if result.data else result

    def _fetch(self, task: _Task) -> bytes:
        """Runs in the library's threads. A settled input passes through, to keep its place."""
        if task.settled is None:
            data = task.source.read()
            task.content = digest(data)
            if self._redo or not self._finished.has(task.name, task.content):
                return data
            problem = Problem(ALREADY_DONE, "already done with the same input and options")
            task.settled = Report(name=task.name, status="skipped", error=problem)
        raise ImageError("nothing to compress")

    def _stored(self, task: _Task, result: Result) -> Result:
        file = (result.report.group or task.name) + SUFFIX
        try:
            if file != self._last_written:
                write_whole(f"{self._output}/{file}", result.data)
                self._last_written = file
            self._finished.add(task.name, task.source, task.content, file, result.data)
        except OutputError as error:
            return Result(b"", Report.of_error(task.name, error), None)
        return result
