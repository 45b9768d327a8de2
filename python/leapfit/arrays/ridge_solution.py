"""The shrunken fit of one subset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leapfit import _core, _stored
from leapfit._printing import printer
from leapfit.arrays import inputs
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.solution import blank_undetermined, refuse_bad_rows, rows_to_predict

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.columns import Columns
    from leapfit.arrays.inputs import Floats, Predictors
    from leapfit.arrays.solution import Solution


@dataclass(repr=False, eq=False)
class RidgeSolution(_stored.Stored):
    """One model of a search with a ridge. It has no standard errors or tests.

    Attributes
    ----------
    coef : numpy.ndarray
        The shrunken coefficients, intercept first. NaN where aliased, as a constant column is.
    rss : float
        Their weighted residual sum of squares.
    ridge : float
    intercept : bool
        Whether the first coefficient is an intercept.
    """

    coef: Floats
    rss: float
    ridge: float
    intercept: bool
    names: inputs.Names
    shift: Floats  # of each design column and the response
    centred_coef: Floats  # for the data less `shift`
    constants: Solution | None  # the fit of the aliased columns alone, if there are any

    _stored_as = "ridge_solution"

    @property
    def aliased(self) -> NDArray[np.bool]:
        """Which coefficients the data do not determine, even with the ridge."""
        return np.isnan(self.coef)

    def predict(self, X: ArrayLike | Columns) -> Floats:
        """Predict the response for new rows, which have only this model's columns."""
        x = rows_to_predict(X, len(self.coef) - self.intercept, self.names)
        threads = thread_count(None, x.shape[0] * len(self.coef))
        group = np.zeros(x.shape[0], np.intp)
        shift, coef = self.shift[:, None], self.centred_coef[:, None]
        fitted = _core.predict_groups(x, self.intercept, group, shift, coef, threads)[:, 0]
        refuse_bad_rows(x, fitted)
        blank_undetermined(fitted, self._undetermined(x))
        return fitted

    def _undetermined(self, x: Predictors) -> NDArray[np.intp]:
        """The positions of the rows whose prediction rests on an aliased coefficient."""
        if self.constants is None:
            return np.empty(0, np.intp)
        aliased = np.flatnonzero(self.aliased[self.intercept :])
        return self.constants._undetermined(inputs.take_columns(x, aliased))

    def __repr__(self) -> str:
        return str(printer("arrays:ridge_solution_text")(self))
