"""One- and two-sided p-values and intervals, from a statistic with a symmetric distribution."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from scipy import special


def sided_p_value(greater: Any, less: Any, alternative: str) -> float:
    """The p-value of an alternative, given those of the two one-sided tests."""
    if alternative == "two.sided":
        return float(min(2 * min(greater, less), 1))
    return float(greater if alternative == "greater" else less)


def t_p_value(t: float, df: float, alternative: str) -> float:
    return sided_p_value(special.stdtr(df, -t), special.stdtr(df, t), alternative)


def sided_interval(
    centre: float, error: float, quantile: Callable[[float], Any], level: float, alternative: str
) -> tuple[float, float]:
    """A confidence interval, open on one side unless the alternative is two-sided."""
    margin = -error * float(quantile((1 - level) / 2 if alternative == "two.sided" else 1 - level))
    return (
        -math.inf if alternative == "less" else centre - margin,
        math.inf if alternative == "greater" else centre + margin,
    )
