"""TIFF, which holds any picture."""

import io
import json
import struct
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from eigenpress.images import exif
from eigenpress.images.colour import profile_of
from eigenpress.images.readers.tiff_tags import DESCRIPTION, GEOTIFF, IPTC, NODATA, XMP
from eigenpress.picture import Picture

_PHOTOMETRICS = {"RGB": PHOTOMETRIC.RGB, "CMY": PHOTOMETRIC.SEPARATED}
_COLOURS = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.SEPARATED: 4}
_WRITABLE = (*_COLOURS, PHOTOMETRIC.RGB, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
_MOST_CLASSIC_BYTES = 2**32 - 2**27


def write(picture: Picture) -> bytes:
    file = io.BytesIO()
    big = sum(run.pixels.nbytes for run in picture.runs) > _MOST_CLASSIC_BYTES
    directories: dict[int, dict[int, Any]] = {}
    with tifffile.TiffWriter(file, bigtiff=big, byteorder="<") as writer:
        for run in picture.runs:
            tags, inner = _tags(run)
            if run is picture and not big:
                directories = inner
                # tifffile will not write these links, so their neighbours' codes hold the place.
                tags += [(code + 1, "I", 1, 0, True) for code in directories]
            _write_run(writer, run, tags)
    if directories:
        _append_directories(file, directories)
    return file.getvalue()


def _write_run(writer: Any, run: Picture, tags: list[Any]) -> None:
    pixels, channels = run.pixels, run.pixels.shape[-1]
    photometric = run.metadata.get("photometric", _PHOTOMETRICS.get(run.mode[:3]))
    if photometric not in _WRITABLE or channels - run.has_alpha < _COLOURS.get(photometric, 3):
        photometric = PHOTOMETRIC.MINISBLACK
    extras = [EXTRASAMPLE.UNSPECIFIED] * (channels - _COLOURS.get(photometric, 3) - run.has_alpha)
    extras += [EXTRASAMPLE.UNASSALPHA] * run.has_alpha
    if photometric == PHOTOMETRIC.CIELAB and pixels.dtype.kind == "u":
        pixels = pixels.copy()
        pixels[..., 1:3] ^= 1 << (run.bit_depth - 1)
    x, y, unit = run.metadata.get("resolution", (1, 1, "none"))
    settings = _storage(run) | {
        "photometric": photometric,
        "planarconfig": "contig" if channels > 1 else None,
        "extrasamples": extras or None,
        "resolution": (min(x, 2**31), min(y, 2**31)),
        "resolutionunit": unit,
        "iccprofile": profile_of(run),
        "description": _description(run),
    }
    stored: NDArray[Any] = pixels >= 128 if run.mode == "1" else pixels
    stored = stored if channels > 1 else stored[..., 0]
    writer.write(stored, metadata=None, software=False, extratags=tags, **settings)


def _storage(run: Picture) -> dict[str, Any]:
    if 8 < run.bit_depth < 16:  # tifffile packs samples only where it does not compress.
        return {"bitspersample": run.bit_depth}
    differences = run.pixels.dtype.kind in "ui" and run.pixels.itemsize < 8 and run.mode != "1"
    return {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": differences}


def _description(run: Picture) -> bytes | None:
    if run.durations and len(run.durations) > 1:
        return json.dumps({"durations_ms": run.durations, "loop": run.loop}).encode()
    texts = [run.metadata.get("imagej"), *run.metadata.get("text", {}).values()]
    return "\n".join(filter(None, texts)).encode() or None


def _tags(run: Picture) -> tuple[list[Any], dict[int, dict[int, Any]]]:
    """tifffile's extra tags, and the directories that EXIF keeps apart."""
    metadata = run.metadata
    values: dict[int, Any] = {}
    inner: dict[int, dict[int, Any]] = {}
    for block in filter(None, [exif.exif_for({**metadata, "exif": None}), metadata.get("exif")]):
        parsed = exif.parse(block)
        texts = {code: parsed.get(code) for code in exif.DESCRIPTIVE if code != DESCRIPTION}
        values |= {c: text.encode("latin-1") for c, text in texts.items() if isinstance(text, str)}
        inner |= exif.inner_directories(parsed)
    if (nodata := run.nodata) is not None:
        whole = np.isfinite(nodata) and abs(nodata) < 2**64 and nodata == int(nodata)
        values[NODATA] = repr(int(nodata) if whole else float(nodata)).encode()
    tags: list[Any] = [(code, "s", 0, text, False) for code, text in values.items()]
    for code, value in metadata.get("geotiff", {}).items():
        kind = GEOTIFF[int(code)]
        stored = value.encode("latin-1") if kind == "s" else value
        tags.append((int(code), kind, len(stored), stored, False))
    for code, name in ((XMP, "xmp"), (IPTC, "iptc")):
        if name in metadata:
            tags.append((code, "B", len(metadata[name]), metadata[name], True))
    return tags, inner


def _append_directories(file: io.BytesIO, directories: dict[int, dict[int, Any]]) -> None:
    file.seek(0)
    with tifffile.TiffFile(file) as written:
        places = {code: written.pages.first.tags[code + 1].offset for code in directories}
    for code, entries in directories.items():
        file.write(bytes(file.seek(0, io.SEEK_END) % 2))
        start = file.tell()
        file.write(exif.directory_bytes(entries, code, start))
        file.seek(places[code])
        file.write(struct.pack("<HHII", code, 4, 1, start))
