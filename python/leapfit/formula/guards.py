"""Refusals of factors that are mistakes: numbers or dates read as text, identifiers, and constants."""

from __future__ import annotations

import math
import re

from leapfit.formula.limits import MAX_PLAIN_LEVELS
from leapfit.formula.syntax import Call, Name, Node
from leapfit.formula.values import Categorical, Value, looks_like_date, parse_number

_FEW_LEVELS = 10  # up to here, numerals among other labels are taken for codes, as in 1, 2, 3, "4+"
_FEW_MEASUREMENTS = 5  # likewise, for numerals that have decimals or that seldom repeat
_MOSTLY = 0.9  # the share of the levels that decides what a column is
_SMALL_SAMPLE = 20  # up to here, a level for each row may be a saturated design
_MOSTLY_DISTINCT = 0.75  # levels per row, above which text is taken for an identifier
_EXAMINED = 2_000  # levels; enough to tell what a column is
_MISSING_MARKS = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "<na>", "?", ".", "-", "--"]
)
_FORMATTED = re.compile(r"[+-]?[$€£¥]?(\d{1,3}([,. ]\d{3})+|\d+)([.,]\d+)? ?[%€]?")  # $1,200.50 or 3,5 %


def check_factor(node: Node, factor: Categorical, levels: list[str], on_all_rows: Value) -> None:
    """Refuse a factor that no one can have meant. `levels` are those that occur in its fitted rows."""
    name, count, n_rows = node.text, len(levels), len(factor)
    if count < 2:
        raise ValueError(
            f"{name} has only the level {levels[0]!r} in the fitted rows, and a factor needs two or more"
        )
    is_column = isinstance(node, Name)
    if is_column and factor.is_text:
        _check_for_dates(name, levels[:_EXAMINED])
        _check_for_numbers(name, factor, levels[:_EXAMINED])
        # What made the column text may be in a row that is left out.
        if isinstance(on_all_rows, Categorical) and len(on_all_rows) > n_rows:
            _check_for_numbers(name, on_all_rows, list(on_all_rows.levels[:_EXAMINED]))
    if is_column and factor.object_type and count > _FEW_LEVELS:
        raise ValueError(
            f"{name} has {count:,} different values of type {factor.object_type}. Convert the column to "
            f"numbers or dates for a trend, or write factor({name}) to fit a coefficient for each"
        )
    if count > MAX_PLAIN_LEVELS and count > n_rows / 2:
        advice = "leave it out"
    elif is_column and (
        count > MAX_PLAIN_LEVELS or (factor.is_text and count > max(_SMALL_SAMPLE, _MOSTLY_DISTINCT * n_rows))
    ):
        advice = f"leave it out, or write factor({name}) to fit a coefficient for each"
    else:
        return
    raise ValueError(
        f"{name} has {count:,} different values in {n_rows:,} rows, and looks like an identifier: {advice} "
        f"(`. - {name}` is every other column)"
    )


def check_codes_are_meant(call: Call, column: Value | None) -> None:
    """Refuse as.numeric of a categorical column of numbers, which would give their ranks."""
    if isinstance(column, Categorical) and not column.is_text:
        numbers = [parse_number(level) for level in column.levels if not is_missing_mark(level)]
        if not any(map(math.isnan, numbers)) and numbers != list(range(1, len(numbers) + 1)):
            name = call.children[0].text
            raise ValueError(
                f"{name} is a categorical of numbers, so {call.text} could mean their values or their "
                f"ranks. Write as.numeric(as.character({name})) or as.numeric(as.factor({name}))"
            )


def is_missing_mark(text: str) -> bool:
    return text.strip().lower() in _MISSING_MARKS


def _check_for_dates(name: str, levels: list[str]) -> None:
    dates = list(filter(looks_like_date, levels))
    if len(dates) > max(_FEW_LEVELS, _MOSTLY * len(levels)):
        raise ValueError(
            f"{name} is dates held as text, such as {dates[0][:40]!r}. Write as.Date({name}) to read it as "
            f"dates, or factor({name}) to fit a coefficient for each date"
        )


def _check_for_numbers(name: str, factor: Categorical, levels: list[str]) -> None:
    numbers = {level: number for level in levels if not math.isnan(number := parse_number(level))}
    strays = [level for level in levels if level not in numbers]
    words = [stray for stray in strays if not is_missing_mark(stray)]
    formatted = [word for word in words if _FORMATTED.fullmatch(word.strip())]
    if len(numbers) + len(formatted) < 2:
        return
    counts = dict(zip(factor.levels, factor.counts().tolist(), strict=True))
    numeric_rows, other_rows = (sum(counts[level] for level in part) for part in (numbers, words))
    if formatted:
        count = len(formatted) + len(numbers)
        most = _FEW_MEASUREMENTS if count > (numeric_rows + other_rows) / 2 else _FEW_LEVELS
        if count > max(most, _MOSTLY * (len(words) + len(numbers))):
            raise ValueError(
                f"{name} is numbers held as text, such as {formatted[0][:40]!r}. Convert the column to "
                f"numbers, or write factor({name}) to fit a coefficient for each value"
            )
    measured = len(numbers) > numeric_rows / 2 or not all(number.is_integer() for number in numbers.values())
    are_measurements = measured and len(numbers) > _FEW_MEASUREMENTS
    # Rows of one word, such as "missing" or "<LOD", do not make labels of many measurements.
    has_few_words = are_measurements and len(words) < _FEW_MEASUREMENTS
    if len(numbers) < 2 or (numeric_rows <= other_rows and not has_few_words):
        return
    if strays and (not words or len(numbers) > _FEW_LEVELS or are_measurements):
        problem = (
            f"is mostly numbers, but is held as text because of {', '.join(repr(s[:40]) for s in strays[:3])}"
        )
    elif are_measurements:
        problem = "is numbers held as text"
    else:
        return
    raise ValueError(
        f"{name} {problem}. Write as.numeric({name}) to read it as numbers, with anything else as missing, "
        f"or factor({name}) to fit a coefficient for each value"
    )
