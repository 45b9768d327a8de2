"""olsrr's report on a fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from leapfit._results import number_frame
from leapfit._rformat.numbers import (
    Number,
    format_fixed,
    format_p_values,
    nonzero_text,
    round_to,
)
from leapfit.inference.summaries import SOURCES, RegressionReport
from leapfit.report.layout import display_width, pad_left, pad_right, visible, widest
from leapfit.report.markup import html_block, html_paragraph, html_table
from leapfit.report.view import View

_GLOSSARY = (
    " RMSE: Root Mean Square Error ",
    " MSE: Mean Square Error ",
    " MAE: Mean Absolute Error ",
    " AIC: Akaike Information Criteria ",
    " SBC: Schwarz Bayesian Criteria ",
)


def pad_both(text: str, width: int) -> str:
    return pad_right(" " * ((width - display_width(text)) // 2) + text, width)


def ruled_table(
    title: str, columns: Sequence[Sequence[str]], header_rows: int, gap: int = 4, overhang: int = 1
) -> list[str]:
    """Columns that are already padded, under a centred title and between rules of dashes."""
    rows = [(" " * gap).join(row) + " " for row in zip(*columns, strict=True)]
    width = display_width(rows[0]) - 1 + overhang
    rule = "-" * width
    header = [*rows[:header_rows], rule] if header_rows else []
    return [pad_both(title, width) + " ", rule, *header, *rows[header_rows:], rule]


def number_cells(header: Sequence[str], values: Sequence[Number], decimals: int = 3) -> list[str]:
    """A right-aligned column under its lines of header. None is left blank."""
    return _right([*header, *("" if x is None else format_fixed(x, decimals) for x in values)])


def _measure_cells(header: Sequence[str], values: Sequence[Number]) -> list[str]:
    """`number_cells` of values that have units, and so may be too small for three decimals."""
    return _right([*header, *("" if x is None else nonzero_text(x, format_fixed(x, 3)) for x in values)])


def _p_cells(header: Sequence[str], values: Sequence[Number], decimals: int) -> list[str]:
    """`number_cells` of p-values. One that is too small for the decimals is written as in a summary."""
    cells = ["" if p is None else format_fixed(p, decimals) for p in values]
    for i, p in enumerate(values):
        if p is not None and round_to(p, decimals) == 0:
            [cells[i]] = format_p_values([p], 4)
    return _right([*header, *cells])


_Cells = Callable[[Sequence[str], Sequence[Number], int], list[str]]


def _right(cells: Sequence[str]) -> list[str]:
    width = widest(cells)
    return [pad_left(cell, width) for cell in cells]


def left_cells(cells: Sequence[str]) -> list[str]:
    width = widest(cells)
    return [pad_right(cell, width) for cell in cells]


def centre_header(cells: list[str], row: int) -> list[str]:
    cells[row] = pad_both(cells[row].strip(), len(cells[row]))
    return cells


class RegressionReportView(View[RegressionReport]):
    missing = ""
    usual_decimals = 3

    def lines(self, p_cells: _Cells = _p_cells) -> list[str]:
        anova, estimates = self._anova_lines(p_cells), self._estimate_lines(p_cells)
        return [*self._metric_lines(), *_GLOSSARY, "", *anova, "", *estimates]

    def _metric_lines(self) -> list[str]:
        names, values = list(self.result.metrics), list(self.result.metrics.values())
        halves = [
            [f"{name}{' ' * 10}{value}" for name, value in zip(*half, strict=True)]
            for half in (
                (left_cells(names[i : i + 5]), _measure_cells([], values[i : i + 5])) for i in (0, 5)
            )
        ]
        return ruled_table("Model Summary", halves, header_rows=0, gap=7)

    def _anova_lines(self, p_cells: _Cells) -> list[str]:
        squares, df, mean_squares, f, p = self.result.squares.values()
        columns = [
            left_cells(["", "", *SOURCES]),
            _measure_cells(["Sum of", "Squares"], squares),
            number_cells(["", "    DF"], df, 0),
            _measure_cells(["", "Mean Square"], mean_squares),
            centre_header(number_cells(["", "F"], f), 1),
            p_cells(["", "Sig."], p, 4),
        ]
        return ruled_table("ANOVA", columns, header_rows=2)

    def _estimate_lines(self, p_cells: _Cells) -> list[str]:
        columns = [_right(["model", *map(visible, self.result.names)])]
        for name, values in self.result.estimates.items():
            if name in ("t", "Sig"):
                cells = p_cells if name == "Sig" else number_cells
                columns.append(centre_header(cells([name], values, 3), 0))
            else:
                columns.append(_measure_cells([name], values))
        return ruled_table("Parameter Estimates", columns, header_rows=1)

    def notebook_html(self) -> str:
        metrics = number_frame([""], {name: [value] for name, value in self.result.metrics.items()})
        parts = {
            "Model Summary": metrics,
            "ANOVA": self.result.anova,
            "Parameter Estimates": self.result.table,
        }
        tables = [html_paragraph([title]) + html_table(self.formatted(x, None)) for title, x in parts.items()]
        return html_block((), tables)
