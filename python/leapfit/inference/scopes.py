"""Which terms may leave or join a model, if an interaction is to keep its margins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from leapfit._arguments import as_list
from leapfit.formula import Formula, Term
from leapfit.formula.hints import suggestion
from leapfit.formula.syntax import Name
from leapfit.model import FormulaFit

Scope: TypeAlias = str | FormulaFit | Sequence[str]


def scope_terms(formula: Formula, scope: Scope, argument: str = "scope") -> tuple[Term, ...]:
    """The terms of a model, of a list of labels, or of a formula in which a dot stands for `formula`."""
    if isinstance(scope, FormulaFit):
        return formula.with_terms(scope.design.terms).terms
    labels = [scope] if scope is None else as_list(scope)
    if not all(isinstance(label, str) for label in labels):
        raise TypeError(f'{argument} must be a formula such as "~ a + b", a model or term labels: {scope!r}')
    # A column may be named without the backticks that its label has.
    known = {t.parts[0].name: t for t in formula.terms if len(t.parts) == 1 and isinstance(t.parts[0], Name)}
    known |= zip(formula.labels, formula.terms, strict=True)
    if isinstance(scope, str) and "~" in scope and scope not in known:
        return _read(formula, scope, argument)
    found = (
        term
        for label in labels
        for term in ([known[label]] if label in known else _read(formula, f"~ {label}", argument))
    )
    return tuple({term.variables: term for term in found}.values())


def _read(formula: Formula, text: str, argument: str) -> tuple[Term, ...]:
    try:
        return formula.updated(text).terms
    except ValueError as error:
        raise ValueError(f"{argument}: {error}") from None


def own_terms(formula: Formula, scope: Scope, argument: str) -> list[Term]:
    """The terms of a scope, all of which must be in the formula."""
    own = {term.variables: term for term in formula.terms}
    terms = scope_terms(formula, scope, argument)
    for term in terms:
        if term.variables not in own:
            hint = suggestion(term.label, formula.labels)
            raise ValueError(f"{argument} has {term.label}, which is not a term of the model{hint}")
    return [own[term.variables] for term in terms]


def without(terms: Iterable[Term], others: Iterable[Term]) -> list[Term]:
    excluded = {term.variables for term in others}
    return [term for term in terms if term.variables not in excluded]


def droppable(terms: Sequence[Term]) -> list[Term]:
    """The terms that no other contains, and so can leave a model."""
    interactions = [term.variables for term in terms if len(term.variables) > 1]
    return [term for term in terms if not any(map(term.variables.__lt__, interactions))]


def addable(terms: Sequence[Term]) -> list[Term]:
    """The candidates that contain no other candidate, and so can join a model."""
    sets = [term.variables for term in terms]
    return [term for term in terms if len(term.variables) == 1 or not any(map(term.variables.__gt__, sets))]
