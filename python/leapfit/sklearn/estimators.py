"""The two estimators, which share their parameters and their search."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from leapfit._arguments import as_count, as_flag, as_list
from leapfit.arrays import containers, inputs, labels, wide
from leapfit.arrays.factor import RFactor
from leapfit.arrays.ranking import Criterion
from leapfit.arrays.ridge_solution import RidgeSolution
from leapfit.arrays.search import check_searchable, search, source_of
from leapfit.arrays.search_options import Method, SearchOptions
from leapfit.arrays.solution import Solution
from leapfit.arrays.subsets import Subsets
from leapfit.arrays.term_rules import TermRules
from leapfit.arrays.unfactored import Unfactored

_PRECISIONS = [np.float64, np.float32, np.float16]  # narrow ones are kept, as they loosen the rank rule
_MOST_SUBSETS_BY_DEFAULT = 1e9  # of more features than samples: about a second's search
_SEARCH_PARAMETERS = ("criterion", "ridge", "l0", "method", "time_limit", "gap", "threads")

_SHARED = """
    Parameters
    ----------
    size : int, optional
        How many features to choose, or with `column_groups` how many groups. Without it, `l0` decides, or
        else `criterion`.
    criterion : {"bic", "ebic", "aic", "aicc", "cp", "adj_r_squared"} or float, optional
        What the chosen subset is best by, over all sizes from 0. A number is the penalty per coefficient.
        The default is "bic" or, where the features could fit the samples exactly, "ebic".
    max_size : int, optional
        The largest size that `criterion` or `l0` may choose. The default is all the features or, for a
        criterion where p of them could fit the n samples exactly, about n / log p.
    min_size : int
        The smallest size that `l0` may choose.
    ridge, l0 : float
        The penalties on the coefficients and on the size, as for `leapfit.best_subsets`. A ridge needs
        `size` or `l0`, and shrinks `coef_`.
    fit_intercept : bool
    force_in, force_out : sequence of int or str
        Features by position or by name.
    column_groups : sequence, optional
        A label per feature. Features with one label go in or out together.
    method, time_limit, gap, threads
        As for `leapfit.best_subsets`. A search that `time_limit` stops gives a `ConvergenceWarning`. So
        does one of too many subsets of more features than samples, which uses "swap" unless it has a limit.

    Attributes
    ----------
    support_ : ndarray of bool
        Which features were chosen.
    coef_ : ndarray
        A coefficient for each feature, 0 for those that are out or aliased.
    aliased_ : ndarray of bool
        Which features were chosen with their group, but depend on earlier ones.
    intercept_ : float
    size_ : int
    rss_ : float
    exact_ : bool
        Whether the subset is proved best.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        If X had names.
    """


class _BestSubset(BaseEstimator):  # type: ignore[misc]
    # For stored estimators that lack these parameters.
    min_size: int = 0
    ridge: float = 0
    l0: float | None = None

    def __init__(
        self,
        size: int | None = None,
        *,
        criterion: Criterion = None,
        max_size: int | None = None,
        min_size: int = 0,
        ridge: float = 0,
        l0: float | None = None,
        fit_intercept: bool = True,
        force_in: Sequence[int | str] = (),
        force_out: Sequence[int | str] = (),
        column_groups: Sequence[Hashable] | None = None,
        method: Method = "exhaustive",
        time_limit: float | None = None,
        gap: float = 0,
        threads: int | None = None,
    ) -> None:
        self.size = size
        self.criterion = criterion
        self.max_size = max_size
        self.min_size = min_size
        self.ridge = ridge
        self.l0 = l0
        self.fit_intercept = fit_intercept
        self.force_in = force_in
        self.force_out = force_out
        self.column_groups = column_groups
        self.method = method
        self.time_limit = time_limit
        self.gap = gap
        self.threads = threads

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the best subset, and fit it.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
        y : array_like of shape (n_samples,)
        sample_weight : array_like of shape (n_samples,), optional
            Counts: a weight of 2 is the same as having the sample twice. So their total, which a criterion
            takes for the number of samples, matters. Elsewhere in leapfit, weights are precisions.
        """
        labels.refuse_other_labels(X=X, y=y)
        X, y = containers.as_data("X", X), containers.as_data("y", y)
        x, response = validate_data(self, X, y, dtype=_PRECISIONS, y_numeric=True)
        weights = None if sample_weight is None else inputs.as_real("sample_weight", sample_weight)
        if weights is not None and weights.ndim == 0:
            weights = np.full(len(x), weights)
        rows = inputs.as_rows(x, response, weights)
        intercept = as_flag("fit_intercept", self.fit_intercept)
        options = self._search_options()
        if options.ridge:  # with none, a search of too many features may yet turn to "swap"
            wide.refuse_too_many_columns(x.shape[1], options)
        source = source_of(rows, intercept, _tolerance(X, x, intercept), options)
        if source.nobs == 0:
            raise ValueError("sample_weight is all zero")

        count = len(x) if rows.weights is None else float(rows.weights.sum())
        found = self._choose(source, options, count)
        self.support_: NDArray[np.bool]
        self._solution: Solution | RidgeSolution
        if len(found):
            self.support_, self._solution = found.which[0].copy(), found.solution(0)
            self.size_, self.exact_ = int(found.size[0]), bool(found.exact[0])
        else:  # a search by size starts from 1
            self.support_, self._solution = np.zeros(x.shape[1], bool), found._solution_of([])
            self.size_, self.exact_ = 0, True
        aliased = self._solution.aliased[intercept:]
        self.aliased_ = np.zeros(x.shape[1], bool)
        self.aliased_[self.support_] = aliased
        self.coef_ = np.zeros(x.shape[1])
        self.coef_[self.support_] = np.where(aliased, 0, self._solution.coef[intercept:])
        self.intercept_ = float(self._solution.coef[0]) if intercept else 0.0
        self.rss_ = float(self._solution.rss)
        return self

    def _choose(self, source: RFactor | Unfactored, options: SearchOptions, count: float) -> Subsets:
        """Search samples that add up to `count`. The result is empty only for a size of 0."""
        names = getattr(self, "feature_names_in_", None)
        check_searchable(source, None if names is None else names.tolist())
        rules = TermRules.of_columns(
            source,
            force_in=self._mask("force_in", self.force_in),
            force_out=self._mask("force_out", self.force_out),
            column_groups=self.column_groups,
        )
        if self.size is not None and self.size > rules.n_offered:
            raise ValueError(
                f"size is {self.size}, but there are only {rules.n_offered} to choose from, with "
                f"n_features={source.n_columns}"
            )
        if options.criterion is not None:
            assert isinstance(source, RFactor)
            options = self._with_criterion(options, source, rules, count)
        is_limited = options.max_size is not None
        most = wide.MOST_SUBSETS if is_limited else _MOST_SUBSETS_BY_DEFAULT
        is_endless = wide.is_endless(source, rules, options, most)
        found = search(source, rules, replace(options, method="swap") if is_endless else options)
        if not len(found):
            if self.size == 0:
                return found
            raise ValueError(
                f"{'min_size' if self.size is None else 'size'} is {options.min_size}, but in no subset of "
                "that size does each feature or group add to the others, with "
                f"n_features={source.n_columns} and n_samples={source.nobs}"
            )
        if not found.exact[0] and self.method == "exhaustive" and (is_endless or not self.gap):
            reason = (
                'the features outnumber the samples and have too many subsets, so method="swap" chose'
                if is_endless
                else f"time_limit={self.time_limit} stopped the search"
            )
            warnings.warn(f"{reason}: the subset is not proved best", ConvergenceWarning, stacklevel=3)
        return found

    def _search_options(self) -> SearchOptions:
        """Where the criterion is left to the data, "bic" stands for it."""
        shared = {name: getattr(self, name) for name in _SEARCH_PARAMETERS}
        options = SearchOptions(progress=False, **shared)
        if self.size is not None:
            size = as_count("size", self.size, 0)
            return replace(options, min_size=size, max_size=size, criterion=None, l0=None)
        options = replace(options, min_size=self.min_size, max_size=self.max_size)
        if not options.by_size:
            return options
        if options.ridge:
            raise ValueError("ridge needs size or l0, since a criterion is for fits that are not shrunken")
        return replace(options, criterion="bic")

    def _with_criterion(
        self, options: SearchOptions, factor: RFactor, rules: TermRules, count: float
    ) -> SearchOptions:
        if count < 2:
            raise ValueError(
                f"a criterion needs at least 2 samples, not n_samples={count:g}; sample_weight holds counts"
            )
        criterion = wide.default_criterion(factor, rules, count) if self.criterion is None else self.criterion
        return replace(options, criterion=criterion, nobs=count)

    def _mask(self, argument: str, features: Any) -> NDArray[np.bool]:
        positions = {name: j for j, name in enumerate(getattr(self, "feature_names_in_", ()))}
        given = as_list(features)
        for feature in given:
            if isinstance(feature, str) and feature not in positions:
                raise ValueError(f"{argument} has {feature!r}, which is not the name of a feature of X")
        chosen = [positions[feature] if isinstance(feature, str) else feature for feature in given]
        return inputs.as_mask(argument, chosen, self.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _tolerance(X: Any, x: NDArray[Any], intercept: bool) -> inputs.Tolerance:
    """The rank rule's, for the types in which the columns came. They have lost those in the validated `x`."""
    if containers.is_frame(X):
        return inputs.tolerance_of_types(containers.type_codes(X), intercept)
    return inputs.as_tolerance(None, X if isinstance(X, np.ndarray) else x, intercept)


class BestSubsetRegressor(RegressorMixin, _BestSubset):  # type: ignore[misc]
    __doc__ = "Least squares on the best subset of the features, found by exact search.\n" + _SHARED

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Predict from X, which has all the features."""
        check_is_fitted(self)
        x = validate_data(self, containers.as_data("X", X), dtype=_PRECISIONS, reset=False)
        return self._solution.predict(x[:, self.support_])


class BestSubsetSelector(SelectorMixin, _BestSubset):  # type: ignore[misc]
    __doc__ = "Keep the features of the best linear model, found by exact search.\n" + _SHARED

    def transform(self, X: ArrayLike) -> Any:
        """Reduce X to the chosen features."""
        return super().transform(containers.as_data("X", X))

    def _get_support_mask(self) -> NDArray[np.bool]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
