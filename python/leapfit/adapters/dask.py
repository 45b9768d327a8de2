"""Fits of Dask arrays and data frames. Each block becomes a factor where it lies, and only factors travel.

Rows are paired by position, in the task that factorizes them. A shuffle, which is also behind `merge`,
`set_index` and `sort_values`, orders its rows anew each time that it runs. So arguments pair only if they
come from the same run of it, or if their labels prove that they do. A persisted frame no longer shows how
it was made, so two of them may be two such runs.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple

import dask.array
import numpy as np
from dask.base import compute
from dask.delayed import Delayed, delayed

from leapfit.arrays import containers, inputs, labels
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count

_SHUFFLE = re.compile(r"(\w+shuffle|hashjoinp2p)-")  # how the keys of a shuffle's outputs start


class _Settings(NamedTuple):
    intercept: bool
    tol: float | None
    threads: int


class _Argument(NamedTuple):
    """X, y or the weights as blocks of whole rows."""

    blocks: list[Any]  # delayed, or one in memory
    lengths: tuple[int, ...] | None  # of the blocks, if known without a pass over them
    shuffles: frozenset[str] | None  # that order the rows; None if all rows are alike, so any order will do
    persisted: frozenset[str] | None = None  # the frames that it is made from; None if it is no Dask frame
    is_indexed: bool = False  # Dask knows each block's range of labels, which a merge or reset_index undoes

    @property
    def may_be_renumbered(self) -> bool:
        return bool(self.shuffles or (self.persisted and not self.is_indexed))


@dataclass
class _Rows:
    """Consecutive rows of one argument."""

    values: Any
    numbered: bool  # the labels, if any, only count the rows of their block or of the whole argument
    renumbered: bool  # they start anew in each block, as after a merge, and so may identify no row


class _NotAlike(Exception):
    """The arguments' blocks cannot be paired as they stand."""


def factor_of(
    X: Any, y: Any, weights: Any, intercept: bool, tol: float | None, threads: int | None
) -> RFactor:
    """Compute the factor of the rows on Dask's current scheduler.

    X is a Dask array or data frame; `y` and `weights` may also be in memory. `threads` is for each task, and
    is 1 by default, since Dask runs tasks side by side.
    """
    intercept = inputs.as_flag("intercept", intercept)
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


def computed(name: str, item: Any) -> Any:
    """A collection in memory, for a function that pairs its rows with those of other arguments."""
    _refuse_shuffled(name, item)
    return item.compute()


def _refuse_shuffled(name: str, item: Any) -> None:
    if _shuffles(_blocks(item)):
        raise ValueError(
            f"{name} comes from a Dask shuffle, merge or sort, whose rows come in a new order each time: "
            "compute() the whole frame once, and pass its columns"
        )


def check_pairing(given: dict[str, Any]) -> None:
    """Check the row labels of arguments that are `computed` apart, by the rules of `factor_of`."""
    frames = {name: x for name, x in given.items() if labels.is_pandas(x) or hasattr(x, "known_divisions")}
    if len(frames) < 2:
        return
    arguments, rows = {}, {}
    for name, item in frames.items():
        index = item.index.to_series()
        if containers.is_dask(item):
            _refuse_shuffled(name, item)
            argument = _as_argument(name, index)
        else:
            argument = _Argument([index], None, frozenset())
        blocks = compute(*argument.blocks)
        edges = [0, *accumulate(map(len, blocks))]
        parts = [
            _part(block, 0, len(block), offset, len(block), edges[-1], argument.may_be_renumbered)
            for block, offset in zip(blocks, edges, strict=False)
            if len(block)
        ]
        if parts:
            arguments[name], rows[name] = argument, _joined(parts)
    _check_labels(rows, _apart(arguments), "")


def _as_argument(name: str, item: Any) -> _Argument:
    is_lazy = containers.is_dask(item)
    values = item if is_lazy else inputs.as_real(name, item)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not shape {values.shape}")
    if not is_lazy:
        if (values == values[:1]).all():
            return _Argument([values], (len(values),), None)
        return _Argument([item if labels.is_pandas(item) else values], (len(values),), frozenset())
    lengths = None
    if isinstance(item, dask.array.Array):
        if item.ndim == 2 and item.numblocks[1] > 1:
            item = item.rechunk({1: -1})
        lengths = None if math.isnan(item.shape[0]) else tuple(item.chunks[0])
    blocks = _blocks(item)
    if isinstance(item, dask.array.Array):
        return _Argument(blocks, lengths, _shuffles(blocks))
    return _Argument(blocks, None, _shuffles(blocks), _persisted(item), item.known_divisions)


def _blocks(item: Any) -> list[Any]:
    # Optimizing the arguments apart would give each its own run of the work that they share.
    blocks = item.to_delayed(optimize_graph=False)
    return list(blocks.flat) if isinstance(blocks, np.ndarray) else list(blocks)


def _shuffles(blocks: list[Any]) -> frozenset[str]:
    names = {str(key[0]) for key in blocks[0].dask if isinstance(key, tuple)}
    return frozenset(filter(_SHUFFLE.match, names))


def _persisted(frame: Any) -> frozenset[str]:
    from dask.dataframe.dask_expr.io import FromGraph

    return frozenset(source._name for source in frame.expr.find_operations(FromGraph))


def _apart(arguments: dict[str, _Argument]) -> list[tuple[str, str]]:
    """The pairs of arguments whose labels must show that their rows are in one order."""
    return [(a, b) for a, b in combinations(arguments, 2) if _needs_labels(arguments[a], arguments[b])]


