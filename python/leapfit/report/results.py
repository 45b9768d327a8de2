"""What all printed results share: R's text as `str` and `repr`, a DataFrame, and exports made from it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from leapfit._labels import name_index
from leapfit._rformat.numbers import (
    Number,
    format_column,
    format_fixed,
    format_number,
    format_p_values,
    nan_as_missing,
    nonzero_text,
)
from leapfit._stored import Stored
from leapfit.report.markup import html_block, html_table, latex_table, markdown_table
from leapfit.report.tables import NumberColumns

if TYPE_CHECKING:
    import pandas as pd

Decimals = int | Mapping[str, int] | None

_MAX_DECIMALS = 20
_NOTEBOOK_ROWS = 200
_COUNTS = frozenset({"Df", "Res.Df", "Resid. Df", "DF", "n"})
_P_VALUES = ("Pr(>F)", "Pr(>|t|)", "Sig", "Sig.", "p-value")
_DIGITS = 4  # of a p-value, and of a value that the text rounds away
_LARGEST_FIXED = 1e15


class Result(Stored, ABC):
    """A result that prints as R prints it, and holds its numbers in `table`.

    A subclass supplies `_lines` and `_frame`. Every other format is made from `formatted`, whose numbers have
    the digits of the text: set `_digits` or `_usual_decimals` to match it, or supply `_cells`.
    """

    _digits: ClassVar[int] = 7  # significant ones
    _usual_decimals: ClassVar[int | None] = None  # in their place, where the text has fixed decimals
    _decimals: ClassVar[Mapping[str, int]] = {}  # by column, where not _usual_decimals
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

    def _footer(self) -> Mapping[str, str]:
        """The rows that an export adds under the table: each a label, and a value for the first column."""
        return {}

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
            The decimals of each cell. Counts stay whole, and a p-value too small for them is shown as a
            bound. By default numbers have the digits of the printed text, and only zero is shown as zero.
        """
        return html_table(self._exported(decimals))

    def to_markdown(self, decimals: Decimals = None) -> str:
        """The table as Markdown, with every name escaped. pandas needs tabulate for it."""
        return markdown_table(self._exported(decimals))

    def to_latex(self, decimals: Decimals = None) -> str:
        """The table as a booktabs tabular, with every name escaped. pandas needs Jinja2 for it."""
        return latex_table(self._exported(decimals))

    def _repr_html_(self) -> str:
        table, below = self.table, list(self._below())
        if len(table) > _NOTEBOOK_ROWS:
            below.insert(0, f"The first {_NOTEBOOK_ROWS} of {len(table)} rows; all are in .table")
        return html_block(self._above(), [html_table(self._formatted(table[:_NOTEBOOK_ROWS], None))], below)

    def _exported(self, decimals: Decimals) -> pd.DataFrame:
        import pandas as pd

        cells = self.formatted(decimals)
        if not (footer := self._footer()):
            return cells
        rows = [[value, *[""] * (cells.shape[1] - 1)] for value in footer.values()]
        labels = pd.Index(list(footer), name=cells.index.name)
        return pd.concat([cells, pd.DataFrame(rows, labels, cells.columns)])

    def _cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        """These columns of the table as text. What it gives for a missing value is not used."""
        return map(self._column_cells, names, columns)

    def _column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name in _P_VALUES:
            return format_p_values(values, _DIGITS)
        decimals = self._decimals.get(name, self._usual_decimals)
        if decimals is None:
            return format_column(values, self._digits)
        return [_fixed_cell(x, decimals) for x in values]

    def _formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        asked = _decimals_by_column(decimals, list(table.columns))
        positions = [j for j, dtype in enumerate(table.dtypes) if dtype.kind == "f"]
        names = [table.columns[j] for j in positions]
        numbers = [
            nan_as_missing(table.iloc[:, j].to_numpy(float, na_value=np.nan).tolist()) for j in positions
        ]
        cells = table.astype(object)
        for j, name, values, usual in zip(
            positions, names, numbers, self._cells(names, numbers), strict=True
        ):
            if name in asked:
                texts = [_asked_cell(x, asked[name], name in _P_VALUES) for x in values]
            else:
                texts = [_shown_cell(x, text, name in _COUNTS) for x, text in zip(values, usual, strict=True)]
            cells.iloc[:, j] = [
                self._missing if x is None else text for x, text in zip(values, texts, strict=True)
            ]
        return cells.astype(str)


@dataclass(repr=False, eq=False)
class Table(Result):
    """Any frame, with the exports of a result."""

    frame: pd.DataFrame

    _stored_as = "table"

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


def _fixed_cell(x: Number, decimals: int) -> str:
    """With these decimals, unless they would leave fewer than two significant digits."""
    if x and not 10.0 ** (1 - decimals) <= abs(x) < _LARGEST_FIXED:
        return format_number(x, _DIGITS)
    return format_fixed(x, decimals)


def _shown_cell(x: Number, text: str, is_count: bool) -> str:
    """The text's own cell, unless that rounds a value to zero or a count to a power of ten."""
    if is_count and x is not None and x.is_integer():
        return format_fixed(x, 0)
    return text if text.startswith("<") else nonzero_text(x, text.strip())


def _asked_cell(x: Number, decimals: int, is_p_value: bool) -> str:
    text = format_fixed(x, decimals)
    if is_p_value and x is not None and float(text) == 0:
        return "< " + format_fixed(10.0**-decimals, decimals)
    return text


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
