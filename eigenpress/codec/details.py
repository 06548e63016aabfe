"""What a page keeps beside its pixels: JSON, with byte strings in a table after it."""

import json
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from eigenpress.codec.wire import deflate, inflate
from eigenpress.errors import ImageError, LimitError
from eigenpress.kernels.entropy.fields import FieldReader, damaged, sized
from eigenpress.picture import Picture

_MAX_BYTES = 64 * 2**20
_BLOB = "$bytes"
_FIELDS = ("nodata", "profile", "durations", "loop", "names", "metadata")
_MEMBER_FIELDS = ("profile", "metadata")


def of_picture(picture: Picture) -> dict[str, Any]:
    return _present(picture, _FIELDS)


def of_members(pictures: Sequence[Picture], names: Sequence[str]) -> dict[str, Any]:
    """The details of a page whose frames are separate images."""
    shared = _present(pictures[0], ["nodata"]) | {"names": list(names)}
    own = [_present(picture, _MEMBER_FIELDS) for picture in pictures]
    return shared | (own[0] if all(each == own[0] for each in own) else {"members": own})


def picture_fields(details: dict[str, Any], frame: int | None = None) -> dict[str, Any]:
    """Keywords for the `Picture` of a page, or of one of its frames."""
    fields = {name: details[name] for name in _FIELDS if name in details}
    for name in fields.keys() & {"durations", "names"}:
        fields[name] = tuple(fields[name] if frame is None else [fields[name][frame]])
    if "members" in details and frame is not None:
        own = details["members"][frame]
        fields |= {name: own[name] for name in _MEMBER_FIELDS if name in own}
    return fields


def encode(details: dict[str, Any], frames: int) -> bytes:
    if not _is_valid(details, frames):
        raise ImageError("the picture's names, timing, profile or no-data value do not fit it")
    blobs: dict[bytes, int] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, bytes):
            raise ImageError(f"metadata must be JSON or bytes, not {type(value).__name__}")
        return {_BLOB: blobs.setdefault(value, len(blobs))}

    text = json.dumps(details, separators=(",", ":"), default=set_aside)
    plain = b"".join(map(sized, [text.encode(), *blobs]))
    if len(plain) > _MAX_BYTES:
        raise LimitError(f"{len(plain):,} bytes of metadata is past the limit of {_MAX_BYTES:,}")
    return deflate(plain)


def decode(body: bytes | None, frames: int) -> dict[str, Any]:
    if body is None:
        return {}
    reader = FieldReader(inflate(body, _MAX_BYTES))
    text = bytes(reader.sized())
    blobs: dict[int, bytes] = {}
    while reader.remaining:
        blobs[len(blobs)] = bytes(reader.sized())
    try:
        details: dict[str, Any] = json.loads(
            text, object_hook=lambda value: blobs[value[_BLOB]] if _BLOB in value else value
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged("its metadata cannot be parsed") from error
    if not _is_valid(details, frames):
        raise damaged("its metadata does not fit its image")
    return details


def _present(picture: Picture, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(picture, name) for name in names}
    return {name: value for name, value in values.items() if value is not None and value != {}}


def _is_valid(details: Any, frames: int) -> bool:
    def is_a(*kinds: type) -> Callable[[Any], bool]:
        return lambda value: isinstance(value, kinds)

    def per_frame(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
        return lambda row: (
            isinstance(row, list | tuple) and len(row) == frames and all(map(check, row))
        )

    checks = {
        "nodata": is_a(Real),
        "profile": is_a(bytes),
        "durations": per_frame(is_a(Real)),
        "loop": is_a(Integral),
        "names": per_frame(is_a(str)),
        "metadata": is_a(dict),
        "members": per_frame(lambda member: _is_valid(member, 0)),
    }
    return isinstance(details, dict) and all(
        check(details[name]) for name, check in checks.items() if name in details
    )
