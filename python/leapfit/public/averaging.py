"""`average_subsets`, on arrays and on formulas."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Literal

from leapfit._arguments import as_flag
from leapfit.arrays import inputs
from leapfit.arrays.average import AVERAGE_KEYWORDS, AverageOptions, average
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import RULE_KEYWORDS, check_searchable
from leapfit.arrays.subsets import SearchInterrupted
from leapfit.arrays.term_rules import TermRules
from leapfit.public.model import Model
from leapfit.public.subsets import FORMULA_ONLY, RULES, check_keywords
from leapfit.selection.averaging import SubsetAverage, TermAverage
from leapfit.selection.problem import Problem


def average_subsets(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    criterion: Literal["aic", "aicc", "bic", "g"] = "bic",
    g: float | None = None,
    prior: float | Literal["beta-binomial"] = 0.5,
    max_error: float = 1e-3,
    method: Literal["auto", "exact", "sample"] = "auto",
    seed: int = 0,
    sweeps: int | None = None,
    n_top: int = 100,
    max_size: int | None = None,
    time_limit: float | None = None,
    progress: bool | Callable[[Any], object] | None = None,
    threads: int | None = None,
    **options: Any,
) -> SubsetAverage:
    """Average over the models that a search chooses among, each weighted by how well the data support it.

    The model with no terms counts too.

    Parameters
    ----------
    X, y
        Arrays as for `best_subsets`, or a formula and its data, or a result of `lm` alone.
    data : data frame or dict, optional
        A formula's data, by name.
    criterion : {"aic", "aicc", "bic", "g"}
        A model's weight is its prior times exp(-criterion / 2), or with "g" its marginal likelihood under
        Zellner's prior, which shrinks the slopes by g / (1 + g).
    g : float, optional
        The default is the number of rows.
    prior : float or "beta-binomial"
        Each term's chance of being in, or a prior that makes every size equally likely.
    max_error : float
        The share of the weight that the exact method may leave out. With 0 it sums every model.
    method : {"auto", "exact", "sample"}
        "auto" is exact where that will end soon, and otherwise runs Markov chains.
    seed : int
        Of the chains.
    sweeps : int, optional
        The chains' passes over the terms, in all. By default they run until the standard errors are small.
    n_top : int
        How many of the heaviest models to keep.
    max_size, time_limit, progress, threads : optional
        As for `best_subsets`. A `progress` function is given `seconds`, `models` and `error`.
    **options
        The keywords of `best_subsets`, or with a formula of `regsubsets`, that say which models are
        candidates and how they are fitted, such as `force_in`, `hierarchy` and `weights`.

    Returns
    -------
    SubsetAverage
        It has `inclusion`, `coef`, `std_err`, `top`, `median_model()` and `predict`.

    Raises
    ------
    SearchInterrupted
        On Ctrl-C. Its `result` is the average so far, with an `error` that holds for it.

    Examples
    --------
    >>> import leapfit as lf
    >>> lf.average_subsets("mpg ~ .", lf.datasets.load("mtcars")).median
    ['wt']
    """
    settings = {name: value for name, value in locals().items() if name in AVERAGE_KEYWORDS}
    started = time.perf_counter()
    is_formula = isinstance(X, str | Model)
    check_keywords("average_subsets", options, RULES.union(settings, FORMULA_ONLY if is_formula else ()))
    result: SubsetAverage
    if is_formula:
        if y is not None and data is not None:
            raise TypeError("the data are given twice: after a formula and its data, arguments need names")
        problem = Problem.of(X, data if y is None else y, threads=threads, **options)
        settings["threads"] = problem.options.threads
        how = AverageOptions(**settings)
        result = ModelAverage(problem, average(problem.factor, problem.rules, how, started=started))
    else:
        if y is None or data is not None:
            raise TypeError("average_subsets takes X and y, or a formula and its data")
        how = AverageOptions(**settings)
        given_rules = {name: options.pop(name) for name in RULE_KEYWORDS if name in options}
        factor, names = _factor_of(X, y, threads, **options), inputs.column_names(X)
        check_searchable(factor, names)
        rules = TermRules.of_columns(factor, names, **given_rules)
        result = SubsetAverage(factor, rules, average(factor, rules, how, started=started), names)
    if result._averaged.interrupted:
        raise SearchInterrupted(result)
    return result


def _factor_of(
    X: Any, y: Any, threads: int | None, weights: Any = None, intercept: bool = True, tol: float | None = None
) -> RFactor:
    if inputs.is_dask(X):
        from leapfit.arrays.dask_fit import factor_of

        return factor_of(X, y, weights, intercept, tol, threads)
    rows, intercept = inputs.as_rows(X, y, weights), as_flag("intercept", intercept)
    return RFactor.of(rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), thread_count(threads))


class ModelAverage(TermAverage[Model]):
    """The `SubsetAverage` of a formula."""

    _stored_as = "model_average"
    _model_class = Model
