"""Which images of a `together` call share a file."""

from collections import defaultdict
from collections.abc import Sequence

from eigenpress.codec.pages import kind_of
from eigenpress.picture import Picture

MAX_MEMBERS = 64
MAX_SAMPLES = 2**28


def form_groups(pictures: Sequence[Picture]) -> list[list[int]]:
    """Positions, by file. An image that has frames or pages of its own stays alone."""
    groups: list[list[int]] = []
    open_groups = defaultdict(list)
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
    return [range(len(pictures))]
