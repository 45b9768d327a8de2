"""The Shapiro-Wilk test."""

from __future__ import annotations

from typing import Any

from scipy import stats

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
    if values.min() == values.max():
        raise ValueError("all values of x are identical")
    statistic, p_value = stats.shapiro(unit_deviations(values)[0])  # SciPy takes a tiny range for none
    return HypothesisTest(
        method="Shapiro-Wilk normality test",
        data_names=[sample_name(x, "x")],
        statistic_name="W",
        statistic=float(statistic),
        p_value=float(p_value),
    )
