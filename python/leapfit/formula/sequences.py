"""R's `seq`, of numbers and of times. See `functions` for the conventions."""

from __future__ import annotations

import math
import re

import numpy as np

from leapfit.formula.functions import FALSE, single_number, single_text
from leapfit.formula.limits import MAX_SEQUENCE
from leapfit.formula.operators import STEP_FUZZ
from leapfit.formula.times import durations_from_text, in_unit_of, is_time, on_one_scale, with_kind_of
from leapfit.formula.values import Categorical, Floats, Numbers, Value

_CALENDAR_STEP = re.compile(r"(?:([1-9]\d{0,3}) )?(day|week|month|quarter|year)s?")
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SHORTEST_MONTH = 28


def seq(
    from_: Value | None = None,
    to: Value | None = None,
    by: Value | None = None,
    length_out: Value | None = None,
) -> Value:
    if from_ is not None and to is None and by is None and length_out is None:
        from_, to = None, from_  # seq(5) counts from 1
    if from_ is not None and to is not None:
        from_, to = on_one_scale([from_, to])
    source = next((end for end in (from_, to) if end is not None), FALSE)
    start, stop, length = _number(from_, "from"), _number(to, "to"), _number(length_out, "length.out")
    if isinstance(by, Categorical) and is_time(source):
        match = _CALENDAR_STEP.fullmatch(single_text(by, "by"))
        if match is None:
            by = durations_from_text(by)
        elif match[2] in _DAYS:
            by = Numbers(np.array([float(match[1] or 1) * _DAYS[match[2]]]), "days")
        elif source.kind == "date" and start is not None:
            return Numbers(_monthly(start, stop, int(match[1] or 1) * _MONTHS[match[2]], length), "date")
        else:
            raise ValueError("steps of months need a date to start from, as in seq(as.Date(min(t)), ...)")
    step = None if by is None else _number(in_unit_of(source, by), "by")
    return with_kind_of(Numbers(_steps(start, stop, step, length)), source)


def _number(value: Value | None, argument: str) -> float | None:
    number = None if value is None else single_number(value, argument)
    if number is not None and not math.isfinite(number):
        raise ValueError(f"{argument} must be finite")
    return number


def _monthly(start: float, stop: float | None, months: int, length: float | None) -> Floats:
    """Dates some months apart. As in R, a day that a month lacks runs into the next."""
    if (stop is None) == (length is None):
        raise ValueError("it takes either to or length.out")
    count = len(_steps(start, stop, months * _SHORTEST_MONTH, length))  # with `stop`, at least enough
    first = np.datetime64(math.floor(start), "D").astype("datetime64[M]")
    firsts = (
        (first + np.timedelta64(months, "M") * np.arange(count)).astype("datetime64[D]").astype(np.float64)
    )
    days: Floats = start + (firsts - firsts[0])
    return days if stop is None else days[days <= stop]


def _steps(start: float | None, stop: float | None, step: float | None, length: float | None) -> Floats:
    if length is None:
        start, stop = 1.0 if start is None else start, 1.0 if stop is None else stop
        step = math.copysign(1, stop - start) if step is None else step
        if step == 0 or (stop - start) / step < 0:
            raise ValueError("by must lead from the first number to the last")
        values = start + step * _counted((stop - start) / step + 1 + STEP_FUZZ)
        return np.minimum(values, stop) if step > 0 else np.maximum(values, stop)
    counts = _counted(math.ceil(length))
    if start is not None and stop is not None:
        if step is not None:
            raise ValueError("it takes three of from, to, by and length.out")
        return np.linspace(start, stop, len(counts))
    step = 1.0 if step is None else step
    return (1.0 if start is None else start) + step * counts if stop is None else stop - step * counts[::-1]


def _counted(length: float) -> Floats:
    if not 1 <= length <= MAX_SEQUENCE:
        raise ValueError(f"it may hold from 1 to {MAX_SEQUENCE:,} numbers")
    return np.arange(int(length), dtype=np.float64)
