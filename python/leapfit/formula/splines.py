"""R's `bs` and `ns`, on SciPy's B-splines. See `functions` for the conventions."""

from __future__ import annotations

from typing import Any

import numpy as np

from leapfit.arrays.progress import warn_caller
from leapfit.formula.functions import FALSE, Memory, flag, refuse_infinite, single_number
from leapfit.formula.limits import MAX_COLUMNS, MAX_DEGREE
from leapfit.formula.times import in_unit_of, on_one_scale
from leapfit.formula.values import Floats, Numbers, Value, as_numbers, constant

_CUBIC = 3
_DEFAULT_DEGREE = constant(_CUBIC)
_SHIFT_INWARD = 1 / 8  # of the way to the next knot: how far R moves a quantile that lies on the boundary


def bs(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = _DEFAULT_DEGREE,
    intercept: Value = FALSE,
    Boundary_knots: Value | None = None,
    *,
    memory: Memory,
) -> Value:
    """The B-splines of a degree. Beyond the boundary, the outermost polynomial pieces go on."""
    order = _whole_number(degree, "degree", 1, MAX_DEGREE)
    first = 0 if flag(intercept, "intercept") else 1
    if not memory:
        memory.update(_learn_knots(x, df, knots, Boundary_knots, order + 1 - first))
    u, sequence = _on_unit_interval(x, order, **memory)
    if outside := np.count_nonzero((u < 0) | (u > 1)):
        warn_caller(
            f"{outside:,} of the {len(u):,} values of bs() lie beyond its boundary knots, where a polynomial "
            "extrapolates poorly; ns() goes on as a straight line"
        )
    count = len(sequence) - order - 1
    return _as_variable(_spline(sequence, np.eye(count)[:, first:], order)(u))


def ns(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value = FALSE,
    Boundary_knots: Value | None = None,
    *,
    memory: Memory,
) -> Value:
    """A basis of the cubic splines that are straight beyond the boundary."""
    first = 0 if flag(intercept, "intercept") else 1
    if not memory:
        memory.update(_learn_knots(x, df, knots, Boundary_knots, 2 - first))
    u, sequence = _on_unit_interval(x, _CUBIC, **memory)
    kept = np.eye(len(sequence) - _CUBIC - 1)[:, first:]
    # The combinations with no curvature at either end. Householder's choice among their bases is R's, and
    # it would turn on the sign of a zero.
    curvature = _spline(sequence, kept, _CUBIC)([0, 1], nu=2) + 0.0
    straight = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    spline = _spline(sequence, kept @ straight, _CUBIC)
    inside = u.clip(0, 1)
    basis = spline(inside)
    beyond = np.flatnonzero(u != inside)
    basis[beyond] += (u - inside)[beyond, None] * spline(inside[beyond], nu=1)
    return _as_variable(basis)


def _spline(sequence: Floats, coefficients: Floats, degree: int) -> Any:
    from scipy.interpolate import BSpline  # slow to import

    return BSpline(sequence, coefficients, degree)


def _as_variable(basis: Floats) -> Numbers:
    if basis.shape[1] == 1:
        return Numbers(basis[:, 0])
    return Numbers(basis, names=tuple(str(j + 1) for j in range(basis.shape[1])))


def _whole_number(value: Value, argument: str, least: int, most: int) -> int:
    number = single_number(value, argument)
    if not (number.is_integer() and least <= number <= most):
        raise ValueError(f"{argument} must be a whole number from {least} to {most:,}, not {number:g}")
    return int(number)


def _one_variable(x: Value) -> Floats:
    values = as_numbers(x)
    if values.ndim > 1:
        raise ValueError("it takes one variable")
    refuse_infinite(values)
    return values


def _on_unit_interval(x: Value, degree: int, knots: Floats, boundary: Floats) -> tuple[Floats, Floats]:
    """The values and the full sequence of knots, with the boundary at 0 and 1 so that units cannot matter."""
    low, width = boundary[0], boundary[1] - boundary[0]
    sequence = np.concatenate([np.zeros(degree + 1), (knots - low) / width, np.ones(degree + 1)])
    return (_one_variable(x) - low) / width, sequence


def _places(x: Value, given: Value, argument: str) -> Floats:
    """Knots in order, in the unit of `x`."""
    places = np.sort(as_numbers(in_unit_of(x, on_one_scale([x, given])[1])), axis=None)
    if not np.isfinite(places).all():
        raise ValueError(f"{argument} must be finite, and not NA")
    return places


def _learn_knots(
    x: Value, df: Value | None, knots: Value | None, boundary_knots: Value | None, fewest_columns: int
) -> Memory:
    """The inner knots and the boundary. `fewest_columns` is the width of the basis with no inner knot."""
    values = _one_variable(x)
    values = values[~np.isnan(values)]
    if boundary_knots is not None:
        boundary = _places(x, boundary_knots, "Boundary.knots")
        if len(boundary) != 2 or boundary[0] == boundary[1]:
            raise ValueError("Boundary.knots must be two different values")
    elif len(values) and np.ptp(values) > 0:
        boundary = np.array([values.min(), values.max()])
    else:
        raise ValueError("it needs values that differ")
    low, high = boundary
    if knots is None:
        columns = fewest_columns if df is None else _whole_number(df, "df", fewest_columns, MAX_COLUMNS)
        within = values[(low <= values) & (values <= high)]
        return {"knots": _quantile_knots(within, columns - fewest_columns, low, high), "boundary": boundary}
    inner = _places(x, knots, "knots")
    if len(inner) + fewest_columns > MAX_COLUMNS:
        raise ValueError(f"it may have {MAX_COLUMNS:,} columns")
    if len(strays := inner[(inner <= low) | (inner >= high)]):
        raise ValueError(
            f"the knot {strays[0]:g} is not between the boundary knots, {low:g} and {high:g}: leave it out, "
            "or give wider Boundary.knots"
        )
    return {"knots": inner, "boundary": boundary}


def _quantile_knots(values: Floats, count: int, low: float, high: float) -> Floats:
    """Knots at evenly spaced quantiles. Ties can put some on the boundary, and those move inside."""
    if not count:
        return np.empty(0)
    if not len(values):
        raise ValueError("no value lies between the Boundary.knots")
    knots: Floats = np.quantile(values, np.linspace(0, 1, count + 2)[1:-1])
    for end in (low, high):
        on_end = knots == end
        if on_end.all():
            raise ValueError(f"so many values are {end:g} that every knot would be there: give the knots")
        others = knots[~on_end]
        knots[on_end] = end + _SHIFT_INWARD * (others[np.abs(others - end).argmin()] - end)
    return knots
