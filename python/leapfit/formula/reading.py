"""From one column, however the user holds it, to a value. The value may share the column's memory."""

from __future__ import annotations

import datetime
import decimal
import numbers
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leapfit.formula.limits import MAX_LEVELS
from leapfit.formula.values import (
    Factor,
    Kind,
    Numbers,
    Value,
    as_factor,
    labelled,
    number_labels,
)

_EPOCH = np.datetime64(0, "s")


def read_column(column: Any) -> Value:
    """Read a Series, an array, a list or a scalar, which gives a value of length 1."""
    if isinstance(column, pd.Series | pd.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, np.ndarray):
        return _from_numpy(column)
    if isinstance(column, pd.api.extensions.ExtensionArray):
        return _from_extension(column)
    if isinstance(column, pd.DataFrame):
        matrix = _from_numpy(column.to_numpy())
        return replace(matrix, names=tuple(map(str, column))) if isinstance(matrix, Numbers) else matrix
    library = type(column).__module__.partition(".")[0]
    if library == "pyarrow":
        return read_column(column.to_pandas())
    if library == "polars":
        return _from_polars(column) if hasattr(column, "dtype") else read_column(column.to_numpy())
    if library == "narwhals":
        return read_column(column.to_native())
    if isinstance(column, np.generic) or (hasattr(column, "__array__") and not is_scalar(column)):
        return _from_numpy(np.asarray(column))
    # By way of objects, since NumPy would turn ["a", nan] into two strings.
    return _from_numpy(np.array(column, dtype=object))


def is_scalar(column: Any) -> bool:
    return bool(pd.api.types.is_scalar(column)) or getattr(column, "ndim", None) == 0


def _number_kind(dtype: Any) -> Kind:
    if dtype.kind == "f":
        return "single" if dtype.itemsize < 8 else "real"
    return "logical" if dtype.kind == "b" else "integer"


def _from_numpy(array: NDArray[Any]) -> Value:
    if isinstance(array, np.ma.MaskedArray):
        value, hidden = _from_numpy(array.data), np.ma.getmaskarray(array)
        if isinstance(value, Factor):
            return replace(value, codes=np.where(hidden.ravel(), -1, value.codes))
        return replace(
            value, values=np.where(hidden.reshape(value.values.shape), np.nan, value.values), finite=False
        )
    if array.ndim != 1:
        return _from_matrix(np.asarray(array))
    kind = array.dtype.kind
    if kind in "fiub":
        return Numbers(np.asarray(array, np.float64), _number_kind(array.dtype), kind != "f")
    if kind == "M":
        if np.datetime_data(array.dtype)[0] in "YMWD":
            return Numbers((array - _EPOCH) / np.timedelta64(1, "D"), "date")
        return Numbers((array - _EPOCH) / np.timedelta64(1, "s"), "datetime")
    if kind == "m":
        return Numbers(array / np.timedelta64(1, "s"))
    if kind in "OUST":
        return _from_objects(array.astype(object, copy=False))
    raise ValueError(f"its type, {array.dtype}, is neither numbers nor text")


def _from_matrix(array: NDArray[Any]) -> Value:
    if array.ndim > 2:
        raise ValueError(f"it has {array.ndim} dimensions")
    value = _from_numpy(array.ravel())
    if array.ndim == 0 or array.shape[1] == 1:
        return value
    if isinstance(value, Factor) or array.shape[1] == 0:
        raise ValueError("a matrix must hold numbers")
    kind = "real" if value.kind == "logical" else value.kind
    names = tuple(str(j + 1) for j in range(array.shape[1]))
    return Numbers(value.values.reshape(array.shape), kind, value.finite, names)


def _from_extension(array: Any) -> Value:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return labelled(array.codes, _labels(dtype.categories), ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.StringDtype) or (isinstance(dtype, pd.ArrowDtype) and dtype.kind == "U"):
        return _from_text(array)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub":
        return read_column(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_numpy(array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.SparseDtype) or dtype.kind not in "fiub":
        return _from_numpy(np.asarray(array))
    return Numbers(array.to_numpy(np.float64, na_value=np.nan), _number_kind(dtype.numpy_dtype))


def _from_text(array: Any) -> Factor:
    codes, distinct = pd.factorize(array)
    return Factor(codes, tuple(map(str.__str__, distinct.tolist())), is_text=True)


def _labels(categories: pd.Index[Any]) -> list[str]:
    if categories.dtype.kind in "fbM":
        value = read_column(categories)
        if isinstance(value, Numbers):
            return number_labels(value.values, value.kind)
    return [_label(category) for category in categories.tolist()]


def _label(item: object) -> str:
    if isinstance(item, bool | np.bool_ | float):
        kind: Kind = "real" if isinstance(item, float) else "logical"
        return number_labels(np.array([item], np.float64), kind)[0]
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _from_objects(array: NDArray[Any]) -> Value:
    if pd.api.types.infer_dtype(array, skipna=True) == "string":
        return _from_text(array)
    missing = pd.isna(array)
    present = array[~missing]
    types = set(map(type, present))

    def all_are(*classes: type) -> bool:
        return all(issubclass(found, classes) for found in types)

    def filled(values: Any, kind: Kind) -> Numbers:
        full = np.full(len(array), np.nan)
        full[~missing] = values
        return Numbers(full, kind)

    if all_are(bool, np.bool_):
        return filled(present, "logical")
    if all_are(datetime.timedelta, np.timedelta64):
        return filled(pd.to_timedelta(present).total_seconds(), "real")
    if all_are(numbers.Real, decimal.Decimal, np.bool_):
        kind: Kind = "integer" if all_are(numbers.Integral) else "single" if all_are(np.float32) else "real"
        return filled(present, kind)
    if types == {datetime.date}:
        return filled(present.astype("datetime64[D]").astype(np.int64), "date")
    if all_are(datetime.date, np.datetime64):
        moments = pd.to_datetime(present, utc=True).tz_convert(None).to_numpy()
        return filled((moments - _EPOCH) / np.timedelta64(1, "s"), "datetime")
    if all_are(str, bytes, numbers.Real, decimal.Decimal, np.bool_):  # numbers among text are text, as in R
        codes, distinct = pd.factorize(array)
        return labelled(codes, [_label(item) for item in distinct], is_text=True)
    found = " and ".join(sorted(found.__name__ for found in types))
    raise ValueError(f"it holds values of type {found}, which are neither numbers nor text")


def _from_polars(series: Any) -> Value:
    import polars as pl

    dtype = series.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        kind: Kind = "logical" if dtype == pl.Boolean else "integer" if dtype.is_integer() else "real"
        return Numbers(series.cast(pl.Float64).to_numpy(), "single" if dtype == pl.Float32 else kind)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return _from_numpy(series.to_numpy())
    # Only an Enum has an order of its own: a Categorical's codes depend on what else was loaded.
    coded = series if dtype == pl.Enum else series.cast(pl.Enum(series.unique().drop_nulls().cast(pl.String)))
    codes = coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    factor = Factor(codes, tuple(coded.dtype.categories), is_text=dtype != pl.Enum)
    return as_factor(factor) if dtype == pl.Categorical and len(factor.levels) <= MAX_LEVELS else factor
