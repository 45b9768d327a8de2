"""Tables of sums of squares, and the headings and notes that R gives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from leapfit._results import Result, number_frame
from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import NumberColumns, format_number
from leapfit.arrays.covariance import CLASSICAL, Covariance

PERFECT_FIT_NOTE = "Note: essentially perfect fit, so the tests measure only rounding error"
SINGULAR_NOTE = "Note: F is NaN where the covariance is singular, as with too few clusters"


@dataclass(repr=False, eq=False)
class AnovaTable(Result):
    """An analysis of variance. Its numbers are in `table`, where a blank cell is NaN."""

    heading: Sequence[str]
    rows: Sequence[str]
    columns: NumberColumns
    notes: Sequence[str] = ()

    _stored_as = "anova"
    _view = "anova:AnovaTableView"

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.rows, self.columns)


@dataclass(repr=False, eq=False)
class AovTable(AnovaTable):
    """The sequential table in the shorter form of `summary(aov())`."""

    intercept: bool = True

    _stored_as = "aov"
    _view = "anova:AovTableView"


@dataclass(repr=False, eq=False, kw_only=True)
class VarianceTable(AnovaTable):
    """The regression, error and total sums of squares in `table`, with `r_squared` and `adj_r_squared`."""

    r_squared: float
    adj_r_squared: float

    _stored_as = "variance_table"
    _view = "anova:VarianceTableView"


def comparison_heading(formulas: Sequence[str], title: str = "Analysis of Variance Table") -> list[str]:
    lines = [title, ""]
    width = len(str(len(formulas)))
    for number, formula in enumerate(formulas, 1):
        first, *rest = wrap_code(formula)
        lines += [f"Model {number:{width}}: {first}", *rest]
    return lines


def single_term_heading(formula: str, *, adding: bool) -> list[str]:
    return [f"Single term {'additions' if adding else 'deletions'}", "", "Model:", *wrap_code(formula)]


def errors_note(label: str, df: float) -> list[str]:
    """Which standard errors were used, unless they are classical."""
    return [] if label == CLASSICAL else [f"Standard errors: {label}; tests on {format_number(df)} DF"]


def covariance_note(covariance: Covariance) -> list[str]:
    return errors_note(covariance.label, covariance.df)


def missing_rows_note(count: int) -> list[str]:
    return [f"{count} observation{'s' * (count > 1)} deleted due to missingness"] if count else []


def lost_rows_note(had: int, has: int) -> list[str]:
    return [f"Note: using the {has} of {had} rows on which no candidate is missing"] if has < had else []


def not_nested_note(number: int) -> str:
    return f"Note: models {number - 1} and {number} are not nested, so there is no F test between them"


def response_heading(title: str, response: str) -> list[str]:
    return [title, "", *(f"Response: {line}" for line in wrap_code(response))]
