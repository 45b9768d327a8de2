"""The short text of a fit on arrays. It needs neither pandas nor SciPy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit._rformat.numbers import format_number, nan_as_missing
from leapfit.report.tables import number_table

if TYPE_CHECKING:
    from leapfit.arrays.ridge_solution import RidgeSolution
    from leapfit.arrays.solution import Solution

_MOST_ROWS = 20


def solution_text(solution: Solution, names: list[str] | None) -> str:
    """The size of the problem, then a row per coefficient or, with several responses, per response."""
    width = len(solution.aliased)
    title = f"{type(solution).__name__} of {_count(solution.nobs, 'row')}, {_count(width, 'coefficient')}"
    if solution.rank < width:
        title += f" ({width - solution.rank} aliased)"
    if solution.coef.ndim > 1:
        count = len(solution.coef)
        rows = [f"y{j}" for j in range(count)]
        table = _first_rows(rows, {"sigma": solution.sigma, "r_squared": solution.r_squared})
        return "\n".join([f"{title}, {_count(count, 'response')}", *table])
    rows = _coefficient_names(width, solution.intercept, names)
    columns = {"coef": solution.coef, "std_err": solution.std_err, "t_values": solution.t_values}
    sigma, r_squared = format_number(solution.sigma, 4), format_number(solution.r_squared, 4)
    last = f"sigma {sigma} on {solution.df_residual} degrees of freedom, r_squared {r_squared}"
    return "\n".join([title, *_first_rows(rows, columns), last])


def ridge_solution_text(fit: RidgeSolution) -> str:
    width = len(fit.coef)
    title = f"RidgeSolution of {_count(width, 'coefficient')}, shrunken by ridge={fit.ridge:g}"
    table = _first_rows(_coefficient_names(width, fit.intercept, fit.names), {"coef": fit.coef})
    return "\n".join([title, *table, f"rss {format_number(fit.rss, 4)}"])


def _coefficient_names(width: int, intercept: bool, names: list[str] | None) -> list[str]:
    return ["(Intercept)"] * intercept + (names or [f"x{j}" for j in range(width - intercept)])


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _first_rows(rows: list[str], columns: dict[str, Any]) -> list[str]:
    shown = {name: nan_as_missing(np.asarray(x)[:_MOST_ROWS].tolist()) for name, x in columns.items()}
    lines = number_table(rows[:_MOST_ROWS], shown, 4) if rows else []
    return lines if len(rows) <= _MOST_ROWS else [*lines, f"... and {len(rows) - _MOST_ROWS:,} more"]
