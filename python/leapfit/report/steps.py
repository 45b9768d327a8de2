"""The trace and the path of a stepwise search, as R and olsrr print them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from leapfit._rformat.code import wrap_code
from leapfit._rformat.numbers import format_column, format_number, round_to
from leapfit.report.layout import matrix, visible
from leapfit.report.markup import html_block, html_paragraph
from leapfit.report.olsrr import (
    RegressionReport,
    centre_header,
    left_cells,
    number_cells,
    pad_both,
    ruled_table,
)
from leapfit.report.results import Result, number_frame
from leapfit.report.tables import NumberColumns, anova_table

if TYPE_CHECKING:
    import pandas as pd

Changes = Sequence[tuple[str, bool]]  # a term's label, and whether it joins


def _signed(changes: Changes) -> list[str]:
    return [f"{'+' if adding else '-'} {label}" for label, adding in changes]


def _heading(title: str, aic: float, formula: str) -> list[str]:
    return [f"{title}:  AIC={format_number(round_to(aic, 2))}", *wrap_code(formula), ""]


class PrintedTrace:
    """Prints the progress of `step`."""

    def start(self, aic: float, formula: str, notes: Sequence[str]) -> None:
        print(*notes, *_heading("Start", aic, formula), sep="\n")

    def candidates(self, changes: Changes, columns: NumberColumns, order: Sequence[int]) -> None:
        """The first candidate is to stay. The rows are printed in the order given."""
        rows = ["<none>", *_signed(changes)]
        ordered = {name: [values[i] for i in order] for name, values in columns.items()}
        print(*anova_table([rows[i] for i in order], ordered), sep="\n")

    def step(self, aic: float, formula: str) -> None:
        print("", *_heading("Step", aic, formula), sep="\n")


@dataclass(repr=False, eq=False)
class Steps(Result):
    """The path of a stepwise search.

    Attributes
    ----------
    table : DataFrame
        A row for the starting model, and one for each step.
    changes : list of (str, bool)
        Each step's term, and whether it joined.
    """

    changes: Changes
    columns: NumberColumns

    _missing = ""


class AicSteps(Steps):
    """The path of `step`: R's ``$anova``."""

    _stored_as = "aic_steps"

    def _lines(self) -> list[str]:
        steps = ["", *map(visible, _signed(self.changes))]
        cells = [steps, *map(format_column, self.columns.values())]
        return matrix([str(i + 1) for i in range(len(steps))], ["Step", *self.columns], cells)

    def _frame(self) -> pd.DataFrame:
        frame = number_frame(range(1, len(self.changes) + 2), self.columns)
        frame.insert(0, "Step", ["", *_signed(self.changes)])
        return frame


@dataclass(repr=False, eq=False)
class PValueSteps(Steps):
    """The path of `step_p`, and olsrr's `report` on the chosen model. Only `table` has each step's test."""

    direction: str
    report: RegressionReport

    _stored_as = "p_value_steps"
    _usual_decimals = 3
    _decimals: ClassVar = {"R2": 5, "Adj. R2": 5}

    def _variables(self) -> list[str]:
        marks = (" (-)", " (+)") if self.direction == "both" else ("", "")
        start = "Full Model" if self.direction == "backward" else "Base Model"
        return [start, *(label + marks[adding] for label, adding in self.changes)]

    def _lines(self) -> list[str]:
        variables = list(map(visible, self._variables()))
        cells = [
            ["Step", *(pad_both(str(i), 4) for i in range(len(variables)))],
            left_cells(["Variable", *variables]),
            *(
                centre_header(number_cells([name], self.columns[name], self._decimals.get(name, 3)), 0)
                for name in ("AIC", "SBC", "SBIC", "R2", "Adj. R2")
            ),
        ]
        path = ruled_table("Stepwise Summary", cells, header_rows=1, overhang=0)
        report = self.report._lines(p_cells=number_cells)  # as olsrr prints them, in fixed decimals
        return ["", "", *path, "", "Final Model Output ", "-" * 18, "", *report, ""]

    def _frame(self) -> pd.DataFrame:
        frame = number_frame(range(len(self.changes) + 1), self.columns).rename_axis("Step")
        frame.insert(0, "Variable", self._variables())
        return frame

    def _above(self) -> list[str]:
        return ["Stepwise Summary"]

    def _repr_html_(self) -> str:
        final = html_paragraph(["Final Model Output"])
        return html_block((), [super()._repr_html_(), final, self.report._repr_html_()])
