"""A column of new data in the form that the fitted one had, so that expressions treat the two alike."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from leapfit.formula import clock
from leapfit.formula.factors import with_levels
from leapfit.formula.operators import respelled
from leapfit.formula.times import converted, in_seconds, is_duration
from leapfit.formula.values import PRECISIONS, Categorical, Numbers, Value, as_factor, parse_number

_DESCRIPTIONS = {
    "logical": "TRUE and FALSE",
    "date": "dates",
    "datetime": "dates",
    "days": "durations",
    "seconds": "durations",
}
_TIMES = ("dates", "durations")


def conformed(new: Value, fitted: Value) -> Value:
    if isinstance(fitted, Categorical):
        factor = _as_fitted_factor(new, fitted)
        if fitted.object_type:
            objects = {**(fitted.objects or {}), **(getattr(new, "objects", None) or {})}
            return replace(factor, object_type=fitted.object_type, objects=objects)
        return factor
    if fitted.values.ndim == 1 and (not len(new) or (new.missing()[0] and new.missing().all())):
        return replace(fitted, values=np.full(len(new), np.nan), finite=False)
    # A categorical may hold the numbers that were fitted.
    if (
        isinstance(new, Categorical)
        and not new.is_text
        and not np.isnan([*map(_number_of, new.levels)]).any()
    ):
        new = new.as_numbers(_number_of)
    if isinstance(new, Numbers) and fitted.is_bare:
        new = replace(new, kind="real" if is_duration(new) else new.kind, zone=None)
    found, expected = _description(new), _description(fitted)
    problem = f"it has {found}, but the model was fitted with {expected}"
    if isinstance(new, Categorical) or (found != expected and (found in _TIMES or expected in _TIMES)):
        raise ValueError(problem)
    values = new.values
    if values.shape[1:] != fitted.values.shape[1:]:
        raise ValueError(f"its shape is {values.shape}, but the fitted shape was {fitted.values.shape}")
    if fitted.kind == "logical" and np.any((values != 0) & (values != 1) & ~np.isnan(values)):
        raise ValueError(problem)
    if expected in _TIMES:
        values = converted(new, fitted).values
    elif (fitted.kind == "real" and new.kind in PRECISIONS) or (
        fitted.kind == "integer" and np.any(np.floor(values) < values)
    ):
        return new
    return replace(fitted, values=values, finite=new.finite)


def _number_of(level: str) -> float:
    return {"TRUE": 1, "FALSE": 0}.get(level, parse_number(level))


def _description(value: Value) -> str:
    return "text" if isinstance(value, Categorical) else _DESCRIPTIONS.get(value.kind, "numbers")


def _in_zone(times: Value, zone: clock.Zone) -> Value:
    """The same instants, to be labelled on the clocks of another zone."""
    if isinstance(times, Numbers):
        return replace(times, zone=zone)
    instants = clock.parse_instants(times.levels, times.zone)
    return replace(times, levels=tuple(clock.clock_labels(instants, zone)), zone=zone)


def _as_fitted_factor(new: Value, fitted: Categorical) -> Categorical:
    if new.zone is not None and fitted.zone not in (None, new.zone):
        new = _in_zone(new, fitted.zone)
    if is_duration(new):  # as the categories of durations are labelled
        codes, distinct = pd.factorize(pd.TimedeltaIndex(clock.durations(in_seconds(new))))
        new = Categorical(codes, tuple(map(str, distinct)))
    if isinstance(new, Numbers) or not new.is_text:
        new = respelled(as_factor(new), fitted.levels)
    if fitted.is_text:
        return new
    return replace(with_levels(new, fitted.levels, allow_new=not fitted.ordered), ordered=fitted.ordered)
