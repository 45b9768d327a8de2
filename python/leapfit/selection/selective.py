"""Tests and intervals for the slopes of a chosen model that allow for the search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leapfit import _core
from leapfit._arguments import checked_level, checked_number
from leapfit._results import Result, number_frame
from leapfit.arrays import wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.ranking import Criterion, Ranking, checked_criterion, core_criterion
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.subsets import SearchInterrupted, SearchScope, Subsets
from leapfit.arrays.truncated_normal import FIRST_REACH, TruncatedNormal
from leapfit.formula.values import Floats
from leapfit.selection.space import named_columns
from leapfit.selection.subset_results import SubsetModels

_SPARE_REACH = 1.1  # so that a second round is nearly always the last


def selective_inference(
    found: SubsetModels[Any] | Subsets,
    criterion: Criterion = None,
    level: float = 0.95,
    *,
    sigma: float | None = None,
    threads: int | None = None,
) -> SelectiveInference:
    """Test the slopes of the model that a criterion chooses, and give intervals, allowing for the search.

    Each estimate's normal law is truncated to the values at which the search would still have chosen this
    model. So the level holds among the data sets that choose it, if the errors are normal. The target is the
    slope of the true means on the chosen model's columns, whether or not that model is right.

    Parameters
    ----------
    found : result of `regsubsets`, `all_subsets` or `best_subsets`
        An exhaustive search that finished. Its rules and `max_size` apply.
    criterion : {"aic", "aicc", "bic", "ebic", "cp", "adj_r_squared"} or float, optional
        The model is ``found.best(criterion)``, with the same default.
    level : float
        Of the intervals.
    sigma : float, optional
        The errors' standard deviation, at a weight of 1. The default is the estimate of the model with every
        term. Either is taken as known.
    threads : int, optional
        The most threads to use.

    Returns
    -------
    SelectiveInference
        Its `table` has `Estimate`, `lower`, `upper` and `p_value` for each slope, so it may be empty.

    Examples
    --------
    >>> import leapfit as lf
    >>> found = lf.regsubsets("mpg ~ .", lf.datasets.load("mtcars"))
    >>> lf.selective_inference(found, "bic").table.index.tolist()
    ['wt', 'qsec', 'am']
    """
    level = checked_level(level, "level")
    subsets, scope = _proved_search(found)
    factor, rules = subsets.factor, scope.rules
    if criterion is None:
        criterion = wide.default_criterion(factor, rules) if scope.criterion is None else scope.criterion
    criterion = checked_criterion(criterion)
    options = SearchOptions(max_size=scope.max_size, criterion=criterion, threads=threads)
    sigma = _full_sigma(factor, len(rules.of_column)) if sigma is None else _checked_sigma(sigma)
    if criterion != scope.criterion:
        try:
            subsets = search(factor, rules, options, subsets._names)
        except SearchInterrupted:
            raise KeyboardInterrupt from None  # an unproved model is no result

    kept = np.flatnonzero(subsets.which[0] & ~subsets.aliased[0]).tolist()
    fit = factor.solve(kept)
    if kept and fit._residual_norm <= Ranking(factor).perfect_norm:
        raise ValueError("the chosen model fits the rows exactly, so there is no noise to allow for")
    settings = _core.SearchOptions()
    settings.terms = rules.core_terms
    settings.max_size = wide.size_limits(factor, rules, options)[0]
    settings.criterion = core_criterion(criterion)
    settings.threads = thread_count(threads)
    slopes = slice(factor.intercept, None)
    estimates, std_errs = fit.coef[slopes], sigma * fit._unit_std_err[slopes]
    find_stretches = partial(
        _core.selection_stretches,
        factor=factor.core,
        options=settings,
        columns=fit._columns.tolist(),
        terms=int(subsets.size[0]),
        sigma=sigma,
    )
    tests = _tests(find_stretches, (-estimates / std_errs).tolist(), level)
    rows, stretches, reaches = {}, {}, {}
    for column, estimate, std_err, test in zip(kept, estimates, std_errs, tests, strict=True):
        rows[column] = estimate, *(estimate + std_err * end for end in test.interval), test.p_value
        stretches[column] = estimate + std_err * test.stretches
        reaches[column] = std_err * test.reach
    names = _slope_names(found, subsets)
    return SelectiveInference(
        names=list(names.values()),
        values=np.array([rows.get(column, [np.nan] * 4) for column in names]).reshape(-1, 4),
        stretches=[stretches.get(column, np.empty((0, 2))) for column in names],
        reach=np.array([reaches.get(column, np.nan) for column in names]),
        criterion=criterion,
        level=level,
        sigma=sigma,
    )


class _Test(NamedTuple):
    """Of one slope, in standard errors from its estimate."""

    interval: tuple[float, float]
    p_value: float
    stretches: Floats
    reach: float


def _tests(
    find_stretches: Callable[..., list[list[_core.Stretch]]], nulls: list[float], level: float
) -> list[_Test]:
    """Look near each estimate first, and further only if its test or interval depends on what is there."""
    tests: dict[int, _Test] = {}
    reaches = [FIRST_REACH] * len(nulls)
    while any(reaches):
        for slope, own in enumerate(find_stretches(reaches=reaches)):
            if not (reach := reaches[slope]):
                continue
            stretches = np.array([(stretch.start, stretch.end) for stretch in own])
            law = TruncatedNormal(stretches)
            interval = law.interval(level)
            tests[slope] = _Test(interval, law.p_value(nulls[slope]), stretches, reach)
            needed = law.reach_for(nulls[slope], interval)
            reaches[slope] = _SPARE_REACH * needed if needed > reach else 0
    return list(tests.values())


def _proved_search(found: object) -> tuple[Subsets, SearchScope]:
    if isinstance(found, SubsetModels):
        subsets, scope = found._found, SearchScope.of(found._problem.rules, found._options)
    elif not isinstance(found, Subsets):
        raise TypeError(
            f"found must be a result of regsubsets, all_subsets or best_subsets, not {type(found).__name__}"
        )
    elif found._scope is None:
        raise ValueError(
            "found has a ridge, l0 or min_size, or did not keep what its search was over: run best_subsets "
            "again with criterion= and without those"
        )
    else:
        subsets, scope = found, found._scope
    if scope.method != "exhaustive" or not subsets.exact.all():
        raise ValueError(
            "found is not proved exact, so it is unknown which other responses would give the same choice: "
            'search with method="exhaustive" and no gap, and let it finish'
        )
    return subsets, scope


def _checked_sigma(sigma: object) -> float:
    if isinstance(sigma, bool) or (value := checked_number("sigma", sigma)) <= 0:
        raise ValueError(f"sigma must be a positive number, not {sigma!r}")
    return value


def _full_sigma(factor: RFactor, n_columns: int) -> float:
    full = factor.solve(range(n_columns))
    if full._residual_norm <= Ranking(factor).perfect_norm:
        raise ValueError("the model with every term fits the rows exactly, so it gives no sigma: pass sigma=")
    return float(full.sigma)


def _slope_names(found: object, subsets: Subsets) -> dict[int, str | int]:
    """The best model's columns in the order of its coefficients, with their names or else positions."""
    columns = np.flatnonzero(subsets.which[0]).tolist()
    if not isinstance(found, SubsetModels):
        return {j: subsets._names[j] if subsets._names else j for j in columns}
    names, units = named_columns(found._problem.design, found._problem.space)
    if found._problem.space.by == "term":
        columns.sort(key=units.__getitem__)
    return {j: names[j] for j in columns}


@dataclass(repr=False, eq=False)
class SelectiveInference(Result):
    """The result of `selective_inference`.

    Attributes
    ----------
    table : DataFrame
        `Estimate`, `lower`, `upper` and `p_value` for each slope. All are NaN for one that is aliased. An end
        more than 5,000 standard errors out is infinite.
    stretches : list of numpy.ndarray
        For each row of `table`, the values of that estimate at which the search chooses this model: a row for
        each stretch of them, with its two ends.
    reach : numpy.ndarray
        How far from each estimate its stretches are exact. What lies beyond does not affect `table`.
    criterion : str or float
    level, sigma : float
    """

    names: Sequence[str | int]
    values: Floats
    stretches: list[Floats]
    reach: Floats
    criterion: str | float
    level: float
    sigma: float

    _stored_as = "selective_inference"
    _view = "uncertainty:SelectiveInferenceView"

    def _frame(self) -> pd.DataFrame:
        columns = ("Estimate", "lower", "upper", "p_value")
        return number_frame(self.names, dict(zip(columns, self.values.T.tolist(), strict=True)))
