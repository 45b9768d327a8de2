"""Rows and columns are matched by position, so labels that say otherwise are refused."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from leapfit.arrays import containers
from leapfit.arrays.columns import Columns

Names: TypeAlias = "list[str] | None"


def is_pandas(values: object) -> bool:
    """Whether this is a pandas frame or Series, and so has row labels."""
    return hasattr(values, "iloc") and not containers.is_dask(values)


def column_labels(x: Any, n_columns: int = 0) -> Names:
    """The labels of a frame's columns. Where there must be several columns, a Series is a row of them."""
    if type(x) is np.ndarray or isinstance(x, Columns):
        return None
    if containers.is_frame(x):
        return list(
            map(str, containers.labels_of(x if containers.is_dask(x) else containers.as_data("X", x)))
        )
    return list(map(str, x.index)) if n_columns > 1 and is_pandas(x) else None


def as_names(labels: Names) -> Names:
    """The labels, unless they are only positions."""
    return None if labels is None or labels == _positions(len(labels)) else labels


def column_names(x: Any) -> Names:
    """The names of a frame's columns, unless they are only positions."""
    return as_names(column_labels(x))


def _positions(count: int) -> list[str]:
    return list(map(str, range(count)))


def refuse_other_names(argument: str, labels: Names, earlier: Names) -> None:
    """Check the `column_labels` of new rows against the names of the fitted ones."""
    if labels is None or labels == earlier:
        return
    positions = _positions(len(labels))
    earlier = earlier or positions
    if positions in (labels, earlier) and set(labels) != set(earlier):
        return  # one has names and the other has none
    for j, (label, expected) in enumerate(zip(labels, earlier, strict=False)):
        if label != expected:
            raise ValueError(
                f"column {j} of {argument} is {label!r}, but it was {expected!r} in the fitted rows: "
                "select the same columns, or pass .to_numpy() to match them by position"
            )


def refuse_other_order(argument: str, by_column: Any, names: Names) -> None:
    """Check a value for each column, which as a Series may be labelled with their names."""
    if names and is_pandas(by_column) and set(labels := list(map(str, by_column.index))) == set(names):
        refuse_other_names(argument, labels, names)


def column_positions(argument: str, chosen: Any, names: Names) -> Any:
    """Turn the names of a frame's columns into positions. A name of several levels is a tuple."""
    if not names or not np.iterable(chosen):
        return chosen
    items = [chosen] if isinstance(chosen, str) else list(chosen)
    if all(isinstance(item, bool | np.bool) for item in items):
        refuse_other_order(argument, chosen, names)
    for item in items:
        if isinstance(item, str | tuple) and names.count(str(item)) != 1:
            raise ValueError(f"{argument} has {item!r}, which does not name one column of X")
    return [names.index(str(item)) if isinstance(item, str | tuple) else item for item in items]


def refuse_other_labels(**arguments: Any) -> None:
    """Check that those arguments that have row labels have the same."""
    containers.check_dask_pairing(arguments)
    labelled = [(name, item.index) for name, item in arguments.items() if is_pandas(item)]
    for name, index in labelled[1:]:
        if not index.equals(labelled[0][1]):
            raise ValueError(
                f"{labelled[0][0]} and {name} have different row labels: align them, "
                "or pass .to_numpy() to match rows by position"
            )


def row_labels(*arguments: Any) -> Any:
    """The index of the first argument that has one, or None."""
    return next((item.index for item in arguments if is_pandas(item)), None)


def refuse_other_rows(argument: str, by_row: Any, fitted: Any) -> None:
    """Check a value for each fitted row against their `row_labels`, or without any against their numbers."""
    if not is_pandas(by_row):
        return
    index = by_row.index
    if fitted is None:
        are_numbers = index.dtype.kind in "iu" and np.array_equal(np.sort(index), np.arange(len(index)))
        agree = not are_numbers or index.is_monotonic_increasing
    else:
        agree = index.equals(fitted)
    if not agree:
        raise ValueError(
            f"{argument} and the fitted rows have different row labels: align them, "
            "or pass .to_numpy() to match rows by position"
        )


def with_row_labels(x: Any, n_columns: int) -> Any:
    """New rows for `refuse_other_labels`, or None for a Series that is one row, and labels its columns."""
    return None if n_columns > 1 and getattr(x, "ndim", 2) == 1 else x
