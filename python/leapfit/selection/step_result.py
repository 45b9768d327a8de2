"""The model that a stepwise search chose, with the path to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from leapfit._results import Result, number_frame
from leapfit._rformat.numbers import Number, NumberColumns
from leapfit.formula import Design, Formula
from leapfit.inference.summaries import RegressionReport
from leapfit.model import FormulaFit

Direction = Literal["both", "backward", "forward"]
Changes = Sequence[tuple[str, bool]]  # each step's term, and whether it joined


class Selection(NamedTuple):
    """The chosen model, and the path to it. `method` is "aic", or the direction of a search by p-value."""

    model: FormulaFit
    method: str
    changes: Changes
    columns: dict[str, list[Number]]


def on_same_rows(model: FormulaFit, formula: Formula) -> FormulaFit:
    """The fit of a formula on the rows of a model."""
    return model if formula is model.design.formula else model.refit(Design(formula, model.design.sample))


def signed_labels(changes: Changes) -> list[str]:
    return [f"{'+' if adding else '-'} {label}" for label, adding in changes]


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


class AicSteps(Steps):
    """The path of `step`: R's ``$anova``."""

    _stored_as = "aic_steps"
    _view = "steps:AicStepsView"

    def _frame(self) -> pd.DataFrame:
        frame = number_frame(range(1, len(self.changes) + 2), self.columns)
        frame.insert(0, "Step", ["", *signed_labels(self.changes)])
        return frame


@dataclass(repr=False, eq=False)
class PValueSteps(Steps):
    """The path of `step_p`, and olsrr's `report` on the chosen model. Only `table` has each step's test."""

    direction: str
    report: RegressionReport

    _stored_as = "p_value_steps"
    _view = "steps:PValueStepsView"

    def _variables(self) -> list[str]:
        marks = (" (-)", " (+)") if self.direction == "both" else ("", "")
        start = "Full Model" if self.direction == "backward" else "Base Model"
        return [start, *(label + marks[adding] for label, adding in self.changes)]

    def _frame(self) -> pd.DataFrame:
        frame = number_frame(range(len(self.changes) + 1), self.columns).rename_axis("Step")
        frame.insert(0, "Variable", self._variables())
        return frame
