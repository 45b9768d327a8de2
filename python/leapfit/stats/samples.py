"""Plain samples, read as `lm` reads columns, and their moments."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from leapfit.arrays.containers import as_data, check_dask_pairing
from leapfit.formula import Dataset, Frame, open_frame, read_formula
from leapfit.formula.reading import read_column
from leapfit.formula.sample import vector
from leapfit.formula.terms import names_in
from leapfit.formula.times import check_same_unit
from leapfit.formula.values import Floats, Value, as_factor


def sample_name(sample: Any, default: str) -> str:
    """The name of a Series, which stands in for the expression that R would print."""
    name = getattr(sample, "name", None)
    return name if isinstance(name, str) and name else default


def numbers(value: Value, name: str) -> Floats:
    """One column of numbers, with NaN where missing and none infinite."""
    values = vector(value, name)
    if np.count_nonzero(infinite := np.isinf(values)):
        raise ValueError(f"{name} is infinite at position {infinite.argmax()}")
    return values


def _value(sample: Any, name: str) -> Value:
    try:
        return read_column(sample)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} cannot be used: {error}") from None


def _read(sample: Any, name: str) -> Floats:
    return numbers(_value(sample, name), name)


def check_comparable(x: Any, y: Any) -> None:
    """Refuse two samples of times whose counts cannot be subtracted."""
    check_same_unit({"x": _value(x, "x"), "y": _value(y, "y")})


def observed(sample: Any, name: str) -> Floats:
    """The values that are not missing."""
    values = _read(sample, name)
    return values[~np.isnan(values)]


def complete_pairs(x: Any, y: Any) -> tuple[Floats, Floats]:
    """The pairs, by position, in which neither value is missing."""
    check_dask_pairing({"x": x, "y": y})
    x, y = as_data("x", x), as_data("y", y)
    first, second = _read(x, "x"), _read(y, "y")
    if len(first) != len(second):
        raise ValueError(f"x and y must have the same length, not {len(first):,} and {len(second):,}")
    if (
        isinstance(x, pd.Series)
        and isinstance(y, pd.Series)
        and not x.index.equals(y.index)
        and not set(x.index).isdisjoint(y.index)
    ):
        raise ValueError(
            "x and y share row labels at different positions, so it is unclear how they pair; pass "
            "*x.align(y) to pair by label, or their .to_numpy() to pair by position"
        )
    complete = ~(np.isnan(first) | np.isnan(second))
    return first[complete], second[complete]


def numeric_column(frame: Frame, name: str) -> Floats:
    return numbers(frame.column(name), f"column {name!r}")


def numeric_columns(data: Any) -> tuple[list[str], list[Floats]]:
    """The names and values of all columns of a frame or matrix."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = dict(enumerate(data.T))
    frame = open_frame(data, ["."] * isinstance(data, Mapping), "frame")
    return list(frame.names), [numeric_column(frame, name) for name in frame.names]


def two_groups(text: str, data: Any) -> tuple[str, dict[str, Floats]]:
    """From "response ~ group": a title, and the observed responses at each of the two levels."""
    frame = open_frame(data, names_in(text))
    formula = read_formula(text, frame.names)
    if formula.response is None or len(formula.predictors) != 1 or formula.offsets:
        raise ValueError(f'the formula must have the form "response ~ group", not {text!r}')
    dataset, [(label, node)] = Dataset(frame), formula.predictors.items()
    values = numbers(dataset.value(formula.response), formula.response.text)
    present = np.flatnonzero(~np.isnan(values))
    values, factor = values[present], as_factor(dataset.value(node).take(present))
    levels = factor.levels_in_use()
    if len(levels) != 2:
        raise ValueError(f"{label} must have exactly 2 levels, and has {len(levels):,}")
    groups = {level: values[factor.codes == factor.levels.index(level)] for level in levels}
    return f"{formula.response.text} by {label}", groups


def unit_deviations(values: Floats) -> tuple[Floats, Floats]:
    """Deviations from the mean along the last axis, in a unit where no power overflows, and that unit.

    A constant gives exact zeros.
    """
    shifted = values - values[..., :1]  # exact for close values, so a large mean costs no digits
    unit = np.ldexp(1.0, np.frexp(np.abs(shifted).max(axis=-1, keepdims=True))[1] - 1)
    shifted /= unit
    return shifted - shifted.sum(axis=-1, keepdims=True) / values.shape[-1], unit[..., 0]


def mean_and_sd(values: Floats) -> tuple[float, float]:
    deviations, unit = unit_deviations(values)
    sd = float(unit) * math.sqrt(deviations @ deviations / (len(values) - 1)) if len(values) > 1 else math.nan
    mean = values.sum() / len(values)
    return float(mean + (values - mean).sum() / len(values)), sd
