"""The joint test of linear restrictions on a model's coefficients."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leapfit._results import Result, number_frame
from leapfit._rformat.numbers import NumberColumns, format_number
from leapfit.arrays import inputs
from leapfit.arrays.combinations import Combinations, combine
from leapfit.arrays.covariance import row_norms
from leapfit.arrays.distributions import f_upper_tail
from leapfit.arrays.wald import directions_of, wald_statistic
from leapfit.formula.values import Floats
from leapfit.inference.anova_table import PERFECT_FIT_NOTE, covariance_note
from leapfit.inference.equations import Equations
from leapfit.inference.sums_of_squares import is_perfect
from leapfit.model import FormulaFit, checked_model

_DEPENDENT = 1e-13  # the share of a restriction that must be left after those before it


def linear_hypothesis(
    model: FormulaFit, hypothesis: Any, rhs: Any = None, *, level: float = 0.95
) -> LinearHypothesis:
    """Test linear restrictions on the coefficients jointly, as `car::linearHypothesis` does.

    Parameters
    ----------
    model : Model
        The test uses its covariance, which may be robust.
    hypothesis : str, list of str, array_like or DataFrame
        Equations in the names of the coefficients, such as ``["a = 0", "b = 2 * c"]``, or a matrix with a row
        for each restriction and a column for each coefficient. The columns of a DataFrame are matched by
        name, and those that it lacks are 0.
    rhs : float or array_like, optional
        What each row of a matrix equals. The default is 0.
    level : float
        The coverage of each row's interval.

    Returns
    -------
    LinearHypothesis

    Examples
    --------
    >>> import leapfit as lf
    >>> model = lf.lm("mpg ~ wt + factor(cyl)", lf.datasets.load("mtcars"))
    >>> round(lf.linear_hypothesis(model, "factor(cyl)6 = factor(cyl)8").p_value, 3)
    0.19
    """
    fit, names = checked_model(model).fit, model.design.names
    weights, nulls = _restrictions(names, hypothesis, rhs)
    sides = [_left_side(row, names) for row in weights]
    equations = [
        f"{side} = {format_number(null, 15)}" for side, null in zip(sides, nulls.tolist(), strict=True)
    ]
    found = combine(fit, weights)
    directions, distances = _distances(model, weights, found.estimate - nulls, equations)
    f = wald_statistic(fit, directions, distances)
    if math.isnan(f) and not is_perfect(fit) and fit.df_residual:
        raise ValueError(
            f"the hypothesis cannot be tested: with these standard errors, {fit._covariance.label}, the "
            f"covariance of its {len(weights)} restrictions is singular or unknown"
        )
    is_classical = fit._covariance.is_classical
    return LinearHypothesis(
        formula=model.formula,
        equations=equations,
        rows=sides,
        columns=_columns(found, nulls, level),
        statistic=f,
        p_value=float(f_upper_tail(f, len(weights), found.df)),
        df=(len(weights), found.df),
        rss=fit.rss if is_classical else None,
        sum_of_squares=float(distances @ distances) if is_classical else None,
        notes=covariance_note(fit._covariance) + [PERFECT_FIT_NOTE] * is_perfect(fit),
    )


def _restrictions(names: Sequence[str], hypothesis: Any, rhs: Any) -> tuple[Floats, Floats]:
    """The matrix of weights and the right sides."""
    if isinstance(hypothesis, pd.Series) and hypothesis.index.inferred_type == "string":
        hypothesis = hypothesis.to_frame().T if hypothesis.dtype.kind in "fiu" else hypothesis
    if isinstance(hypothesis, pd.DataFrame) and hypothesis.columns.dtype.kind not in "iu":
        weights = _by_name(names, hypothesis)
    else:
        is_list = isinstance(hypothesis, Iterable) and not isinstance(hypothesis, str | pd.DataFrame | dict)
        items = list(hypothesis) if is_list else [hypothesis]
        if not items:
            raise ValueError("hypothesis is empty")
        if all(isinstance(item, str) for item in items):
            if rhs is not None:
                raise ValueError("rhs is for a matrix; an equation has its own right side")
            rows, nulls = zip(*map(Equations(names).read, items), strict=True)
            return np.array(rows), np.array(nulls)
        weights = np.atleast_2d(_finite("hypothesis", items if is_list else hypothesis))
    if weights.ndim != 2 or weights.shape[1] != len(names) or not len(weights):
        raise ValueError(
            f"hypothesis must have rows with a number for each of the {len(names)} coefficients, not shape "
            f"{weights.shape}"
        )
    values = _finite("rhs", 0 if rhs is None else rhs).ravel()
    if len(values) not in (1, len(weights)):
        raise ValueError(f"rhs must have a value for each of the {len(weights)} rows, not {len(values)}")
    return weights, np.broadcast_to(values, len(weights))


def _by_name(names: Sequence[str], frame: pd.DataFrame) -> Floats:
    try:
        positions = list(map(Equations(names).position, map(str, frame.columns)))
    except ValueError as error:
        raise ValueError(f"hypothesis: {error}") from None
    if len(set(positions)) < len(positions):
        raise ValueError("hypothesis has two columns for one coefficient")
    weights = np.zeros((len(frame), len(names)))
    weights[:, positions] = _finite("hypothesis", frame)
    return weights


def _finite(argument: str, given: Any) -> Floats:
    values = np.asarray(inputs.as_real(argument, given), np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"{argument} must be finite")
    return values


def _left_side(weights: Floats, names: Sequence[str]) -> str:
    """As car writes it, such as "a - 2 b"."""
    parts = []
    for j in np.flatnonzero(weights):
        size = abs(float(weights[j]))
        parts += ["-" if weights[j] < 0 else "+", *[format_number(size, 15)] * (size != 1), names[int(j)]]
    return " ".join(parts).removeprefix("+ ") or "0"


def _distances(
    model: FormulaFit, weights: Floats, gaps: Floats, equations: Sequence[str]
) -> tuple[Floats, Floats]:
    """The directions of the effects that are restricted, and how far the effects miss along each."""
    if (undetermined := np.isnan(gaps)).any():
        raise ValueError(
            f"the hypothesis {equations[int(undetermined.argmax())]!r} depends on an aliased coefficient, "
            "so the data cannot test it"
        )
    if (empty := ~weights.any(axis=1)).any():
        raise ValueError(f"the hypothesis {equations[int(empty.argmax())]!r} restricts no coefficient")
    # Some row among the first rank + 1 depends on those before it.
    directions, triangle = directions_of(model.fit, weights[: model.rank])
    is_new = np.abs(triangle.diagonal()) > _DEPENDENT * row_norms(triangle.T)
    if (count := int(np.append(is_new, False).argmin())) < len(weights):
        raise ValueError(
            f"the hypothesis {equations[count]!r} follows from those before it, or contradicts them"
        )
    # SciPy is slow to import, and NumPy has no triangular solve.
    from scipy.linalg import solve_triangular

    return directions, solve_triangular(triangle, gaps, trans="T")


@np.errstate(all="ignore")
def _columns(found: Combinations, nulls: Floats, level: float) -> NumberColumns:
    lower, upper = found.confint(level).T
    gaps = Combinations(found.estimate - nulls, found.std_err, found.df, found.root)
    columns = {
        "Estimate": found.estimate,
        "Std. Error": found.std_err,
        "lower": lower,
        "upper": upper,
        "null": nulls,
        "t value": gaps.t_values,
        "Pr(>|t|)": gaps.p_values,
    }
    return {name: values.tolist() for name, values in columns.items()}


@dataclass(repr=False, eq=False, kw_only=True)
class LinearHypothesis(Result):
    """The result of `linear_hypothesis`. It prints car's table of the joint test.

    Attributes
    ----------
    statistic, p_value : float
        Of the F test of all the restrictions.
    df : tuple
        Its two degrees of freedom.
    table : DataFrame
        A row for each restriction, with the coefficients moved to the left and the numbers to the right: the
        left side's ``Estimate``, ``Std. Error``, ``lower`` and ``upper``, the right side as ``null``, and the
        t test of that row alone.
    rss, sum_of_squares : float or None
        The model's residual sum of squares, and what the restrictions add to it. None with robust errors.
    """

    formula: str
    equations: Sequence[str]
    rows: Sequence[str]
    columns: NumberColumns
    statistic: float
    p_value: float
    df: tuple[int, float]
    rss: float | None
    sum_of_squares: float | None
    notes: Sequence[str]

    _stored_as = "linear_hypothesis"
    _view = "restrictions:LinearHypothesisView"

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.rows, self.columns)
