"""Saving a job's files into a folder, without replacing anything that is there."""

import filecmp
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from eigenpress.client.connection import Connection
from eigenpress.images.names import UniqueNames
from eigenpress.images.whole import open_whole

_THREADS = 4


@dataclass(frozen=True)
class _File:
    address: str
    path: Path
    namesakes: list[Path]
    """What already lies under its name, and under the variants before `path`."""

    def save(self, response: httpx.Response) -> Path:
        with open_whole(self.path) as file:
            file.writelines(response.iter_bytes())
        for earlier in self.namesakes:
            if earlier.is_file() and filecmp.cmp(earlier, self.path, shallow=False):
                self.path.unlink()
                return earlier
        return self.path


def addresses_of(images: Iterable[Mapping[str, Any]], kinds: Iterable[str]) -> dict[str, str]:
    """The address, under the job, of each file by name. The members of a group share one."""
    addresses = {"report.csv": "report.csv"}
    for image in images:
        for kind in kinds:
            if name := image["files"].get(kind):
                addresses.setdefault(name, f"images/{int(image['n'])}/{kind}")
    return addresses


def fetch(
    connection: Connection, job_path: str, addresses: Mapping[str, str], folder: Path
) -> list[Path]:
    place = partial(_placed, folder, UniqueNames())
    files = [place(name, f"{job_path}/{address}") for name, address in addresses.items()]
    saved: list[Path] = []
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for path in pool.map(lambda file: connection.send(file.save, "GET", file.address), files):
            saved.append(path)
            connection.progress.stage("Downloading", len(saved), len(files))
    finally:
        pool.shutdown(cancel_futures=True)
    pairs = zip(files, saved, strict=True)
    if moved := [path for file, path in pairs if file.namesakes and path != file.namesakes[0]]:
        connection.progress.note(
            f"Other files already had {len(moved):,} of the names, and were kept. "
            f"The new ones are numbered, as in {moved[-1]}"
        )
    return saved


def _placed(folder: Path, names: UniqueNames, name: str, address: str) -> _File:
    """Each claim gives a new variant of the name, and none can leave the folder."""
    namesakes = []
    while os.path.lexists(path := folder / names.claim(name)):
        namesakes.append(path)
    return _File(address, path, namesakes)
