"""Evaluating one variable of a formula, from a fixed set of functions and those that the user names."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from leapfit.formula import operators, own_functions
from leapfit.formula.arguments import matched_call
from leapfit.formula.conversions import CONVERSIONS
from leapfit.formula.factors import FACTOR_FUNCTIONS
from leapfit.formula.frames import Frame
from leapfit.formula.functions import NUMERIC_FUNCTIONS, Function, Memory, as_summary, cbind
from leapfit.formula.guards import check_codes_are_meant
from leapfit.formula.hints import unknown_function
from leapfit.formula.reading import read_column
from leapfit.formula.sequences import seq
from leapfit.formula.single_columns import column
from leapfit.formula.splines import bs, ns
from leapfit.formula.summaries import SUMMARIES
from leapfit.formula.syntax import Call, Chain, Name, Node, Number, String, Unary
from leapfit.formula.values import Categorical, Kind, Numbers, Value, constant

_OTHER_FUNCTIONS: dict[str, Function] = {"seq": seq, "bs": bs, "ns": ns, "column": column}
FUNCTIONS = NUMERIC_FUNCTIONS | SUMMARIES | FACTOR_FUNCTIONS | CONVERSIONS | _OTHER_FUNCTIONS
_MAY_BE_UNDEFINED = frozenset(["log", "log2", "log10", "log1p", "sqrt", "asin", "acos", "acosh", "atanh"])
_MAY_NOT_PARSE = frozenset(["as.numeric", "as.double", "as.integer"])
_PARTIAL_OPERATORS = frozenset(["/", "^", "%%", "%/%"])  # as in 0/0 and (-1)^0.5
_PAIRS_ROWS = frozenset(["ifelse", "pmin", "pmax", "atan2", "log", "poly", "interaction"])
_NULL = "NULL"


class Evaluator:
    """Evaluates expressions.

    `lookup` gives the value of a name, which is a column of `frame` or else a constant. `memory` holds what
    each call learnt from the data, by the call's text: it is filled on the first evaluation and followed
    after. An evaluator of new rows is given the evaluator of the `fitted` ones.
    """

    def __init__(
        self,
        lookup: Callable[[str], Value],
        frame: Frame,
        functions: Mapping[str, Any],
        memory: dict[str, Memory],
        fitted: Evaluator | None = None,
    ) -> None:
        self._lookup, self._frame, self._functions, self._memory = lookup, frame, functions, memory
        self._fitted = fitted

    def __call__(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            return self._for_rows(node)

    def _for_rows(self, node: Node) -> Value:
        """A value that is paired with the rows. New rows cannot take a vector that is for the fitted ones."""
        value = self._value(node)
        if self._fitted and len(value) == self._frame.n_rows > 1 and not self._has_rows(node):
            raise ValueError(
                f"cannot predict from {node.text[:200]}: its values belong to the fitted rows. Make it a "
                "column of the data"
            )
        return value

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
        if isinstance(node, Chain):
            return self._chain(node)
        value = self._value(node.children[0])
        return _explained(node, operators.unary, node.operator, value) if isinstance(node, Unary) else value

    def _chain(self, node: Chain) -> Value:
        value = self._for_rows(node.children[0])
        for operator, operand in zip(node.operators, node.children[1:], strict=True):
            # The right side of %in% is a set, which new rows do not change.
            evaluator = self._fitted if operator == "%in%" and self._fitted else self
            left, right = value, evaluator._for_rows(operand)
            value = _explained(node, operators.binary, operator, left, right)
            if operator in _PARTIAL_OPERATORS:
                _warn_of_undefined(node, value, [left, right])
        return value

    def _call(self, node: Call) -> Value:
        name = node.function
        if "value" in (learnt := self._memory.get(node.text, {})):
            return Numbers(
                np.array(learnt["value"], ndmin=1), learnt.get("kind", "real"), zone=learnt.get("zone")
            )
        if callable(own := self._functions.get(name)):
            return self._call_users(own, node)
        if name == "cbind":
            labels = [
                keyword or (child.name if isinstance(child, Name) else "")
                for keyword, child in zip(node.keywords, node.children, strict=True)
            ]
            return _explained(node, cbind, labels, list(map(self._for_rows, node.children)))
        if name not in FUNCTIONS:
            raise unknown_function(node, [*FUNCTIONS, *self._functions], self._frame.names)
        memory = self._memory.setdefault(node.text, {})
        arguments = [self._argument(node, position) for position in range(len(node.children))]
        if name in _MAY_NOT_PARSE and not memory and arguments and isinstance(node.children[0], Name):
            check_codes_are_meant(node, arguments[0])
        value = _explained(node, matched_call, FUNCTIONS[name], node.keywords, arguments, memory)
        if name in SUMMARIES and isinstance(value, Numbers):
            memory.update(as_summary(value))
        elif name in _MAY_BE_UNDEFINED or name in _MAY_NOT_PARSE:
            _warn_of_undefined(node, value, [argument for argument in arguments if argument is not None])
        return value

    def _argument(self, node: Call, position: int) -> Value | None:
        child = node.children[position]
        if child.text == _NULL:
            return None
        is_contrast = node.function == "C" and position > 0 and node.keywords[position] != "base"
        if is_contrast and isinstance(child, Name) and "C" not in self._functions:  # as sum is in C(g, sum)
            return _text(child.name)
        return self._for_rows(child) if node.function in _PAIRS_ROWS else self._value(child)

    def _call_users(self, function: Callable[..., Any], node: Call) -> Value:
        memory = self._memory.setdefault(node.text, {})
        if self._fitted and "by_row" not in memory:  # format 1 did not store it
            self._fitted._value(node)
            return self._call(node)
        if self._fitted and not memory["by_row"]:
            raise _reads_other_rows(node)
        arguments = [
            own_functions.Argument(keyword, self._argument(node, position), self._has_rows(child))
            for position, (keyword, child) in enumerate(zip(node.keywords, node.children, strict=True))
        ]
        try:
            result = own_functions.call(function, arguments)
        except Exception as error:
            error.add_note(f"while evaluating {node.text} in the formula")
            raise
        value = _explained(node, read_column, result)
        value = value.take(np.arange(len(value)))  # the function may keep the array that it returned
        if not any(argument.has_rows for argument in arguments):
            memory["by_row"] = True
        elif not self._fitted:
            memory.update(own_functions.learn(function, arguments, value, self._frame.n_rows))
        elif own_functions.reads_other_new_rows(function, arguments, value, memory):
            raise _reads_other_rows(node)
        return value

    def _has_rows(self, node: Node) -> bool:
        """Whether an evaluated expression varies by row. Its length cannot tell, for one new row."""
        if isinstance(node, Name):
            return node.name in self._frame
        if "value" in self._memory.get(node.text, {}):
            return False
        return any(map(self._has_rows, node.children))


def _reads_other_rows(node: Call) -> ValueError:
    return ValueError(
        f"cannot predict from {node.text}: your function {node.function}() gives a row a value that depends "
        "on the other rows, so new rows would not be treated as the fitted ones were. Pass it what it needs "
        f"of them as an argument, as in {node.function}(x, mean(x)), or make its result a column of the data"
    )


def _text(text: str) -> Categorical:
    return Categorical(np.zeros(1, np.int32), (text,), is_text=True)


def _explained(node: Node, function: Function, *arguments: Any) -> Value:
    try:
        return function(*arguments)
    except ValueError as error:
        raise ValueError(f"cannot evaluate {node.text[:200]}: {error}") from None


def _warn_of_undefined(node: Node, value: Value, arguments: list[Value]) -> None:
    undefined = value.missing()
    if undefined.any():
        for argument in arguments:
            undefined = undefined & ~argument.missing()
        if count := np.count_nonzero(undefined):
            message = f"{node.text} is undefined in {count} of {len(value)} rows, which count as missing"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
