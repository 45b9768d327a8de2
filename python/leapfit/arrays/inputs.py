"""Checking what callers pass, and putting it in a form that the core reads without a copy."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from leapfit import _core
from leapfit.arrays.columns import Column, Columns

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = "NDArray[np.float64]"
Design: TypeAlias = "NDArray[Any] | Columns"
Tolerance: TypeAlias = "float | Floats"
Names: TypeAlias = "list[str] | None"

SINGLE_TOLERANCE = 1e-7
TOO_LARGE = "X, y or weights are too large: a column's length exceeds 1e308"
BLOCK_CELLS = 20_000  # up to here, converting a whole frame costs less than making a Series per column
_WIDE = frozenset(map(np.dtype, ["f8", "i8"]))
_READ_IN_PLACE = frozenset(map(np.dtype, "f8 f4 i8 i4 i2 i1 u8 u4 u2 u1".split()))  # noqa: SIM905


class Rows(NamedTuple):
    """The checked data of a regression. The core finds values that are not finite as it reads them."""

    x: Design
    y: NDArray[Any]
    weights: Floats | None

    def refuse_bad_value(self) -> NoReturn:
        """Say what made the core raise `BadValue`."""
        refuse_non_finite("X", self.x)
        refuse_non_finite("y", self.y)
        if self.weights is not None:
            check_weights(self.weights)
        raise ValueError(TOO_LARGE) from None

    def take(self, rows: NDArray[Any]) -> Rows:
        x = self.x.map_rows(lambda array: array[rows]) if isinstance(self.x, Columns) else self.x[rows]
        return Rows(x, self.y[rows], None if self.weights is None else self.weights[rows])


def as_rows(x: ArrayLike | Columns, y: ArrayLike, weights: ArrayLike | None) -> Rows:
    return Rows(*checked_rows(x, y, weights))


def checked_rows(
    x: ArrayLike | Columns, y: ArrayLike, weights: ArrayLike | None
) -> tuple[Design, NDArray[Any], Floats | None]:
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
    return design, response, None if weights is None else as_weights(weights, n)


def as_design(x: ArrayLike | Columns) -> Design:
    if type(x) is not np.ndarray:
        if isinstance(x, Columns):
            return x
        if getattr(x, "ndim", 2) == 2 and hasattr(x, "columns"):
            block = small_block(x)
            return _frame_columns(x) if block is None else block
    array = as_real("X", x)
    if array.ndim == 2:
        return array
    if array.ndim != 1:
        raise ValueError(f"X must have 1 or 2 dimensions, not shape {array.shape}")
    return array[:, None]


def small_block(frame: Any, dtypes: frozenset[np.dtype[Any]] = _WIDE) -> Floats | None:
    """A small pandas frame of only these dtypes as one array, which costs less than a Series per column."""
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "to_numpy") and frame.ndim == 2
    if (
        is_pandas
        and 0 < len(frame) * len(frame.columns) <= BLOCK_CELLS
        and dtypes.issuperset(frame.dtypes.values)
    ):
        return frame.to_numpy(np.float64)  # type: ignore[no-any-return]
    return None


def _frame_columns(frame: Any) -> Columns:
    """Read a data frame by column, which copies nothing and keeps each column's precision."""
    parts = (column for _, column in frame.items()) if hasattr(frame, "items") else frame.columns
    columns = []
    for j, part in enumerate(parts):
        values = as_real(f"column {j} of X", frame[part] if isinstance(part, str) else part)
        columns.append(Column(values, single_precision=values.dtype == np.float32))
    return Columns(columns, len(frame))


def column_names(x: Any) -> Names:
    """The names of the columns of a data frame or an Arrow table, unless they are only positions."""
    if type(x) is np.ndarray or isinstance(x, Columns):
        return None
    given = x.column_names if hasattr(type(x), "num_columns") else getattr(x, "columns", ())
    names = list(map(str, given))
    return None if all(name == str(j) for j, name in enumerate(names)) else names


def refuse_other_names(argument: str, names: Names, earlier: Names) -> None:
    """Columns are matched by position, so frames whose names differ are probably a mistake."""
    for j, (name, expected) in enumerate(zip(names or (), earlier or (), strict=False)):
        if name != expected:
            raise ValueError(
                f"column {j} of {argument} is {name!r}, but it was {expected!r} in the fitted rows: "
                "select the same columns, or pass .to_numpy() to match them by position"
            )


def is_dask(values: object) -> bool:
    return hasattr(type(values), "to_delayed")


def as_real(name: str, values: ArrayLike) -> NDArray[Any]:
    if type(values) is np.ndarray and values.dtype in _READ_IN_PLACE:
        return values
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is a sparse matrix: pass {name}.toarray()")
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        _refuse_first(name, np.ma.getmaskarray(np.asanyarray(values)), "a masked value")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must have rows of equal length: {error}") from None
    if array.dtype in _READ_IN_PLACE:
        return array
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind in "fiu":
        with np.errstate(over="ignore"):  # refused later, as infinite
            return array.astype(np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64)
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
    weights = np.ascontiguousarray(array.reshape(n_rows), dtype=np.float64)
    return weights if weights.flags.aligned else weights.copy()


def check_weights(weights: Floats) -> None:
    refuse_non_finite("weights", weights)
    _refuse_first("weights", weights < 0, "a negative value", weights)


def refuse_non_finite(name: str, values: Design) -> None:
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


def refuse_other_labels(**arguments: object) -> None:
    """Rows are matched by position, so pandas objects whose labels differ are probably a mistake."""
    labelled = [(name, item.index) for name, item in arguments.items() if hasattr(item, "iloc")]  # type: ignore[attr-defined]
    for name, index in labelled[1:]:
        if not index.equals(labelled[0][1]):
            raise ValueError(
                f"{labelled[0][0]} and {name} have different row labels: align them, "
                "or pass .to_numpy() to match rows by position"
            )


def as_tolerance(tol: float | None, x: Design, intercept: bool) -> Tolerance:
    """The rank rule's tolerance: one for all columns, or one for the intercept and each column."""
    if tol is not None:
        return checked_tol(tol)
    if isinstance(x, Columns):
        single = [column.single_precision for column in x.columns]
    elif x.dtype.char == "f":
        single = [True] * x.shape[1]
    else:
        return _core.DEFAULT_TOLERANCE
    if not any(single):
        return _core.DEFAULT_TOLERANCE
    usual = _core.DEFAULT_TOLERANCE
    return np.array([usual] * intercept + [SINGLE_TOLERANCE if loose else usual for loose in single])


def checked_tol(tol: float) -> float:
    if not isinstance(tol, Real) or not 0 <= tol < 1:
        raise ValueError(f"tol must be a number from 0 up to 1, not {tol!r}")
    return float(tol)


def as_intercept(intercept: object, x: Design) -> bool:
    """The `intercept` argument, without which X must have a column."""
    if not as_flag("intercept", intercept) and x.shape[1] == 0:
        raise ValueError(f"X has no columns (its shape is {x.shape}) and intercept is False: nothing to fit")
    return bool(intercept)


def as_flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if not isinstance(value, int | np.bool | np.integer) or value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_mask(name: str, chosen: ArrayLike, count: int) -> NDArray[np.bool]:
    """Positions from 0 (from the end if negative), or a boolean mask, as a mask of this length."""
    array = np.asarray(list(chosen) if isinstance(chosen, set | frozenset) else chosen)
    if array.dtype.kind == "b":
        if array.shape != (count,):
            raise ValueError(f"{name} as a boolean mask must have length {count}, not shape {array.shape}")
        return array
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
