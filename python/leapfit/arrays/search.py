"""Best-subset search on arrays. `search` is the one caller of the core's search."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit import _core
from leapfit._arguments import as_flag
from leapfit.arrays import inputs, wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.progress import Progress, Reporter, warn_caller
from leapfit.arrays.ranking import Criterion, core_criterion
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search_options import OPTION_KEYWORDS, Method, SearchOptions
from leapfit.arrays.subsets import Found, SearchInterrupted, SearchScope, Subsets
from leapfit.arrays.term_rules import TermRules
from leapfit.arrays.unfactored import Unfactored

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

    from numpy.typing import ArrayLike

    from leapfit.arrays.columns import Columns

MOST_COEFFICIENTS = 100_000_000  # in the result
MOST_WITHIN = 100_000  # models
_OVERHEAD_OF_A_MODEL = 40  # in coefficients
_LARGEST_VALUE = 1e206  # the documented 1e200, and room for a column's spread about its typical value

RULE_KEYWORDS = ("force_in", "force_out", "column_groups", "requires")


def best_subsets(
    X: ArrayLike | Columns,
    y: ArrayLike,
    *,
    max_size: int | None = None,
    min_size: int = 0,
    nbest: int = 1,
    criterion: Criterion = None,
    within: float | None = None,
    ridge: float = 0,
    l0: float | None = None,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    force_in: ArrayLike = (),
    force_out: ArrayLike = (),
    column_groups: Iterable[Hashable] | None = None,
    requires: Mapping[Any, Iterable[Any]] | None = None,
    method: Method = "exhaustive",
    time_limit: float | None = None,
    gap: float = 0,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | Callable[[Progress], object] | None = None,
) -> Subsets:
    """Find the subsets of columns with the least residual sum of squares, exactly.

    A subset means the fit of its columns, aliased ones and all, and a criterion charges for its rank. It is
    no candidate if a column or group could leave it, within the rules, without changing its span. Values
    within rounding error of each other tie, and so do all perfect fits. A tie goes to the smaller subset,
    then to the earlier columns.

    Parameters
    ----------
    X, y, weights, intercept, tol
        As in `ols`, with one response. X may have more columns than rows.
    max_size : int, optional
        The largest subset. Forced columns count, and the intercept does not. The default is all of them, but
        where p columns could fit the n rows exactly, a criterion looks at sizes up to about n / log p.
    min_size : int
        Smaller subsets are not searched. It cannot go with a criterion.
    nbest : int
        How many models to keep of each size, or with a criterion or `l0` in all.
    criterion : {"aic", "aicc", "bic", "ebic", "cp", "adj_r_squared"} or float, optional
        Rank the subsets of all sizes from 0 by this, best first. A number is the penalty per coefficient,
        where AIC has 2. Without one, the result has the best of each size from 1, by size and then RSS.
    within : float, optional
        Keep every model whose criterion is within this distance of the best. More than 100,000 are refused,
        or fewer past 960 columns. An `nbest` above 1 keeps at most that many instead.
    ridge : float
        Minimize RSS + ridge * sum((s_j * b_j)^2), where s_j is the weighted length of column j about its
        mean, or without an intercept about 0. So units do not matter, and the intercept is not shrunken. A
        ridge lets the search prove subsets of far more columns than rows. It cannot go with a criterion.
    l0 : float, optional
        Add this cost for each column or group, in the units of the RSS, and rank all sizes in one list.
    force_in, force_out : array_like
        Positions of columns, a boolean mask, or names if X is a frame.
        A column takes its group with it.
    column_groups : iterable, optional
        A label per column. Columns with one label go in or out together, and sizes then count groups.
    requires : mapping, optional
        For a group's label (without groups, a column's position), those that must be in if it is.
    method : {"exhaustive", "forward", "backward", "swap"}
        The others are quick and prove little. "swap" improves on forward selection by exchanges.
    time_limit : float, optional
        Seconds, after which the best models so far are returned, with `exact` false where unproved.
    gap : float
        Accept a model whose objective exceeds the least by at most this fraction.
    threads : int, optional
        The most threads to use. A search that finishes gives the same answer on any number.
    progress : bool or callable, optional
        By default a bar appears after two seconds, in a terminal or notebook. A function is called with a
        `Progress` about every 50 ms, and may raise `StopIteration` to end the search as a time limit would.
        With neither, a search warns once after ten seconds.

    Returns
    -------
    Subsets

    Raises
    ------
    SearchInterrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `result` has the best models so far.
    ValueError
        If the search plainly cannot end: X has more columns than rows, there are over 1e13 subsets, and
        there is no `ridge`, `time_limit` or `progress` function.
    """
    given = locals()
    started = time.perf_counter()
    options = SearchOptions(**{name: given[name] for name in OPTION_KEYWORDS if name in given})
    source: RFactor | Unfactored
    if type(X) is not np.ndarray and inputs.is_dask(X):
        from leapfit.arrays.dask_fit import factor_of

        wide.refuse_too_many_columns(math.prod(given["X"].shape[1:]), options)
        source = factor_of(X, y, weights, intercept, tol, threads)
    else:
        rows = inputs.as_rows(X, y, weights)
        intercept = as_flag("intercept", intercept)
        wide.refuse_too_many_columns(rows.x.shape[1], options, _is_searched_in_place(rows, options))
        source = source_of(rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), options)
    names = inputs.column_names(X)
    check_searchable(source, names)
    rules = TermRules.of_columns(source, names, **{name: given[name] for name in RULE_KEYWORDS})
    return search(source, rules, options, names, started=started)


def source_of(
    rows: inputs.Rows, intercept: bool, tolerance: inputs.Tolerance, options: SearchOptions
) -> RFactor | Unfactored:
    """The form in which rows in memory are best searched."""
    build = Unfactored if _is_searched_in_place(rows, options) else RFactor.of
    return build(rows, intercept, tolerance, thread_count(options.threads))


def _is_searched_in_place(rows: inputs.Rows, options: SearchOptions) -> bool:
    n_rows = len(rows.y) if rows.weights is None else int(np.count_nonzero(rows.weights))
    return wide.is_searched_in_place(n_rows, rows.x.shape[1], options)


def search_factor(
    factor: RFactor, *, names: inputs.Names = None, started: float | None = None, **keywords: Any
) -> Subsets:
    """`best_subsets` on a factor. `keywords` are its rules, and the fields of `SearchOptions`."""
    given_rules = {name: keywords.pop(name) for name in RULE_KEYWORDS if name in keywords}
    options = SearchOptions(**keywords)
    check_searchable(factor, names)
    return search(factor, TermRules.of_columns(factor, names, **given_rules), options, names, started=started)


def check_searchable(source: RFactor | Unfactored, names: Sequence[str] | None, response: str = "y") -> None:
    """Refuse data that no search can take, which includes values outside the range in docs/accuracy.md.

    The columns of unfactored rows are checked after the search, if a model has them.
    """
    factor = source.response if isinstance(source, Unfactored) else source
    if factor.responses != 1:
        raise ValueError(f"y must have one response, not {factor.responses}")
    if factor.nobs == 0:
        raise ValueError("weights are all zero")
    if not 1 / _LARGEST_VALUE <= (weight := factor.core.typical_weight()) <= _LARGEST_VALUE:
        raise _out_of_range("weights", weight)
    _check_range(factor, range(factor.n_columns), names, response)


def _check_range(
    factor: RFactor, columns: Sequence[int], names: Sequence[str] | None, response: str = "y"
) -> None:
    """`columns` are the positions in X of the factor's."""
    typical = factor.core.typical_values()
    outside = (typical > _LARGEST_VALUE) | ((typical > 0) & (typical < 1 / _LARGEST_VALUE))
    if not outside.any():
        return
    first = int(outside.argmax())
    if first == factor.n_columns:
        raise _out_of_range(response, typical[first])
    j = columns[first]
    column = f"column {names[j]!r}" if names and j < len(names) else f"column {j} of X"
    raise _out_of_range(column, typical[first])


