"""What each term adds to a prediction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.fit import Fit
from leapfit.arrays.solution import blank_undetermined
from leapfit.formula import Design
from leapfit.formula.dataset import checked_functions
from leapfit.formula.values import Floats
from leapfit.model.prediction import open_newdata


def predict_terms(
    design: Design, fit: Fit, newdata: Any, functions: Mapping[str, Any] | None
) -> pd.DataFrame:
    """See `Model.predict_terms`."""
    functions = checked_functions(functions)
    fit._source.read()
    slopes = fit._coef[design.intercept :]  # 0 where aliased
    values = _by_term(design, design.columns, slopes)
    means = np.zeros(len(design.terms))
    if design.intercept:
        means = (values if design.weights is None else values[design.weights > 0]).mean(axis=0)
    labels, undetermined = design.sample.labels, fit._undetermined_rows
    if newdata is not None:
        frame = open_newdata(design, newdata)
        variables, missing = design.filled_variables(frame, functions)
        columns = design.columns_of(variables, frame.n_rows)
        labels, values = frame.labels, _by_term(design, columns, slopes)
        values[missing] = np.nan
        if fit.aliased.any():
            undetermined = fit._undetermined(columns)
            undetermined = undetermined[~missing[undetermined].any(axis=1)]
    values -= means
    blank_undetermined(values, undetermined, labels)
    table = pd.DataFrame(values, labels.view(), name_index(design.formula.labels), copy=False)
    table.attrs["constant"] = float(fit._coef[0] + means.sum()) if design.intercept else 0.0
    return table


def _by_term(design: Design, columns: Columns, slopes: Floats) -> Floats:
    values = np.zeros((columns.n_rows, len(design.terms)), order="F")
    for total, own in zip(values.T, design.term_columns, strict=True):
        span = slice(own.start, own.stop)
        for column, multiple in _merged(columns.columns[span], slopes[span]):
            total += multiple * Columns([column], columns.n_rows).dense()[:, 0]
    return values


def _merged(columns: Sequence[Column], slopes: Floats) -> list[tuple[Column, float]]:
    """A term's columns with their multiples. Those that differ only by level merge, and cost one pass."""
    if columns[0].lookup is None:
        return list(zip(columns, slopes.tolist(), strict=True))
    merged: dict[int, Column] = {}
    for column, slope in zip(columns, slopes.tolist(), strict=True):
        earlier = merged.get(id(column.values))
        lookup = slope * column.lookup + (0 if earlier is None else earlier.lookup)
        merged[id(column.values)] = column._replace(lookup=lookup)
    return [(column, 1.0) for column in merged.values()]
