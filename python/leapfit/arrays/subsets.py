"""The result of a subset search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from leapfit import _stored
from leapfit.arrays import inputs
from leapfit.arrays.solution import predict_rows, rows_to_predict
from leapfit.arrays.statistics import Statistics, statistic

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.columns import Columns
    from leapfit.arrays.factor import Factor
    from leapfit.arrays.inputs import Floats
    from leapfit.arrays.solution import Solution


class Found(NamedTuple):
    """What the core returns, by model: see cpp/include/leapfit/search.hpp."""

    size: NDArray[np.intp]
    which: NDArray[np.bool]
    centred_coef: Floats  # a column per model
    residual_norm: Floats
    lower_bound: Floats  # on residual_norm
    exact: NDArray[np.bool]
    nodes: int


class Subsets:
    """The models that `best_subsets` found. Each array has one entry or row per model.

    Attributes
    ----------
    size : numpy.ndarray
        Columns, or with `column_groups` groups. Forced ones count and the intercept does not.
    which : numpy.ndarray
        Which columns of X are in.
    exact : numpy.ndarray
        Whether the model is proved to deserve its place.
    nodes : int
        How many nodes the search visited. With threads it varies a little.
    """

    def __init__(self, factor: Factor, found: Found, names: inputs.Names = None) -> None:
        self.factor, self._found, self._names = factor, found, names
        self.size, self.which, self.exact, self.nodes = found.size, found.which, found.exact, found.nodes

    def __len__(self) -> int:
        return len(self.size)

    @statistic
    def statistics(self) -> Statistics:
        """The statistics of fit, such as `sigma`, `r_squared`, `adj_r_squared`, `aic` and `bic`."""
        return _OfSubsets(self.factor, self._found)

    @statistic
    def rss(self) -> Floats:
        """The weighted residual sum of squares."""
        return self._found.residual_norm**2

    @statistic
    def lower_bound(self) -> Floats:
        """A proved floor on the RSS of this place at this size. It is `rss` if the model is exact."""
        return self._found.lower_bound**2

    @statistic
    def gap(self) -> Floats:
        """By what fraction `rss` exceeds `lower_bound`."""
        norm, floor = self._found.residual_norm, self._found.lower_bound
        return np.where(norm == floor, 0, (norm / floor) ** 2 - 1)

    @statistic
    def coef(self) -> Floats:
        """The coefficients, intercept first, with 0 for the columns that are out."""
        coef, shift = self.centred_coef.T.copy(), self.factor.shift
        if self.factor.intercept:
            coef[:, 0] += shift[-1] - coef @ shift[:-1]
        return coef

    @property
    def centred_coef(self) -> Floats:
        """The coefficients for the data less `factor.shift`, with a column for each model."""
        return self._found.centred_coef

    def predict(self, X: ArrayLike | Columns) -> Floats:
        """Predict the response for new rows, with a column for each model. X has all the columns."""
        x, factor = rows_to_predict(X, self.factor.n_columns, self._names), self.factor
        shift = np.concatenate([factor.shift[:-1], np.repeat(factor.shift[-1], len(self))])
        return predict_rows(x, factor.intercept, shift, self.centred_coef, None)

    def solution(self, row: int) -> Solution:
        """Return the fit of one model's columns alone, with its standard errors and tests."""
        return self._solution_of(np.flatnonzero(self.which[row]).tolist())

    def _solution_of(self, columns: list[int]) -> Solution:
        return self.factor.solve(columns)._named(self._names and [self._names[j] for j in columns])

    def __repr__(self) -> str:
        from leapfit.report.subsets import subsets_text

        return subsets_text(self, self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored.reduce(
            "subsets", {"factor": self.factor, "names": self._names, **self._found._asdict()}
        )

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(state["factor"], Found._make(state[key] for key in Found._fields), state["names"])


class _OfSubsets(Statistics):
    def __init__(self, factor: Factor, found: Found) -> None:
        self.intercept, self.nobs, self._log_weights = factor.intercept, factor.nobs, factor.log_weights
        self.rank = found.which.sum(axis=1) + factor.intercept
        self._residual_norm = norm = found.residual_norm
        total = factor.solve([])._residual_norm
        self._model_norm = np.sqrt(np.maximum(total - norm, 0)) * np.sqrt(total + norm)


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds what it had found, with proved lower bounds."""

    def __init__(self, result: Any) -> None:
        super().__init__(
            "the models found so far are in this exception's .result (at a prompt, sys.last_value.result)"
        )
        self.result = result
