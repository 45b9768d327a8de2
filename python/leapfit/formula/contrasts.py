"""How a factor's levels become columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from leapfit.formula.limits import MAX_DEGREE
from leapfit.formula.polynomials import learn_polynomials
from leapfit.formula.values import Floats

CONTRASTS = ("treatment", "poly", "sum", "helmert")
_WITH_BASE = "treatment against "


def contrast_name(name: object) -> str:
    """One of `CONTRASTS`, from that word or from R's ``contr.sum`` and the like."""
    short = name.lower().removeprefix("contr.") if isinstance(name, str) else None
    if short is None or short not in CONTRASTS:
        raise ValueError(f"contrasts must be one of {', '.join(CONTRASTS)}, not {name!r}")
    return short


def treatment_against(base: str) -> str:
    """The name of the treatment contrasts whose reference is this level."""
    return _WITH_BASE + base


def contrast_columns(contrast: str | None, levels: Sequence[str]) -> tuple[list[str], Floats]:
    """The suffix of each column's name, and a row per column of its value at each level.

    With no contrast, each level gets a column.
    """
    k = len(levels)
    if contrast is None:
        return list(levels), np.eye(k)
    if contrast == "treatment":
        return list(levels[1:]), np.eye(k - 1, k, 1)
    if contrast.startswith(_WITH_BASE):
        base = contrast.removeprefix(_WITH_BASE)
        if base not in levels:
            raise ValueError(f"its base, {base!r}, is in none of the fitted rows")
        return [level for level in levels if level != base], np.delete(np.eye(k), levels.index(base), axis=0)
    if contrast == "poly":
        if k - 1 > MAX_DEGREE:
            raise ValueError(f"polynomial contrasts take at most {MAX_DEGREE + 1} levels, not {k}")
        suffixes = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, k))]
        table = learn_polynomials(np.arange(k, dtype=np.float64), k - 1)[1]
        table[np.abs(table) < 1e-15] = 0  # or an interaction could fit a column of rounding error
        return suffixes[: k - 1], table
    if contrast == "sum":
        table = np.eye(k - 1, k)
        table[:, -1] = -1
    else:
        table = np.eye(k - 1, k, 1) * np.arange(k) - np.tri(k - 1, k)
    return [str(j) for j in range(1, k)], table
