"""The functions that make factors and convert between kinds of value. See `functions` for the conventions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from leapfit.formula.contrasts import contrast_name
from leapfit.formula.functions import FALSE, TRUE, Function, Memory, flag, single_number
from leapfit.formula.operators import check_lengths, common_kind, elementwise, respelled
from leapfit.formula.values import (
    Factor,
    Numbers,
    Value,
    as_factor,
    as_numbers,
    check_level_count,
    labelled,
    parse_number,
)

_TRUTH = {
    **dict.fromkeys(["TRUE", "True", "true", "T"], 1),
    **dict.fromkeys(["FALSE", "False", "false", "F"], 0),
}


def with_levels(factor: Factor, levels: Sequence[str], *, allow_new: bool = False) -> Factor:
    """New data on the levels of the fit. Other levels are an error, or else go last."""
    known = set(levels)
    new = [] if known.issuperset(factor.levels) else [v for v in factor.levels_in_use() if v not in known]
    if new and not allow_new:
        shown = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
        raise ValueError(f"the level {new[0]!r} is new; the model was fitted with {shown}")
    return factor.recoded([*levels, *new])


def _texts(value: Value) -> list[str]:
    """The entries that are not NA, as text."""
    factor = value if isinstance(value, Factor) else as_factor(value)
    return [factor.levels[code] for code in factor.codes.tolist() if code >= 0]


def as_factor_(x: Value, *, memory: Memory) -> Factor:
    factor = as_factor(x)
    levels = memory.setdefault("levels", factor.levels)
    return factor if levels == factor.levels else with_levels(factor, levels, allow_new=not factor.ordered)


def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
    memory: Memory,
) -> Factor:
    result = as_factor(x)
    is_ordered = result.ordered if ordered is None else flag(ordered, "ordered")
    if levels is None:
        if "levels" not in memory:
            declared = isinstance(x, Factor) and not x.is_text
            memory["levels"] = tuple(result.levels_in_use()) if declared else result.levels
        if memory["levels"] != result.levels:
            result = with_levels(result, memory["levels"], allow_new=labels is None and not is_ordered)
    else:
        names = _texts(respelled(as_factor(levels), result.levels) if isinstance(levels, Numbers) else levels)
        if len(set(names)) < len(names):
            raise ValueError("levels has a repeated value")
        result = result.recoded(names)
    names = list(result.levels) if labels is None else _texts(labels)
    if len(names) == 1 and len(result.levels) > 1:
        names = [f"{names[0]}{j + 1}" for j in range(len(result.levels))]
    if len(names) != len(result.levels):
        raise ValueError(f"there are {len(names)} labels for {len(result.levels)} levels")
    return labelled(result.codes, names, ordered=is_ordered)


def ordered(x: Value, levels: Value | None = None, labels: Value | None = None, *, memory: Memory) -> Factor:
    return factor(x, levels, labels, ordered=TRUE, memory=memory)


def relevel(x: Value, ref: Value, *, memory: Memory) -> Factor:
    if isinstance(x, Numbers) and x.kind != "logical":
        raise ValueError('it takes a factor, as in relevel(factor(x), ref = "4")')
    result = as_factor_(x, memory=memory)
    if result.ordered:
        raise ValueError("an ordered factor has no reference level")
    if isinstance(ref, Numbers) and ref.kind != "logical":
        position = single_number(ref, "ref")
        if not 1 <= position <= len(result.levels):
            raise ValueError(
                f"ref = {position:g} is a position, which must be from 1 to {len(result.levels)}; "
                "a level goes in quotes"
            )
        first = result.levels[int(position) - 1]
    else:
        if len(names := _texts(ref)) != 1:
            raise ValueError("ref must be one level")
        if (first := names[0]) not in result.levels:
            raise ValueError(f"{first!r} is not one of the levels {', '.join(map(repr, result.levels[:10]))}")
    return result.recoded([first, *(level for level in result.levels if level != first)])


def with_contrast(object: Value, contr: Value | None = None, *, memory: Memory) -> Factor:
    name = None if contr is None else contrast_name("".join(_texts(contr)))
    return replace(as_factor_(object, memory=memory), contrast=name)


def interaction(x: Value, *more: Value) -> Factor:
    check_lengths([x, *more])
    result = as_factor(x)
    for other in map(as_factor, more):
        check_level_count(len(result.levels) * len(other.levels))
        codes = result.codes + len(result.levels) * other.codes.astype(np.int64)
        levels = [f"{a}.{b}" for b in other.levels for a in result.levels]
        if len(set(levels)) < len(levels):
            raise ValueError("two different combinations of levels would get the same name")
        result = Factor(np.where(result.missing() | other.missing(), -1, codes), tuple(levels))
    return replace(result, ordered=False)


def _equal_breaks(x: Value, count: float) -> list[float]:
    values = as_numbers(x)[~x.missing()]
    check_level_count(int(min(count, 1e18)))
    if count < 2 or not len(values) or not 0 < np.ptp(values) < math.inf:
        raise ValueError("a number of intervals must be 2 or more, and needs finite values that differ")
    breaks = np.linspace(values.min(), values.max(), int(count) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000
    return list(map(float, breaks))


def cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    *,
    memory: Memory,
) -> Value:
    if not memory:
        given = sorted(as_numbers(breaks)[~breaks.missing()].ravel().tolist())
        check_level_count(len(given))
        memory["breaks"] = given if len(given) > 1 else _equal_breaks(x, single_number(breaks, "breaks"))
    edges, values, closed_right = memory["breaks"], as_numbers(x), flag(right, "right")
    if len(set(edges)) < len(edges) or values.ndim > 1:
        raise ValueError("it takes one variable, and breaks that all differ")
    digits = next((d for d in range(3, 17) if len({f"{e:.{d}g}" for e in edges}) == len(edges)), 17)
    marks = [f"{edge:.{digits}g}".replace("inf", "Inf" if edge < 0 else " Inf") for edge in edges]
    names = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(marks)]
    codes = np.searchsorted(edges, values, side="left" if closed_right else "right") - 1
    codes[codes >= len(names)] = -1
    if flag(include_lowest, "include.lowest"):
        end = 0 if closed_right else len(names) - 1
        codes[values == edges[0 if closed_right else -1]] = end
        names[end] = f"[{names[end][1:-1]}]"
    if isinstance(labels, Numbers) and labels.kind == "logical" and not flag(labels, "labels"):
        return Numbers(np.where(codes < 0, np.nan, codes + 1.0), "integer")
    if labels is not None and len(_texts(labels)) != len(names):
        raise ValueError(f"there are {len(_texts(labels))} labels for {len(names)} intervals")
    return labelled(codes, names if labels is None else _texts(labels))


def as_numeric(x: Value, *, memory: Memory) -> Numbers:
    if isinstance(x, Numbers):
        return replace(x, kind="real")
    if x.is_text:
        return Numbers(x.spread([parse_number(level) for level in x.levels], np.nan, np.float64))
    x = with_levels(x, memory.setdefault("levels", x.levels))
    return Numbers(x.spread(range(1, len(x.levels) + 1), np.nan, np.float64))


def as_integer(x: Value, *, memory: Memory) -> Value:
    return elementwise(np.trunc, as_numeric(x, memory=memory), kind="integer")


def as_logical(x: Value) -> Value:
    if isinstance(x, Factor):
        return Numbers(
            x.spread([_TRUTH.get(level, np.nan) for level in x.levels], np.nan, np.float64), "logical"
        )
    return elementwise(lambda values: np.abs(np.sign(values)), x, kind="logical")


def as_character(x: Value) -> Factor:
    factor = x if isinstance(x, Factor) else as_factor(x)
    return Factor(factor.codes, factor.levels, is_text=True)


def _on_shared_levels(values: Sequence[Value]) -> list[Factor]:
    texts = [as_character(value) for value in values]
    levels = list(dict.fromkeys(level for text in texts for level in text.levels))
    return [text.recoded(levels) for text in texts]


def combine(x: Value, *more: Value) -> Value:
    values = [x, *more]
    check_level_count(sum(map(len, values)))
    if all(isinstance(value, Numbers) for value in values):
        return Numbers(np.concatenate([as_numbers(value).ravel() for value in values]), common_kind(values))
    texts = _on_shared_levels(values)
    return Factor(np.concatenate([text.codes for text in texts]), texts[0].levels, is_text=True)


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    def choose(condition: np.ndarray, a: np.ndarray, b: np.ndarray, missing: float = np.nan) -> np.ndarray:
        return np.where(np.isnan(condition), missing, np.where(condition != 0, a, b))

    if isinstance(yes, Numbers) and isinstance(no, Numbers):
        return elementwise(choose, test, yes, no, kind=common_kind([yes, no]))
    check_lengths([test, yes, no])
    if as_numbers(test).ndim > 1:
        raise ValueError("a matrix cannot choose among texts")
    a, b = _on_shared_levels([yes, no])  # a factor gives its labels; R gives its codes
    return Factor(choose(as_numbers(test), a.codes, b.codes, -1), a.levels, is_text=True)


FACTOR_FUNCTIONS: dict[str, Function] = {
    "factor": factor,
    "as.factor": as_factor_,
    "ordered": ordered,
    "as.ordered": ordered,
    "relevel": relevel,
    "C": with_contrast,
    "interaction": interaction,
    "cut": cut,
    "as.numeric": as_numeric,
    "as.double": as_numeric,
    "as.integer": as_integer,
    "as.logical": as_logical,
    "as.character": as_character,
    "c": combine,
    "ifelse": ifelse,
}
