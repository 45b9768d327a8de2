"""Student's and Welch's t tests."""

from __future__ import annotations

import math
import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from leapfit._arguments import Alternative, checked_alternative, checked_level, checked_number
from leapfit.stats.hypothesis_test import HypothesisTest, sided_interval, t_p_value
from leapfit.stats.samples import (
    check_comparable,
    complete_pairs,
    mean_and_sd,
    observed,
    sample_name,
    two_groups,
)

_CONSTANT = 10 * sys.float_info.epsilon  # a standard error up to this share of the mean is only rounding


def t_test(
    x: Any,
    y: Any = None,
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    *,
    alternative: Alternative = "two.sided",
    conf_level: float = 0.95,
    data: Any = None,
) -> HypothesisTest:
    """Test one mean, or the difference between two, as R's `t.test`.

    Parameters
    ----------
    x, y : array-like
        One sample or two. Missing values are dropped. `x` may instead be a formula, "response ~ group",
        whose group has two levels.
    mu : float
        The mean, or difference in means, under the null hypothesis.
    paired : bool
        Test the differences x - y, paired by position.
    var_equal : bool
        Pool the two variances. The default is Welch's test, which does not.
    alternative : {"two.sided", "less", "greater"}
    conf_level : float
    data : data frame
        The columns of a formula. It may also be given as the second argument.
    """
    side = checked_alternative(alternative)
    level = checked_level(conf_level)
    mu = checked_number("mu", mu)
    method = "Two Sample t-test" if var_equal else "Welch Two Sample t-test"
    names = [sample_name(x, "x"), sample_name(y, "y")]
    if isinstance(x, str):
        if paired:
            raise ValueError("paired=True needs the two samples as x and y: a formula does not pair rows")
        name, groups = two_groups(x, y if data is None else data)
        names = [name]
        samples = {f"group {label}": values for label, values in groups.items()}
        null_name = "difference in means between " + " and ".join(samples)
        labels = [f"mean in {group}" for group in samples]
    elif data is not None:
        raise ValueError('data= goes with a formula as the first argument, such as "response ~ group"')
    elif y is None:
        if paired:
            raise ValueError("paired=True needs a second sample, y")
        names = names[:1]
        samples = {"x": observed(x, "x")}
        method, null_name, labels = "One Sample t-test", "mean", ["mean of x"]
    elif paired:
        check_comparable(x, y)
        samples = {"x - y": np.subtract(*complete_pairs(x, y))}
        method, null_name, labels = "Paired t-test", "mean difference", ["mean difference"]
    else:
        check_comparable(x, y)
        samples = {"x": observed(x, "x"), "y": observed(y, "y")}
        null_name, labels = "difference in means", ["mean of x", "mean of y"]

    means, error, df = _means_and_error(samples, pooled=var_equal)
    estimate = means[0] - sum(means[1:])
    t = (estimate - mu) / error
    return HypothesisTest(
        method=method,
        data_names=names,
        statistic_name="t",
        statistic=t,
        df=df,
        p_value=t_p_value(t, df, side),
        estimates=dict(zip(labels, means, strict=True)),
        conf_int=sided_interval(estimate, error, partial(special.stdtrit, df), level, side),
        conf_level=level,
        alternative=side,
        null_name=null_name,
        null_value=mu,
    )


def _means_and_error(
    samples: dict[str, NDArray[np.float64]], pooled: bool
) -> tuple[list[float], float, float]:
    """The means, and the standard error and degrees of freedom of the one mean or of the difference."""
    sizes = [len(values) for values in samples.values()]
    df: float = sum(sizes) - len(sizes)
    for name, n in zip(samples, sizes, strict=True):
        if n < (1 if pooled and df > 0 else 2):
            raise ValueError(f"not enough observations for a t test: {name} has {n}")
    means, sds = zip(*map(mean_and_sd, samples.values()), strict=True)
    if pooled:
        spread = math.hypot(
            *(sd * math.sqrt((n - 1) / df) for sd, n in zip(sds, sizes, strict=True) if n > 1)
        )
        sds = (spread,) * len(sizes)
    errors = [sd / math.sqrt(n) for sd, n in zip(sds, sizes, strict=True)]
    error = math.hypot(*errors)
    if error <= _CONSTANT * max(map(abs, means)):
        raise ValueError(f"the data in {' and '.join(samples)} are essentially constant")
    if len(sizes) == 2 and not pooled:
        df = 1 / sum((part / error) ** 4 / (n - 1) for part, n in zip(errors, sizes, strict=True))
    return list(means), error, df
