"""The text of a subset search on arrays. It needs neither pandas nor SciPy."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leapfit._rformat.numbers import format_column, format_number
from leapfit.arrays.wide import cap_note
from leapfit.report.layout import pad_left, visible, widest

if TYPE_CHECKING:
    from collections.abc import Sequence

    from leapfit.arrays.subsets import Subsets

_MOST_ROWS = 100


def subsets_text(found: Subsets, names: Sequence[str] | None) -> str:
    """A row per model, ending in its columns' names or positions, and then what was left unproved."""
    shown = slice(_MOST_ROWS)
    columns = {"size": list(map(str, found.size[shown])), "rss": format_column(found.rss[shown].tolist())}
    if _penalties(found):
        columns["objective"] = format_column(found.objective[shown].tolist())
    if not found.exact.all():
        columns["lower_bound"] = format_column(found.lower_bound[shown].tolist())
        columns["exact"] = ["yes" if exact else "no" for exact in found.exact[shown]]
    cells = [[name, *column] for name, column in columns.items()]
    padded = [[pad_left(cell, widest(column)) for cell in column] for column in cells]
    chosen = [
        " ".join(visible(names[j]) if names else str(j) for j in np.flatnonzero(row).tolist())
        for row in found.which[shown]
    ]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, ["columns", *chosen], strict=True)]
    if len(found) > _MOST_ROWS:
        lines.append(f"... and {len(found) - _MOST_ROWS:,} more")
    if _penalties(found):
        lines.append(f"The objective is the RSS plus the penalty of {_penalties(found)}.")
    if found.ridge:
        lines.append("The coefficients are shrunken, and rss is that of the shrunken fit.")
    return "\n".join([*lines, *search_notes(found)])


def _penalties(found: Subsets) -> str:
    """The keywords that make the objective differ from the RSS, or nothing."""
    given = {"ridge": found.ridge, "l0": found.l0}
    return " and ".join(f"{name}={value:g}" for name, value in given.items() if value)


def search_notes(found: Subsets) -> list[str]:
    """What a reader must know before trusting the best model."""
    capped = [f"Note: {cap_note(int(found.size[0]))}."] if found.at_cap else []
    return [*_unproved_lines(found), *capped]


def _unproved_lines(found: Subsets) -> list[str]:
    """A plain warning if any model is not proved best, with the size of the gap."""
    if found.exact.all():
        return []
    count = f"NOT PROVED BEST: {np.count_nonzero(~found.exact)} of these {len(found)} models."
    gap, value = float(found.gap.max()), "objective" if _penalties(found) else "RSS"
    if gap == 0:
        return [count, "Each is the best of its size, but a model of another size may be better."]
    if gap == np.inf:
        return [count, f"For some sizes, no floor on the {value} above 0 was proved."]
    return [
        count,
        f"Their {value} exceeds the least possible at their size by at most {format_number(100 * gap, 3)}%.",
    ]
