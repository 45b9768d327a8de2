"""The span of a model's columns, for checks that project other vectors than the response onto it."""

from __future__ import annotations

import numpy as np

from leapfit.arrays.columns import Column, Columns
from leapfit.formula.values import Floats, Positions
from leapfit.model import FormulaFit


def counted_rows(model: FormulaFit) -> tuple[Positions, Floats]:
    """The positions of the fitted rows of positive weight, and the roots of their relative weights."""
    weights, n_rows = model.design.weights, model.design.sample.n_rows
    if weights is None:
        return np.arange(n_rows), np.ones(n_rows)
    rows = np.flatnonzero(weights > 0)
    return rows, np.sqrt(weights[rows] / weights.max())


def orthonormal_basis(model: FormulaFit, rows: Positions, root_weights: Floats) -> Floats:
    """Orthonormal columns that span the weighted model matrix, on its `counted_rows` in any order."""
    columns = [Column()] * model.intercept + model._source.columns().columns
    kept = Columns([columns[j] for j in np.flatnonzero(~model.fit.aliased)], model.design.sample.n_rows)
    matrix = kept.map_rows(lambda values: values[rows]).dense()
    if not model.rank:
        return matrix
    if model.intercept:  # a large mean would cost digits
        matrix[:, 1:] -= np.average(matrix[:, 1:], axis=0, weights=root_weights**2)
    matrix *= root_weights[:, None]
    return np.asfortranarray(np.linalg.qr(matrix).Q)
