"""`step` and `step_p`, and the model that they return."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self, get_args

from leapfit import _stored
from leapfit._arguments import as_count, as_flag, checked_number, checked_penalty, one_of
from leapfit.arrays.fit import Fit
from leapfit.formula import Design
from leapfit.inference.model_arguments import with_data
from leapfit.inference.scopes import Scope
from leapfit.model import classical_model
from leapfit.public.model import Model
from leapfit.report.steps import PrintedTrace
from leapfit.selection.step_aic import Bounds, select_by_aic
from leapfit.selection.step_p_value import select_by_p_value
from leapfit.selection.step_result import AicSteps, Direction, PValueSteps, Selection, Steps


def step(
    model: Model,
    scope: Scope | Bounds | None = None,
    direction: Direction | None = None,
    k: float = 2,
    trace: bool = True,
    *,
    steps: int | None = None,
    data: Any = None,
    functions: Mapping[str, Any] | None = None,
) -> StepModel:
    """Add or drop one term at a time while that lowers the AIC, as R's `step`.

    An interaction joins only after its margins, and leaves before them. Every candidate is fitted to the same
    rows: those of `model` where no term that could join is missing.

    Parameters
    ----------
    model : Model
        Where to start.
    scope : formula, model or (lower, upper), optional
        The largest model, such as ``"~ a + b"`` or ``"~ .^2"``, where a dot stands for `model`. In a pair,
        the terms of `lower` never leave. The default is from no term to those of `model`.
    direction : {"both", "backward", "forward"}, optional
        The default is "both" with a scope, and "backward" without.
    k : float
        The penalty per coefficient: 2 for AIC, and log(n) for BIC.
    trace : bool
        Whether to print each step's table of candidates.
    steps : int, optional
        The most steps to take.
    data, functions : optional
        As for `Model.update`. A model that was pickled needs them for what it did not use.

    Returns
    -------
    StepModel
        The chosen model. Its `steps` has the path. Its p-values do not allow for the selection.
    """
    start = with_data(classical_model(model, "step"), data, functions)
    k = checked_penalty(k)
    max_steps = None if steps is None else as_count("steps", steps, least=0)
    if direction is None:
        direction = "backward" if scope is None else "both"
    one_of("direction", direction, get_args(Direction))
    return StepModel._of(
        select_by_aic(start, scope, direction, k, max_steps, PrintedTrace() if trace else None)
    )


def step_p(
    model: Model,
    direction: Direction = "both",
    p_enter: float | None = None,
    p_remove: float = 0.3,
    include: Scope = (),
    exclude: Scope = (),
    *,
    hierarchy: bool = False,
) -> StepModel:
    """Choose among a model's terms by their F tests, as olsrr's `ols_step_forward_p` and its relatives.

    Parameters
    ----------
    model : Model
        The full model. Every candidate is fitted to its rows.
    direction : {"both", "backward", "forward"}
        "forward" starts with no term, and adds that of largest F while its p-value is at most `p_enter`.
        "backward" starts with all, and removes that of smallest F while its p-value is above `p_remove`.
        "both" follows each forward step with at most one backward step, and a removed term cannot return.
    p_enter : float, optional
        The default is 0.3 for "forward", and 0.1 for "both".
    p_remove : float
    include, exclude : list of term labels
        Terms that start in and never leave, and terms that are never in.
    hierarchy : bool
        Whether an interaction joins only after its margins, and leaves before them.

    Returns
    -------
    StepModel
        The chosen model. Its `steps` prints olsrr's report. Its p-values do not allow for the selection.
    """
    classical_model(model, "step_p")
    one_of("direction", direction, get_args(Direction))
    if p_enter is None:
        p_enter = 0.3 if direction == "forward" else 0.1
    p_enter = _probability("p_enter", p_enter)
    p_remove = _probability("p_remove", p_remove)
    hierarchy = as_flag("hierarchy", hierarchy)
    return StepModel._of(select_by_p_value(model, direction, p_enter, p_remove, include, exclude, hierarchy))


def _probability(name: str, value: object) -> float:
    if not 0 <= (p := checked_number(name, value)) <= 1:
        raise ValueError(f"{name} must be a probability from 0 to 1, not {value!r}")
    return p


class StepModel(Model):
    """The result of `step` or `step_p`: an ordinary `Model`, which also has `steps`."""

    _stored_as = "step_model"
    _selection: Selection

    @classmethod
    def _of(cls, selection: Selection) -> Self:
        chosen = selection.model
        self = cls(chosen.design, chosen.options, chosen.fit)
        self._selection = selection._replace(model=Model(chosen.design, chosen.options, chosen.fit))
        return self

    @cached_property
    def steps(self) -> Steps:
        """The path, with a row for the start and for each step in its `table`."""
        _, method, changes, columns = self._selection
        if method == "aic":
            return AicSteps(changes, columns)
        return PValueSteps(changes, columns, method, self.report())

    def _model_of(self, design: Design, fit: Fit | None = None) -> Any:
        return Model(design, self.options, fit)  # the path does not lead to another model

    def _state(self) -> _stored.State:
        return _stored.fields(self._selection, ("model", "method", "changes", "columns"))

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls._of(Selection(**state))
