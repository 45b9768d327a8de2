"""Searches among as many columns as rows, or more: their defaults, and those that are refused."""

from __future__ import annotations

import math
from graphlib import TopologicalSorter
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from leapfit.arrays.ranking import CriterionName, Ranking

if TYPE_CHECKING:
    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.search_options import SearchOptions
    from leapfit.arrays.term_rules import TermRules

MOST_COLUMNS = 12_000  # for an exact search, which holds matrices of this order
MOST_SUBSETS = 1e13  # without a strong bound, about as many as some minutes can rule out
_LEAST_ROWS_PER_COLUMN = 2  # where log p is less


def could_fit_exactly(factor: RFactor, rules: TermRules, nobs: float | None = None) -> bool:
    """Whether the offered columns are as many as the observations, and together leave no residual."""
    columns = rules.offered_columns
    if len(columns) + factor.intercept < (nobs or factor.nobs):
        return False
    perfect_norm = Ranking(factor).perfect_norm
    enough = columns[: 2 * factor.nobs]  # nearly always, and far quicker to fit than thousands
    attempts = [enough] if len(enough) == len(columns) else [enough, columns]
    return any(factor.solve(some.tolist())._residual_norm <= perfect_norm for some in attempts)


def default_criterion(factor: RFactor, rules: TermRules, nobs: float | None = None) -> CriterionName:
    """BIC, unless it would run to a perfect fit."""
    return "ebic" if could_fit_exactly(factor, rules, nobs) else "bic"


def size_cap(factor: RFactor, rules: TermRules, nobs: float | None = None) -> int | None:
    """The most terms that a criterion looks at when it is given no `max_size`, or None for all of them.

    It allows for about n / log p free columns. With more, even EBIC runs to the largest size.
    """
    if not could_fit_exactly(factor, rules, nobs) or not len(rules.free):
        return None
    widths = rules.widths[rules.free]
    rows = (nobs or factor.nobs) - int(rules.widths[list(rules.forced_in)].sum())
    columns = rows / max(math.log(widths.sum()), _LEAST_ROWS_PER_COLUMN)
    leave_a_residual = np.cumsum(np.sort(widths)[::-1]) + factor.intercept < rows
    free = max(min(int(columns / widths.mean()), int(leave_a_residual.sum())), 1)
    return len(rules.forced_in) + free if free < len(widths) else None


def size_limits(factor: RFactor, rules: TermRules, options: SearchOptions) -> tuple[int, int | None]:
    """The largest size that a search looks at, and the same again if it is `size_cap`, or else None."""
    takes_cap = options.criterion is not None and options.max_size is None
    cap = size_cap(factor, rules, options.nobs) if takes_cap else None
    return rules.largest_size(options.max_size if cap is None else cap), cap


def cap_note(cap: int) -> str:
    return (
        f"the best model is at the size cap of {cap}, which applies because all the columns could fit the "
        "rows exactly: a larger one may score better. Set max_size, or choose the size by cv_subsets"
    )


def refuse_too_many_columns(n_columns: int, method: str) -> None:
    if n_columns > MOST_COLUMNS and method == "exhaustive":
        raise ValueError(
            f'X has {n_columns:,} columns, and exact search takes {MOST_COLUMNS:,} at most: use method="swap"'
        )


def is_endless(factor: RFactor, rules: TermRules, options: SearchOptions, most: float = MOST_SUBSETS) -> bool:
    """Whether nothing limits an exact search of over `most` subsets of more columns than rows.

    No strong bound holds there, since the columns that are left can always fit the rows.
    """
    if options.method != "exhaustive" or options.time_limit is not None or callable(options.progress):
        return False
    if len(rules.offered_columns) <= factor.nobs or 2 ** len(rules.free) <= most:
        return False
    max_size, _ = size_limits(factor, rules, options)
    free_size = min(max_size, factor.nobs - factor.intercept) - len(rules.forced_in)
    return _has_more_subsets(rules, free_size, most) and could_fit_exactly(factor, rules, factor.nobs)


def refuse_endless(factor: RFactor, rules: TermRules, options: SearchOptions) -> None:
    if is_endless(factor, rules, options):
        raise ValueError(
            f"an exact search of {len(rules.offered_columns):,} columns on {factor.nobs:,} rows has over "
            f"{MOST_SUBSETS:.0e} subsets and would not end: set a small max_size, a time_limit, or "
            'method="swap"'
        )


def _has_more_subsets(rules: TermRules, size: int, most: float) -> bool:
    """Whether the rules surely allow over `most` subsets of up to `size` free terms.

    Take the needed terms in an order that puts needs first. Once the first j are in, any of the other terms
    whose needs are among those j may join, in any combination.
    """
    free = set(rules.free.tolist())
    needed = {other for others in rules.needs.values() for other in others} & free
    order = [term for term in TopologicalSorter(rules.needs).static_order() if term in needed]
    position = {term: j for j, term in enumerate(order, 1)} | dict.fromkeys(rules.forced_in, 0)
    never = len(order) + 1
    ready_at = [
        max((position.get(other, never) for other in rules.needs.get(term, ())), default=0) for term in free
    ]
    ready = np.cumsum(np.bincount(ready_at, minlength=never)).tolist()
    return any(_binomial_sum_exceeds(ready[j] - j, size - j, most) for j in range(min(size, len(order)) + 1))


def _binomial_sum_exceeds(count: int, size: int, most: float) -> bool:
    return any(total > most for total in accumulate(math.comb(count, k) for k in range(min(size, count) + 1)))
