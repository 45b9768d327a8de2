"""A model's rows and columns as figures need them, and its predictions over a grid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis

from leapfit.arrays.solution import Interval
from leapfit.formula.clock import SECONDS_PER_DAY, to_clock
from leapfit.formula.reading import read_column
from leapfit.formula.syntax import Name
from leapfit.formula.values import (
    Floats,
)
from leapfit.model import FormulaFit, checked_model, grid
from leapfit.model.grid import counted, grid_columns, grid_frame
from leapfit.plot.canvas import LITERAL, wrapped

_MOST_TICKS = 25
_TICK_CHARACTERS = 40  # that fit side by side under a panel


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


class Variable(grid.Variable):
    """A variable that can be put on an axis."""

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
        self.used = grid_columns(design)
        self._offset = float(np.mean(design.sample.offset)) if offset and not offset.expression else None  # type: ignore[arg-type]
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
        frame = grid_frame(columns, count)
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
