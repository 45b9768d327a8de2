"""Least squares on arrays: `ols`, and the measures that need the rows."""

from __future__ import annotations

from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, overload

import numpy as np

from leapfit import _core, _stored
from leapfit._arguments import as_flag
from leapfit.arrays import inputs, labels
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.factor import RFactor
from leapfit.arrays.inputs import Rows
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.sandwich import white
from leapfit.arrays.solution import Interval, Solution, blank_undetermined
from leapfit.arrays.source import ChangeTest, RowSource
from leapfit.arrays.statistics import per_df, statistic, stored

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.inputs import Floats, Tolerance

_MOST_ENTRIES_COPIED = 1 << 20
_LEAST_ENTRIES_SHARED = 100_000  # between threads, in copying
_X_CHANGED = "X has changed since it was fitted: fit it again, with copy=True to keep its rows"
_quietly = np.errstate(all="ignore")


class DaskCollection(Protocol):
    def to_delayed(self) -> Any: ...


@overload
def ols(
    X: DaskCollection,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    tol: float | None = None,
    threads: int | None = None,
) -> Solution: ...


@overload
def ols(
    X: ArrayLike | Columns,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    tol: float | None = None,
    copy: bool | None = None,
    threads: int | None = None,
) -> Fit: ...


def ols(
    X: Any,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    tol: float | None = None,
    copy: bool | None = None,
    threads: int | None = None,
) -> Fit | Solution:
    """Fit a linear model by Householder QR.

    Parameters
    ----------
    X : array_like of shape (n, p) or (n,)
        Predictors of any real dtype and layout, with no column for the intercept.
    y : array_like of shape (n,) or (n, m)
        The response. With m of them, statistics have a leading axis of length m, and `residuals`, `fitted`
        and predictions have a column for each.
    weights : array_like of shape (n,), optional
        Precisions, not counts. A row of weight zero counts nowhere.
    intercept : bool
        Whether to fit an intercept. It is the first coefficient.
    tol : float, optional
        The relative error in the data, below which a column that depends on earlier ones is aliased. The
        default is 32 epsilon, or 1e-7 for float32 columns and 8e-4 for float16.
    copy : bool, optional
        Whether the fit keeps its own copy of X. By default it copies up to about a million entries. Otherwise
        it keeps a checksum, and a method that reads the rows again raises an error if they have changed.
    threads : int, optional
        The most threads to use. Results have the same bits on any number. See `runtime` for the default.

    Returns
    -------
    Fit
        If X is a Dask array or data frame, its blocks are reduced where they lie, and the result is a
        `Solution`: a fit without the values by row.
    """
    if type(X) is not np.ndarray and inputs.is_dask(X):
        from leapfit.arrays.dask_fit import factor_of

        factor = factor_of(X, y, weights, intercept, tol, threads)
        return factor.solve(several=np.ndim(y) == 2)._named(inputs.column_names(X))
    x, response, w = inputs.as_rows(X, y, weights)
    n, p = x.shape
    intercept = as_flag("intercept", intercept)
    if p == 0 and not isinstance(X, Columns):  # a formula may have no terms at all
        inputs.as_intercept(intercept, x)
    copy = n * p <= _MOST_ENTRIES_COPIED if copy is None else as_flag("copy", copy)
    if isinstance(x, np.ndarray):
        x = _copied(x, threads) if copy else x.view()  # the caller cannot set a view's shape and dtype
    elif copy:
        x = x.map_rows(np.array)
    rows = Rows(x, response.copy("K"), None if w is None else w.copy())
    fit = Fit(rows, intercept, inputs.as_tolerance(tol, x, intercept), threads, not copy)
    if type(X) is not np.ndarray or type(y) is not np.ndarray or weights is not None:
        fit._row_labels = labels.row_labels(X, y, weights)
    return fit if type(X) is np.ndarray else fit._named(inputs.column_names(X))


