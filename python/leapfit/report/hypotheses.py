"""A classical test, printed as R prints an "htest"."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from leapfit._rformat.numbers import Number, format_column, format_number, format_p_values
from leapfit.report.layout import named_vector, visible
from leapfit.report.results import Result, number_frame

if TYPE_CHECKING:
    import pandas as pd

_STATISTIC_DIGITS = 5
_RELATION = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


@dataclass(repr=False, eq=False, kw_only=True)
class HypothesisTest(Result):
    """The outcome of a test.

    Attributes
    ----------
    statistic, p_value : float
    df : float or None
    estimate : float, pair of floats (two means) or None
    conf_int : (lower, upper) or None
    """

    method: str
    data_names: Sequence[str]
    statistic_name: str
    statistic: float
    p_value: float
    df: float | None = None
    estimates: Mapping[str, float] = field(default_factory=dict)
    conf_int: tuple[float, float] | None = None
    conf_level: float = 0.95
    alternative: str = "two.sided"
    null_name: str | None = None
    null_value: float = 0.0

    _stored_as = "test"

    @property
    def estimate(self) -> float | tuple[float, ...] | None:
        values = tuple(self.estimates.values())
        return values[0] if len(values) == 1 else values or None

    def _statistics(self) -> dict[str, float]:
        return {self.statistic_name: self.statistic} | ({} if self.df is None else {"df": self.df})

    def _column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name in self._statistics():
            return format_column(values, _STATISTIC_DIGITS)
        return super()._column_cells(name, values)

    def _above(self) -> list[str]:
        return ["", f"\t{self.method}", "", "data:  " + " and ".join(map(visible, self.data_names))]

    def _below(self) -> list[str]:
        if self.null_name is None:
            return []
        relation, value = _RELATION[self.alternative], format_number(self.null_value)
        return [f"alternative hypothesis: true {self.null_name} is {relation} {value}"]

    def _lines(self) -> list[str]:
        [p] = format_p_values([self.p_value], 4)
        parts = [
            f"{name} = {format_number(value, _STATISTIC_DIGITS)}"
            for name, value in self._statistics().items()
        ]
        parts.append(f"p-value {p}" if p.startswith("<") else f"p-value = {p}")
        lines = [*self._above(), *textwrap.wrap(", ".join(parts), 71, break_on_hyphens=False), *self._below()]
        if self.conf_int is not None:
            lines.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_column(self.conf_int)))
        if self.estimates:
            lines.append("sample estimates:")
            lines += named_vector(list(self.estimates), format_column(list(self.estimates.values())))
        return [*lines, ""]

    def _frame(self) -> pd.DataFrame:
        numbers = {**self._statistics(), "p-value": self.p_value, **self.estimates}
        if self.conf_int is not None:
            percent = format_number(100 * self.conf_level)
            numbers |= {f"lower {percent}%": self.conf_int[0], f"upper {percent}%": self.conf_int[1]}
        return number_frame([""], {name: [value] for name, value in numbers.items()})
