"""Refusals of formulas that R's rules would read as something that their writer did not mean.

They apply to what a user types. A formula that a model already has is not checked again.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NoReturn

from leapfit.formula.algebra import Expansion, combines_terms, term_level
from leapfit.formula.syntax import AND, COMPARISON, NOT, OR, SUM, Chain, Node, Number, Parentheses, is_dot

_CROSSING = frozenset(["*", "/", ":", "%in%"])


def check_dialect(left: Node | None, right: Node) -> None:
    """Refuse a formula in which an operator would silently do nothing, or swallow other terms."""
    if left is not None:
        _check_response(_without_parentheses(left))
    for node in term_level(right):
        if isinstance(node, Chain) and node.binding == OR:
            _refuse_bar(node)
        elif isinstance(node, Chain) and node.operators == ("^",):
            _check_power(node)
        elif isinstance(node, Chain) and _CROSSING.issuperset(node.operators):
            _check_product(node)
    if right.binding in (AND, COMPARISON) and any(side.binding == SUM for side in right.children):
        raise ValueError(
            f"all of {right.text[:200]} would be one TRUE or FALSE variable. Put the comparison inside I(), "
            "as in x + I(z > 0)"
        )


def refuse_idle_minus(operand: Node) -> NoReturn:
    text = operand.text[:200]
    raise ValueError(
        f"- {text} does nothing: in a formula a minus removes an earlier term, and {text} is none. "
        "Put arithmetic inside I(), as in I(a - b)"
    )


def _is_variable(node: Node) -> bool:
    return not (combines_terms(node) or isinstance(node, Number) or is_dot(node))


def _without_parentheses(node: Node) -> Node:
    return _without_parentheses(node.children[0]) if isinstance(node, Parentheses) else node


def _check_response(node: Node) -> None:
    """Other packages write y | z for two responses or for weights. Between conditions it is plainly 'or'."""
    sides = map(_without_parentheses, node.children)
    if node.binding == OR and any(side.binding not in (OR, AND, NOT, COMPARISON) for side in sides):
        text = node.text[:200]
        raise ValueError(
            f"{text} cannot be the response: lm has no | for several responses or for weights. Fit one "
            f"response at a time. For 'or', write I({text})"
        )


def _refuse_bar(node: Chain) -> None:
    text = node.text[:200]
    if text.startswith(("1 |", "1 + ", "0 + ")):
        raise ValueError(f"({text}) is a random effect, and lm fits fixed effects only")
    raise ValueError(
        f"{text} cannot be a term: lm has no | for fixed effects, random effects or instruments. For an "
        f"intercept in each group, add factor({node.children[-1].text[:200]}). For 'or', write I({text})"
    )


def _check_power(node: Chain) -> None:
    base, exponent = node.children
    parts = list(term_level(base))
    if any(map(is_dot, parts)) or not isinstance(exponent, Number) or exponent.value < 2:
        return  # a dot may stand for any number of terms, and the expansion refuses other exponents
    variables = {part.text for part in parts if _is_variable(part)}
    operators = {op for part in parts if isinstance(part, Chain) for op in part.operators}
    if len(variables) < 2 or operators.isdisjoint("+*/"):
        raise ValueError(
            f"{node.text} is no power: in a formula ^ crosses terms, as in (a + b)^2, and here it has "
            f"nothing to cross. Write I({node.text})"
        )


def _check_product(node: Chain) -> None:
    arithmetic = node.text.replace(":", " * ")
    if any(map(_only_drops_intercept, node.children)):
        raise ValueError(
            f"{node.text} is no arithmetic, and would drop the intercept. Write I({arithmetic}), or + 0 for "
            "a model without an intercept"
        )
    if "%in%" in node.operators:
        return
    is_square = any(a.text == b.text and _is_variable(a) for a, b in pairwise(node.children))
    first = node.children[0]
    if is_square or (isinstance(first, Number) and first.value == 1 and node.operators[0] != ":"):
        raise ValueError(
            f"{node.text} is no arithmetic: in a formula *, / and : cross terms. Write I({arithmetic})"
        )


def _only_drops_intercept(node: Node) -> bool:
    """Whether an operand is 0, -1 or the like, with no variable in it."""
    has_terms = any(_is_variable(part) or is_dot(part) for part in term_level(node))
    return not has_terms and not Expansion(node).intercept
