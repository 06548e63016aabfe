"""Runs a lossy method on a batch, and holds it to its goals on the pixels that it decodes to."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from eigenpress.codec import exact, goals, holes, lossy_section
from eigenpress.codec.alpha import with_alpha
from eigenpress.codec.container import ALPHA, LOSSY, MARKS, Page
from eigenpress.codec.method import Batch, Coded, Goal
from eigenpress.codec.survey import Survey
from eigenpress.codec.work import Order, Outcome
from eigenpress.errors import TargetError
from eigenpress.kernels.device import Array, Device, rows_of, to_host
from eigenpress.kernels.entropy.fields import varints
from eigenpress.kernels.metrics import ErrorSums, error_sums
from eigenpress.options import Options

_TRIES = 3


class LossyCoder:
    """One surveyed batch and one method."""

    def __init__(
        self,
        orders: Sequence[Order],
        scene: Survey,
        method: str,
        options: Options,
        device: Device,
    ) -> None:
        self._orders, self._scene, self._method = orders, scene, method
        self._options, self._device = options, device
        images = range(len(orders))
        self._peaks = [scene.peaks(i, orders[i].picture.names is not None) for i in images]
        self._layouts = [lossy_section.layout_of(orders[i].blank, *scene.bounds(i)) for i in images]
        self._marks = None if scene.valid is None else holes.mark(scene.colour, scene.valid)
        self._pages = self._pages_without_payload()
        self._filled = scene.colour
        if scene.counted is not None:
            lows = np.array([layout.low for layout in self._layouts], scene.colour.dtype)
            fallback = device.put(lows.reshape(-1, 1, 1, 1, 1))
            self._filled = scene.colour.copy() if scene.colour is scene.pixels else scene.colour
            holes.fill(self._filled, scene.counted, fallback)

    def forecast_bytes(self, images: Iterable[int]) -> dict[int, float]:
        """A rough size for those of them that the method would code, without coding any."""
        if not (asked := self._worth_asking(self._goals(images))):
            return {}
        sizes = lossy_section.method_named(self._method).forecast_bytes(self._batch(asked))
        return dict(zip(asked, sizes, strict=True))

    def run(self, leaving: Collection[int] = ()) -> dict[int, Outcome]:
        """The outcomes by position. An image is left out if the method cannot meet its target."""
        scene = self._scene
        wanted = self._goals(i for i in range(len(self._orders)) if i not in leaving)
        asked = self._worth_asking(wanted)
        outcomes: dict[int, Outcome] = {}
        for _ in range(_TRIES):
            tried = self._attempt(asked)
            for i, (coded, sums) in tried.items():
                if goals.is_met(wanted[i], len(coded.payload), sums):
                    outcomes[i] = self._outcome(i, coded, sums)
            asked = {i: goals.tightened(asked[i]) for i in tried if i not in outcomes}
        if self._orders[0].budget is not None:
            smallest = {i: goals.loosest_goal(scene, i) for i in wanted if i not in outcomes}
            outcomes |= {i: self._outcome(i, *got) for i, got in self._attempt(smallest).items()}
        return dict(sorted(outcomes.items()))

    def _goals(self, images: Iterable[int]) -> dict[int, Goal]:
        return {i: self._goal(i) for i in images if self._scene.suits_arithmetic(i)}

    def _worth_asking(self, wanted: dict[int, Goal]) -> dict[int, Goal]:
        return {i: goal for i, goal in wanted.items() if self._is_worth_asking(goal)}

    def _goal(self, image: int) -> Goal:
        order = self._orders[image]
        if goals.is_lossless(order.picture, self._options):
            return Goal(max_error=0)
        if order.budget is None:
            return goals.error_goal(self._options, self._scene, image, self._peaks[image])
        room = order.budget - self._pages[image].size
        return Goal(payload_bytes=room - (len(varints([max(0, room) + 20])) - 1))

    def _is_worth_asking(self, goal: Goal) -> bool:
        if goal.squared_error is not None:
            return any(goal.squared_error)
        if goal.max_error == 0:
            return bool(self._scene.colour.dtype.kind != "f")
        return goal.payload_bytes is None or goal.payload_bytes > 0

    def _pages_without_payload(self) -> list[Page]:
        alphas = None if self._scene.alpha is None else to_host(self._scene.alpha)
        marks = None if self._marks is None else to_host(self._marks)
        pages = []
        for i, order in enumerate(self._orders):
            sections = {LOSSY: lossy_section.prefix(self._method, self._layouts[i])}
            if alphas is not None:
                sections[ALPHA] = exact.encode(alphas[i])
            if marks is not None and marks[i].any():
                sections[MARKS] = holes.pack_marks(marks[i])
            page = replace(order.blank, sections=order.blank.sections | sections)
            if page.bit_depth < 8 and not goals.is_lossless(order.picture, self._options):
                # Errors leave values between the few levels of such an image.
                page = replace(page, bit_depth=8, mode="L" if page.mode == "1" else page.mode)
            pages.append(page)
        return pages

    def _batch(self, asked: dict[int, Goal]) -> Batch:
        return Batch(
            pixels=rows_of(self._filled, list(asked)),
            counted=_some(self._scene.counted, list(asked)),
            layouts=[self._layouts[i] for i in asked],
            goals=list(asked.values()),
            effort=self._options.effort,
        )

    def _attempt(self, asked: dict[int, Goal]) -> dict[int, tuple[Coded, ErrorSums]]:
        if not asked:
            return {}
        scene, batch = self._scene, self._batch(asked)
        try:
            answers = zip(
                asked, lossy_section.method_named(self._method).encode(batch), strict=True
            )
        except TargetError:
            return {}
        coded = {i: answer for i, answer in answers if isinstance(answer, Coded)}
        if not coded:
            return {}
        images = list(coded)
        decoded = self._device.stack([each.decoded for each in coded.values()])
        holes.restore(decoded, _some(self._marks, images), scene.nodata)
        sums = error_sums(rows_of(scene.colour, images), decoded, _some(scene.counted, images))
        if scene.alpha is not None:
            decoded = with_alpha(decoded, rows_of(scene.alpha, images))
        return {
            i: (replace(coded[i], decoded=decoded[row]), _row_of(sums, row))
            for row, i in enumerate(images)
        }

    def _outcome(self, image: int, coded: Coded, sums: ErrorSums) -> Outcome:
        page = self._pages[image]
        sections = page.sections | {LOSSY: page.sections[LOSSY] + coded.payload}
        return Outcome(
            page=replace(page, sections=sections),
            decoded=coded.decoded,
            method=self._method,
            device=self._device.name,
            peaks=self._peaks[image],
            counts=self._scene.count[image].tolist(),
            coded=replace(coded, decoded=None),
            sums=sums,
        )


def _some(stack: Array | None, images: list[int]) -> Array | None:
    return None if stack is None else rows_of(stack, images)


def _row_of(sums: ErrorSums, row: int) -> ErrorSums:
    return ErrorSums(
        sums.squared_error[row], sums.max_error[row], sums.energy[row], sums.count[row]
    )
