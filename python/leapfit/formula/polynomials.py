"""Orthonormal polynomials, for `poly` and for the contrasts of ordered factors.

They come from Arnoldi's recurrence, which never forms the powers and so keeps its digits at any degree and
scale (Brubeck, Nakatsukasa and Trefethen, "Vandermonde with Arnoldi", 2021).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from leapfit.formula.values import Floats


def learn_polynomials(x: Floats, degree: int) -> tuple[dict[str, Any], Floats]:
    """The polynomials orthonormal on `x`, which has over `degree` distinct values.

    Returns their recurrence, and a row of values for each degree from 1.
    """
    center = float(x.mean())
    spread = float(np.abs(x - center).max())
    z = (x - center) / spread
    basis = np.empty((degree + 1, len(x)))
    basis[0] = constant = len(x) ** -0.5
    steps = np.zeros((degree, degree + 1))
    for k in range(1, degree + 1):
        column = z * basis[k - 1]
        for _ in range(2):  # the second pass removes what rounding left of the first
            overlap = basis[:k] @ column
            column -= overlap @ basis[:k]
            steps[k - 1, :k] += overlap
        steps[k - 1, k] = np.linalg.norm(column)
        basis[k] = column / steps[k - 1, k]
    return {"center": center, "spread": spread, "constant": constant, "steps": steps}, basis[1:]


def evaluate_polynomials(x: Floats, center: float, spread: float, constant: float, steps: Floats) -> Floats:
    """The learnt polynomials at `x`, a column for each degree from 1."""
    z = (x - center) / spread
    basis = np.empty((len(steps) + 1, len(x)))
    basis[0] = constant
    for k, step in enumerate(steps, start=1):
        basis[k] = (z * basis[k - 1] - step[:k] @ basis[:k]) / step[k]
    return basis[1:].T
