"""The tables of influence measures and of outliers, and the Box-Cox estimate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from leapfit._results import Decimals
from leapfit._rformat.code import wrap_code
from leapfit._rformat.names import syntactic
from leapfit._rformat.numbers import Number, format_column, format_number, nan_as_missing
from leapfit.inference.box_cox import BoxCox
from leapfit.inference.diagnostics import InfluenceMeasures, OutlierTest
from leapfit.report.layout import matrix, visible
from leapfit.report.view import View

_MAX_PRINTED_CELLS = 99_999  # R's option max.print
_POWER_DIGITS = 4


class InfluenceMeasuresView(View[InfluenceMeasures]):
    digits = 3

    def _marks(self, rows: int) -> list[str]:
        return ["*" if flag else " " for flag in self.result.is_influential.iloc[:rows].any(axis=1)]

    def above(self) -> list[str]:
        return ["Influence measures of", f"\t {' '.join(wrap_code(self.result.call))} :", ""]

    def lines(self) -> list[str]:
        shown = self.result.measures.iloc[: _MAX_PRINTED_CELLS // (self.result.measures.shape[1] + 1)]
        cells = [format_column(column.tolist(), self.digits) for _, column in shown.items()]
        header = [*syntactic(list(shown.columns)), "inf"]
        lines = matrix([str(row) for row in shown.index], header, [*cells, self._marks(len(shown))])
        if omitted := len(self.result.measures) - len(shown):
            lines.append(f" [ omitted {omitted} rows; all are in .table ]")
        return [*self.above(), *lines]

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return super().formatted(table, decimals).assign(inf=self._marks(len(table)))


class OutlierTestView(View[OutlierTest]):
    def above(self) -> list[str]:
        if self.result.significant:
            return []
        cutoff = format_number(self.result.cutoff)
        return [f"No Studentized residuals with Bonferroni p < {cutoff}", "Largest |rstudent|:"]

    def lines(self) -> list[str]:
        table = self.result.outliers
        names = list(map(str, table.columns))
        cells = [self.column_cells(name, nan_as_missing(table[name].tolist())) for name in names]
        return [*self.above(), *matrix([str(row) for row in table.index], names, cells)]

    def column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name != "rstudent":  # p-values, which car rounds to five digits
            values = [x and float(f"{x:.4e}") for x in values]
        return format_column(values)

    def footer(self) -> Mapping[str, str]:
        return dict.fromkeys(self.above()[:1], "")


class BoxCoxView(View[BoxCox]):
    def above(self) -> list[str]:
        return ["", "\tBox-Cox transformation", "", f"data:  {visible(self.result.formula)}"]

    def below(self) -> list[str]:
        return [f"{label}: {value}" for label, value in self.footer().items()]

    def footer(self) -> Mapping[str, str]:
        found = self.result
        limits = " to ".join(format_number(limit, _POWER_DIGITS) for limit in found.conf_int)
        return {
            "estimate of lambda": format_number(found.estimate, _POWER_DIGITS),
            f"{format_number(100 * found.conf_level)} percent confidence interval": limits,
        }

    def lines(self) -> list[str]:
        return [*self.above(), *self.below(), ""]
