"""Evaluating one variable of a formula, from a fixed set of functions and those that the user names."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Container, Mapping
from functools import cache
from typing import Any

import numpy as np

from leapfit.formula import operators
from leapfit.formula.factors import FACTOR_FUNCTIONS
from leapfit.formula.frames import suggestion
from leapfit.formula.functions import NUMERIC_FUNCTIONS, SUMMARIES, Function, Memory, cbind
from leapfit.formula.reading import read_column
from leapfit.formula.syntax import Call, Chain, Name, Node, Number, String, Unary
from leapfit.formula.values import Factor, Kind, Value, as_numbers, constant

FUNCTIONS = NUMERIC_FUNCTIONS | FACTOR_FUNCTIONS
_MAY_BE_UNDEFINED = frozenset(["log", "log2", "log10", "log1p", "sqrt", "asin", "acos", "acosh", "atanh"])
_MAY_NOT_PARSE = frozenset(["as.numeric", "as.double", "as.integer"])


class Evaluator:
    """Evaluates expressions.

    `lookup` gives the value of a name, which is one of `columns` or else a constant. `memory` holds what each
    call learnt from the data, by the call's text: it is filled on the first evaluation and followed after.
    """

    def __init__(
        self,
        lookup: Callable[[str], Value],
        columns: Container[str],
        functions: Mapping[str, Any],
        memory: dict[str, Memory],
    ) -> None:
        self._lookup, self._columns, self._functions, self._memory = lookup, columns, functions, memory

    def __call__(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            return self._value(node)

    def _value(self, node: Node) -> Value:
        if isinstance(node, Name):
            return self._lookup(node.name)
        if isinstance(node, Number):
            kind: Kind = "logical" if node.spelling in ("TRUE", "FALSE", "NA") else "real"
            return constant(node.value, "integer" if node.text.endswith("L") else kind)
        if isinstance(node, String):
            return _text(node.value)
        if isinstance(node, Call):
            return self._call(node)
        value = self._value(node.children[0])
        if isinstance(node, Unary):
            return _explained(node, operators.unary, node.operator, value)
        if isinstance(node, Chain):
            for operator, operand in zip(node.operators, node.children[1:], strict=True):
                value = _explained(node, operators.binary, operator, value, self._value(operand))
        return value

    def _call(self, node: Call) -> Value:
        name = node.function
        if callable(own := self._functions.get(name)):
            return self._call_users(own, node)
        if name == "cbind":
            labels = [
                keyword or (child.name if isinstance(child, Name) else "")
                for keyword, child in zip(node.keywords, node.children, strict=True)
            ]
            return _explained(node, cbind, labels, [self._value(child) for child in node.children])
        if name not in FUNCTIONS:
            raise _unknown_function(name, self._functions)
        memory = self._memory.setdefault(node.text, {})
        if name in SUMMARIES and memory:
            return constant(memory["value"])
        arguments = [
            # The sum in C(g, sum) names a contrast.
            _text(child.name) if name == "C" and position and isinstance(child, Name) else self._value(child)
            for position, child in enumerate(node.children)
        ]
        value = _explained(node, _apply, FUNCTIONS[name], node.keywords, arguments, memory)
        if name in SUMMARIES:
            memory["value"] = as_numbers(value).item()
        elif name in _MAY_BE_UNDEFINED or name in _MAY_NOT_PARSE:
            _warn_of_undefined(node, value, arguments)
        return value

    def _call_users(self, function: Callable[..., Any], node: Call) -> Value:
        arguments = [
            (keyword, _for_user(self._value(child), is_constant=not self._has_rows(child)))
            for keyword, child in zip(node.keywords, node.children, strict=True)
        ]
        try:
            result = function(
                *(value for keyword, value in arguments if keyword is None),
                **{keyword: value for keyword, value in arguments if keyword is not None},
            )
        except Exception as error:
            error.add_note(f"while evaluating {node.text} in the formula")
            raise
        value = _explained(node, read_column, result)
        return value.take(np.arange(len(value)))  # the function may keep the array that it returned

    def _has_rows(self, node: Node) -> bool:
        """Whether an expression varies by row. Its length cannot tell, when one row is predicted."""
        if isinstance(node, Name):
            return node.name in self._columns
        if isinstance(node, Call) and node.function in SUMMARIES:
            return False
        return any(map(self._has_rows, node.children))


def _text(text: str) -> Factor:
    return Factor(np.zeros(1, np.int32), (text,), is_text=True)


def _explained(node: Node, function: Function, *arguments: Any) -> Value:
    try:
        return function(*arguments)
    except ValueError as error:
        raise ValueError(f"cannot evaluate {node.text[:200]}: {error}") from None


def _unknown_function(name: str, functions: Mapping[str, Any]) -> ValueError:
    hint = suggestion(name.rpartition("np.")[2], [*FUNCTIONS, *functions]) or "."
    return ValueError(f"the formula calls an unknown function, {name!r}{hint} Add your own with functions=")


def _warn_of_undefined(node: Call, value: Value, arguments: list[Value]) -> None:
    if count := np.count_nonzero(value.missing()):
        count -= max(np.count_nonzero(argument.missing()) for argument in arguments)
        if count > 0 and all(len(argument) > 1 or not argument.missing().any() for argument in arguments):
            message = f"{node.text} is undefined in {count} of {len(value)} rows, which count as missing"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


def _for_user(value: Value, *, is_constant: bool) -> Any:
    """A value as a user's function gets it: an array of its own, or a Python scalar."""
    if isinstance(value, Factor):
        array = value.spread(value.levels, None, object)
    else:
        array = value.values.astype(bool if value.kind == "logical" and not value.missing().any() else float)
    if not is_constant or array.size != 1:
        return array
    item = array.item()
    return int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item


