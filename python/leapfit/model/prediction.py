"""Predictions for a frame of new rows, with one row out for each row in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit.arrays.fit import Fit
from leapfit.arrays.solution import Interval
from leapfit.formula import Design, Frame, open_frame
from leapfit.formula.dataset import checked_functions
from leapfit.formula.frames import read_vector
from leapfit.formula.reading import is_scalar
from leapfit.formula.sample import row_expression, vector
from leapfit.formula.values import Floats, Positions


def predict(
    design: Design,
    fit: Fit,
    newdata: Any,
    *,
    interval: Interval,
    level: float,
    se_fit: bool,
    weights: Any,
    offset: Any,
    functions: Mapping[str, Any] | None,
) -> pd.Series[float] | pd.DataFrame:
    """See `Model.predict`."""
    functions = checked_functions(functions)
    if newdata is None:
        _refuse_offset(offset)
        labels, columns, rows, added = design.sample.labels, None, None, design.offset
        new_weights = _fitted_weights(design, weights)
    else:
        frame = open_newdata(design, newdata)
        labels = frame.labels
        new_offset = _new_offset(design, frame, offset, functions)
        columns, added, rows = design.on_new_rows(frame, functions, new_offset)
        new_weights = None if weights is None else _by_row(design, frame, weights, "weights", functions)
        if weights is None and interval == "prediction" and fit.factor.weighted:
            new_weights = _weights_by_rule(design, frame, functions)
        if new_weights is not None and rows is not None:
            new_weights = new_weights[rows]
    # A row without a weight still has a prediction, though no prediction interval.
    known_weights = None if new_weights is None else np.where(np.isnan(new_weights), 1.0, new_weights)
    named = labels if rows is None else labels[rows]
    if columns is None:
        found = fit._predict_own(interval, level, se_fit, known_weights, row_names=named)
    else:
        found = fit._predict(columns, interval, level, se_fit, known_weights, labels=named)
    names = ["fit", *(["lwr", "upr"] if interval else []), *(["se_fit"] if se_fit else [])]
    found = found.reshape(len(found), len(names))
    if added is not None:
        found[:, : 3 if interval else 1] += added[:, None]
    if interval == "prediction" and new_weights is not None:
        found[np.isnan(new_weights), 1:3] = np.nan
    return _on_all_rows(found, rows, labels, names)


def _on_all_rows(
    found: Floats, rows: Positions | None, labels: pd.Index[Any], names: list[str]
) -> pd.Series[float] | pd.DataFrame:
    """The predictions for the complete `rows`, labelled, with NaN for the others."""
    if rows is not None:
        complete = found
        found = np.full((len(labels), len(names)), np.nan)
        found[rows] = complete
    if len(names) == 1:
        return pd.Series(found[:, 0], labels.view(), copy=False)
    return pd.DataFrame(found, labels.view(), name_index(names), copy=False)


def _by_row(design: Design, frame: Frame, given: Any, argument: str, functions: Mapping[str, Any]) -> Floats:
    """A column's name or an expression, a number for all rows, or a value for each."""
    if isinstance(given, str):
        expression = row_expression(given, frame)
        return vector(design.sample.dataset.new_argument(expression, frame, functions), argument)
    return _numbers(given, argument, frame.index, frame.n_rows)


def _numbers(given: Any, argument: str, index: pd.Index[Any] | None, n_rows: int) -> Floats:
    values = np.full(n_rows, given) if is_scalar(given) else given
    return vector(read_vector(values, argument, index, n_rows), argument)


def _fitted_weights(design: Design, weights: Any) -> Floats | None:
    if weights is None:
        return None
    sample = design.sample
    if isinstance(weights, str):
        return _by_row(design, sample.dataset.frame, weights, "weights", {})[sample.positions]
    return _numbers(weights, "weights", sample.labels, sample.n_rows)


def _weights_by_rule(design: Design, frame: Frame, functions: Mapping[str, Any]) -> Floats | None:
    """The new rows' weights, if the fit's were given by a name or an expression."""
    dataset, rule = design.sample.dataset, design.sample.extras["weights"].expression
    if rule is None:
        return None
    if absent := [name for name in dataset.columns_of([rule]) if name not in frame]:
        raise ValueError(
            f"a prediction interval needs the new rows' weights, which in the fit were {rule.text}: "
            f"add the column {absent[0]!r} to newdata, or pass weights="
        )
    return vector(dataset.new_value(rule, frame, functions), "weights")


def open_newdata(design: Design, newdata: Any) -> Frame:
    """Besides a frame, it may be records, a column, or a row such as ``data.iloc[0]``."""
    wanted = design.sample.dataset.columns_of([*design.formula.predictors.values(), *design.formula.offsets])
    if isinstance(newdata, list | tuple) and newdata and all(isinstance(row, Mapping) for row in newdata):
        newdata = pd.DataFrame(list(newdata))
    elif isinstance(newdata, pd.Series):
        has_names = newdata.index.inferred_type == "string" or newdata.index.nlevels > 1
        newdata = pd.DataFrame([newdata]) if has_names and newdata.name not in wanted else newdata.to_frame()
    return open_frame(newdata, wanted, "newdata")


def offset_by_row(
    design: Design, frame: Frame | None, offset: Any, functions: Mapping[str, Any]
) -> Floats | None:
    """The sum of the offsets on all rows of `frame`, or on the fitted rows: NaN where one is missing."""
    if frame is None:
        _refuse_offset(offset)
        return design.offset
    given = _new_offset(design, frame, offset, functions)
    _, known, rows = design.with_terms([]).on_new_rows(frame, functions, given)
    if rows is None:
        return known
    total = np.full(frame.n_rows, np.nan)
    total[rows] = known
    return total


def _refuse_offset(offset: Any) -> None:
    if offset is not None:
        raise ValueError("offset is for newdata; the fitted rows have the offset that they were fitted with")


def _new_offset(design: Design, frame: Frame, offset: Any, functions: Mapping[str, Any]) -> Floats | None:
    fitted = design.sample.extras.get("offset")
    if offset is not None:
        if fitted is None:
            raise ValueError("offset is given, but the model was fitted without the offset argument")
        return _by_row(design, frame, offset, "offset", functions)
    if fitted is None:
        return None
    if fitted.expression is None:
        raise ValueError("the model's offset was an array, so predict needs offset= for the new rows")
    return vector(design.sample.dataset.new_value(fitted.expression, frame, functions), "offset")
