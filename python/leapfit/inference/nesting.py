"""Whether one model contains another, so that an F test can compare them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leapfit.inference.sums_of_squares import residual_squares

if TYPE_CHECKING:
    from leapfit.arrays.fit import Fit
    from leapfit.arrays.inputs import Floats

_MOST_COSINE = 1e-6  # of two vectors that count as orthogonal
_ROUNDING_MARGIN = 4


def are_nested(first: Fit, second: Fit) -> bool:
    """For fits of one response on the same rows and weights, whatever their columns are called.

    If the larger model contains the smaller, what it adds to the fitted values is orthogonal to its
    residuals.
    """
    small, large = sorted((first, second), key=lambda fit: fit.rank)
    if large._residual_norm == 0:
        return True
    residuals = _weighted_residuals(large)
    added = _weighted_residuals(small) - residuals
    along = abs(float(added @ (residuals / large._residual_norm)))
    added_norm = abs(residual_squares(small).minus(residual_squares(large)).norm)  # if they are nested
    noise = sum(fit.factor.core.residual_noise(fit._coef) for fit in (small, large))
    return along <= _MOST_COSINE * added_norm + _ROUNDING_MARGIN * noise


def _weighted_residuals(fit: Fit) -> Floats:
    weights = fit._rows.weights
    if weights is None:
        return fit.residuals
    counted = weights > 0
    return fit.residuals[counted] * np.sqrt(weights[counted])
