"""Stepwise selection by AIC, along R's path."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Protocol

from leapfit._arguments import one_of
from leapfit._rformat.numbers import Number, NumberColumns
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.solution import Solution
from leapfit.arrays.statistics import extract_aic_of_norm
from leapfit.formula import Formula, Term
from leapfit.inference.anova_table import lost_rows_note
from leapfit.inference.scopes import Scope, addable, droppable, own_terms, scope_terms, without
from leapfit.inference.single_terms import criterion_columns, rank_after
from leapfit.inference.sums_of_squares import rounding_norm
from leapfit.inference.term_moves import Move, ScopeFactor, Submodel, in_order
from leapfit.model import FormulaFit
from leapfit.selection.step_result import Changes, Direction, Selection, on_same_rows

Bounds = tuple[Scope | None, Scope | None] | Mapping[str, Scope | None]

_NO_CHANGE = math.sqrt(1e-7)  # of the residual norm; R takes 1e-7 of the RSS


class Trace(Protocol):
    """What `select_by_aic` tells of its progress."""

    def start(self, aic: float, formula: str, notes: Sequence[str]) -> None: ...

    def candidates(self, changes: Changes, columns: NumberColumns, order: Sequence[int]) -> None: ...

    def step(self, aic: float, formula: str) -> None: ...


def select_by_aic(
    model: FormulaFit, scope: Any, direction: Direction, k: float, max_steps: int | None, trace: Trace | None
) -> Selection:
    """The search of `step`."""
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
        trace.start(_aic(current.fit, k), formula.text, lost_rows_note(model.nobs, current.fit.nobs))

    # Writing the formula costs as much as the rest of a step. Only the labels of interactions depend on it.
    writes_formula = trace or any(len(term.variables) > 1 for term in (*formula.terms, *upper))
    fits = [current.fit]
    changes: list[tuple[str, bool]] = []
    visited = {frozenset(term.variables for term in current.terms)}
    while len(changes) != max_steps:
        may_leave = [] if direction == "forward" else droppable(without(current.terms, lower))
        move = _next_move(current, may_leave, addable(without(upper, current.terms)), k, ranking, trace)
        if move is None:
            break
        terms = _terms_after(current.terms, formula, move)
        reached = frozenset(term.variables for term in terms)
        if reached in visited:
            break
        visited.add(reached)
        if writes_formula:
            formula = formula.with_terms(terms)
        current = Submodel(scope_factor, formula.terms if writes_formula else terms)
        fits.append(current.fit)
        changes.append((move.term.label, move.adding))
        if trace:
            trace.step(_aic(current.fit, k), formula.text)
    if changes and not writes_formula:
        formula = formula.with_terms(current.terms)
    return Selection(on_same_rows(scope_factor.model, formula), "aic", changes, _path_columns(fits, k))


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


def _next_move(
    current: Submodel,
    may_leave: Sequence[Term],
    may_join: Sequence[Term],
    k: float,
    ranking: Ranking,
    trace: Trace | None,
) -> Move | None:
    """The move to the lowest AIC. A tie goes to the lower rank, then to staying, then to the earlier move."""
    fit = current.fit
    moves = current.dropping(may_leave) if may_leave else []
    for move in reversed(moves):
        if _is_redundant(fit, move, ranking):
            return move
    moves += current.adding(may_join)
    if not moves:
        return None
    moves = [move for move in moves if move.change.df]
    norms = [fit._residual_norm, *(move.residual_norm for move in moves)]
    ranks = [fit.rank, *(rank_after(fit, move) for move in moves)]
    order: list[int] = ranking.order(norms, [rank - fit.intercept for rank in ranks]).tolist()
    if trace:
        changes = [(move.term.label, move.adding) for move in moves]
        trace.candidates(changes, criterion_columns(fit, moves, k), order)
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
