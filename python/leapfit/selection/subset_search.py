"""`regsubsets` and `all_subsets`: subsets of the terms of a formula."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal

from leapfit.arrays.listing import list_subsets, most_models
from leapfit.arrays.progress import Progress
from leapfit.arrays.ranking import Criterion
from leapfit.arrays.search_options import Method, SearchOptions
from leapfit.formula.dataset import Contrasts
from leapfit.inference.scopes import Scope
from leapfit.model import Model
from leapfit.selection.problem import Problem
from leapfit.selection.subset_results import AllSubsets, BestSubsets, searched


def regsubsets(
    model: str | Model,
    data: Any = None,
    *,
    by: Literal["term", "column"] = "term",
    hierarchy: bool = True,
    max_size: int | None = None,
    nbest: int = 1,
    criterion: Criterion = None,
    force_in: Scope = (),
    force_out: Scope = (),
    requires: Mapping[str, Scope] | None = None,
    column_groups: Iterable[Hashable] | None = None,
    method: Method = "exhaustive",
    time_limit: float | None = None,
    gap: float = 0,
    progress: bool | Callable[[Progress], object] | None = None,
    intercept: bool | None = None,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    contrasts: Contrasts = None,
    functions: Mapping[str, Any] | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> BestSubsets:
    """Find the best models of each size among a formula's terms, exactly.

    A set of terms means the model that `lm` gives for it, fitted to the rows where all the formula's
    variables are present. It may have aliased coefficients, and a criterion charges for its rank. It is no
    candidate if a term could leave it, within the rules, without changing its span.

    Parameters
    ----------
    model : str or Model
        The full model, as a formula or a fit.
    data : data frame or dict
        As for `lm`. With a fit, it and the other arguments of `lm` are passed to `Model.update` if given.
    by : {"term", "column"}
        By term, a factor or `poly` goes in or out whole, and sizes count terms. By column, each column of the
        model matrix is on its own, as in leaps.
    hierarchy : bool
        Whether, by term, an interaction needs those of the formula's terms that it contains.
    max_size, nbest, criterion, method, time_limit, gap, progress
        As for `best_subsets`.
    force_in, force_out : list of str
        Term labels, and by column also the names of columns. A forced term brings what it needs.
    requires : mapping, optional
        More rules, such as ``{"I(x^2)": ["x"]}``: for a term, those that must be in if it is.
    column_groups : iterable, optional
        By column, a label for each column but the intercept. Those with one label go in or out together.
    intercept : bool, optional
        Overrides the formula.
    weights, offset, subset, contrasts, functions, tol, threads : optional
        As for `lm`.

    Returns
    -------
    BestSubsets
        It has `table`, `model(size)`, `best("bic")` and `summary()`.

    Raises
    ------
    SearchInterrupted
        On Ctrl-C. Its `result` is a `BestSubsets` with the best models so far.
    ValueError
        If the search plainly cannot end, as for `best_subsets`.

    Examples
    --------
    >>> import leapfit as lf
    >>> found = lf.regsubsets("mpg ~ .", lf.datasets.load("mtcars"))
    >>> found.best("bic").terms
    ['wt', 'qsec', 'am']
    """
    started = time.perf_counter()
    problem = Problem.of(
        model,
        data,
        by=by,
        hierarchy=hierarchy,
        force_in=force_in,
        force_out=force_out,
        requires=requires,
        column_groups=column_groups,
        intercept=intercept,
        weights=weights,
        offset=offset,
        subset=subset,
        contrasts=contrasts,
        functions=functions,
        tol=tol,
        threads=threads,
    )
    options = SearchOptions(
        max_size=max_size,
        nbest=nbest,
        criterion=criterion,
        method=method,
        time_limit=time_limit,
        gap=gap,
        threads=problem.options.threads,
        progress=progress,
    )
    return searched(problem, options, started)


def all_subsets(
    model: str | Model, data: Any = None, *, max_size: int | None = None, **options: Any
) -> AllSubsets:
    """List every model of at least one of a formula's terms, as olsrr's `ols_step_all_possible`.

    The list may have about four million models, which is 22 terms. A longer one is refused at once.

    Parameters
    ----------
    model, data, max_size
        As for `regsubsets`.
    **options
        Those of `regsubsets` that say which models are candidates (`by`, `hierarchy`, `force_in`,
        `force_out`, `requires`, `column_groups`, `intercept`), and those of `lm`.

    Returns
    -------
    AllSubsets
        Its `table` has the columns of that of `regsubsets`, by size and then RSS.
    """
    check_keywords("all_subsets", options, RULES | FORMULA_ONLY)
    problem = Problem.of(model, data, **options)
    listed = list_subsets(problem.factor, problem.rules, max_size)
    if listed is None:
        raise ValueError(
            f"{problem.rules.count:,} {problem.space.by}s give more than {most_models(problem.factor):,} "
            "models, too many to list: set max_size, or use regsubsets with nbest"
        )
    return AllSubsets(problem, listed, SearchOptions(max_size=max_size))


RULES = frozenset(
    ["force_in", "force_out", "requires", "column_groups", "intercept", "weights", "tol", "threads"]
)
FORMULA_ONLY = frozenset(["by", "hierarchy", "offset", "subset", "contrasts", "functions"])


def check_keywords(function: str, given: Iterable[str], allowed: frozenset[str]) -> None:
    for name in given:
        if name not in allowed:
            raise TypeError(f"{function}() takes no {name}= here; it takes {', '.join(sorted(allowed))}")
