"""Correlations and their tests: one pair, or all pairs of a frame's columns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from leapfit._arguments import Alternative, checked_alternative, checked_level, one_of
from leapfit._labels import name_index
from leapfit._results import Result
from leapfit.formula.values import Floats
from leapfit.stats.hypothesis_test import HypothesisTest, sided_interval, sided_p_value, t_p_value
from leapfit.stats.rank_correlation import kendall_z, spearman_upper_tail
from leapfit.stats.samples import complete_pairs, numeric_columns, sample_name, unit_deviations

Method = Literal["pearson", "spearman", "kendall"]
Adjustment = Literal["holm", "hochberg", "bonferroni", "BH", "fdr", "BY", "none"]

_TITLES = {
    "pearson": ("Pearson's product-moment correlation", "cor", "correlation"),
    "spearman": ("Spearman's rank correlation rho", "rho", "rho"),
    "kendall": ("Kendall's rank correlation tau", "tau", "tau"),
}
_LARGEST_EXACT_SPEARMAN = 1290
_LARGEST_EXACT_KENDALL = 49


def cor_test(
    x: Any,
    y: Any,
    *,
    method: Method = "pearson",
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    exact: bool = True,
) -> HypothesisTest:
    """Test the correlation of paired samples, as R's `cor.test`.

    Parameters
    ----------
    x, y : array-like
        Paired by position. Pairs with a missing value are dropped.
    method : {"pearson", "spearman", "kendall"}
    alternative : {"two.sided", "less", "greater"}
    conf_level : float
        Of the interval, which Pearson's correlation has from four pairs on.
    exact : bool
        For a rank test without ties, use the exact distribution where R does by default: up to 49 pairs
        for Kendall, and up to 1290 for Spearman (by a series from 10 on). Otherwise use the limiting one.
    """
    one_of("method", method, _TITLES)
    side, level = checked_alternative(alternative), checked_level(conf_level)
    names = [sample_name(x, "x"), sample_name(y, "y")]
    x, y = complete_pairs(x, y)
    n, needed = len(x), 3 if method == "pearson" else 2
    if n < needed:
        raise ValueError(f"cor_test needs at least {needed} complete pairs of x and y, and has {n}")
    for name, values in zip(names, (x, y), strict=True):
        if values.min() == values.max():
            raise ValueError(f"{name!r} is constant, so it has no correlation")
    r = float(_correlations(np.array([x, y]), method)[0, 1])
    title, estimate_name, null_name = _TITLES[method]
    exact = exact and method != "pearson" and len(np.unique(x)) == len(np.unique(y)) == n
    if method == "pearson":
        found = _pearson_test(r, n, side, level)
    elif method == "spearman":
        found = _spearman_test(r, n, side, exact)
    else:
        found = _kendall_test(r, x, y, side, exact)
    return HypothesisTest(
        method=title,
        data_names=names,
        estimates={estimate_name: r},
        conf_level=level,
        alternative=side,
        null_name=null_name,
        **found,
    )


def _t_statistic(r: Any, n: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return r * np.sqrt(np.divide(n - 2, (1 - r) * (1 + r)))


def _pearson_test(r: float, n: int, side: str, level: float) -> dict[str, Any]:
    t = float(_t_statistic(r, n))
    found = {"statistic_name": "t", "statistic": t, "df": n - 2}
    if n > 3:
        z = math.atanh(r) if abs(r) < 1 else r * math.inf
        lower, upper = sided_interval(z, 1 / math.sqrt(n - 3), special.ndtri, level, side)
        found["conf_int"] = math.tanh(lower), math.tanh(upper)
    return found | {"p_value": t_p_value(t, n - 2, side)}


def _spearman_test(rho: float, n: int, side: str, exact: bool) -> dict[str, Any]:
    largest = (n**3 - n) // 3
    s = largest * (1 - rho) / 2
    if exact and n <= _LARGEST_EXACT_SPEARMAN:
        s = round(s)
        p = sided_p_value(spearman_upper_tail(largest - s, n), spearman_upper_tail(s, n), side)
    else:
        p = t_p_value(_t_statistic(rho, n), n - 2, side)
    return {"statistic_name": "S", "statistic": float(s), "p_value": p}


def _kendall_test(tau: float, x: Floats, y: Floats, side: str, exact: bool) -> dict[str, Any]:
    from scipy import stats  # slow to load, and only ranks need it

    n = len(x)
    if exact and n <= _LARGEST_EXACT_KENDALL:
        greater = stats.kendalltau(x, y, method="exact", alternative="greater").pvalue
        less = stats.kendalltau(x, y, method="exact", alternative="less").pvalue
        name, statistic = "T", float(round((tau + 1) * n * (n - 1) / 4))
    else:
        name, statistic = "z", kendall_z(tau, x, y)
        greater, less = special.ndtr(-statistic), special.ndtr(statistic)
    return {"statistic_name": name, "statistic": statistic, "p_value": sided_p_value(greater, less, side)}


def cor_matrix(frame: Any, adjust: Adjustment = "holm", *, method: Method = "pearson") -> CorrelationMatrix:
    """Correlate and test every pair of columns, as `psych::corr.test`.

    Parameters
    ----------
    frame : data frame, dict of columns or 2-D array
        Numeric columns. Each pair uses the rows where both have a value. A constant column gives NaN.
    adjust : {"holm", "hochberg", "bonferroni", "BH", "fdr", "BY", "none"}
        How `p_adjusted` allows for the number of pairs.
    method : {"pearson", "spearman", "kendall"}
        The p-values are those of `cor_test` with ``exact=False``.
    """
    one_of("method", method, _TITLES)
    one_of("adjust", adjust, get_args(Adjustment))
    names, columns = numeric_columns(frame)
    if len(names) < 2:
        raise ValueError(f"cor_matrix needs a frame of at least two columns, and this has {len(names)}")
    values = np.array(columns)
    r, n = _pairwise_correlations(values, method)
    if method == "kendall":
        p = _kendall_p_values(r, values)
    else:
        p = 2 * special.stdtr(n - 2, -np.abs(_t_statistic(r, n)))
    adjusted = p.copy()
    above = ~np.tri(len(names), dtype=bool)
    adjusted[above] = adjusted.T[above] = adjusted_p_values(p[above], adjust)
    index = name_index(names)
    return CorrelationMatrix(
        *(pd.DataFrame(x, index.view(), index.view(), copy=False) for x in (r, p, adjusted, n))
    )


def _kendall_p_values(tau: Floats, columns: Floats) -> Floats:
    """Two-sided, from the normal limit. The t approximation does not hold for tau."""
    p = np.where(np.isnan(tau), np.nan, 0.0)
    present = ~np.isnan(columns)
    for i, j in combinations(range(len(columns)), 2):
        if not np.isnan(tau[i, j]):
            rows = present[i] & present[j]
            z = kendall_z(tau[i, j], columns[i, rows], columns[j, rows])
            p[i, j] = p[j, i] = 2 * special.ndtr(-abs(z))
    return p


def _pairwise_correlations(columns: Floats, method: str) -> tuple[Floats, NDArray[np.int64]]:
    """Correlations and counts. Only pairs with a missing value are done one at a time."""
    present = ~np.isnan(columns)
    complete = present.all(axis=1)
    n = np.full((len(columns),) * 2, columns.shape[1])
    if complete.all():
        return _correlations(columns, method), n
    r = np.empty(n.shape)
    r[np.ix_(complete, complete)] = _correlations(columns[complete], method)
    for i in np.flatnonzero(~complete):
        for j in np.flatnonzero(complete | (np.arange(len(columns)) >= i)):
            rows = present[i] & present[j]
            r[i, j] = r[j, i] = _correlations(columns[[i, j]][:, rows], method)[0, 1]
            n[i, j] = n[j, i] = rows.sum()
    return r, n


def _correlations(columns: Floats, method: str) -> Floats:
    """The correlations between the rows of `columns`, NaN for one that is constant."""
    if columns.shape[1] < 2 or not len(columns):
        return np.full((len(columns),) * 2, np.nan)
    return _pearson_correlations(columns) if method == "pearson" else _rank_correlations(columns, method)


def _pearson_correlations(columns: Floats) -> Floats:
    deviations, _ = unit_deviations(columns)
    products = deviations @ deviations.T
    with np.errstate(invalid="ignore"):
        r: Floats = products / np.sqrt(products.diagonal()[:, None] * products.diagonal())
    return r.clip(-1, 1)


def _rank_correlations(columns: Floats, method: str) -> Floats:
    from scipy import stats  # slow to load, and only ranks need it

    if method == "spearman":
        return _pearson_correlations(np.asarray(stats.rankdata(columns, axis=1), np.float64))
    tau = np.diag(np.where(np.ptp(columns, axis=1) > 0, 1.0, np.nan))
    for i, j in combinations(range(len(columns)), 2):
        tau[i, j] = tau[j, i] = stats.kendalltau(columns[i], columns[j]).statistic
    return tau


def adjusted_p_values(p: Floats, method: str) -> Floats:
    """R's `p.adjust`. A NaN stays NaN and is not counted as a test."""
    count = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:count]
    ascending, rank = p[order], np.arange(1, count + 1)
    if method == "bonferroni":
        ascending = ascending * count
    elif method == "holm":
        ascending = np.maximum.accumulate(ascending * rank[::-1])
    elif method != "none":
        dependence = (1 / rank).sum() if method == "BY" else 1
        factor = rank[::-1] if method == "hochberg" else count / rank * dependence
        ascending = np.minimum.accumulate((ascending * factor)[::-1])[::-1]
    adjusted = p.copy()
    adjusted[order] = np.minimum(ascending, 1)
    return adjusted


@dataclass(repr=False, eq=False)
class CorrelationMatrix(Result):
    """The correlation of each pair of columns, and its test.

    Attributes
    ----------
    r, p, p_adjusted, n : DataFrame
        Symmetric: correlations, p-values before and after adjustment, and the rows that each pair has.
    """

    r: pd.DataFrame
    p: pd.DataFrame
    p_adjusted: pd.DataFrame
    n: pd.DataFrame

    _stored_as = "correlations"
    _view = "descriptive:CorrelationMatrixView"

    def _frame(self) -> pd.DataFrame:
        return self.r
