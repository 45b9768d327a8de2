"""From one column, however the user holds it, to a value. The value may share the column's memory."""

from __future__ import annotations

import datetime
import decimal
import numbers
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leapfit._stored.tables import zone_state
from leapfit.formula.clock import SECONDS_PER_DAY, Zone, seconds_of
from leapfit.formula.limits import MAX_LEVELS
from leapfit.formula.values import (
    PRECISIONS,
    Categorical,
    Kind,
    Numbers,
    Value,
    as_factor,
    labelled,
    number_labels,
)

_FLOAT_KINDS: dict[int, Kind] = {2: "half", 4: "single"}  # by the size in bytes
_EXPRESSIONS = ("Expr", "Expression")  # of Polars and narwhals, and of Arrow and pandas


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
    if is_expression(column):
        raise ValueError(
            f"it is an expression of {library}, which has no values yet. Give the values, or write the "
            'expression as text, such as "1/w" or "x > 0"'
        )
    if library == "pyarrow":
        return _from_arrow(column)
    if library == "polars":
        return _from_polars(column) if hasattr(column, "dtype") else read_column(column.to_numpy())
    if library == "narwhals":
        return read_column(column.to_native())
    if isinstance(column, np.generic) or (hasattr(column, "__array__") and not is_scalar(column)):
        return _from_numpy(np.asarray(column))
    # By way of objects, since NumPy would turn ["a", nan] into two strings.
    return _from_numpy(np.array(column, dtype=object))


def is_expression(column: Any) -> bool:
    return any(base.__name__ in _EXPRESSIONS for base in type(column).__mro__)


def is_scalar(column: Any) -> bool:
    return bool(pd.api.types.is_scalar(column)) or getattr(column, "ndim", None) == 0


def _number_kind(dtype: Any) -> Kind:
    if dtype.kind == "f":
        return _FLOAT_KINDS.get(dtype.itemsize, "real")
    return "logical" if dtype.kind == "b" else "integer"


def _from_numpy(array: NDArray[Any]) -> Value:
    if isinstance(array, np.ma.MaskedArray):
        value, hidden = _from_numpy(array.data), np.ma.getmaskarray(array)
        if isinstance(value, Categorical):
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
            return Numbers(seconds_of(array) / SECONDS_PER_DAY, "date")
        return Numbers(seconds_of(array), "datetime")
    if kind == "m":
        if np.datetime_data(array.dtype)[0] in "YM":
            raise ValueError("it has durations in months or years, which have no fixed length")
        return Numbers(seconds_of(array), "seconds")
    if kind in "OUST":
        return _from_objects(array.astype(object, copy=False))
    raise ValueError(f"its type, {array.dtype}, is neither numbers nor text")


def _from_matrix(array: NDArray[Any]) -> Value:
    if array.ndim > 2:
        raise ValueError(f"it has {array.ndim} dimensions")
    value = _from_numpy(array.ravel())
    if array.ndim == 0 or array.shape[1] == 1:
        return value
    if isinstance(value, Categorical) or array.shape[1] == 0:
        raise ValueError("a matrix must hold numbers")
    kind = "real" if value.kind == "logical" else value.kind
    names = tuple(str(j + 1) for j in range(array.shape[1]))
    return Numbers(value.values.reshape(array.shape), kind, value.finite, names)


