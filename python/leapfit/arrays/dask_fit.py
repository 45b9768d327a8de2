"""Fits of Dask collections. Each block becomes a factor where it lies, and only factors travel."""

# mypy: allow-untyped-calls

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

from dask.base import compute
from dask.delayed import Delayed, delayed

from leapfit._arguments import as_flag
from leapfit.arrays import containers, inputs, labels
from leapfit.arrays.dask_blocks import (
    Argument,
    RowRun,
    check_labels,
    have_equal_labels,
    joined,
    lazy_argument,
    pairs_needing_labels,
    row_run,
)
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count


class _Settings(NamedTuple):
    intercept: bool
    tol: float | None
    threads: int


class _NotAlike(Exception):
    """The arguments' blocks cannot be paired as they stand."""


def factor_of(
    X: Any, y: Any, weights: Any, intercept: bool, tol: float | None, threads: int | None
) -> RFactor:
    """Compute the factor of the rows on Dask's current scheduler.

    X is a Dask array or data frame; `y` and `weights` may also be in memory. `threads` is for each task, and
    is 1 by default, since Dask runs tasks side by side.
    """
    intercept = as_flag("intercept", intercept)
    settings = _Settings(
        intercept, None if tol is None else inputs.checked_tol(tol), thread_count(threads, 0)
    )
    given = {"X": X, "y": y} | ({} if weights is None else {"weights": weights})
    arguments = {name: _as_argument(name, item) for name, item in given.items()}
    try:
        factor = _reduce(_as_they_stand(arguments, settings))
    except _NotAlike:
        factor = _reduce(_cut_like_x(arguments, settings))
    if factor is None:
        raise ValueError("X has no rows")
    if factor.nobs == 0:
        raise ValueError("weights are all zero")
    return factor


def _as_argument(name: str, item: Any) -> Argument:
    is_lazy = containers.is_dask(item)
    values = item if is_lazy else inputs.as_real(name, item)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not shape {values.shape}")
    if is_lazy:
        return lazy_argument(item)
    if (values == values[:1]).all():
        return Argument([values], (len(values),), None)
    return Argument([item if labels.is_pandas(item) else values], (len(values),), frozenset())


def _as_they_stand(arguments: dict[str, Argument], settings: _Settings) -> list[Any]:
    """A task for each block, if the arguments look like parts of one frame. This saves counting the rows."""
    x = arguments["X"]
    for argument in arguments.values():
        if argument.lengths or len(argument.blocks) != len(x.blocks):
            raise _NotAlike
    if pairs_needing_labels(arguments):
        raise _NotAlike
    by_block = zip(*(argument.blocks for argument in arguments.values()), strict=True)
    return [delayed(_factorize_if_alike)(k, settings, *blocks) for k, blocks in enumerate(by_block)]


def _cut_like_x(arguments: dict[str, Argument], settings: _Settings) -> list[Any]:
    """A task for each block of X, which gets the same rows of the other arguments."""
    [lengths] = compute(
        {name: item.lengths or list(map(delayed(len), item.blocks)) for name, item in arguments.items()}
    )
    edges = {name: [0, *accumulate(counts)] for name, counts in lengths.items()}
    for name, own in edges.items():
        if own[-1] != edges["X"][-1]:
            raise ValueError(f"X has {edges['X'][-1]} rows but {name} has {own[-1]}")
    apart = pairs_needing_labels(arguments)
    tasks = []
    for k, (start, stop) in enumerate(pairwise(edges["X"])):
        if start < stop:
            parts = {name: _parts(item, edges[name], start, stop) for name, item in arguments.items()}
            tasks.append(delayed(_factorize_parts)(k, settings, parts, apart))
    return tasks


def _parts(argument: Argument, edges: list[int], start: int, stop: int) -> list[Any]:
    """The rows from `start` to `stop`, as a delayed part of each block that has some."""
    blocks, parts = argument.blocks, []
    while start < stop:
        k = bisect_right(edges, start) - 1
        first, end = edges[k], min(stop, edges[k + 1])
        place = (
            start - first,
            end - first,
            first,
            edges[k + 1] - first,
            edges[-1],
            argument.may_be_renumbered,
        )
        if isinstance(blocks[k], Delayed):
            parts.append(delayed(row_run)(blocks[k], *place))
        else:  # cut here, so that each task is sent only its own rows
            parts.append(delayed(row_run(blocks[k], *place), traverse=False))
        start = end
    return parts


def _factorize_if_alike(block: int, settings: _Settings, x: Any, *others: Any) -> RFactor | None:
    if not all(len(other) == len(x) for other in others):
        raise _NotAlike
    if not all(have_equal_labels(*pair) for pair in combinations((x, *others), 2)):
        raise _NotAlike
    return _factorize(block, settings, x, *others) if len(x) else None


def _factorize_parts(
    block: int, settings: _Settings, parts: dict[str, list[RowRun]], apart: list[tuple[str, str]]
) -> RFactor:
    rows = {name: joined(own) for name, own in parts.items()}
    check_labels(rows, apart, f" in block {block} of the rows")
    return _factorize(block, settings, *(own.values for own in rows.values()))


def _factorize(block: int, settings: _Settings, x: Any, y: Any, weights: Any = None) -> RFactor:
    intercept, tol, threads = settings
    try:
        # As arrays, because the labels have been checked, by a rule that knows of blocks.
        weights = None if weights is None else inputs.as_real("weights", weights)
        rows = inputs.as_rows(x, inputs.as_real("y", y), weights)
        inputs.as_intercept(intercept, rows.x)
        return RFactor.of(rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), threads)
    except ValueError as error:
        raise ValueError(f"in block {block} of the rows, {error}") from None


def _reduce(parts: list[Any]) -> RFactor | None:
    while len(parts) > 1:  # pairwise, which keeps rounding error low, and in an order that is fixed
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [delayed(_merge)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    factor: RFactor | None = parts[0].compute() if parts else None
    return factor


def _merge(first: RFactor | None, second: RFactor | None) -> RFactor | None:
    return first.merge(second) if first and second else first or second
