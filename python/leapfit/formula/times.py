"""Arithmetic on dates, datetimes and durations, which keeps their kind and never mixes days with seconds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from leapfit.formula.clock import (
    SECONDS_PER_DAY,
    Zone,
    from_clock,
    parse_duration,
    parse_instants,
    to_clock,
)
from leapfit.formula.values import DURATIONS, MOMENTS, Categorical, Floats, Kind, Numbers, Value

_IN_DAYS = ("date", "days")


def is_moment(value: Value) -> TypeGuard[Numbers]:
    """Whether these are dates or datetimes."""
    return isinstance(value, Numbers) and value.kind in MOMENTS and not value.is_bare


def is_duration(value: Value) -> TypeGuard[Numbers]:
    return isinstance(value, Numbers) and value.kind in DURATIONS


def is_time(value: Value) -> TypeGuard[Numbers]:
    return is_moment(value) or is_duration(value)


def time_difference(kind: Kind) -> Kind:
    """The kind of the duration between two moments of this kind."""
    return "days" if kind == "date" else "seconds"


def in_seconds(value: Numbers) -> Floats:
    """A time's seconds. Those of a date are from 1970 to its midnight, in no zone."""
    return np.round(value.values * SECONDS_PER_DAY, 6) if value.kind in _IN_DAYS else value.values


def converted(value: Numbers, like: Numbers) -> Numbers:
    """A moment as another kind of moment, or a duration in another unit. A day starts at local midnight."""
    if value.kind == like.kind == "datetime" and (value.zone is None) != (like.zone is None):
        raise ValueError(
            f"times in the time zone {value.zone or like.zone} meet times in no zone; give both a zone, as "
            "with tz_localize"
        )
    if value.kind == like.kind:
        values = value.values
    elif like.kind in _IN_DAYS:
        values = to_clock(value.values, value.zone) / SECONDS_PER_DAY
    else:
        values = from_clock(in_seconds(value), like.zone, earliest=True)
    return Numbers(values, like.kind, names=value.names, zone=like.zone)


def in_unit_of(source: Value, value: Value) -> Value:
    """A setting, such as a centre or a step, in the unit that `source` counts in, if both are times."""
    if not (is_time(source) and is_time(value)):
        return value
    if is_moment(value) and not is_moment(source):
        raise ValueError("a date or time is given where a duration is needed")
    if is_duration(value) and is_moment(source):
        source = Numbers(source.values, time_difference(source.kind))
    return converted(value, source)


def durations_from_text(text: Categorical) -> Numbers:
    return text.recoded(text.levels_in_use()).as_numbers(parse_duration, "seconds")


def moments_from_text(text: Categorical, zone: Zone) -> Numbers:
    text = text.recoded(text.levels_in_use())
    instants = np.append(parse_instants(text.levels, zone), np.nan)
    return Numbers(instants.take(text.codes), "datetime", zone=zone)


def on_one_scale(values: Sequence[Value]) -> list[Value]:
    """Values that are to be compared or pooled. If any is a time, all become times of one kind and zone."""
    times = [value for value in values if is_time(value)]
    if not times:
        return list(values)
    if len(set(map(is_moment, times))) > 1:
        raise ValueError("a date or time cannot be compared or pooled with a duration")
    like = next((time for time in times if time.kind not in _IN_DAYS), times[0])
    return [_on_scale(value, like) for value in values]


def _on_scale(value: Value, like: Numbers) -> Numbers:
    if isinstance(value, Categorical):
        value = moments_from_text(value, like.zone) if is_moment(like) else durations_from_text(value)
    if is_time(value):
        return converted(value, like)
    # The days between two dates are the only time whose unit goes without saying.
    if like.kind != "days" and np.any(np.isfinite(value.values) & (value.values != 0)):
        raise ValueError(
            "a date or time is set against a plain number; put a date in quotes, as in '2022-04-05'"
            if is_moment(like)
            else "a duration is set against a plain number, which has no unit; write it as in '3 days', "
            "or use as.numeric(wait, units = 'days')"
        )
    return replace(value, kind=like.kind, zone=like.zone)


def time_arithmetic(
    operator: str, left: Numbers, right: Numbers, compute: Callable[[Value, Value], Numbers]
) -> Numbers:
    """An operation of which a side is a time. A plain number counts in the unit of that time."""
    if is_moment(right) and not is_moment(left) and operator == "+":
        left, right = right, left
    if is_moment(left) and is_duration(right) and operator in ("+", "-"):
        return replace(compute(left, in_unit_of(left, right)), kind=left.kind, zone=left.zone)
    if is_time(left) and is_time(right):
        if is_moment(left) != is_moment(right):
            raise ValueError("a duration can only be added to a date or time, or taken from it")
        left, right = (side for side in on_one_scale([left, right]) if isinstance(side, Numbers))
    result = compute(left, right)
    kind = _kind_of_result(operator, left, right)
    return replace(result, kind=kind, zone=left.zone if kind == "datetime" else None)


def _kind_of_result(operator: str, left: Numbers, right: Numbers) -> Kind:
    if is_moment(left) and is_moment(right):
        return time_difference(left.kind) if operator == "-" else "real"
    if is_moment(left) or is_moment(right):
        return left.kind if is_moment(left) and operator in ("+", "-") else "real"
    if is_duration(left) and is_duration(right):
        return left.kind if operator in ("+", "-", "%%") else "real"
    if is_duration(left):
        return left.kind if operator in ("+", "-", "*", "/", "%%") else "real"
    return right.kind if operator in ("+", "-", "*") else "real"


def with_kind_of(result: Numbers, source: Value) -> Numbers:
    """A result that is a time if its source is, as the mean of dates is a date."""
    if is_time(source):
        return replace(result, kind=source.kind, zone=source.zone)
    return result


def check_same_unit(named: dict[str, Value]) -> None:
    """Refuse values that are to be subtracted as plain numbers, if they count time differently."""
    units = {value.kind in _IN_DAYS: name for name, value in named.items() if is_time(value)}
    if len(units) > 1:
        raise ValueError(f"{units[True]} counts days and {units[False]} seconds; convert one of them")
    zoned = {v.zone is not None: name for name, v in named.items() if is_moment(v)}
    if len(zoned) > 1:
        raise ValueError(f"{zoned[True]} has a time zone and {zoned[False]} has none; give both a zone")
