"""The syntax tree of a formula, and R's way of writing it back as text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence

from leapfit._rformat.numbers import format_number
from leapfit.formula.limits import MAX_NESTING

# How tightly each operator binds.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, SPECIAL, COLON, SIGN, POWER, ATOM = range(11)
_BINDING = {
    **dict.fromkeys(["|", "||"], OR),
    **dict.fromkeys(["&", "&&"], AND),
    **dict.fromkeys(["==", "!=", "<", ">", "<=", ">="], COMPARISON),
    **dict.fromkeys(["+", "-"], SUM),
    **dict.fromkeys(["*", "/"], PRODUCT),
    ":": COLON,
    "^": POWER,
}
_UNSPACED = frozenset(["/", "^", ":", "%%", "%/%"])

KEYWORDS = {"TRUE": 1.0, "FALSE": 0.0, "NA": math.nan, "NaN": math.nan, "Inf": math.inf}
SYMBOLS = (".", "NULL")
_RESERVED = {*KEYWORDS, *SYMBOLS, "if", "else", "repeat", "while", "function", "for", "in", "next", "break"}
_PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def number_text(value: float) -> str:
    """A number as R writes it in a name: up to 15 digits, fixed unless scientific is shorter."""
    return str(int(value)) if abs(value) < 1e5 and value == int(value) else format_number(value, 15)


def _quoted(text: str, quote: str) -> str:
    return quote + text.translate(str.maketrans({**_ESCAPES, quote: "\\" + quote})) + quote


def name_text(name: str) -> str:
    """A name, in backticks if R would need them."""
    return name if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED else _quoted(name, "`")


class Node:
    """An expression. It never changes, and its `text` is both its label and its identity."""

    binding = ATOM

    def __init__(self, children: Sequence[Node] = ()) -> None:
        self.children = tuple(children)
        self.depth: int = 1 + max((child.depth for child in children), default=0)
        if self.depth > MAX_NESTING:
            raise ValueError(f"the formula is nested more than {MAX_NESTING} levels deep")
        self.text: str = self._write([child.text for child in children])

    def _write(self, parts: list[str]) -> str:
        raise NotImplementedError

    def with_children(self, children: Sequence[Node]) -> Node:
        return self

    def source(self) -> str:
        """Text that parses back to this tree. Unlike `text`, it keeps every digit of a number."""
        return self._write([child.source() for child in self.children])

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list[str]:
        """The names of the columns and constants in the expression."""
        return [node.name for node in self.walk() if isinstance(node, Name)]


class Name(Node):
    def __init__(self, name: str) -> None:
        self.name = name
        super().__init__()

    def _write(self, parts: list[str]) -> str:
        return name_text(self.name)


class Symbol(Name):
    """A bare dot or NULL, as opposed to a column of that name."""

    def _write(self, parts: list[str]) -> str:
        return self.name


class Number(Node):
    """A number. `spelling` is set for those that are not written as decimals: TRUE, NA, 2L."""

    def __init__(self, value: float, spelling: str | None = None) -> None:
        self.value, self.spelling = value, spelling
        super().__init__()

    def _write(self, parts: list[str]) -> str:
        return self.spelling or number_text(self.value)

    def source(self) -> str:
        return self.text if self.spelling or float(self.text) == self.value else repr(self.value)


class String(Node):
    def __init__(self, value: str) -> None:
        self.value = value
        super().__init__()

    def _write(self, parts: list[str]) -> str:
        return _quoted(self.value, '"')


class Parentheses(Node):
    def _write(self, parts: list[str]) -> str:
        return f"({parts[0]})"

    def with_children(self, children: Sequence[Node]) -> Node:
        return Parentheses(children)


class Unary(Node):
    def __init__(self, operator: str, operand: Node) -> None:
        self.operator = operator
        self.binding = NOT if operator == "!" else SIGN
        super().__init__([operand])

    def _write(self, parts: list[str]) -> str:
        return self.operator + parts[0]

    def with_children(self, children: Sequence[Node]) -> Node:
        return Unary(self.operator, enclosed(children[0], self.binding))


class Chain(Node):
    """Operands joined left to right by operators that bind alike. A long sum is thus wide, not deep."""

    def __init__(self, operators: Sequence[str], operands: Sequence[Node]) -> None:
        self.operators = tuple(operators)
        self.binding = _BINDING.get(operators[0], SPECIAL)
        super().__init__(operands)

    def _write(self, parts: list[str]) -> str:
        return parts[0] + "".join(
            operator + part if operator in _UNSPACED else f" {operator} {part}"
            for operator, part in zip(self.operators, parts[1:], strict=True)
        )

    def with_children(self, children: Sequence[Node]) -> Node:
        operands = [
            new if new is old else enclosed(new, self.binding + (position > 0 or self.operators[0] != "+"))
            for position, (old, new) in enumerate(zip(self.children, children, strict=True))
        ]
        return Chain(self.operators, operands)


class Call(Node):
    def __init__(self, function: str, keywords: Sequence[str | None], arguments: Sequence[Node]) -> None:
        self.function, self.keywords = function, tuple(keywords)
        super().__init__(arguments)

    def _write(self, parts: list[str]) -> str:
        arguments = ", ".join(
            part if keyword is None else f"{name_text(keyword)} = {part}"
            for keyword, part in zip(self.keywords, parts, strict=True)
        )
        return f"{name_text(self.function)}({arguments})"

    def with_children(self, children: Sequence[Node]) -> Node:
        return Call(self.function, self.keywords, children)


def enclosed(node: Node, binding: int) -> Node:
    """The node, in parentheses if it binds less tightly than its place needs."""
    return node if node.binding >= binding else Parentheses([node])


def joined(operator: str, operands: Sequence[Node]) -> Node:
    if len(operands) == 1:
        return operands[0]
    binding = _BINDING[operator] + 1
    return Chain([operator] * (len(operands) - 1), [enclosed(node, binding) for node in operands])


def is_dot(node: Node) -> bool:
    return node.text == "."


def replace_dots(node: Node, replacement: Node, enter: Callable[[Node], bool] = lambda node: True) -> Node:
    """The tree with `replacement` for each dot, looking only inside the nodes that `enter` accepts."""
    if is_dot(node):
        return replacement
    if not enter(node):
        return node
    children = tuple(replace_dots(child, replacement, enter) for child in node.children)
    return node if children == node.children else node.with_children(children)
