"""Images in, files out: the encoder's one entry point."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from eigenpress.codec import container, details, figures, goals, groups
from eigenpress.codec.figures import Part
from eigenpress.codec.pages import encode_pages
from eigenpress.codec.result import Result
from eigenpress.codec.work import Input, Order, Outcome
from eigenpress.errors import EigenpressError, ImageError, TargetError
from eigenpress.kernels.device import Device, namespace_of
from eigenpress.options import Options
from eigenpress.picture import Picture


@dataclass(frozen=True)
class _File:
    """A file to be: one image with its pages, or a group whose members are the frames."""

    positions: list[int]
    orders: list[Order]
    budget: int | None


def encode(
    inputs: Sequence[Input], options: Options, device: Device
) -> list[Result | EigenpressError]:
    """One result, or the reason for none, for each input."""
    started = time.perf_counter()
    by_file = [[position] for position in range(len(inputs))]
    if options.together:
        by_file = groups.form_groups([each.picture for each in inputs])
    answers: dict[int, Result | EigenpressError] = {}
    files = []
    for positions in by_file:
        try:
            files.append(_plan(inputs, positions, options))
        except EigenpressError as error:
            answers |= dict.fromkeys(positions, error)

    orders = [order for file in files for order in file.orders]
    coded = iter(encode_pages(orders, options, device))
    samples = sum(order.picture.pixels.size for order in orders)
    seconds_per_sample = (time.perf_counter() - started) / max(1, samples)
    for file in files:
        try:
            outcomes = _all_coded(list(islice(coded, len(file.orders))))
            if file.budget is not None and _size(outcomes) > file.budget:
                outcomes = _share_again(file, file.budget, outcomes, options, device)
            results = _results(inputs, file, outcomes, seconds_per_sample)
            answers.update(zip(file.positions, results, strict=True))
        except EigenpressError as error:
            answers |= dict.fromkeys(file.positions, error)
    return [answers[position] for position in range(len(inputs))]


def _plan(inputs: Sequence[Input], positions: list[int], options: Options) -> _File:
    members = [inputs[position] for position in positions]
    if len(members) == 1:
        orders = [_order(page, details.of_picture(page)) for page in members[0].picture.runs]
    else:
        runs = groups.related_runs([member.picture for member in members])
        orders = [_order_of_members(members[run.start : run.stop]) for run in runs]
    budget = goals.byte_budget(members[0].picture.runs, options)
    if budget is None:
        return _File(positions, orders, None)
    budget *= len(members)
    floors = [order.blank.size for order in orders]
    return _File(positions, _with_budgets(orders, floors, budget), budget)


def _order(picture: Picture, kept: dict[str, Any]) -> Order:
    blank = container.Page(
        shape=picture.pixels.shape,
        dtype=picture.pixels.dtype,
        mode=picture.mode,
        bit_depth=picture.bit_depth,
    )
    if not blank.is_possible:
        raise ImageError(
            f"{blank.dtype} pixels of shape {blank.shape} cannot be (frames, height, width, "
            f"channels) in mode {blank.mode!r} at {blank.bit_depth} bits"
        )
    if kept:
        blank.sections[container.DETAILS] = details.encode(kept, frames=blank.shape[0])
    return Order(picture=picture, blank=blank)


def _order_of_members(members: Sequence[Input]) -> Order:
    pictures, names = [each.picture for each in members], tuple(each.name for each in members)
    frames = namespace_of(pictures[0].pixels).concatenate([each.pixels for each in pictures])
    joined = replace(pictures[0], pixels=frames, names=names)
    return _order(joined, details.of_members(pictures, names))


def _with_budgets(orders: list[Order], floors: list[int], budget: int) -> list[Order]:
    """Give each page its floor, and of the rest a share in proportion to its samples."""
    spare = max(0, budget - container.FILE_OVERHEAD - sum(floors))
    samples = sum(order.picture.pixels.size for order in orders)
    return [
        replace(order, budget=floor + spare * order.picture.pixels.size // samples)
        for order, floor in zip(orders, floors, strict=True)
    ]


def _share_again(
    file: _File, budget: int, outcomes: list[Outcome], options: Options, device: Device
) -> list[Outcome]:
    """Some page needs more than its share, so find what each needs, and share only the rest."""
    if len(file.orders) > 1:
        tightest = [replace(order, budget=0) for order in file.orders]
        outcomes = _all_coded(encode_pages(tightest, options, device))
    if (smallest := _size(outcomes)) > budget:
        count = len(file.positions)
        each, raw = -(-smallest // count), goals.raw_bytes([o.picture for o in file.orders]) / count
        raise TargetError(
            f"it cannot fit in {budget // count:,} bytes; the smallest possible is "
            f"max_bytes={each}, or ratio={int(raw / each * 100) / 100:.2f}"
        )
    orders = _with_budgets(file.orders, [outcome.size for outcome in outcomes], budget)
    return _all_coded(encode_pages(orders, options, device))


def _size(outcomes: list[Outcome]) -> int:
    return container.FILE_OVERHEAD + sum(outcome.size for outcome in outcomes)


def _all_coded(answers: list[Outcome | EigenpressError]) -> list[Outcome]:
    outcomes = []
    for answer in answers:
        if isinstance(answer, EigenpressError):
            raise answer
        outcomes.append(answer)
    return outcomes


def _results(
    inputs: Sequence[Input], file: _File, outcomes: list[Outcome], seconds_per_sample: float
) -> list[Result]:
    data = container.write(outcome.page for outcome in outcomes)
    count = len(file.positions)
    if count == 1:
        group, image = None, inputs[file.positions[0]]
        pages = [Part(*pair) for pair in zip(image.picture.runs, outcomes, strict=True)]
        parts = [[page.detached() for page in pages] if image.is_borrowed else pages]
    else:
        group = f"group-{hashlib.sha256(data).hexdigest()[:12]}"
        frames = [(outcome, at) for outcome in outcomes for at in range(len(outcome.peaks))]
        parts = [
            [Part(inputs[position].picture, outcome, slice(at, at + 1))]
            for position, (outcome, at) in zip(file.positions, frames, strict=True)
        ]
    results = []
    for member, (position, own) in enumerate(zip(file.positions, parts, strict=True)):
        image = inputs[position]
        report = figures.report_on(
            image,
            own,
            compressed_bytes=len(data) // count + (member < len(data) % count),
            seconds=image.seconds + seconds_per_sample * image.samples,
            group=group,
            member=None if group is None else member,
        )
        first, *more = (part.reconstruction() for part in own)
        names = first.names if group is None else (image.name,)
        results.append(Result(data, report, replace(first, more_pages=tuple(more), names=names)))
    return results
