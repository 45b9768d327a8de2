"""The triangular factor of [X y], which stands for the rows in every fit on its columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from leapfit import _core, _stored
from leapfit.arrays.inputs import TOO_LARGE
from leapfit.arrays.solution import Solution

if TYPE_CHECKING:
    from collections.abc import Iterable

    from leapfit.arrays.inputs import Floats, Rows, Tolerance

_STORED_KEYS = ("r", "shift", "responses", "intercept", "nobs", "log_weights", "tolerance")


class RFactor(_stored.Stored):
    """The core's factor with the rank rule's tolerance.

    Its algebra is that of `core`: see cpp/include/leapfit/factor_algebra.hpp. There the intercept is
    column 0, and here columns are those of X. `weighted` is whether any row has a weight other than 0 or 1.
    """

    _stored_as = "factor"

    def __init__(self, core: _core.RFactor, weighted: bool) -> None:
        self.core, self.weighted = core, weighted
        self.intercept, self.nobs, self.responses = core.intercept, core.nobs, core.responses

    @classmethod
    def of(cls, rows: Rows, intercept: bool, tolerance: Tolerance, threads: int) -> RFactor:
        try:
            return cls(_core.factorize(*rows, intercept, tolerance, threads), rows.are_weighted())
        except _core.BadValue:
            rows.refuse_bad_value()

    @property
    def n_columns(self) -> int:
        """The number of columns of X."""
        return self.core.design - self.intercept

    @property
    def tolerance(self) -> Floats:
        """The rank rule's, for the intercept and each column of X."""
        return self.core.tolerance

    @property
    def shift(self) -> Floats:
        """What `Subsets.centred_coef` takes from the intercept, each column of X and the response."""
        return self.core.shift

    def solve(
        self, columns: Iterable[int] | None = None, *, intercept: bool = True, several: bool = False
    ) -> Solution:
        """Fit these columns of X, in this order, after the factor's intercept unless that is turned off.

        With `several`, statistics have a leading axis for the response even if there is only one.
        """
        count, intercept = self.n_columns, intercept and self.intercept
        chosen = list(range(count) if columns is None else columns)
        if not all(0 <= j < count for j in chosen):
            raise ValueError(f"columns must lie from 0 to {count - 1}, not {chosen}")
        design = np.array([0] * intercept + [j + self.intercept for j in chosen], dtype=np.intp)
        return Solution(self, self.core.solve(design), intercept, design, several)

    def merge(self, other: RFactor) -> RFactor:
        """The factor of the rows of both."""
        if any(
            getattr(self, name) != getattr(other, name) for name in ("n_columns", "responses", "intercept")
        ):
            raise ValueError("factors must have the same columns, responses and intercept to be merged")
        try:
            return RFactor(self.core.merge(other.core), self.weighted or other.weighted)
        except _core.BadValue:
            raise ValueError(TOO_LARGE) from None

    def to_bytes(self) -> bytes:
        """Its numbers, which are the same for the same rows."""
        return self.core.r.tobytes() + self.core.shift.tobytes()

    def _replace(self, **changes: Any) -> Self:
        """A copy with other values for some keys of its state."""
        return self._from_state(self._state() | changes)

    def _state(self) -> _stored.State:
        return {key: getattr(self.core, key) for key in _STORED_KEYS} | {"weighted": self.weighted}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(_core.RFactor(**{key: state[key] for key in _STORED_KEYS}), state["weighted"])
