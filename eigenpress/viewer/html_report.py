"""One self-contained page for a run of `compress`, made from the service page's own modules."""

import heapq
import json
import math
import re
import secrets
from collections.abc import Callable
from string import Template
from typing import Any

from eigenpress.errors import EigenpressError
from eigenpress.images import load
from eigenpress.options import Options
from eigenpress.picture import Picture
from eigenpress.report import Report
from eigenpress.viewer.assets import BASE_POLICY, assets, media_type_of
from eigenpress.viewer.previews import Comparison, data_url, thumbnail

COMPARISON_BYTES = 32 * 2**20
_SIDE = 768
_STYLES = ("base.css", "results.css", "inspector.css", "stage.css")
_IMPORT = re.compile(r'from "\./([\w-]+\.js)"')


class HtmlReport:
    """Every image gets its figures, plots and thumbnail.

    Before, after and heat map go to the worst images that fit in `comparison_bytes`.
    """

    def __init__(self, options: Options, comparison_bytes: int = COMPARISON_BYTES) -> None:
        self._options, self._room = options, comparison_bytes
        self._images: list[dict[str, Any]] = []
        self._least_bad_first: list[tuple[float, int, int]] = []
        self._left_out = -math.inf

    def add(
        self, report: Report, reconstruction: Picture | None, source: Callable[[], Any]
    ) -> None:
        """`source` gives the input again. It is called only for the worst images so far."""
        image = report.to_dict() | {"n": len(self._images)}
        self._images.append(image)
        if reconstruction is None:
            return
        image["thumbnail"] = data_url("image/jpeg", thumbnail(reconstruction))
        badness = 10 ** (-report.psnr / 20) if report.psnr is not None else 0.0
        if badness > self._left_out:
            image["views"] = _views(source, reconstruction)
            self._keep_within_room(badness, image)

    def _keep_within_room(self, badness: float, image: dict[str, Any]) -> None:
        size = len(json.dumps(image["views"]))
        heapq.heappush(self._least_bad_first, (badness, image["n"], size))
        self._room -= size
        while self._room < 0:
            self._left_out, n, size = heapq.heappop(self._least_bad_first)
            del self._images[n]["views"]
            self._room += size

    def render(self) -> bytes:
        files, nonce = assets(), secrets.token_urlsafe()
        own = f"'nonce-{nonce}'"
        page = Template(files["report.html"]).substitute(
            policy=f"{BASE_POLICY}; script-src {own}; style-src {own}; img-src data:",
            nonce=nonce,
            icon=data_url(media_type_of("icon.svg"), files["icon.svg"].encode()),
            style="".join(files[name] for name in _STYLES),
            modules=_script_json({"imports": _modules("report.js")}),
            run=_script_json({"options": self._options.to_dict(), "images": self._images}),
        )
        return page.encode()


def _views(source: Callable[[], Any], reconstruction: Picture) -> dict[str, Any]:
    """The overview and, where that is shrunk, the real pixels around the largest error."""
    try:
        before = load(source()).picture
    except (EigenpressError, OSError):
        before = None  # It was read a moment ago and is gone now; the result still stands.
    comparison = Comparison(before, reconstruction, side=_SIDE)
    views = {"whole": comparison.view()}
    if views["whole"]["shrink"] > 1:
        column, row = (place // _SIDE for place in comparison.worst_place)
        views[f"{column},{row}"] = comparison.view((column, row))
    return views


def _modules(name: str) -> dict[str, str]:
    """An import map of a module and all that it imports. A data URL has no "./" to import from."""
    text = assets()[name]
    modules = {name: data_url(media_type_of(name), _IMPORT.sub(r'from "\1"', text).encode())}
    for imported in _IMPORT.findall(text):
        modules |= _modules(imported)
    return modules


def _script_json(value: Any) -> str:
    """JSON that cannot end its script element, whatever a file is named."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
