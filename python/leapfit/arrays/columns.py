"""A model matrix described column by column, so that the core can read it without its being built."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Column(NamedTuple):
    """The column whose entry i is ``values[i] * lookup[codes[i]]``. Either factor may be absent.

    The columns of one term share their `values` and `codes` arrays and differ in `lookup`.
    """

    values: NDArray[np.float64] | None = None
    codes: NDArray[np.int32] | None = None
    lookup: NDArray[np.float64] | None = None
    single_precision: bool = False  # the values came as float32, which loosens the rank rule


@dataclass(frozen=True, slots=True)
class Columns:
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
