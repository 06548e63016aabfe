"""Eigenpress and its peers behind one interface, each on one thread."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image, features

import eigenpress
from benchmarks.common import Pixels


@dataclass(frozen=True)
class Codec:
    name: str
    version: str
    settings: Sequence[float]
    """By rising quality."""
    encode: Callable[[Pixels, float], bytes]
    decode: Callable[[bytes], Pixels]


def saved(pixels: Pixels, kind: str, **keywords: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **keywords)
    return file.getvalue()


def opened(data: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(data)))


def _through_pillow(name: str, kind: str, settings: Sequence[float], **keywords: Any) -> Codec:
    library = {"JPEG": "libjpeg_turbo"}.get(kind, kind.lower())
    return Codec(
        name,
        str(features.version(library)),
        settings,
        lambda pixels, quality: saved(pixels, kind, quality=quality, **keywords),
        opened,
    )


def ours(effort: str) -> Codec:
    return Codec(
        f"Eigenpress {effort}",
        "",
        (22, 25, 27.9, 30, 32, 34, 36, 38, 40, 42, 45, 48),
        lambda pixels, psnr: (
            eigenpress.compress(pixels, psnr=psnr, effort=effort, device="cpu", threads=1).data
        ),
        eigenpress.decompress,
    )


_AVIF_QUALITIES = (0, 10, 22, 34, 46, 58, 70, 80, 90, 100)
JPEG = _through_pillow("JPEG", "JPEG", (2, 5, 10, 20, 35, 55, 75, 87, 93, 97, 100), optimize=True)
WEBP = _through_pillow("WebP", "WEBP", (0, 5, 15, 35, 60, 78, 87, 93, 97, 100), method=4)
AVIF = _through_pillow("AVIF", "AVIF", _AVIF_QUALITIES, speed=6, max_threads=1)
TUNED_AVIF = _through_pillow(
    "AVIF 4:4:4 tune=psnr",
    "AVIF",
    _AVIF_QUALITIES,
    speed=6,
    max_threads=1,
    subsampling="4:4:4",
    advanced={"tune": "psnr"},
)
JPEG_XL = Codec(
    "JPEG XL",
    imagecodecs.jpegxl_version(),
    (25, 15, 9, 5.5, 3.3, 2, 1.2, 0.7, 0.4, 0.2),
    lambda pixels, distance: bytes(
        imagecodecs.jpegxl_encode(pixels, distance=distance, lossless=False, effort=7, numthreads=1)
    ),
    lambda data: imagecodecs.jpegxl_decode(data, numthreads=1),
)
PEERS = (JPEG, WEBP, AVIF, TUNED_AVIF, JPEG_XL)
