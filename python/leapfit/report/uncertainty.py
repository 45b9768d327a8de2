"""The text of the results that say how sure a choice of model is."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leapfit._rformat.numbers import format_number
from leapfit.report.layout import matrix
from leapfit.report.view import R, View

if TYPE_CHECKING:
    pass

_CRITERIA = {"aicc": "AICc", "cp": "Cp", "adj_r_squared": "adjusted R-squared"}


class _FramedView(View[R]):
    """A table of numbers, with some lines above and below it."""

    digits = 4

    def lines(self) -> list[str]:
        cells = self.result.formatted()
        columns = [cells[name].tolist() for name in cells]
        table = matrix(list(map(str, cells.index)), list(cells), columns) if len(cells) else ["(no slopes)"]
        return [*self.above(), "", *table, "", *self.below()]


class SelectiveInferenceView(_FramedView["SelectiveInference"]):
    def above(self) -> list[str]:
        return [f"Inference that allows for the choice of the best subset by {_name(self.result.criterion)}"]

    def below(self) -> list[str]:
        level, sigma = format_number(100 * self.result.level, 7), format_number(self.result.sigma, 4)
        lines = [f"Intervals have a level of {level}%. Sigma is taken to be {sigma}."]
        if np.isinf(self.result.values).any():
            lines.append("An infinite end means that another model all but ties with this one.")
        return lines


def _name(criterion: str | float) -> str:
    if isinstance(criterion, str):
        return _CRITERIA.get(criterion, criterion.upper())
    return f"a penalty of {criterion:g}"
