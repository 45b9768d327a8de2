"""What the views of all results share: numbers as text, with the digits that R prints."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from numbers import Integral
from typing import ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from leapfit._results import Decimals, Result, Table
from leapfit._rformat.numbers import (
    Number,
    format_column,
    format_fixed,
    format_number,
    format_p_values,
    nan_as_missing,
    nonzero_text,
)
from leapfit.report.markup import html_block, html_table

R = TypeVar("R", bound=Result)

_MAX_DECIMALS = 20
_NOTEBOOK_ROWS = 200
_COUNTS = frozenset({"Df", "Res.Df", "Resid. Df", "DF", "n"})
_P_VALUES = ("Pr(>F)", "Pr(>|t|)", "Sig", "Sig.", "p-value", "p_value")
_DIGITS = 4  # of a p-value, and of a value that the text rounds away
_LARGEST_FIXED = 1e15


class View(ABC, Generic[R]):
    """How one class of result is shown.

    A subclass supplies `lines`, which is R's text. Every other format is made from `formatted`, whose numbers
    have the digits of the text: set `digits` or `usual_decimals` to match it, or supply `cells`.
    """

    digits: ClassVar[int] = 7  # significant ones
    usual_decimals: ClassVar[int | None] = None  # in their place, where the text has fixed decimals
    column_decimals: ClassVar[Mapping[str, int]] = {}  # by column, where not usual_decimals
    missing: ClassVar[str] = "NA"

    def __init__(self, result: R) -> None:
        self.result = result

    @abstractmethod
    def lines(self) -> list[str]: ...

    def above(self) -> Sequence[str]:
        """The lines that a notebook shows above the table."""
        return ()

    def below(self) -> Sequence[str]:
        return self.notes()

    def notes(self) -> Sequence[str]:
        """The warnings that every format must carry."""
        return ()

    def footer(self) -> Mapping[str, str]:
        """The rows that an export adds under the table: each a label, and a value for the first column."""
        return dict.fromkeys(self.notes(), "")

    def notebook_html(self) -> str:
        table, below = self.result.table, list(self.below())
        if len(table) > _NOTEBOOK_ROWS:
            below.insert(0, f"The first {_NOTEBOOK_ROWS} of {len(table)} rows; all are in .table")
        return html_block(self.above(), [html_table(self.formatted(table[:_NOTEBOOK_ROWS], None))], below)

    def exported(self, decimals: Decimals) -> pd.DataFrame:
        """The formatted table, with the footer as its last rows."""
        cells = self.result.formatted(decimals)
        if not (footer := self.footer()):
            return cells
        rows = [[value, *[""] * (cells.shape[1] - 1)] for value in footer.values()]
        labels = pd.Index(list(footer), name=cells.index.name)
        return pd.concat([cells, pd.DataFrame(rows, labels, cells.columns)])

    def cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        """These columns of the table as text. What it gives for a missing value is not used."""
        return map(self.column_cells, names, columns)

    def column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name in _P_VALUES:
            return format_p_values(values, _DIGITS)
        decimals = self.column_decimals.get(name, self.usual_decimals)
        if decimals is None:
            return format_column(values, self.digits)
        return [_fixed_cell(x, decimals) for x in values]

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        asked = decimals_by_column(decimals, list(table.columns))
        positions = [j for j, dtype in enumerate(table.dtypes) if dtype.kind == "f"]
        names = [table.columns[j] for j in positions]
        numbers = [
            nan_as_missing(table.iloc[:, j].to_numpy(float, na_value=np.nan).tolist()) for j in positions
        ]
        cells = table.astype(object)
        for j, name, values, usual in zip(positions, names, numbers, self.cells(names, numbers), strict=True):
            if name in asked:
                texts = [_asked_cell(x, asked[name], name in _P_VALUES) for x in values]
            else:
                texts = [_shown_cell(x, text, name in _COUNTS) for x, text in zip(values, usual, strict=True)]
            cells.iloc[:, j] = [
                self.missing if x is None else text for x, text in zip(values, texts, strict=True)
            ]
        return cells.astype(str)


class TableView(View[Table]):
    def lines(self) -> list[str]:
        return [repr(self.result.frame)]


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


def decimals_by_column(
    decimals: Decimals, columns: list[str], counts: Container[str] = _COUNTS
) -> Mapping[str, int]:
    if decimals is None:
        return {}
    if not isinstance(decimals, Mapping):
        decimals = {name: decimals for name in columns if name not in counts}
    for name, places in decimals.items():
        if name not in columns:
            raise ValueError(f"decimals names {name!r}, but the columns are {columns}")
        if not isinstance(places, Integral) or not 0 <= places <= _MAX_DECIMALS:
            raise ValueError(f"decimals must be a whole number from 0 to {_MAX_DECIMALS}, not {places!r}")
    return decimals
