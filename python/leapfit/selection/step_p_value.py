"""Stepwise selection by p-value, by olsrr's rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from leapfit._rformat.numbers import Number
from leapfit.arrays.distributions import f_upper_tail
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.solution import Solution
from leapfit.formula import Formula, Term
from leapfit.inference.scopes import Scope, addable, droppable, own_terms, without
from leapfit.inference.single_terms import error_squares
from leapfit.inference.sums_of_squares import marginal_squares, residual_squares
from leapfit.inference.term_moves import Move, ScopeFactor, Submodel
from leapfit.model import FormulaFit
from leapfit.selection.criteria import sbic
from leapfit.selection.step_result import Direction, Selection, on_same_rows


class _Test(NamedTuple):
    """A term's type II test in the model that holds it."""

    term: Term
    adding: bool
    f: float  # NaN if there is nothing to test, or nothing to test it against
    df: int
    df_error: int

    @property
    def p(self) -> float:
        return float(f_upper_tail(self.f, self.df, self.df_error))


def select_by_p_value(
    model: FormulaFit,
    direction: Direction,
    p_enter: float,
    p_remove: float,
    include: Scope,
    exclude: Scope,
    hierarchy: bool,
) -> Selection:
    """The search of `step_p`."""
    formula = model.design.formula
    kept, allowed = _bounds(formula, include, exclude, hierarchy)
    current = Submodel(ScopeFactor(model), allowed if direction == "backward" else kept)
    if not current.fit.df_residual and direction == "backward":
        raise ValueError(
            f"the full model has no residual degrees of freedom on its {model.nobs:,} rows, so no term can "
            'be tested: use direction="forward" or "both"'
        )
    ranking = Ranking(model.fit.factor)
    fits = [current.fit]
    taken: list[_Test] = []
    while True:
        test = None
        has_just_added = bool(taken) and taken[-1].adding
        if direction == "backward" or (direction == "both" and has_just_added):
            inside = without(droppable(current.terms) if hierarchy else current.terms, kept)
            test = _weakest(current, inside, p_remove, ranking)
        if test is None and direction != "backward":
            outside = without(allowed, current.terms)
            test = _strongest(current, addable(outside) if hierarchy else outside, p_enter, ranking)
        if test is None:
            break
        current = current.after(test.term, test.adding)
        fits.append(current.fit)
        taken.append(test)
        if not test.adding:  # a removed term cannot return, so the search cannot cycle
            allowed = _without(allowed, [test.term], hierarchy)
    changes = [(test.term.label, test.adding) for test in taken]
    chosen = on_same_rows(model, formula.with_terms(current.terms))
    return Selection(chosen, direction, changes, _path_columns(fits, taken, model.sigma))


def _bounds(
    formula: Formula, include: Scope, exclude: Scope, hierarchy: bool
) -> tuple[list[Term], list[Term]]:
    """The terms that are always in, and those that may be."""
    kept = own_terms(formula, include, "include")
    barred = own_terms(formula, exclude, "exclude")
    if both := [term.label for term in kept if term in barred]:
        raise ValueError(f"{both[0]} is in both include and exclude")
    if hierarchy:
        margins = [term for term in formula.terms if any(term.variables < other.variables for other in kept)]
        kept += without(margins, kept)
        if needed := [term.label for term in kept if term in barred]:
            raise ValueError(f"exclude has {needed[0]}, which an interaction in include needs")
    return kept, _without(formula.terms, barred, hierarchy)


def _without(terms: Sequence[Term], others: Sequence[Term], hierarchy: bool) -> list[Term]:
    """Leave out the others and, to keep the hierarchy, the interactions that contain them."""
    if hierarchy:
        return [term for term in terms if not any(other.variables <= term.variables for other in others)]
    return without(terms, others)


def _strongest(current: Submodel, terms: Sequence[Term], p_enter: float, ranking: Ranking) -> _Test | None:
    tests = [test for test in _tests(current, current.adding(terms), ranking) if not math.isnan(test.f)]
    if not tests:
        return None
    best = _first(current, tests, ranking)
    return best if best.p <= p_enter else None


def _weakest(current: Submodel, terms: Sequence[Term], p_remove: float, ranking: Ranking) -> _Test | None:
    tests = _tests(current, current.dropping(terms), ranking)
    if redundant := [test for test in tests if not test.df]:
        return redundant[-1]  # the later of two dependent terms, as lm would alias it
    if not (tests := [test for test in tests if not math.isnan(test.f)]):
        return None
    worst = _first(current, tests, ranking)
    return worst if worst.p > p_remove else None


def _first(current: Submodel, tests: Sequence[_Test], ranking: Ranking) -> _Test:
    """The test of largest F among terms that join, or of smallest F among terms that leave.

    F still ranks where p has underflowed. Each is ranked as the residual norm that a single column with that
    F would lead to, so that ties are those of any other search.
    """
    norm = max(current.fit._residual_norm, ranking.perfect_norm)
    df_error = max(test.df_error for test in tests)
    norms = [norm * (1 + test.f / df_error) ** (-0.5 if test.adding else 0.5) for test in tests]
    return tests[int(ranking.order(norms)[0])]


def _tests(current: Submodel, moves: Sequence[Move], ranking: Ranking) -> list[_Test]:
    """A move's own gain is its type II test, unless an interaction holds the term or a factor is recoded."""
    interactions = [term.variables for term in current.terms if len(term.variables) > 1]
    tests = []
    for move in moves:
        term, explained, error = move.term, move.change, error_squares(current.fit, move)
        if move.recodes or any(map(term.variables.__lt__, interactions)):
            holder = current.after(term, adding=True) if move.adding else current
            explained = marginal_squares(holder.fit, holder.terms, holder.groups, term)
            error = residual_squares(holder.fit)
        ratio = max(explained.norm, 0) / max(error.norm, ranking.perfect_norm)
        f = ratio * ratio * error.df / explained.df if error.df and explained.df else math.nan
        tests.append(_Test(term, move.adding, f, explained.df, error.df))
    return tests


def _path_columns(
    fits: Sequence[Solution], taken: Sequence[_Test], full_sigma: float
) -> dict[str, list[Number]]:
    return {
        "AIC": [fit.aic for fit in fits],
        "SBC": [fit.bic for fit in fits],
        "SBIC": [float(sbic(fit, full_sigma)) for fit in fits],
        "R2": [fit.r_squared for fit in fits],
        "Adj. R2": [fit.adj_r_squared for fit in fits],
        "F value": [None, *(test.f for test in taken)],
        "Pr(>F)": [None, *(test.p for test in taken)],
    }
