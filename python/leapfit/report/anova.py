"""Tables of sums of squares, and the headings that R gives them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import Number, format_number
from leapfit.report.results import Result, number_frame
from leapfit.report.tables import NumberColumns, anova_cells, anova_table

if TYPE_CHECKING:
    import pandas as pd

PERFECT_FIT_NOTE = "Note: essentially perfect fit, so the tests measure only rounding error"


@dataclass(repr=False, eq=False)
class AnovaTable(Result):
    """An analysis of variance. Its numbers are in `table`, where a blank cell is NaN."""

    heading: Sequence[str]
    rows: Sequence[str]
    columns: NumberColumns
    notes: Sequence[str] = ()

    _stored_as = "anova"
    _missing = ""
    _digits = 5

    def _lines(self) -> list[str]:
        return [*self.heading, *anova_table(self.rows, self.columns, self._digits), *self._below()]

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.rows, self.columns)

    def _cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        return anova_cells(dict(zip(names, columns, strict=True)), self._digits).values()

    def _footer(self) -> Mapping[str, str]:
        return dict.fromkeys(self.notes, "")

    def _above(self) -> Sequence[str]:
        return self.heading

    def _below(self) -> Sequence[str]:
        return self.notes


@dataclass(repr=False, eq=False)
class AovTable(AnovaTable):
    """The sequential table in the shorter form of `summary(aov())`."""

    intercept: bool = True

    _stored_as = "aov"
    _digits = 4

    def _lines(self) -> list[str]:
        room = len("(Intercept)") if self.intercept else 0  # R leaves room for the row that it hides
        return [*anova_table([row.ljust(room) for row in self.rows], self.columns, self._digits), *self.notes]


@dataclass(repr=False, eq=False, kw_only=True)
class VarianceTable(AnovaTable):
    """The regression, error and total sums of squares in `table`, with `r_squared` and `adj_r_squared`."""

    r_squared: float
    adj_r_squared: float

    _stored_as = "variance_table"

    def _below(self) -> Sequence[str]:
        plain, adjusted = self._shares().values()
        return [f"R-squared: {plain},  adjusted R-squared: {adjusted}", *self.notes]

    def _footer(self) -> Mapping[str, str]:
        return {**self._shares(), **super()._footer()}

    def _shares(self) -> dict[str, str]:
        return r_squared_rows(self.r_squared, self.adj_r_squared)


def r_squared_rows(plain: float, adjusted: float) -> dict[str, str]:
    return {"R-squared": format_number(plain, 4), "Adjusted R-squared": format_number(adjusted, 4)}


def sequential_heading(response: str) -> list[str]:
    return ["Analysis of Variance Table", "", *_response(response)]


def marginal_heading(response: str, kind: int) -> list[str]:
    return [f"Anova Table (Type {'I' * kind} tests)", "", *_response(response)]


def variance_heading(response: str) -> list[str]:
    return ["Sums of Squares", "", *_response(response)]


def comparison_heading(formulas: Sequence[str]) -> list[str]:
    lines = ["Analysis of Variance Table", ""]
    width = len(str(len(formulas)))
    for number, formula in enumerate(formulas, 1):
        first, *rest = wrap_code(formula)
        lines += [f"Model {number:{width}}: {first}", *rest]
    return lines


def single_term_heading(formula: str, *, adding: bool) -> list[str]:
    return [f"Single term {'additions' if adding else 'deletions'}", "", "Model:", *wrap_code(formula)]


def missing_rows_note(count: int) -> list[str]:
    return [f"{count} observation{'s' * (count > 1)} deleted due to missingness"] if count else []


def lost_rows_note(had: int, has: int) -> list[str]:
    return [f"Note: using the {has} of {had} rows on which no candidate is missing"] if has < had else []


def not_nested_note(number: int) -> str:
    return f"Note: models {number - 1} and {number} are not nested, so there is no F test between them"


def _response(response: str) -> list[str]:
    return [f"Response: {line}" for line in wrap_code(response)]
