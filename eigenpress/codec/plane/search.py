"""Corrects the model's plan until what was measured lies just under the limit."""

import math
from collections.abc import Callable

from eigenpress.codec.plane.model import Plan

# 0.1 dB is 97.7% of a squared error, and sizes must reach 97% of their budget.
_CLOSE_ENOUGH, _AIMED_AT = 0.982, 0.993
_TRIES_WITH_FREE_RANKS = 3
_MOST_TRIES = 20


class Search:
    """One limit on a cost, which is a squared error or a size.

    `planner(aim, count)` gives the plan whose predicted cost is `aim`. Costs jump from one rank to
    the next, so after a few tries the number of components is held and only the step moves.
    """

    def __init__(
        self, planner: Callable[[float, int | None], Plan], limit: float, model_limit: float
    ) -> None:
        self._planner, self._limit = planner, limit
        self._aim = model_limit * _AIMED_AT
        self._under, self._over = 0.0, math.inf
        self._count: int | None = None
        self._tries = 0
        self._last: tuple[float, float] | None = None
        self._best_aim, self._best_cost = 0.0, -1.0
        self.best: Plan | None = None
        """The plan closest to the limit that did not pass it."""
        self.plan: Plan | None = planner(self._aim, None)
        """What to measure next. None once the search is over."""

    def record(self, cost: float) -> None:
        """Take the measured cost of `plan`, and choose the next one."""
        tried, self._tries = self.plan, self._tries + 1
        if cost > self._limit:
            self._over = self._aim
        else:
            self._under = self._aim
            if cost > self._best_cost:
                self.best, self._best_aim, self._best_cost = tried, self._aim, cost
        is_close = self._best_cost == 0 or self._best_cost >= _CLOSE_ENOUGH * self._limit
        if is_close or self._tries == _MOST_TRIES:
            self.plan = None
            return
        if self.best and self._count is None and self._tries >= _TRIES_WITH_FREE_RANKS:
            self._count, self._last = sum(self.best.ranks), None
            self._aim = self._under = self._best_aim
            self._over, cost, tried = math.inf, self._best_cost, self.best
        self._aim = self._next_aim(cost)
        self.plan = self._planner(self._aim, self._count)
        if self.plan == tried:
            # The plan stands still over this range of aims, so look well beyond it.
            self._aim = self._within_bracket(self._aim * (0.5 if cost > self._limit else 2))
            self.plan = self._planner(self._aim, self._count)
            if self.plan == tried and (self.best or self._tries > _TRIES_WITH_FREE_RANKS):
                self.plan = None

    def _next_aim(self, cost: float) -> float:
        """A secant step, between the logarithms of aim and cost."""
        slope = 1.0
        if self._last and self._last[0] != self._aim and min(cost, self._last[1]) > 0:
            slope = math.log(cost / self._last[1]) / math.log(self._aim / self._last[0])
        self._last = self._aim, cost
        wanted = min(max(_AIMED_AT * self._limit / max(cost, 1e-300), 1e-2), 1e2)
        return self._within_bracket(self._aim * wanted ** (1 / min(max(slope, 0.3), 10)))

    def _within_bracket(self, aim: float) -> float:
        if self._under < aim < self._over or not 0 < self._under < self._over < math.inf:
            return aim
        return self._under * math.sqrt(self._over / self._under)
