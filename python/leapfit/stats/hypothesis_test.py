"""The outcome of a test, and its one- or two-sided p-value and interval."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from scipy import special

from leapfit._results import Result, number_frame
from leapfit._rformat.numbers import format_number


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


@dataclass(repr=False, eq=False, kw_only=True)
class HypothesisTest(Result):
    """The outcome of a test.

    Attributes
    ----------
    statistic, p_value : float
    df : float or None
    estimate : float, pair of floats (two means) or None
    conf_int : (lower, upper) or None
    """

    method: str
    data_names: Sequence[str]
    statistic_name: str
    statistic: float
    p_value: float
    df: float | None = None
    estimates: Mapping[str, float] = field(default_factory=dict)
    conf_int: tuple[float, float] | None = None
    conf_level: float = 0.95
    alternative: str = "two.sided"
    null_name: str | None = None
    null_value: float = 0.0

    _stored_as = "test"
    _view = "hypotheses:HypothesisTestView"

    @property
    def estimate(self) -> float | tuple[float, ...] | None:
        values = tuple(self.estimates.values())
        return values[0] if len(values) == 1 else values or None

    def _statistics(self) -> dict[str, float]:
        return {self.statistic_name: self.statistic} | ({} if self.df is None else {"df": self.df})

    def _frame(self) -> pd.DataFrame:
        numbers = {**self._statistics(), "p-value": self.p_value, **self.estimates}
        if self.conf_int is not None:
            percent = format_number(100 * self.conf_level)
            numbers |= {f"lower {percent}%": self.conf_int[0], f"upper {percent}%": self.conf_int[1]}
        return number_frame([""], {name: [value] for name, value in numbers.items()})
