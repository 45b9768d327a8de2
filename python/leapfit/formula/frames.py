"""A snapshot of the user's data, whose columns are read on first use and then never change."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leapfit.arrays.containers import UNNAMED_INDEX, as_data, check_dask_pairing, is_dask
from leapfit.arrays.inputs import BLOCK_CELLS
from leapfit.formula.hints import column_hint
from leapfit.formula.reading import is_scalar, read_column
from leapfit.formula.values import Categorical, Mask, Numbers, Positions, Value

_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_SMALL_CELLS = 1_000_000  # data of this size are simply copied
_BLOCK_KINDS: dict[Any, Any] = {np.dtype(np.float64): "real", np.dtype(np.int64): "integer"}
_TWO_LEVELS = (
    "; its columns are a MultiIndex, so give them plain names, as with "
    "data.columns = ['_'.join(filter(None, key)) for key in data.columns]"
)


class Frame:
    """Named columns of equal length.

    Attributes
    ----------
    names : sequence of str
    hidden : sequence of str
        Columns that hold a stored index, which a dot leaves out. Their positions follow those of `names`.
    n_rows : int
    index : pandas.Index or None
        The row labels, if the data had any.
    is_partial : bool
        Whether these are only the columns that a pickled model kept.
    """

    def __init__(
        self,
        names: Sequence[str],
        n_rows: int,
        index: pd.Index[Any] | None,
        read: Callable[[int], Value],
        *,
        is_partial: bool = False,
        hidden: Sequence[str] = (),
        advice: str = "",
    ) -> None:
        self.names, self.n_rows, self.index, self.is_partial = names, n_rows, index, is_partial
        self.hidden, self._read, self._advice = hidden, read, advice
        self._positions = {name: j for j, name in enumerate([*names, *hidden])}
        self._values: dict[str, Value] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    @cached_property
    def labels(self) -> pd.Index[Any]:
        return pd.RangeIndex(self.n_rows) if self.index is None else self.index

    def label(self, row: int) -> str:
        """A row's label, for a message."""
        return repr(self.labels[row : row + 1].tolist()[0])

    def column(self, name: str) -> Value:
        value = self._values.get(name)
        if value is None:
            if name not in self._positions:
                raise self.unknown(name)
            if len(self._positions) < len(self.names) + len(self.hidden) and self.names.count(name) > 1:
                raise ValueError(f"the data have {self.names.count(name)} columns named {name!r}")
            try:
                value = self._values[name] = self._read(self._positions[name])
            except (ValueError, OverflowError) as error:
                raise ValueError(f"column {name!r} cannot be used: {error}") from None
        return value

    def unknown(self, name: str, others: Iterable[str] = ()) -> ValueError:
        """The error for a name that is no column."""
        if self.is_partial:
            return ValueError(
                f"{name!r} is not among the columns that this model kept when it was pickled; pass data="
            )
        hint = self._advice or column_hint(name, self.names, others)
        if self.index is not None and name in self.index.names:
            hint = "; it is in the index, which reset_index() turns into a column"
        return ValueError(f"the data have no column {name!r}{hint}")


def read_vector(
    vector: Any, argument: str, index: pd.Index[Any] | None, n_rows: int, needed: Mask | None = None
) -> Value:
    """A private copy of a value for each row, from outside the frame.

    A Series is matched to `index` by label, and may lack the labels of rows that are not `needed`. Positions
    without an index have their numbers as labels, as they do in a fit's results.
    """
    try:
        return copied(_aligned(vector, index, n_rows, needed))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{argument} cannot be used: {error}") from None


def copied(value: Value) -> Value:
    if isinstance(value, Categorical):
        return replace(value, codes=value.codes.astype(np.int32))
    return replace(value, values=value.values.copy())


def _aligned(vector: Any, index: pd.Index[Any] | None, n_rows: int, needed: Mask | None = None) -> Value:
    if is_dask(vector):
        vector = vector.compute()  # for its labels, since its rows may come in any order
    value = read_column(vector)
    is_labelled = isinstance(vector, pd.Series | pd.DataFrame)
    if is_labelled and index is None:
        index = _row_numbers(vector.index, n_rows)
    if index is None or not is_labelled or vector.index.equals(index):
        if len(value) != n_rows:
            raise ValueError(f"its length is {len(value):,}, but the data have {n_rows:,} rows")
        return value
    rows: Positions = np.full(n_rows, -1)
    if vector.index.is_unique and vector.index.nlevels == index.nlevels:
        rows = vector.index.get_indexer(index)
    elif needed is not None and vector.index.equals(index[needed]):  # as a fit's results by row have
        rows[needed] = np.arange(len(value))
    absent = rows < 0
    if (n_rows and absent.all()) or (absent if needed is None else absent & needed).any():
        raise ValueError("its index does not match the data's; to match by position, pass its .to_numpy()")
    value = value.take(rows)
    if isinstance(value, Categorical):
        value.codes[absent] = -1
        return value
    value.values[absent] = np.nan
    return replace(value, finite=False)


def _row_numbers(labels: pd.Index[Any], n_rows: int) -> pd.Index[Any] | None:
    """The index by which to match a Series to data that have none, or None to match it by position."""
    if labels.dtype.kind not in "iu" or labels.empty or labels.min() < 0 or labels.max() >= n_rows:
        return None
    if len(labels) < n_rows:
        return pd.RangeIndex(n_rows)
    if labels.is_unique and not labels.is_monotonic_increasing:
        raise ValueError(
            "its index has the row numbers in another order, and the data have no index; pass its "
            ".sort_index() to match by number, or its .to_numpy() to match by position"
        )
    return None