def _out_of_range(name: str, typical: float) -> ValueError:
    exponent = math.log10(typical)
    return ValueError(
        f"{name} has values near 1e{exponent:.0f}, and a search takes 1e-200 to 1e200: change the units"
    )


def search(
    source: RFactor | Unfactored,
    rules: TermRules,
    options: SearchOptions,
    names: inputs.Names = None,
    *,
    started: float | None = None,
    reporter: Reporter | None = None,
    first_models: Sequence[Sequence[int]] = (),
) -> Subsets:
    """Search data that `check_searchable` has passed.

    The time limit runs from `started`, a value of `time.perf_counter`. Searches that make up one call share
    a `reporter`. `first_models` are lists of terms to start from.
    """
    started = time.perf_counter() if started is None else started
    wide.refuse_too_many_columns(source.n_columns, options, isinstance(source, Unfactored))
    if options.min_size > rules.n_offered:
        raise ValueError(
            f"min_size is {options.min_size}, but there are only {rules.n_offered} to choose from"
        )
    max_size, cap = wide.size_limits(source, rules, options)
    settings = _core.SearchOptions()
    settings.nbest = _checked_nbest(options, rules, source, max_size)
    lists_all_within = options.within is not None and options.nbest == 1
    most_within = min(MOST_WITHIN, _most_models(source))
    if lists_all_within:
        settings.nbest = most_within + 1
    if options.within is not None:
        settings.within = options.within
    wide.refuse_endless(source, rules, options)
    settings.terms = rules.core_terms
    settings.max_size = max_size
    settings.min_size = options.min_size
    settings.criterion = core_criterion(options.criterion, options.nobs, options.l0)
    settings.ridge = options.ridge
    settings.first_models = first_models
    settings.method = getattr(_core.Method, options.method)
    settings.gap = options.gap
    settings.threads = thread_count(options.threads)
    settings.starting_models = options.starting_models
    if options.time_limit is not None:
        settings.time_limit = options.time_limit - (time.perf_counter() - started)

    reporter = reporter or Reporter(options.progress)
    try:
        if isinstance(source, Unfactored):
            found = source.search(settings, reporter)
        else:
            found = _core.best_subsets(factor=source.core, options=settings, progress=reporter)
    finally:
        reporter.close()
    models = Found.of_search(found, options.ridge, options.l0)
    if isinstance(source, Unfactored):
        source, models = source.narrowed(models, found.shift)
        _check_range(source, np.flatnonzero(models.which.any(axis=0)).tolist(), names)
    result = Subsets(source, models, names, rules.n_offered, cap)
    if models.factor_columns is None and not (options.ridge or options.min_size) and options.l0 is None:
        result._scope = SearchScope.of(rules, options)
    if isinstance(found.stopped_by, KeyboardInterrupt):
        raise SearchInterrupted(result) from None
    if found.stopped_by is not None and not isinstance(found.stopped_by, StopIteration):
        raise found.stopped_by
    if lists_all_within and len(result) > most_within:
        raise ValueError(
            f"more than {most_within:,} models are within={options.within:g} of the best: lower it, set "
            "nbest, or sum over them with average_subsets"
        )
    if result.at_cap:
        warn_caller(wide.cap_note(max_size))
    return result


def _most_models(source: RFactor | Unfactored) -> int:
    return MOST_COEFFICIENTS // (source.n_columns + _OVERHEAD_OF_A_MODEL)


def _checked_nbest(
    options: SearchOptions, rules: TermRules, source: RFactor | Unfactored, max_size: int
) -> int:
    nbest, by_size = options.nbest, options.by_size
    sizes = range(options.min_size, (max_size if options.ridge else min(max_size, source.nobs)) + 1)
    most_models = _most_models(source)
    if by_size and len(sizes) - 1 > max(most_models, source.nobs):
        raise ValueError(
            f"max_size={max_size} asks for too many models of {source.n_columns:,} columns to hold: "
            "lower it, or set min_size or l0"
        )
    if nbest > 1 and nbest * (len(sizes) if by_size else 1) > most_models:
        subsets = [math.comb(rules.count, size) for size in sizes[: wide.MOST_SQUARE]]
        models = sum(min(nbest, count) for count in subsets) if by_size else min(nbest, sum(subsets))
        if models > most_models:
            raise ValueError(
                f"nbest={nbest} asks for {models:,} models, too many to hold: lower it or max_size"
            )
    return min(nbest, MOST_COEFFICIENTS)
