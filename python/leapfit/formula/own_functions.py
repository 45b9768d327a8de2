"""Calling a user's function, and finding out whether its result for a row depends on the other rows."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from leapfit.formula import clock
from leapfit.formula.functions import Memory, as_summary
from leapfit.formula.reading import read_column
from leapfit.formula.times import in_seconds, is_duration, is_moment
from leapfit.formula.values import Categorical, Numbers, Positions, Value, texts

_TRIAL_ROWS = 500  # the most rows in a trial
_TRIAL_ARGUMENTS = 4  # the most values whose extreme rows are tried
_TOLERANCE = 1e-6  # of a result's range: above the error of single precision, or of an iterative solver
_ROUNDING = {"single": 1e-5, "half": 1e-2}  # relative error, where it is more than that of doubles
_DOUBLE_ROUNDING = 1e-14
_SILENCING = threading.RLock()  # two threads in catch_warnings at once can leave all warnings off


class Argument(NamedTuple):
    keyword: str | None
    value: Value | None  # None for NULL
    has_rows: bool


def call(function: Callable[..., Any], arguments: Sequence[Argument]) -> Any:
    given = [(keyword, _for_user(value, has_rows)) for keyword, value, has_rows in arguments]
    return function(
        *(value for keyword, value in given if keyword is None),
        **{keyword: value for keyword, value in given if keyword is not None},
    )


def _for_user(value: Value | None, has_rows: bool) -> Any:
    """A value as a user's function gets it: an array of its own, or a scalar."""
    if value is None:
        return None
    array = _as_array(value)
    if has_rows or array.size != 1:
        return array
    if array.dtype.kind in "mM":
        return array[0]
    item = array.item()
    return int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item


def _as_array(value: Value) -> Any:
    if isinstance(value, Categorical):
        objects = value.objects or {}
        if value.object_type and not all(level in objects for level in value.levels_in_use()):
            raise ValueError(
                f"your function takes values of type {value.object_type}, but only their labels are known "
                "here, as in a pickle; pass data that hold the values"
            )
        by_level = [*(objects.get(level, level) for level in value.levels), None]
        return np.fromiter(by_level, object).take(value.codes)  # unlike np.array, it keeps a tuple whole
    if is_duration(value):
        return clock.durations(in_seconds(value))
    if not is_moment(value):
        return value.values.astype(bool if value.kind == "logical" and not value.missing().any() else float)
    if value.zone is not None:  # NumPy has no zones
        return clock.in_zone(value.values, value.zone)
    moments = clock.moments(in_seconds(value))
    are_whole_days = value.kind == "date" and not np.any(value.values % 1 > 0)
    return moments.astype("datetime64[D]") if are_whole_days else moments


def learn(function: Callable[..., Any], arguments: Sequence[Argument], result: Value, n_rows: int) -> Memory:
    """What predictions need to know of a call on the `n_rows` fitted rows."""
    if len(result) == n_rows:
        slack = _slack_of(result)
        by_row = _works_by_row(function, arguments, result, slack)
        return {"by_row": bool(by_row), "slack": float(np.max(slack))}
    return as_summary(result) if isinstance(result, Numbers) and not result.names else {"by_row": False}


def reads_other_new_rows(
    function: Callable[..., Any], arguments: Sequence[Argument], result: Value, learnt: Memory
) -> bool:
    """New rows can show what the fitted ones did not, such as that missing values are imputed."""
    n_rows = max(len(a.value) for a in arguments if a.has_rows and a.value is not None)
    slack = np.maximum(_slack_of(result), learnt["slack"])
    return len(result) == n_rows and _works_by_row(function, arguments, result, slack) is False


def _works_by_row(
    function: Callable[..., Any], arguments: Sequence[Argument], result: Value, slack: Any
) -> bool | None:
    """Whether the function gives parts of the rows, on their own, the `result` that they got among all.

    A part on which it fails shows nothing, since it may merely need more rows. None if it fails on all.
    """
    if len(result) < 2:
        return True
    by_row = [argument.value for argument in arguments if argument.has_rows and argument.value is not None]
    verdict = None
    for rows in _trial_rows([result, *by_row[:_TRIAL_ARGUMENTS]]):
        part = [a._replace(value=a.value.take(rows)) if a.has_rows and a.value else a for a in arguments]
        try:
            with _SILENCING, warnings.catch_warnings(action="ignore"):
                found = read_column(call(function, part))
        except Exception:
            continue
        if len(found) == len(rows):
            if not _agree(found, result.take(rows), slack):
                return False
            verdict = True
    return verdict


def _trial_rows(values: Sequence[Value]) -> Iterator[Positions]:
    """Half the rows in another order, and then single rows, which no statistic of the others can reach.

    The extreme and the missing rows are among them, because clipping and imputing change only those.
    """
    n_rows = len(values[0])
    yield np.random.default_rng(0).choice(n_rows, min((n_rows + 1) // 2, _TRIAL_ROWS), replace=False)
    single = {0, n_rows - 1}
    for value in values:
        missing = value.missing()
        single.add(int(missing.argmax()))
        if not missing.all():
            keys = value.codes if isinstance(value, Categorical) else value.values.reshape(n_rows, -1)[:, 0]
            single |= {int(np.nanargmin(keys)), int(np.nanargmax(keys))}
    for row in sorted(single):
        yield np.array([row])


def _slack_of(result: Value) -> Any:
    """How far each column of a result may move before it counts as changed."""
    if isinstance(result, Categorical):
        return 0.0
    finite = np.isfinite(result.values)
    highest = result.values.max(axis=0, where=finite, initial=-np.inf)
    lowest = result.values.min(axis=0, where=finite, initial=np.inf)
    return _TOLERANCE * np.maximum(highest - lowest, 0)


def _agree(found: Value, expected: Value, slack: Any) -> bool:
    if found.missing().all() and expected.missing().all():  # then the type says nothing
        return True
    if isinstance(found, Numbers) and isinstance(expected, Numbers):
        rounding = _ROUNDING.get(expected.kind, _DOUBLE_ROUNDING)
        return found.values.shape == expected.values.shape and bool(
            np.isclose(found.values, expected.values, rounding, slack, equal_nan=True).all()
        )
    return (
        isinstance(found, Categorical)
        and isinstance(expected, Categorical)
        and np.array_equal(found.missing(), expected.missing())
        and texts(found) == texts(expected)
    )
