"""Checking what callers pass, and putting it in a form that the core reads without a copy."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from leapfit import _core
from leapfit._arguments import as_flag
from leapfit.arrays import containers
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.containers import is_dask as is_dask
from leapfit.arrays.labels import Names as Names
from leapfit.arrays.labels import column_names as column_names
from leapfit.arrays.labels import refuse_other_labels as refuse_other_labels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = "NDArray[np.float64]"
Predictors: TypeAlias = "NDArray[Any] | Columns"
Tolerance: TypeAlias = "float | Floats"

# The rank rule's tolerance for float32 and float16, by type code. Each is a little less than its epsilon.
_NARROW_TOLERANCES = {"f": 1e-7, "e": 8e-4}
TOO_LARGE = "X, y or weights are too large: a column's length exceeds 1e308"
BLOCK_CELLS = 20_000  # up to here, converting a whole frame costs less than making a Series per column
_WIDE = frozenset(map(np.dtype, ["f8", "i8"]))
_READ_IN_PLACE = frozenset(map(np.dtype, "f8 f4 f2 i8 i4 i2 i1 u8 u4 u2 u1 b1".split()))  # noqa: SIM905


class Rows(NamedTuple):
    """The checked data of a regression. The core finds values that are not finite as it reads them."""

    x: Predictors
    y: NDArray[Any]
    weights: Floats | None

    def refuse_bad_value(self) -> NoReturn:
        """Say what made the core raise `BadValue`."""
        refuse_non_finite("X", self.x)
        refuse_non_finite("y", self.y)
        if self.weights is not None:
            check_weights(self.weights)
        raise ValueError(TOO_LARGE) from None

    def are_weighted(self) -> bool:
        """Whether any row has a weight other than 0 or 1."""
        w = self.weights
        return w is not None and (w[0] not in (0, 1) or bool(((w != 0) & (w != 1)).any()))

    def take(self, rows: NDArray[Any]) -> Rows:
        x = self.x.map_rows(lambda array: array[rows]) if isinstance(self.x, Columns) else self.x[rows]
        return Rows(x, self.y[rows], None if self.weights is None else self.weights[rows])


def take_columns(x: Predictors, positions: NDArray[np.intp]) -> Predictors:
    if isinstance(x, Columns):
        return Columns([x.columns[j] for j in positions.tolist()], x.n_rows)
    return x[:, positions]


def as_rows(x: ArrayLike | Columns, y: ArrayLike, weights: ArrayLike | None) -> Rows:
    if not (type(x) is type(y) is np.ndarray and weights is None):
        containers.check_dask_pairing({"X": x, "y": y, "weights": weights})
        x, y, weights = map(containers.as_data, ("X", "y", "weights"), (x, y, weights))
    design, response = as_design(x), as_real("y", y)
    n = design.shape[0]
    if n == 0:
        raise ValueError(f"X has no rows: its shape is {design.shape}")
    if response.ndim not in (1, 2) or response.size == 0:
        raise ValueError(f"y must have shape (n,) or (n, responses), not {response.shape}")
    if len(response) != n:
        raise ValueError(f"X has {n} rows but y has {len(response)}")
    if response is not y or weights is not None:
        refuse_other_labels(X=x, y=y, weights=weights)
    return Rows(design, response, None if weights is None else as_weights(weights, n))


def as_design(x: ArrayLike | Columns) -> Predictors:
    if type(x) is not np.ndarray:
        if isinstance(x, Columns):
            return x
        x = containers.as_data("X", x)
        if containers.is_frame(x):
            block = _small_block(x)
            return _frame_columns(x) if block is None else block
    array = as_real("X", x)
    if array.ndim == 2:
        return array
    if array.ndim != 1:
        raise ValueError(f"X must have 1 or 2 dimensions, not shape {array.shape}")
    return array[:, None]


def _small_block(frame: Any) -> Floats | None:
    """A small pandas frame of only these _WIDE as one array, which costs less than a Series per column."""
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "to_numpy") and frame.ndim == 2
    if (
        is_pandas
        and 0 < len(frame) * len(frame.columns) <= BLOCK_CELLS
        and _WIDE.issuperset(frame.dtypes.values)
    ):
        return frame.to_numpy(np.float64)  # type: ignore[no-any-return]
    return None


def _frame_columns(frame: Any) -> Columns:
    """Read a data frame by column, which copies nothing and keeps each column's precision."""
    parts = containers.columns_of(frame)
    return Columns([Column(as_real(f"column {j} of X", part)) for j, part in enumerate(parts)], len(frame))


