"""A fit without its rows: all that the triangular factor gives."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from leapfit import _core, _stored
from leapfit._printing import printer
from leapfit.arrays import containers, distributions, inputs, labels
from leapfit.arrays.columns import Columns
from leapfit.arrays.covariance import Covariance
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.statistics import Statistics, statistic, stored

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.inputs import Floats, Predictors

Interval = Literal["confidence", "prediction"] | None

_R_TOLERANCE = 1e-7
_STORED_KEYS = (
    *("kept", "shift", "centred_coef", "coef", "effects", "inverse"),
    *("unit_std_err", "independence", "residual_norm", "model_norm"),
)


class Solution(Statistics, _stored.Stored):
    """Coefficients, tests and predictions: the part of a fit that needs no rows.

    Attributes
    ----------
    nobs : int
        Rows of positive weight.
    rank : int
        Coefficients that are not aliased.
    intercept : bool
        Whether the first coefficient is an intercept.
    """

    _stored_as = "solution"
    _threads: int | None = None
    _names: inputs.Names = None  # of the columns, if they came in a data frame
    _response: int | slice = 0  # with several responses, all of them, as a leading axis

    def __init__(
        self,
        factor: RFactor,
        solved: _core.Solution,
        intercept: bool,
        columns: NDArray[np.intp] | None = None,
        several: bool = False,
    ) -> None:
        self.factor = factor
        self._chosen = columns  # of the factor's design; None means all
        if several or factor.responses > 1:
            self._response = slice(None)
        self.intercept = intercept
        self.nobs = factor.nobs
        self._solved = solved
        self.rank = solved.rank
        self._unit_std_err = solved.unit_std_err

    @property
    def _columns(self) -> NDArray[np.intp]:
        return np.arange(len(self.aliased)) if self._chosen is None else self._chosen

    @property
    def _coef(self) -> Floats:  # type: ignore[override]
        return self._solved.coef.T[self._response]

    @property
    def _log_weights(self) -> Any:
        return self.factor.core.log_weights

    @property
    def _residual_norm(self) -> Any:
        return self._solved.residual_norm[self._response]

    @property
    def _model_norm(self) -> Any:
        return self._solved.model_norm[self._response]

    @stored
    def coef(self) -> Floats:
        """The coefficients, intercept first. NaN where aliased."""
        if self.rank == len(self._unit_std_err):
            return self._coef
        return np.where(self.aliased, np.nan, self._coef)

    @statistic
    def effects(self) -> Floats:
        """One per coefficient; its square is that column's sequential sum of squares. NaN where aliased."""
        return np.where(self.aliased, np.nan, self._solved.effects.T[self._response])

    @statistic
    def r_would_drop(self) -> NDArray[np.bool]:
        """Which coefficients are kept here although R's looser rule would call them aliased."""
        return ~self.aliased & (self._solved.independence < _R_TOLERANCE)

    def _named(self, names: inputs.Names) -> Self:
        self._names = names
        return self

    def _shifted_inverse(self) -> tuple[Floats, Floats]:
        return self._solved.inverse, self._solved.shift[: len(self.aliased)]

    @stored
    def _covariance(self) -> Covariance:
        inverse, shift = self._shifted_inverse()
        return Covariance(inverse, inverse, shift, self.sigma, self.std_err, self.df_residual)

    def predict(
        self,
        X: ArrayLike | Columns,
        *,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Predict the response for new rows.

        Parameters
        ----------
        X : array_like of shape (n, p)
            New rows, with no column for the intercept.
        interval : {None, "confidence", "prediction"}
            An interval for the mean response, or for one new observation.
        level : float
            The interval's coverage.
        se_fit : bool
            Whether to give the standard error of the mean response.
        weights : array_like of shape (n,), optional
            The new observations' weights, for a prediction interval. A weighted fit needs them, and
            otherwise the default is 1.

        Returns
        -------
        numpy.ndarray
            The predictions. With `interval` or `se_fit` it has a last axis: the prediction, then the lower
            and upper limits if asked for, then the standard error if asked for.

        Warns
        -----
        UserWarning
            If a prediction depends on an aliased coefficient, so that the data do not determine it. It is
            then NaN.
        """
        return self._predict(X, interval, level, se_fit, weights)

    def _predict(
        self,
        X: ArrayLike | Columns,
        interval: Interval,
        level: float,
        se_fit: bool,
        weights: ArrayLike | None,
        labels: Any = None,
    ) -> Floats:
        x = rows_to_predict(X, len(self.aliased) - self.intercept, self._names, weights=weights)
        threads = thread_count(self._threads, x.shape[0] * len(self.aliased) * self.factor.responses)
        fitted = _core.predict(*self._leverage_of(x), threads)
        refuse_bad_rows(x, fitted)
        found = self._with_uncertainty(x, fitted[:, self._response], interval, level, se_fit, weights)
        if self.rank < len(self.aliased):
            blank_undetermined(found, self._undetermined(x), labels)
        return found

    def _undetermined(self, x: Predictors) -> NDArray[np.intp]:
        """The positions of the rows whose prediction rests on an aliased coefficient."""
        return self.factor.core.undetermined_rows(
            x, intercept=self.intercept, columns=self._columns, threads=thread_count(self._threads)
        )

    def _with_uncertainty(
        self,
        x: Predictors,
        fitted: Floats,
        interval: Interval,
        level: float,
        se_fit: bool,
        weights: ArrayLike | None,
    ) -> Floats:
        if interval not in (None, "confidence", "prediction"):
            raise ValueError(f'interval must be None, "confidence" or "prediction", not {interval!r}')
        if interval is None and not se_fit:
            return fitted
        covariance = self._covariance
        if interval == "prediction" and not covariance.is_classical:
            raise ValueError(
                "a prediction interval assumes independent errors of one variance, which a robust model does "
                'not: ask for interval="confidence", or use robust("classical")'
            )
        if interval == "prediction" and weights is None and self.factor.weighted:
            raise ValueError(
                "the fit is weighted, so a prediction interval depends on the new rows' weights: "
                "pass weights=, as one number or one for each row"
            )
        squared_lengths = partial(
            _core.squared_lengths, *self._leverage_of(x), threads=thread_count(self._threads)
        )
        variance = squared_lengths(map=covariance.root)
        variance[covariance.are_unknown(lambda map_: np.sqrt(squared_lengths(map=map_)))] = np.nan
        parts = [fitted]
        if interval is not None:
            spread = (
                variance + _new_variance(weights, len(variance)) if interval == "prediction" else variance
            )
            critical = distributions.t_critical(level, covariance.df)
            margin = np.multiply.outer(np.sqrt(spread), critical * covariance.scale)
            parts += [fitted - margin, fitted + margin]
        if se_fit:
            parts.append(np.multiply.outer(np.sqrt(variance), covariance.scale))
        return np.stack(parts, axis=-1)

    def _leverage_of(self, x: Predictors) -> tuple[Predictors, bool, _core.Solution]:
        """The first arguments of the core's passes over rows."""
        return x, self.intercept, self._solved

    def __repr__(self) -> str:
        return str(printer("arrays:solution_text")(self, self._names))

    def _state(self) -> _stored.State:
        several = self._response != 0
        return {
            "factor": self.factor,
            "intercept": self.intercept,
            "several": several,
            "columns": self._chosen,
            "names": self._names,
            **{key: getattr(self._solved, key) for key in _STORED_KEYS},
        }

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = cls.__new__(cls)
        solved = _core.Solution(**{key: state[key] for key in _STORED_KEYS})
        Solution.__init__(
            self, state["factor"], solved, state["intercept"], state["columns"], state["several"]
        )
        self._names = state.get("names")
        return self


def _new_variance(weights: ArrayLike | None, n_rows: int) -> Floats | float:
    """The variance of new observations, in units of sigma squared."""
    if weights is None:
        return 1.0
    given = inputs.as_real("weights", weights)
    checked = inputs.as_weights(np.broadcast_to(given, n_rows) if given.ndim == 0 else given, n_rows)
    inputs.check_weights(checked)
    with np.errstate(divide="ignore"):
        return 1 / checked


def rows_to_predict(
    X: ArrayLike | Columns, n_columns: int, names: labels.Names, **by_row: object
) -> Predictors:
    """Check new rows against the fit's columns, and against other arguments with a value for each."""
    X = containers.as_data("X", X)
    x = as_new_rows(X, n_columns)
    labels.refuse_other_names("X", labels.column_labels(X, n_columns), names)
    labels.refuse_other_labels(X=labels.with_row_labels(X, n_columns), **by_row)
    return x


def as_new_rows(X: ArrayLike | Columns, n_columns: int) -> Predictors:
    """Check the shape of new rows. A 1-D X is a column if the fit has one, and otherwise a row."""
    x = inputs.as_design(X)
    if isinstance(x, np.ndarray) and x.shape == (n_columns, 1) and np.ndim(X) == 1:  # type: ignore[arg-type]
        return x.T
    if x.shape[1] != n_columns:
        raise ValueError(f"X must have the fit's {n_columns} columns, not {x.shape[1]}")
    return x


def refuse_bad_rows(x: Predictors, predictions: Floats) -> None:
    """A value in X that is not finite shows in the predictions, which are fewer to check."""
    if not np.isfinite(predictions).all():
        inputs.refuse_non_finite("X", x)


def blank_undetermined(predictions: Floats, rows: NDArray[np.intp], labels: Any = None) -> None:
    """Set these rows to NaN, and warn once. The test is in cpp/include/leapfit/estimable.hpp."""
    if not rows.size:
        return
    predictions[rows] = np.nan
    first = int(rows.min())
    [name] = [first] if labels is None else labels[first : first + 1].tolist()
    warn_caller(
        f"the data do not determine the prediction for {rows.size} of the new rows, the first being "
        f"{name!r}: it depends on an aliased coefficient, and is NaN"
    )
