"""Checks of an argument that is a model, or that has a value for each of its rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from leapfit.formula.frames import read_vector
from leapfit.formula.sample import check_finite, row_expression, vector
from leapfit.formula.values import Categorical, Floats, Numbers
from leapfit.inference.sums_of_squares import is_perfect
from leapfit.model import FormulaFit, checked_model


def with_data(model: object, data: Any, functions: Mapping[str, Any] | None) -> FormulaFit:
    """The model, with these data and functions to draw on if any are given."""
    model = checked_model(model)
    return model if data is None and functions is None else model.update(data=data, functions=functions)


def refuse_aliased(model: FormulaFit, what: str) -> None:
    aliased = [model.design.names[j] for j in model.fit.aliased.nonzero()[0]]
    if aliased:
        names = ", ".join(aliased[:10]) + ", ..." * (len(aliased) > 10)
        raise ValueError(f"{what} are not defined while coefficients are aliased: {names}")


def refuse_perfect(model: FormulaFit, test: str) -> None:
    if is_perfect(model.fit):
        raise ValueError(f"{model.formula} fits perfectly, so {test} would test only rounding error")


def numbers_by_row(model: FormulaFit, given: Any, argument: str) -> Floats:
    """A column, an expression, or values for the data's rows or the fitted ones, on the fitted rows.

    An ordered factor gives its ranks.
    """
    sample, frame = model.design.sample, model.design.sample.dataset.frame
    if isinstance(given, str):
        value = sample.dataset.value(row_expression(given, frame)).take(sample.positions)
    elif np.shape(given)[:1] == (frame.n_rows,):
        value = read_vector(given, argument, frame.index, frame.n_rows).take(sample.positions)
    else:
        value = read_vector(given, argument, sample.labels, sample.n_rows)
    if isinstance(value, Categorical) and value.ordered:
        value = value.ranks(value.levels)
    numbers = vector(value, argument)
    check_finite(argument, Numbers(numbers), sample._label)
    return numbers
