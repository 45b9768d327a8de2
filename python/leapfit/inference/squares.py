"""The sum of squares that some columns add to others, from the R factor alone.

Each is a sum of squared effects, so it keeps its digits however small it is beside the residual sum of squares.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leapfit.arrays.distributions import f_upper_tail

if TYPE_CHECKING:
    from leapfit.arrays.solution import Solution


class Squares(NamedTuple):
    """A sum of squares and its degrees of freedom."""

    total: float
    df: int

    @property
    def mean(self) -> float:
        return self.total / self.df if self.df else math.nan


def of_effects(effects: NDArray[np.float64]) -> Squares:
    kept = effects[~np.isnan(effects)]
    return Squares(float(kept @ kept), len(kept))


def residual_squares(solution: Solution) -> Squares:
    return Squares(float(solution.rss), int(solution.df_residual))


def added_squares(fit: Solution, base: Sequence[int], added: Sequence[int]) -> tuple[Squares, Solution]:
    """What the columns `added` explain after the columns `base`, and the solution on both."""
    both = fit.factor.solve([*base, *added], intercept=fit.intercept)
    return of_effects(both.effects[fit.intercept + len(base) :]), both


def dropped_squares(fit: Solution, dropped: Sequence[int]) -> Squares:
    """What the columns `dropped` explain after all the others."""
    width = len(fit.coef)
    if len(dropped) == 1 and fit.rank == width:
        return coefficient_squares(fit, fit.intercept + dropped[0])
    return added_squares(fit, sorted(set(range(width - fit.intercept)).difference(dropped)), dropped)[0]


def coefficient_squares(fit: Solution, position: int) -> Squares:
    """The squared effect that a coefficient would have in last place, with no reordering to pay for."""
    return Squares(float(fit.coef[position] / np.sqrt(fit.cov_unscaled[position, position])) ** 2, 1)


def f_test(explained: Squares, error: Squares) -> tuple[float | None, float | None]:
    """F and its p-value: None if there is nothing to test, NaN if there is nothing to test it against."""
    if not explained.df:
        return None, None
    f = explained.mean / error.mean if error.mean else math.inf * explained.mean
    if f < 0:  # models that are not nested
        return None, None
    return f, float(f_upper_tail(f, abs(explained.df), error.df))


def f_columns(rows: Sequence[Squares], error: Squares) -> tuple[list[float | None], list[float | None]]:
    tests = [f_test(row, error) for row in rows]
    return [f for f, _ in tests], [p for _, p in tests]
