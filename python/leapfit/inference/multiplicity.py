"""P-values and intervals that hold for a family of comparisons together."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from leapfit.arrays.distributions import t_critical, t_two_sided
from leapfit.formula.values import Floats
from leapfit.inference.studentized_range import range_critical, range_upper_tail
from leapfit.stats.correlation import adjusted_p_values

Adjustment = Literal["tukey", "holm", "bonferroni", "sidak", "fdr", "none"]


def family_size(adjust: str, count: int) -> int:
    """What an adjustment counts: the comparisons, or for Tukey's the means that have so many pairs."""
    count = max(count, 1)
    return math.ceil((1 + math.sqrt(1 + 8 * count)) / 2) if adjust == "tukey" else count


def interval_adjustment(adjust: str) -> str:
    """A stepwise method has no intervals of its own."""
    return "bonferroni" if adjust in ("holm", "fdr") else adjust


def family_p_values(t: Floats, df: float, adjust: str, size: int) -> Floats:
    """Two-sided. `size` is the family's `family_size`."""
    if adjust == "tukey" and size > 2:
        return range_upper_tail(math.sqrt(2) * np.abs(t), size, df)
    p: Floats = t_two_sided(t, df)
    if adjust == "sidak":
        with np.errstate(divide="ignore"):
            return np.asarray(-np.expm1(size * np.log1p(-p)))
    return p if adjust == "tukey" else adjusted_p_values(p, adjust)


def family_critical(level: float, df: float, adjust: str, size: int) -> float:
    """The half-width of each interval, in standard errors."""
    single = float(t_critical(level, df))
    adjust = interval_adjustment(adjust)
    if adjust == "none" or size < 2:
        return single
    if adjust == "tukey":
        return range_critical(level, size, df) / math.sqrt(2)
    return float(t_critical(level ** (1 / size) if adjust == "sidak" else 1 - (1 - level) / size, df))
