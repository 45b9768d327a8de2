"""The trace and the path of a stepwise search, as R and olsrr print them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import NumberColumns, format_column, format_number, round_to
from leapfit.report.layout import matrix, visible
from leapfit.report.markup import html_block, html_paragraph
from leapfit.report.olsrr import RegressionReportView, fixed, left_cells, number_cells, pad_both, ruled_table
from leapfit.report.tables import anova_table
from leapfit.report.view import View
from leapfit.selection.step_result import AicSteps, Changes, PValueSteps, signed_labels


def _heading(title: str, aic: float, formula: str) -> list[str]:
    return [f"{title}:  AIC={format_number(round_to(aic, 2))}", *wrap_code(formula), ""]


class PrintedTrace:
    """Prints the progress of `step`."""

    def start(self, aic: float, formula: str, notes: Sequence[str]) -> None:
        print(*notes, *_heading("Start", aic, formula), sep="\n")

    def candidates(self, changes: Changes, columns: NumberColumns, order: Sequence[int]) -> None:
        """The first candidate is to stay. The rows are printed in the order given."""
        rows = ["<none>", *signed_labels(changes)]
        ordered = {name: [values[i] for i in order] for name, values in columns.items()}
        print(*anova_table([rows[i] for i in order], ordered), sep="\n")

    def step(self, aic: float, formula: str) -> None:
        print("", *_heading("Step", aic, formula), sep="\n")


class AicStepsView(View[AicSteps]):
    missing = ""

    def lines(self) -> list[str]:
        steps = ["", *map(visible, signed_labels(self.result.changes))]
        cells = [steps, *map(format_column, self.result.columns.values())]
        return matrix([str(i + 1) for i in range(len(steps))], ["Step", *self.result.columns], cells)


class PValueStepsView(View[PValueSteps]):
    missing = ""
    usual_decimals: ClassVar[int] = 3
    column_decimals: ClassVar = {"R2": 5, "Adj. R2": 5}

    def lines(self) -> list[str]:
        variables = list(map(visible, self.result._variables()))
        cells = [["Step", *(pad_both(str(i), 4) for i in range(len(variables)))]]
        cells.append(left_cells(["Variable", *variables]))
        for name in ("AIC", "SBC", "SBIC", "R2", "Adj. R2"):
            text = fixed(self.column_decimals.get(name, self.usual_decimals))
            cells.append(number_cells([name], self.result.columns[name], text, centred=True))
        path = ruled_table("Stepwise Summary", cells, header_rows=1, overhang=0)
        report = RegressionReportView(self.result.report).lines(p_value=fixed)  # as olsrr prints it here
        return ["", "", *path, "", "Final Model Output ", "-" * 18, "", *report, ""]

    def above(self) -> list[str]:
        return ["Stepwise Summary"]

    def notebook_html(self) -> str:
        final = html_paragraph(["Final Model Output"])
        return html_block((), [super().notebook_html(), final, self.result.report._repr_html_()])
