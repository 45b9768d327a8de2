"""The functions that make factors. See `functions` for the conventions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from leapfit.formula.contrasts import contrast_name, treatment_against
from leapfit.formula.functions import FALSE, TRUE, Function, Memory, flag, single_number, single_text
from leapfit.formula.operators import check_lengths, common_kind, respelled
from leapfit.formula.times import in_unit_of, is_moment, is_time, on_one_scale
from leapfit.formula.values import (
    Factor,
    Numbers,
    Value,
    as_factor,
    as_numbers,
    check_level_count,
    constant,
    labelled,
    number_labels,
    rounded_to,
)

_NA = constant(math.nan, "logical")
_MARK_DIGITS = 3  # the fewest with which `cut` writes a break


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


def _spelled_like(value: Value, x: Value, factor: Factor) -> list[str]:
    """The labels that some values have in `factor`, which was made of `x`."""
    if isinstance(x, Numbers) and is_time(x):
        value = in_unit_of(x, on_one_scale([x, value])[1])
    return _texts(respelled(as_factor(value), factor.levels) if isinstance(value, Numbers) else value)


def _with_missing_level(factor: Factor, memory: Memory) -> Factor:
    """The factor with its missing values as a last level. That is called NA, unless a value already is."""
    name = memory.setdefault("missing_level", "<NA>" if "NA" in factor.levels else "NA")
    if name in factor.levels_in_use():
        raise ValueError(f"the value {name!r} cannot be told from the level of the missing values")
    levels = [level for level in factor.levels if level != name]
    codes = factor.recoded(levels).codes
    return Factor(np.where(codes < 0, len(levels), codes), (*levels, name), factor.ordered)


def add_na(x: Value, ifany: Value = FALSE, *, memory: Memory) -> Factor:
    factor = as_factor_(x, memory=memory)
    is_needless = memory.setdefault("is_needless", flag(ifany, "ifany") and not factor.missing().any())
    return factor if is_needless else _with_missing_level(factor, memory)


def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = _NA,
    *,
    ordered: Value | None = None,
    memory: Memory,
) -> Factor:
    result = as_factor(x)
    is_ordered = result.ordered if ordered is None else flag(ordered, "ordered")
    excluded = set() if exclude is None or exclude is _NA else set(_spelled_like(exclude, x, result))
    # As in R, missing values are a level unless `exclude` has NA, or `levels` lacks it.
    keeps_missing = exclude is None or not exclude.missing().any()
    if levels is None:
        keeps_missing = keeps_missing and memory.setdefault("had_missing", bool(result.missing().any()))
        if "levels" not in memory:
            declared = isinstance(x, Factor) and not x.is_text
            found = result.levels_in_use() if declared else result.levels
            memory["levels"] = tuple(level for level in found if level not in excluded)
        if excluded:
            result = result.recoded([level for level in result.levels if level not in excluded])
        if memory["levels"] != result.levels:
            result = with_levels(result, memory["levels"], allow_new=labels is None and not is_ordered)
    else:
        keeps_missing = keeps_missing and bool(levels.missing().any())
        names = _spelled_like(levels, x, result)
        if len(set(names)) < len(names):
            raise ValueError("levels has a repeated value")
        result = result.recoded([name for name in names if name not in excluded])
    if keeps_missing:
        result = _with_missing_level(result, memory)
        codes = np.where((result.codes == len(result.levels) - 1) & ~x.missing(), -1, result.codes)
        result = replace(result, codes=codes)  # an excluded value is still missing
        if levels is not None:
            place = int(levels.missing().argmax())
            result = result.recoded(
                [*result.levels[:-1][:place], result.levels[-1], *result.levels[place:-1]]
            )
    names = list(result.levels) if labels is None else _texts(labels)
    if len(names) == 1 and len(result.levels) > 1:
        names = [f"{names[0]}{j + 1}" for j in range(len(result.levels))]
    if len(names) != len(result.levels):
        raise ValueError(f"there are {len(names)} labels for {len(result.levels)} levels")
    return labelled(result.codes, names, ordered=is_ordered)


def ordered(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = _NA,
    *,
    memory: Memory,
) -> Factor:
    return factor(x, levels, labels, exclude, ordered=TRUE, memory=memory)


def _chosen_level(factor: Factor, choice: Value, argument: str) -> str:
    """The level that is named in quotes, or given by its position."""
    if isinstance(choice, Numbers) and choice.kind != "logical" and not is_time(choice):
        position = single_number(choice, argument)
        if not 1 <= position <= len(factor.levels):
            raise ValueError(
                f"{argument} = {position:g} is a position, which must be from 1 to {len(factor.levels)}; "
                "a level goes in quotes"
            )
        return factor.levels[int(position) - 1]
    if len(names := _texts(choice)) != 1:
        raise ValueError(f"{argument} must be one level")
    if names[0] not in factor.levels:
        raise ValueError(f"{names[0]!r} is not one of the levels {', '.join(map(repr, factor.levels[:10]))}")
    return names[0]


def relevel(x: Value, ref: Value, *, memory: Memory) -> Factor:
    if isinstance(x, Numbers) and x.kind != "logical":
        raise ValueError('it takes a factor, as in relevel(factor(x), ref = "4")')
    result = as_factor_(x, memory=memory)
    if result.ordered:
        raise ValueError("an ordered factor has no reference level")
    first = _chosen_level(result, ref, "ref")
    return result.recoded([first, *(level for level in result.levels if level != first)])


def with_contrast(
    object: Value, contr: Value | None = None, *, base: Value | None = None, memory: Memory
) -> Factor:
    result = as_factor_(object, memory=memory)
    name = None if contr is None else contrast_name("".join(_texts(contr)))
    if base is not None:
        if (name or ("poly" if result.ordered else "treatment")) != "treatment":
            raise ValueError("base is for treatment contrasts, as in C(g, treatment, base = 2)")
        name = treatment_against(_chosen_level(result, base, "base"))
    return replace(result, contrast=name)


def interaction(
    x: Value,
    *more: Value,
    drop: Value = FALSE,
    sep: Value | None = None,
    lex_order: Value = FALSE,
    memory: Memory,
) -> Factor:
    check_lengths([x, *more])
    joint = "." if sep is None else single_text(sep, "sep")
    drops = flag(drop, "drop")
    result = as_factor(x)
    for other in map(as_factor, more):
        result = _crossed(result, other, joint, drops=drops, first_is_slowest=flag(lex_order, "lex.order"))
    if drops:
        result = with_levels(result, memory.setdefault("levels", result.levels_in_use()), allow_new=True)
    return replace(result, ordered=False)


def _crossed(left: Factor, right: Factor, joint: str, *, drops: bool, first_is_slowest: bool) -> Factor:
    fast, slow = (right, left) if first_is_slowest else (left, right)
    width = len(fast.levels)
    codes = np.where(fast.missing() | slow.missing(), -1, fast.codes + width * slow.codes.astype(np.int64))
    cells: Sequence[int] = range(width * len(slow.levels))
    if drops:
        cells = np.unique(codes[codes >= 0]).tolist()
        codes = np.where(codes < 0, -1, np.searchsorted(cells, codes))
    check_level_count(len(cells))
    pairs = ((fast.levels[cell % width], slow.levels[cell // width]) for cell in cells)
    levels = tuple(joint.join(pair[::-1] if first_is_slowest else pair) for pair in pairs)
    if len(set(levels)) < len(levels):
        raise ValueError("two different combinations of levels would get the same name")
    return Factor(codes, levels)


def _equal_breaks(x: Value, count: float) -> list[float]:
    values = as_numbers(x)[~x.missing()]
    check_level_count(int(min(count, 1e18)))
    if count < 2 or not len(values) or not 0 < np.ptp(values) < math.inf:
        raise ValueError("a number of intervals must be 2 or more, and needs finite values that differ")
    breaks = np.linspace(values.min(), values.max(), int(count) + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000
    return list(map(float, breaks))


def _learn_breaks(x: Value, breaks: Value, digits: float) -> Memory:
    """The breaks in the unit of `x`, and how each is written."""
    if len(breaks) == 1:
        edges = _equal_breaks(x, single_number(breaks, "breaks"))
    else:
        breaks = in_unit_of(x, on_one_scale([x, breaks])[1])
        edges = sorted(as_numbers(breaks)[~breaks.missing()].ravel().tolist())
        check_level_count(len(edges))
        if len(edges) < 2:
            raise ValueError("it needs two breaks that are not NA")
    if isinstance(breaks, Numbers) and is_moment(breaks):
        if not np.isfinite(edges).all():
            raise ValueError("the breaks of dates must be finite")
        marks = number_labels(np.array(edges), breaks.kind, breaks.zone)
        return {"breaks": edges, "marks": marks, "are_moments": True}
    # R pads Inf to the width of -Inf.
    marks = _marks(edges, int(np.clip(digits, 1, 17)), " Inf" if edges[0] == -math.inf else "Inf")
    return {"breaks": rounded_to(np.array(edges), common_kind([x])).tolist(), "marks": marks}


def _marks(edges: list[float], fewest: int, infinity: str) -> list[str]:
    """The breaks with as few digits as tell them apart."""
    digits = next((d for d in range(fewest, 17) if len({f"{e:.{d}g}" for e in edges}) == len(edges)), 17)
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
    if labels is not None and len(_texts(labels)) != len(names):
        raise ValueError(f"there are {len(_texts(labels))} labels for {len(names)} intervals")
    if labels is not None:
        names = _texts(labels)
    elif are_moments:
        names = marks[:-1]
    return labelled(codes, names, ordered=flag(ordered_result, "ordered_result"))


FACTOR_FUNCTIONS: dict[str, Function] = {
    "factor": factor,
    "as.factor": as_factor_,
    "ordered": ordered,
    "as.ordered": ordered,
    "relevel": relevel,
    "C": with_contrast,
    "interaction": interaction,
    "cut": cut,
    "addNA": add_na,
}
