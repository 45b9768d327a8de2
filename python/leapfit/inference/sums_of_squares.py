"""The sum of squares that some columns add to others, from the R factor alone.

Each is a sum of squared effects, so it keeps its digits however small it is beside the residuals. It is held
as its root, which neither underflows nor overflows whatever the units of the response.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leapfit.arrays.distributions import f_upper_tail

if TYPE_CHECKING:
    from leapfit.arrays.solution import Solution
    from leapfit.formula import Term

Groups = Sequence[Sequence[int]]  # of columns of X, one group for each term

_ROUNDING = 4 * sys.float_info.epsilon


class Squares(NamedTuple):
    """A sum of squares, by its root, and its degrees of freedom. A difference's root has its sign."""

    norm: float
    df: int

    @property
    def total(self) -> float:
        return self.norm * abs(self.norm)

    @property
    def mean(self) -> float:
        return self.total / self.df if self.df else math.nan

    def plus(self, other: Squares) -> Squares:
        return Squares(math.hypot(self.norm, other.norm), self.df + other.df)

    def minus(self, other: Squares) -> Squares:
        difference = self.norm - other.norm
        norm = math.sqrt(abs(difference)) * math.sqrt(self.norm + other.norm)
        return Squares(math.copysign(norm, difference), self.df - other.df)


def of_effects(effects: NDArray[np.float64]) -> Squares:
    kept = effects[~np.isnan(effects)]
    return Squares(math.hypot(*kept.tolist()), len(kept))


def model_squares(fit: Solution) -> Squares:
    return Squares(float(fit._model_norm), int(fit.df_model))


def residual_squares(fit: Solution) -> Squares:
    return Squares(float(fit._residual_norm), int(fit.df_residual))


def rounding_norm(fit: Solution) -> float:
    """The length of residuals that rounding the response could leave."""
    return _ROUNDING * math.hypot(*fit._solved.effects[:, 0].tolist(), fit._residual_norm)


def is_perfect(fit: Solution) -> bool:
    return bool(fit._residual_norm <= rounding_norm(fit))


def added_squares(fit: Solution, base: Sequence[int], added: Sequence[int]) -> Squares:
    """What the factor's columns `added` explain after its columns `base`."""
    both = fit.factor.solve([*base, *added], intercept=fit.intercept)
    return of_effects(both.effects[fit.intercept + len(base) :])


def dropped_squares(fit: Solution, groups: Groups, columns: Sequence[int] | None = None) -> list[Squares]:
    """What each group explains after all the other columns of the fit.

    `columns` are the factor's columns that were fitted, if not all. The groups are positions among them, and
    -1 is the intercept of a fit of full rank.
    """
    width = len(fit.aliased)
    if fit.rank < width:  # an aliased column may stand in for one that leaves
        fitted = range(width - fit.intercept) if columns is None else columns
        return [
            added_squares(
                fit, [c for j, c in enumerate(fitted) if j not in group], [fitted[j] for j in group]
            )
            for group in groups
        ]
    positions = [[j + fit.intercept for j in group] for group in groups]
    norms = fit._solved.drop_each(intercept=fit.intercept, groups=positions)
    return [Squares(norm, len(group)) for norm, group in zip(norms.tolist(), groups, strict=True)]


def marginal_squares(fit: Solution, terms: Sequence[Term], groups: Groups, term: Term) -> Squares:
    """Type II: what a term explains after all the others that do not contain it."""
    base = [
        column
        for other, group in zip(terms, groups, strict=True)
        if not term.variables <= other.variables
        for column in group
    ]
    [own] = (group for other, group in zip(terms, groups, strict=True) if other.variables == term.variables)
    return added_squares(fit, base, own)


def f_test(explained: Squares, error: Squares) -> tuple[float | None, float | None]:
    """F and its p-value: None if there is nothing to test, NaN if there is nothing to test it against."""
    if not explained.df:
        return None, None
    ratio = explained.norm / error.norm if error.norm else math.inf * explained.norm
    f = ratio * abs(ratio) * error.df / explained.df if error.df else math.nan
    if f < 0:  # models that are not nested
        return None, None
    return f, float(f_upper_tail(f, abs(explained.df), error.df))


def overall_test(fit: Solution) -> tuple[float | None, float | None]:
    """F and its p-value for all the slopes, with the fit's own covariance. None if it has no slope."""
    return (fit.f_statistic, fit.f_p_value) if fit.df_model else (None, None)


def f_columns(rows: Sequence[Squares], error: Squares) -> tuple[list[float | None], list[float | None]]:
    tests = [f_test(row, error) for row in rows]
    return [f for f, _ in tests], [p for _, p in tests]
