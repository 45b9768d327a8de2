"""The functions that convert between kinds of value, or pool values. See `functions` for the conventions."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence

import numpy as np

from leapfit.formula.clock import SECONDS_PER_DAY, to_clock
from leapfit.formula.factors import with_levels
from leapfit.formula.functions import Function, Memory, single_text
from leapfit.formula.guards import is_missing_mark
from leapfit.formula.operators import check_lengths, common_kind, elementwise
from leapfit.formula.times import in_seconds, is_duration, is_time, on_one_scale, with_kind_of
from leapfit.formula.values import (
    Categorical,
    Floats,
    Numbers,
    Value,
    as_numbers,
    as_text,
    check_level_count,
    parse_number,
)

_TRUTH = {
    **dict.fromkeys(["TRUE", "True", "true", "T"], 1),
    **dict.fromkeys(["FALSE", "False", "false", "F"], 0),
}
_UNITS = {"secs": 1, "mins": 60, "hours": 3600, "days": SECONDS_PER_DAY, "weeks": 7 * SECONDS_PER_DAY}
_YEAR_FIRST = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")
_FIRST_DAY = datetime.date(1970, 1, 1)


def as_numeric(x: Value, units: Value | None = None, *, memory: Memory) -> Numbers:
    if units is not None:
        if not is_duration(x):
            raise ValueError("units is for a duration")
        if (unit := single_text(units, "units")) not in _UNITS:
            raise ValueError(f"units must be one of {', '.join(_UNITS)}, not {unit!r}")
        return Numbers(in_seconds(x) / _UNITS[unit])
    if isinstance(x, Numbers):
        return Numbers(x.values, "real", x.finite, x.names)
    if x.is_text:
        return x.as_numbers(parse_number)
    if x.object_type:
        raise ValueError(f"values of type {x.object_type} are not numbers; convert the column")
    x = with_levels(x, memory.setdefault("levels", x.levels))
    return x.ranks(x.levels)


def as_integer(x: Value, *, memory: Memory) -> Value:
    return elementwise(np.trunc, as_numeric(x, memory=memory), kind="integer")


def as_logical(x: Value) -> Value:
    if isinstance(x, Categorical):
        return x.as_numbers(lambda level: _TRUTH.get(level, np.nan), "logical")
    return elementwise(lambda values: np.abs(np.sign(values)), x, kind="logical")


def as_date(
    x: Value, format: Value | None = None, *, tz: Value | None = None, origin: Value | None = None
) -> Numbers:
    if isinstance(x, Categorical):
        layout = None if format is None else single_text(format, "format")
        return x.recoded(x.levels_in_use()).as_numbers(lambda level: _day(level, layout), "date")
    if is_duration(x) or x.values.ndim > 1 or format is not None:
        raise ValueError("it takes text, or else without a format a datetime or a count of days")
    if x.kind == "datetime":
        zone = x.zone if tz is None or x.zone is None else single_text(tz, "tz")
        try:
            return Numbers(to_clock(x.values, zone) // SECONDS_PER_DAY, "date")
        except KeyError:
            raise ValueError(f"{zone!r} is not a time zone") from None
    days = x.values
    if origin is not None and x.kind != "date":
        days = elementwise(np.add, x, as_date(origin)).values
    if np.any(np.abs(days) > (datetime.date.max - _FIRST_DAY).days):
        raise ValueError("a number counts days from 1970, and this one is too large; a date goes in quotes")
    return Numbers(days, "date")


def _day(text: str, layout: str | None) -> float:
    """The days from 1970 to the date that a text spells."""
    text = text.strip()
    if is_missing_mark(text):
        return np.nan
    if layout is not None:
        try:
            return (datetime.datetime.strptime(text, layout).date() - _FIRST_DAY).days
        except (ValueError, re.error):
            raise ValueError(f"{text[:40]!r} is not a date of the format {layout!r}") from None
    if not (match := _YEAR_FIRST.match(text)):
        raise ValueError(
            f"{text[:40]!r} is not a date such as '2022-04-05'; give its format, as in format = '%d/%m/%Y'"
        )
    return _day("-".join(match.groups()), "%Y-%m-%d")


def _on_shared_levels(values: Sequence[Value]) -> list[Categorical]:
    texts = [as_text(value) for value in values]
    levels = list(dict.fromkeys(level for text in texts for level in text.levels))
    return [text.recoded(levels) for text in texts]


def combine(x: Value, *more: Value) -> Value:
    values = [x, *more]
    check_level_count(sum(map(len, values)))
    if is_time(x) or all(isinstance(value, Numbers) for value in values):
        values = on_one_scale(values)
        pooled = np.concatenate([as_numbers(value).ravel() for value in values])
        return with_kind_of(Numbers(pooled, common_kind(values)), values[0])
    texts = _on_shared_levels(values)
    return Categorical(np.concatenate([text.codes for text in texts]), texts[0].levels, is_text=True)


def _choose(condition: Floats, yes: np.ndarray, no: np.ndarray, missing: float = np.nan) -> np.ndarray:
    return np.where(np.isnan(condition), missing, np.where(condition != 0, yes, no))


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    yes, no = on_one_scale([yes, no])
    if isinstance(yes, Numbers) and isinstance(no, Numbers):
        return with_kind_of(elementwise(_choose, test, yes, no, kind=common_kind([yes, no])), yes)
    check_lengths([test, yes, no])
    if as_numbers(test).ndim > 1:
        raise ValueError("a matrix cannot choose among texts")
    a, b = _on_shared_levels([yes, no])  # a factor gives its labels; R gives its codes
    return Categorical(_choose(as_numbers(test), a.codes, b.codes, -1), a.levels, is_text=True)


CONVERSIONS: dict[str, Function] = {
    "as.numeric": as_numeric,
    "as.double": as_numeric,
    "as.integer": as_integer,
    "as.logical": as_logical,
    "as.character": lambda x: as_text(x),
    "as.Date": as_date,
    "c": combine,
    "ifelse": ifelse,
}
