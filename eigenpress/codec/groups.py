"""Which images of a `together` call share a file."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.pages import kind_of
from eigenpress.kernels.device import namespace_of, to_host
from eigenpress.picture import Picture

MAX_MEMBERS = 64
MAX_SAMPLES = 2**28
_SKETCH_SIDE, _REACH = 48, 3
# The cosine of two sketches is near 0 for unrelated photos, and 0.3 to 0.9 for one camera's frames.
_LIKENESS = 0.25


def form_groups(pictures: Sequence[Picture]) -> list[list[int]]:
    """Positions, by file. An image that has frames or pages of its own stays alone."""
    groups: list[list[int]] = []
    open_groups: dict[Hashable, list[int]] = defaultdict(list)
    for position, picture in enumerate(pictures):
        is_plain = not (picture.more_pages or picture.durations or picture.names)
        kind = kind_of(picture) if is_plain and len(picture.pixels) == 1 else position
        group = open_groups[kind]
        if len(group) >= min(MAX_MEMBERS, MAX_SAMPLES // picture.pixels.size):
            group = open_groups[kind] = []
        if not group:
            groups.append(group)
        group.append(position)
    return groups


def related_runs(pictures: Sequence[Picture]) -> list[range]:
    """A group cut into runs of images that show the same things in the same places."""
    if math.prod(pictures[0].pixels.shape[1:3]) <= _SKETCH_SIDE**2:
        return [range(len(pictures))]  # A page of its own would cost such an image more.
    sketches = _sketches(pictures)
    starts, shared = [0], sketches[0]
    for position, sketch in enumerate(sketches[1:], 1):
        if sketch @ shared >= _LIKENESS * np.linalg.norm(sketch) * np.linalg.norm(shared):
            shared = shared + sketch
        else:
            starts.append(position)
            shared = sketch
    return [range(*ends) for ends in pairwise([*starts, len(pictures)])]


def _sketches(pictures: Sequence[Picture]) -> NDArray[Any]:
    """For each picture, whether it grows lighter or darker across each of a grid of places."""
    _, height, width, channels = pictures[0].pixels.shape
    down, across = (max(1, side // _SKETCH_SIDE) for side in (height, width))
    channel, xp = (channels - pictures[0].has_alpha) // 2, namespace_of(pictures[0].pixels)
    reach = min(_REACH, height - 1), min(_REACH, width - 1)
    planes = [picture.pixels[0, ..., channel] for picture in pictures]
    near = xp.stack([p[: height - reach[0] : down, : width - reach[1] : across] for p in planes])
    far = xp.stack([p[reach[0] :: down, reach[1] :: across] for p in planes])
    signs = to_host((far > near).astype(np.int8) - (far < near).astype(np.int8))
    return signs.reshape(len(pictures), -1).astype(np.float32)
