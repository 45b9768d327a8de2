"""The reference grid: values of a model's columns, at which figures and marginal means evaluate it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from leapfit.formula import Design, Frame
from leapfit.formula.sample import row_expression, vector
from leapfit.formula.values import (
    DURATIONS,
    MOMENTS,
    Categorical,
    Floats,
    Numbers,
    Positions,
    Value,
    as_factor,
    number_labels,
)
from leapfit.model.model import FormulaFit, checked_model


def counted(model: FormulaFit, values: Any) -> Floats:
    """Values by row, with NaN for a row of weight zero, which no figure shows."""
    weights, array = model.design.weights, np.asarray(values, np.float64)
    return array if weights is None else np.where(weights > 0, array, np.nan)


def grid_columns(design: Design) -> list[str]:
    """The columns of the data that a prediction reads: those of the terms and of the offsets."""
    offset = design.sample.extras.get("offset")
    given = [offset.expression] if offset and offset.expression else []
    return design.sample.dataset.columns_of(
        [*design.formula.predictors.values(), *design.formula.offsets, *given]
    )


def grid_frame(columns: Mapping[str, Value], n_rows: int) -> Frame:
    return Frame(list(columns), n_rows, None, list(columns.values()).__getitem__)


class Variable:
    """A column or an expression on the fitted rows.

    Attributes
    ----------
    values : ndarray
        Its numbers, or for a factor the position of each row's level.
    levels : tuple of str
        Empty unless it is text, logical or categorical, or the model treats it so.
    """

    def __init__(self, model: FormulaFit, name: str, *, as_levels: bool = False) -> None:
        design = checked_model(model).design
        dataset = design.sample.dataset
        if isinstance(name, Integral) and str(name) in dataset.frame:
            name = str(name)
        if not isinstance(name, str):
            raise TypeError(f"a variable is given by its name, not as {type(name).__name__}")
        value = dataset.value(row_expression(name, dataset.frame))
        self.name = name
        self._value = value if design.sample.rows is None else value.take(design.sample.rows)
        self._kind = getattr(value, "kind", "factor")
        self._zone = getattr(value, "zone", None)
        self._most_levels = max(
            (
                len(variable.levels)
                for label, variable in design.variables.items()
                if isinstance(variable, Categorical) and name in design.formula.predictors[label].names()
            ),
            default=0,
        )
        self.levels: tuple[str, ...] = ()
        if as_levels or self._kind in ("factor", "logical") or self._is_wrapped_in_factor():
            factor = as_factor(self._value)
            factor = factor.recoded(factor.levels_in_use())
            self.levels, self.values = factor.levels, np.where(factor.missing(), np.nan, factor.codes)
        else:
            self.values = vector(self._value, name)
        self._is_dated = self._kind in MOMENTS and not self.levels
        self.present = self.values[np.isfinite(counted(model, self.values))]
        if not len(self.present):
            raise ValueError(f"{name} is missing in every fitted row")

    def _is_wrapped_in_factor(self) -> bool:
        return self._most_levels > 0 and len(pd.unique(vector(self._value, self.name))) <= self._most_levels

    def grid(self, count: int) -> Floats:
        """Every level, or `count` even steps over the range."""
        if self.levels:
            return np.arange(len(self.levels), dtype=np.float64)
        return np.linspace(self.present.min(), self.present.max(), count)

    def typical(self) -> float:
        """The commonest level, the median of numbers that are cut into levels, or else the mean."""
        if self.levels:
            return float(np.bincount(self.present.astype(np.intp)).argmax())
        return float(
            np.quantile(self.present, 0.5, method="lower") if self._most_levels else self.present.mean()
        )

    @cached_property
    def _first_rows(self) -> Positions:
        """The first row of each level in turn, and then the first that has none."""
        return pd.Series(self.values).drop_duplicates().sort_values().index.to_numpy()

    def column(self, values: Floats) -> Value:
        """The column of new data that has these values."""
        if self.levels:
            first = self._first_rows
            return self._value.take(first[np.searchsorted(self.values[first], values)])
        if isinstance(self._value, Numbers) and self._kind in (*MOMENTS, *DURATIONS):
            return Numbers(values, self._value.kind, zone=self._zone)
        return Numbers(values)

    def text(self, value: float) -> str:
        if self._is_dated:
            return number_labels(np.round([value]), self._kind, self._zone)[0]  # type: ignore[arg-type]
        return self.levels[int(value)] if self.levels else f"{value:.4g}"
