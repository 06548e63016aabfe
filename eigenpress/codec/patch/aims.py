"""What a step is chosen for. Each kind of aim has one number for each item of a stack."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from eigenpress.codec.patch.domain import Domain
from eigenpress.codec.patch.forecast import STEPS, Forecast, before_rounding, step_for

Kind = Literal["squared_error", "bytes", "max_error", "step"]

# A result is taken if it uses this much of its allowance: 0.1 dB, and 97% of a whole file.
LEAST_SHARE: dict[Kind, float] = {"squared_error": 10**-0.0098, "bytes": 0.973}

# The bits that a correction takes, by the errors' deviation in units of the correction's step.
_DEVIATIONS = np.geomspace(0.02, 4, 48)
_TAILS = 0.5 - np.tanh((np.arange(-60, 61) - 0.5) * 0.907 / _DEVIATIONS[:, None]) / 2
_SHARES = np.maximum(-np.diff(_TAILS), 1e-30)
_CORRECTION_BITS = -(_SHARES * np.log2(_SHARES)).sum(1)


@dataclass(frozen=True)
class Aim:
    kind: Kind
    limits: NDArray[np.float64]
    """In the samples' own units."""

    def take(self, items: NDArray[np.intp] | slice) -> "Aim":
        return Aim(self.kind, self.limits[items])

    @property
    def has_window(self) -> bool:
        """Whether a result can miss it. Corrections make any step meet a largest error."""
        return self.kind in LEAST_SHARE

    @property
    def middles(self) -> NDArray[np.float64]:
        """The middle of the window that a result should land in."""
        return self.limits * (1 + LEAST_SHARE[self.kind]) / 2

    def misses(self, figures: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
        """As logarithms, positive where the step is too large."""
        misses = np.log(np.maximum(figures, 1e-300)) - np.log(np.maximum(wanted, 1e-300))
        return np.asarray(-misses if self.kind == "bytes" else misses)

    def working_errors(self, domain: Domain, samples: int) -> NDArray[Any]:
        """The squared error in working numbers that lands in the window once it is rounded."""
        errors = (
            samples * before_rounding(self.middles / samples) if domain.is_whole else self.middles
        )
        return np.asarray(errors / domain.scales**2)

    def first_steps(
        self, forecast: Forecast, domain: Domain, samples: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each item's step, and how fast the logarithm of its figure changes with the step's."""
        if self.kind == "step":
            return self.limits, np.ones(len(self.limits))
        if self.kind == "squared_error":
            return step_for(forecast.errors, self.working_errors(domain, samples))
        if self.kind == "bytes":
            return step_for(1 / (forecast.bits + 1), 1 / (8 * self.middles.clip(1)))
        widths = (2 * self.limits + domain.is_whole) / domain.scales
        deviations = np.sqrt(forecast.errors / samples) / widths[:, None]
        beyond = np.log2(np.maximum(deviations / _DEVIATIONS[-1], 1))
        corrections = np.interp(deviations, _DEVIATIONS, _CORRECTION_BITS) + beyond
        cheapest = np.argmin(forecast.bits + samples * corrections, axis=1)
        return STEPS[cheapest], np.ones(len(widths))
