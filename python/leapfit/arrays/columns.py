"""A model matrix described column by column, so that the core can read it without its being built."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray


class Column(NamedTuple):
    """The column whose entry i is ``values[i] * lookup[codes[i]]``. Either factor may be absent.

    The columns of one term share their `values` and `codes` arrays and differ in `lookup`.
    """

    values: NDArray[Any] | None = None
    codes: NDArray[np.int32] | None = None
    lookup: NDArray[np.float64] | None = None
    widened_from: str = "d"  # the type code of floats that came narrower, which loosens the rank rule

    @property
    def type_code(self) -> str:
        """NumPy's code for the type in which the values came."""
        if self.widened_from != "d" or self.values is None:
            return self.widened_from
        return self.values.dtype.char


class Columns(NamedTuple):
    """A matrix as a list of columns. The array layer takes one wherever it takes X."""

    columns: list[Column]
    n_rows: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.columns)

    def dense(self) -> NDArray[np.float64]:
        matrix = np.ones(self.shape, order="F")
        for out, (values, codes, lookup, _) in zip(matrix.T, self.columns, strict=True):
            if codes is not None and lookup is not None:
                lookup.take(codes, out=out)
            if values is not None:
                out *= values
        return matrix

    def map_rows(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> Columns:
        """Apply a function to each array with an entry per row. Arrays that were shared stay shared."""
        by_row = {id(array): array for column in self.columns for array in column[:2] if array is not None}
        mapped = {key: function(array) for key, array in by_row.items()}
        columns = [Column(mapped.get(id(c.values)), mapped.get(id(c.codes)), *c[2:]) for c in self.columns]
        return Columns(columns, len(function(np.broadcast_to(False, self.n_rows))))
