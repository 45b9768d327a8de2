"""R's coefficient tables, ANOVA tables and data frames, as lines of text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from leapfit.report.layout import matrix
from leapfit.report.numbers import (
    STAR_LEGEND,
    Number,
    finite,
    format_column,
    format_p_values,
    round_all,
    stars,
    zap_small,
)

NumberColumns = Mapping[str, Sequence[Number]]


def coefficient_table(rows: Sequence[str], columns: NumberColumns, digits: int = 4) -> list[str]:
    """Four columns: estimates and standard errors, which share decimals, a statistic and its p-value."""
    estimates, errors, statistics, p_values = columns.values()
    both = [*estimates, *errors]
    smallest = min((abs(x) for x in finite(both) if x), default=1.0)
    decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    shared = format_column(round_all(both, decimals), digits)
    shared = ["NA" if x is None else text for x, text in zip(both, shared, strict=True)]
    cells = [shared[: len(rows)], shared[len(rows) :], _statistic_cells(statistics, digits)]
    return _with_p_values(rows, list(columns), cells, p_values, digits, "NA")


def anova_table(rows: Sequence[str], columns: NumberColumns, digits: int = 5) -> list[str]:
    """A table whose columns are formatted by their names, as R's "anova" tables are. None is left blank."""
    cells, p_values = [], None
    for name, values in columns.items():
        if name.startswith("Pr("):
            p_values = values
            continue
        if name in ("F", "F value", "Cp"):
            texts = _statistic_cells(values, digits)
        else:
            texts = format_column(zap_small(values, digits), digits)
        cells.append(["" if x is None else text for x, text in zip(values, texts, strict=True)])
    if p_values is None:
        return matrix(rows, list(columns), cells)
    return _with_p_values(rows, list(columns), cells, p_values, digits, "")


def number_table(rows: Sequence[str], columns: NumberColumns, digits: int = 7) -> list[str]:
    """A numeric matrix or data frame: each column is formatted on its own."""
    return matrix(rows, list(columns), [format_column(values, digits) for values in columns.values()])


def _statistic_cells(values: Sequence[Number], digits: int) -> list[str]:
    return format_column(round_all(values, digits - 1), digits)


def _with_p_values(
    rows: Sequence[str],
    header: list[str],
    cells: list[list[str]],
    p_values: Sequence[Number],
    digits: int,
    missing: str,
) -> list[str]:
    texts = format_p_values(p_values, digits - 1, missing)
    cells = [*cells, [text if p == p else "NaN" for p, text in zip(p_values, texts, strict=True)]]
    smallest = min(finite(p_values), default=1.0)
    if smallest >= 0.1:
        return matrix(rows, header, cells)
    width = len(stars(smallest).rstrip())
    codes = [stars(p)[:width] for p in p_values]
    return [*matrix(rows, [*header, ""], [*cells, codes]), "---", STAR_LEGEND]
