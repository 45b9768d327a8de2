"""The values that each column takes in the reference grid of marginal means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leapfit.formula import Design
from leapfit.formula.conforming import conformed
from leapfit.formula.reading import is_scalar, read_column
from leapfit.formula.syntax import Call, Name, Node
from leapfit.formula.values import (
    MOMENTS,
    Categorical,
    Floats,
    Numbers,
    Positions,
    Value,
    number_labels,
    texts,
)
from leapfit.model.grid import Variable, counted, grid_columns
from leapfit.model.model import FormulaFit

_SAME_LEVELS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C")  # as their column has


@dataclass(eq=False)
class GridAxis:
    """The settings of a column, or of a factor that the formula computes.

    Attributes
    ----------
    settings : Value
    labels : list of str
    codes, observed : ndarray or None
        For levels, the number of each setting, and of each fitted row's level: NaN if the row does not count.
    """

    settings: Value
    labels: list[str]
    codes: Floats | None = None
    observed: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def shown(self) -> Any:
        """The settings as a table has them: plain numbers as numbers, and all else as text."""
        if isinstance(self.settings, Numbers) and self.settings.kind not in ("logical", *MOMENTS):
            return np.array(self.labels, np.float64)
        return np.array(self.labels, object)

    def take(self, positions: Positions) -> GridAxis:
        codes = None if self.codes is None else self.codes[positions]
        labels = [self.labels[i] for i in positions]
        return replace(self, settings=self.settings.take(positions), labels=labels, codes=codes)


def axis_name(design: Design, given: object) -> str:
    """A column's own name or a factor's label, however the user spaced or quoted it.

    A factor such as ``factor(x)`` stands for its column if other variables read that too.
    """
    name, frame = str(given), design.sample.dataset.frame
    if name in frame:
        return name
    for label, node in design.formula.predictors.items():
        if label == name or label.replace(" ", "") == name.replace(" ", "").replace("'", '"'):
            if isinstance(node, Call) and node.function in _SAME_LEVELS:
                inner = node.children[0]
                return inner.name if isinstance(inner, Name) and _readers(design)[inner.name] > 1 else label
            return node.name if isinstance(node, Name) else label
    return name


def _readers(design: Design) -> Counter[str]:
    """How many of the formula's variables read each column."""
    nodes: list[Node] = [*design.formula.predictors.values(), *design.formula.offsets]
    return Counter(column for node in nodes for column in design.sample.dataset.columns_of([node]))


def grid_axes(model: FormulaFit, named: Collection[str], at: Mapping[str, Any]) -> dict[str, GridAxis]:
    """An axis for each column that a prediction reads, or in place of its columns for a computed factor."""
    design = model.design
    factor_of = _computed_factors(design, named)
    names = list(dict.fromkeys(factor_of.get(column, column) for column in grid_columns(design)))
    for name in named:
        if name not in names and name in design.factors:
            raise ValueError(f"{name} cannot vary apart from its columns: give values for those with at=")
        if name not in names:
            listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
            raise ValueError(f"{name!r} is not a column that the model uses; those are: {listed or 'none'}")
    return {name: _given_axis(model, name, at[name]) if name in at else _axis(model, name) for name in names}


def _computed_factors(design: Design, named: Collection[str]) -> dict[str, str]:
    """By column, the factors such as ``cut(x, 3)`` that are set to each of their own levels.

    That needs columns which nothing else reads. A condition such as ``x > 0`` follows its column, as in R,
    unless it is named itself.
    """
    dataset, formula = design.sample.dataset, design.formula
    readers = _readers(design)
    factor_of: dict[str, str] = {}
    for label in design.factors:
        node = formula.predictors[label]
        columns = dataset.columns_of([node])
        is_free = all(readers[column] == 1 and column not in named for column in columns)
        is_wanted = label in named or isinstance(dataset.value(node), Categorical)
        if not isinstance(node, Name) and is_free and is_wanted:
            factor_of |= dict.fromkeys(columns, label)
    return factor_of


def _axis(model: FormulaFit, name: str) -> GridAxis:
    """Every level, or both values of a column that has only two, or else the mean."""
    sample = model.design.sample
    column = sample.dataset.frame.column(name) if name in sample.dataset.frame else None
    if isinstance(column, Numbers) and column.values.ndim > 1:
        rows = sample.positions if sample.weights is None else sample.positions[sample.weights > 0]
        return GridAxis(replace(column, values=column.values[rows].mean(axis=0, keepdims=True)), ["nan"])
    variable = Variable(model, name)
    present = variable.present
    if variable.levels:
        codes = np.flatnonzero(np.bincount(present.astype(np.intp))).astype(np.float64)
        labels = [variable.levels[int(code)] for code in codes]
        return GridAxis(variable.column(codes), labels, codes, counted(model, variable.values))
    low, high = present.min(), present.max()
    if low < high and ((present == low) | (present == high)).all():
        assert isinstance(column, Numbers)
        both = _numbers_axis(replace(column, values=np.array([low, high])))
        return replace(both, codes=np.array([low, high]), observed=counted(model, variable.values))
    return _numbers_axis(variable.column(np.array([present.mean()])))


def _numbers_axis(settings: Value) -> GridAxis:
    assert isinstance(settings, Numbers)
    return GridAxis(settings, number_labels(settings.values, settings.kind, settings.zone))


def _given_axis(model: FormulaFit, name: str, given: Any) -> GridAxis:
    usual = _axis(model, name)
    try:
        settings = conformed(read_column([given] if is_scalar(given) else given), usual.settings)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"at[{name!r}] cannot be used: {error}") from None
    if not len(settings) or settings.missing().any():
        raise ValueError(f"at[{name!r}] must have one or more values, and none that is missing")
    labels = texts(settings)
    if len(set(labels)) < len(labels):
        raise ValueError(f"at[{name!r}] has a value twice")
    position = {label: i for i, label in enumerate(usual.labels)}
    strays = [label for label in labels if label not in position]
    if not strays and usual.codes is not None:
        return usual.take(np.array([position[label] for label in labels]))
    if isinstance(settings, Categorical):
        raise ValueError(f"at[{name!r}] has {strays[0]!r}, but the levels are {', '.join(usual.labels[:20])}")
    return _numbers_axis(settings)
