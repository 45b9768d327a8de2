"""Long lists of models on one factor: every candidate, and the PRESS of many."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from leapfit import _core
from leapfit._arguments import as_count
from leapfit.arrays import inputs
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.subsets import Found, Subsets

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.term_rules import TermRules

MOST_LISTED = 1 << 22  # models
_MOST_FLAGS = 400_000_000  # models times columns
_PRESS_BATCH = 2e9  # operations between two chances for Ctrl-C
_PRESS_OVERHEAD = 40  # of a model, in columns
_LEAST_BATCH = 16  # models


def most_models(factor: RFactor) -> int:
    return min(MOST_LISTED, _MOST_FLAGS // max(factor.n_columns, 1))


def list_subsets(factor: RFactor, rules: TermRules, max_size: int | None) -> Subsets | None:
    """Every candidate from size 1, by size and then RSS, and with no coefficients. None if too many."""
    listing = _core.list_subsets(
        factor=factor.core,
        terms=rules.core_terms,
        max_size=rules.largest_size(None if max_size is None else as_count("max_size", max_size, 0)),
        most_models=most_models(factor),
    )
    if listing is None:
        return None
    order = Ranking(factor).order(listing.residual_norms, listing.ranks, listing.sizes, listing.errors)
    first = 0 if rules.forced_in else 1  # past the empty model
    return Subsets(factor, Found.of_listing(listing, order[first:]), n_offered=rules.n_offered)


def press_norms(
    rows: inputs.Rows, factor: RFactor, which: NDArray[np.bool], threads: int | None
) -> inputs.Floats:
    """The root of each model's PRESS, given its flags for the columns that are not aliased."""
    norms = np.empty(len(which))
    keys = np.packbits(which, axis=1).T[::-1]  # in this order, neighbours share their first columns
    order = np.lexsort(keys) if len(keys) else np.arange(len(which))
    batch = max(int(_PRESS_BATCH / (len(rows.y) * (factor.n_columns + _PRESS_OVERHEAD))), _LEAST_BATCH)
    for models in np.split(order, range(batch, len(order), batch)):
        norms[models] = _core.press_norms(
            x=rows.x,
            y=rows.y,
            weights=rows.weights,
            factor=factor.core,
            which=which[models],
            threads=thread_count(threads, len(rows.y) * which.size),
        )
    return norms
