"""The size of a subset, and its ridge, chosen by repeating the search in each fold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from leapfit._arguments import as_count
from leapfit._results import Result
from leapfit.arrays import inputs, wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.progress import Reporter
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.subsets import SearchInterrupted, Subsets
from leapfit.arrays.term_rules import TermRules
from leapfit.formula.values import Floats, Positions
from leapfit.selection.folds import Folds
from leapfit.selection.subset_results import SubsetModels


def cross_validate(
    rows: inputs.Rows,
    whole: RFactor,
    rules: TermRules,
    path: Sequence[SearchOptions],
    folds: Folds,
    names: inputs.Names,
) -> list[CrossValidation]:
    """Search all the rows, whose factor is `whole`, and then the training rows of each fold.

    The options in `path` differ only in their ridge, which falls. Each gets a result.
    """
    options = path[-1]  # the hardest search

    def factor_of(some: Positions) -> RFactor:
        threads = thread_count(options.threads, len(some) * whole.n_columns)
        return RFactor.of(rows.take(some), whole.intercept, whole.tolerance, threads)

    if whole.core.holds_raw_rows():  # a merged factor would be square, and so far larger
        folds = folds.unmerged()
    wide.refuse_endless(whole, rules, options)
    fold, fewest_rows = folds.smallest_training_set()
    if len(fewest_rows) < whole.n_columns:  # better refused now than after the other searches
        with _naming_fold(fold):
            wide.refuse_endless(factor_of(fewest_rows), rules, options)

    reporter = Reporter(options.progress)
    with_empty = not rules.forced_in and not options.min_size
    by_fold: list[list[dict[int, float]]] = [[] for _ in path]
    try:
        on_all_rows = list(_searches(whole, rules, path, names, reporter))
        exact = [bool(found.exact.all()) for found in on_all_rows]
        for fold, (train, test) in enumerate(folds.factors(factor_of)):
            with _naming_fold(fold):
                for step, trained in enumerate(_searches(train, rules, path, None, reporter)):
                    by_fold[step].append(_test_norms(trained, test, with_empty))
                    exact[step] &= bool(trained.exact.all())
    except SearchInterrupted:
        raise KeyboardInterrupt from None  # one fold's models are no result

    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    fold_weights = np.array([weights[test].sum() for test in folds.test])
    return [
        _result(found, norms, fold_weights, unproved=not is_exact and options.method == "exhaustive")
        for found, norms, is_exact in zip(on_all_rows, by_fold, exact, strict=True)
    ]


def _searches(
    factor: RFactor, rules: TermRules, path: Sequence[SearchOptions], names: inputs.Names, reporter: Reporter
) -> Iterator[Subsets]:
    """Each search starts from the last one's models. Another fold's would have seen the test rows."""
    found: Subsets | None = None
    for options in path:
        is_greedy = options.method in ("forward", "backward")  # whose own path defines their models
        first_models = [] if found is None or is_greedy else rules.term_lists(found.which)
        found = search(factor, rules, options, names, reporter=reporter, first_models=first_models)
        yield found


def at_best_ridge(results: Sequence[CrossValidation]) -> CrossValidation:
    """The result with the least error, holding all the others. A tie goes to the earlier, larger ridge."""
    least_norms = [np.hypot.reduce(result.fold_norms, axis=0).min() for result in results]
    best = results[int(Ranking(results[0].subsets.factor).order(least_norms)[0])]
    by_ridge = {result.subsets.ridge: result for result in reversed(results)}
    return replace(best, by_ridge=by_ridge, unproved=any(result.unproved for result in results))


def _result(
    found: Subsets, by_fold: list[dict[int, float]], fold_weights: Floats, unproved: bool
) -> CrossValidation:
    """The errors of the sizes that have a model on all the rows and in every fold."""
    sizes = sorted({0, *found.size.tolist()}.intersection(*by_fold))
    if not sizes:
        raise ValueError("no size has a model in every fold")
    norms = np.array([[fold[size] for size in sizes] for fold in by_fold])
    norms[norms <= Ranking(found.factor).perfect_norm] = 0  # so that rounding does not choose a size
    with np.errstate(over="ignore"):
        errors = np.square(norms / np.sqrt(fold_weights)[:, None])
    return CrossValidation(np.array(sizes), errors, fold_weights, found, unproved, norms)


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
    norms = test.core.residual_norms(train=train.core, centred_coef=coef)
    return dict(zip(sizes, norms.tolist(), strict=True))


@dataclass(repr=False, eq=False)
class CrossValidation(Result):
    """The result of `cv_subsets`. With a list of ridges, all but `table` and `by_ridge` is for `best_ridge`.

    Attributes
    ----------
    table : DataFrame
        `error` and `std_err`, by size, or with a list of ridges by ridge and size.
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
    by_ridge : dict
        With a list of ridges, the `CrossValidation` of each, in increasing order.
    """

    size: Positions
    fold_errors: Floats
    fold_weights: Floats
    subsets: Any
    unproved: bool
    fold_norms: Floats  # roots of sums of squared errors, in range where the errors are not
    by_ridge: dict[float, CrossValidation] = field(default_factory=dict)

    _stored_as = "cross_validation"
    _view = "selection:CrossValidationView"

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
    def best_ridge(self) -> float:
        """The ridge of least error, or the only one, which is 0 by default."""
        return 0.0 if isinstance(self.subsets, SubsetModels) else float(self.subsets.ridge)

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
        found = self.subsets._found if isinstance(self.subsets, SubsetModels) else self.subsets
        return int(Ranking(found.factor).order(np.hypot.reduce(self.fold_norms, axis=0))[0])

    def columns(self, size: int | None = None) -> list[Any]:
        """Return what the best model on all the rows has: labels, or for arrays positions. See `model`."""
        size, found = self.best_size if size is None else as_count("size", size, 0), self.subsets
        if size == 0 and self.size[0] == 0:
            return []
        if size not in found.size:
            raise ValueError(
                f"there is no model of size {size}; the sizes are {', '.join(map(str, self.size))}"
            )
        flags = np.flatnonzero(np.asarray(found.which)[found.size == size][0]).tolist()
        return [found.labels[j] for j in flags] if isinstance(found, SubsetModels) else flags

    def model(self, size: int | None = None) -> Any:
        """Return the best model of a size on all the rows. The default is `best_size`.

        Returns
        -------
        Model, Solution or RidgeSolution
            For arrays it is the fit of ``X[:, columns(size)]``, and predicts from those columns.
        """
        size, found = self.best_size if size is None else size, self.subsets
        if isinstance(found, SubsetModels):
            return found.model(size)
        if not self.columns(size):
            return found._solution_of([])
        return found.solution(found.size.tolist().index(size))

    def _frame(self) -> pd.DataFrame:
        if self.by_ridge:
            return pd.concat({ridge: cv.table for ridge, cv in self.by_ridge.items()}, names=["ridge"])
        return pd.DataFrame({"error": self.error, "std_err": self.std_err}, pd.Index(self.size, name="size"))
