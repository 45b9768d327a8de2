"""Fits of Dask arrays and data frames. Each block becomes a factor where it lies, and only factors travel."""

# mypy: allow-untyped-calls

from __future__ import annotations

import math
from typing import Any

import dask.array
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from leapfit.arrays import inputs
from leapfit.arrays.factor import Factor
from leapfit.arrays.runtime import thread_count


def factor_of(
    X: Any, y: Any, weights: Any, intercept: bool, tol: float | None, threads: int | None
) -> Factor:
    """Compute the factor of the rows on Dask's current scheduler.

    X is a Dask array or data frame; `y` and `weights` may also be in memory. `threads` is for each task, and
    is 1 by default, since Dask runs tasks side by side.
    """
    intercept = inputs.as_flag("intercept", intercept)
    settings = intercept, None if tol is None else inputs.checked_tol(tol), thread_count(threads, 0)
    given = {"X": X, "y": y} | ({} if weights is None else {"weights": weights})
    blocks = zip(*_row_blocks(given), strict=True)
    parts = [delayed(_factorize)(k, *settings, *block) for k, block in enumerate(blocks)]
    while len(parts) > 1:  # pairwise, which keeps rounding error low, and in an order that is fixed
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [delayed(_merge)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    factor: Factor | None = parts[0].compute()
    if factor is None:
        raise ValueError("X has no rows")
    if factor.nobs == 0:
        raise ValueError("weights are all zero")
    return factor


def _row_blocks(given: dict[str, Any]) -> list[list[Any]]:
    """Each argument as delayed blocks of whole rows, all cut at the same rows."""
    items = {name: item if inputs.is_dask(item) else _as_dask(name, item) for name, item in given.items()}
    for name, item in items.items():
        if item.ndim not in (1, 2):
            raise ValueError(f"{name} must have 1 or 2 dimensions, not shape {item.shape}")
        if isinstance(item, dask.array.Array) and item.ndim == 2 and item.numblocks[1] > 1:
            items[name] = item.rechunk({1: -1})

    # Parts of one frame, or of arrays filtered alike, are cut alike. Counting their rows would cost a pass.
    cut_alike = len({item.npartitions for item in items.values()}) == 1
    if not (cut_alike and all(map(_has_unknown_rows, items.values()))):
        lengths = _block_lengths(items["X"])
        for name in list(items)[1:]:
            items[name] = _recut(name, items[name], lengths)
    # Optimizing the arguments apart would repeat the work that they share.
    return [_flat(item.to_delayed(optimize_graph=False)) for item in items.values()]


def _as_dask(name: str, values: Any) -> Any:
    array = inputs.as_real(name, values)
    return dask.array.from_array(array, chunks=-1, name=False)


def _flat(blocks: Any) -> list[Any]:
    return list(blocks.flat) if isinstance(blocks, np.ndarray) else list(blocks)


def _has_unknown_rows(item: Any) -> bool:
    return not isinstance(item, dask.array.Array) or math.isnan(item.shape[0])


def _block_lengths(item: Any) -> tuple[int, ...]:
    if not _has_unknown_rows(item):
        return tuple(item.chunks[0])
    return tuple(compute(*map(delayed(len), _flat(item.to_delayed()))))


def _recut(name: str, item: Any, lengths: tuple[int, ...]) -> Any:
    if not isinstance(item, dask.array.Array):
        item = item.to_dask_array(lengths=True)
    elif _has_unknown_rows(item):
        item = item.copy().compute_chunk_sizes()
    if len(item) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows but {name} has {len(item)}")
    return item.rechunk({0: lengths})


def _factorize(
    block: int, intercept: bool, tol: float | None, threads: int, x: Any, y: Any, weights: Any = None
) -> Factor | None:
    if len(x) == len(y) == 0:
        return None
    try:
        rows = inputs.as_rows(x, y, weights)
        inputs.as_intercept(intercept, rows.x)
        return Factor.of(rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), threads)
    except ValueError as error:
        raise ValueError(f"in block {block} of the rows, {error}") from None


def _merge(first: Factor | None, second: Factor | None) -> Factor | None:
    return first.merge(second) if first and second else first or second
