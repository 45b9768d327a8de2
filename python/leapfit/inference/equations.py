"""Linear equations in the names of coefficients, read by the grammar of formulas. Nothing is run as code."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from leapfit.formula.hints import suggestion
from leapfit.formula.parser import parse_expression
from leapfit.formula.syntax import Chain, Name, Node, Number, Parentheses, Unary, name_text
from leapfit.formula.values import Floats

_BACKTICKED = r"`(?:[^`\\]|\\.)*`"
_MOST_NAMES_LISTED = 20


class Equations:
    """Reads equations for one model. A linear form has a weight for each coefficient, and then a constant."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._positions = {name: j for j, name in enumerate(names)}
        self._repeated = {name for name, count in Counter(names).items() if count > 1}

    @np.errstate(all="ignore")
    def read(self, text: str) -> tuple[Floats, float]:
        """The weights and the right side of an equation. An expression alone is equal to 0."""
        try:
            node = parse_expression(self._quoted(text))
            if isinstance(node, Chain) and node.operators == ("==",):
                form = self._form(node.children[0]) - self._form(node.children[1])
            else:
                form = self._form(node)
            if not np.isfinite(form).all():
                raise ValueError("it has a number that is not finite")
        except ValueError as error:
            raise ValueError(f"the hypothesis {text[:200]!r} cannot be used: {error}") from None
        return form[:-1], 0.0 - float(form[-1])

    def position(self, name: str) -> int:
        """Of the coefficient with this name, which may lack the backticks that R gives it."""
        known = name if name in self._positions else name_text(name)
        if known in self._repeated:
            raise ValueError(f"several coefficients are named {known}, so give the hypothesis as a matrix")
        if known not in self._positions:
            listed = ", ".join(self._names[:_MOST_NAMES_LISTED]) + ", ..." * (
                len(self._names) > _MOST_NAMES_LISTED
            )
            raise ValueError(
                f"{name} is no coefficient{suggestion(name, self._names) or f'; they are {listed}'}"
            )
        return self._positions[known]

    def _quoted(self, text: str) -> str:
        """The text with each coefficient as one name, since factor(g)b is no expression, and == for =."""
        present = sorted((name for name in self._positions if name in text), key=len, reverse=True)
        names = "|".join(map(re.escape, present)) or "(?!)"

        def replacement(match: re.Match[str]) -> str:
            return name_text(match["name"]) if match["name"] else "==" if match[0] == "=" else match[0]

        return re.sub(rf"(?<![\w.])(?P<name>{names})(?![\w.])|{_BACKTICKED}|[=!<>]?=", replacement, text)

    def _form(self, node: Node) -> Floats:
        if isinstance(node, Parentheses):
            return self._form(node.children[0])
        if isinstance(node, Unary) and node.operator != "!":
            return self._form(node.children[0]) * (-1 if node.operator == "-" else 1)
        if isinstance(node, Chain) and node.operators[0] != ":":
            form = self._form(node.children[0])
            for operator, child in zip(node.operators, node.children[1:], strict=True):
                form = _applied(operator, form, self._form(child), node)
            return form
        form = np.zeros(len(self._names) + 1)
        if isinstance(node, Number):
            form[-1] = node.value
        else:
            form[self.position(node.name if isinstance(node, Name) else node.text)] = 1
        return form


def _applied(operator: str, left: Floats, right: Floats, node: Node) -> Floats:
    if operator in ("+", "-"):
        return left + right if operator == "+" else left - right
    left_is_number, right_is_number = not left[:-1].any(), not right[:-1].any()
    if operator == "*" and (left_is_number or right_is_number):
        return np.asarray(right * left[-1] if left_is_number else left * right[-1])
    if operator == "/" and right_is_number:
        return np.asarray(left / right[-1])
    if operator == "^" and left_is_number and right_is_number:
        return np.append(left[:-1], left[-1] ** right[-1])
    raise ValueError(f"{node.text} is not a linear equation in the coefficients")
