"""Tables of sums of squares, as R prints them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from leapfit._rformat.numbers import Number, format_number
from leapfit.inference.anova_table import AnovaTable, AovTable, VarianceTable
from leapfit.report.tables import anova_cells, anova_table
from leapfit.report.view import View

A = TypeVar("A", bound=AnovaTable)


class AnovaTableView(View[A]):
    missing = ""
    digits = 5

    def lines(self) -> list[str]:
        return [*self.above(), *anova_table(self._rows(), self.result.columns, self.digits), *self.below()]

    def _rows(self) -> Sequence[str]:
        return self.result.rows

    def cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        return anova_cells(dict(zip(names, columns, strict=True)), self.digits).values()

    def above(self) -> Sequence[str]:
        return self.result.heading

    def notes(self) -> Sequence[str]:
        return self.result.notes


class AovTableView(AnovaTableView[AovTable]):
    digits = 4

    def _rows(self) -> Sequence[str]:
        room = len("(Intercept)") if self.result.intercept else 0  # R leaves room for the row that it hides
        return [row.ljust(room) for row in self.result.rows]


class VarianceTableView(AnovaTableView[VarianceTable]):
    def below(self) -> Sequence[str]:
        plain, adjusted = self._shares().values()
        return [f"R-squared: {plain},  adjusted R-squared: {adjusted}", *self.result.notes]

    def footer(self) -> Mapping[str, str]:
        return {**self._shares(), **super().footer()}

    def _shares(self) -> dict[str, str]:
        return r_squared_rows(self.result.r_squared, self.result.adj_r_squared)


def r_squared_rows(plain: float, adjusted: float) -> dict[str, str]:
    return {"R-squared": format_number(plain, 4), "Adjusted R-squared": format_number(adjusted, 4)}
