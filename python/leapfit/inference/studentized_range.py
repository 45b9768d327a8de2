"""Tails and quantiles of the studentized range, for many values at once.

SciPy integrates twice for each value, and a quantile takes it a fifth of a second. With infinite degrees of
freedom it integrates once, and is 200 times as fast. So that law, of the range of normal values, is
interpolated once for each number of means, and then averaged over the law of the estimated deviation.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from leapfit.arrays.distributions import t_critical
from leapfit.formula.values import Floats

_FAR_TAIL = 1e-10  # below which SciPy's tail has few digits, and the sum over all pairs is closer
_NEGLIGIBLE = 1e-16  # the probability left out at each end of the deviation's law
_DEGREE_PER_LOG = 24  # the range is more concentrated for more means, and so needs a higher degree
_LARGEST_STEP = 0.04  # in the logarithm of the deviation; it resolves the range of thousands of means
_LARGEST_DF = 1e12  # which stands for infinity
_LARGEST_RANGE = 1e100  # whose square is still finite
_BLOCK = 1 << 16  # values of the integrand held at once


def range_upper_tail(q: Floats, n_means: int, df: float) -> Floats:
    """The probability that the studentized range exceeds each q."""
    if not df > 0:
        return np.full(len(q), np.nan)
    df = min(df, _LARGEST_DF)
    nodes = _log_deviations(df)
    total = _density(nodes, df).sum()
    tails = np.empty(len(q))
    count = max(1, _BLOCK // len(nodes))
    for start in range(0, len(q), count):
        block = np.minimum(q[start : start + count, None], _LARGEST_RANGE)
        # A large q comes mostly from a small deviation, so the nodes move to where the integrand is.
        logs = nodes - np.log1p(block**2 / (2 * df)) / 2
        integrand = _normal_range_tail(block * np.exp(logs), n_means) * _density(logs, df)
        tails[start : start + count] = integrand.sum(axis=1) / total
    return tails.clip(0, 1)


@lru_cache(maxsize=256)
def range_critical(level: float, n_means: int, df: float) -> float:
    """The value that the studentized range stays below with probability `level`."""
    from scipy.optimize import brentq

    if not df > 0:
        return math.nan

    def excess(q: float) -> float:
        return float(range_upper_tail(np.array([q]), n_means, df)[0]) - (1 - level)

    # It lies between the value for one pair and Bonferroni's, which are equal for two means.
    least = math.sqrt(2) * t_critical(level, df)
    most = math.sqrt(2) * t_critical(1 - (1 - level) / math.comb(n_means, 2), df)
    return float(least if n_means == 2 else brentq(excess, least, 2 * most, xtol=1e-11))


def _log_deviations(df: float) -> Floats:
    """Even steps over the logarithm of s / sigma. The trapezoid rule converges geometrically on them."""
    squares = special.gammaincinv(df / 2, _NEGLIGIBLE), special.gammainccinv(df / 2, _NEGLIGIBLE)
    low, high = np.log(np.array(squares, np.float64) * 2 / df) / 2
    deviation = 1 / math.sqrt(2 * df)
    return np.arange(low, high, min(_LARGEST_STEP, deviation / 2))


def _density(logs: Floats, df: float) -> Floats:
    """Of the logarithm of s / sigma, up to a constant."""
    return np.exp(df * (logs - np.expm1(2 * logs) / 2))


def _normal_range_tail(ranges: Floats, n_means: int) -> Floats:
    interpolant = _interpolant(n_means)
    tails: Floats = n_means * (n_means - 1) * special.ndtr(-ranges / math.sqrt(2))
    near = tails > _FAR_TAIL
    tails[near] = interpolant(ranges[near])
    return tails


@lru_cache(maxsize=256)
def _interpolant(n_means: int) -> Chebyshev:
    from scipy.stats import studentized_range

    end = -math.sqrt(2) * special.ndtri(_FAR_TAIL / (n_means * (n_means - 1)))
    degree = round(_DEGREE_PER_LOG * (1 + math.log(n_means)))
    return Chebyshev.interpolate(lambda q: studentized_range.sf(q, n_means, np.inf), degree, [0, end])
