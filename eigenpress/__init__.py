"""Batch image compression by truncated SVD, to the error or size that you name."""

import importlib
from typing import TYPE_CHECKING, Any

from eigenpress import pillow_hook
from eigenpress.errors import (
    DeviceError,
    EigenpressError,
    FormatError,
    ImageError,
    LimitError,
    NewerFormatError,
    OptionError,
    ServiceError,
    TargetError,
)

if TYPE_CHECKING:
    from eigenpress.client import Client
    from eigenpress.codec.result import Result
    from eigenpress.kernels.pca import PCA, pca
    from eigenpress.kernels.svd import TruncatedSVD, truncated_svd
    from eigenpress.library import compress, compress_many, decompress, read
    from eigenpress.limits import Limits
    from eigenpress.options import Options
    from eigenpress.picture import Picture
    from eigenpress.report import Report

__all__ = [
    "PCA",
    "Client",
    "DeviceError",
    "EigenpressError",
    "FormatError",
    "ImageError",
    "LimitError",
    "Limits",
    "NewerFormatError",
    "OptionError",
    "Options",
    "Picture",
    "Report",
    "Result",
    "ServiceError",
    "TargetError",
    "TruncatedSVD",
    "compress",
    "compress_many",
    "decompress",
    "pca",
    "read",
    "truncated_svd",
]

# Each is imported on first use, so that `--help` and the API load no array library.
_MODULES = {
    "client": ("Client",),
    "codec.result": ("Result",),
    "kernels.pca": ("PCA", "pca"),
    "kernels.svd": ("TruncatedSVD", "truncated_svd"),
    "library": ("compress", "compress_many", "decompress", "read"),
    "limits": ("Limits",),
    "options": ("Options",),
    "picture": ("Picture",),
    "report": ("Report",),
}


def _import(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.
    __getattr__ = _import


def __dir__() -> list[str]:
    return list(__all__)


pillow_hook.install()
