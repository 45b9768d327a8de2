"""What all printed results share: R's text as `str` and `repr`, a DataFrame, and exports made from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from leapfit._labels import name_index
from leapfit._stored import Stored
from leapfit.report.markup import html_block, html_table, latex_table, markdown_table
from leapfit.report.numbers import format_fixed
from leapfit.report.tables import NumberColumns

if TYPE_CHECKING:
    import pandas as pd

Decimals = int | Mapping[str, int] | None

_MAX_DECIMALS = 20
_NOTEBOOK_ROWS = 200
_COUNTS = frozenset({"Df", "Res.Df", "Resid. Df", "DF", "n"})


class Result(Stored, ABC):
    """A result that prints as R prints it, and holds its numbers in `table`.

    A subclass supplies `_lines` and `_frame`. Every other format is made from `formatted`.
    """

    _decimals: ClassVar[Mapping[str, int]] = {}  # by column, where not _usual_decimals
    _usual_decimals: ClassVar[int] = 3
    _missing: ClassVar[str] = "NA"

    @abstractmethod
    def _lines(self) -> list[str]: ...

    @abstractmethod
    def _frame(self) -> pd.DataFrame: ...

    def _above(self) -> Sequence[str]:
        """The lines that a notebook shows above the table."""
        return ()

    def _below(self) -> Sequence[str]:
        return ()

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    @cached_property
    def table(self) -> pd.DataFrame:
        """The numbers, under R's row and column names."""
        return self._frame()

    def __getitem__(self, column: str) -> pd.Series[Any]:
        return self.table[column]

    def formatted(self, decimals: Decimals = None) -> pd.DataFrame:
        """The table with its numbers as text, not escaped. `decimals` is as in `to_html`."""
        return self._formatted(self.table, decimals)

    def to_html(self, decimals: Decimals = None) -> str:
        """The table as HTML, right-aligned, with every name escaped.

        Parameters
        ----------
        decimals : int or mapping of column name to int, optional
            The decimals of each cell. Counts stay whole. Where none are given, a value other than a
            p-value is shown in scientific notation rather than as zero.
        """
        return html_table(self.formatted(decimals))

    def to_markdown(self, decimals: Decimals = None) -> str:
        """The table as Markdown, with every name escaped. pandas needs tabulate for it."""
        return markdown_table(self.formatted(decimals))

    def to_latex(self, decimals: Decimals = None) -> str:
        """The table as a booktabs tabular, with every name escaped. pandas needs Jinja2 for it."""
        return latex_table(self.formatted(decimals))

    def _repr_html_(self) -> str:
        table, below = self.table, list(self._below())
        if len(table) > _NOTEBOOK_ROWS:
            below.insert(0, f"The first {_NOTEBOOK_ROWS} of {len(table)} rows; all are in .table")
        return html_block(self._above(), [html_table(self._formatted(table[:_NOTEBOOK_ROWS], None))], below)

    def _formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        asked = _decimals_by_column(decimals, list(table.columns))
        cells = table.astype(object)
        for position, (name, column) in enumerate(table.items()):
            if column.dtype.kind != "f":
                continue
            name = str(name)
            usual = 0 if name in _COUNTS else self._decimals.get(name, self._usual_decimals)
            keep_small = name not in asked and not name.startswith(("Pr(", "Sig"))
            cells.iloc[:, position] = [
                _cell(x, asked.get(name, usual), keep_small) if x == x else self._missing for x in column
            ]
        return cells.astype(str)


@dataclass(repr=False, eq=False)
class Table(Result):
    """Any frame, with the exports of a result."""

    frame: pd.DataFrame

    _stored_as = "table"
    _usual_decimals = 4

    def _lines(self) -> list[str]:
        return [repr(self.frame)]

    def _frame(self) -> pd.DataFrame:
        return self.frame


def as_table(frame: pd.DataFrame | pd.Series[Any]) -> Table:
    """Give a frame or Series, such as `vif` or `confint` returns, the exports that escape its names.

    pandas' own `to_markdown` and `to_latex` would read a name such as ``a|b`` or ``50%`` as markup.
    """
    import pandas as pd

    if isinstance(frame, pd.Series):
        return Table(frame.to_frame("" if frame.name is None else frame.name))
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame or Series, not {type(frame).__name__}")
    return Table(frame.copy())


def _cell(x: float, decimals: int, keep_small: bool) -> str:
    if keep_small and x and not 0.5 * 10.0**-decimals < abs(x) < 1e15:
        return f"{x:.{max(decimals - 1, 1)}e}".replace("inf", "Inf")
    return format_fixed(x, decimals)


def _decimals_by_column(decimals: Decimals, columns: list[str]) -> Mapping[str, int]:
    if decimals is None:
        return {}
    if not isinstance(decimals, Mapping):
        decimals = {name: decimals for name in columns if name not in _COUNTS}
    for name, places in decimals.items():
        if name not in columns:
            raise ValueError(f"decimals names {name!r}, but the columns are {columns}")
        if not isinstance(places, Integral) or not 0 <= places <= _MAX_DECIMALS:
            raise ValueError(f"decimals must be a whole number from 0 to {_MAX_DECIMALS}, not {places!r}")
    return decimals


def number_frame(rows: Sequence[Any], columns: NumberColumns) -> pd.DataFrame:
    """A DataFrame of floats, with NaN for None."""
    import pandas as pd

    values = np.array(list(columns.values()), float).reshape(len(columns), len(rows))
    return pd.DataFrame(values.T, name_index(rows), name_index(columns), copy=False)
