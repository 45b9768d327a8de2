"""The Shapiro-Wilk test."""

from __future__ import annotations

from typing import Any

from leapfit.inference.samples import observed, sample_name, unit_deviations
from leapfit.report.hypotheses import HypothesisTest

_LARGEST_SAMPLE = 5000  # the range of Royston's approximation to the p-value


def shapiro_test(x: Any) -> HypothesisTest:
    """Test whether a sample is from a normal distribution, as R's `shapiro.test`.

    Parameters
    ----------
    x : array-like
        From 3 to 5000 values, not counting missing ones, which are dropped.
    """
    from scipy import stats

    values = observed(x, "x")
    if not 3 <= len(values) <= _LARGEST_SAMPLE:
        raise ValueError(f"shapiro_test needs from 3 to {_LARGEST_SAMPLE} values, and x has {len(values)}")
    if values.min() == values.max():
        raise ValueError("all values of x are identical")
    # W has no units, but SciPy takes a range below 1e-19 for zero.
    w, p = stats.shapiro(unit_deviations(values)[0])
    return HypothesisTest(
        method="Shapiro-Wilk normality test",
        data_names=[sample_name(x, "x")],
        statistic_name="W",
        statistic=float(w),
        p_value=float(p),
    )
