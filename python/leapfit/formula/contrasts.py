"""How a factor's levels become columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leapfit.formula.limits import MAX_DEGREE
from leapfit.formula.operators import respelled
from leapfit.formula.polynomials import learn_polynomials
from leapfit.formula.reading import is_scalar, read_column
from leapfit.formula.values import Categorical, Contrast, ContrastMatrix, Floats, texts

CONTRASTS = ("treatment", "poly", "sum", "helmert")
_WITH_BASE = "treatment against "


def contrast_name(name: object) -> str:
    """One of `CONTRASTS`, from that word or from R's ``contr.sum`` and the like."""
    short = name.lower().removeprefix("contr.") if isinstance(name, str) else None
    if short is None or short not in CONTRASTS:
        raise ValueError(f"contrasts must be one of {', '.join(CONTRASTS)}, not {name!r}")
    return short


def read_contrast(variable: str, given: Any) -> Contrast:
    """The name of a factor's contrasts, or a matrix with a row for each level."""
    if isinstance(given, ContrastMatrix):
        return given
    if is_scalar(given):
        return contrast_name(given)
    try:
        return read_contrast_matrix(given)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the contrasts of {variable} cannot be used: {error}") from None


def read_contrast_matrix(given: Any) -> ContrastMatrix:
    """From an array, a frame or a dict of columns. pandas' default labels count as none."""
    if isinstance(given, Mapping):
        given = pd.DataFrame(dict(given))
    elif isinstance(given, pd.Series):
        given = given.to_frame()
    matrix = np.array(given, np.float64)
    if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("a vector or a matrix of finite numbers is needed")
    columns = np.ascontiguousarray(np.atleast_2d(matrix.T))
    names = list(getattr(given, "column_names", getattr(given, "columns", range(len(columns)))))
    if names == list(range(len(columns))):
        names = list(range(1, len(columns) + 1))
    if len(set(map(str, names))) < len(names):
        raise ValueError("two columns have the same name")
    levels = None
    if isinstance(given, pd.DataFrame) and not _is_default(given.index):
        levels = tuple(texts(read_column(given.index)))
        if len(set(levels)) < len(matrix):
            raise ValueError("a row label is missing or repeated")
    return ContrastMatrix(tuple(map(str, names)), columns, levels)


def _is_default(index: pd.Index[Any]) -> bool:
    return isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)


def at_levels(matrix: ContrastMatrix, levels: Sequence[str], *, sparse: bool = False) -> Floats:
    """The columns of a matrix, with an entry for each of these levels.

    A labelled matrix may have further levels. If it is `sparse` it may not, and a level that it lacks has 0.
    """
    count = matrix.columns.shape[1]
    shown = ", ".join(levels[:10]) + ", ..." * (len(levels) > 10)
    if matrix.levels is None:
        if count != len(levels):
            raise ValueError(f"the contrasts are for {count} levels, but there are {len(levels)}: {shown}")
        return matrix.columns
    labels = respelled(Categorical(np.arange(count), matrix.levels), levels).levels
    if sparse and (strays := set(labels).difference(levels)):
        raise ValueError(f"{min(strays)!r} is not among the levels: {shown}")
    if not sparse and (absent := set(levels).difference(labels)):
        raise ValueError(f"the contrasts have no entry for the level {min(absent)!r}")
    table = pd.DataFrame(matrix.columns, columns=labels).reindex(columns=list(levels), fill_value=0.0)
    return np.array(table, np.float64, order="C")


def treatment_against(base: str) -> str:
    """The name of the treatment contrasts whose reference is this level."""
    return _WITH_BASE + base


def contrast_columns(contrast: Contrast | None, levels: Sequence[str]) -> tuple[list[str], Floats]:
    """The suffix of each column's name, and a row per column of its value at each level.

    With no contrast, each level gets a column.
    """
    k = len(levels)
    if contrast is None:
        return list(levels), np.eye(k)
    if isinstance(contrast, ContrastMatrix):
        columns = at_levels(contrast, levels)
        if len(columns) >= k:
            raise ValueError(f"its {k} levels allow {k - 1} contrasts, and the matrix has {len(columns)}")
        return list(contrast.names), columns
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
