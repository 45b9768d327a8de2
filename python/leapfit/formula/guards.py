"""Refusals of factors that are mistakes: numbers read as text, identifiers, and constants."""

from __future__ import annotations

import math
import re

from leapfit.formula.limits import MAX_PLAIN_LEVELS
from leapfit.formula.syntax import Name, Node
from leapfit.formula.values import Factor, parse_number

_FEW_LEVELS = 10  # up to here, numerals among other labels are taken for codes, as in 1, 2, 3, "4+"
_SMALL_SAMPLE = 20  # up to here, a level for each row may be a saturated design
_EXAMINED = 2_000  # levels; enough to tell what a column is
_MISSING_MARKS = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "?", ".", "-", "--"])
_FORMATTED = re.compile(r"[+-]?[$€£¥]?(\d{1,3}([,. ]\d{3})+|\d+)([.,]\d+)? ?[%€]?")  # $1,200.50 or 3,5 %


def check_factor(node: Node, factor: Factor, levels: list[str]) -> None:
    """Refuse a factor that no one can have meant. `levels` are those that occur."""
    name, count, n_rows = node.text, len(levels), len(factor)
    if count < 2:
        raise ValueError(
            f"{name} has only the level {levels[0]!r} in the fitted rows, and a factor needs two or more"
        )
    is_column = isinstance(node, Name)
    if is_column and factor.is_text:
        _check_for_numbers(name, factor, levels[:_EXAMINED])
    if count > MAX_PLAIN_LEVELS and count > n_rows / 2:
        advice = "leave it out"
    elif is_column and (
        count > MAX_PLAIN_LEVELS or (factor.is_text and count > max(_SMALL_SAMPLE, 0.75 * n_rows))
    ):
        advice = f"leave it out, or write factor({name}) to fit a coefficient for each"
    else:
        return
    raise ValueError(
        f"{name} has {count:,} different values in {n_rows:,} rows, and looks like an identifier: {advice} "
        f"(`. - {name}` is every other column)"
    )


def _check_for_numbers(name: str, factor: Factor, levels: list[str]) -> None:
    numbers = {level: number for level in levels if not math.isnan(number := parse_number(level))}
    strays = [level for level in levels if level not in numbers]
    formatted = [level for level in strays if _FORMATTED.fullmatch(level.strip())]
    if formatted and len(formatted) + len(numbers) > max(_FEW_LEVELS, 0.9 * len(levels)):
        raise ValueError(
            f"{name} is numbers held as text, such as {formatted[0][:40]!r}. Convert the column to numbers, "
            f"or write factor({name}) to fit a coefficient for each value"
        )
    if len(numbers) < 2:
        return
    counts = dict(zip(factor.levels, factor.counts().tolist(), strict=True))
    numeric_rows = sum(counts[level] for level in numbers)
    if numeric_rows <= sum(counts[level] for level in strays):
        return
    measured = len(numbers) > numeric_rows / 2 or not all(number.is_integer() for number in numbers.values())
    if strays:
        marked = all(stray.strip().lower() in _MISSING_MARKS for stray in strays)
        if not (marked or len(numbers) > _FEW_LEVELS or (measured and len(numbers) > 5)):
            return
        problem = (
            f"is mostly numbers, but is held as text because of {', '.join(repr(s[:40]) for s in strays[:3])}"
        )
    elif measured and len(numbers) > _FEW_LEVELS:
        problem = "is numbers held as text"
    else:
        return
    raise ValueError(
        f"{name} {problem}. Write as.numeric({name}) to read it as numbers, with anything else as missing, "
        f"or factor({name}) to fit a coefficient for each value"
    )
