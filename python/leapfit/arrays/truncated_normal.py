"""Inference on the mean of a normal variable that is seen only if it falls in some stretches.

All positions are in standard deviations from the value that was seen, which is therefore 0.
"""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from leapfit.arrays.inputs import Floats

FIRST_REACH = 40.0  # a tail beyond it is too small for a double
_NEGLIGIBLE = 10  # a tail beyond it changes no digit of a sum
FARTHEST_END = 5_000  # of an interval; one that is further is taken to be infinite
_TIE = 1e-8  # with less room than this on one side, the value is at the very edge of what could be seen
_NARROW = 1e-5  # below this fall in the log density, the midpoint rule is more accurate than a difference
_ROOT_TOLERANCE = 1e-12


class TruncatedNormal:
    """`stretches` has a row for each, with its two ends. They do not overlap, and one holds 0."""

    def __init__(self, stretches: Floats) -> None:
        self._below, self._above = np.minimum(stretches, 0), np.maximum(stretches, 0)
        self._at_edge = min(np.diff(self._below).sum(), np.diff(self._above).sum()) < _TIE

    def p_value(self, mean: float) -> float:
        """Twice the smaller tail. One that is too small for a double is rounded up to the least of them."""
        if self._at_edge:
            return 1.0
        odds = math.exp(-abs(self._log_odds(mean)))
        return max(2 * odds / (1 + odds), sys.float_info.min)

    def interval(self, level: float) -> tuple[float, float]:
        """The means whose `p_value` is at least 1 - level."""
        if self._at_edge:
            return -math.inf, math.inf
        log_odds = math.log((1 + level) / (1 - level))
        lower, upper = self._mean_at(log_odds), self._mean_at(-log_odds)
        return min(lower, FARTHEST_END), max(upper, -FARTHEST_END)

    def reach_for(self, null: float, interval: tuple[float, float]) -> float:
        """How far from 0 the stretches must be right, for the p-value of `null` and this interval to be."""
        if self._at_edge:
            return 0
        means = [min(abs(end), FARTHEST_END) for end in interval]
        start, end = self._below[:, 0], self._above[:, 1]
        own = (self._below[:, 1] == 0) & (self._above[:, 0] == 0)
        room = -start[own].min() if null < 0 else end[own].max()
        if min(room, abs(null)) < FIRST_REACH:  # otherwise the p-value is too small for a double anyway
            means.append(abs(null))
        return max(means) + math.hypot(max(means), _NEGLIGIBLE)

    def _log_odds(self, mean: float) -> float:
        """Of a value below 0. They fall as the mean rises."""
        return _log_mass(self._below, mean) - _log_mass(self._above, mean)

    def _mean_at(self, log_odds: float) -> float:
        from scipy.optimize import brentq

        def excess(mean: float) -> float:
            return self._log_odds(mean) - log_odds

        side = math.copysign(1, excess(0))
        near, far = 0.0, 4.0
        while side * excess(side * far) > 0:
            if far == FARTHEST_END:
                return side * math.inf
            near, far = far, min(4 * far, FARTHEST_END)
        return float(brentq(excess, side * near, side * far, xtol=_ROOT_TOLERANCE))


def _log_mass(stretches: Floats, mean: float) -> float:
    """The logarithm of their probability as a multiple of the density at 0, which is in range in any tail."""
    from scipy.special import erfcx

    # Cut at the mean, so that the density falls from one end of each piece to the other.
    pieces = np.concatenate([np.minimum(stretches, mean)[:, ::-1], np.maximum(stretches, mean)])
    near, far = pieces[pieces[:, 0] != pieces[:, 1]].T
    distance, width = np.abs(near - mean), np.abs(far - near)
    fall = width * (distance + width / 2)
    tails = erfcx(distance / math.sqrt(2)) - np.exp(-fall) * erfcx((distance + width) / math.sqrt(2))
    is_narrow = np.maximum(fall, width) < _NARROW
    masses = math.sqrt(math.pi / 2) * tails
    masses[is_narrow] = width[is_narrow] * np.exp(-fall[is_narrow] / 2)
    return float(np.logaddexp.reduce(np.log(masses) + near * (mean - near / 2)))
