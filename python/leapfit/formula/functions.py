"""The functions on numbers that a formula knows.

Parameters have R's names, with _ for a dot. A function that learns from the data takes a `memory`: a dict of
plain data, which it fills when the model is fitted and follows when the model predicts.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from leapfit.formula.limits import MAX_COLUMNS, MAX_DEGREE
from leapfit.formula.operators import check_lengths, common_kind, elementwise
from leapfit.formula.polynomials import evaluate_polynomials, learn_polynomials
from leapfit.formula.times import in_unit_of, on_one_scale, with_kind_of
from leapfit.formula.values import Categorical, Floats, Numbers, Value, as_numbers, constant, logical

Memory = dict[str, Any]
Function = Callable[..., Value]

TRUE, FALSE = constant(1, "logical"), constant(0, "logical")

_MOST_PLACES = 308  # the largest power of ten that a double holds
_ALL_DIGITS_WHOLE = 1e15  # from here a double has no reliable digit after the point
_FIRST_ROWS = 1000  # which usually have enough distinct values, so that the rest need no count


def as_summary(value: Numbers) -> Memory:
    """What a call keeps of a result that stands for all the fitted rows, such as their mean."""
    return {"value": value.values, "kind": value.kind, "zone": value.zone}


def single_number(value: Value, argument: str) -> float:
    if isinstance(value, Categorical) or value.values.size != 1 or value.missing().any():
        raise ValueError(f"{argument} must be a single value that is not text or NA")
    return float(value.values.item())


def single_text(value: Value, argument: str) -> str:
    if isinstance(value, Numbers) or len(value) != 1 or value.missing().any():
        raise ValueError(f"{argument} must be a single text in quotes")
    return value.levels[int(value.codes[0])]


def flag(value: Value, argument: str) -> bool:
    return single_number(value, argument) != 0


def _mathematical(function: Callable[..., Any]) -> Function:
    return lambda x: elementwise(function, x)


def _in_same_unit(function: Callable[..., Any]) -> Function:
    return lambda x: with_kind_of(elementwise(function, x), x)


def log(x: Value, base: Value | None = None) -> Value:
    if base is None:
        return elementwise(np.log, x)
    exact = {2.0: np.log2, 10.0: np.log10}.get(as_numbers(base).flat[0]) if len(base) == 1 else None
    return elementwise(exact, x) if exact else elementwise(lambda a, b: np.log(a) / np.log(b), x, base)


def round_(x: Value, digits: Value = FALSE) -> Value:
    places = int(np.clip(single_number(digits, "digits"), -_MOST_PLACES, _MOST_PLACES))

    def rounded(values: Floats) -> Floats:
        if places <= 0:
            return np.round(values, places)
        # Of the two neighbours take the nearer as doubles, and the even one on a tie: 0.15 rounds to 0.1.
        scaled = values * 10.0**places
        down, up = np.floor(scaled) / 10.0**places, np.ceil(scaled) / 10.0**places
        above, below = up - values, values - down
        upward = (above < below) | ((above == below) & (np.floor(scaled) % 2 == 1))
        return np.where(np.abs(scaled) < _ALL_DIGITS_WHOLE, np.where(upward, up, down), values)

    return with_kind_of(elementwise(rounded, x), x)


def _parallel(plain: np.ufunc, skipping: np.ufunc) -> Function:
    def extreme(x: Value, *more: Value, na_rm: Value = FALSE) -> Value:
        choose = skipping if flag(na_rm, "na.rm") else plain
        values = on_one_scale([x, *more])
        found = elementwise(lambda *arrays: reduce(choose, arrays), *values, kind=common_kind(values))
        return with_kind_of(found, values[0])

    return extreme


def refuse_infinite(values: Floats) -> None:
    if np.isinf(values).any():
        raise ValueError("it is given an infinite value")


def scale(x: Value, center: Value = TRUE, scale: Value = TRUE, *, memory: Memory) -> Value:
    values = as_numbers(x)

    def setting(value: Value, argument: str, default: float, learn: Callable[[], Any]) -> Any:
        if isinstance(value, Numbers) and value.kind == "logical":
            return learn() if flag(value, argument) else default
        if len(value) != math.prod(values.shape[1:]):
            raise ValueError(f"{argument} must be TRUE, FALSE or a number for each column")
        return as_numbers(in_unit_of(x, value))

    if not memory:
        refuse_infinite(values)
        count = np.sum(~np.isnan(values), axis=0)
        shift = setting(center, "center", 0.0, lambda: np.nansum(values, axis=0) / count)
        df = np.maximum(count - 1, 1)
        spread = setting(scale, "scale", 1.0, lambda: np.sqrt(np.nansum((values - shift) ** 2, axis=0) / df))
        if np.any(spread == 0) and np.all(count):
            raise ValueError("a constant cannot be scaled")
        memory.update(center=np.asarray(shift), scale=np.asarray(spread))
    return elementwise(lambda array: (array - memory["center"]) / memory["scale"], x)


def _powers(x: Floats, degree: int, raw: bool, memory: Memory) -> Floats:
    if raw:
        return np.array([x**power for power in range(1, degree + 1)]).T
    refuse_infinite(x)
    if not memory:
        present = x[~np.isnan(x)]
        if all(len(pd.unique(part)) <= degree for part in (present[:_FIRST_ROWS], present)):
            raise ValueError(f"the degree, {degree}, must be less than the number of distinct values")
        memory.update(learn_polynomials(present, degree)[0])
    return evaluate_polynomials(x, **memory)


def _exponents(count: int, degree: int) -> list[tuple[int, ...]]:
    """All exponents of `count` variables up to a total degree, the first variable's changing fastest."""
    found: list[tuple[int, ...]] = [()]
    for _ in range(count):
        found = [(*powers, k) for k in range(degree + 1) for powers in found if sum(powers) + k <= degree]
    return found[1:]


