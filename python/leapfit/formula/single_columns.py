"""`column`, which takes one column of a factor or a matrix. See `functions` for the conventions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from leapfit.formula.contrasts import at_levels, contrast_columns, contrast_name, read_contrast_matrix
from leapfit.formula.factors import with_levels
from leapfit.formula.functions import Memory, single_text
from leapfit.formula.limits import MAX_COLUMNS
from leapfit.formula.syntax import Call, Node, String
from leapfit.formula.values import Numbers, Value, as_factor, logical_factor, texts

_MOST_NAMES_LISTED = 10


def column(
    x: Value, name: Value, *, contrast: Value | None = None, levels: Value | None = None, memory: Memory
) -> Value:
    """The column whose coefficient's name ends in `name`. With no `contrast`, a level's indicator.

    `contrast` is the name of the contrasts, or the column's own value at each level.
    """
    suffix = single_text(name, "name")
    if isinstance(x, Numbers) and x.names:
        return Numbers(x.values[:, _position(suffix, x.names)].copy())
    factor = logical_factor(x) if isinstance(x, Numbers) and x.kind == "logical" else as_factor(x)
    if levels is None:
        factor = with_levels(factor, memory.setdefault("levels", factor.levels))
    else:
        factor = factor.recoded(list(dict.fromkeys(texts(levels))))
    if contrast is None:
        by_level = np.arange(len(factor.levels)) == _position(suffix, factor.levels)
    elif isinstance(contrast, Numbers):
        by_level = at_levels(read_contrast_matrix(contrast.values), factor.levels)[0]
    elif 2 <= len(factor.levels) <= MAX_COLUMNS:
        suffixes, table = contrast_columns(contrast_name(single_text(contrast, "contrast")), factor.levels)
        by_level = table[_position(suffix, suffixes)]
    else:
        raise ValueError(f"a contrast takes 2 to {MAX_COLUMNS:,} levels, not {len(factor.levels):,}")
    return Numbers(np.append(by_level, np.nan).take(factor.codes))


def _position(suffix: str, suffixes: Sequence[str]) -> int:
    if suffix not in suffixes:
        listed = ", ".join(map(repr, suffixes[:_MOST_NAMES_LISTED]))
        raise ValueError(f"there is no column {suffix!r} among {listed}")
    return suffixes.index(suffix)


def coefficient_label(node: Node) -> str:
    """A variable's text, except that a single column has the name that it has in its whole variable."""
    if isinstance(node, Call) and node.function == "column" and node.keywords[:2] == (None, None):
        whole, name = node.children[:2]
        if isinstance(name, String):
            return whole.text + name.value
    return node.text
