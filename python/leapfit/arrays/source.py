"""The rows of a fit or a search, for whatever reads them again.

Large data are not copied, so a user can still write to them through a NumPy array that shares their memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from leapfit.arrays.inputs import Rows


class RowSource:
    """Rows that are checked each time they are read.

    `change_test` is None for rows that nobody else can write to.
    """

    def __init__(self, rows: Rows, change_test: ChangeTest | None = None) -> None:
        self._rows = rows
        self.change_test = change_test

    def read(self) -> Rows:
        """The rows, or an error if they have changed. The test costs a pass."""
        if (
            self.change_test is not None
            and self.change_test.summarize(self._rows) != self.change_test.expected
        ):
            raise ValueError(self.change_test.message)
        return self._rows


class ChangeTest(NamedTuple):
    """How to tell that rows have changed. `expected` is a by-product of the pass that first read them."""

    summarize: Callable[[Rows], object]
    expected: object
    message: str
