"""The model that a stepwise search chose, with the path to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from leapfit._rformat.numbers import Number
from leapfit.formula import Formula
from leapfit.formula.design import Design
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
