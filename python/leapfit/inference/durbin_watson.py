"""Durbin and Watson's test for serial correlation (Biometrika 37, 1950, and 58, 1971).

The statistic is e'Ae / e'e, where A = D'D and D takes first differences. Its law depends on the model's
columns through an orthonormal basis Q of them. No n x n matrix is formed.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import special

from leapfit._arguments import Alternative, as_flag, checked_alternative
from leapfit.formula.values import Floats
from leapfit.inference.column_space import counted_rows, orthonormal_basis
from leapfit.inference.model_arguments import numbers_by_row, refuse_perfect
from leapfit.model import FormulaFit, checked_model
from leapfit.stats.hypothesis_test import HypothesisTest, sided_p_value

_EXACT_BELOW = 100  # rows, as in lmtest
_INTEGRAL_ERROR = 1e-9  # relative
_MOST_SUBINTERVALS = 200
_NEAREST_TO_POLE = 0.999  # the share of the way to the first pole at which the path may cross the real axis


def dwtest(
    model: FormulaFit,
    order_by: Any = None,
    alternative: Alternative = "greater",
    *,
    exact: bool | None = None,
) -> HypothesisTest:
    """Test whether the errors of neighbouring rows are correlated, as `lmtest::dwtest`.

    With weights, it tests the weighted residuals. Rows on either side of a dropped row count as neighbours.

    Parameters
    ----------
    model : Model
    order_by : str or array_like, optional
        A column, an expression or a value for each row, such as a time. Ties stay in the order of the data,
        which is also the default.
    alternative : {"greater", "two.sided", "less"}
        The sign of the autocorrelation.
    exact : bool, optional
        Whether the p-value is from the exact law under normal errors, or from a normal law with the same
        mean and variance. By default it is exact below 100 rows.
    """
    fit, side = checked_model(model).fit, checked_alternative(alternative)
    exact = fit.nobs < _EXACT_BELOW if exact is None else as_flag("exact", exact)
    if fit.df_residual < 2:
        raise ValueError(f"dwtest needs 2 residual degrees of freedom, and has {fit.df_residual}")
    refuse_perfect(model, "dwtest")
    rows, root_weights = counted_rows(model)
    if order_by is not None:
        order = numbers_by_row(model, order_by, "order_by")[rows].argsort(kind="stable")
        rows, root_weights = rows[order], root_weights[order]
    residuals = fit._plain_residuals[rows] * root_weights
    residuals /= np.abs(residuals).max()
    statistic = float(np.square(np.diff(residuals)).sum() / np.square(residuals).sum())

    basis = orthonormal_basis(model, rows, root_weights)
    mean, deviation = _moments(basis)
    is_low = statistic < mean
    # The nearer tail is computed directly, so that a small p-value keeps its digits.
    if exact:
        near = _exact_tail(basis, statistic, is_low)
    else:
        near = float(special.ndtr(-abs(statistic - mean) / deviation))
    below, above = (near, 1 - near) if is_low else (1 - near, near)
    return HypothesisTest(
        method="Durbin-Watson test",
        data_names=[model.formula],
        statistic_name="DW",
        statistic=statistic,
        p_value=sided_p_value(below, above, side),  # positive correlation makes the statistic small
        alternative=side,
        null_name="autocorrelation",
    )


def _moments(basis: Floats) -> tuple[float, float]:
    """The statistic's mean and standard deviation, from the traces of MA and (MA)^2 for M = I - QQ'."""
    n, rank = basis.shape
    df = n - rank
    differences = np.diff(basis, axis=0)
    projected = differences.T @ differences  # Q'AQ
    applied = np.diff(differences, axis=0, prepend=0, append=0)  # -AQ
    trace = 2 * (n - 1) - projected.trace()
    trace_of_square = 2 * (3 * n - 4) - 2 * np.square(applied).sum() + np.square(projected).sum()
    mean = float(trace / df)
    return mean, math.sqrt(2 * (trace_of_square - trace * mean) / (df * (df + 2)))


def _exact_tail(basis: Floats, statistic: float, lower: bool) -> float:
    """The chance of a statistic below this one, or else above it.

    That is the chance that a quadratic form in the residuals is positive. Its moment generating function M
    is inverted along a vertical line through the least real value of M(s) / s (Rice, SIAM J. Sci. Stat.
    Comput. 1, 1980). The cosine transform makes A diagonal, and for a diagonal G the determinant on the
    residuals' space is det(G) det(Q' G^-1 Q), which costs O(n rank^2).
    """
    from scipy import fft, integrate, optimize  # slow to import

    n = len(basis)
    eigenvalues = 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2
    form = statistic - eigenvalues if lower else eigenvalues - statistic
    if form.max() <= 0:
        return 0.0
    form /= 2 * form.max()  # puts the first pole of M at 1
    rotated = fft.dct(basis, axis=0, norm="ortho")

    def log_integrand(s: complex) -> complex:
        # Every factor has a positive real part, so the principal logarithms are continuous along the line.
        diagonal = 1 - 2 * s * form
        correction = np.linalg.eigvals((rotated.T / diagonal) @ rotated)
        return complex(-(np.log(diagonal).sum() + np.log(correction).sum()) / 2 - np.log(s))

    saddle = optimize.minimize_scalar(lambda s: log_integrand(s).real, bounds=(0, _NEAREST_TO_POLE))
    crossing, log_peak = float(saddle.x), float(saddle.fun)
    width = 1 / math.sqrt(np.square(form).sum())  # about that of the peak

    def relative_height(t: float) -> float:
        return float(np.exp(log_integrand(complex(crossing, t * width)) - log_peak).real)

    area, _ = integrate.quad(
        relative_height, 0, math.inf, epsabs=_INTEGRAL_ERROR, epsrel=_INTEGRAL_ERROR, limit=_MOST_SUBINTERVALS
    )
    return max(area, 0) * width * math.exp(log_peak) / math.pi
