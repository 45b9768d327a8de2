"""The data of a model or a search, for whatever reads them again. See `leapfit.arrays.source`."""

from __future__ import annotations

import numpy as np

from leapfit.arrays.columns import Columns
from leapfit.arrays.inputs import Rows
from leapfit.arrays.source import RowSource
from leapfit.formula import Design, Sample


class DesignSource:
    """A design and its rows, which are checked each time they are read."""

    def __init__(self, design: Design, rows: RowSource) -> None:
        self._design = design
        self._rows = rows

    def rows(self) -> Rows:
        """The columns, target and weights that were fitted."""
        return self._rows.read()

    def columns(self) -> Columns:
        """The model matrix without the intercept."""
        self.rows()
        return self._design.columns

    def design(self) -> Design:
        """The design, for a caller that will make other columns from its frame, or store the frame.

        The test of the rows misses a change behind a copy or a product, so those are made again and compared.
        """
        design = self._design
        target = self.rows().y
        old = design.sample
        sample = Sample(old.dataset, old.extras, old.rows, old.n_missing, old.codings, assumed_complete=True)
        again = Design(design.formula, sample)
        pairs = [(target, again.target), *zip(_arrays(design), _arrays(again), strict=True)]
        if not all(then is now or np.array_equal(then, now) for then, now in pairs):
            raise ValueError("a column has changed since it was read: fit or search the data again")
        return design


def _arrays(design: Design) -> list[np.ndarray]:
    """The distinct arrays of numbers in a design's columns. The codes of a factor are always a copy."""
    arrays = (column.values for column in design.columns.columns)
    return list({id(array): array for array in arrays if array is not None}.values())
