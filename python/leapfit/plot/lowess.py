"""Robust locally weighted regression (Cleveland, JASA 74, 1979), with the settings of R's `lowess`."""

from __future__ import annotations

import numpy as np

from leapfit.formula.values import Floats, Positions

_SPAN = 2 / 3  # the share of the rows in each neighbourhood
_ROBUST_PASSES = 3
_SPACING = 0.01  # of the range of x: within this the curve is interpolated
_NARROW = 0.001  # of the range of x: a neighbourhood that spreads less gets a mean, and no slope
_OUTLIER = 6  # median absolute residuals, from which a row has no weight
_NEGLIGIBLE = 1e-7  # of the mean absolute residual
_EXACT_ROWS = 5_000
_GROUPS = 2_000  # beyond that, x is cut into this many parts of equal count, and as many of equal width


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The corners of the smooth curve through the finite points.

    A line is fitted about each corner, with tricube weights on the distance in x. Each further pass adds
    bisquare weights on the residuals. Beyond `_EXACT_ROWS`, rows that are very near in x share a tricube
    weight, so that a pass costs O(n).
    """
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    order = finite[np.argsort(x[finite], kind="stable" if len(finite) <= _EXACT_ROWS else None)]
    x, y = x[order], y[order]
    if len(x) < 2:
        return x, y
    u = (x - x[0]) / (x[-1] - x[0] or 1)
    corners, starts = _corners(x), _group_starts(u)
    at = u[corners]
    kernel = _tricube(u, at, u[(starts + np.append(starts[1:], len(u))) // 2])
    level = np.median(y)
    y = y - level
    terms = np.array([np.ones(len(u)), u, u * u, y, u * y])
    curve = _local_lines(kernel @ np.add.reduceat(terms, starts, axis=1).T, at, y[corners])
    for _ in range(_ROBUST_PASSES):
        errors = np.abs(y - np.interp(u, at, curve))
        limit = _OUTLIER * np.median(errors)
        if limit <= _NEGLIGIBLE * errors.mean():  # most rows are on the curve already
            break
        robustness = (1 - np.minimum(errors / limit, 1) ** 2) ** 2
        curve = _local_lines(kernel @ np.add.reduceat(terms * robustness, starts, axis=1).T, at, y[corners])
    return x[corners], curve + level


def _corners(x: Floats) -> Positions:
    """The first row, and then each time the farthest within the spacing, or else the next larger."""
    found, spacing = [0], _SPACING * (x[-1] - x[0])
    while (here := x[found[-1]]) < x[-1]:
        larger, beyond = np.searchsorted(x, [here, here + spacing], side="right")
        found.append(max(larger, beyond - 1))
    return np.array(found)


def _group_starts(u: Floats) -> Positions:
    """Where the groups of rows start. A group is narrow, holds few rows or only ties, and splits no tie."""
    if len(u) <= _EXACT_ROWS:
        return np.arange(len(u))
    edges = np.concatenate([u[:: len(u) // _GROUPS], np.linspace(0, 1, _GROUPS)])
    starts = np.union1d(np.searchsorted(u, edges, side="left"), np.searchsorted(u, edges, side="right"))
    return starts[starts < len(u)]


def _tricube(u: Floats, at: Floats, places: Floats) -> Floats:
    """The weight of each place for each corner. It falls to 0 at the farthest of the corner's neighbours."""
    count = max(int(_SPAN * len(u) + 1e-7), 2)
    first = np.searchsorted(u[:-count] + u[count:], 2 * at)
    reach = np.maximum(at - u[first], u[first + count - 1] - at).clip(1e-300)
    distance: Floats = np.minimum(np.abs(places - at[:, None]) / reach[:, None], 1)
    return (1 - distance**3) ** 3


def _local_lines(sums: Floats, at: Floats, own: Floats) -> Floats:
    """Each corner's weighted line at the corner, from its sums; with no weight, the corner's `own` y."""
    with np.errstate(all="ignore"):
        mean_u, mean_uu, mean_y, mean_uy = sums.T[1:] / sums.T[0]
        variance = mean_uu - mean_u**2
        slope = np.where(variance > _NARROW**2, (mean_uy - mean_u * mean_y) / variance, 0)
    return np.where(sums.T[0] > 0, mean_y + slope * (at - mean_u), own)
