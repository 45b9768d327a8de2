"""R's `cut`, which puts numbers and times into intervals. See `functions` for the conventions."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from leapfit.formula.functions import FALSE, Memory, flag, single_number
from leapfit.formula.operators import common_kind
from leapfit.formula.times import in_unit_of, is_moment, on_one_scale
from leapfit.formula.values import (
    Categorical,
    Numbers,
    Value,
    as_numbers,
    check_level_count,
    labelled,
    number_labels,
    rounded_to,
    texts,
)

_MARK_DIGITS = 3  # the fewest with which a break is written
_ALL_DIGITS = 17  # enough to tell any two doubles apart
_MARGIN_PARTS = 1000  # as in R, equal intervals reach past the values by one such part of their range


def _equal_breaks(x: Value, count: float) -> list[float]:
    values = as_numbers(x)[~x.missing()]
    check_level_count(int(min(count, 1e18)))
    if count < 2 or not len(values) or not 0 < np.ptp(values) < math.inf:
        raise ValueError("a number of intervals must be 2 or more, and needs finite values that differ")
    breaks = np.linspace(values.min(), values.max(), int(count) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / _MARGIN_PARTS
    return list(map(float, breaks))


def _learn_breaks(x: Value, breaks: Value, digits: float) -> Memory:
    """The breaks in the unit of `x`, and how each is written."""
    if len(breaks) == 1:
        if isinstance(breaks, Categorical) and is_moment(x):
            raise ValueError(
                "give the breaks as dates, as in seq(as.Date('2022-01-01'), by = 'month', length.out = 13)"
            )
        edges = _equal_breaks(x, single_number(breaks, "breaks"))
    else:
        breaks = in_unit_of(x, on_one_scale([x, breaks])[1])
        edges = sorted(as_numbers(breaks)[~breaks.missing()].ravel().tolist())
        check_level_count(len(edges))
        if len(edges) < 2:
            raise ValueError("it needs two breaks that are not NA")
    if is_moment(x):
        if not np.isfinite(edges).all():
            raise ValueError("the breaks of dates must be finite")
        first = np.nanmin(x.values) if len(breaks) == 1 else edges[0]  # equal intervals start a little early
        marks = number_labels(np.array([first, *edges[1:]]), x.kind, x.zone)
        return {"breaks": edges, "marks": marks, "are_moments": True}
    # R pads Inf to the width of -Inf.
    marks = _marks(edges, int(np.clip(digits, 1, _ALL_DIGITS)), " Inf" if edges[0] == -math.inf else "Inf")
    return {"breaks": rounded_to(np.array(edges), common_kind([x])).tolist(), "marks": marks}


def _marks(edges: list[float], fewest: int, infinity: str) -> list[str]:
    """The breaks with as few digits as tell them apart."""
    digits = fewest
    while digits < _ALL_DIGITS and len({f"{edge:.{digits}g}" for edge in edges}) < len(edges):
        digits += 1
    return [f"{edge:.{digits}g}".replace("inf", "Inf" if edge < 0 else infinity) for edge in edges]


def cut(
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value | None = None,
    dig_lab: Value | None = None,
    ordered_result: Value = FALSE,
    *,
    memory: Memory,
) -> Value:
    if not memory:
        digits = _MARK_DIGITS if dig_lab is None else single_number(dig_lab, "dig.lab")
        memory.update(_learn_breaks(x, breaks, digits))
    edges, values, are_moments = memory["breaks"], as_numbers(x), "are_moments" in memory
    if len(set(edges)) < len(edges) or values.ndim > 1:
        raise ValueError("it takes one variable, and breaks that all differ")
    marks = memory.get("marks") or _marks(edges, _MARK_DIGITS, " Inf")  # format 1 did not store them
    # As in R, an interval of dates holds its first day and is named after it.
    closed_right = not are_moments if right is None else flag(right, "right")
    names = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(marks)]
    codes = np.searchsorted(edges, values, side="left" if closed_right else "right") - 1
    codes[codes >= len(names)] = -1
    if flag(include_lowest, "include.lowest"):
        end = 0 if closed_right else len(names) - 1
        codes[values == edges[0 if closed_right else -1]] = end
        names[end] = f"[{names[end][1:-1]}]"
    if isinstance(labels, Numbers) and labels.kind == "logical" and not flag(labels, "labels"):
        return Numbers(np.where(codes < 0, np.nan, codes + 1.0), "integer")
    if labels is not None:
        if len(texts(labels)) != len(names):
            raise ValueError(f"there are {len(texts(labels))} labels for {len(names)} intervals")
        names = texts(labels)
    elif are_moments:
        names = marks[:-1]
    return labelled(codes, names, ordered=flag(ordered_result, "ordered_result"))
