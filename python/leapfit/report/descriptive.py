"""Correlation matrices and descriptions of groups, printed as psych prints them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit._rformat.numbers import format_number, format_p_values, nan_as_missing, round_all
from leapfit.report.markup import html_block, html_paragraph, html_table
from leapfit.report.results import Result
from leapfit.report.tables import number_table

if TYPE_CHECKING:
    import pandas as pd

_P_HEADING = "Probability values (Entries above the diagonal are adjusted for multiple tests.) "


def _two_decimals(frame: pd.DataFrame, rows: Sequence[Any]) -> list[str]:
    columns = {str(name): round_all(nan_as_missing(column.tolist()), 2) for name, column in frame.items()}
    return number_table([str(row) for row in rows], columns)


@dataclass(repr=False, eq=False)
class CorrelationMatrix(Result):
    """The correlation of each pair of columns, and its test.

    Attributes
    ----------
    r, p, p_adjusted, n : DataFrame
        Symmetric: correlations, p-values before and after adjustment, and the rows that each pair has.
    """

    r: pd.DataFrame
    p: pd.DataFrame
    p_adjusted: pd.DataFrame
    n: pd.DataFrame

    _stored_as = "correlations"
    _usual_decimals = 2

    def _both_p(self) -> pd.DataFrame:
        return self.p.where(np.tri(len(self.p), dtype=bool), self.p_adjusted)

    def _lines(self) -> list[str]:
        names, counts = list(self.r.index), np.unique(self.n)
        return [
            "Correlation matrix ",
            *_two_decimals(self.r, names),
            "Sample Size ",
            *([f"[1] {format_number(counts[0])}"] if len(counts) == 1 else _two_decimals(self.n, names)),
            _P_HEADING,
            *_two_decimals(self._both_p(), names),
        ]

    def _frame(self) -> pd.DataFrame:
        return self.r

    def _repr_html_(self) -> str:
        r = html_table(self.formatted())
        p = html_table(self._both_p().map(lambda p: format_p_values([p], 2)[0]))
        return html_block(["Correlation matrix"], [r, html_paragraph([_P_HEADING]), p])


@dataclass(repr=False, eq=False)
class GroupDescription(Result):
    """Descriptive statistics in `table`: a row per group, or per group and variable if there are several."""

    statistics: pd.DataFrame
    variables: Sequence[str]
    by: Sequence[str]

    _stored_as = "description"
    _usual_decimals = 2

    def _lines(self) -> list[str]:
        lines = ["", " Descriptive statistics by group "]
        size = len(self.variables)
        for start in range(0, len(self.statistics), size):
            group = self.statistics.iloc[start : start + size].copy()
            group.insert(0, "vars", range(1, size + 1))
            if start:
                lines.append("-" * 60 + " ")
            lines += [f"{name}: {group.index.get_level_values(i)[0]}" for i, name in enumerate(self.by)]
            lines += _two_decimals(group, self.variables)
        return lines

    def _frame(self) -> pd.DataFrame:
        return self.statistics
