"""Sandwich estimates of the coefficients' covariance: White's, clustered, and Newey and West's.

The core sums the scores: see cpp/include/leapfit/sandwich.hpp.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leapfit import _core
from leapfit.arrays.columns import Columns
from leapfit.arrays.covariance import Covariance, of_coefficients, of_effects, unit_rows, unshifted
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.statistics import per_df

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.fit import Fit
    from leapfit.arrays.inputs import Floats

WHITE_KINDS = ("HC0", "HC1", "HC2", "HC3")
CLUSTER_KINDS = ("CR0", "CR1", "CR3")

_MOST_ROWS_NAMED = 5
_CANCELLED = 1e-9  # a clustered error below this share of the classical one is rounding error
_ROUNDED_EIGENVALUE = 1e-13  # relative to the terms of a two-way matrix


class Clusters(NamedTuple):
    """The cluster of each row, from 0. `n_clusters` counts those that have a row of positive weight."""

    codes: NDArray[np.intp]
    n_clusters: int

    @classmethod
    def of(cls, codes: NDArray[np.intp], weights: Floats | None) -> Clusters:
        return cls(codes, int(np.count_nonzero(np.bincount(codes, weights))))

    def crossed(self, other: Clusters, weights: Floats | None) -> Clusters:
        import pandas as pd  # which only models need

        return Clusters.of(pd.factorize(self.codes * (other.codes.max() + 1) + other.codes)[0], weights)


def white(fit: Fit, kind: str, labels: Any = None) -> Covariance:
    """For errors of unequal variance, in a fit of one response. `labels` names the rows in a warning."""
    if kind not in WHITE_KINDS:
        raise ValueError(f'kind must be None, "HC0", "HC1", "HC2" or "HC3", not {kind!r}')
    errors, unknown = fit._plain_residuals, None
    if kind in ("HC2", "HC3"):
        errors = fit._loo.residuals * (1 if kind == "HC3" else np.sqrt(fit._loo.slack))
        if (pinned := fit._loo.slack == 0).any():
            _warn_of_leverage_1(kind, np.flatnonzero(pinned), labels)
            errors[pinned] = 0
            unknown = _directions_of(fit, pinned)
    row_scale, unit = _row_scale(fit, errors)
    root = _core.row_score_root(*_rows_of(fit), row_scale=row_scale, threads=thread_count(fit._threads))
    if kind == "HC1":
        unit *= _df_adjustment(fit, fit.nobs)
    return of_effects(fit, root.T, unit, fit.df_residual, kind, unknown=unknown)


def newey_west(fit: Fit, lags: int) -> Covariance:
    """With Bartlett's weights, for the rows of positive weight as a series in their order."""
    row_scale, unit = _row_scale(fit, fit._plain_residuals)
    weights = fit._rows.weights
    rows = np.arange(fit.nobs) if weights is None else np.flatnonzero(weights)
    root = _core.window_score_root(
        *_rows_of(fit), rows=rows, row_scale=row_scale[rows], lags=lags, threads=thread_count(fit._threads)
    )
    unit *= _df_adjustment(fit, fit.nobs) / math.sqrt(lags + 1)
    return of_effects(fit, root.T, unit, fit.df_residual, f"Newey-West, {lags} lag{'s' * (lags != 1)}")


def clustered(fit: Fit, kind: str, ways: Sequence[Clusters], label: str) -> Covariance:
    """For errors that are correlated within the clusters of one or two ways. "CR3" takes one."""
    df, least = min(way.n_clusters for way in ways) - 1, _CANCELLED * fit.sigma
    if kind == "CR3":
        [way] = ways
        return _jackknife(fit, way, label, least)
    rows = _rows_of(fit)
    row_scale, unit = _row_scale(fit, fit._plain_residuals)

    def root_of(way: Clusters) -> Floats:
        threads = thread_count(fit._threads)
        root = _core.cluster_score_root(
            *rows, row_scale=row_scale, codes=way.codes, count=int(way.codes.max()) + 1, threads=threads
        )
        return root.T * (math.sqrt(way.n_clusters / (way.n_clusters - 1)) if kind == "CR1" else 1)

    if kind == "CR1":
        unit *= _df_adjustment(fit, fit.nobs - 1)
    root = np.hstack([root_of(way) for way in ways])
    if len(ways) == 1:
        return of_effects(fit, root, unit, df, label, least=least)
    overlap = root_of(ways[0].crossed(ways[1], fit._rows.weights))
    return _difference(fit, root, overlap, unit, df, label, least)


