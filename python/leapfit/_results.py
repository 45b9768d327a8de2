"""The base of every result that prints as a table.

A result holds numbers, and lives with the code that computes it. Its text is made by a view in
`leapfit.report`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit._printing import printer
from leapfit._rformat.numbers import NumberColumns
from leapfit._stored import Stored

Decimals = int | Mapping[str, int] | None


class Result(Stored, ABC):
    """A result that prints as R prints it, and holds its numbers in `table`."""

    _view: ClassVar[str]  # the name of its view, for `printer`

    @cached_property
    def table(self) -> pd.DataFrame:
        """The numbers, under R's row and column names."""
        return self._frame()

    def __getitem__(self, column: str) -> pd.Series[Any]:
        return self.table[column]

    def formatted(self, decimals: Decimals = None) -> pd.DataFrame:
        """The table with its numbers as text, not escaped. `decimals` is as in `to_html`."""
        cells: pd.DataFrame = self._shown().formatted(self.table, decimals)
        return cells

    def to_html(self, decimals: Decimals = None) -> str:
        """The table as HTML, right-aligned, with every name escaped.

        Parameters
        ----------
        decimals : int or mapping of column name to int, optional
            The decimals of each cell. Counts stay whole, and a p-value too small for them is shown as a
            bound. By default numbers have the digits of the printed text, and only zero is shown as zero.
        """
        return str(printer("markup:html_table")(self._shown().exported(decimals)))

    def to_markdown(self, decimals: Decimals = None) -> str:
        """The table as Markdown, with every name escaped. pandas needs tabulate for it."""
        return str(printer("markup:markdown_table")(self._shown().exported(decimals)))

    def to_latex(self, decimals: Decimals = None) -> str:
        """The table as a booktabs tabular, with every name escaped. pandas needs Jinja2 for it."""
        return str(printer("markup:latex_table")(self._shown().exported(decimals)))

    @abstractmethod
    def _frame(self) -> pd.DataFrame: ...

    def __repr__(self) -> str:
        return "\n".join(self._shown().lines())

    def _repr_html_(self) -> str:
        return str(self._shown().notebook_html())

    def _shown(self) -> Any:
        return printer(self._view)(self)


@dataclass(repr=False, eq=False)
class Table(Result):
    """Any frame, with the exports of a result."""

    frame: pd.DataFrame

    _stored_as = "table"
    _view = "view:TableView"

    def _frame(self) -> pd.DataFrame:
        return self.frame


def as_table(frame: pd.DataFrame | pd.Series[Any]) -> Table:
    """Give a frame or Series, such as `vif` or `confint` returns, the exports that escape its names.

    pandas' own `to_markdown` and `to_latex` would read a name such as ``a|b`` or ``50%`` as markup.
    """
    if isinstance(frame, pd.Series):
        return Table(frame.to_frame("" if frame.name is None else frame.name))
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame or Series, not {type(frame).__name__}")
    return Table(frame.copy())


def number_frame(rows: Sequence[Any], columns: NumberColumns) -> pd.DataFrame:
    """A DataFrame of floats, with NaN for None."""
    values = np.array(list(columns.values()), float).reshape(len(columns), len(rows))
    return pd.DataFrame(values.T, name_index(rows), name_index(columns), copy=False)
