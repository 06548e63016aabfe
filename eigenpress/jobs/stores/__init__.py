"""Objects by key, in a folder or on S3."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from eigenpress.errors import OptionError
from eigenpress.jobs.settings import without_password
from eigenpress.jobs.stores.base import Store
from eigenpress.jobs.stores.folder import FolderStore
from eigenpress.jobs.stores.s3 import S3Store

__all__ = ["Store", "open_store"]


def open_store(url: str) -> Store:
    parts = urlsplit(url)
    match parts.scheme:
        case "s3":
            return S3Store(parts)
        case "file" if parts.netloc in ("", "localhost"):
            return FolderStore(Path(unquote(parts.path)))
        case "":
            return FolderStore(Path(url).absolute())
    raise OptionError(
        "EIGENPRESS_STORE_URL must be a folder, file:///folder or s3://bucket/prefix, "
        f"not {without_password(url)}"
    )
