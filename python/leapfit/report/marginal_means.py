"""Marginal means and their comparisons, printed as emmeans and TukeyHSD print them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from leapfit._results import Decimals
from leapfit._rformat.code import wrap_code
from leapfit._rformat.names import syntactic
from leapfit._rformat.numbers import (
    Number,
    format_column,
    format_fixed,
    format_number,
    nan_as_missing,
    round_all,
)
from leapfit.inference.marginal_means import Contrasts, Estimates, MarginalMeans
from leapfit.inference.multiplicity import interval_adjustment
from leapfit.inference.tukey import COLUMNS, TukeyComparisons
from leapfit.report.layout import matrix, pad_left, pad_right, visible, widest
from leapfit.report.view import View

E = TypeVar("E", bound=Estimates)

_LEAST_DIGITS = 3
_MOST_DIGITS = 7
_INTERVAL_DIGITS = 1.51  # that an interval's width gets, beyond those that its ends share
_SMALLEST_P = 1e-4
_TUKEY_DECIMALS = 7  # of a p-value


class EstimatesView(View[E]):
    @cached_property
    def _digits(self) -> int:
        """Enough to tell the ends of each interval of two standard errors apart."""
        with np.errstate(all="ignore"):
            margin = 2 * self.result.std_err
            ratios = (np.abs(self.result.estimate) + margin) / (2 * margin)
        largest = ratios[np.isfinite(ratios)].max(initial=1)
        return min(max(_LEAST_DIGITS, round(_INTERVAL_DIGITS + math.log10(largest))), _MOST_DIGITS)

    def column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name == "p.value":
            return ["<0.0001" if p is not None and p < _SMALLEST_P else format_fixed(p, 4) for p in values]
        if name == "t.ratio":
            return [format_fixed(t, 3) for t in values]
        if name == "df":
            return format_column(round_all(values, 2))
        if name == "SE":
            values = [x and float(f"{x:.2e}") for x in values]
        return format_column(values, self._digits)

    def _label_cells(self, values: Sequence[float]) -> list[str]:
        """With the digits of the estimates, unless two settings would then look the same."""
        cells = format_column(values, self._digits)
        return cells if len(set(cells)) == len(set(values)) else format_column(values, 15)

    def _texts(self, table: pd.DataFrame) -> list[list[str]]:
        """The labels of the table's rows, by column."""
        labels = table.iloc[:, : self.result.labels.shape[1]]
        return [
            self._label_cells(column.tolist()) if column.dtype.kind == "f" else column.tolist()
            for _, column in labels.items()
        ]

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        labels = [[text.strip() for text in column] for column in self._texts(table)]
        cells = super().formatted(table.iloc[:, len(labels) :], decimals)
        for j, column in enumerate(labels):
            cells.insert(j, table.columns[j], column)
        return cells.set_index(table.columns[0])

    def lines(self) -> list[str]:
        result, table = self.result, self.result.table
        n_labels = result.labels.shape[1]
        n_own = n_labels - result.n_by
        names = [visible(str(name)) for name in table.columns]
        labels = [list(map(visible, column)) for column in self._texts(table)]
        numbers = [self.column_cells(name, nan_as_missing(table[name].tolist())) for name in names[n_labels:]]
        numbers[0] = ["nonEst" if text.strip() == "NA" else text for text in numbers[0]]
        columns = [
            _aligned(names[j], cells, is_text=table.dtypes.iloc[j].kind != "f")
            for j, cells in enumerate([*labels, *numbers])
            if not n_own <= j < n_labels
        ]
        header, *rows = (" " + " ".join(row) for row in zip(*columns, strict=True))
        lines = []
        for group in result._groups():
            if result.n_by:
                settings = (f"{names[j]} = {labels[j][group.start]}" for j in range(n_own, n_labels))
                lines.append(", ".join(settings) + ":")
            lines += [header, *rows[group], ""]
        return [*lines, *(visible(note) + " " for note in self.notes())]

    def notes(self) -> list[str]:
        level = self.result.level
        return [*self.result.notes, *([f"Confidence level used: {format_number(level)}"] if level else [])]


class MeansView(EstimatesView[MarginalMeans]):
    pass


class ContrastsView(EstimatesView[Contrasts]):
    def notes(self) -> list[str]:
        result = self.result
        if result.adjust == "none" or all(group.stop - group.start == 1 for group in result._groups()):
            return super().notes()
        size, *others = set(result._family_sizes())
        title, method, things = "P value", result.adjust, "tests"
        if result.level is not None:
            title, method, things = "Conf-level", interval_adjustment(method), "estimates"
        if method == "tukey":
            family = "varying family sizes" if others else f"comparing a family of {size} estimates"
        else:
            family = f"varying numbers of {things}" if others else f"{size} {things}"
        return [*super().notes(), f"{title} adjustment: {method} method for {family}"]


def _aligned(name: str, cells: Sequence[str], *, is_text: bool) -> list[str]:
    column = [name, *cells]
    width = widest(column)
    return [pad_right(text, width) if is_text else pad_left(text, width) for text in column]


class TukeyView(View[TukeyComparisons]):
    def above(self) -> list[str]:
        return [
            "  Tukey multiple comparisons of means",
            f"    {format_number(100 * self.result.level, 2)}% family-wise confidence level",
            "",
            "Fit: " + " ".join(wrap_code(f"aov(formula = {self.result.formula}, data = data)")),
            "",
        ]

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def cells(self, names: Sequence[str], columns: Sequence[Sequence[Number]]) -> Iterable[list[str]]:
        *limits, p_values = columns
        return [*map(format_column, limits), format_column(round_all(p_values, _TUKEY_DECIMALS))]

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        cells = super().formatted(table, decimals)
        return cells.reset_index(1, names=["", "pair"]) if table.index.nlevels > 1 else cells

    def lines(self) -> list[str]:
        lines = self.above()
        for term, (names, rows) in self.result.terms.items():
            cells = self.cells(COLUMNS, [nan_as_missing(column) for column in rows.T.tolist()])
            heading = visible(term) if syntactic([term]) == [term] else f"`{visible(term)}`"
            lines += [f"${heading}", *matrix(names, COLUMNS, list(cells)), ""]
        return [*lines, *map(visible, self.notes())]
