"""A classical test, printed as R prints an "htest"."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from leapfit._rformat.numbers import Number, format_column, format_number, format_p_values
from leapfit.report.layout import named_vector, visible
from leapfit.report.view import View
from leapfit.stats.hypothesis_test import HypothesisTest

_STATISTIC_DIGITS = 5
_LINE_WIDTH = 71  # where R wraps the line of statistics
_RELATION = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


class HypothesisTestView(View[HypothesisTest]):
    def column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name in self.result._statistics():
            return format_column(values, _STATISTIC_DIGITS)
        return super().column_cells(name, values)

    def above(self) -> list[str]:
        data = " and ".join(map(visible, self.result.data_names))
        return ["", f"\t{self.result.method}", "", f"data:  {data}"]

    def below(self) -> list[str]:
        if self.result.null_name is None:
            return []
        relation, value = _RELATION[self.result.alternative], format_number(self.result.null_value)
        return [f"alternative hypothesis: true {self.result.null_name} is {relation} {value}"]

    def lines(self) -> list[str]:
        [p] = format_p_values([self.result.p_value], 4)
        parts = [
            f"{name} = {format_number(value, _STATISTIC_DIGITS)}"
            for name, value in self.result._statistics().items()
        ]
        parts.append(f"p-value {p}" if p.startswith("<") else f"p-value = {p}")
        lines = [
            *self.above(),
            *textwrap.wrap(", ".join(parts), _LINE_WIDTH, break_on_hyphens=False),
            *self.below(),
        ]
        if self.result.conf_int is not None:
            lines.append(f"{format_number(100 * self.result.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_column(self.result.conf_int)))
        if self.result.estimates:
            lines.append("sample estimates:")
            lines += named_vector(
                list(self.result.estimates), format_column(list(self.result.estimates.values()))
            )
        return [*lines, ""]
