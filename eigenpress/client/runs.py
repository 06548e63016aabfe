"""Cutting a long list into requests of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def runs(
    items: Iterable[Item], size_of: Callable[[Item], int], most_items: int, most_size: int
) -> Iterator[list[Item]]:
    """Consecutive items within both bounds. An item past `most_size` is a run of its own."""
    run: list[Item] = []
    size = 0
    for item in items:
        if run and (len(run) == most_items or size + size_of(item) > most_size):
            yield run
            run, size = [], 0
        run.append(item)
        size += size_of(item)
    if run:
        yield run
