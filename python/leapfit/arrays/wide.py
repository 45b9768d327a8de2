"""Searches among very many columns, or as many as rows: their routes, defaults and limits."""

from __future__ import annotations

import math
from graphlib import TopologicalSorter
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from leapfit.arrays.ranking import CriterionName, Ranking
from leapfit.arrays.unfactored import Unfactored

if TYPE_CHECKING:
    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.search_options import SearchOptions
    from leapfit.arrays.term_rules import TermRules

MOST_COLUMNS = 12_000  # for an exact search of a factor with no ridge, which holds matrices of this order
MOST_SQUARE = 1024  # columns, up to which the search's strong bounds use square matrices
MOST_RIDGE_COLUMNS = 2_000_000
MOST_GREEDY_RIDGE_COLUMNS = 4096  # for forward and backward selection, which add a row for each column
LARGEST_IN_PLACE = 50  # terms of a model, up to which more rows than columns are best searched in place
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


def size_limits(
    factor: RFactor | Unfactored, rules: TermRules, options: SearchOptions
) -> tuple[int, int | None]:
    """The largest size that a search looks at, and the same again if it is `size_cap`, or else None."""
    cap = None
    if options.criterion is not None and options.max_size is None:
        assert not isinstance(factor, Unfactored)
        cap = size_cap(factor, rules, options.nobs)
    return rules.largest_size(options.max_size if cap is None else cap), cap


def cap_note(cap: int) -> str:
    return (
        f"the best model is at the size cap of {cap}, which applies because all the columns could fit the "
        "rows exactly: a larger one may score better. Set max_size, or choose the size by cv_subsets"
    )


def is_searched_in_place(n_rows: int, n_columns: int, options: SearchOptions) -> bool:
    """Whether rows in memory are searched as they are, with no factor. `n_rows` have a positive weight."""
    if options.criterion is not None or options.method not in ("exhaustive", "swap"):
        return False
    if options.ridge or (options.method == "swap" and n_columns > MOST_COLUMNS):
        return n_columns > MOST_SQUARE
    return MOST_SQUARE < n_columns < n_rows and _has_small_models(options, LARGEST_IN_PLACE)


def _has_small_models(options: SearchOptions, largest: int) -> bool:
    return options.l0 is not None or (options.max_size is not None and options.max_size <= largest)


def refuse_too_many_columns(n_columns: int, options: SearchOptions, in_place: bool = False) -> None:
    def refuse_over(most: int, search: str, advice: str) -> None:
        if n_columns > most:
            raise ValueError(f"X has {n_columns:,} columns, and {search} takes {most:,} at most: {advice}")

    if not options.ridge:
        if options.method == "exhaustive" and not in_place:
            refuse_over(MOST_COLUMNS, "exact search with no ridge", 'set ridge, or use method="swap"')
        return
    if options.method in ("forward", "backward"):
        refuse_over(
            MOST_GREEDY_RIDGE_COLUMNS, f"{options.method} selection with a ridge", 'use method="swap"'
        )
    refuse_over(MOST_RIDGE_COLUMNS, "a search with a ridge", "leave some out")
    if not _has_small_models(options, MOST_SQUARE):
        advice = f"set l0, or a max_size of at most {MOST_SQUARE:,}"
        refuse_over(MOST_SQUARE, "a search of every size with a ridge", advice)


def is_endless(
    factor: RFactor | Unfactored, rules: TermRules, options: SearchOptions, most: float = MOST_SUBSETS
) -> bool:
    """Whether nothing limits an exact search of over `most` subsets of more columns than rows.

    Without a ridge no strong bound holds there, since the columns that are left can always fit the rows.
    """
    if options.ridge or isinstance(factor, Unfactored):
        return False
    if options.method != "exhaustive" or options.time_limit is not None or callable(options.progress):
        return False
    if len(rules.offered_columns) <= factor.nobs or 2 ** len(rules.free) <= most:
        return False
    max_size, _ = size_limits(factor, rules, options)
    free_size = min(max_size, factor.nobs - factor.intercept) - len(rules.forced_in)
    if options.l0:  # more terms than this cost more than all that there is to explain
        free_size = int(min(free_size, factor.solve([]).rss / options.l0))
    return _has_more_subsets(rules, free_size, most) and could_fit_exactly(factor, rules, factor.nobs)


def refuse_endless(factor: RFactor | Unfactored, rules: TermRules, options: SearchOptions) -> None:
    if is_endless(factor, rules, options):
        raise ValueError(
            f"an exact search of {len(rules.offered_columns):,} columns on {factor.nobs:,} rows has over "
            f"{MOST_SUBSETS:.0e} subsets and would not end: set a small max_size, a ridge, a time_limit, "
            'or method="swap"'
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
