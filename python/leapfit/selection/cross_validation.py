"""`cv_subsets`: the size of a subset, chosen by repeating the search in each fold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from leapfit.arrays import inputs, wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.progress import Reporter
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import check_searchable, search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.subsets import SearchInterrupted, Subsets
from leapfit.arrays.term_rules import TermRules
from leapfit.formula.values import Floats, Positions
from leapfit.model import Model
from leapfit.report import selection as text
from leapfit.report.results import Result
from leapfit.selection.folds import read_folds
from leapfit.selection.problem import Problem
from leapfit.selection.subset_results import BestSubsets
from leapfit.selection.subset_search import FORMULA_ONLY, RULES, check_keywords

_SETTINGS = ("max_size", "method", "time_limit", "gap", "progress")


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
        The keywords of `best_subsets`, or with a formula of `regsubsets`, but for `nbest` and `criterion`.
        A `time_limit` is for each search: one per fold, and one on all the rows.

    Returns
    -------
    CrossValidation
        It has `table`, `best_size`, `one_se_size` and `model()`.
    """
    is_formula = isinstance(X, str | Model)
    check_keywords("cv_subsets", options, RULES.union(_SETTINGS, FORMULA_ONLY if is_formula else ()))
    settings = {name: options.pop(name) for name in _SETTINGS if name in options}
    if is_formula:
        if y is not None and data is not None:
            raise TypeError("the data are given twice: after a formula, folds is the third argument")
        problem = Problem.of(X, data if y is None else y, **options)
        if isinstance(X, Model):
            problem.check_unchanged()
        rows, whole, rules = problem.rows, problem.factor, problem.rules
        sample, names, threads = problem.design.sample, None, problem.options.threads
    else:
        if y is None or data is not None:
            raise TypeError("cv_subsets takes X and y, or a formula and its data")
        inputs.refuse_other_labels(X=X, y=y, folds=folds)
        rows, sample = inputs.as_rows(X, y, options.pop("weights", None)), None
        names, threads = inputs.column_names(X), options.pop("threads", None)
        intercept = inputs.as_flag("intercept", options.pop("intercept", True))
        tolerance = inputs.as_tolerance(options.pop("tol", None), rows.x, intercept)
        whole = RFactor.of(rows, intercept, tolerance, thread_count(threads))
        check_searchable(whole, names)
        rules = TermRules.of_columns(whole, names, **options)
    search_options = SearchOptions(threads=threads, **settings)

    def factor_of(some: Positions) -> RFactor:
        most = thread_count(threads, len(some) * whole.n_columns)
        return RFactor.of(rows.take(some), whole.intercept, whole.tolerance, most)

    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    chosen = read_folds(folds, seed, weights > 0, sample)
    if len(whole.r) <= whole.n_columns:  # the factor is the rows themselves, and a merged one would be square
        chosen = chosen.unmerged()
    wide.refuse_endless(whole, rules, search_options)
    fold, fewest_rows = chosen.smallest_training_set()
    if len(fewest_rows) < whole.n_columns:  # better refused now than after the other searches
        with _naming_fold(fold):
            wide.refuse_endless(factor_of(fewest_rows), rules, search_options)

    reporter = Reporter(search_options.progress)
    try:
        found = search(whole, rules, search_options, names, reporter=reporter)
        by_fold, exact = [], bool(found.exact.all())
        for fold, (train, test) in enumerate(chosen.factors(factor_of)):
            with _naming_fold(fold):
                trained = search(train, rules, search_options, reporter=reporter)
            by_fold.append(_test_norms(trained, test, with_empty=not rules.forced_in))
            exact &= bool(trained.exact.all())
    except SearchInterrupted:
        raise KeyboardInterrupt from None  # one fold's models are no result

    sizes = sorted({0, *found.size.tolist()}.intersection(*by_fold))
    if not sizes:
        raise ValueError("no size has a model in every fold")
    norms = np.array([[fold[size] for size in sizes] for fold in by_fold])
    norms[norms <= Ranking(whole).perfect_norm] = 0  # so that rounding does not choose a size
    fold_weights = np.array([weights[test].sum() for test in chosen.test])
    with np.errstate(over="ignore"):
        errors = np.square(norms / np.sqrt(fold_weights)[:, None])
    subsets = BestSubsets(problem, found, search_options) if is_formula else found
    unproved = not exact and search_options.method == "exhaustive"
    return CrossValidation(np.array(sizes), errors, fold_weights, subsets, unproved, norms)


@contextmanager
def _naming_fold(fold: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"on the training rows of fold {fold}: {error}") from None


