"""The models one term away from a given one, all from one triangular factor.

A set of terms means the model that `lm` gives for it. Where a term that joins or leaves changes how a factor
is coded, the neighbour differs by more than that term's columns, and is solved on its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from leapfit.arrays import inputs
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.solution import Solution
from leapfit.formula import Design, Term
from leapfit.formula.coding import full_factors
from leapfit.inference.scopes import without
from leapfit.inference.sums_of_squares import (
    Groups,
    Squares,
    dropped_squares,
    residual_squares,
)
from leapfit.model import FormulaFit

Labels = frozenset[str]
Coding = dict[Labels, Labels]  # by term, its factors that get every level; terms with none are left out

_NONE: Labels = frozenset()


class Move(NamedTuple):
    """A term joins or leaves. `change` is the larger model's gain, and `residual_norm` is the new model's."""

    term: Term
    adding: bool
    change: Squares
    residual_norm: float
    recodes: bool = False  # whether the two models may code their common terms differently

    @property
    def rss(self) -> float:
        return self.residual_norm * self.residual_norm


def leaving(fit: Solution, term: Term, cost: Squares) -> Move:
    return Move(term, False, cost, math.hypot(fit._residual_norm, cost.norm))


def in_order(terms: Iterable[Term]) -> list[Term]:
    """As a formula orders them: by degree, and otherwise as given."""
    return sorted(terms, key=lambda term: len(term.variables))


class ScopeFactor:
    """The factor of the columns of a model's terms and of some more, on the rows that have them all.

    Attributes
    ----------
    model : Model
        The model, fitted again if rows were lost.
    factor : RFactor
    """

    def __init__(self, model: FormulaFit, more: Sequence[Term] = ()) -> None:
        terms = [*model.design.terms, *without(more, model.design.terms)]
        widest = model.design
        if len(terms) > len(widest.terms):
            design = widest.covering(widest.formula.with_terms(terms))
            model = model if design is widest else model.refit(design)
            widest = design.with_terms(terms)
        self.model, self.factor = model, model.fit.factor
        self._factors = frozenset(widest.factors)
        self._margins = {
            term.variables: [term.variables - {factor} for factor in term.variables & self._factors]
            for term in terms
            if len(term.variables) > 1 and term.variables & self._factors
        }
        self._needs_constant = bool(self._factors) and not widest.intercept
        self.can_recode = self._needs_constant or bool(self._margins)
        self._columns: list[Column] = []
        self._places: dict[tuple[Labels, Labels], range] = {}
        self._take(model.design)
        self._extend([widest])

    def coding(self, terms: Sequence[Term]) -> Coding:
        """How `lm` codes these terms, given in order."""
        present = {term.variables for term in terms}
        margins = chain.from_iterable(self._margins.get(term.variables, ()) for term in terms)
        if not self._needs_constant and present.issuperset(margins):
            return {}
        formula = self.model.design.formula.with_terms(terms)
        full = full_factors(formula, tuple(filter(self._factors.__contains__, formula.predictors)))
        return {term.variables: labels for term, labels in zip(formula.terms, full, strict=True) if labels}

    def require(self, models: Iterable[tuple[Sequence[Term], Coding]]) -> None:
        """Make sure of the columns of these models. Only a new coding costs a pass over the rows."""
        self._extend(
            self.model.design.with_terms(terms)
            for terms, coding in models
            if any((term.variables, coding.get(term.variables, _NONE)) not in self._places for term in terms)
        )

    def places(self, terms: Iterable[Term], coding: Coding) -> list[range]:
        """Each term's columns in the factor."""
        return [self._places[term.variables, coding.get(term.variables, _NONE)] for term in terms]

    def _take(self, design: Design) -> None:
        for term, full, own in zip(design.terms, design.full_factors, design.term_columns, strict=True):
            if (term.variables, full) not in self._places:
                self._places[term.variables, full] = range(len(self._columns), len(self._columns) + len(own))
                self._columns += design.columns.columns[own.start : own.stop]

    def _extend(self, designs: Iterable[Design]) -> None:
        for design in designs:
            self._take(design)
        if len(self._columns) > self.factor.n_columns:
            design, options = self.model._source.design(), self.model.options
            rows = inputs.as_rows(Columns(self._columns, design.sample.n_rows), design.target, design.weights)
            tolerance = inputs.as_tolerance(options.tol, rows.x, design.intercept)
            threads = thread_count(options.threads, design.sample.n_rows * (len(self._columns) + 2))
            self.factor = RFactor.of(rows, design.intercept, tolerance, threads)


