"""The functions that make factors. See `functions` for the conventions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from leapfit.formula.binning import cut
from leapfit.formula.contrasts import contrast_name, treatment_against
from leapfit.formula.functions import FALSE, TRUE, Function, Memory, flag, single_number, single_text
from leapfit.formula.operators import check_lengths, respelled
from leapfit.formula.times import in_unit_of, is_time, on_one_scale
from leapfit.formula.values import (
    Categorical,
    Mask,
    Numbers,
    Value,
    as_factor,
    check_level_count,
    constant,
    labelled,
    texts,
)

_NA = constant(math.nan, "logical")


def with_levels(factor: Categorical, levels: Sequence[str], *, allow_new: bool = False) -> Categorical:
    """New data on the levels of the fit. Other levels are an error, or else go last."""
    known = set(levels)
    new = [] if known.issuperset(factor.levels) else [v for v in factor.levels_in_use() if v not in known]
    if new and not allow_new:
        shown = ", ".join(map(repr, levels[:10])) + ", ..." * (len(levels) > 10)
        raise ValueError(f"the level {new[0]!r} is new; the model was fitted with {shown}")
    return factor.recoded([*levels, *new])


def as_factor_(x: Value, *, memory: Memory) -> Categorical:
    factor = as_factor(x)
    levels = memory.setdefault("levels", factor.levels)
    return factor if levels == factor.levels else with_levels(factor, levels, allow_new=not factor.ordered)


def _spelled_like(value: Value, x: Value, factor: Categorical) -> list[str]:
    """The labels that some values have in `factor`, which was made of `x`."""
    if is_time(x):
        value = in_unit_of(x, on_one_scale([x, value])[1])
    return texts(respelled(as_factor(value), factor.levels) if isinstance(value, Numbers) else value)


def _with_missing_level(
    factor: Categorical, missing: Mask, memory: Memory, place: int | None = None
) -> Categorical:
    """The factor with a level for these rows, by default its last. It is called NA, unless a value is."""
    name = memory.setdefault("missing_level", "<NA>" if "NA" in factor.levels else "NA")
    if name in factor.levels_in_use():
        raise ValueError(f"the value {name!r} cannot be told from the level of the missing values")
    levels = [level for level in factor.levels if level != name]
    levels.insert(len(levels) if place is None else place, name)
    return Categorical(
        np.where(missing, levels.index(name), factor.recoded(levels).codes), tuple(levels), factor.ordered
    )


def add_na(x: Value, ifany: Value = FALSE, *, memory: Memory) -> Categorical:
    factor = as_factor_(x, memory=memory)
    is_needless = memory.setdefault("is_needless", flag(ifany, "ifany") and not factor.missing().any())
    return factor if is_needless else _with_missing_level(factor, factor.missing(), memory)


def factor(
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = _NA,
    *,
    ordered: Value | None = None,
    memory: Memory,
) -> Categorical:
    result = as_factor(x)
    is_ordered = result.ordered if ordered is None else flag(ordered, "ordered")
    excluded = set() if exclude is None or exclude is _NA else set(_spelled_like(exclude, x, result))
    # As in R, missing values are a level unless `exclude` has NA, or `levels` lacks it.
    keeps_missing = exclude is None or not exclude.missing().any()
    if levels is None:
        keeps_missing = keeps_missing and memory.setdefault("had_missing", bool(result.missing().any()))
        if "levels" not in memory:
            declared = isinstance(x, Categorical) and not x.is_text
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
        place = None if levels is None else int(levels.missing().argmax())
        result = _with_missing_level(result, x.missing(), memory, place)
    shown = result.levels if labels is None else _level_names(texts(labels), len(result.levels))
    return labelled(result.codes, shown, ordered=is_ordered)


def _level_names(labels: list[str], n_levels: int) -> list[str]:
    """A label for each level. As in R, a single label is numbered."""
    if len(labels) == 1 and n_levels > 1:
        return [f"{labels[0]}{j + 1}" for j in range(n_levels)]
    if len(labels) != n_levels:
        raise ValueError(f"there are {len(labels)} labels for {n_levels} levels")
    return labels


def _chosen_level(factor: Categorical, choice: Value, argument: str) -> str:
    """The level that is named in quotes, or given by its position."""
    if isinstance(choice, Numbers) and choice.kind != "logical" and not is_time(choice):
        position = single_number(choice, argument)
        if not 1 <= position <= len(factor.levels):
            raise ValueError(
                f"{argument} = {position:g} is a position, which must be from 1 to {len(factor.levels)}; "
                "a level goes in quotes"
            )
        return factor.levels[int(position) - 1]
    if len(names := texts(choice)) != 1:
        raise ValueError(f"{argument} must be one level")
    if names[0] not in factor.levels:
        raise ValueError(f"{names[0]!r} is not one of the levels {', '.join(map(repr, factor.levels[:10]))}")
    return names[0]


def relevel(x: Value, ref: Value, *, memory: Memory) -> Categorical:
    if isinstance(x, Numbers) and x.kind != "logical":
        raise ValueError('it takes a factor, as in relevel(factor(x), ref = "4")')
    result = as_factor_(x, memory=memory)
    if result.ordered:
        raise ValueError("an ordered factor has no reference level")
    first = _chosen_level(result, ref, "ref")
    return result.recoded([first, *(level for level in result.levels if level != first)])


def with_contrast(
    object: Value, contr: Value | None = None, *, base: Value | None = None, memory: Memory
) -> Categorical:
    result = as_factor_(object, memory=memory)
    name = None if contr is None else contrast_name("".join(texts(contr)))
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
) -> Categorical:
    check_lengths([x, *more])
    joint = "." if sep is None else single_text(sep, "sep")
    drops = flag(drop, "drop")
    result = as_factor(x)
    for other in map(as_factor, more):
        result = _crossed(result, other, joint, drops=drops, first_is_slowest=flag(lex_order, "lex.order"))
    if drops:
        result = with_levels(result, memory.setdefault("levels", result.levels_in_use()), allow_new=True)
    return replace(result, ordered=False)


def _crossed(
    left: Categorical, right: Categorical, joint: str, *, drops: bool, first_is_slowest: bool
) -> Categorical:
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
    return Categorical(codes, levels)


FACTOR_FUNCTIONS: dict[str, Function] = {
    "factor": factor,
    "as.factor": as_factor_,
    "ordered": partial(factor, ordered=TRUE),
    "as.ordered": partial(factor, ordered=TRUE),
    "relevel": relevel,
    "C": with_contrast,
    "interaction": interaction,
    "cut": cut,
    "addNA": add_na,
}
