"""The triangular factor of [X y], which stands for the rows in every fit on its columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leapfit import _core, _stored
from leapfit.arrays.inputs import TOO_LARGE

if TYPE_CHECKING:
    from collections.abc import Iterable

    from leapfit.arrays.inputs import Floats, Rows, Tolerance
    from leapfit.arrays.solution import Solution


class RFactor(NamedTuple):
    """The fields of the core's factor (see cpp/include/leapfit/factor.hpp), and the rank rule's tolerance.

    `weighted` is whether any row has a weight other than 0 or 1.
    """

    r: Floats
    shift: Floats
    responses: int
    intercept: bool
    nobs: int
    log_weights: float
    tolerance: Tolerance
    weighted: bool

    @classmethod
    def of(cls, rows: Rows, intercept: bool, tolerance: Tolerance, threads: int) -> RFactor:
        try:
            return cls(*_core.factorize(*rows, intercept, threads), tolerance, has_weights(rows))
        except _core.BadValue:
            rows.refuse_bad_value()

    @property
    def n_columns(self) -> int:
        """The number of columns of X."""
        return len(self.shift) - self.responses - self.intercept

    def centred_norms(self) -> Floats:
        """The weighted length about its mean of each column after the intercept, the responses last."""
        constant = self.r[:, 0] / np.hypot.reduce(self.r[:, 0], initial=0.0)
        deviations = self.r[:, 1:] - np.outer(constant, constant @ self.r[:, 1:])
        return np.asarray(np.hypot.reduce(deviations, axis=0, initial=0.0))

    def solve(
        self, columns: Iterable[int] | None = None, *, intercept: bool = True, several: bool = False
    ) -> Solution:
        """Fit these columns of X, in this order, after the factor's intercept unless that is turned off.

        With `several`, statistics have a leading axis for the response even if there is only one.
        """
        from leapfit.arrays.solution import Solution

        count, intercept = self.n_columns, intercept and self.intercept
        if columns is None:
            design = np.arange(self.intercept - intercept, self.intercept + count)
        else:
            chosen = list(columns)
            if not all(0 <= j < count for j in chosen):
                raise ValueError(f"columns must lie from 0 to {count - 1}, not {chosen}")
            design = np.array([0] * intercept + [j + self.intercept for j in chosen], dtype=np.intp)
        return Solution(self, _core.solve(self[:6], design, self.tolerance), intercept, design, several)

    def merge(self, other: RFactor) -> RFactor:
        """The factor of the rows of both."""
        if (self.n_columns, *self[2:4]) != (other.n_columns, *other[2:4]):
            raise ValueError("factors must have the same columns, responses and intercept to be merged")
        try:
            merged = _core.merge(self[:6], other[:6])
        except _core.BadValue:
            raise ValueError(TOO_LARGE) from None
        return RFactor(*merged, np.maximum(self.tolerance, other.tolerance), self.weighted or other.weighted)

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored.reduce("factor", self._asdict())

    @classmethod
    def _from_state(cls, state: _stored.State) -> RFactor:
        return cls(**state)


def has_weights(rows: Rows) -> bool:
    """Whether any row has a weight other than 0 or 1."""
    weights = rows.weights
    return weights is not None and (weights[0] not in (0, 1) or bool(((weights != 0) & (weights != 1)).any()))