def as_real(name: str, values: ArrayLike) -> NDArray[Any]:
    if type(values) is np.ndarray and values.dtype in _READ_IN_PLACE:
        return values
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is a sparse matrix: pass {name}.toarray()")
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        _refuse_first(name, np.ma.getmaskarray(np.asanyarray(values)), "a masked value")
    values = containers.as_data(name, values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if array.dtype in _READ_IN_PLACE:
        return array
    if array.dtype.kind in "fiu":
        with np.errstate(over="ignore"):  # refused later, as infinite
            return array.astype(array.dtype.char if array.dtype.char in _NARROW_TOLERANCES else np.float64)
    if array.dtype.kind == "c":
        imaginary = array.imag != 0
        _refuse_first(name, imaginary if imaginary.any() else ~imaginary, "a complex number", array)
    if array.dtype.kind != "O":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    unreadable = [
        isinstance(item, str | bytes | complex) or not hasattr(item, "__float__") for item in array.flat
    ]
    _refuse_first(name, np.reshape(unreadable, array.shape), "something that is not a real number", array)
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} has a number too large for a float") from None


def as_weights(weights: ArrayLike, n_rows: int) -> Floats:
    array = as_real("weights", weights)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"weights must have one entry for each of the {n_rows} rows, not shape {array.shape}"
        )
    return np.ascontiguousarray(array.reshape(n_rows), dtype=np.float64)


def check_weights(weights: Floats) -> None:
    refuse_non_finite("weights", weights)
    _refuse_first("weights", weights < 0, "a negative value", weights)


def refuse_non_finite(name: str, values: Predictors) -> None:
    array = values.dense() if isinstance(values, Columns) else values
    _refuse_first(name, ~np.isfinite(array), "a value that is not finite", array)


def _refuse_first(name: str, bad: NDArray[np.bool], what: str, values: NDArray[Any] | None = None) -> None:
    if not bad.any():
        return
    place = np.unravel_index(np.argmax(bad), bad.shape)
    axes = ("problem", "row", "column") if bad.ndim == 3 else ("row", "column")
    where = ", ".join(f"{axis} {i}" for axis, i in zip(axes, place, strict=False))
    shown = "" if values is None else f" ({values.item(*place)!r:.40})"
    raise ValueError(f"{name} has {what}{shown}{' at ' * bool(where)}{where}") from None


def as_tolerance(tol: float | None, x: Predictors, intercept: bool) -> Tolerance:
    """The rank rule's tolerance: one for all columns, or one for the intercept and each column."""
    if tol is not None:
        return checked_tol(tol)
    if isinstance(x, Columns):
        return tolerance_of_types([column.type_code for column in x.columns], intercept)
    if x.dtype.char not in _NARROW_TOLERANCES:
        return _core.DEFAULT_TOLERANCE
    tolerance = np.full(intercept + x.shape[1], _NARROW_TOLERANCES[x.dtype.char])
    tolerance[:intercept] = _core.DEFAULT_TOLERANCE
    return tolerance


def tolerance_of_types(codes: list[str], intercept: bool) -> Tolerance:
    """The default tolerance for columns that came in the types with these NumPy codes."""
    usual = _core.DEFAULT_TOLERANCE
    if _NARROW_TOLERANCES.keys().isdisjoint(codes):
        return usual
    return np.array([usual] * intercept + [_NARROW_TOLERANCES.get(code, usual) for code in codes])


def checked_tol(tol: float) -> float:
    if not isinstance(tol, Real) or not 0 <= tol < 1:
        raise ValueError(f"tol must be a number from 0 up to 1, not {tol!r}")
    return float(tol)


def as_intercept(intercept: object, x: Predictors) -> bool:
    """The `intercept` argument, without which X must have a column."""
    if not as_flag("intercept", intercept) and x.shape[1] == 0:
        raise ValueError(f"X has no columns (its shape is {x.shape}) and intercept is False: nothing to fit")
    return bool(intercept)


def as_mask(name: str, chosen: ArrayLike, count: int) -> NDArray[np.bool]:
    """Positions from 0 (from the end if negative), or a boolean mask, as a mask of this length."""
    array = np.asarray(
        list(chosen) if isinstance(chosen, set | frozenset) else containers.as_data(name, chosen)
    )
    if array.dtype.kind == "b":
        if array.shape != (count,):
            raise ValueError(f"{name} as a boolean mask must have length {count}, not shape {array.shape}")
        return array.view(np.uint8).astype(bool)  # any byte but 0 is true
    mask = np.zeros(count, dtype=bool)
    if array.size:
        if array.dtype.kind not in "iu" or array.ndim > 1:
            raise ValueError(f"{name} must be whole-number positions or a boolean mask, not {chosen!r:.60}")
        outside = array[(array >= count) | (array < -count)]
        if outside.size:
            raise ValueError(
                f"{name} has position {outside.flat[0]}, but positions run from 0 to {count - 1}"
            )
        mask[array] = True
    return mask
