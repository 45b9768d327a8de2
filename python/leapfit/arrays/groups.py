"""A fit for each group of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from leapfit import _core, _stored
from leapfit._arguments import as_flag
from leapfit._stored.tables import array_from_state, array_state
from leapfit.arrays import containers, inputs, labels
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.solution import blank_undetermined, refuse_bad_rows, rows_to_predict
from leapfit.arrays.stack import Fits, Stacked

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.inputs import Floats, Predictors, Tolerance


class _Deficient(NamedTuple):
    """The factors of the groups that have an aliased column, which tell what those groups can predict."""

    r: Floats  # one under another
    starts: NDArray[np.intp]  # the first row of each group's, then the end. Other groups have no rows here
    tolerance: Tolerance


def ols_by(
    X: ArrayLike,
    y: ArrayLike,
    by: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    vcov: bool = False,
    tol: float | None = None,
    threads: int | None = None,
) -> GroupFits:
    """Fit each group of rows, in one call.

    A group with too few rows or dependent columns gets NaN where `ols` would, and affects no other.

    Parameters
    ----------
    X, y, weights, intercept, tol, threads
        As in `ols`.
    by : array_like of shape (n,)
        Each row's key, in any order: numbers, strings, dates, categories or tuples. None may be missing.
        A pandas frame of several columns gives tuples.
    vcov : bool
        Whether to keep what `GroupFits.vcov` needs, which is a square matrix for each group.

    Returns
    -------
    GroupFits
        Entry i is for ``keys[i]``. The keys are sorted, or in the order of a pandas categorical.
    """
    containers.check_dask_pairing({"X": X, "y": y, "weights": weights, "by": by})
    X, by = containers.as_data("X", X), _key_data(by)
    rows = inputs.as_rows(X, y, weights)
    intercept, vcov = inputs.as_intercept(intercept, rows.x), as_flag("vcov", vcov)
    n, p = rows.x.shape
    inputs.refuse_other_labels(X=X, y=y, weights=weights, by=by)
    group, keys = _number_groups(_as_keys(by, n))
    tolerance = inputs.as_tolerance(tol, rows.x, intercept)
    most = thread_count(threads, rows.y.size * (p + 2))
    try:
        found = _core.fit_groups(
            *rows,
            intercept=intercept,
            tolerance=tolerance,
            group=group,
            count=len(keys),
            keep_inverse=vcov,
            threads=most,
        )
    except _core.BadValue:
        rows.refuse_bad_value()
    fits, by_row = GroupFits(Stacked.of(found.solutions), intercept, rows.y.ndim == 2), found.by_row
    fitted, residuals = by_row.T if rows.y.ndim == 1 else np.hsplit(by_row, 2)
    saturated = fits._stacked.nobs == fits._stacked.rank
    if saturated.any():  # such a fit passes through every row that counts, so the rest is rounding
        residuals[saturated[group] & (True if rows.weights is None else rows.weights > 0)] = 0
    fits._deficient = _Deficient(found.deficient_r, found.deficient_starts, tolerance)
    if rows.weights is not None and fits._deficient.r.size:
        unused = np.flatnonzero(rows.weights == 0)
        by_row[unused[fits._undetermined(rows.take(unused).x, group[unused])]] = np.nan
    fits.keys, fits.fitted, fits.residuals = keys, fitted, residuals
    fits._names, fits._key_names = inputs.column_names(X), inputs.column_names(by)
    return fits


class GroupFits(Fits):
    """The result of `ols_by`.

    Attributes
    ----------
    keys : numpy.ndarray
        The key of each group.
    fitted, residuals : numpy.ndarray
        With one entry per row of X, in the order of X.
    """

    keys: NDArray[Any]
    fitted: Floats
    residuals: Floats
    _names: inputs.Names
    _key_names: inputs.Names  # of the columns of `by`
    _deficient: _Deficient | None  # None if the fits were stored in format 1

    _stored_as = "group_fits"

    def predict(self, X: ArrayLike, by: ArrayLike) -> Floats:
        """Predict each new row from the fit of the group that `by` names.

        A prediction that depends on an aliased coefficient is NaN, with a warning.
        """
        fields = self._stacked
        width = len(fields.unit_std_err)
        by = _key_data(by)
        x = rows_to_predict(X, width - self.intercept, self._names, by=by)
        if len(key_labels := labels.column_labels(by) or []) > 1:
            labels.refuse_other_names("by", key_labels, self._key_names)
        wanted = _as_keys(by, x.shape[0])
        group = _as_keys(self.keys, len(self)).get_indexer(wanted)
        if (group < 0).any():
            row = int(np.argmax(group < 0))
            raise ValueError(f"by has a key that was not fitted ({wanted.tolist()[row]!r:.40}) at row {row}")
        threads = thread_count(None, group.size * len(fields.coef))
        fitted = _core.predict_groups(x, self.intercept, group, fields.shift, fields.centred_coef, threads)
        refuse_bad_rows(x, fitted)
        blank_undetermined(fitted, self._undetermined(x, group))
        return fitted if self._several else fitted[:, 0]

    def _state(self) -> _stored.State:
        return super()._state() | {
            "keys": array_state(self.keys),
            "key_names": self._key_names,
            "names": self._names,
            "fitted": self.fitted,
            "residuals": self.residuals,
            "deficient": None if self._deficient is None else self._deficient._asdict(),
        }

    def _undetermined(self, x: Predictors, group: NDArray[np.intp]) -> NDArray[np.intp]:
        """The positions of the rows whose prediction rests on an aliased coefficient of their group."""
        fields = self._stacked
        is_deficient = fields.rank[group] < len(fields.unit_std_err)
        if not is_deficient.any():
            return np.empty(0, np.intp)
        if self._deficient is None:
            warn_caller(
                f"{is_deficient.sum()} of the new rows, the first being {is_deficient.argmax()}, are in "
                "groups with an aliased coefficient. These fits were stored without what tells if the data "
                "determine such predictions: fit them again"
            )
            return np.empty(0, np.intp)
        tested = _core.undetermined_in_groups(
            x,
            intercept=self.intercept,
            group=group,
            shift=fields.shift,
            nobs=fields.nobs,
            **self._deficient._asdict(),
        )
        return np.concatenate([tested, np.flatnonzero(fields.nobs[group] == 0)])

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = super()._from_state(state)
        self.keys = array_from_state(state["keys"])
        self.fitted, self.residuals = state["fitted"], state["residuals"]
        self._names, self._key_names = state["names"], state["key_names"]
        self._deficient = None if state["deficient"] is None else _Deficient(**state["deficient"])
        return self


def _key_data(by: Any) -> Any:
    """As `containers.as_data`, but with every digit of a large integer."""
    if containers.library(by) == "polars" and len(getattr(by, "shape", ())) == 2 and by.width == 1:
        by = by.to_series()
    return by.to_list() if containers.has_wide_integers(by) else containers.as_data("by", by)


def _as_keys(by: Any, n_rows: int) -> pd.Index[Any]:
    import pandas as pd

    if np.ma.is_masked(by):
        by = by.tolist()  # with None where it is masked
    if isinstance(by, pd.DataFrame) and by.shape[1] > 1:
        if by.isna().any(axis=None):
            raise ValueError(f"by has a missing key at row {np.argmax(by.isna().any(axis=1))}")
        by = list(by.itertuples(index=False, name=None))
    # NumPy would turn a list's numbers into text beside strings, and would lose a categorical's order.
    if not isinstance(by, list | tuple | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        by = np.asarray(by)
        if by.shape not in ((n_rows,), (n_rows, 1)):
            raise ValueError(f"by must have one key for each of the {n_rows} rows, not shape {by.shape}")
        by = by.reshape(n_rows).astype(
            "f4" if by.dtype.char == "e" else by.dtype.newbyteorder("="), copy=False
        )
    if len(by) != n_rows:
        raise ValueError(f"by must have one key for each of the {n_rows} rows, not {len(by)}")
    keys: pd.Index[Any] = pd.Index(by, copy=False, tupleize_cols=False)
    if keys.dtype == bool:  # pandas would tell true values apart by their bytes
        keys = pd.Index(keys.to_numpy().view(np.uint8) != 0)
    return keys


def _number_groups(by: pd.Index[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    if isinstance(by.dtype, np.dtype) and by.dtype.kind == "i":
        values = by.to_numpy()
        least = int(values.min())
        if int(values.max()) - least < 4 * len(values):  # counting is several times faster than hashing
            offsets = (
                np.subtract(values, least, dtype=np.intp) if least else values.astype(np.intp, copy=False)
            )
            present = np.bincount(offsets) > 0
            numbers = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
            return numbers, (np.flatnonzero(present) + least).astype(by.dtype)
    try:
        group, keys = by.factorize(sort=True)
    except TypeError as error:
        raise ValueError(f"by must hold keys that can be hashed and sorted: {error}") from None
    if group.min() < 0:
        raise ValueError(f"by has a missing key at row {np.argmin(group)}")
    return group, np.asarray(keys)
