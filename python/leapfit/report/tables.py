"""R's coefficient tables, ANOVA tables and data frames, as lines of text."""

from __future__ import annotations

import math
from collections.abc import Sequence

from leapfit._rformat.numbers import (
    STAR_LEGEND,
    Number,
    NumberColumns,
    finite,
    format_column,
    format_p_values,
    round_all,
    stars,
    zap_small,
)
from leapfit.report.layout import matrix

Cells = dict[str, list[str]]  # by column


def coefficient_cells(columns: NumberColumns, digits: int) -> Cells:
    """Four columns: estimates and standard errors, which share decimals, a statistic and its p-value."""
    estimates, errors, statistics, p_values = columns.values()
    both = [*estimates, *errors]
    smallest = min((abs(x) for x in finite(both) if x), default=1.0)
    decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    shared = format_column(round_all(both, decimals), digits)
    shared = ["NA" if x is None else text for x, text in zip(both, shared, strict=True)]
    cells = [
        shared[: len(estimates)],
        shared[len(estimates) :],
        _statistic_cells(statistics, digits),
        _p_value_cells(p_values, digits, "NA"),
    ]
    return dict(zip(columns, cells, strict=True))


def coefficient_table(rows: Sequence[str], columns: NumberColumns, digits: int) -> list[str]:
    return _with_stars(rows, columns, coefficient_cells(columns, digits))


def anova_cells(columns: NumberColumns, digits: int) -> Cells:
    """Columns formatted by their names, as those of R's "anova" tables are. None is left blank."""
    cells = {}
    for name, values in columns.items():
        if name.startswith("Pr("):
            texts = _p_value_cells(values, digits, "")
        elif name in ("F", "F value", "Cp"):
            texts = _statistic_cells(values, digits)
        else:
            texts = format_column(zap_small(values, digits), digits)
        cells[name] = ["" if x is None else text for x, text in zip(values, texts, strict=True)]
    return cells


def anova_table(rows: Sequence[str], columns: NumberColumns, digits: int = 5) -> list[str]:
    return _with_stars(rows, columns, anova_cells(columns, digits))


def number_table(rows: Sequence[str], columns: NumberColumns, digits: int = 7) -> list[str]:
    """A numeric matrix or data frame: each column is formatted on its own."""
    return matrix(rows, list(columns), [format_column(values, digits) for values in columns.values()])


def _statistic_cells(values: Sequence[Number], digits: int) -> list[str]:
    return format_column(round_all(values, digits - 1), digits)


def _p_value_cells(p_values: Sequence[Number], digits: int, missing: str) -> list[str]:
    texts = format_p_values(p_values, digits - 1, missing)
    return [text if p == p else "NaN" for p, text in zip(p_values, texts, strict=True)]


def _with_stars(rows: Sequence[str], columns: NumberColumns, by_column: Cells) -> list[str]:
    """The table, with significance codes if it has a column of p-values and one of them earns a code."""
    header, cells = list(by_column), list(by_column.values())
    p_values = next((values for name, values in columns.items() if name.startswith("Pr(")), ())
    smallest = min(finite(p_values), default=1.0)
    if smallest >= 0.1:
        return matrix(rows, header, cells)
    width = len(stars(smallest).rstrip())
    codes = [stars(p)[:width] for p in p_values]
    return [*matrix(rows, [*header, ""], [*cells, codes]), "---", STAR_LEGEND]
