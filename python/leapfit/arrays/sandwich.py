"""White's covariance of the coefficients, which allows errors of unequal variance."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit import _core
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.statistics import per_df

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.fit import Fit
    from leapfit.arrays.inputs import Floats

_NO_SHARE = 1e-8  # of a coefficient's standard error: a row's part below this is rounding error
_MOST_ROWS_NAMED = 5


def robust_covariance(fit: Fit, kind: str, labels: Any = None) -> Floats:
    """The covariance of a fit of one response. `labels` names the rows in a warning."""
    covariance, unit = _in_units_of_errors(fit, kind, labels)
    with np.errstate(all="ignore"):
        return covariance * unit * unit


def robust_std_err(fit: Fit, kind: str, labels: Any = None) -> Floats:
    """The roots of its diagonal, which are in range even where the covariance is not."""
    covariance, unit = _in_units_of_errors(fit, kind, labels)
    return np.sqrt(covariance.diagonal()) * unit


def _in_units_of_errors(fit: Fit, kind: str, labels: Any) -> tuple[Floats, float]:
    """The covariance over the square of a unit that keeps it in range, and that unit."""
    if kind not in ("HC0", "HC1", "HC2", "HC3"):
        raise ValueError(f'kind must be None, "HC0", "HC1", "HC2" or "HC3", not {kind!r}')
    unknown = fit.aliased
    if kind in ("HC0", "HC1"):
        errors = fit._plain_residuals * (1 if kind == "HC0" else per_df(np.sqrt(fit.nobs), fit.df_residual))
    else:
        errors = fit._loo.residuals * (1 if kind == "HC3" else np.sqrt(fit._loo.slack))
        if (pinned := fit._loo.slack == 0).any():
            _warn_of_leverage_1(kind, np.flatnonzero(pinned), labels)
            errors[pinned] = 0
            unknown = unknown | _moved_by(fit, pinned)
    exponents = np.frexp(fit.std_err[~fit.aliased])[1].tolist() or [0]
    unit = math.ldexp(0.5, (min(exponents) + max(exponents)) // 2)
    rows = fit._leverage_of(fit._source.read().x)
    covariance = _core.sandwich(
        *rows, row_scale=fit._weights * (errors / unit), threads=thread_count(fit._threads)
    )
    return np.where(unknown | unknown[:, None], np.nan, covariance), unit


@np.errstate(all="ignore")
def _moved_by(fit: Fit, chosen: NDArray[np.bool]) -> NDArray[np.bool]:
    """Which coefficients change with the response of one of the chosen rows."""
    rows = fit._source.read().take(chosen)
    roots = np.ones(len(rows.y)) if rows.weights is None else np.sqrt(rows.weights)
    shares = _core.coefficient_changes(
        *fit._leverage_of(rows.x), row_scale=roots, column_scale=1 / fit._unit_std_err, threads=1
    )
    return np.asarray((np.abs(shares) > _NO_SHARE).any(axis=0))


def _warn_of_leverage_1(kind: str, rows: NDArray[np.intp], labels: Any) -> None:
    first = rows[:_MOST_ROWS_NAMED]
    names = ", ".join(map(repr, (first if labels is None else labels[first]).tolist()))
    more = f" and {len(rows) - len(first):,} more" if len(rows) > len(first) else ""
    subject = f"row {names} has" if len(rows) == 1 else f"rows {names}{more} have"
    warn_caller(
        f"{subject} leverage 1, and so no residual to tell the variance of its error: the {kind} standard "
        "error is NaN for each coefficient that depends on it"
    )
