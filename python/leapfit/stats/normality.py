"""The Shapiro-Wilk test."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from leapfit.formula.values import Floats
from leapfit.stats.hypothesis_test import HypothesisTest
from leapfit.stats.samples import observed, sample_name, unit_deviations

_LARGEST_SAMPLE = 5000  # the range of Royston's approximation to the p-value


def shapiro_test(x: Any) -> HypothesisTest:
    """Test whether a sample is from a normal distribution, as R's `shapiro.test`.

    Parameters
    ----------
    x : array-like
        From 3 to 5000 values, not counting missing ones, which are dropped.
    """
    values = observed(x, "x")
    if not 3 <= len(values) <= _LARGEST_SAMPLE:
        raise ValueError(f"shapiro_test needs from 3 to {_LARGEST_SAMPLE} values, and x has {len(values)}")
    values.sort()
    if values[0] == values[-1]:
        raise ValueError("all values of x are identical")
    deviations, weights = unit_deviations(values)[0], _weights(len(values))
    residuals = deviations - (weights @ deviations) * weights
    shortfall = float(residuals @ residuals / (deviations @ deviations))  # 1 - W, without cancellation
    return HypothesisTest(
        method="Shapiro-Wilk normality test",
        data_names=[sample_name(x, "x")],
        statistic_name="W",
        statistic=1 - shortfall,
        p_value=_p_value(shortfall, len(values)),
    )


def _polynomial(x: float, *coefficients: float) -> float:
    return sum(c * x**power for power, c in enumerate(coefficients))


@lru_cache(maxsize=16)
def _weights(n: int) -> Floats:
    """The unit vector of weights for the order statistics, as Royston (1992) approximates it."""
    if n == 3:
        return np.array([-math.sqrt(0.5), 0, math.sqrt(0.5)])
    scores: Floats = -special.ndtri((np.arange(n // 2) + 0.625) / (n + 0.25))  # the upper half, largest first
    corrections = [
        _polynomial(n**-0.5, 0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056),
        _polynomial(n**-0.5, 0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
    ][: 2 if n > 5 else 1]
    outer = scores[: len(corrections)] / math.sqrt(2 * scores @ scores) + corrections
    inner = scores[len(outer) :]
    half = np.concatenate([outer, inner * math.sqrt((0.5 - outer @ outer) / (inner @ inner))])
    weights: Floats = np.concatenate([-half, [0] * (n % 2), half[::-1]])
    return weights


def _p_value(shortfall: float, n: int) -> float:
    """The p-value of W = 1 - shortfall: exact for 3 values, otherwise by Royston's normalizing transforms."""
    if n == 3:
        return max(1 - 6 / math.pi * math.asin(math.sqrt(shortfall)), 0)
    if shortfall == 0:
        return 1.0
    y = math.log(shortfall)
    if n <= 11:
        y = -math.log(0.459 * n - 2.273 - y)
        mean = _polynomial(n, 0.544, -0.39978, 0.025054, -0.0006714)
        log_sd = _polynomial(n, 1.3822, -0.77857, 0.062767, -0.0020322)
    else:
        mean = _polynomial(math.log(n), -1.5861, -0.31082, -0.083751, 0.0038915)
        log_sd = _polynomial(math.log(n), -0.4803, -0.082676, 0.0030302)
    return float(special.ndtr((mean - y) / math.exp(log_sd)))
