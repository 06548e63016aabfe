"""Saving files under a service's names, without leaving a folder or replacing anything in it."""

import filecmp
import os
from collections.abc import Iterable
from pathlib import Path

from eigenpress.images.names import safe_name, variants
from eigenpress.whole import open_whole


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.saved: dict[str, Path] = {}
        self.renamed: list[Path] = []
        """The files whose own name some other file had."""

    def save(self, name: str, chunks: Iterable[bytes]) -> None:
        """A name is saved once, however many images share it."""
        if name in self.saved:
            return
        namesakes = []
        for variant in variants(safe_name(name)):
            if not os.path.lexists(path := self._root / variant):
                break
            namesakes.append(path)
        with open_whole(path) as file:
            file.writelines(chunks)
        if copy := next((other for other in namesakes if _same(other, path)), None):
            path.unlink()
        self.saved[name] = copy or path
        if namesakes and copy != namesakes[0]:
            self.renamed.append(self.saved[name])


def _same(a: Path, b: Path) -> bool:
    return a.is_file() and filecmp.cmp(a, b, shallow=False)
