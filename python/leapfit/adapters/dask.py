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
    items = {name: _as_whole_rows(name, item) for name, item in given.items()}
    # Parts of one frame, or arrays filtered alike, are cut alike, and counting their rows would cost a pass.
    hopeful = len({item.npartitions for item in items.values()}) == 1 and all(
        map(_has_unknown_rows, items.values())
    )
    try:
        factor = _reduce(items if hopeful else _cut_alike(items), settings)
    except _CutElsewhere:
        factor = _reduce(_cut_alike(items), settings)
    if factor is None:
        raise ValueError("X has no rows")
    if factor.nobs == 0:
        raise ValueError("weights are all zero")
    return factor


class _CutElsewhere(Exception):
    """The arguments' blocks have different numbers of rows."""


def _reduce(items: dict[str, Any], settings: tuple[bool, float | None, int]) -> Factor | None:
    # Optimizing the arguments apart would repeat the work that they share.
    blocks = zip(*(_flat(item.to_delayed(optimize_graph=False)) for item in items.values()), strict=True)
    parts = [delayed(_factorize)(k, *settings, *block) for k, block in enumerate(blocks)]
    while len(parts) > 1:  # pairwise, which keeps rounding error low, and in an order that is fixed
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [delayed(_merge)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    factor: Factor | None = parts[0].compute()
    return factor


def _as_whole_rows(name: str, item: Any) -> Any:
    if not inputs.is_dask(item):
        item = dask.array.from_array(inputs.as_real(name, item), chunks=-1, name=False)
    if item.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not shape {item.shape}")
    split = isinstance(item, dask.array.Array) and item.ndim == 2 and item.numblocks[1] > 1
    return item.rechunk({1: -1}) if split else item


def _cut_alike(items: dict[str, Any]) -> dict[str, Any]:
    lengths = _block_lengths(items["X"])
    return {name: item if name == "X" else _recut(name, item, lengths) for name, item in items.items()}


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
    if len(y) != len(x) or (weights is not None and len(weights) != len(x)):
        raise _CutElsewhere
    if len(x) == 0:
        return None
    try:
        rows = inputs.as_rows(x, y, weights)
        inputs.as_intercept(intercept, rows.x)
        return Factor.of(rows, intercept, inputs.as_tolerance(tol, rows.x, intercept), threads)
    except ValueError as error:
        raise ValueError(f"in block {block} of the rows, {error}") from None


def _merge(first: Factor | None, second: Factor | None) -> Factor | None:
    return first.merge(second) if first and second else first or second