def open_frame(data: Any, wanted: Sequence[str] = (), argument: str = "data") -> Frame:
    """Take a snapshot of a pandas, Polars or PyArrow frame, or of a dict of columns.

    A dict may hold vectors of several lengths. Those that are `wanted` decide the rows.
    """
    if isinstance(data, Frame):
        return data
    if isinstance(data, pd.DataFrame):
        return _open_pandas(data, wanted)
    if isinstance(data, Mapping):
        return _open_mapping(data, wanted)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _open_mapping({name: data[name] for name in data.dtype.names}, wanted)
    if is_dask(data):
        raise TypeError(
            f"{argument} is a Dask collection, and a formula needs its data in memory. Call its compute() "
            "first, or give its columns to ols, which reads them in parts"
        )
    return _open_other(data, wanted, argument)


def _owned(value: Value, n_columns: int, wanted: Sequence[str]) -> Value:
    """A column of a frame that cannot be written to, except through a NumPy array that shares its memory.

    Small data are copied for that reason. Large numbers are not: the fit keeps a checksum of them.
    """
    n_used = n_columns if "." in wanted else min(n_columns, len(wanted))
    return copied(value) if isinstance(value, Categorical) or len(value) * n_used <= _SMALL_CELLS else value


def _open_pandas(data: pd.DataFrame, wanted: Sequence[str]) -> Frame:
    keys, index = data.columns, data.index
    has_levels = isinstance(keys, pd.MultiIndex)
    names = list(map(_name_of_levels if has_levels else str, keys.tolist()))
    advice = _TWO_LEVELS if has_levels else ""
    n_rows = len(index)
    cells = n_rows * len(names)
    # pandas takes longer to hand over the columns of a small frame one by one than the fit takes.
    if cells <= BLOCK_CELLS:
        kinds: list[Any] = list(map(_BLOCK_KINDS.get, data.dtypes.values))
        if all(kinds):
            block = np.array(data.to_numpy(np.float64).T, order="C")
            finite = bool(np.isfinite(block).all())
            return Frame(names, n_rows, index, lambda j: Numbers(block[j], kinds[j], finite), advice=advice)
    # From pandas 3 a shallow copy is enough: a write to either frame copies the column first.
    snapshot = data.copy(deep=cells <= _SMALL_CELLS and not _COPY_ON_WRITE)
    by_name = keys.is_unique and keys.inferred_type == "string"

    def read(j: int) -> Value:
        value = read_column(snapshot[names[j]] if by_name else snapshot.iloc[:, j])
        return _owned(value, len(names), wanted) if _COPY_ON_WRITE else copied(value)

    return Frame(names, n_rows, index, read, advice=advice)


def _name_of_levels(key: Any) -> str:
    """As in pandas, the column ("y", "") answers to "y"."""
    return str(key[0] if all(level == "" for level in key[1:]) else key)


def _open_mapping(data: Mapping[Any, Any], wanted: Sequence[str]) -> Frame:
    names = list(map(str, data))
    columns = [as_data(f"column {name!r}", c) if is_dask(c) else c for name, c in data.items()]
    check_dask_pairing({name: c for name, c in zip(names, data.values(), strict=True) if is_dask(c)})
    vectors = {
        name: c for name, c in zip(names, columns, strict=True) if hasattr(c, "__len__") and not is_scalar(c)
    }
    deciding = [vectors[name] for name in wanted if name in vectors]
    if not deciding or "." in wanted:
        deciding += vectors.values()
    n_rows = len(deciding[0]) if deciding else min(len(columns), 1)
    index = next((c.index for c in deciding if isinstance(c, pd.Series) and len(c) == n_rows), None)
    if n_rows * len(names) <= _SMALL_CELLS:
        columns = [c.copy() if isinstance(c, np.ndarray | pd.Series | list) else c for c in columns]

    def read(j: int) -> Value:
        if is_scalar(columns[j]):
            return read_column(columns[j]).take(np.zeros(n_rows, np.intp))
        return copied(_aligned(columns[j], index, n_rows))

    return Frame(names, n_rows, index, read)


def _open_other(data: Any, wanted: Sequence[str], argument: str) -> Frame:
    import narwhals as nw

    if type(data).__module__.startswith("pyarrow") and hasattr(data, "column_names"):
        # Read directly, because narwhals takes no record batch and no repeated name, even an unused one.
        names, n_rows, column = data.column_names, data.num_rows, data.column
        index_columns = (data.schema.pandas_metadata or {}).get("index_columns", [])
    else:
        frame = nw.from_native(data, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            advice = "; call its collect() first" if isinstance(frame, nw.LazyFrame) else ""
            raise TypeError(
                f"{argument} must be a data frame or a dict of columns, not {type(data).__name__}{advice}"
            )
        snapshot = frame.clone()
        names, n_rows = snapshot.columns, len(snapshot)
        index_columns = []

        def column(j: int) -> Any:
            return snapshot.get_column(names[j])

    is_hidden = [name in index_columns or bool(UNNAMED_INDEX.fullmatch(name)) for name in names]
    order = sorted(range(len(names)), key=is_hidden.__getitem__)
    ordered, n_shown = [names[j] for j in order], is_hidden.count(False)

    def read(j: int) -> Value:
        return _owned(read_column(column(order[j])), len(names), wanted)

    return Frame(ordered[:n_shown], n_rows, None, read, hidden=ordered[n_shown:])
