"""From the text of a formula to its syntax tree. Nothing here, or later, runs the text as code."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from leapfit.formula.limits import MAX_CHARACTERS
from leapfit.formula.syntax import (
    KEYWORDS,
    SYMBOLS,
    Call,
    Chain,
    Name,
    Node,
    Number,
    Parentheses,
    String,
    Symbol,
    Unary,
)

# R's precedence, loosest first. "!" may start any operand and then takes a whole comparison, because the
# parser shifts when it could also reduce.
_GRAMMAR = r"""
formula: [either] "~" either
expression: either

?either: both | both (OR both)+                         -> chain
?both: comparison | comparison (AND comparison)+        -> chain
?comparison: sum | sum COMPARE sum                      -> chain
?sum: product | product (SIGN product)+                 -> chain
?product: special | special (TIMES special)+            -> chain
?special: colon | colon (SPECIAL colon)+                -> chain
?colon: signed | signed (COLON signed)+                 -> chain
?signed: power
    | SIGN signed                                       -> unary
    | NOT comparison                                    -> unary
?power: atom | atom POWER signed                        -> chain
?atom: NAME                                             -> name
    | NUMBER                                            -> number
    | STRING                                            -> string
    | "(" either ")"                                    -> parentheses
    | NAME "(" (argument ("," argument)*)? ")"          -> call
argument: either | (NAME | STRING) "=" either

OR: /\|\|?/
AND: /&&?/
COMPARE.2: /[=!<>]=|[<>]/
SIGN: /[+-]/
TIMES: /[*\/]/
SPECIAL: /%(in|\/)?%/
COLON: ":"
NOT: "!"
POWER.2: /\^|\*\*/
NUMBER.2: /(0[xX][0-9a-fA-F]{1,16}|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)L?/
NAME: /(?![0-9])[\w.][\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*|`([^`\\]|\\.)*`/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
%ignore /\s+/
"""
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
_PYTHON_WORDS = {"and": "&", "or": "|", "not": "!", "in": "%in% c(...)", "is": "is.na() or =="}
_CONTEXT = 40  # characters shown on each side of a syntax error


def _unquoted(token: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    return _ESCAPE.sub(character, token[1:-1]) if token[0] in "`'\"" else str(token)


class _Builder(Transformer[Token, Any]):
    def formula(self, sides: list[Node | None]) -> tuple[Node | None, ...]:
        return tuple(sides)

    def expression(self, parts: list[Node]) -> Node:
        return parts[0]

    def chain(self, parts: list[Any]) -> Node:
        return Chain(["^" if token == "**" else str(token) for token in parts[1::2]], parts[::2])

    def unary(self, parts: list[Any]) -> Node:
        return Unary(str(parts[0]), parts[1])

    def name(self, tokens: list[Token]) -> Node:
        word = str(tokens[0])
        if word in KEYWORDS:
            return Number(KEYWORDS[word], word)
        return Symbol(word) if word in SYMBOLS else Name(_unquoted(word))

    def number(self, tokens: list[Token]) -> Node:
        digits = tokens[0].removesuffix("L")
        value = float.fromhex(digits) if digits[:2].lower() == "0x" else float(digits)
        integer = tokens[0].endswith("L") and value.is_integer() and value < 2**31
        return Number(value, f"{value:.0f}L" if integer else None)

    def string(self, tokens: list[Token]) -> Node:
        return String(_unquoted(tokens[0]))

    def parentheses(self, parts: list[Node]) -> Node:
        return Parentheses(parts)

    def call(self, parts: list[Any]) -> Node:
        function, *arguments = parts
        return Call(_unquoted(function), [key for key, _ in arguments], [node for _, node in arguments])

    def argument(self, parts: list[Any]) -> tuple[str | None, Node]:
        return _unquoted(parts[0]) if len(parts) == 2 else None, parts[-1]


@cache
def _parser() -> Lark:
    return Lark(
        _GRAMMAR, parser="lalr", lexer="basic", start=["formula", "expression"], transformer=_Builder()
    )


def _advice(token: Token, before: str) -> str:
    """What to write in place of an unexpected token, which is often Python's way of saying it."""
    for word in (*re.findall(r"\w+", before)[-1:], str(token)):
        if word in _PYTHON_WORDS:
            return f"; for Python's {word!r}, write {_PYTHON_WORDS[word]}"
    if token.type in ("NAME", "NUMBER"):
        return "; an operator is missing, or a column's name needs backticks, as in `net yield`"
    if token.type == "COMPARE":
        return "; join two comparisons with &, as in 1 < x & x < 3"
    return {"=": "; to compare, write ==", "~": "; for 'not', write !"}.get(token, "")


def _syntax_error(text: str, error: UnexpectedInput, *, is_formula: bool) -> ValueError:
    place = error.pos_in_stream or 0
    if isinstance(error, UnexpectedCharacters):
        problem = f"{error.char} is never closed" if error.char in "`'\"" else f"unexpected {error.char!r}"
        if error.char in "$[#@{?":
            problem += "; name columns directly, in backticks if they hold such characters"
    elif isinstance(error, UnexpectedToken) and error.token.type != "$END":
        problem = f"unexpected {error.token[:_CONTEXT]!r}"
        problem += _advice(error.token, text[:place])
    else:
        place, problem = len(text.rstrip()), "it ends too soon"
        if text.count("(") > text.count(")"):
            problem = "a parenthesis is never closed"
        elif is_formula and "~" not in text:
            problem = "it has no ~, as in 'y ~ x'"
    start = max(place - _CONTEXT, 0)
    excerpt = re.sub(r"\s", " ", text[start : place + _CONTEXT])
    return ValueError(
        f"syntax error in the formula at character {place + 1}: {problem}\n"
        f"  {excerpt}\n  {' ' * (place - start)}^"
    )


def _parse(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        raise _syntax_error(text, error, is_formula=start == "formula") from None


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    return text


@lru_cache(maxsize=256)
def parse_trusted(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula that leapfit wrote, which may be longer than what a user may type."""
    left, right = _parse(text, "formula")
    return left, right


def parse_formula(text: str) -> tuple[Node | None, Node]:
    """The two sides of a formula. The left one may be absent."""
    return parse_trusted(_checked(text))


def is_only_words(text: str) -> bool:
    """Whether a text has no operator, not even one of Python's, so that it can only be a name."""
    return bool(re.fullmatch(r"[\w\s.]*", text)) and _PYTHON_WORDS.keys().isdisjoint(text.split())


@lru_cache(maxsize=64)
def parse_expression(text: str) -> Node:
    node: Node = _parse(_checked(text), "expression")
    return node
