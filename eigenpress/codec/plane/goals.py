"""What each kind of goal asks of the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.method import Goal
from eigenpress.codec.plane.model import Model, Plan, before_rounding
from eigenpress.codec.plane.search import Search

# Shares of the truncation's own squared error, where 0.1 dB is 0.023. Rounding the samples and
# rounding the factors share the first, and the factors get between the other two.
_ALL_ROUNDING, _LEAST_ROUNDING, _MOST_ROUNDING = 0.018, 0.004, 0.012
# The share of a plane's energy that the SVD cannot tell from none.
_UNSEEN_ENERGY = 1e-13


@dataclass(frozen=True, kw_only=True)
class Task:
    """Frames that share a step: a whole image under a size goal, else one frame."""

    goal: Goal
    frame: int
    """The first frame's place in its image."""
    samples: int
    counted_share: float
    is_whole: bool

    def start(self, model: Model) -> Plan | Search:
        """The plan if the goal fixes it, else the search that will find it."""
        goal = self.goal
        if goal.payload_bytes is not None:
            return Search(model.for_size, goal.payload_bytes, goal.payload_bytes)
        if goal.squared_error is not None:
            limit = goal.squared_error[self.frame]
            if self.counted_share == 0:
                return model.for_error(np.inf)
            mean_square = limit / (self.samples * self.counted_share)
            mean_square = before_rounding(mean_square) if self.is_whole else mean_square
            return Search(model.for_error, limit, mean_square * self.samples)
        if goal.energy is not None:
            return self._textbook(model, _ranks_keeping(model, goal.energy))
        planes, known = model.squares.shape
        return self._textbook(model, np.full(planes, min(goal.rank or 0, known)))

    def _textbook(self, model: Model, ranks: NDArray[Any]) -> Plan:
        dropped = float(model.dropped(ranks).sum())
        spare = _ALL_ROUNDING * dropped - self.is_whole * self.samples / 12
        added = min(max(spare, _LEAST_ROUNDING * dropped), _MOST_ROUNDING * dropped)
        return Plan(tuple(ranks.tolist()), model.step_adding(added, int(ranks.sum())))


def _ranks_keeping(model: Model, share: float) -> NDArray[Any]:
    dropped = model.tails[:, None] + np.cumsum(model.squares[:, ::-1], axis=1)[:, ::-1]
    allowed = (1 - share + _UNSEEN_ENERGY) * dropped[:, :1]
    ranks: NDArray[Any] = np.maximum((dropped > allowed).sum(axis=1), dropped[:, 0] > 0)
    return ranks
