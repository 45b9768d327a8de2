"""The tables of influence measures and of outliers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from leapfit._rformat.code import wrap_code
from leapfit._rformat.names import abbreviate, syntactic
from leapfit._rformat.numbers import Number, format_column, format_number, nan_as_missing
from leapfit.report.layout import matrix
from leapfit.report.results import Decimals, Result

if TYPE_CHECKING:
    import pandas as pd

_MAX_PRINTED_CELLS = 99_999  # R's option max.print


def influence_columns(coefficients: Sequence[str]) -> list[str]:
    """R's names for the columns of the influence table."""
    short = abbreviate(["1_" if name == "(Intercept)" else name for name in coefficients])
    return [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]


@dataclass(repr=False, eq=False)
class InfluenceMeasures(Result):
    """The influence of each row.

    Attributes
    ----------
    table : DataFrame
        DFBETAS for each coefficient, then DFFITS, the covariance ratio, Cook's distance and the hat value.
    is_influential : DataFrame of bool
        Which cells of `table` pass R's thresholds.
    """

    call: str
    measures: pd.DataFrame
    is_influential: pd.DataFrame

    _stored_as = "influence"
    _digits = 3

    @property
    def influential(self) -> pd.DataFrame:
        """The rows of `table` that any measure flags."""
        return self.measures[self.is_influential.any(axis=1).to_numpy()]

    def _marks(self, rows: int) -> list[str]:
        return ["*" if flag else " " for flag in self.is_influential.iloc[:rows].any(axis=1)]

    def _above(self) -> list[str]:
        return ["Influence measures of", f"\t {' '.join(wrap_code(self.call))} :", ""]

    def _lines(self) -> list[str]:
        shown = self.measures.iloc[: _MAX_PRINTED_CELLS // (self.measures.shape[1] + 1)]
        cells = [format_column(column.tolist(), self._digits) for _, column in shown.items()]
        header = [*syntactic(list(shown.columns)), "inf"]
        lines = matrix([str(row) for row in shown.index], header, [*cells, self._marks(len(shown))])
        if omitted := len(self.measures) - len(shown):
            lines.append(f" [ omitted {omitted} rows; all are in .table ]")
        return [*self._above(), *lines]

    def _frame(self) -> pd.DataFrame:
        return self.measures

    def _formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return super()._formatted(table, decimals).assign(inf=self._marks(len(table)))


@dataclass(repr=False, eq=False)
class OutlierTest(Result):
    """The outliers in `table`, or the most extreme row if none is `significant`."""

    outliers: pd.DataFrame
    significant: bool
    cutoff: float

    _stored_as = "outliers"

    def _above(self) -> list[str]:
        if self.significant:
            return []
        cutoff = format_number(self.cutoff)
        return [f"No Studentized residuals with Bonferroni p < {cutoff}", "Largest |rstudent|:"]

    def _lines(self) -> list[str]:
        names = list(map(str, self.outliers.columns))
        cells = [self._column_cells(name, nan_as_missing(self.outliers[name].tolist())) for name in names]
        return [*self._above(), *matrix([str(row) for row in self.outliers.index], names, cells)]

    def _column_cells(self, name: str, values: Sequence[Number]) -> list[str]:
        if name != "rstudent":  # p-values, which car rounds to five digits
            values = [x and float(f"{x:.4e}") for x in values]
        return format_column(values)

    def _footer(self) -> Mapping[str, str]:
        return dict.fromkeys(self._above()[:1], "")

    def _frame(self) -> pd.DataFrame:
        return self.outliers