def _needs_labels(first: _Argument, second: _Argument) -> bool:
    """Whether the rows of two arguments may have been ordered by different runs of a shuffle."""
    if first.shuffles is None or second.shuffles is None:
        return False
    are_frames = first.persisted is not None and second.persisted is not None
    return first.shuffles != second.shuffles or (are_frames and first.persisted != second.persisted)


def _as_they_stand(arguments: dict[str, _Argument], settings: _Settings) -> list[Any]:
    """A task for each block, if the arguments look like parts of one frame. This saves counting the rows."""
    x = arguments["X"]
    for argument in arguments.values():
        if argument.lengths or len(argument.blocks) != len(x.blocks):
            raise _NotAlike
    if _apart(arguments):
        raise _NotAlike
    by_block = zip(*(argument.blocks for argument in arguments.values()), strict=True)
    return [delayed(_factorize_if_alike)(k, settings, *blocks) for k, blocks in enumerate(by_block)]


def _cut_like_x(arguments: dict[str, _Argument], settings: _Settings) -> list[Any]:
    """A task for each block of X, which gets the same rows of the other arguments."""
    [lengths] = compute(
        {name: item.lengths or list(map(delayed(len), item.blocks)) for name, item in arguments.items()}
    )
    edges = {name: [0, *accumulate(counts)] for name, counts in lengths.items()}
    for name, own in edges.items():
        if own[-1] != edges["X"][-1]:
            raise ValueError(f"X has {edges['X'][-1]} rows but {name} has {own[-1]}")
    apart = _apart(arguments)
    tasks = []
    for k, (start, stop) in enumerate(pairwise(edges["X"])):
        if start < stop:
            parts = {name: _parts(item, edges[name], start, stop) for name, item in arguments.items()}
            tasks.append(delayed(_factorize_parts)(k, settings, parts, apart))
    return tasks


def _parts(argument: _Argument, edges: list[int], start: int, stop: int) -> list[Any]:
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
            parts.append(delayed(_part)(blocks[k], *place))
        else:  # cut here, so that each task is sent only its own rows
            parts.append(delayed(_part(blocks[k], *place), traverse=False))
        start = end
    return parts


def _part(block: Any, start: int, stop: int, offset: int, length: int, total: int, shuffled: bool) -> _Rows:
    """Some rows of a block that has `length` of the `total` rows, after `offset` others."""
    if len(block) != length:
        raise ValueError(f"a Dask block has {len(block)} rows, where {length} were expected")
    if not labels.is_pandas(block):
        return _Rows(block[start:stop], numbered=True, renumbered=False)
    values, positions = block.iloc[start:stop], np.arange(start, stop)
    from_zero = np.array_equal(values.index, positions)
    numbered = from_zero or np.array_equal(values.index, offset + positions)
    # The first of several blocks counts from 0 under labels that run through them all, too.
    renumbered = shuffled and from_zero and (offset > 0 or length == total)
    return _Rows(values, numbered, renumbered)


def _joined(parts: list[_Rows]) -> _Rows:
    if len(parts) == 1:
        return parts[0]
    values = [part.values for part in parts]
    if labels.is_pandas(values[0]):
        import pandas as pd

        whole = pd.concat(values)
    else:
        whole = np.concatenate(values)
    return _Rows(whole, all(part.numbered for part in parts), any(part.renumbered for part in parts))


def _have_equal_labels(first: Any, second: Any) -> bool:
    """Whether two blocks' row labels agree, if both have any."""
    return not (labels.is_pandas(first) and labels.is_pandas(second)) or first.index.equals(second.index)


def _factorize_if_alike(block: int, settings: _Settings, x: Any, *others: Any) -> RFactor | None:
    if not all(len(other) == len(x) for other in others):
        raise _NotAlike
    if not all(_have_equal_labels(*pair) for pair in combinations((x, *others), 2)):
        raise _NotAlike
    return _factorize(block, settings, x, *others) if len(x) else None


def _factorize_parts(
    block: int, settings: _Settings, parts: dict[str, list[_Rows]], apart: list[tuple[str, str]]
) -> RFactor:
    rows = {name: _joined(own) for name, own in parts.items()}
    _check_labels(rows, apart, f" in block {block} of the rows")
    return _factorize(block, settings, *(own.values for own in rows.values()))


def _check_labels(rows: dict[str, _Rows], apart: list[tuple[str, str]], place: str) -> None:
    for name, other in apart:
        if not _labels_prove_pairing(rows[name], rows[other]):
            raise _unpaired(name, other)
    for (name, first), (other, second) in combinations(rows.items(), 2):
        if not (first.numbered and second.numbered) and not _have_equal_labels(first.values, second.values):
            raise ValueError(
                f"{name} and {other} have different row labels{place}: align them, or "
                "take both as columns of one Dask data frame"
            )


def _unpaired(name: str, other: str) -> ValueError:
    return ValueError(
        f"the rows of {name} and {other} cannot be paired: they are computed or persisted apart, so a Dask "
        "shuffle, merge or sort may give each its own order, and no row labels show that the orders agree. "
        "Take both as columns of one Dask data frame, and if you persist(), do so on that frame"
    )


def _labels_prove_pairing(first: _Rows, second: _Rows) -> bool:
    if not all(labels.is_pandas(rows.values) and not rows.renumbered for rows in (first, second)):
        return False
    return bool(first.values.index.is_unique and first.values.index.equals(second.values.index))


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
