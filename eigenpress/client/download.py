"""Fetching a job's files as small archives, so that a retry repeats little."""

import tempfile
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx

from eigenpress.client.connection import Connection
from eigenpress.client.folder import Folder
from eigenpress.client.runs import runs
from eigenpress.errors import OutputError, ServiceError

Image = dict[str, Any]

WINDOW_IMAGES = 500
_WINDOW_SAMPLES = 2**27
_CHUNK_BYTES = 2**20
_ARCHIVE_FOLDERS = {"compressed": "compressed", "reconstruction": "reconstructions"}


def download(
    connection: Connection,
    job_path: str,
    images: Sequence[Image],
    folder: Folder,
    reconstructions: bool,
) -> None:
    kinds = list(_ARCHIVE_FOLDERS) if reconstructions else ["compressed"]
    done = 0
    for window in runs(images, _samples_of, WINDOW_IMAGES, _WINDOW_SAMPLES):
        connection.progress.stage("Downloading", done, len(images))
        query = {"start": window[0]["n"], "stop": window[-1]["n"] + 1}
        query |= {} if reconstructions else {"only": "compressed"}
        names = {
            f"{_ARCHIVE_FOLDERS[kind]}/{name}": name
            for image in window
            for kind in kinds
            if (name := image["files"].get(kind))
        }
        connection.send(partial(_unpack, names, folder), "GET", f"{job_path}/archive", params=query)
        done += len(window)

    def save_table(response: httpx.Response) -> None:
        folder.save("report.csv", response.iter_bytes())

    connection.send(save_table, "GET", f"{job_path}/report.csv")
    connection.progress.stage("Downloading", done, len(images))


def _samples_of(image: Image) -> int:
    return int(image["width"] * image["height"] * image["channels"] * image["frames"])


def _unpack(names: dict[str, str], folder: Folder, response: httpx.Response) -> None:
    try:
        with tempfile.TemporaryFile() as spool:
            spool.writelines(response.iter_bytes())
            with zipfile.ZipFile(spool) as archive:
                for entry, name in names.items():
                    with archive.open(entry) as file:
                        folder.save(name, iter(partial(file.read, _CHUNK_BYTES), b""))
    except (zipfile.BadZipFile, KeyError) as error:
        raise ServiceError(f"the service sent a damaged archive: {error}") from error
    except OSError as error:
        raise OutputError(f"cannot write a temporary file: {error.strerror}") from error
