"""The model that a stepwise search chose, with the path to it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from leapfit import _stored
from leapfit._rformat.numbers import Number
from leapfit.formula import Formula
from leapfit.formula.design import Design
from leapfit.model import Model
from leapfit.report.steps import AicSteps, PValueSteps, Steps


class StepModel(Model):
    """The result of `step` or `step_p`: an ordinary `Model`, which also has `steps`."""

    _path: _stored.State

    @classmethod
    def _at(
        cls,
        start: Model,
        formula: Formula,
        method: str,
        changes: Sequence[tuple[str, bool]],
        columns: dict[str, list[Number]],
    ) -> Self:
        """The fit of a formula on the rows of `start`. `changes` has each label, and whether it joined."""
        chosen = (
            start if formula is start.design.formula else start.refit(Design(formula, start.design.sample))
        )
        self = cls(chosen.design, chosen.options, chosen.fit)
        self._path = {"method": method, "changes": list(changes), "columns": columns}
        return self

    @cached_property
    def steps(self) -> Steps:
        """The path, with a row for the start and for each step in its `table`."""
        method, changes, columns = self._path["method"], self._path["changes"], self._path["columns"]
        if method == "aic":
            return AicSteps(changes, columns)
        return PValueSteps(changes, columns, method, self.report())

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored.reduce(
            "step_model", {"model": Model(self.design, self.options, self.fit), **self._path}
        )

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        model = state["model"]
        self = cls(model.design, model.options, model.fit)
        self._path = {key: state[key] for key in ("method", "changes", "columns")}
        return self
