"""What must be known of the columns and frames of pandas, Polars, PyArrow and Dask to read them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

# What PyArrow and Dask call the column in which they keep a pandas index that has no name.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def library(values: object) -> str:
    return type(values).__module__.partition(".")[0]


def is_dask(values: object) -> bool:
    return hasattr(type(values), "to_delayed")


def as_data(name: str, values: Any) -> Any:
    """An argument in memory, with only its columns of data, in a form that NumPy reads rightly.

    What only stands for data is refused.
    """
    if is_dask(values):
        from leapfit.arrays.dask_blocks import computed

        return computed(name, values)
    match library(values):
        case "polars":
            return _from_polars(name, values)
        case "pyarrow":
            return _from_arrow(name, values)
    return values


def check_dask_pairing(arguments: dict[str, Any]) -> None:
    if any(map(is_dask, arguments.values())):
        from leapfit.arrays.dask_blocks import check_pairing

        check_pairing(arguments)


def is_frame(values: object) -> bool:
    return getattr(values, "ndim", 2) == 2 and hasattr(values, "columns")


def labels_of(frame: Any) -> list[Any]:
    return list(frame.column_names if library(frame) == "pyarrow" else frame.columns)


def columns_of(frame: Any) -> list[Any]:
    if hasattr(frame, "items"):
        return [column for _, column in frame.items()]
    return [frame[part] if isinstance(part, str) else part for part in frame.columns]


def type_codes(frame: Any) -> list[str]:
    """NumPy's code for the type of each column."""
    heads = (column.head(1) if hasattr(column, "head") else column[:1] for column in columns_of(frame))
    return [np.asarray(head).dtype.char for head in heads]


def has_wide_integers(values: Any) -> bool:
    """Whether this is a Polars Series of 128-bit integers, which NumPy lacks."""
    return library(values) == "polars" and str(getattr(values, "dtype", "")) in ("Int128", "UInt128")


def _from_polars(name: str, values: Any) -> Any:
    if hasattr(values, "collect"):
        raise ValueError(f"{name} is a Polars LazyFrame: call its collect() first")
    if not hasattr(values, "shape"):
        raise ValueError(f"{name} is a Polars expression, which has no rows: pass frame.select({name})")
    if not is_frame(values):
        return values.cast(float) if has_wide_integers(values) else values
    wide = [column.cast(float) for column in values.get_columns() if has_wide_integers(column)]
    index = list(filter(UNNAMED_INDEX.fullmatch, values.columns))
    return values.with_columns(wide).drop(index) if wide or index else values


def _from_arrow(name: str, values: Any) -> Any:
    if not is_frame(values):
        return _decoded(values)
    names, index = values.column_names, _arrow_index(name, values)
    kept = [j for j, label in enumerate(names) if label not in index]
    return values.from_arrays([_decoded(values.column(j)) for j in kept], [names[j] for j in kept])


def _decoded(array: Any) -> Any:
    """An Arrow array without its dictionary, with which a chunked one gives NumPy some value for a null."""
    is_coded = hasattr(getattr(array, "type", None), "index_type")
    return array.cast(array.type.value_type) if is_coded else array


def _arrow_index(name: str, table: Any) -> set[str]:
    """The names of the columns in which an Arrow table keeps the index of the pandas frame that it was."""
    names = table.column_names
    unnamed = set(filter(UNNAMED_INDEX.fullmatch, names))
    metadata = table.schema.pandas_metadata or {"index_columns": (), "columns": ()}
    named = [label for label in metadata["index_columns"] if label in names and label not in unnamed]
    # The metadata outlive a selection, which may have asked for the index or only have left it in.
    if named and names != [column["field_name"] for column in metadata["columns"]]:
        raise ValueError(
            f"column {named[0]!r} of {name} was a pandas index, and may not be meant as data: "
            f"drop it, or keep it by passing {name}.replace_schema_metadata()"
        )
    return unnamed.union(named)
