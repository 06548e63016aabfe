"""Saving a job's files into a folder."""

import posixpath
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx

from eigenpress.client.connection import Connection
from eigenpress.images.names import UniqueNames, variants
from eigenpress.images.whole import open_whole

# Not plain report.csv, which could be a file of the user's own.
TABLE_NAME = "eigenpress-report.csv"
_THREADS = 4


def plan(
    images: Iterable[Mapping[str, Any]], kinds: Iterable[str], folder: Path
) -> dict[Path, str]:
    """The address, under the job, of each file to save. No path leaves `folder`."""
    inputs: set[str] = set()
    addresses = {TABLE_NAME: "report.csv"}
    for image in images:
        inputs.add(posixpath.basename(image["name"]).casefold())
        for kind in image["files"].keys() & kinds:
            # The members of a group share one file.
            addresses.setdefault(image["files"][kind], f"images/{int(image['n'])}/{kind}")

    def may_be_input(name: str) -> bool:
        return posixpath.basename(name).casefold() in inputs and (folder / name).exists()

    names = UniqueNames()

    def path_for(name: str) -> Path:
        claimed = (names.claim(variant) for variant in variants(name))
        return folder / next(name for name in claimed if not may_be_input(name))

    return {path_for(name): address for name, address in addresses.items()}


def fetch(connection: Connection, job_path: str, addresses: Mapping[Path, str]) -> None:
    def fetch_one(path: Path) -> None:
        def save(response: httpx.Response) -> None:
            with open_whole(path) as file:
                file.writelines(response.iter_bytes())

        connection.send(save, "GET", f"{job_path}/{addresses[path]}")

    pool = ThreadPoolExecutor(_THREADS)
    try:
        for done, _ in enumerate(pool.map(fetch_one, addresses), 1):
            connection.progress.stage("Downloading", done, len(addresses))
    finally:
        pool.shutdown(cancel_futures=True)
