"""A fit and its summary, as R prints them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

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
from leapfit.arrays.covariance import CLASSICAL
from leapfit.inference.anova_table import PERFECT_FIT_NOTE, SINGULAR_NOTE, errors_note, missing_rows_note
from leapfit.inference.summaries import COEFFICIENT_COLUMNS, QUARTILE_NAMES, CoefficientTest, Summary
from leapfit.model import FormulaFit
from leapfit.report.anova import r_squared_rows
from leapfit.report.layout import named_vector, visible
from leapfit.report.markup import html_block, html_table
from leapfit.report.tables import coefficient_cells, coefficient_table
from leapfit.report.view import R, View

_NO_COEFFICIENTS = "No Coefficients"


def _call_lines(call: str) -> list[str]:
    return ["", "Call:", *wrap_code(call), ""]


def model_text(model: FormulaFit) -> str:
    """The call and the coefficients: R's `print` of an "lm"."""
    names, cells = _coefficient_cells(model)
    body = ["Coefficients:", *named_vector(names, cells, gap=2)] if names else ["No coefficients"]
    return "\n".join([*_call_lines(model.call), *body, ""])


def model_html(model: FormulaFit) -> str:
    """The same as `model_text`, for a notebook."""
    names, cells = _coefficient_cells(model)
    return html_block([model.call], [html_table(pd.DataFrame({"Estimate": cells}, index=names))])


def _coefficient_cells(model: FormulaFit) -> tuple[list[str], list[str]]:
    coef = model.coef
    return list(coef.index), format_column(nan_as_missing(coef.tolist()), 4)


class _CoefficientView(View[R]):
    """A result whose table has the four `COEFFICIENT_COLUMNS`."""

    def cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        if tuple(names) != COEFFICIENT_COLUMNS:  # the caller has edited the table
            return super().cells(names, columns)
        return coefficient_cells(dict(zip(names, columns, strict=True)), self.digits).values()


class CoefficientTestView(_CoefficientView[CoefficientTest]):
    digits = 5

    def lines(self) -> list[str]:
        test = self.result
        table = coefficient_table(test.names, test.columns, self.digits) if test.names else [_NO_COEFFICIENTS]
        return ["", *self.above(), "", *table, *map(visible, self.notes()), ""]

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def above(self) -> list[str]:
        return ["t test of coefficients:"]


class SummaryView(_CoefficientView[Summary]):
    digits = 4

    def lines(self) -> list[str]:
        heading = "Weighted Residuals:" if self.result.weighted else "Residuals:"
        body = [heading, *self._residual_lines(), "", *self._coefficient_lines()]
        return [*_call_lines(self.result.call), *body, "", *self._fit_lines(), *self.notes(), ""]

    def _residual_lines(self) -> list[str]:
        if self.result.df_residual == 0:
            return [f"ALL {self.result.nobs} residuals are 0: no residual degrees of freedom!"]
        values = self.result.residual_values
        shown = zap_small(values, 5) if self.result.residual_names == QUARTILE_NAMES else values
        return named_vector(self.result.residual_names, format_column(shown, 4))

    def _coefficient_lines(self) -> list[str]:
        if not self.result.names:
            return [_NO_COEFFICIENTS]
        heading = "Coefficients:"
        if count := np.count_nonzero(self.result.aliased):
            heading += f" ({count} not defined because of singularities)"
        return [heading, *coefficient_table(self.result.names, self.result._columns(), self.digits)]

    def above(self) -> list[str]:
        return [self.result.call]

    def below(self) -> list[str]:
        return [f"Observations: {self.result.nobs}", *self._fit_lines(), *self.notes()]

    def footer(self) -> Mapping[str, str]:
        return {
            "Observations (n)": str(self.result.nobs),
            "Residual standard error (sigma)": self._sigma_text(),
            **r_squared_rows(self.result.r_squared, self.result.adj_r_squared),
            **dict.fromkeys([*missing_rows_note(self.result.n_missing), *self.notes()], ""),
        }

    def _sigma_text(self) -> str:
        return format_number(float(f"{self.result.sigma:.3e}"))

    def _fit_lines(self) -> list[str]:
        fit = self.result
        lines = [f"Residual standard error: {self._sigma_text()} on {fit.df_residual} degrees of freedom"]
        lines += [f"  ({note})" for note in missing_rows_note(fit.n_missing)]
        if fit.df_model:
            r2, adjusted = format_general(fit.r_squared, 4), format_general(fit.adj_r_squared, 4)
            [p] = format_p_values([fit.f_p_value], 4)
            df = f"{format_number(fit.df_model)} and {format_number(fit.df_tests)}"
            name = "F-statistic" if fit.errors == CLASSICAL else "Wald F-statistic"
            lines.append(f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} ")
            lines.append(f"{name}: {format_general(fit.f_statistic, 4)} on {df} DF,  p-value: {p}")
        return lines

    def notes(self) -> list[str]:
        lines = list(map(visible, errors_note(self.result.errors, self.result.df_tests)))
        if lines and self.result.df_model and np.isnan(self.result.f_statistic):
            lines.append(SINGULAR_NOTE)
        if self.result.r_would_drop:
            names = ", ".join(map(visible, self.result.r_would_drop))
            lines.append(f"Note: nearly collinear, and kept although R would drop: {names}")
        return [*lines, PERFECT_FIT_NOTE] if self.result.perfect_fit else lines
