"""Families of comparisons among means: their names, and their weights with a row for each."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from leapfit._arguments import one_of
from leapfit.formula.contrasts import at_levels, read_contrast_matrix
from leapfit.formula.values import Positions

MAX_COMPARISONS = 1_000_000
DEFAULT_ADJUSTMENT = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "trt.vs.ctrl": "holm",
    "consec": "holm",
    "eff": "fdr",
}
_OPERATOR = re.compile(r"[-+*/]")


class Family(NamedTuple):
    names: list[str]
    weights: Any  # a sparse matrix, with a column for each mean


def check_pair_count(sizes: Sequence[int]) -> None:
    """Refuse all pairs within groups of so many means, if they are too many."""
    if (count := sum(math.comb(size, 2) for size in sizes)) > MAX_COMPARISONS:
        raise ValueError(f"there would be {count:,} pairs of means, and the limit is {MAX_COMPARISONS:,}")


def differences(first: Positions, second: Positions, n_means: int) -> Any:
    count = len(first)
    entries = np.tile([1.0, -1.0], count), np.c_[first, second].ravel(), 2 * np.arange(count + 1)
    return csr_array(entries, shape=(count, n_means))


def named_family(method: str, means: Sequence[str], ref: int) -> Family:
    """One of emmeans' families. `means` are their names, and `ref` is the control's position."""
    one_of("method", method, DEFAULT_ADJUSTMENT)
    count = len(means)
    means = [f"({name})" if _OPERATOR.search(name) else name for name in means]
    if method == "eff":
        check_pair_count([count])
        return Family([f"{name} effect" for name in means], csr_array(np.eye(count) - 1 / count))
    if method == "pairwise":
        first, second = np.triu_indices(count, 1)
    elif method == "revpairwise":
        first, second = np.tril_indices(count, -1)
    elif method == "consec":
        first, second = np.arange(1, count), np.arange(count - 1)
    else:
        first, second = np.delete(np.arange(count), ref), np.full(count - 1, ref)
    names = [f"{means[i]} - {means[j]}" for i, j in zip(first.tolist(), second.tolist(), strict=True)]
    return Family(names, differences(first, second, count))


def own_family(given: Any, levels: Sequence[str]) -> Family:
    """The user's contrasts: by name, or the columns of a frame, or the rows of an array."""
    if isinstance(given, pd.DataFrame):
        given = dict(given.items())
    elif isinstance(given, pd.Series):
        given = {"1" if given.name is None else given.name: given}
    elif not isinstance(given, Mapping):
        given = dict(enumerate(given if np.array(given, object).ndim == 2 else [given], 1))
    if not given:
        raise ValueError("method has no contrast")
    rows = [_own_row(str(name), weights, levels) for name, weights in given.items()]
    return Family(list(map(str, given)), csr_array(np.array(rows)))


def _own_row(name: str, weights: Any, levels: Sequence[str]) -> Any:
    """A weight for each mean in turn, or a mapping from level to weight in which absent levels have 0."""
    try:
        if isinstance(weights, Mapping):
            weights = pd.Series(list(weights.values()), pd.Index(list(weights), dtype=object))
        matrix = read_contrast_matrix(weights)
        if len(matrix.columns) > 1:
            raise ValueError("one number is needed for each mean")
        return at_levels(matrix, levels, sparse=True)[0]
    except (TypeError, ValueError) as error:
        raise ValueError(f"the contrast {name!r} cannot be used: {error}") from None
