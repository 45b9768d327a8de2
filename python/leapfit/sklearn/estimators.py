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
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import check_searchable, search
from leapfit.arrays.search_options import Method, SearchOptions
from leapfit.arrays.solution import Solution
from leapfit.arrays.term_rules import TermRules

_PRECISIONS = [np.float64, np.float32, np.float16]  # narrow ones are kept, as they loosen the rank rule
_MOST_SUBSETS_BY_DEFAULT = 1e9  # of more features than samples: about a second's search

_SHARED = """
    Parameters
    ----------
    size : int, optional
        How many features to choose, or with `column_groups` how many groups. Without it, `criterion` decides.
    criterion : {"bic", "ebic", "aic", "aicc", "cp", "adj_r_squared"} or float, optional
        What the chosen subset is best by, over all sizes from 0. A number is the penalty per coefficient.
        The default is "bic" or, where the features could fit the samples exactly, "ebic".
    max_size : int, optional
        The largest size that `criterion` may choose. The default is all the features or, where p of them
        could fit the n samples exactly, about n / log p.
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
    def __init__(
        self,
        size: int | None = None,
        *,
        criterion: Criterion = None,
        max_size: int | None = None,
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
        x, response, type_codes = self._validated(X, y)
        weights = None if sample_weight is None else inputs.as_real("sample_weight", sample_weight)
        if weights is not None and weights.ndim == 0:
            weights = np.full(len(x), weights)
        rows = inputs.as_rows(x, response, weights)
        intercept = as_flag("fit_intercept", self.fit_intercept)
        tolerance = inputs.tolerance_of_types(type_codes, intercept)
        factor = RFactor.of(rows, intercept, tolerance, thread_count(self.threads, x.size))
        if factor.nobs == 0:
            raise ValueError("sample_weight is all zero")

        count = len(x) if rows.weights is None else float(rows.weights.sum())
        self.support_, self.size_, self.exact_ = self._choose(factor, count)
        self._solution: Solution = factor.solve(np.flatnonzero(self.support_).tolist())
        self.aliased_ = np.zeros(x.shape[1], bool)
        self.aliased_[self.support_] = self._solution.aliased[intercept:]
        self.coef_ = np.zeros(x.shape[1])
        self.coef_[self.support_] = self._solution._coef[intercept:]
        self.intercept_ = float(self._solution.coef[0]) if intercept else 0.0
        self.rss_ = float(self._solution.rss)
        return self

    def _validated(self, X: Any, y: Any) -> tuple[NDArray[Any], NDArray[Any], list[str]]:
        """X and y as arrays, and NumPy's code for the type in which each column came."""
        x, response = validate_data(self, X, y, dtype=_PRECISIONS, y_numeric=True)
        if containers.is_frame(X):  # whose columns have lost their own types in x
            return x, response, containers.type_codes(X)
        return x, response, [(X if isinstance(X, np.ndarray) else x).dtype.char] * x.shape[1]

    def _choose(self, factor: RFactor, count: float) -> tuple[NDArray[np.bool], int, bool]:
        """The features, their size and whether they are proved best, on samples that add up to `count`."""
        names = getattr(self, "feature_names_in_", None)
        check_searchable(factor, None if names is None else names.tolist())
        rules = TermRules.of_columns(
            factor,
            force_in=self._mask("force_in", self.force_in),
            force_out=self._mask("force_out", self.force_out),
            column_groups=self.column_groups,
        )
        options = self._search_options(factor, rules, count)
        is_limited = options.max_size is not None
        most = wide.MOST_SUBSETS if is_limited else _MOST_SUBSETS_BY_DEFAULT
        is_endless = wide.is_endless(factor, rules, options, most)
        found = search(factor, rules, replace(options, method="swap") if is_endless else options)
        if not len(found):
            if self.size == 0:
                return np.zeros(factor.n_columns, bool), 0, True
            raise ValueError(
                f"size is {self.size}, but in no subset of that size does each feature or group add to the "
                f"others, with n_features={factor.n_columns} and n_samples={factor.nobs}"
            )
        if not found.exact[0] and self.method == "exhaustive" and (is_endless or not self.gap):
            reason = (
                'the features outnumber the samples and have too many subsets, so method="swap" chose'
                if is_endless
                else f"time_limit={self.time_limit} stopped the search"
            )
            warnings.warn(f"{reason}: the subset is not proved best", ConvergenceWarning, stacklevel=3)
        return found.which[0].copy(), int(found.size[0]), bool(found.exact[0])

    def _search_options(self, factor: RFactor, rules: TermRules, count: float) -> SearchOptions:
        shared: dict[str, Any] = {
            name: getattr(self, name) for name in ("method", "time_limit", "gap", "threads")
        }
        if self.size is not None:
            size = as_count("size", self.size, 0)
            if size > rules.n_offered:
                raise ValueError(
                    f"size is {size}, but there are only {rules.n_offered} to choose from, with "
                    f"n_features={factor.n_columns}"
                )
            return SearchOptions(max_size=size, min_size=size, progress=False, **shared)
        if count < 2:
            raise ValueError(
                f"a criterion needs at least 2 samples, not n_samples={count:g}; sample_weight holds counts"
            )
        criterion = wide.default_criterion(factor, rules, count) if self.criterion is None else self.criterion
        return SearchOptions(
            max_size=self.max_size, criterion=criterion, nobs=count, progress=False, **shared
        )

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
