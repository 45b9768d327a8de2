"""Stepwise selection by AIC, along R's path."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal

from leapfit._arguments import checked_penalty, one_of
from leapfit._rformat.numbers import Number
from leapfit.arrays.inputs import as_count
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.solution import Solution
from leapfit.arrays.statistics import extract_aic_of_norm
from leapfit.formula import Formula, Term
from leapfit.inference.model_arguments import with_data
from leapfit.inference.scopes import Scope, addable, droppable, own_terms, scope_terms, without
from leapfit.inference.single_terms import criterion_columns, rank_after
from leapfit.inference.sums_of_squares import rounding_norm
from leapfit.inference.term_moves import Move, ScopeFactor, Submodel, in_order
from leapfit.model import Model
from leapfit.report import steps as text
from leapfit.report.anova import lost_rows_note
from leapfit.selection.step_result import StepModel

Bounds = tuple[Scope | None, Scope | None] | Mapping[str, Scope | None]

_NO_CHANGE = math.sqrt(1e-7)  # of the residual norm; R takes 1e-7 of the RSS


def step(
    model: Model,
    scope: Scope | Bounds | None = None,
    direction: Literal["both", "backward", "forward"] | None = None,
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
    model, k = with_data(model, data, functions), checked_penalty(k)
    most = None if steps is None else as_count("steps", steps, least=0)
    if direction is None:
        direction = "backward" if scope is None else "both"
    one_of("direction", direction, ("both", "backward", "forward"))
    formula = model.design.formula
    lower, upper = _bounds(formula, scope)
    if direction == "backward":
        upper = ()
    scope_factor = ScopeFactor(model, upper)
    current = Submodel(scope_factor, formula.terms)
    ranking = Ranking(scope_factor.factor, k)
    if not current.fit.df_residual or not rounding_norm(current.fit):
        raise ValueError(
            f"the AIC of {formula.text} is -infinity, as it fits its {current.fit.nobs:,} rows exactly: "
            "start from a smaller model, with this one as the scope"
        )
    if trace:
        notes = lost_rows_note(model.nobs, current.fit.nobs)
        print(text.trace_start(_aic(current.fit, k), formula.text, notes))

    # Writing the formula costs as much as the rest of a step. Only the labels of interactions depend on it.
    writes_formula = trace or any(len(term.variables) > 1 for term in (*formula.terms, *upper))
    fits, changes = [current.fit], list[tuple[str, bool]]()
    visited = {frozenset(term.variables for term in current.terms)}
    while len(changes) != most:
        moves = [] if direction == "forward" else current.dropping(droppable(without(current.terms, lower)))
        move = next((move for move in reversed(moves) if _is_redundant(current.fit, move, ranking)), None)
        if move is None:
            moves += current.adding(addable(without(upper, current.terms)))
            move = _best(current.fit, moves, k, ranking, trace) if moves else None
        if move is None:
            break
        terms = _terms_after(current.terms, formula, move)
        if (reached := frozenset(term.variables for term in terms)) in visited:
            break
        visited.add(reached)
        if writes_formula:
            formula = formula.with_terms(terms)
        current = Submodel(scope_factor, formula.terms if writes_formula else terms)
        fits.append(current.fit)
        changes.append((move.term.label, move.adding))
        if trace:
            print(text.trace_step(_aic(current.fit, k), formula.text))
    if changes and not writes_formula:
        formula = formula.with_terms(current.terms)
    return StepModel._at(scope_factor.model, formula, "aic", changes, _path_columns(fits, k))


def _bounds(formula: Formula, scope: Any) -> tuple[Sequence[Term], Sequence[Term]]:
    """The terms that stay, and those that may join."""
    if scope is None:
        return (), formula.terms
    if isinstance(scope, Mapping):
        for key in scope:
            one_of("a key of scope", key, ("lower", "upper"))
        scope = scope.get("lower"), scope.get("upper")
    lower, upper = scope if _is_pair(scope) else (None, scope)
    kept = () if lower is None else own_terms(formula, lower, "the lower scope")
    if upper is None:
        return kept, ()
    allowed = scope_terms(formula, upper)
    if outside := without(formula.terms, allowed):
        raise ValueError(
            f"the model has {outside[0].label}, which the upper scope lacks; a dot, as in "
            '"~ . + x", stands for all the terms of the model'
        )
    return kept, allowed


def _is_pair(scope: object) -> bool:
    """Whether this is (lower, upper), rather than two term labels."""
    if not isinstance(scope, tuple | list) or len(scope) != 2:
        return False
    return any(not isinstance(part, str) or "~" in part for part in scope)


def _aic(fit: Solution, k: float) -> float:
    return float(extract_aic_of_norm(fit._residual_norm, fit.nobs, fit.rank, k))


def _is_redundant(fit: Solution, move: Move, ranking: Ranking) -> bool:
    """Whether the other terms span the same space. Such a term leaves before any other is weighed."""
    if move.change.df:
        return False
    return abs(move.change.norm) <= math.hypot(_NO_CHANGE * fit._residual_norm, ranking.perfect_norm)


def _best(fit: Solution, moves: list[Move], k: float, ranking: Ranking, trace: bool) -> Move | None:
    """The move to the lowest AIC. A tie goes to the lower rank, then to staying, then to the earlier move."""
    moves = [move for move in moves if move.change.df]
    norms = [fit._residual_norm, *(move.residual_norm for move in moves)]
    ranks = [fit.rank, *(rank_after(fit, move) for move in moves)]
    order: list[int] = ranking.order(norms, [rank - fit.intercept for rank in ranks]).tolist()
    if trace:
        changes = [(move.term.label, move.adding) for move in moves]
        print(text.trace_table(changes, criterion_columns(fit, moves, k), order))
    return moves[order[0] - 1] if order[0] else None


def _terms_after(terms: Sequence[Term], formula: Formula, move: Move) -> list[Term]:
    if not move.adding:
        return without(terms, [move.term])
    # As R's update writes it, a new interaction has its variables in the order of the formula.
    position = {label: i for i, label in enumerate(formula.predictors)}
    parts = tuple(sorted(move.term.parts, key=lambda part: position.get(part.text, len(position))))
    return in_order([*terms, Term(":".join(part.text for part in parts), move.term.variables, parts)])


def _path_columns(fits: Sequence[Solution], k: float) -> dict[str, list[Number]]:
    return {
        "Df": [None, *(new.df_residual - old.df_residual for old, new in pairwise(fits))],
        "Deviance": [None, *(abs(new.rss - old.rss) for old, new in pairwise(fits))],
        "Resid. Df": [fit.df_residual for fit in fits],
        "Resid. Dev": [fit.rss for fit in fits],
        "AIC": [_aic(fit, k) for fit in fits],
    }
