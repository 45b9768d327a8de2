"""The blocks of Dask arrays and data frames, and whether the rows of two of them can be paired.

Rows are paired by position, in the task that factorizes them. A shuffle, which is also behind `merge`,
`set_index` and `sort_values`, orders its rows anew each time that it runs. So arguments pair only if they
come from the same run of it, or if their labels prove that they do. A persisted frame no longer shows how
it was made, so two of them may be two such runs.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from itertools import accumulate, combinations
from typing import Any, NamedTuple

import dask.array
import numpy as np
import pandas as pd
from dask.base import compute

_SHUFFLE = re.compile(r"(\w+shuffle|hashjoinp2p)-")  # how the keys of a shuffle's outputs start


class Argument(NamedTuple):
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
class RowRun:
    """Consecutive rows of one argument."""

    values: Any
    numbered: bool  # the labels, if any, only count the rows of their block or of the whole argument
    renumbered: bool  # they start anew in each block, as after a merge, and so may identify no row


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
    frames = {name: x for name, x in given.items() if _is_pandas(x) or hasattr(x, "known_divisions")}
    if len(frames) < 2:
        return
    arguments, rows = {}, {}
    for name, item in frames.items():
        index = item.index.to_series()
        if not _is_pandas(item):
            _refuse_shuffled(name, item)
            argument = lazy_argument(index)
        else:
            argument = Argument([index], None, frozenset())
        blocks = compute(*argument.blocks)
        edges = [0, *accumulate(map(len, blocks))]
        parts = [
            row_run(block, 0, len(block), offset, len(block), edges[-1], argument.may_be_renumbered)
            for block, offset in zip(blocks, edges, strict=False)
            if len(block)
        ]
        if parts:
            arguments[name], rows[name] = argument, joined(parts)
    check_labels(rows, pairs_needing_labels(arguments), "")


def lazy_argument(item: Any) -> Argument:
    """The blocks of a Dask collection."""
    if not isinstance(item, dask.array.Array):
        blocks = _blocks(item)
        return Argument(blocks, None, _shuffles(blocks), _persisted(item), item.known_divisions)
    if item.ndim == 2 and item.numblocks[1] > 1:
        item = item.rechunk({1: -1})
    blocks = _blocks(item)
    return Argument(blocks, None if math.isnan(item.shape[0]) else tuple(item.chunks[0]), _shuffles(blocks))


def _is_pandas(values: object) -> bool:
    return isinstance(values, pd.Series | pd.DataFrame)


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


def pairs_needing_labels(arguments: dict[str, Argument]) -> list[tuple[str, str]]:
    """The pairs of arguments whose labels must show that their rows are in one order."""
    return [(a, b) for a, b in combinations(arguments, 2) if _needs_labels(arguments[a], arguments[b])]


def _needs_labels(first: Argument, second: Argument) -> bool:
    """Whether the rows of two arguments may have been ordered by different runs of a shuffle."""
    if first.shuffles is None or second.shuffles is None:
        return False
    are_frames = first.persisted is not None and second.persisted is not None
    return first.shuffles != second.shuffles or (are_frames and first.persisted != second.persisted)


def row_run(
    block: Any, start: int, stop: int, offset: int, length: int, total: int, shuffled: bool
) -> RowRun:
    """Some rows of a block that has `length` of the `total` rows, after `offset` others."""
    if len(block) != length:
        raise ValueError(f"a Dask block has {len(block)} rows, where {length} were expected")
    if not _is_pandas(block):
        return RowRun(block[start:stop], numbered=True, renumbered=False)
    values, positions = block.iloc[start:stop], np.arange(start, stop)
    from_zero = np.array_equal(values.index, positions)
    numbered = from_zero or np.array_equal(values.index, offset + positions)
    # The first of several blocks counts from 0 under labels that run through them all, too.
    renumbered = shuffled and from_zero and (offset > 0 or length == total)
    return RowRun(values, numbered, renumbered)


def joined(parts: list[RowRun]) -> RowRun:
    if len(parts) == 1:
        return parts[0]
    values = [part.values for part in parts]
    whole = pd.concat(values) if _is_pandas(values[0]) else np.concatenate(values)
    return RowRun(whole, all(part.numbered for part in parts), any(part.renumbered for part in parts))


def have_equal_labels(first: Any, second: Any) -> bool:
    """Whether two blocks' row labels agree, if both have any."""
    return not (_is_pandas(first) and _is_pandas(second)) or first.index.equals(second.index)


def check_labels(rows: dict[str, RowRun], apart: list[tuple[str, str]], place: str) -> None:
    for name, other in apart:
        if not _labels_prove_pairing(rows[name], rows[other]):
            raise _unpaired(name, other)
    for (name, first), (other, second) in combinations(rows.items(), 2):
        if not (first.numbered and second.numbered) and not have_equal_labels(first.values, second.values):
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


def _labels_prove_pairing(first: RowRun, second: RowRun) -> bool:
    if not all(_is_pandas(rows.values) and not rows.renumbered for rows in (first, second)):
        return False
    return bool(first.values.index.is_unique and first.values.index.equals(second.values.index))
