"""The criteria that tables show. They choose nothing: that is for `leapfit.arrays.ranking`."""

from __future__ import annotations

from typing import Any

import numpy as np

from leapfit.arrays.statistics import Statistics
from leapfit.arrays.subsets import SubsetStatistics
from leapfit.formula.values import Floats


@np.errstate(all="ignore")
def sbic(fits: Statistics, full_sigma: float) -> Any:
    """Sawa's Bayesian criterion, given the sigma of the full model."""
    n, norm = fits.nobs, fits._residual_norm
    q = n * np.divide(full_sigma, norm) ** 2
    return n * (2 * np.log(norm) - np.log(n)) + 2 * (fits.rank + 2) * q - 2 * q**2


@np.errstate(all="ignore")
def criteria_of(fits: SubsetStatistics, full_sigma: float) -> dict[str, Floats]:
    """All of olsrr's criteria that need no rows, and then AICc and EBIC."""
    n, p, rss, variance = fits.nobs, fits.rank, fits.rss, fits.sigma**2
    df, df_less_one = (np.where(count > 0, count, np.nan) for count in (n - p, n - p - 1))
    inflation = (n + 1) * (n - 2) / (n * df_less_one)
    return {
        "rss": rss,
        "r_squared": fits.r_squared,
        "adj_r_squared": fits.adj_r_squared,
        "cp": (fits._residual_norm / full_sigma) ** 2 - n + 2 * p,
        "aic": fits.aic,
        "sbic": sbic(fits, full_sigma),
        "bic": fits.bic,
        "msep": rss * inflation,
        "gmsep": variance * inflation,
        "fpe": variance * (n + p) / n,
        "hsp": variance / df_less_one,
        "apc": (fits._residual_norm / total_norm(fits)) ** 2 * (n + p) / df,
        "aicc": fits.aicc,
        "ebic": fits.ebic,
    }


def total_norm(fits: Statistics) -> Any:
    """The root of the total sum of squares."""
    return np.hypot(fits._model_norm, fits._residual_norm)
