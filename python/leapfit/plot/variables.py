"""A model's rows and columns as figures need them, and its predictions over a grid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axis import Axis

from leapfit.arrays.solution import Interval
from leapfit.formula import Frame
from leapfit.formula.clock import SECONDS_PER_DAY, to_clock
from leapfit.formula.reading import read_column
from leapfit.formula.sample import row_expression, vector
from leapfit.formula.syntax import Name
from leapfit.formula.values import (
    DURATIONS,
    MOMENTS,
    Categorical,
    Floats,
    Numbers,
    Value,
    as_factor,
    number_labels,
)
from leapfit.model import FormulaFit, checked_model
from leapfit.plot.canvas import LITERAL, wrapped

_MOST_TICKS = 25
_TICK_CHARACTERS = 40  # that fit side by side under a panel


def counted(model: FormulaFit, values: Any) -> Floats:
    """Values by row, with NaN for a row of weight zero, which no figure shows."""
    weights, array = model.design.weights, np.asarray(values, np.float64)
    return array if weights is None else np.where(weights > 0, array, np.nan)


def response(model: FormulaFit) -> tuple[str, Floats]:
    node = checked_model(model).design.formula.response
    assert node is not None
    return node.name if isinstance(node, Name) else node.text, counted(model, model.response)


def predictor_columns(model: FormulaFit) -> list[str]:
    """The columns of the data that the terms use."""
    design = checked_model(model).design
    return design.sample.dataset.columns_of(design.formula.predictors.values())


def mark_levels(axis: Axis, positions: Any, levels: Sequence[str]) -> None:
    step = math.ceil(len(levels) / _MOST_TICKS)
    names = [wrapped(level, 16) for level in levels[::step]]
    crowded = len(names) * (1 + max(map(len, names))) > _TICK_CHARACTERS
    axis.set_ticks(positions[::step], names, rotation=90 * crowded, **LITERAL)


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

    def column(self, values: Floats) -> Value:
        """The column of new data that has these values."""
        if self.levels:
            found, first = np.unique(self.values, return_index=True)
            return self._value.take(first[np.searchsorted(found, values)])
        if isinstance(self._value, Numbers) and self._kind in (*MOMENTS, *DURATIONS):
            return Numbers(values, self._value.kind, zone=self._zone)
        return Numbers(values)

    def text(self, value: float) -> str:
        if self._is_dated:
            return number_labels(np.round([value]), self._kind, self._zone)[0]  # type: ignore[arg-type]
        return self.levels[int(value)] if self.levels else f"{value:.4g}"

    def place(self, values: Floats) -> Floats:
        """Values as positions on an axis."""
        if not self._is_dated:
            return values
        days = values if self._kind == "date" else to_clock(values, self._zone) / SECONDS_PER_DAY
        return np.asarray(days + dates.date2num(np.datetime64(0, "s")))  # type: ignore[no-untyped-call]

    def mark(self, axis: Axis) -> None:
        """Put the levels or the dates on an axis."""
        if self.levels:
            mark_levels(axis, np.arange(len(self.levels)), self.levels)
            axis.set_view_interval(-0.5, len(self.levels) - 0.5)
        elif self._is_dated:
            locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


class Surface:
    """A model's predictions as some columns vary and the rest are held at typical values, or at `at`."""

    def __init__(self, model: FormulaFit, varying: list[Variable], at: Mapping[str, Any] | None) -> None:
        design = model.design
        self._model, self._varying, self._dataset = model, varying, design.sample.dataset
        offset = design.sample.extras.get("offset")
        given = [offset.expression] if offset and offset.expression else []
        self.used = self._dataset.columns_of(
            [*design.formula.predictors.values(), *design.formula.offsets, *given]
        )
        self._offset = float(np.mean(design.sample.offset)) if offset and not given else None  # type: ignore[arg-type]
        names = [variable.name for variable in varying]
        for name in names:
            if name not in self._dataset.frame:
                raise ValueError(f"{name!r} is not a column; the model's are {', '.join(self.used[:10])}")
        if len(set(names)) < len(names):
            raise ValueError(f"{names[0]!r} is given twice")
        held = [name for name in self.used if name not in names]
        at = {str(name): value for name, value in dict(at or {}).items()}
        if strays := [name for name in at if name not in held]:
            raise ValueError(f"at names {strays[0]!r}, but the columns that are held are {held}")
        self._held, settings = {}, []
        for name in held:
            if name in at:
                self._held[name], text = read_column([at[name]]), str(at[name])
            else:
                variable = Variable(model, name)
                typical = variable.typical()
                self._held[name], text = variable.column(np.array([typical])), variable.text(typical)
            settings.append(f"{name} = {text}")
        if self._offset is not None:
            settings.append(f"offset = {self._offset:.4g}")
        self.caption = f"At {', '.join(settings)}" if settings else ""

    def __call__(
        self, *values: Floats, interval: Interval = None, level: float = 0.95, weight: float | None = None
    ) -> Floats:
        """The predictions at these values of the varying columns; with `interval`, its limits as two rows."""
        count = len(values[0])
        columns = {name: value.take(np.zeros(count, np.intp)) for name, value in self._held.items()}
        columns |= {v.name: v.column(part) for v, part in zip(self._varying, values, strict=True)}
        frame = Frame(list(columns), count, None, list(columns.values()).__getitem__)
        found = self._model.predict(
            frame, interval=interval, level=level, weights=weight, offset=self._offset
        )
        return np.asarray(found).T[1:] if interval else np.asarray(found)

    def typical_weight(self) -> float | None:
        """The mean weight, or None if a prediction needs none or can read it from these columns."""
        design = self._model.design
        if design.weights is None or not self._model.fit.factor.weighted:
            return None
        rule = design.sample.extras["weights"].expression
        known = {*self._held, *(variable.name for variable in self._varying)}
        if rule is not None and known.issuperset(self._dataset.columns_of([rule])):
            return None
        return float(design.weights[design.weights > 0].mean())
