"""The text of the results that say how sure a choice of model is."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from textwrap import wrap
from typing import Any

import numpy as np

from leapfit._rformat.numbers import format_fixed, format_number
from leapfit.inference.anova_table import missing_rows_note
from leapfit.report.layout import WIDTH, matrix, visible
from leapfit.report.view import R, View
from leapfit.selection.averaging import SubsetAverage
from leapfit.selection.selective import SelectiveInference

_TOP_MODELS = 5  # that are printed
_CRITERIA = {"aicc": "AICc", "cp": "Cp", "adj_r_squared": "adjusted R-squared"}


class _FramedView(View[R]):
    """A table of numbers, with some lines above and below it."""

    digits = 4

    def lines(self) -> list[str]:
        cells = self.result.formatted()
        columns = [cells[name].tolist() for name in cells]
        table = (
            matrix(list(map(str, cells.index)), list(cells.columns), columns)
            if len(cells)
            else ["(no slopes)"]
        )
        return [*self.above(), "", *table, "", *self.below()]


class SelectiveInferenceView(_FramedView[SelectiveInference]):
    def above(self) -> list[str]:
        return [f"Inference that allows for the choice of the best subset by {_name(self.result.criterion)}"]

    def below(self) -> list[str]:
        level, sigma = format_number(100 * self.result.level, 7), format_number(self.result.sigma, 4)
        lines = [f"Intervals have a level of {level}%. Sigma is taken to be {sigma}."]
        if np.isinf(self.result.values).any():
            lines.append("An infinite end means that another model all but ties with this one.")
        return lines


class SubsetAverageView(_FramedView[SubsetAverage]):
    column_decimals = {"inclusion": 4, "inclusion_std_err": 4}  # noqa: RUF012

    def above(self) -> list[str]:
        averaged = self.result._averaged
        weights = _name(averaged.criterion) if averaged.g is None else f"Zellner's g = {averaged.g:g}"
        prior = "beta-binomial" if isinstance(averaged.prior, str) else f"{averaged.prior:g} for each term"
        return [f"Average over subsets, weighted by {weights}. Prior: {prior}"]

    def below(self) -> list[str]:
        result, top = self.result, self.result.top[:_TOP_MODELS]
        mean_size = format_fixed(float(result._averaged.inclusion.sum()), 2)
        lines = ["Heaviest models:"]
        for weight, terms in zip(top["weight"], top["terms"], strict=True):
            lines += _listed(f"  {format_fixed(weight, 4)}  ", terms)
        lines += [*_listed("Median model: ", result.median), f"Mean size: {mean_size}", self._accuracy()]
        return [*lines, *self.notes(), *(f"({note})" for note in missing_rows_note(result._missing_rows()))]

    def notes(self) -> list[str]:
        return [] if self.result.finished else [f"STOPPED EARLY. {self._accuracy()}"]

    def _accuracy(self) -> str:
        result, models = self.result, f"{self.result._averaged.models:,}"
        if result.method == "sample":
            return f"Sampled: {models} draws, with a largest R-hat of {format_fixed(result.r_hat, 3)}."
        if result.error == 0:
            return f"Exact: the sum of {models} models."
        return f"Exact but for at most {_rounded_up(result.error)} of the weight: the sum of {models} models."


def _name(criterion: str | float) -> str:
    if isinstance(criterion, str):
        return _CRITERIA.get(criterion, criterion.upper())
    return f"a penalty of {criterion:g}"


def _listed(start: str, terms: Iterable[Any]) -> list[str]:
    text = " ".join(visible(str(term)) for term in terms) or "(none)"
    indents: dict[str, Any] = {"initial_indent": start, "subsequent_indent": " " * len(start)}
    return wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False, **indents)


def _rounded_up(ceiling: float) -> str:
    """To two digits, and still a ceiling."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(float(ceiling)))):.2g}"
