"""`regsubsets`, `all_subsets` and `cv_subsets`, and the lists of models that they return."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from leapfit._arguments import as_flag, as_list
from leapfit.arrays import inputs, wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.listing import list_subsets, most_models
from leapfit.arrays.progress import Progress
from leapfit.arrays.ranking import Criterion
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import check_searchable
from leapfit.arrays.search_options import Method, SearchOptions, checked_cost
from leapfit.arrays.term_rules import TermRules
from leapfit.formula.dataset import Contrasts
from leapfit.formula.values import Mask
from leapfit.inference.scopes import Scope
from leapfit.public.model import Model
from leapfit.report.selection import subset_notes
from leapfit.selection.cross_validation import CrossValidation, at_best_ridge, cross_validate
from leapfit.selection.folds import read_folds
from leapfit.selection.problem import Problem
from leapfit.selection.subset_predictions import coefficients, predictions
from leapfit.selection.subset_results import StarTable, SubsetModels

# The keywords that `all_subsets`, `cv_subsets` and `average_subsets` pass on.
RULES = {"force_in", "force_out", "requires", "column_groups", "intercept", "weights", "tol", "threads"}
FORMULA_ONLY = {"by", "hierarchy", "offset", "subset", "contrasts", "functions"}
_ARRAYS_ONLY = {"ridge", "min_size"}
_SETTINGS = {"max_size", "method", "time_limit", "gap", "progress"}


def regsubsets(
    model: str | Model,
    data: Any = None,
    *,
    by: Literal["term", "column"] = "term",
    hierarchy: bool = True,
    max_size: int | None = None,
    nbest: int = 1,
    criterion: Criterion = None,
    within: float | None = None,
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
    max_size, nbest, criterion, within, method, time_limit, gap, progress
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
        It has `table`, `coef`, `predict(newdata)`, `model(size)`, `best("bic")` and `summary()`.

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
        within=within,
        method=method,
        time_limit=time_limit,
        gap=gap,
        threads=problem.options.threads,
        progress=progress,
    )
    return BestSubsets._searched(problem, options, started)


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


def cv_subsets(
    X: Any, y: Any = None, folds: Any = 10, *, data: Any = None, seed: Any = 0, **options: Any
) -> CrossValidation:
    """Estimate the prediction error of the best subset of each size, by cross-validation.

    The search is repeated on each fold's training rows, so no row helps to choose the model that predicts it.
    A coefficient that is aliased on those rows, such as that of a level which they lack, counts as 0.

    Parameters
    ----------
    X, y
        Arrays as for `best_subsets`, or a formula and its data, or a result of `lm` alone.
    folds : int, array_like, str or iterable of pairs
        A number of random folds; a label for each row, or with a formula the name of such a column; or
        (train, test) pairs of row positions or masks, such as ``[(train, test)]`` or a scikit-learn
        splitter's ``split(X)``. Positions count all the rows, even those that a formula leaves out.
    data : data frame or dict, optional
        A formula's data, by name.
    seed : int, numpy.random.Generator or None
        For random folds. None gives different folds each time.
    **options
        The keywords of `best_subsets`, or with a formula of `regsubsets`, but for `nbest`, `criterion`
        and `l0`. On arrays, `ridge` may be a list, and the ridge and the size are then chosen together.
        A `time_limit` is for each search: for each ridge, one per fold and one on all the rows.

    Returns
    -------
    CrossValidation
        It has `table`, `best_size`, `one_se_size`, `best_ridge` and `model()`.
    """
    is_formula = isinstance(X, str | Model)
    check_keywords(
        "cv_subsets", options, RULES.union(_SETTINGS, FORMULA_ONLY if is_formula else _ARRAYS_ONLY)
    )
    settings = {name: options.pop(name) for name in _SETTINGS | _ARRAYS_ONLY if name in options}
    if not is_formula:
        if y is None or data is not None:
            raise TypeError("cv_subsets takes X and y, or a formula and its data")
        return _cv_of_arrays(X, y, folds, seed, settings, **options)
    if y is not None and data is not None:
        raise TypeError("the data are given twice: after a formula, folds is the third argument")
    problem = Problem.of(X, data if y is None else y, **options)
    rows = problem.source.rows() if isinstance(X, Model) else problem.fresh_rows
    search_options = SearchOptions(threads=problem.options.threads, **settings)
    chosen = read_folds(folds, seed, _counted(rows), problem.design.sample)
    [result] = cross_validate(rows, problem.factor, problem.rules, [search_options], chosen, None)
    return replace(result, subsets=BestSubsets(problem, result.subsets, search_options))


def _cv_of_arrays(
    X: Any, y: Any, folds: Any, seed: Any, settings: dict[str, Any], **options: Any
) -> CrossValidation:
    inputs.refuse_other_labels(X=X, y=y, folds=folds)
    rows = inputs.as_rows(X, y, options.pop("weights", None))
    names = inputs.column_names(X)
    threads = options.pop("threads", None)
    ridge = settings.pop("ridge", 0)
    path = [SearchOptions(threads=threads, ridge=value, **settings) for value in _falling_ridges(ridge)]
    for step in path:
        wide.refuse_too_many_columns(rows.x.shape[1], step)
    intercept = as_flag("intercept", options.pop("intercept", True))
    tolerance = inputs.as_tolerance(options.pop("tol", None), rows.x, intercept)
    whole = RFactor.of(rows, intercept, tolerance, thread_count(threads))
    check_searchable(whole, names)
    rules = TermRules.of_columns(whole, names, **options)
    chosen = read_folds(folds, seed, _counted(rows), None)
    results = cross_validate(rows, whole, rules, path, chosen, names)
    return at_best_ridge(results) if np.iterable(ridge) else results[0]


def _falling_ridges(ridge: Any) -> list[float]:
    """The largest comes first, since its search is the quickest and gives the next one its first models."""
    ridges = {checked_cost("ridge", value) for value in as_list(ridge)}
    if not ridges:
        raise ValueError(f"ridge must be a number or a list of at least one, not {ridge!r}")
    return sorted(ridges, reverse=True)


def _counted(rows: inputs.Rows) -> Mask:
    return np.ones(len(rows.y), bool) if rows.weights is None else rows.weights > 0


def check_keywords(function: str, given: Iterable[str], allowed: set[str]) -> None:
    for name in given:
        if name not in allowed:
            raise TypeError(f"{function}() takes no {name}= here; it takes {', '.join(sorted(allowed))}")


class BestSubsets(SubsetModels[Model]):
    """The result of `regsubsets`. It prints as olsrr's best-subset table, and `summary` as leaps' stars."""

    _stored_as = "best_subsets"
    _view = "selection:BestSubsetsView"
    _model_class = Model

    @property
    def coef(self) -> pd.DataFrame:
        """The coefficients, with the rows of `table`: 0 where a column is out, and NaN where aliased."""
        return coefficients(self._problem, self._found, self._index)

    def predict(
        self, newdata: Any = None, *, offset: Any = None, functions: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Predict the response, with a column for each row of `table`.

        The arguments are those of `Model.predict`. `newdata` needs all the formula's columns, but a missing
        value gives NaN only for the models that use it.
        """
        return predictions(
            self._problem, self._found.predict, self._found.which, self._index, newdata, offset, functions
        )

    def summary(self) -> StarTable:
        """Return leaps' summary: a row per model, with a star for each term or column that it has."""
        problem, options = self._problem, self._options
        return StarTable(
            formula=problem.design.formula.written,
            intercept=problem.design.intercept,
            labels=self.labels,
            forced_in=problem.space.forced_in,
            forced_out=problem.space.forced_out,
            sizes=self.size.tolist(),
            which=problem.rules.terms_in(self._found.which),
            nbest=options.nbest,
            criterion=options.criterion,
            method=options.method,
            notes=subset_notes(self),
        )

    def _holds_every_optimum(self) -> bool:
        """So it is if all the models of one size have one rank."""
        problem, rules = self._problem, self._problem.rules
        widths = set(rules.widths[rules.free].tolist())
        if rules.codings or len(widths) > 1:
            return False
        # A free column that no term needs is never aliased in a candidate.
        return (widths <= {1} and not rules.needs) or not problem.full_fit.aliased.any()


class AllSubsets(SubsetModels[Model]):
    """The result of `all_subsets`, by size and then RSS. It prints as olsrr's list of all regressions."""

    _stored_as = "all_subsets"
    _view = "selection:AllSubsetsView"
    _model_class = Model

    def _holds_every_optimum(self) -> bool:
        return True
