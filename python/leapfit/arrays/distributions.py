"""Tails and quantiles of t and F. SciPy is slow to import, so it loads on first use."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from leapfit.arrays.inputs import Floats


def t_two_sided(statistic: Any, df: Any) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -abs(statistic))


def t_critical(level: float, df: Any) -> Any:
    """The half-width, in standard errors, of a two-sided interval."""
    from scipy.special import stdtrit

    if not isinstance(level, Real) or not 0 < level < 1:
        raise ValueError(f"level must be a number between 0 and 1, not {level!r}")
    return -stdtrit(df, (1 - level) / 2)


def t_interval(estimate: Any, std_err: Any, level: float, df: Any) -> Floats:
    """The lower and upper limits, along a new last axis."""
    margin = t_critical(level, df) * std_err
    return np.stack([estimate - margin, estimate + margin], axis=-1)


def f_upper_tail(statistic: Any, df_model: Any, df_residual: Any) -> Any:
    from scipy.special import chdtrc, fdtrc

    if isinstance(df_residual, float) and df_residual == np.inf:
        return chdtrc(df_model, statistic * df_model)
    return fdtrc(df_model, df_residual, statistic)
