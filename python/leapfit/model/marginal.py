"""Rows of the model matrix, averaged over the reference grid.

A term's average depends only on the columns that it reads, so each term is evaluated on the grid of those
alone. The whole grid, which is the product of all the levels, is never built.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from leapfit.arrays.columns import Columns
from leapfit.formula import Term
from leapfit.formula.coding import term_block
from leapfit.formula.dataset import checked_functions
from leapfit.formula.sample import vector
from leapfit.formula.split import splits_of
from leapfit.formula.syntax import Node
from leapfit.formula.values import Floats, Numbers, Positions, Value
from leapfit.model.grid import grid_frame
from leapfit.model.grid_axes import GridAxis, grid_axes
from leapfit.model.model import FormulaFit

Cells = dict[str, Positions]  # by axis, each cell's position among its settings

MAX_CELLS = 1_000_000  # of the means, or of one term
MAX_ENTRIES = 100_000_000  # cells times coefficients
_ROUNDING = 64 * np.finfo(np.float64).eps


def weighted_sums(weights: Any, rows: Floats) -> Floats:
    """``weights @ rows``, exactly 0 where it cancels, since rounding could seem to use an aliased column."""
    sums: Floats = weights @ rows
    sums[np.abs(sums) <= _ROUNDING * (abs(weights) @ np.abs(rows))] = 0
    return sums


class ReferenceGrid:
    """The cells of some axes, each averaged with equal weights over the settings of the other axes.

    Attributes
    ----------
    axes : dict of str to GridAxis
    cells : dict of str to ndarray
        The cells of `names`, then of what those are nested in, then of `by`. The first varies fastest.
    """

    def __init__(
        self,
        model: FormulaFit,
        names: Sequence[str],
        by: Sequence[str],
        at: Mapping[str, Any],
        functions: Mapping[str, Any] | None,
    ) -> None:
        self._design = model._source.design()
        self._dataset = self._design.sample.dataset
        if splits_of(self._dataset):
            raise ValueError(
                "the model holds single columns of a term: for its means, fit lm(model.formula, data)"
            )
        self._functions = checked_functions(functions)
        self._named = [*names, *by, *at]
        self.axes = grid_axes(model, self._named, at)
        # Nesting matters only if some cells are empty, and then some columns are aliased.
        self._parents = self._nesting() if model.fit.aliased.any() else {}
        outer = [name for name in self._with_parents([*names, *by]) if name not in (*names, *by)]
        self._kept = [*names, *outer, *by]
        cells, weights = self._crossed(self._kept, len(self._design.names))
        self.n_cells = len(weights)
        order = np.argsort(self._keys(cells, self._kept, self.n_cells))
        self.cells = {name: cells[name][order] for name in self._kept}

    def averaged_over(self) -> list[str]:
        """The columns behind the axes that have several settings and are not kept."""
        predictors = self._design.formula.predictors
        names = [name for name, axis in self.axes.items() if len(axis) > 1 and name not in self._kept]
        return [
            column
            for name in names
            for column in (
                [name] if name in self._dataset.frame else self._dataset.columns_of([predictors[name]])
            )
        ]

    def rows(self) -> Floats:
        """For each cell, the weight of each coefficient in its mean."""
        design = self._design
        blocks = [np.ones((self.n_cells, int(design.intercept)))]
        for term, full, own in zip(design.terms, design.full_factors, design.term_columns, strict=True):
            blocks.append(self._average(term.parts, len(own), partial(self._term_columns, term, full)))
        return np.hstack(blocks)

    def offsets(self) -> Floats:
        """Each cell's offset. As in R, `lm`'s argument is at its mean, unless one of its columns is named."""
        sample, nodes = self._design.sample, list(self._design.formula.offsets)
        total = np.zeros(self.n_cells)
        if sample.offset is not None:
            rule = sample.extras["offset"].expression
            if rule and any(name in self._named for name in rule.names()):
                nodes.append(rule)
            else:
                total += np.mean(
                    sample.offset if sample.weights is None else sample.offset[sample.weights > 0]
                )
        for node in nodes:
            total += self._average([node], 1, _offset_column)[:, 0]
        return total

    def _term_columns(self, term: Term, full: frozenset[str], values: Mapping[str, Value]) -> Floats:
        coded = {node.text: self._design.coded_as_fitted(node, values[node.text]) for node in term.parts}
        return Columns(list(term_block(term, full, coded).columns), len(coded[term.parts[0].text])).dense()

    def _average(
        self, nodes: Sequence[Node], width: int, columns_of: Callable[[Mapping[str, Value]], Floats]
    ) -> Floats:
        """For each cell, the mean of some columns that are made from these variables."""
        from scipy.sparse import csr_array

        names = self._with_parents(name for node in nodes for name in self._axes_of(node))
        cells, weights = self._crossed(names, width)
        count = len(weights)
        settings = {name: self.axes[name].settings.take(cells[name]) for name in names}
        columns = columns_of({node.text: self._value(node, settings, count) for node in nodes})
        kept = [name for name in names if name in self._kept]
        keys, groups = np.unique(self._keys(cells, kept, count), return_inverse=True)
        if len(keys) < count:
            columns = weighted_sums(csr_array((weights, (groups, np.arange(count)))), columns)
        else:
            columns = columns[np.argsort(groups)]
        return columns[np.searchsorted(keys, self._keys(self.cells, kept, self.n_cells))]

    def _is_axis(self, node: Node) -> bool:
        return node.text in self.axes and node.text not in self._dataset.frame

    def _axes_of(self, node: Node) -> list[str]:
        return [node.text] if self._is_axis(node) else self._dataset.columns_of([node])

    def _value(self, node: Node, settings: Mapping[str, Value], count: int) -> Value:
        if self._is_axis(node):
            return settings[node.text]
        value = self._dataset.new_value(node, grid_frame(settings, count), self._functions)
        if value.missing().any() or (isinstance(value, Numbers) and np.isinf(value.values).any()):
            raise ValueError(f"{node.text} is missing or infinite on the grid: choose other values with at=")
        return value

    def _keys(self, cells: Cells, names: Sequence[str], count: int) -> Positions:
        """A number for each cell, in the order in which the first of these axes varies fastest."""
        keys = np.zeros(count, np.intp)
        for name in reversed(names):
            keys = keys * len(self.axes[name]) + cells[name]
        return keys

    def _crossed(self, names: Collection[str], width: int) -> tuple[Cells, Floats]:
        """The combinations of settings, and the weight of each among those that agree on the kept axes."""
        cells: Cells = {}
        weights = np.ones(1)
        for name in sorted(names, key=lambda name: len(self._with_parents([name]))):
            size = len(self.axes[name])
            _check_size(names, len(weights) * size, MAX_CELLS, "cells")
            source, own = np.divmod(np.arange(len(weights) * size), size)
            cells = {other: positions[source] for other, positions in cells.items()} | {name: own}
            if name in self._parents:
                occurs = self._occur(cells, [name, *self._parents[name]])
                cells, source = (
                    {other: positions[occurs] for other, positions in cells.items()},
                    source[occurs],
                )
            counts = np.bincount(source, minlength=len(weights))
            if not len(source) or (name not in self._kept and not counts.all()):
                raise ValueError(
                    f"at leaves no level of {name} in a level of {', '.join(self._parents[name])}"
                )
            weights = weights[source] if name in self._kept else weights[source] / counts[source]
        _check_size(names, len(weights) * width, MAX_ENTRIES, "entries")
        return cells, weights

    def _occur(self, cells: Cells, names: Sequence[str]) -> Any:
        """Which cells have a combination of these axes that is in the data."""
        axes: list[Any] = [self.axes[name] for name in names]
        wanted = [axis.codes[cells[name]] for name, axis in zip(names, axes, strict=True)]
        observed = pd.DataFrame(dict(enumerate(axis.observed for axis in axes))).drop_duplicates()
        return pd.MultiIndex.from_arrays(wanted).isin(pd.MultiIndex.from_frame(observed))

    def _with_parents(self, names: Iterable[str]) -> list[str]:
        found = list(dict.fromkeys(names))
        for name in found:  # it grows, and so reaches the parents' parents
            found += [parent for parent in self._parents.get(name, ()) if parent not in found]
        return found

    def _nesting(self) -> dict[str, list[str]]:
        """The factors that each is nested in: by the data, as classes are in schools, or as in ``a/b``."""
        terms = [{name for node in term.parts for name in self._axes_of(node)} for term in self._design.terms]
        terms_of = {
            name: {i for i, term in enumerate(terms) if name in term}
            for name, axis in self.axes.items()
            if axis.observed is not None
        }
        parents: dict[str, list[str]] = {}
        for inner, outer in permutations(filter(terms_of.get, terms_of), 2):
            by_formula = terms_of[inner] < terms_of[outer] and not _subdivides(
                self.axes[outer], self.axes[inner]
            )
            if by_formula or _subdivides(self.axes[inner], self.axes[outer]):
                parents.setdefault(inner, []).append(outer)
        return parents


def _subdivides(inner: GridAxis, outer: GridAxis) -> bool:
    """Whether each level of one is within a level of the other, which has fewer."""
    assert inner.observed is not None and outer.observed is not None
    counts = ~np.isnan(inner.observed + outer.observed)
    codes, levels = pd.factorize(inner.observed[counts])
    outer_codes = outer.observed[counts]
    home = np.empty(len(levels))
    home[codes] = outer_codes
    return len(np.unique(home)) < len(levels) and np.array_equal(home[codes], outer_codes)


def _offset_column(values: Mapping[str, Value]) -> Floats:
    [(label, value)] = values.items()
    return vector(value, label)[:, None]


def _check_size(names: Collection[str], count: int, limit: int, what: str) -> None:
    if count > limit:
        listed = ", ".join(list(names)[:10]) + ", ..." * (len(names) > 10)
        raise ValueError(
            f"the grid of {listed} would have {count:,} {what} or more, and the limit is {limit:,}: "
            "choose fewer values with at="
        )
