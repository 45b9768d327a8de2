"""A fit for each rolling or expanding window of the rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leapfit import _core
from leapfit._arguments import as_count, as_flag
from leapfit.arrays import inputs
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.stack import Fits, Stacked

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def rolling_ols(
    X: ArrayLike,
    y: ArrayLike,
    window: int | None,
    *,
    min_rows: int | None = None,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    vcov: bool = False,
    tol: float | None = None,
    threads: int | None = None,
) -> Fits:
    """Fit the window of rows that ends at each row.

    Rows are only ever merged in, so there is no drift, and a row outside a window has no effect on its fit.

    Parameters
    ----------
    X, y, weights, intercept, tol, threads
        As in `ols`.
    window : int or None
        The number of rows in a window. With None, each window starts at the first row.
    min_rows : int, optional
        The fewest rows that get a fit. The default is `window`, or without one the number of coefficients.
    vcov : bool
        Whether to keep what `Fits.vcov` needs, which is a square matrix for each window.

    Returns
    -------
    Fits
        Entry i is for the window that ends with row i. The first ``min_rows - 1`` entries are NaN.
    """
    rows = inputs.as_rows(X, y, weights)
    intercept, vcov = inputs.as_intercept(intercept, rows.x), as_flag("vcov", vcov)
    n, p = rows.x.shape
    window = None if window is None else as_count("window", window)
    if min_rows is None:
        name, least = "window", window or min(p + intercept, n)
    else:
        name, least = "min_rows", as_count("min_rows", min_rows)
    if window and least > window:
        raise ValueError(f"min_rows is {least}, but a window has only {window} rows")
    if least > n:
        raise ValueError(f"{name} is {least}, but X has only {n} rows")
    tolerance = inputs.as_tolerance(tol, rows.x, intercept)
    most = thread_count(threads, 10 * rows.y.size * (p + 2))
    try:
        found = _core.fit_windows(
            *rows,
            intercept=intercept,
            tolerance=tolerance,
            window=min(window or n, n),
            least_rows=least,
            keep_inverse=vcov,
            threads=most,
        )
    except _core.BadValue:
        rows.refuse_bad_value()
    return Fits(Stacked.of(found), intercept, rows.y.ndim == 2)
