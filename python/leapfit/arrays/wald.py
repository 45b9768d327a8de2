"""Wald tests with a fit's own covariance, as F statistics.

They work on the effects Q'y, whose classical covariance is sigma squared times the identity. There a
hypothesis is a set of orthonormal directions, and no test depends on the units or origins of the columns.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from leapfit import _core
from leapfit.arrays.covariance import NO_SHARE, shifted

if TYPE_CHECKING:
    from leapfit.arrays.inputs import Floats
    from leapfit.arrays.solution import Solution

_SINGULAR = 1e-12  # a standard error below this share of the largest is rounding error


@np.errstate(all="ignore")
def wald_statistic(fit: Solution, directions: Floats, distances: Floats | None = None) -> float:
    """F for the hypothesis that the effects have no part along these orthonormal columns.

    `distances` are those from the hypothesis, if it is another value than 0. F is NaN if the covariance is
    singular or unknown along some direction.
    """
    covariance, count = fit._covariance, directions.shape[1]
    if count == 0:
        return math.nan
    if distances is None:
        distances = fit.effects[~fit.aliased] @ directions
    scaled = distances / covariance.scale
    if covariance.effect_root is not None:
        if covariance.unknown is not None and (np.abs(directions.T @ covariance.unknown) > NO_SHARE).any():
            return math.nan
        axes, errors, _ = np.linalg.svd(directions.T @ covariance.effect_root, full_matrices=False)
        if len(errors) < count or errors[-1] <= max(covariance.least, _SINGULAR):
            return math.nan
        scaled = scaled @ axes / errors
    return float(scaled @ scaled / count)


def directions_of(fit: Solution, combinations: Floats) -> tuple[Floats, Floats]:
    """Orthonormal columns Z and a triangle T, such that the combinations of coefficients are T'Z'Q'y."""
    inverse, shift = fit._shifted_inverse()
    directions, triangle = np.linalg.qr((shifted(combinations, shift) @ inverse).T)
    return directions, triangle


def directions_lost(fit: Solution, leaving: Sequence[int]) -> Floats:
    """The directions that the fit would lose with these coefficients, as orthonormal columns."""
    width = len(fit.aliased)
    if fit.rank == width:
        rows = np.zeros((len(leaving), width))
        rows[range(len(leaving)), leaving] = 1
        return directions_of(fit, rows)[0]
    # An aliased column may stand in for one that leaves.
    core, staying = fit.factor.core, np.delete(fit._columns, list(leaving))
    order = np.concatenate([staying, fit._columns[list(leaving)]])
    reordered = core.solve(order)
    lost = _core.orthonormal_basis(core, order, reordered)[:, reordered.kept >= len(staying)]
    return np.asarray(_core.orthonormal_basis(core, fit._columns, fit._solved).T @ lost)
