"""The `cluster` argument of `robust`: from names and arrays to a code for each row of the data."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leapfit.arrays.sandwich import Clusters
from leapfit.formula import Sample
from leapfit.formula.frames import read_vector
from leapfit.formula.reading import is_scalar, read_column
from leapfit.formula.values import Categorical, Positions, Value

_MOST_WAYS = 2
_LARGEST_EXACT = 2**53  # of the integers that a float tells apart


class Clustering(NamedTuple):
    """One way to cluster the rows of a frame."""

    name: str | None  # of the column or array
    is_column: bool  # so that it can be read from other data
    codes: Positions  # for each row of the frame; -1 where the label is missing

    def on(self, sample: Sample) -> Clusters:
        """The clusters of the rows that were fitted."""
        codes = self.codes if sample.rows is None else self.codes[sample.rows]
        if codes.min() < 0:
            missing = np.flatnonzero(
                codes < 0 if sample.weights is None else (codes < 0) & (sample.weights > 0)
            )
            if len(missing):
                raise ValueError(
                    f"{_argument(self.name)} is missing in {len(missing):,} of the fitted rows, the first "
                    f"being {sample._label(int(missing[0]))}: give them a label, or fit without them"
                )
            codes = codes.clip(0)
        clusters = Clusters.of(codes, sample.weights)
        if clusters.n_clusters < 2:
            raise ValueError(
                f"{_argument(self.name)} has a single cluster in the fitted rows, and at least 2 are needed"
            )
        return clusters


def read_clusterings(cluster: Any, sample: Sample) -> tuple[Clustering, ...]:
    """One or two ways, each a name or a label for each row."""
    if isinstance(cluster, pd.DataFrame):
        ways = [column for _, column in cluster.items()]
    elif isinstance(cluster, np.ndarray) and cluster.ndim == 2:
        ways = list(cluster.T)
    elif isinstance(cluster, list | tuple) and not _are_labels(cluster, sample):
        ways = list(cluster)
    else:
        ways = [cluster]
    if not 1 <= len(ways) <= _MOST_WAYS:
        raise ValueError(f"cluster must be one or two columns or arrays, not {len(ways):,}")
    return tuple(
        named_clustering(way, sample) if isinstance(way, str) else _given(way, sample) for way in ways
    )


def _are_labels(items: list[Any] | tuple[Any, ...], sample: Sample) -> bool:
    """Whether a list has a label for each row, and not the ways themselves."""
    if len(items) <= _MOST_WAYS or not is_scalar(items[0]):
        return False
    return not all(isinstance(item, str) and item in sample.dataset.frame for item in items)


def named_clustering(name: str, sample: Sample) -> Clustering:
    """By a column, or by a level of the index."""
    frame = sample.dataset.frame
    if name in frame:
        value = frame.column(name)
    elif frame.index is not None and name in frame.index.names:
        value = read_column(frame.index.get_level_values(name))
    elif frame.is_partial:
        raise ValueError(
            f"cluster names {name!r}, which this model did not keep when it was pickled: pass its values"
        )
    elif "~" in name or "+" in name:
        raise ValueError(f"cluster takes names, as in ['firm', 'year'], and not the formula {name!r}")
    else:
        raise ValueError(f"cluster: {frame.unknown(name)}")
    return Clustering(name, True, _codes(value, name))


def _given(labels: Any, sample: Sample) -> Clustering:
    """By a label for each row of the data, or for each fitted row."""
    if is_scalar(labels):
        raise TypeError(f"cluster must be a column's name or a label for each row, not {labels!r}")
    frame, name = sample.dataset.frame, getattr(labels, "name", None)
    name = name if isinstance(name, str) and name else None
    codes = np.full(frame.n_rows, -1)
    if isinstance(labels, Sized) and len(labels) == sample.n_rows and not isinstance(labels, pd.Series):
        codes[sample.positions] = _codes(read_vector(labels, "cluster", None, sample.n_rows), name)
    else:
        needed = np.zeros(frame.n_rows, bool)
        needed[sample.positions] = True
        codes[:] = _codes(read_vector(labels, "cluster", frame.index, frame.n_rows, needed), name)
    return Clustering(name, False, codes)


def _codes(value: Value, name: str | None) -> Positions:
    if isinstance(value, Categorical):
        return value.codes.astype(np.intp)
    if value.values.ndim > 1:
        raise ValueError(f"{_argument(name)} must be one column, not {value.values.shape[1]}")
    labels = value.values
    if value.kind != "integer":
        return pd.factorize(labels)[0]
    if max(np.fmax.reduce(labels), -np.fmin.reduce(labels)) >= _LARGEST_EXACT:
        raise ValueError(
            f"{_argument(name)} has integers beyond 2^53, which cannot be told apart as numbers; convert "
            "it to text or to a categorical"
        )
    return pd.factorize(labels.astype(np.int64) if value.finite else labels)[0]  # integers hash far faster


def _argument(name: str | None) -> str:
    return "cluster" if name is None else f"cluster {name!r}"