class Submodel:
    """One set of the terms of a scope, with its fit.

    Attributes
    ----------
    terms : list of Term
    groups : list of range
        Each term's columns in the factor of the scope.
    fit : Solution
    """

    def __init__(self, scope_factor: ScopeFactor, terms: Iterable[Term]) -> None:
        self.scope_factor, self.terms = scope_factor, in_order(terms)
        self._coding = scope_factor.coding(self.terms) if scope_factor.can_recode else {}
        if scope_factor.can_recode:
            scope_factor.require([(self.terms, self._coding)])
        self.groups = scope_factor.places(self.terms, self._coding)
        self._columns = list(chain.from_iterable(self.groups))
        self.fit = scope_factor.factor.solve(self._columns)

    def after(self, term: Term, adding: bool) -> Submodel:
        return Submodel(self.scope_factor, self._terms_after(term, adding))

    def dropping(self, terms: Sequence[Term]) -> list[Move]:
        """What leaving would cost each of these terms."""
        simple = self._simple(terms, adding=False)
        ends = accumulate(map(len, self.groups), initial=0)
        own = {term.variables: range(*span) for term, span in zip(self.terms, pairwise(ends), strict=True)}
        costs = dropped_squares(self.fit, [own[variables] for variables in simple], self._columns)
        cost = dict(zip(simple, costs, strict=True))
        return [
            leaving(self.fit, term, cost[term.variables])
            if term.variables in cost
            else self._solved(term, adding=False)
            for term in terms
        ]

    def adding(self, terms: Sequence[Term]) -> list[Move]:
        """What joining would gain for each of these terms."""
        simple = self._simple(terms, adding=True)
        gains = dict(zip(simple, self._gains(list(simple.values())), strict=True))
        return [
            Move(term, True, *gain)
            if (gain := gains.get(term.variables))
            else self._solved(term, adding=True)
            for term in terms
        ]

    def _terms_after(self, term: Term, adding: bool) -> list[Term]:
        return in_order([*self.terms, term]) if adding else without(self.terms, [term])

    def _simple(self, terms: Sequence[Term], adding: bool) -> dict[Labels, range]:
        """The columns of those terms whose move leaves the coding of the others as it is."""
        scope_factor = self.scope_factor
        if not scope_factor.can_recode:
            return {
                term.variables: place
                for term, place in zip(terms, scope_factor.places(terms, {}), strict=True)
            }
        models = [(after := self._terms_after(term, adding), scope_factor.coding(after)) for term in terms]
        scope_factor.require(models)
        return {
            term.variables: scope_factor.places([term], coding if adding else self._coding)[0]
            for term, (_, coding) in zip(terms, models, strict=True)
            if coding | {term.variables: _NONE} == self._coding | {term.variables: _NONE}
        }

    def _solved(self, term: Term, adding: bool) -> Move:
        new = self.after(term, adding).fit
        small, large = (self.fit, new) if adding else (new, self.fit)
        change = residual_squares(small).minus(residual_squares(large))
        return Move(term, adding, change, float(new._residual_norm), self.scope_factor.can_recode)

    def _gains(self, groups: Groups) -> list[tuple[Squares, float] | None]:
        """Each group's gain and the new residual norm, or None where only a fit of the new model can tell."""
        if not groups:
            return []
        fit = self.fit
        positions = [[j + fit.intercept for j in group] for group in groups]
        found = self.scope_factor.factor.core.add_each(model=fit._columns[~fit.aliased], groups=positions)
        return [
            None if math.isnan(gain) else (Squares(gain, len(group)), residual_norm)
            for group, gain, residual_norm in zip(
                groups, found.gains.tolist(), found.residual_norms.tolist(), strict=True
            )
        ]