def _test_norms(trained: Subsets, test: RFactor, with_empty: bool) -> dict[int, float]:
    """By size, the root of the sum of squared errors on the test rows."""
    train, sizes, coef = trained.factor, trained.size.tolist(), trained.centred_coef
    if with_empty:
        empty = np.zeros(len(coef))
        empty[: train.intercept] = train.solve([])._solved.centred_coef[:, 0]
        sizes, coef = [0, *sizes], np.column_stack([empty, coef])
    # The test rows' factor stands for them here too, once it has the training rows' shift.
    r = test.r + np.outer(test.r[:, 0], test.shift - train.shift)
    norms = np.hypot.reduce(r[:, -1:] - r[:, :-1] @ coef, axis=0, initial=0.0)
    return dict(zip(sizes, norms.tolist(), strict=True))


@dataclass(repr=False, eq=False)
class CrossValidation(Result):
    """The result of `cv_subsets`.

    Attributes
    ----------
    table : DataFrame
        `error` and `std_err`, by size.
    size : numpy.ndarray
        The sizes that have a model in every fold, from 0 unless a term is forced in.
    fold_errors : numpy.ndarray
        The mean squared error on each fold's test rows, weighted as the fit is: a row per fold.
    fold_weights : numpy.ndarray
        Each fold's number of test rows, or their total weight.
    subsets : BestSubsets or Subsets
        The search of all the rows.
    unproved : bool
        Whether a limit kept an exhaustive search from proving its models best.
    """

    size: Positions
    fold_errors: Floats
    fold_weights: Floats
    subsets: Any
    unproved: bool
    fold_norms: Floats  # roots of sums of squared errors, in range where the errors are not

    _stored_as = "cross_validation"
    _digits: ClassVar[int] = 5

    def _scaled_errors(self) -> tuple[Floats, Floats, float]:
        """`error` and `std_err` in a unit of the response that keeps them in range, and that unit."""
        roots = self.fold_norms / np.sqrt(self.fold_weights)[:, None]
        unit = float(roots.max()) or 1.0
        by_fold = np.square(roots / unit)
        error = np.average(by_fold, axis=0, weights=self.fold_weights)
        spread = np.average((by_fold - error) ** 2, axis=0, weights=self.fold_weights)
        return error, np.sqrt(spread / (len(self.fold_weights) - 1 or np.nan)), unit

    @property
    def error(self) -> Floats:
        """The mean squared error over all test rows, by size."""
        return np.asarray(np.average(self.fold_errors, axis=0, weights=self.fold_weights))

    @property
    def std_err(self) -> Floats:
        """The standard error of `error`, from its spread over the folds. NaN for one fold."""
        _, std_err, unit = self._scaled_errors()
        with np.errstate(over="ignore"):
            return std_err * unit * unit

    @property
    def best_size(self) -> int:
        """The size of least error."""
        return int(self.size[self._best_position()])

    @property
    def one_se_size(self) -> int:
        """The least size whose error is within one standard error of the least. For one fold, `best_size`."""
        error, std_err, _ = self._scaled_errors()
        best = self._best_position()
        return int(self.size[np.argmax(error <= error[best] + np.nan_to_num(std_err[best]))])

    def _best_position(self) -> int:
        found = self.subsets._found if isinstance(self.subsets, BestSubsets) else self.subsets
        return int(Ranking(found.factor).order(np.hypot.reduce(self.fold_norms, axis=0))[0])

    def columns(self, size: int | None = None) -> list[Any]:
        """Return what the best model on all the rows has: labels, or for arrays positions. See `model`."""
        size, found = self.best_size if size is None else inputs.as_count("size", size, 0), self.subsets
        if size == 0 and self.size[0] == 0:
            return []
        if size not in found.size:
            raise ValueError(
                f"there is no model of size {size}; the sizes are {', '.join(map(str, self.size))}"
            )
        flags = np.flatnonzero(np.asarray(found.which)[found.size == size][0]).tolist()
        return [found.labels[j] for j in flags] if isinstance(found, BestSubsets) else flags

    def model(self, size: int | None = None) -> Any:
        """Return the best model of a size on all the rows. The default is `best_size`.

        Returns
        -------
        Model or Solution
            For arrays it is the fit of ``X[:, columns(size)]``, and predicts from those columns.
        """
        if isinstance(self.subsets, BestSubsets):
            return self.subsets.model(self.best_size if size is None else size)
        return self.subsets._solution_of(self.columns(size))

    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame({"error": self.error, "std_err": self.std_err}, pd.Index(self.size, name="size"))

    def _above(self) -> list[str]:
        return [text.cross_validation_title(len(self.fold_weights))]

    def _below(self) -> list[str]:
        missing = self.subsets._missing_rows() if isinstance(self.subsets, BestSubsets) else []
        return missing + text.cross_validation_notes(
            self.best_size, self.one_se_size, len(self.fold_weights), self.unproved
        )

    def _footer(self) -> dict[str, str]:
        return dict.fromkeys(self._below()[-1:] if self.unproved else [], "")

    def _lines(self) -> list[str]:
        table = text.cross_validation_lines(self.size.tolist(), self.error.tolist(), self.std_err.tolist())
        return [*self._above(), "", *table, "", *self._below()]