def _jackknife(fit: Fit, way: Clusters, label: str, least: float) -> Covariance:
    unit = fit.sigma or 1.0
    found = _core.leave_clusters_out(
        *_rows_of(fit),
        weights=np.broadcast_to(fit._weights, len(way.codes)),
        residuals=fit._plain_residuals / (unit if fit.df_residual else 1),
        codes=way.codes,
        count=int(way.codes.max()) + 1,
        threads=thread_count(fit._threads),
    )
    unit *= math.sqrt((way.n_clusters - 1) / way.n_clusters)
    return of_effects(fit, found.root.T, unit, way.n_clusters - 1, label, unknown=found.unknown, least=least)


def _difference(
    fit: Fit, plus: Floats, minus: Floats, unit: float, df: int, label: str, least: float
) -> Covariance:
    """The difference of two covariances of the effects, given by their roots.

    Negative eigenvalues of the coefficients' covariance become 0 (Cameron, Gelbach and Miller 2011).
    """
    size = np.abs(plus).max(initial=0) or 1.0
    plus, minus, unit = plus / size, minus / size, unit * size
    values, vectors = np.linalg.eigh(plus @ plus.T - minus @ minus.T)
    kept = np.abs(values) > _ROUNDED_EIGENVALUE * np.square(plus).sum()
    root, signs = vectors[:, kept] * np.sqrt(np.abs(values[kept])), np.sign(values[kept])
    if (signs > 0).all():
        return of_effects(fit, root, unit, df, label, least=least)
    inverse, shift = fit._shifted_inverse()
    root = unshifted(inverse @ root, shift)[~fit.aliased]
    size = np.abs(root).max()
    root /= size
    fixed = _root_of_positive_part((root * signs) @ root.T, int((signs > 0).sum()))
    return of_coefficients(fit, fixed, unit * size, df, label, least=least)


def _root_of_positive_part(matrix: Floats, count: int) -> Floats:
    """A root of a symmetric matrix with all but its `count` largest eigenvalues set to 0.

    Jacobi's SVD keeps the digits of small entries when the columns have very different units.
    """
    from scipy.linalg.lapack import dgejsv

    scaled_rows_and_columns = 2  # LAPACK's JOBA = 'F'
    values, left, right, work, _, _ = dgejsv(matrix, joba=scaled_rows_and_columns)
    values *= work[0] / work[1] * np.sign((left * right).sum(axis=0))
    largest = np.argsort(-values)[:count]
    return np.asarray(left[:, largest] * np.sqrt(values[largest].clip(0)))


def _rows_of(fit: Fit) -> tuple[Any, bool, _core.Solution]:
    return fit._leverage_of(fit._source.read().x)


def _row_scale(fit: Fit, errors: Floats) -> tuple[Floats, float]:
    """The weights times the errors, over a unit that keeps their squares in range, and that unit."""
    scale = errors * fit._weights
    unit = float(max(scale.max(), -scale.min())) or 1.0
    scale /= unit
    return scale, unit


@np.errstate(all="ignore")
def _df_adjustment(fit: Fit, rows: int) -> float:
    """The root of `rows` over the residual degrees of freedom, and NaN if there are none."""
    return float(per_df(math.sqrt(rows), fit.df_residual))


def _directions_of(fit: Fit, chosen: NDArray[np.bool]) -> Floats:
    """The chosen rows of Q, as unit columns."""
    x = fit._source.read().take(chosen).x
    rows = x.dense() if isinstance(x, Columns) else x
    inverse, shift = fit._shifted_inverse()
    return unit_rows((np.hstack([np.ones((len(rows), int(fit.intercept))), rows]) - shift) @ inverse).T


def _warn_of_leverage_1(kind: str, rows: NDArray[np.intp], labels: Any) -> None:
    first = rows[:_MOST_ROWS_NAMED]
    names = ", ".join(map(repr, (first if labels is None else labels[first]).tolist()))
    more = f" and {len(rows) - len(first):,} more" if len(rows) > len(first) else ""
    subject = f"row {names} has" if len(rows) == 1 else f"rows {names}{more} have"
    warn_caller(
        f"{subject} leverage 1, and so no residual to tell the variance of its error: the {kind} standard "
        "error is NaN for each coefficient that depends on it"
    )
