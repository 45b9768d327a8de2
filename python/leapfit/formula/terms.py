"""A formula with its terms worked out. All of it depends on the text alone, and so is cached."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from leapfit.formula.algebra import Expansion, combines_terms, is_offset
from leapfit.formula.dialects import check_dialect, refuse_idle_minus
from leapfit.formula.limits import MAX_EXPANDED_CHARACTERS
from leapfit.formula.parser import parse_formula
from leapfit.formula.syntax import SUM, Chain, Name, Node, Number, enclosed, is_dot, joined, replace_dots


class Term(NamedTuple):
    """A main effect or an interaction.

    Two terms are the same if their `variables` are, for the label may be ``a:b`` or ``b:a``. A term is
    marginal to another if ``term.variables < other.variables``.
    """

    label: str
    variables: frozenset[str]
    parts: tuple[Node, ...]  # the variables' expressions, in the label's order


class Formula:
    """A formula whose dots have been replaced.

    Attributes
    ----------
    text : str
        The formula as R's ``formula(model)`` prints it.
    written : str
        The same with its dots, as R prints it in a call.
    response : Node or None
    terms : tuple of Term
        In R's order.
    labels : tuple of str
        The terms' labels.
    intercept : bool
    offsets : tuple of Node
    predictors : dict of str to Node
        The variables that the terms use, by label.
    removed : tuple of Node
        Variables that are named but in no term, as `z` is in ``y ~ . - z``.
    idle : tuple of Node
        What is subtracted without being a term, as `k` is in ``y ~ x - k``.
    repeats_response : bool
        Whether the response was also given as a term. That term is left out.
    """

    def __init__(self, response: Node | None, right: Node, written: Node | None = None) -> None:
        expansion = Expansion(right)
        variables = ({response.text: response} if response else {}) | expansion.variables
        position = {label: i for i, label in enumerate(variables)}
        offsets = {label for label, node in expansion.variables.items() if is_offset(node)}
        itself = frozenset([response.text] if response else [])

        def term(labels: frozenset[str]) -> Term:
            ordered = sorted(labels, key=position.__getitem__)
            return Term(":".join(ordered), labels, tuple(variables[label] for label in ordered))

        self.response, self.right = response, right
        self._left = f"{response.text} ~ " if response else "~"
        self.text, self.written = self._left + right.text, self._left + (written or right).text
        self.intercept, self.idle = expansion.intercept, tuple(expansion.idle)
        self.terms = tuple(term(t) for t in expansion.terms if t != itself and offsets.isdisjoint(t))
        self.labels = tuple(term.label for term in self.terms)
        self.repeats_response = itself in expansion.terms
        in_terms = frozenset[str]().union(*(term.variables for term in self.terms))
        kept_offsets = offsets.intersection(frozenset[str]().union(*expansion.terms))
        self.predictors = {label: node for label, node in variables.items() if label in in_terms}
        self.offsets = tuple(node for label, node in variables.items() if label in kept_offsets)
        accounted = in_terms | offsets | itself
        self.removed = tuple(node for label, node in variables.items() if label not in accounted)

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def used(self) -> tuple[Node, ...]:
        """The variables that a fit needs: the response, those of the terms, and the offsets."""
        return (*([self.response] if self.response else []), *self.predictors.values(), *self.offsets)

    def source(self) -> str:
        """Text that parses back to this formula."""
        return f"{self.response.source() if self.response else ''} ~ {self.right.source()}"

    def with_terms(self, terms: Iterable[Term], intercept: bool | None = None) -> Formula:
        """The formula of these terms, with the same response and offsets, as R's `update` writes it."""
        return _of_terms(
            self.response, tuple(terms), self.offsets, self.intercept if intercept is None else intercept
        )

    def updated(self, change: str) -> Formula:
        """R's `update`: in `change`, such as ``". ~ . - x"``, a dot stands for that side of this formula."""
        return _updated(self, *parse_formula(change))


@lru_cache(maxsize=1024)
def _of_terms(
    response: Node | None, terms: tuple[Term, ...], offsets: tuple[Node, ...], intercept: bool
) -> Formula:
    parts = [*(joined(":", term.parts) for term in terms), *offsets] or [Number(1.0)]
    operators = ["+"] * (len(parts) - 1)
    if not intercept:
        parts, operators = [*parts, Number(1.0)], [*operators, "-"]
    return Formula(
        response, Chain(operators, [enclosed(p, SUM + 1) for p in parts]) if operators else parts[0]
    )


@lru_cache(maxsize=256)
def _updated(old: Formula, left: Node | None, right: Node) -> Formula:
    check_dialect(left, right)
    response = old.response
    if left is not None:
        response = left if response is None else _substituted(left, response)
    new = Formula(response, _substituted(right, old.right))
    written = {node.text for node in right.walk()}
    for node in (node for node in new.idle if node.text in written):
        # A term that is already gone may be removed again, unless the model still has it in another form.
        forms = [form for form in new.predictors.values() if set(node.names()) & set(form.names())]
        if not _has_dot(right):
            refuse_idle_minus(node)
        if forms and not combines_terms(node) and node.text not in new.predictors:
            raise ValueError(f"there is no term {node.text} to remove; the model has {forms[0].text}")
    return new.with_terms(new.terms)


def _substituted(node: Node, replacement: Node, *, terms_only: bool = False) -> Node:
    repeats = sum(map(is_dot, node.walk())) - 1
    if repeats * len(replacement.text) > MAX_EXPANDED_CHARACTERS:
        raise ValueError(f"the formula's dots expand to more than {MAX_EXPANDED_CHARACTERS:,} characters")
    return replace_dots(node, replacement, combines_terms) if terms_only else replace_dots(node, replacement)


@lru_cache(maxsize=256)
def _has_dot(right: Node) -> bool:
    return any(map(is_dot, right.walk()))


@lru_cache(maxsize=256)
def _expanded(left: Node | None, right: Node, columns: tuple[str, ...]) -> Formula:
    check_dialect(left, right)
    in_response = set(left.names() if left else [])
    others = [Name(name) for name in columns if name not in in_response]
    expanded = _substituted(right, joined("+", others), terms_only=True) if others else right
    return Formula(left, expanded, written=right)


def read_formula(text: str, columns: Sequence[str] = ()) -> Formula:
    """Parse a formula. A dot on the right stands for those of `columns` that are not in the response."""
    left, right = parse_formula(text)
    formula = _expanded(left, right, tuple(columns) if _has_dot(right) else ())
    # A dot may already lack a column that is taken from it, such as the response or an index.
    idle = [node for node in formula.idle if not (_has_dot(right) and type(node) is Name)]
    # An unknown term has a better message of its own, as for a column called pre-test.
    if idle and all(node.name in columns for node in formula.predictors.values() if type(node) is Name):
        refuse_idle_minus(idle[0])
    return formula


@lru_cache(maxsize=256)
def _names(left: Node | None, right: Node) -> tuple[str, ...]:
    return (*(left.names() if left else []), *right.names())


def names_in(text: str) -> tuple[str, ...]:
    """The names that a formula mentions, the response's first."""
    return _names(*parse_formula(text))
