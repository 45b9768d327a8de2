"""Models side by side, as a paper prints them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from leapfit._results import Decimals
from leapfit._rformat.numbers import format_fixed, non_finite_text, stars
from leapfit.inference.model_tables import ModelTable
from leapfit.report.layout import pad_left, pad_right, visible, widest
from leapfit.report.markup import html_block, html_table
from leapfit.report.view import View, decimals_by_column

_LEGEND = "* p < 0.05, ** p < 0.01, *** p < 0.001"
_FIXED_EXPONENTS = range(-5, 12)  # other powers of ten are written as such
_ROWS_OF_FIT = ("Response", "Observations (n)", "R-squared", "Adjusted R-squared", "Standard errors")
_AFTER_DIGITS = 3  # the room for stars, so that the last digits of a column line up
_GAP = "  "


class ModelTableView(View[ModelTable]):
    def lines(self) -> list[str]:
        labels = ["", *map(visible, self._labels())]
        columns = [[pad_right(label, widest(labels)) for label in labels]]
        for j, heading in enumerate(self.result.headings):
            numbers = [_aligned(cell) for cell in self._coefficient_cells(j, None)]
            heading, *of_fit = (
                visible(cell) + " " * _AFTER_DIGITS for cell in [heading, *self._fit_cells(j, None)]
            )
            cells = [heading, *numbers, *of_fit]
            width = widest(cells)
            columns.append([pad_left(cell, width) for cell in cells])
        header, *rows = (_GAP.join(row).rstrip() for row in zip(*columns, strict=True))
        rule, end = "-" * widest([header, *rows]), -len(_ROWS_OF_FIT)
        return [header, rule, *rows[:end], rule, *rows[end:], rule, *self.notes()]

    def notes(self) -> Sequence[str]:
        return [_LEGEND] if self.result.stars else []

    def notebook_html(self) -> str:
        return html_block((), [html_table(self.result.formatted())], self.notes())

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        headings = list(self.result.headings)
        asked: Mapping[str, int] = decimals_by_column(decimals, headings, counts=())
        columns = [
            [*self._coefficient_cells(j, asked.get(heading)), *self._fit_cells(j, asked.get(heading))]
            for j, heading in enumerate(headings)
        ]
        return pd.DataFrame(list(zip(*columns, strict=True)), self._labels(), headings)

    def _labels(self) -> list[str]:
        return [*(label for name in self.result.names for label in (name, "")), *_ROWS_OF_FIT]

    def _coefficient_cells(self, j: int, decimals: int | None) -> list[str]:
        result = self.result
        cells = []
        for (estimate, error, p), is_present in zip(
            result.numbers[..., j].tolist(), result.present[:, j], strict=True
        ):
            if math.isnan(estimate):
                cells += ["NA" if is_present else "", ""]
            else:
                marks = stars(p).strip(" .") if result.stars else ""
                cells += [self._number(estimate, decimals) + marks, f"({self._number(error, decimals)})"]
        return cells

    def _fit_cells(self, j: int, decimals: int | None) -> list[str]:
        result = self.result
        shares = (self._number(values[j], decimals) for values in (result.r_squared, result.adj_r_squared))
        return [result.responses[j], str(result.nobs[j]), *shares, result.errors[j]]

    def _number(self, x: float, decimals: int | None) -> str:
        """With these decimals, or else with the table's significant digits, trailing zeros included."""
        if not math.isfinite(x):
            return non_finite_text(x)
        if decimals is not None:
            return format_fixed(x, decimals)
        scientific = f"{x:.{self.result.digits - 1}e}"
        exponent = int(scientific.partition("e")[2])
        if exponent not in _FIXED_EXPONENTS:
            return scientific
        return format_fixed(x, max(self.result.digits - 1 - exponent, 0))


def _aligned(cell: str) -> str:
    return cell + " " * (_AFTER_DIGITS - len(cell) + len(cell.rstrip("*)")))
