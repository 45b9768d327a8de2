"""Many fits held as arrays with a leading axis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from leapfit import _core, _stored
from leapfit.arrays.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.inputs import Floats


class Stacked(NamedTuple):
    """The fields of the core's solutions, with a column per fit: see cpp/include/leapfit/batch.hpp."""

    coef: Floats
    unit_std_err: Floats
    residual_norm: Floats
    model_norm: Floats
    shift: Floats
    centred_coef: Floats
    inverse: Floats
    log_weights: Floats
    nobs: NDArray[np.intp]
    rank: NDArray[np.intp]

    @classmethod
    def of(cls, solutions: _core.Solutions) -> Stacked:
        return cls(**{name: getattr(solutions, name) for name in cls._fields})


class Fits(Statistics, _stored.Stored):
    """The statistics of `ols` that need no rows, with a leading axis for the fit.

    With a 2-D y, the response is a second axis. A fit of no rows has `nobs` 0 and NaN for every statistic.
    """

    _stored_as = "fits"

    def __init__(self, fields: Stacked, intercept: bool, several: bool) -> None:
        self._stacked = fields
        for field in fields:
            field.setflags(write=False)
        self.intercept, self._several = intercept, several
        (p, count), m = fields.unit_std_err.shape, len(fields.residual_norm)
        lead = (count, m) if several else (count,)

        def shared(values: NDArray[Any]) -> NDArray[Any]:
            return np.broadcast_to(values[:, None], lead + values.shape[1:]) if several else values

        self._coef = fields.coef.T.reshape(*lead, p)
        self._residual_norm = fields.residual_norm.T.reshape(lead)
        self._model_norm = fields.model_norm.T.reshape(lead)
        self._unit_std_err = shared(fields.unit_std_err.T)
        self.nobs, self.rank = shared(fields.nobs), shared(fields.rank)
        self._log_weights = shared(fields.log_weights)

    def __len__(self) -> int:
        return len(self.nobs)

    def _shifted_inverse(self) -> tuple[Floats, Floats]:
        fields = self._stacked
        if not fields.inverse.size:
            raise ValueError("the fits have not kept their covariance matrices: fit again with vcov=True")
        p = len(fields.unit_std_err)
        lead = (len(self), 1) if self._several else (len(self),)
        return fields.inverse.T.reshape(*lead, p, p).mT, fields.shift[:p].T.reshape(*lead, p)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: coef of shape {self._coef.shape}>"

    def _state(self) -> _stored.State:
        return {"intercept": self.intercept, "several": self._several, **self._stacked._asdict()}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = cls.__new__(cls)
        fields = Stacked._make(state[key] for key in Stacked._fields)
        Fits.__init__(self, fields, state["intercept"], state["several"])
        return self