@cache
def _parameters(function: Function) -> tuple[list[str], list[str], list[str], bool, bool]:
    """The positional, all nameable and the required parameters; whether it takes more, and a memory."""
    parameters = inspect.signature(function).parameters
    plain = [p for p in parameters.values() if p.kind != p.VAR_POSITIONAL and p.name != "memory"]
    return (
        [p.name for p in plain if p.kind == p.POSITIONAL_OR_KEYWORD],
        [p.name for p in plain],
        [p.name for p in plain if p.default is p.empty],
        any(p.kind == p.VAR_POSITIONAL for p in parameters.values()),
        "memory" in parameters,
    )


def _apply(
    function: Function, keywords: tuple[str | None, ...], arguments: list[Value], memory: Memory
) -> Value:
    """Call a function by R's rules: names, even shortened, match first, and the rest fill the gaps."""
    positional, nameable, required, takes_more, takes_memory = _parameters(function)
    named: dict[str, Any] = {}
    unnamed = []
    for keyword, argument in zip(keywords, arguments, strict=True):
        if keyword is None:
            unnamed.append(argument)
            continue
        key = keyword.replace(".", "_")
        matches = [key] if key in nameable else [name for name in nameable if name.startswith(key)]
        if len(matches) != 1:
            known = ", ".join(name.replace("_", ".") for name in nameable)
            raise ValueError(f"it has no argument {keyword!r}; it takes {known}")
        if matches[0] in named:
            raise ValueError(f"{keyword} is given twice")
        named[matches[0]] = argument
    gaps = [name for name in positional if name not in named]
    named.update(zip(gaps, unnamed, strict=False))
    more = unnamed[len(gaps) :]
    if more and not takes_more:
        raise ValueError(f"it takes at most {len(positional)} arguments without a name")
    if absent := [name for name in required if name not in named]:
        raise ValueError(f"its argument {absent[0]} is missing")
    if takes_memory:
        named["memory"] = memory
    leading = [named.pop(name) for name in positional] if more else []
    return function(*leading, *more, **named)
