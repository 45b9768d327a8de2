"""A fit and its summary, as R prints them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import (
    Number,
    format_column,
    format_general,
    format_number,
    format_p_values,
    nan_as_missing,
    zap_small,
)
from leapfit.report.anova import PERFECT_FIT_NOTE, missing_rows_note, r_squared_rows
from leapfit.report.layout import named_vector, visible
from leapfit.report.markup import html_block, html_table
from leapfit.report.results import Result, number_frame
from leapfit.report.tables import coefficient_cells, coefficient_table

if TYPE_CHECKING:
    import pandas as pd

    from leapfit.model import FormulaFit

COEFFICIENT_COLUMNS = ("Estimate", "Std. Error", "t value", "Pr(>|t|)")
QUARTILE_NAMES = ("Min", "1Q", "Median", "3Q", "Max")


def _call_lines(call: str) -> list[str]:
    return ["", "Call:", *wrap_code(call), ""]


def model_text(model: FormulaFit) -> str:
    """The call and the coefficients: R's `print` of an "lm"."""
    names, cells = _coefficient_cells(model)
    body = ["Coefficients:", *named_vector(names, cells, gap=2)] if names else ["No coefficients"]
    return "\n".join([*_call_lines(model.call), *body, ""])


def model_html(model: FormulaFit) -> str:
    """The same as `model_text`, for a notebook."""
    import pandas as pd

    names, cells = _coefficient_cells(model)
    return html_block([model.call], [html_table(pd.DataFrame({"Estimate": cells}, index=names))])


def _coefficient_cells(model: FormulaFit) -> tuple[list[str], list[str]]:
    coef = model.coef
    return list(coef.index), format_column(nan_as_missing(coef.tolist()), 4)


class _Coefficients(Result):
    """A result whose table has the four `COEFFICIENT_COLUMNS`."""

    def _cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        if tuple(names) != COEFFICIENT_COLUMNS:  # the caller has edited the table
            return super()._cells(names, columns)
        return coefficient_cells(dict(zip(names, columns, strict=True)), self._digits).values()


@dataclass(repr=False, eq=False)
class CoefficientTest(_Coefficients):
    """The result of `coeftest`, whose `table` has estimates, standard errors, t values and p-values."""

    names: Sequence[str]
    columns: dict[str, list[Number]]

    _stored_as = "coefficient_test"
    _digits = 5

    def _lines(self) -> list[str]:
        table = (
            coefficient_table(self.names, self.columns, self._digits) if self.names else ["No Coefficients"]
        )
        return ["", *self._above(), "", *table, ""]

    def _above(self) -> list[str]:
        return ["t test of coefficients:"]

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.names, self.columns)


@dataclass(repr=False, eq=False, kw_only=True)
class Summary(_Coefficients):
    """R's summary of a linear model.

    Attributes
    ----------
    table, coefficients : DataFrame
        Estimates, standard errors, t values and p-values, with a row of NaN for an aliased column.
    residual_names, residual_values : sequence
        The quartiles of the weighted residuals, or each of them if there are at most five degrees of freedom.
    sigma, df_residual, df_model, r_squared, adj_r_squared, f_statistic, f_p_value
        The F test is on `df_model` and `df_residual` degrees of freedom.
    n_missing : int
        The rows dropped for a missing value.
    r_would_drop : list of str
        The columns that R would have called aliased, but which the data determine.
    """

    call: str
    names: Sequence[str]
    coef: NDArray[np.float64]
    std_err: NDArray[np.float64]
    t_values: NDArray[np.float64]
    p_values: NDArray[np.float64]
    aliased: NDArray[np.bool_]
    residual_names: Sequence[str]
    residual_values: Sequence[float]
    weighted: bool
    sigma: float
    nobs: int
    df_residual: int
    df_model: int
    r_squared: float
    adj_r_squared: float
    f_statistic: float
    f_p_value: float
    n_missing: int
    r_would_drop: Sequence[str]
    perfect_fit: bool

    _stored_as = "summary"
    _digits = 4

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.table

    def _columns(self) -> dict[str, list[Number]]:
        columns = [values.tolist() for values in (self.coef, self.std_err, self.t_values, self.p_values)]
        for row in self.aliased.nonzero()[0]:
            for column in columns:
                column[row] = None
        return dict(zip(COEFFICIENT_COLUMNS, columns, strict=True))

    def _lines(self) -> list[str]:
        heading = "Weighted Residuals:" if self.weighted else "Residuals:"
        body = [heading, *self._residual_lines(), "", *self._coefficient_lines()]
        return [*_call_lines(self.call), *body, "", *self._fit_lines(), *self._notes(), ""]

    def _residual_lines(self) -> list[str]:
        if self.df_residual == 0:
            return [f"ALL {self.nobs} residuals are 0: no residual degrees of freedom!"]
        values = self.residual_values
        shown = zap_small(values, 5) if self.residual_names == QUARTILE_NAMES else values
        return named_vector(self.residual_names, format_column(shown, 4))

    def _coefficient_lines(self) -> list[str]:
        if not self.names:
            return ["No Coefficients"]
        heading = "Coefficients:"
        if count := np.count_nonzero(self.aliased):
            heading += f" ({count} not defined because of singularities)"
        return [heading, *coefficient_table(self.names, self._columns(), self._digits)]

    def _above(self) -> list[str]:
        return [self.call]

    def _below(self) -> list[str]:
        return [f"Observations: {self.nobs}", *self._fit_lines(), *self._notes()]

    def _footer(self) -> Mapping[str, str]:
        return {
            "Observations (n)": str(self.nobs),
            "Residual standard error (sigma)": self._sigma_text(),
            **r_squared_rows(self.r_squared, self.adj_r_squared),
            **dict.fromkeys([*missing_rows_note(self.n_missing), *self._notes()], ""),
        }

    def _sigma_text(self) -> str:
        return format_number(float(f"{self.sigma:.3e}"))

    def _fit_lines(self) -> list[str]:
        lines = [f"Residual standard error: {self._sigma_text()} on {self.df_residual} degrees of freedom"]
        lines += [f"  ({note})" for note in missing_rows_note(self.n_missing)]
        if self.df_model:
            r2, adjusted, f = (
                format_general(x, 4) for x in (self.r_squared, self.adj_r_squared, self.f_statistic)
            )
            [p] = format_p_values([self.f_p_value], 4)
            df = f"{format_number(self.df_model)} and {format_number(self.df_residual)}"
            lines.append(f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} ")
            lines.append(f"F-statistic: {f} on {df} DF,  p-value: {p}")
        return lines

    def _notes(self) -> list[str]:
        lines = []
        if self.r_would_drop:
            names = ", ".join(map(visible, self.r_would_drop))
            lines.append(f"Note: nearly collinear, and kept although R would drop: {names}")
        return [*lines, PERFECT_FIT_NOTE] if self.perfect_fit else lines

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.names, self._columns())
