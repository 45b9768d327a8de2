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
        if self.result.statistic_name == "DW":  # lmtest words it its own way
            relation = relation.removesuffix(" equal to")
        return [f"alternative hypothesis: true {self.result.null_name} is {relation} {value}"]

    def lines(self) -> list[str]:
        test = self.result
        lines = [*self.above(), *self._statistic_lines(), *self.below()]
        if test.conf_int is not None:
            lines.append(f"{format_number(100 * test.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_column(test.conf_int)))
        if test.estimates:
            lines.append("sample estimates:")
            lines += named_vector(list(test.estimates), format_column(list(test.estimates.values())))
        return [*lines, ""]

    def _statistic_lines(self) -> list[str]:
        statistics = self.result._statistics()
        parts = [f"{name} = {format_number(value, _STATISTIC_DIGITS)}" for name, value in statistics.items()]
        [p] = format_p_values([self.result.p_value], 4)
        parts.append(f"p-value {p}" if p.startswith("<") else f"p-value = {p}")
        return textwrap.wrap(", ".join(parts), _LINE_WIDTH, break_on_hyphens=False)
