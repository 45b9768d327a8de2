"""The coefficients and predictions of all the models of a search, side by side."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit.arrays.columns import Columns
from leapfit.arrays.inputs import Predictors
from leapfit.arrays.subsets import Subsets
from leapfit.formula.coding import term_block
from leapfit.formula.dataset import checked_functions
from leapfit.formula.values import Floats, Mask
from leapfit.model.prediction import offset_by_row, open_newdata
from leapfit.selection.problem import Problem
from leapfit.selection.space import other_codings


def coefficients(problem: Problem, found: Subsets, index: pd.Index[Any]) -> pd.DataFrame:
    """See `BestSubsets.coef`."""
    design, coef = problem.design, found.coef
    names = list(design.names)
    places = list(range(len(names)))
    # A model has one coding of a term, so the codings can share the columns whose names they share.
    known = {
        (term, names[design.intercept + j]): design.intercept + j
        for term, own in enumerate(design.term_columns)
        for j in own
    }
    for term, full in other_codings(design, problem.space):
        for name in term_block(design.terms[term], full, design.variables).names:
            places.append(known.setdefault((term, name), len(names)))
            if places[-1] == len(names):
                names.append(name)
    merged = np.zeros((len(coef), len(names)))
    np.add.at(merged.T, places, coef.T)
    return pd.DataFrame(merged, index, name_index(names), copy=False)


def predictions(
    problem: Problem,
    predict: Callable[[Predictors], Floats],
    which: Mask,
    index: pd.Index[Any],
    newdata: Any,
    offset: Any,
    functions: Mapping[str, Any] | None,
) -> pd.DataFrame:
    """See `BestSubsets.predict`. `predict` gives a column for each model, and `which` flags its columns."""
    design, functions = problem.design, checked_functions(functions)
    frame = None if newdata is None else open_newdata(design, newdata)
    added = offset_by_row(design, frame, offset, functions)
    if frame is None:
        labels, values = design.sample.labels, predict(problem.source.rows().x)
    else:
        variables, missing = design.filled_variables(frame, functions)
        columns = design.columns_of(variables, frame.n_rows).columns
        term_of_column = [term for term, own in enumerate(design.term_columns) for _ in own]
        for term, full in other_codings(design, problem.space):
            more = term_block(design.terms[term], full, variables).columns
            columns += more
            term_of_column += [term] * len(more)
        labels, values = frame.labels, predict(Columns(columns, frame.n_rows))
        incomplete = np.flatnonzero(missing.any(axis=1))
        lacks_value = missing[incomplete][:, term_of_column] @ which.T
        values[incomplete] = np.where(lacks_value, np.nan, values[incomplete])
    if added is not None:
        values += added[:, None]
    return pd.DataFrame(values, labels.view(), index, copy=False)