def _from_extension(array: Any) -> Value:
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categories(array.codes, dtype.categories, bool(dtype.ordered))
    if isinstance(dtype, pd.StringDtype) or (isinstance(dtype, pd.ArrowDtype) and dtype.kind == "U"):
        return _from_text(array)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub":
        return read_column(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Numbers(seconds_of(array.tz_convert(None).to_numpy()), "datetime", zone=zone_state(dtype.tz))
    if isinstance(dtype, pd.SparseDtype) or dtype.kind not in "fiub":
        return _from_numpy(np.asarray(array))
    return Numbers(array.to_numpy(np.float64, na_value=np.nan), _number_kind(dtype.numpy_dtype))


def _from_categories(codes: NDArray[Any], categories: pd.Index[Any], ordered: bool) -> Categorical:
    factor = labelled(codes, _labels(categories), ordered=ordered)
    if categories.dtype.kind == "M":
        factor.zone = read_column(categories).zone
    return factor


def _from_text(array: Any) -> Categorical:
    codes, distinct = pd.factorize(array)
    return Categorical(codes, tuple(map(str.__str__, distinct.tolist())), is_text=True)


def _labels(categories: pd.Index[Any]) -> list[str]:
    if categories.dtype.kind in "fbM":
        value = read_column(categories)
        if isinstance(value, Numbers):
            return number_labels(value.values, value.kind, value.zone)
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
        return filled(seconds_of(pd.to_timedelta(present).to_numpy()), "seconds")
    if all_are(numbers.Real, decimal.Decimal, np.bool_):
        coarse = (kind for kind, dtype in PRECISIONS.items() if all_are(dtype))
        return filled(present, "integer" if all_are(numbers.Integral) else next(coarse, "real"))
    if types == {datetime.date}:
        return filled(present.astype("datetime64[D]").astype(np.int64), "date")
    if all_are(datetime.date, np.datetime64):
        moments = pd.to_datetime(present, utc=True).tz_convert(None).to_numpy()
        return replace(filled(seconds_of(moments), "datetime"), zone=_common_zone(present))
    if all_are(str, bytes, numbers.Real, decimal.Decimal, np.bool_):  # numbers among text are text, as in R
        codes, distinct = pd.factorize(array)
        return labelled(codes, [_label(item) for item in distinct], is_text=True)
    found = " and ".join(sorted(found.__name__ for found in types))
    if all_are(Hashable) and not any(issubclass(t, complex | np.complexfloating | slice) for t in types):
        return _from_hashables(array, found)
    raise ValueError(f"it holds values of type {found}, which are neither numbers nor text")


def _common_zone(moments: NDArray[Any]) -> Zone:
    """The zone of some datetimes, or UTC if they have several."""
    zones = {id(zone := getattr(moment, "tzinfo", None)): zone for moment in moments}
    first, *others = map(zone_state, zones.values())
    if all(other == first for other in others):
        return first
    if first is None or None in others:
        raise ValueError("some of its times have a time zone, and others have none")
    return "UTC"


def _from_hashables(array: NDArray[Any], type_name: str) -> Categorical:
    """Periods, intervals, times of day and the like, as levels in their own order if they have one."""
    try:
        codes, distinct = pd.factorize(array)
    except TypeError as error:  # as for a tuple that holds a list
        raise ValueError(f"its values cannot be levels: {error}") from None
    factor = Categorical(codes, tuple(map(_label, distinct)), is_text=True, object_type=type_name)
    if len(set(factor.levels)) < len(factor.levels):
        raise ValueError(f"it has values of type {type_name} that differ, but are written alike")
    factor.objects = dict(zip(factor.levels, distinct, strict=True))
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except (TypeError, ValueError):
        return factor
    return replace(
        factor.recoded([factor.levels[i] for i in order]), object_type=type_name, objects=factor.objects
    )


def _from_arrow(column: Any) -> Value:
    if hasattr(column, "as_py"):
        return read_column(column.as_py())
    type_name = str(getattr(column, "type", ""))  # a table has none
    # For a dictionary, to_pandas loses intervals, periods and time zones.
    if type_name.startswith(("dictionary<values=extension", "dictionary<values=timestamp")):
        coded = column.combine_chunks() if hasattr(column, "chunks") else column
        codes = coded.indices.cast("int64").fill_null(-1).to_numpy()
        return _from_categories(codes, pd.Index(coded.dictionary.to_pandas()), coded.type.ordered)
    value = read_column(column.to_pandas())
    if isinstance(value, Numbers) and type_name.startswith(("int", "uint")):
        return replace(value, kind="integer")  # a null has made floats of them
    return value


def _from_polars(series: Any) -> Value:
    import polars as pl

    dtype = series.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        kind: Kind = "logical" if dtype == pl.Boolean else "integer" if dtype.is_integer() else "real"
        coarse: dict[str, Kind] = {"Float16": "half", "Float32": "single"}  # by name: old Polars lacks one
        return Numbers(series.cast(pl.Float64).to_numpy(), coarse.get(str(dtype), kind))
    if dtype == pl.Datetime:
        return Numbers(seconds_of(series.to_numpy()), "datetime", zone=dtype.time_zone)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return _from_numpy(series.to_numpy())
    # Only an Enum has an order of its own: a Categorical's codes depend on what else was loaded.
    coded = series if dtype == pl.Enum else series.cast(pl.Enum(series.unique().drop_nulls().cast(pl.String)))
    codes = coded.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    factor = Categorical(codes, tuple(coded.dtype.categories), is_text=dtype != pl.Enum)
    return as_factor(factor) if dtype == pl.Categorical and len(factor.levels) <= MAX_LEVELS else factor
