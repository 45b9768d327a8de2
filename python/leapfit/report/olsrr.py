"""olsrr's report on a fit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from leapfit._results import number_frame
from leapfit._rformat.numbers import Number, format_fixed, format_p_values, nonzero_text, round_to
from leapfit.inference.summaries import SOURCES, RegressionReport
from leapfit.report.layout import display_width, pad_left, pad_right, visible, widest
from leapfit.report.markup import html_block, html_paragraph, html_table
from leapfit.report.view import View

Text = Callable[[float], str]  # how a number is written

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


def number_cells(
    header: Sequence[str], values: Sequence[Number], text: Text, centred: bool = False
) -> list[str]:
    """A right-aligned column under its lines of header, which may be centred. None is left blank."""
    cells = _right([*header, *("" if x is None else text(x) for x in values)])
    if centred:
        cells[: len(header)] = [pad_both(line, len(cells[0])) for line in header]
    return cells


def fixed(decimals: int) -> Text:
    return lambda x: format_fixed(x, decimals)


def _measure(x: float) -> str:
    """A value that has units, and so may be too small for three decimals."""
    return nonzero_text(x, format_fixed(x, 3))


def _p_value(decimals: int) -> Text:
    """A p-value that is too small for the decimals is written as in a summary."""
    return lambda p: format_p_values([p], 4)[0] if round_to(p, decimals) == 0 else format_fixed(p, decimals)


def _right(cells: Sequence[str]) -> list[str]:
    width = widest(cells)
    return [pad_left(cell, width) for cell in cells]


def left_cells(cells: Sequence[str]) -> list[str]:
    width = widest(cells)
    return [pad_right(cell, width) for cell in cells]


class RegressionReportView(View[RegressionReport]):
    missing = ""
    usual_decimals = 3

    def lines(self, p_value: Callable[[int], Text] = _p_value) -> list[str]:
        anova, estimates = self._anova_lines(p_value(4)), self._estimate_lines(p_value(3))
        return [*self._metric_lines(), *_GLOSSARY, "", *anova, "", *estimates, *map(visible, self.notes())]

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def _metric_lines(self) -> list[str]:
        """The ten metrics, in two columns of five."""
        names, values = list(self.result.metrics), list(self.result.metrics.values())
        columns = []
        for half in (slice(5), slice(5, None)):
            pairs = zip(left_cells(names[half]), number_cells([], values[half], _measure), strict=True)
            columns.append([f"{name}{' ' * 10}{value}" for name, value in pairs])
        return ruled_table("Model Summary", columns, header_rows=0, gap=7)

    def _anova_lines(self, p_value: Text) -> list[str]:
        squares, df, mean_squares, f, p = self.result.squares.values()
        columns = [
            left_cells(["", "", *SOURCES]),
            number_cells(["Sum of", "Squares"], squares, _measure),
            number_cells(["", "    DF"], df, fixed(0)),
            number_cells(["", "Mean Square"], mean_squares, _measure),
            number_cells(["", "F"], f, fixed(3), centred=True),
            number_cells(["", "Sig."], p, p_value),
        ]
        return ruled_table("ANOVA", columns, header_rows=2)

    def _estimate_lines(self, p_value: Text) -> list[str]:
        tests = {"t": fixed(3), "Sig": p_value}
        columns = [_right(["model", *map(visible, self.result.names)])]
        for name, values in self.result.estimates.items():
            columns.append(number_cells([name], values, tests.get(name, _measure), centred=name in tests))
        return ruled_table("Parameter Estimates", columns, header_rows=1)

    def notebook_html(self) -> str:
        metrics = number_frame([""], {name: [value] for name, value in self.result.metrics.items()})
        parts = {
            "Model Summary": metrics,
            "ANOVA": self.result.anova,
            "Parameter Estimates": self.result.table,
        }
        tables = [html_paragraph([title]) + html_table(self.formatted(x, None)) for title, x in parts.items()]
        return html_block((), tables, self.notes())
