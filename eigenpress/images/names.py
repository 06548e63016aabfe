"""Relative names that stay inside their folder, and that no two inputs share."""

import itertools
import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from pathlib import PureWindowsPath

# File systems allow 255 bytes. The rest is room for " (2)", ".eigp" and ".webp".
_LONGEST_PART = 235
_UNFIT = re.compile(
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff" + (r'<>:"|?*]|[. ]$' if os.name == "nt" else "]")
)
_LITTER = re.compile(
    r"(^|/)(\._[^/]*|\.DS_Store|__MACOSX|\.Spotlight-V100|\.Trash(es|-\d+)?|\.fseventsd"
    r"|\.TemporaryItems|\.AppleDouble|\.localized|Icon\r|(eh)?thumbs\.db|desktop\.ini"
    r"|\$RECYCLE\.BIN|System Volume Information|@eaDir|\.thumbnails|\.nomedia|\.directory|\.git"
    r"|\.eigenpress-[^/]*)(/|$)",
    re.IGNORECASE,
)


def is_litter(name: str) -> bool:
    """Whether a system left this file or folder beside the user's own."""
    return _LITTER.search(name.replace("\\", "/")) is not None


def safe_name(text: str) -> str:
    """`text` as a relative path with forward slashes, which cannot leave its folder."""
    parts = re.sub(r"^[A-Za-z]:/", "", text.replace("\\", "/")).split("/")
    kept = [_shortened(_UNFIT.sub("_", part)) for part in parts if part not in ("", ".", "..")]
    return "/".join(kept) or "image"


def is_inside(name: str) -> bool:
    """Whether a relative path stays in its folder on any system."""
    path = PureWindowsPath(name)
    return not (path.drive or path.root or ".." in path.parts)


def variants(name: str) -> Iterator[str]:
    """`a.jpg`, then `a (2).jpg`, `a (3).jpg` and so on."""
    yield name
    stem, suffix = posixpath.splitext(name)
    for number in itertools.count(2):
        yield f"{stem} ({number}){suffix}"


class UniqueNames:
    """Hands out safe names that differ even where a file system ignores case or accents' form."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._untried: dict[str, Iterator[str]] = {}

    def claim(self, text: str) -> str:
        name = safe_name(text)
        if (key := _folded(name)) in self._taken:
            untried = self._untried.setdefault(key, variants(name))
            name = next(variant for variant in untried if _folded(variant) not in self._taken)
        self._taken.add(_folded(name))
        return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _shortened(part: str) -> str:
    if len(part.encode()) <= _LONGEST_PART:
        return part
    stem, suffix = posixpath.splitext(part)
    suffix = suffix[:8]
    return stem.encode()[: _LONGEST_PART - len(suffix.encode())].decode(errors="ignore") + suffix