def _copied(x: NDArray[Any], threads: int | None) -> NDArray[Any]:
    if x.size < _LEAST_ENTRIES_SHARED or not x.flags.forc:
        return x.copy("K")
    copy = np.empty_like(x, order="A")
    _core.copy(x, copy, thread_count(threads))
    return copy


def _checksum(intercept: bool, solution: _core.Solution, threads: int | None, rows: Rows) -> int:
    return _core.fingerprint(rows.x, intercept, solution, thread_count(threads))


class Fit(Solution):
    """The result of `ols`.

    Values by row have one entry per row of X. A row of weight zero has a residual, a hat value of 0 and no
    influence. What is undefined is NaN, such as `rstudent` at a hat value of 1, or the fitted value of a row
    of weight zero that depends on an aliased coefficient.
    """

    _stored_as = "fit"
    _row_labels: Any = None  # the pandas index that the rows came with; a pickle leaves it out

    def __init__(
        self, rows: Rows, intercept: bool, tolerance: Tolerance, threads: int | None, borrowed: bool
    ) -> None:
        x, y, weights = rows
        most = thread_count(threads, y.size * (x.shape[1] + 2))
        try:
            found = _core.fit(x, y, weights, intercept, tolerance, borrowed, most)
        except _core.BadValue:
            rows.refuse_bad_value()
        super().__init__(
            RFactor(found.factor, rows.are_weighted()), found.solution, intercept, None, y.ndim == 2
        )
        if self.nobs == 0:
            raise ValueError("weights are all zero")
        self._rows, self._threads = rows, threads
        self._fitted, self._residuals = found.fitted, found.residuals
        checksum = partial(_checksum, intercept, self._solved, threads)
        self._source = RowSource(
            rows, ChangeTest(checksum, found.fingerprint, _X_CHANGED) if borrowed else None
        )

    @stored
    def fitted(self) -> Floats:
        """The fitted values."""
        return self._where_determined(self._fitted)

    @stored
    def residuals(self) -> Floats:
        """The response less the fitted values, not weighted."""
        return self._where_determined(self._plain_residuals)

    @stored
    def _undetermined_rows(self) -> NDArray[np.intp]:
        """The rows of weight zero whose fitted value rests on an aliased coefficient."""
        if self.rank == len(self.aliased) or self.nobs == len(self._rows.y):
            return np.empty(0, np.intp)
        unused = np.flatnonzero(self._weights == 0)
        return unused[self._undetermined(self._source.read().take(unused).x)]

    def _where_determined(self, by_row: Floats) -> Floats:
        if self._undetermined_rows.size:
            by_row = by_row.copy()
            by_row[self._undetermined_rows] = np.nan
        return by_row

    @stored
    def _plain_residuals(self) -> Floats:
        if self.df_residual == 0:  # the fit passes through every row that counts, so the rest is rounding
            return np.where(self._weights == 0, self._residuals.T, 0).T
        return self._residuals

    @property
    def _weights(self) -> Floats | float:
        return 1.0 if self._rows.weights is None else self._rows.weights

    def predict(
        self,
        X: ArrayLike | Columns | None = None,
        *,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Predict as `Solution.predict` does. Without `X`, it predicts the fitted rows, at their weights."""
        if X is not None:
            return self._predict(X, interval, level, se_fit, weights)
        labels.refuse_other_rows("weights", weights, self._row_labels)
        return self._predict_own(interval, level, se_fit, weights)

    def _predict_own(
        self, interval: Interval, level: float, se_fit: bool, weights: ArrayLike | None, row_names: Any = None
    ) -> Floats:
        weights = self._rows.weights if weights is None else weights
        x = self._source.read().x if interval or se_fit else self._rows.x
        found = self._with_uncertainty(x, self._fitted.copy(), interval, level, se_fit, weights)
        blank_undetermined(found, self._undetermined_rows, row_names)
        return found

    def without(self, rows: ArrayLike) -> Fit:
        """Return the fit with some rows left out, given as positions or as a boolean mask.

        A mask that is a Series must have the labels of the fitted rows. A pickle does not keep those.
        """
        if labels.is_pandas(rows) and np.asarray(rows).dtype.kind == "b":
            labels.refuse_other_rows("rows", rows, self._row_labels)
        keep = ~inputs.as_mask("rows", rows, len(self._rows.y))
        if not keep.any():
            raise ValueError("rows names every row, which leaves nothing to fit")
        rest = self._source.read().take(keep)
        row_labels = None if self._row_labels is None else self._row_labels[keep]
        return self._refit(rest, row_labels, borrowed=False)

    def response(self, j: int) -> Fit:
        """Return the fit of column j of a 2-D y alone, which has the measures of influence."""
        y = self._rows.y.reshape(len(self._rows.y), -1)
        if not isinstance(j, Integral) or not -y.shape[1] <= j < y.shape[1]:
            raise ValueError(f"j must be a whole number from 0 to {y.shape[1] - 1}, not {j!r}")
        rows = Rows(self._source.read().x, y[:, j], self._rows.weights)
        return self._refit(rows, self._row_labels, borrowed=self._source.change_test is not None)

    def _refit(self, rows: Rows, row_labels: Any, borrowed: bool) -> Fit:
        fit = Fit(rows, self.intercept, self.factor.tolerance, self._threads, borrowed)
        fit._row_labels = row_labels
        return fit._named(self._names)

    @cached_property
    def _loo(self) -> _core.LeaveOneOut:
        _, y, weights = self._rows
        if y.size > len(y):
            raise ValueError(f"y has {y.shape[1]} responses, and this is for one: call it on .response(j)")
        return _core.leave_one_out(
            self._source.read().x,
            y,
            weights,
            factor=self.factor.core,
            solution=self._solved,
            residuals=self._plain_residuals,
            threads=thread_count(self._threads, y.size * (self.rank + 1)),
        )

    @statistic
    def _weighted_loo_residuals(self) -> Floats:
        residuals = self._loo.residuals
        return residuals if self._rows.weights is None else residuals * np.sqrt(self._rows.weights)

    @statistic
    def _loo_sigma(self) -> Floats:
        # No degree of freedom goes with a row that does not count, or that takes a coefficient with it.
        costs_none = (self._loo.slack == 0) | (self._weights == 0)
        sigma: Floats = self._loo.residual_norm * per_df(1.0, self.df_residual - 1)
        sigma[costs_none] = self.sigma
        return sigma

    def hatvalues(self) -> Floats:
        """Return each row's leverage: the diagonal of the projection onto the columns."""
        return (self if self._rows.y.ndim == 1 else self.response(0))._loo.hat.copy()

    def loo_residuals(self) -> Floats:
        """Return each response less its prediction from the other rows, not weighted."""
        return self._where_determined(self._loo.residuals.copy())

    def loo_sigma(self) -> Floats:
        """Return sigma of the fit without each row."""
        return self._loo_sigma.copy()

    def loo_coef(self) -> Floats:
        """Return the coefficients of the fit without each row, a row each."""
        coef = self.dfbeta()
        np.subtract(self.coef, coef, out=coef)
        coef[self._loo.refitted] = self._loo.refitted_coef.T
        return coef

    @statistic
    def press(self) -> float:
        """The weighted sum of the squared leave-one-out residuals."""
        return float(np.square(self._weighted_loo_residuals).sum())

    @statistic
    def loocv_rmse(self) -> float:
        """The root of `press` over the number of rows."""
        residuals = self._weighted_loo_residuals
        unit = np.abs(residuals).max() or 1.0  # `press` itself may be out of range
        return float(unit * np.sqrt(np.square(residuals / unit).sum() / self.nobs))

    @_quietly
    def rstandard(self) -> Floats:
        """Return the residuals over their standard errors."""
        return self._studentized(self.sigma)

    @_quietly
    def rstudent(self) -> Floats:
        """Return the residuals over their standard errors, with each sigma estimated without the row."""
        return self._studentized(self._loo_sigma)

    def _studentized(self, sigma: Floats | float) -> Floats:
        return np.sqrt(self._loo.slack) * self._weighted_loo_residuals / sigma

    @_quietly
    def cooks_distance(self) -> Floats:
        """Return Cook's distance of each row."""
        return np.divide(self._weighted_loo_residuals, self.sigma) ** 2 * self._loo.hat / self.rank  # type: ignore[no-any-return]

    @_quietly
    def dffits(self) -> Floats:
        """Return the change in each row's fitted value when it is left out, in standard errors."""
        return np.sqrt(self._loo.hat) * self._weighted_loo_residuals / self._loo_sigma

    @_quietly
    def covratio(self) -> Floats:
        """Return the determinant of the coefficients' covariance without each row, over that with it."""
        slack = np.where(self._loo.slack == 0, np.nan, self._loo.slack)
        return (self._loo_sigma / self.sigma) ** (2 * self.rank) / slack  # type: ignore[no-any-return]

    def dfbeta(self) -> Floats:
        """Return the coefficients less those of the fit without each row, a row each."""
        return self._coef_changes(np.ones(len(self._rows.y)), np.ones(len(self.aliased)))

    @_quietly
    def dfbetas(self) -> Floats:
        """Return `dfbeta` in standard errors, with each sigma estimated without the row."""
        return self._coef_changes(self._loo_sigma, self._unit_std_err)

    @_quietly
    def _coef_changes(self, row_unit: Floats, column_unit: Floats) -> Floats:
        loo = self._loo
        row_scale = self._weights * loo.residuals / row_unit
        column_scale = np.where(self.aliased, np.nan, 1 / column_unit)
        threads = thread_count(self._threads, row_scale.size * column_scale.size)
        changes = _core.coefficient_changes(
            *self._leverage_of(self._source.read().x),
            row_scale=row_scale,
            column_scale=column_scale,
            threads=threads,
        )
        changes[loo.refitted] = (
            (self.coef - loo.refitted_coef.T) * column_scale / row_unit[loo.refitted, None]
        )
        return changes

    def vcov(self, kind: Literal["HC0", "HC1", "HC2", "HC3"] | None = None) -> Floats:
        """Return the covariance matrix of the coefficients.

        With `kind`, it is White's estimate for errors of unequal variance, as R's sandwich package gives it.
        "HC2" and "HC3" warn of a row of leverage 1, and are NaN for the coefficients that depend on it.
        """
        if kind is None:
            return super().vcov()
        if self._rows.y.ndim == 2:
            return np.stack([self.response(j).vcov(kind) for j in range(self._rows.y.shape[1])])
        return white(self, kind).matrix

    def _state(self) -> _stored.State:
        x = self._source.read().x
        return super()._state() | {
            "x": [tuple(column) for column in x.columns] if isinstance(x, Columns) else x,
            "y": self._rows.y,
            "weights": self._rows.weights,
            "fitted": self._fitted,
            "residuals": self._residuals,
        }

    def __copy__(self) -> Self:
        return self  # nothing in a fit can change, and a copy by __reduce__ would not watch a borrowed X

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = super()._from_state(state)
        x, y = state["x"], state["y"]
        if isinstance(x, list):
            x = Columns(
                [Column(v, _aligned(codes), _aligned(lookup), code) for v, codes, lookup, code in x], len(y)
            )
        self._rows = Rows(x, y, state["weights"])
        self._source = RowSource(self._rows)
        self._fitted, self._residuals = state["fitted"], state["residuals"]
        return self


def _aligned(array: NDArray[Any] | None) -> NDArray[Any] | None:
    """The core indexes these arrays directly, and one that was unpickled in place may be unaligned."""
    return None if array is None else np.require(array, requirements="A")