def poly(x: Value, *more: Value, degree: Value | None = None, raw: Value = FALSE, memory: Memory) -> Value:
    # In poly(x, 2) the 2 is the degree. A new row also has length 1, so the fit decides which is meant.
    if memory.setdefault("degree_is_unnamed", degree is None and len(more) == 1 and len(more[0]) == 1):
        degree, more = more[0], ()
    order = 1.0 if degree is None else single_number(degree, "degree")
    if not (order.is_integer() and 1 <= order <= MAX_DEGREE):
        raise ValueError(f"degree must be a whole number from 1 to {MAX_DEGREE}, not {order:g}")
    if any(len(other) != len(x) for other in more):
        raise ValueError(
            "its variables differ in length; name the other arguments, as in degree = 2, raw = TRUE"
        )
    variables = [column for value in (x, *more) for column in np.atleast_2d(as_numbers(value).T)]
    if len(variables) > MAX_DEGREE or math.comb(len(variables) + int(order), int(order)) > MAX_COLUMNS:
        raise ValueError(f"it may have {MAX_DEGREE} variables and {MAX_COLUMNS:,} columns")
    bases = [
        _powers(column, int(order), flag(raw, "raw"), memory.setdefault(f"variable {j}", {}))
        for j, column in enumerate(variables)
    ]
    exponents = _exponents(len(bases), int(order))
    names = tuple(".".join(map(str, powers)) for powers in exponents)
    if len(bases) == 1:
        return Numbers(bases[0], names=names) if order > 1 else Numbers(bases[0][:, 0])
    columns = [
        reduce(np.multiply, [basis[:, k - 1] for basis, k in zip(bases, powers, strict=True) if k])
        for powers in exponents
    ]
    return Numbers(np.array(columns).T, names=names)


def cbind(names: list[str], values: list[Value]) -> Value:
    if not values:
        raise ValueError("it needs at least one column")
    n_rows = check_lengths(values)
    blocks = [np.atleast_2d(as_numbers(value).T) for value in values]
    if sum(map(len, blocks)) > MAX_COLUMNS:
        raise ValueError(f"it may have {MAX_COLUMNS:,} columns")
    matrix = np.concatenate([np.broadcast_to(block, (len(block), n_rows)) for block in blocks])
    if len(matrix) == 1:
        return Numbers(matrix[0])
    labels = [
        label for name, v in zip(names, values, strict=True) for label in getattr(v, "names", ()) or [name]
    ]
    if not any(labels):
        labels = [str(j + 1) for j in range(len(labels))]
    return Numbers(matrix.T, names=tuple(labels))


_SAME_NAME = "log2 log10 log1p exp expm1 sqrt sign sin cos tan sinh cosh tanh"
_INVERSES = "asin acos atan asinh acosh atanh"

NUMERIC_FUNCTIONS: dict[str, Function] = {
    **{name: _mathematical(getattr(np, name)) for name in f"{_SAME_NAME} {_INVERSES}".split()},
    **{name: _in_same_unit(getattr(np, name)) for name in ("abs", "floor", "trunc")},
    "I": lambda x: x,
    "offset": lambda object: object,
    "ceiling": _in_same_unit(np.ceil),
    "atan2": lambda y, x: elementwise(np.arctan2, y, x),
    "log": log,
    "round": round_,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "is.na": lambda x: logical(x.missing()),
    "scale": scale,
    "poly": poly,
}
