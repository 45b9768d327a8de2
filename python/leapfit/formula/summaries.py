"""The functions that reduce all rows to a few numbers. Predictions take those from the fit."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from leapfit.formula.functions import FALSE, Function, flag, refuse_infinite, single_number
from leapfit.formula.times import is_moment, on_one_scale, time_difference, with_kind_of
from leapfit.formula.values import Floats, Numbers, Value, as_numbers, constant

_QUARTILES = Numbers(np.linspace(0, 1, 5))

# NumPy's names for Hyndman and Fan's nine definitions, which R numbers from 1.
_QUANTILE_METHODS: tuple[Any, ...] = (
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
)


def _summarize(statistic: Callable[[Floats], Any], arguments: list[Value], na_rm: Value) -> Numbers:
    arguments = on_one_scale(arguments)
    values = np.concatenate([as_numbers(argument).ravel() for argument in arguments])
    missing = np.isnan(values)
    is_known = not missing.all() and (not missing.any() or flag(na_rm, "na.rm"))
    return with_kind_of(constant(statistic(values[~missing]) if is_known else math.nan), arguments[0])


def _of_one(statistic: Callable[[Floats], Any]) -> Function:
    return lambda x, *, na_rm=FALSE: _summarize(statistic, [x], na_rm)


def _of_many(statistic: Callable[[Floats], Any]) -> Function:
    return lambda x, *more, na_rm=FALSE: _summarize(statistic, [x, *more], na_rm)


def var(x: Value, *, na_rm: Value = FALSE) -> Numbers:
    found = _summarize(lambda values: values.var(ddof=1) if len(values) > 1 else math.nan, [x], na_rm)
    return Numbers(found.values)


def sd(x: Value, *, na_rm: Value = FALSE) -> Numbers:
    spread = np.sqrt(var(x, na_rm=na_rm).values)
    if is_moment(x):
        return Numbers(spread, time_difference(x.kind))
    return with_kind_of(Numbers(spread), x)


def quantile(
    x: Value, probs: Value = _QUARTILES, na_rm: Value = FALSE, names: Value = FALSE, type: Value | None = None
) -> Numbers:
    definition = 7.0 if type is None else single_number(type, "type")
    if definition not in range(1, len(_QUANTILE_METHODS) + 1):
        raise ValueError(f"type must be a whole number from 1 to {len(_QUANTILE_METHODS)}")
    shares = as_numbers(probs).ravel()
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("probs must be from 0 to 1")
    values = as_numbers(x).ravel()
    missing = np.isnan(values)
    if missing.all() or (missing.any() and not flag(na_rm, "na.rm")):
        raise ValueError("it has missing values; add na.rm = TRUE to take the quantiles of the others")
    refuse_infinite(values)
    found = np.quantile(values[~missing], shares, method=_QUANTILE_METHODS[int(definition) - 1])
    return with_kind_of(Numbers(found), x)


SUMMARIES: dict[str, Function] = {
    "mean": _of_one(np.mean),
    "median": _of_one(np.median),
    "var": var,
    "sd": sd,
    "min": _of_many(np.min),
    "max": _of_many(np.max),
    "sum": _of_many(np.sum),
    "quantile": quantile,
    "length": lambda x: constant(len(x), "integer"),
}
