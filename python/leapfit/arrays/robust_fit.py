"""A fit whose tests and intervals use another covariance than the classical one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from leapfit import _stored
from leapfit.arrays.covariance import Covariance
from leapfit.arrays.fit import Fit
from leapfit.arrays.statistics import statistic
from leapfit.arrays.wald import wald_statistic

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from leapfit.arrays.inputs import Floats

_FROM_COVARIANCE = ("t_values", "p_values", "f_statistic", "f_p_value")


class RobustFit(Fit):
    """It shares its rows and numbers with the `classical` fit."""

    _stored_as = "robust_fit"

    def __init__(self, classical: Fit, covariance: Covariance) -> None:
        covariance.std_err.setflags(write=False)
        shared = {name: value for name, value in vars(classical).items() if name not in _FROM_COVARIANCE}
        vars(self).update(shared, _covariance=covariance, std_err=covariance.std_err)
        self.classical = classical

    @property
    def _df_tests(self) -> Any:
        return self._covariance.df

    @statistic
    def f_statistic(self) -> Any:
        """The Wald test that every coefficient but the intercept is 0."""
        return wald_statistic(self, np.eye(self.rank)[:, self.intercept :])

    def vcov(self, kind: Literal["HC0", "HC1", "HC2", "HC3"] | None = None) -> Floats:
        return self._covariance.matrix if kind is None else super().vcov(kind)

    def without(self, rows: ArrayLike) -> Fit:
        raise ValueError("the fit of a robust model cannot leave out rows: call without() on the model")

    def _state(self) -> _stored.State:
        return {"classical": self.classical, "covariance": self._covariance.state()}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(state["classical"], Covariance.from_state(state["covariance"], state["classical"]))
