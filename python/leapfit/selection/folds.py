"""Folds of rows, and the factors of their training and test rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leapfit._arguments import as_count
from leapfit.arrays import inputs
from leapfit.arrays.factor import RFactor
from leapfit.formula import Sample
from leapfit.formula.frames import read_vector
from leapfit.formula.values import Categorical, Mask, Positions, Value


class Folds(NamedTuple):
    """Positions of rows that count. Without `train`, each fold trains on the test rows of all the others."""

    test: list[Positions]
    train: list[Positions] | None = None

    def unmerged(self) -> Folds:
        """The same folds, with their training rows listed."""
        others = (self.test[:i] + self.test[i + 1 :] for i in range(len(self.test)))
        return Folds(self.test, self.train or list(map(np.concatenate, others)))

    def smallest_training_set(self) -> tuple[int, Positions]:
        """The fold that trains on the fewest rows, and those rows."""
        if self.train is not None:
            return min(enumerate(self.train), key=lambda fold: len(fold[1]))
        fold = int(np.argmax(list(map(len, self.test))))
        return fold, np.concatenate(self.test[:fold] + self.test[fold + 1 :])

    def factors(self, factor_of: Callable[[Positions], RFactor]) -> Iterator[tuple[RFactor, RFactor]]:
        """The factors of each fold's training and test rows. Folds that share out the rows read each once."""
        tests = list(map(factor_of, self.test))
        trains = _all_but_each(tests, None) if self.train is None else map(factor_of, self.train)
        return zip(trains, tests, strict=True)


def _all_but_each(parts: Sequence[RFactor], rest: RFactor | None) -> Iterator[RFactor]:
    """For each part, the merge of `rest` and all the other parts: k log k merges, each in a balanced tree."""
    if len(parts) == 1:
        assert rest is not None
        yield rest
        return
    left, right = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    for own, other in ((left, right), (right, left)):
        merged = _merged(other)
        yield from _all_but_each(own, merged if rest is None else rest.merge(merged))


def _merged(parts: Sequence[RFactor]) -> RFactor:
    if len(parts) <= 2:
        return reduce(RFactor.merge, parts)
    return _merged(parts[: len(parts) // 2]).merge(_merged(parts[len(parts) // 2 :]))


def read_folds(folds: Any, seed: Any, counts: Mask, sample: Sample | None) -> Folds:
    """Read a count, labels or pairs. `counts` says which rows have a positive weight.

    With a sample, labels and pairs are for the rows of its frame, of which it may have left some out.
    """
    rows = np.flatnonzero(counts)
    if isinstance(folds, Integral):
        if as_count("folds", folds, 2) > len(rows):
            raise ValueError(f"folds is {folds}, but only {len(rows):,} rows count")
        return _by_label(np.random.default_rng(seed).permutation(len(rows)) % int(folds), rows)
    if isinstance(folds, str) and sample is None:
        raise ValueError(f"folds can name a column only with a formula, and is {folds!r}")
    if not isinstance(folds, Iterable):
        advice = ": pass its .split(X)" * hasattr(folds, "split")
        raise TypeError(
            f"folds must be a count, a label per row or (train, test) pairs, not {folds!r}{advice}"
        )
    if not hasattr(folds, "__len__"):
        folds = list(folds)
    n_given = len(counts) if sample is None else sample.dataset.frame.n_rows
    given_at = rows if sample is None else sample.positions[rows]
    first = next(iter(folds), None)
    if not isinstance(folds, str) and isinstance(first, tuple | list | np.ndarray) and len(first) == 2:
        row_at = np.full(n_given, -1)
        row_at[given_at] = rows
        return _by_pairs(folds, row_at, rows)
    if sample is not None and isinstance(folds, str):
        value = sample.dataset.frame.column(folds)
    else:
        needed = np.zeros(n_given, bool)
        needed[given_at] = True
        index = None if sample is None else sample.dataset.frame.index
        value = read_vector(folds, "folds", index, n_given, needed)
    if (missing := value.missing()[given_at]).any():
        raise ValueError(f"folds has no label for the row at position {given_at[missing][0]}")
    return _by_label(pd.factorize(_labels(value)[given_at], sort=True)[0], rows)


def _labels(value: Value) -> Any:
    """A number for each row, which sorts as its label does."""
    if isinstance(value, Categorical):
        return value.recoded(sorted(value.levels)).codes
    labels = value.values.squeeze()
    if labels.ndim != 1:
        raise ValueError(f"folds must have one label per row, not shape {labels.shape}")
    return labels


def _by_label(codes: Positions, rows: Positions) -> Folds:
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise ValueError("folds must have at least two different labels")
    return Folds(np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(sizes)[:-1]))


def _by_pairs(pairs: Iterable[Any], row_at: Positions, rows: Positions) -> Folds:
    trains, tests = [], []
    for i, pair in enumerate(pairs):
        if not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"folds[{i}] must be a (train, test) pair")
        train, test = (_rows_of(f"folds[{i}][{j}]", part, row_at) for j, part in enumerate(pair))
        if np.isin(test, train).any():
            raise ValueError(f"folds[{i}] tests on a row that it trains on")
        trains.append(train)
        tests.append(test)
    shared_out = np.array_equal(np.sort(np.concatenate(tests)), rows) and all(
        np.array_equal(np.sort(np.concatenate(pair)), rows) for pair in zip(trains, tests, strict=True)
    )
    return Folds(tests, None if shared_out else trains)


def _rows_of(name: str, part: Any, row_at: Positions) -> Positions:
    """Positions, which may repeat, or a mask."""
    mask, given = inputs.as_mask(name, part, len(row_at)), np.asarray(part)
    rows: Positions = row_at[given.ravel() if given.dtype.kind in "iu" else mask]
    if not (rows >= 0).any():
        raise ValueError(f"{name} has no row that counts")
    return rows[rows >= 0]
