"""A codec's size and quality on an image at each setting that matters, from real round trips."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

from benchmarks.common import Pixels, psnr
from benchmarks.photo_codecs import Codec, saved

SPANS = {"psnr": (28.0, 42.0), "ssimulacra2": (50.0, 85.0)}

Point = dict[str, float]
"""The `bytes` of one encoding, with its quality by each metric measured so far."""


@dataclass
class Sweeper:
    """Peers take minutes, so their points can be kept in a file, by image, codec and setting."""

    cache: Path | None = None

    def __post_init__(self) -> None:
        is_filled = self.cache is not None and self.cache.exists()
        self._known = json.loads(self.cache.read_text()) if is_filled else {}

    def sweep(self, codec: Codec, name: str, pixels: Pixels, metric: str) -> dict[float, Point]:
        """Points by setting, from the middle outwards until the metric's span is covered."""
        known = {}
        if codec.version:
            by_codec = self._known.setdefault(f"{name} {crc32(pixels):08x}", {})
            known = by_codec.setdefault(f"{codec.name} {codec.version}", {})
        (low, high), middle, points = SPANS[metric], len(codec.settings) // 2, {}
        for settings, side in ((codec.settings[middle:], 1), (codec.settings[middle::-1], -1)):
            for setting in settings:
                point = points[setting] = known.setdefault(str(setting), {})
                if metric not in point:
                    point |= _measure(codec, pixels, setting, metric)
                    self._save(codec)
                if point[metric] >= high if side > 0 else point[metric] <= low:
                    break
        return points

    def _save(self, codec: Codec) -> None:
        if self.cache is not None and codec.version:
            partial = self.cache.with_suffix(".part")
            partial.write_text(json.dumps(self._known))
            partial.replace(self.cache)


def _measure(codec: Codec, pixels: Pixels, setting: float, metric: str) -> Point:
    data = codec.encode(pixels, setting)
    decoded = codec.decode(data)
    point = {"bytes": len(data), "psnr": psnr(pixels, decoded)}
    if not codec.version and point["psnr"] < setting:
        raise AssertionError(f"{codec.name} promised {setting} dB and gave {point['psnr']}")
    if metric == "ssimulacra2":
        from ssimulacra2 import compute_ssimulacra2

        files = (io.BytesIO(saved(each, "BMP")) for each in (pixels, decoded))
        point[metric] = float(compute_ssimulacra2(*files))
    return point
