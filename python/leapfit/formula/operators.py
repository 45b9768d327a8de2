"""R's arithmetic, comparisons and logic on values. NA spreads as it does in R."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leapfit.formula.collation import collation_key
from leapfit.formula.limits import MAX_SEQUENCE
from leapfit.formula.times import (
    converted,
    is_duration,
    is_time,
    moments_from_text,
    on_one_scale,
    time_arithmetic,
)
from leapfit.formula.values import (
    MOMENTS,
    PRECISIONS,
    Categorical,
    Floats,
    Kind,
    Numbers,
    Value,
    as_numbers,
    as_text,
    logical,
    looks_like_date,
    parse_number,
    rounded_to,
)

_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda x, y: np.power(x, y.item() if y.size == 1 else y),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}
_WHOLE = ("integer", "logical")
STEP_FUZZ = 1e-10  # of a step, so that rounding does not lose the last number of a sequence


def check_lengths(values: Sequence[Value]) -> int:
    """The common length. R would recycle a short vector; here only a single value is repeated."""
    lengths = sorted({len(value) for value in values} - {1})
    if len(lengths) > 1:
        raise ValueError(
            f"lengths {lengths[0]} and {lengths[-1]} do not match (to test for several values, use %in%)"
        )
    return lengths[0] if lengths else 1


def elementwise(function: Callable[..., Any], *arguments: Value, kind: Kind = "real") -> Numbers:
    """Apply a NumPy function. A vector runs down each column of a matrix."""
    check_lengths(arguments)
    arrays = [as_numbers(argument) for argument in arguments]
    names = next((a.names for a in arguments if isinstance(a, Numbers) and a.values.ndim > 1), ())
    if names:
        arrays, kind = [array[:, None] if array.ndim == 1 else array for array in arrays], "real"
    is_bare = kind in MOMENTS and any(isinstance(a, Numbers) and a.is_bare for a in arguments)
    return Numbers(function(*arrays), kind, names=names, is_bare=is_bare)


def common_kind(values: Sequence[Value]) -> Kind:
    """The kind of a vector that draws on all of these."""
    kinds = {value.kind for value in values if isinstance(value, Numbers)}
    return kinds.pop() if len(kinds) == 1 else "integer" if kinds <= set(_WHOLE) else "real"


def unary(operator: str, value: Value) -> Value:
    if operator == "!":
        return elementwise(lambda x: np.where(np.isnan(x), np.nan, x == 0), value, kind="logical")
    kind = common_kind([value])
    if not is_duration(value):
        kind = "integer" if kind in _WHOLE else "real"
    return elementwise(np.negative if operator == "-" else np.positive, value, kind=kind)


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in _ARITHMETIC:
        if isinstance(left, Numbers) and isinstance(right, Numbers) and (is_time(left) or is_time(right)):
            return time_arithmetic(operator, left, right, partial(elementwise, _ARITHMETIC[operator]))
        whole = operator not in ("/", "^") and common_kind([left, right]) in _WHOLE
        return elementwise(_ARITHMETIC[operator], left, right, kind="integer" if whole else "real")
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    if operator in ("&", "|"):
        return elementwise(_and if operator == "&" else _or, left, right, kind="logical")
    if operator == "%in%":
        return _is_in(left, right)
    if operator == ":":
        return _sequence(left, right)
    raise ValueError(f"{operator} is for single values; use {operator[0]}")


def _and(x: Floats, y: Floats) -> Floats:
    return np.where((x == 0) | (y == 0), 0.0, np.where(np.isnan(x) | np.isnan(y), np.nan, 1.0))


def _or(x: Floats, y: Floats) -> Floats:
    return np.where((np.abs(x) > 0) | (np.abs(y) > 0), 1.0, np.where(np.isnan(x) | np.isnan(y), np.nan, 0.0))


def _like(value: Value, other: Value) -> Value:
    """The value in the terms of the one it is compared with, where bare dates or low precision need that."""
    if not isinstance(other, Numbers):
        return value
    if isinstance(value, Categorical):
        if other.kind not in MOMENTS:
            return value
        value = replace(moments_from_text(value, "UTC"), zone=None)
    if value.kind == "datetime" and other.kind == "date":
        return converted(value, other)
    if value.kind == "real" and other.kind in PRECISIONS:
        return Numbers(rounded_to(value.values, other.kind), other.kind)
    return value


def _comparable(left: Value, right: Value) -> tuple[Value, Value]:
    if is_time(left) or is_time(right):
        left, right = on_one_scale([left, right])
        return left, right
    left = _like(left, right)
    return left, _like(right, left)


def _compare(operator: str, left: Value, right: Value) -> Value:
    left, right = _comparable(left, right)
    if isinstance(left, Categorical) or isinstance(right, Categorical):
        left, right = _ranks(left, right, needs_order=operator not in ("==", "!="))
    test = _COMPARISONS[operator]
    return elementwise(
        lambda x, y: np.where(np.isnan(x) | np.isnan(y), np.nan, test(x, y)), left, right, kind="logical"
    )


def _as_labels(value: Value, other: Value) -> Categorical:
    """A value as text. Numbers are spelled as the other side's levels are: 1e+05 or 100000."""
    if isinstance(value, Categorical):
        return value
    if isinstance(other, Categorical) and not other.is_text:
        return respelled(as_text(value), other.levels)
    return as_text(value)


