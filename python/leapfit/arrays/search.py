"""Best-subset search on arrays: checking what is asked, and calling the core."""

from __future__ import annotations

import math
import time
import warnings
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from leapfit import _core
from leapfit.arrays import inputs
from leapfit.arrays.factor import Factor
from leapfit.arrays.labels import column_positions, refuse_other_order
from leapfit.arrays.progress import Progress, Reporter
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.subsets import Found, SearchInterrupted, Subsets

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Mapping

    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.columns import Columns

Criterion: TypeAlias = 'Literal["aic", "bic", "cp", "adj_r_squared"] | float | None'
Method: TypeAlias = Literal["exhaustive", "forward", "backward", "swap"]

MOST_COLUMNS = 12_000  # for an exact search, which holds matrices of this order
MOST_COEFFICIENTS = 100_000_000  # in the result

# In the order of the core's enumerations.
_METHODS = ("exhaustive", "forward", "backward", "swap")
_NONE, _PENALTY, _CP, _ADJUSTED = range(4)
_FORCED_IN, _FORCED_OUT = 1, 2


def best_subsets(
    X: ArrayLike | Columns,
    y: ArrayLike,
    *,
    max_size: int | None = None,
    nbest: int = 1,
    criterion: Criterion = None,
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

    A subset with an aliased column is no candidate. Values within rounding error of each other tie, and so
    do all perfect fits. A tie goes to the smaller subset, then to the earlier columns.

    Parameters
    ----------
    X, y, weights, intercept, tol
        As in `ols`, with one response. X may have more columns than rows.
    max_size : int, optional
        The largest subset. Forced columns count, and the intercept does not.
    nbest : int
        How many models to keep of each size, or with a criterion in all.
    criterion : {"aic", "bic", "cp", "adj_r_squared"} or float, optional
        Rank the subsets of all sizes from 0 by this, best first. A number is the penalty per coefficient,
        where AIC has 2. Without one, the result has the best of each size from 1, by size and then RSS.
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
        Accept a model whose RSS exceeds the least by at most this fraction.
    threads : int, optional
        The most threads to use. A search that finishes gives the same answer on any number.
    progress : bool or callable, optional
        By default a bar appears after two seconds, in a terminal or notebook. A function is called with a
        `Progress` about every 50 ms, and may raise `StopIteration` to end the search as a time limit would.

    Returns
    -------
    Subsets

    Raises
    ------
    SearchInterrupted
        On Ctrl-C. It is a `KeyboardInterrupt` whose `result` has the best models so far.
    """
    started = time.perf_counter()
    if type(X) is not np.ndarray and inputs.is_dask(X):
        from leapfit.adapters.dask import factor_of

        factor = factor_of(X, y, weights, intercept, tol, threads)
    else:
        rows = inputs.as_rows(X, y, weights)
        intercept = inputs.as_flag("intercept", intercept)
        _refuse_too_wide(rows.x.shape[1], method)
        factor = Factor.of(
            rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), thread_count(threads)
        )
    return search_factor(
        factor,
        max_size=max_size,
        nbest=nbest,
        criterion=criterion,
        force_in=force_in,
        force_out=force_out,
        column_groups=column_groups,
        requires=requires,
        method=method,
        time_limit=time_limit,
        gap=gap,
        threads=threads,
        progress=progress,
        names=inputs.column_names(X),
        started=started,
    )


def search_factor(
    factor: Factor,
    *,
    max_size: int | None = None,
    nbest: int = 1,
    criterion: Criterion = None,
    force_in: ArrayLike = (),
    force_out: ArrayLike = (),
    column_groups: Iterable[Hashable] | None = None,
    requires: Mapping[Any, Iterable[Any]] | None = None,
    method: Method = "exhaustive",
    time_limit: float | None = None,
    gap: float = 0,
    threads: int | None = None,
    progress: bool | Callable[[Progress], object] | None = None,
    names: inputs.Names = None,
    started: float | None = None,
) -> Subsets:
    """`best_subsets` on a factor. The time limit runs from `started`, a value of `time.perf_counter`."""
    if factor.responses != 1:
        raise ValueError(f"y must have one response, not {factor.responses}")
    if factor.nobs == 0:
        raise ValueError("weights are all zero")
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    _refuse_too_wide(factor.n_columns, method)
    forced = column_positions("force_in", force_in, names), column_positions("force_out", force_out, names)
    refuse_other_order("column_groups", column_groups, names)
    terms = _Terms.of(factor.n_columns, column_groups, requires, *forced)
    count = len(terms.roles)
    max_size = count if max_size is None else min(inputs.as_count("max_size", max_size, 0), count)
    nbest = _checked_nbest(nbest, count, min(max_size, factor.nobs), criterion is None, factor.n_columns)
    seconds = math.inf if time_limit is None else _non_negative("time_limit", time_limit)
    settings = max_size, nbest, *_criterion_code(criterion, factor), _METHODS.index(method)
    limits = seconds - (time.perf_counter() - started if started else 0), _non_negative("gap", gap)

    reporter = Reporter(progress)
    try:
        found, unusable, error = _core.search(
            factor[:6],
            factor.tolerance,
            terms.of_column,
            terms.roles,
            terms.needs,
            *settings,
            *limits,
            thread_count(threads),
            reporter,
        )
    finally:
        reporter.close()
    result = Subsets(factor, Found._make(found), names)
    if isinstance(error, KeyboardInterrupt):
        raise SearchInterrupted(result) from None
    if error is not None and not isinstance(error, StopIteration):
        raise error
    for term in unusable:
        if np.count_nonzero(terms.of_column == term) > 1:
            message = (
                f"{terms.labels[term]!r} is in no subset, as one of its columns is aliased even on its own"
            )
            warnings.warn(message, stacklevel=3)
    return result


class _Terms(NamedTuple):
    """The groups of columns, numbered in order of their first columns, and their rules."""

    of_column: NDArray[np.intp]
    roles: NDArray[np.intp]
    needs: NDArray[np.intp]  # rows of (term, needed term)
    labels: list[Any]

    @classmethod
    def of(
        cls,
        n_columns: int,
        groups: Iterable[Hashable] | None,
        requires: Mapping[Any, Iterable[Any]] | None,
        force_in: ArrayLike,
        force_out: ArrayLike,
    ) -> _Terms:
        if groups is None:
            of_column, labels = np.arange(n_columns), list(range(n_columns))
        else:
            of_column, labels = number_groups(groups, n_columns)
        roles = np.zeros(len(labels), dtype=np.intp)
        for name, chosen, role in (("force_in", force_in, _FORCED_IN), ("force_out", force_out, _FORCED_OUT)):
            if isinstance(chosen, tuple) and not chosen:
                continue
            terms = of_column[inputs.as_mask(name, chosen, n_columns)]
            if len(both := terms[roles[terms] != 0]):
                raise ValueError(f"force_in and force_out both have {labels[both[0]]!r}")
            roles[terms] = role
        return cls(of_column, roles, np.array(_needs(requires, labels) if requires else (), np.intp), labels)


def number_groups(groups: Iterable[Hashable], n_columns: int) -> tuple[NDArray[np.intp], list[Any]]:
    given = list(groups.tolist() if hasattr(groups, "tolist") else groups)
    if len(given) != n_columns:
        raise ValueError(
            f"column_groups must have a label for each of the {n_columns} columns, not {len(given)}"
        )
    numbers: dict[Hashable, int] = {}
    for j, label in enumerate(given):
        if (
            label is None
            or (str(label) in ("nan", "<NA>") and not isinstance(label, str))
            or isinstance(label, list)
        ):
            raise ValueError(f"column_groups has {label!r} at column {j}, which is no label")
    return np.array([numbers.setdefault(label, len(numbers)) for label in given], np.intp), list(numbers)


def _needs(requires: Mapping[Any, Iterable[Any]], labels: list[Any]) -> list[tuple[int, int]]:
    from graphlib import CycleError, TopologicalSorter

    number = {label: term for term, label in enumerate(labels)}
    graph = {
        key: [one] if isinstance(one, str) or np.isscalar(one) else list(one) for key, one in requires.items()
    }
    try:
        unknown = [label for label in TopologicalSorter(graph).static_order() if label not in number]
    except CycleError as error:
        raise ValueError(f"requires goes round in a circle, {error.args[1]}: make those one group") from None
    if unknown:
        raise ValueError(f"requires has {unknown[0]!r}, which is not a group's label or a column's position")
    return [(number[label], number[other]) for label, others in graph.items() for other in others]


def _criterion_code(criterion: Criterion, factor: Factor) -> tuple[int, float]:
    if criterion is None:
        return _NONE, 0
    if not isinstance(criterion, str):
        return _PENALTY, _non_negative("criterion", criterion)
    name = criterion.lower()
    if name in ("aic", "bic"):
        return _PENALTY, 2 if name == "aic" else math.log(factor.nobs)
    if name == "adj_r_squared":
        return _ADJUSTED, 0
    if name != "cp":
        raise ValueError(
            f'criterion must be "aic", "bic", "cp", "adj_r_squared" or a number, not {criterion!r}'
        )
    sigma = factor.solve().sigma
    if math.isnan(sigma):
        raise ValueError('criterion "cp" needs the sigma of the full model, which has no degrees of freedom')
    return _CP, sigma


def _checked_nbest(nbest: int, terms: int, max_size: int, by_size: bool, n_columns: int) -> int:
    nbest = inputs.as_count("nbest", nbest)
    models = nbest * (max_size if by_size else 1)
    if nbest > 1 and models * (n_columns + 40) > MOST_COEFFICIENTS:
        subsets = [math.comb(terms, size) for size in range(max_size + 1)]
        models = sum(min(nbest, count) for count in subsets) if by_size else min(nbest, sum(subsets))
        if models * (n_columns + 40) > MOST_COEFFICIENTS:
            raise ValueError(
                f"nbest={nbest} asks for {models:,} models, too many to hold: lower it or max_size"
            )
    return min(nbest, MOST_COEFFICIENTS)


def _refuse_too_wide(n_columns: int, method: str) -> None:
    if n_columns > MOST_COLUMNS and method == "exhaustive":
        raise ValueError(
            f'X has {n_columns:,} columns, and exact search takes {MOST_COLUMNS:,} at most: use method="swap"'
        )


def _non_negative(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}")
    return min(float(value), math.inf if name == "time_limit" else 1e300)
