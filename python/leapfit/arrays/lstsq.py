"""Least squares for inner loops."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leapfit import _core
from leapfit.arrays import inputs
from leapfit.arrays.runtime import thread_count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.inputs import Floats


class LstsqResult(NamedTuple):
    """The result of `lstsq`. Leading axes are the problem, then the response, if there are several."""

    coef: Floats
    rss: Any
    rank: Any


def lstsq(X: ArrayLike, y: ArrayLike, *, tol: float | None = None, threads: int | None = None) -> LstsqResult:
    """Solve one least-squares problem, or a stack of them, and keep nothing.

    No intercept is added. A column that depends on earlier ones gets NaN, as in `ols`.

    Parameters
    ----------
    X : array_like of shape (n, p), (n,) or (B, n, p)
        One matrix, or a stack of B.
    y : array_like
        For one matrix, of shape (n,) or (n, m). For a stack, (B, n) or (B, n, m), or (n,) for every problem.
    tol, threads
        As in `ols`.

    Returns
    -------
    LstsqResult
        The named tuple ``(coef, rss, rank)``. `coef` has shape (p,), (m, p), (B, p) or (B, m, p).
    """
    if getattr(X, "ndim", None) == 3 or (isinstance(X, list | tuple) and _is_nested_thrice(X)):
        return _solve_stack(inputs.as_real("X", X), inputs.as_real("y", y), tol, threads)
    rows = inputs.as_rows(X, y, None)
    x, response, _ = rows
    p = x.shape[1]
    if p == 0:
        raise ValueError(f"X has no columns: its shape is {x.shape}")
    tolerance, most = inputs.as_tolerance(tol, x, False), thread_count(threads, response.size * p)
    try:
        found = _core.lstsq(x, response, tolerance, most)
    except _core.BadValue:
        rows.refuse_bad_value()
    return LstsqResult(found.coef, found.rss, found.rank)


def _is_nested_thrice(items: list[Any] | tuple[Any, ...]) -> bool:
    return len(items) > 0 and inputs.as_real("X", items[:1]).ndim == 3


def _solve_stack(x: NDArray[Any], y: NDArray[Any], tol: float | None, threads: int | None) -> LstsqResult:
    count, n, p = x.shape
    if x.size == 0:
        raise ValueError(f"X is empty: its shape is {x.shape}")
    each = np.broadcast_to(y, (count, n)) if y.shape == (n,) else y
    if each.shape[:2] != (count, n) or each.ndim > 3 or each.size == 0:
        raise ValueError(
            f"X has shape {x.shape}, so y must have shape ({count}, {n}), ({count}, {n}, responses) "
            f"or ({n},), not {y.shape}"
        )
    tolerance, most = inputs.as_tolerance(tol, x[0], False), thread_count(threads, each.size * p)
    try:
        found = _core.lstsq_batch(x, np.atleast_3d(each), tolerance, most)
    except _core.BadValue:
        inputs.Rows(x, y[..., None] if y.ndim == 2 else y, None).refuse_bad_value()
    responses = slice(None) if each.ndim == 3 else 0
    return LstsqResult(found.coef[:, responses], found.rss[:, responses], found.rank)