def respelled(factor: Categorical, levels: Sequence[str]) -> Categorical:
    """A factor of numbers, with each spelled as it is among `levels`."""
    known = set(levels)
    spelling = {parse_number(level): level for level in levels}
    spelling = {number: level for number, level in spelling.items() if not np.isnan(number)}
    names = [name if name in known else spelling.get(parse_number(name), name) for name in factor.levels]
    return Categorical(factor.codes, tuple(names), is_text=True)


def _ranks(left: Value, right: Value, *, needs_order: bool) -> tuple[Numbers, Numbers]:
    """Two values, at least one of them text or a factor, as numbers that compare in the same way."""
    sides = _as_labels(left, right), _as_labels(right, left)
    levels = list(dict.fromkeys(sides[0].levels + sides[1].levels))
    if needs_order:
        if ordered := [side for side in sides if side.ordered]:
            if strangers := set(levels) - set(ordered[0].levels):
                raise ValueError(f"{min(strangers)!r} is not a level of the ordered factor")
            levels = list(ordered[0].levels)
        elif not all(side.is_text for side in sides):
            raise ValueError("an unordered factor can be compared only with == and !=")
        else:
            if isinstance(left, Numbers) or isinstance(right, Numbers):
                # This refuses the text. R would compare the number as text, by which "10" < 9.
                as_numbers(right if isinstance(left, Numbers) else left)
            if dates := [level for level in levels if looks_like_date(level) and not level[:4].isdigit()]:
                raise ValueError(f"dates such as {dates[0]!r} do not sort as text; read them with as.Date()")
            levels.sort(key=collation_key)
    return sides[0].ranks(levels), sides[1].ranks(levels)


def _is_in(left: Value, right: Value) -> Value:
    left, right = _comparable(left, right)
    if isinstance(left, Categorical) or isinstance(right, Categorical):
        left, right = _ranks(left, right, needs_order=False)
    if left.values.ndim > 1:
        raise ValueError("%in% does not take a matrix")
    return logical(np.isin(left.values, right.values) | (left.missing() & right.missing().any()))


def _sequence(left: Value, right: Value) -> Value:
    if (
        isinstance(left, Categorical)
        or isinstance(right, Categorical)
        or left.values.size != 1
        or right.values.size != 1
    ):
        raise ValueError("inside a call, a:b counts from one number to another; to multiply, write a * b")
    start, stop = left.values.item(), right.values.item()
    if not abs(stop - start) < MAX_SEQUENCE:
        raise ValueError(f"a:b must be finite, and may hold {MAX_SEQUENCE:,} numbers")
    steps = np.arange(int(abs(stop - start) + STEP_FUZZ) + 1, dtype=np.float64)
    return Numbers(start + np.copysign(steps, stop - start), "integer" if start.is_integer() else "real")
