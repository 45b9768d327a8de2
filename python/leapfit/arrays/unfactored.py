"""Rows that are searched where they lie, because a factor of all their columns would cost too much."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leapfit import _core
from leapfit.arrays import inputs
from leapfit.arrays.factor import RFactor

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.progress import Reporter
    from leapfit.arrays.subsets import Found


class Unfactored:
    """What a search takes in place of an `RFactor`. `response` is the factor with no column of X."""

    def __init__(self, rows: inputs.Rows, intercept: bool, tolerance: inputs.Tolerance, threads: int) -> None:
        self._rows, self._tolerance, self._threads = rows, tolerance, threads
        self.intercept, self.n_columns = intercept, rows.x.shape[1]
        self.response = self._factor_of(np.empty(0, np.intp))
        self.nobs = self.response.nobs

    def search(self, options: _core.SearchOptions, progress: Reporter) -> _core.SearchResult:
        try:
            return _core.best_subsets_of_rows(
                *self._rows, self.intercept, self._tolerance, options=options, progress=progress
            )
        except _core.BadValue:
            self._rows.refuse_bad_value()

    def narrowed(self, found: Found, shift: inputs.Floats) -> tuple[RFactor, Found]:
        """The factor of the columns that some model has, and the models with their coefficients on it.

        `shift` is what the coefficients in `found` take from the design columns and the response.
        """
        used = np.flatnonzero(found.which.any(axis=0))
        factor, design = self._factor_of(used), self._design_columns(used)
        coef = found.centred_coef[design]
        if self.intercept:
            moved = factor.shift - shift[np.append(design, -1)]
            coef[0] += moved[:-1] @ coef - moved[-1]
        return factor, found._replace(centred_coef=coef, factor_columns=used)

    def _design_columns(self, columns: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.append(0, columns + 1) if self.intercept else columns

    def _factor_of(self, columns: NDArray[np.intp]) -> RFactor:
        rows = self._rows._replace(x=inputs.take_columns(self._rows.x, columns))
        tolerance = self._tolerance
        if isinstance(tolerance, np.ndarray):
            tolerance = tolerance[self._design_columns(columns)]
        return RFactor.of(rows, self.intercept, tolerance, self._threads)
