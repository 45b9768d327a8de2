"""Correlation matrices and descriptions of groups, printed as psych prints them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from leapfit._rformat.numbers import format_number, format_p_values, nan_as_missing, round_all
from leapfit.report.markup import html_block, html_paragraph, html_table
from leapfit.report.tables import number_table
from leapfit.report.view import View
from leapfit.stats.correlation import CorrelationMatrix
from leapfit.stats.description import GroupDescription

_P_HEADING = "Probability values (Entries above the diagonal are adjusted for multiple tests.) "


def _two_decimals(frame: pd.DataFrame, rows: Sequence[Any]) -> list[str]:
    columns = {str(name): round_all(nan_as_missing(column.tolist()), 2) for name, column in frame.items()}
    return number_table([str(row) for row in rows], columns)


class CorrelationMatrixView(View[CorrelationMatrix]):
    usual_decimals = 2

    def _both_p(self) -> pd.DataFrame:
        return self.result.p.where(np.tri(len(self.result.p), dtype=bool), self.result.p_adjusted)

    def lines(self) -> list[str]:
        names = list(self.result.r.index)
        counts = np.unique(self.result.n)
        r, n, p = (_two_decimals(table, names) for table in (self.result.r, self.result.n, self._both_p()))
        sizes = [f"[1] {format_number(counts[0])}"] if len(counts) == 1 else n
        return ["Correlation matrix ", *r, "Sample Size ", *sizes, _P_HEADING, *p]

    def notebook_html(self) -> str:
        r = html_table(self.result.formatted())
        p = html_table(self._both_p().map(lambda p: format_p_values([p], 2)[0]))
        return html_block(["Correlation matrix"], [r, html_paragraph([_P_HEADING]), p])


class GroupDescriptionView(View[GroupDescription]):
    usual_decimals = 2

    def lines(self) -> list[str]:
        lines = ["", " Descriptive statistics by group "]
        size = len(self.result.variables)
        for start in range(0, len(self.result.statistics), size):
            group = self.result.statistics.iloc[start : start + size].copy()
            group.insert(0, "vars", range(1, size + 1))
            if start:
                lines.append("-" * 60 + " ")
            for i, name in enumerate(self.result.by):
                lines.append(f"{name}: {group.index.get_level_values(i)[0]}")
            lines += _two_decimals(group, self.result.variables)
        return lines
