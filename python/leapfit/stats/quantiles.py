"""R's default (type 7) quartiles, by selection."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_SORT_BELOW = 1000  # where one call costs less than the work that several would save


def quartiles(values: NDArray[np.float64]) -> list[float]:
    """The minimum, the three quartiles and the maximum, in linear time."""
    last = len(values) - 1
    ordered = np.sort(values) if last < _SORT_BELOW else _quartiles_in_place(values.copy())
    result = []
    for quarter in range(5):
        rank, remainder = divmod(last * quarter, 4)
        low, high = ordered.item(rank), ordered.item(rank + (remainder > 0))
        result.append(low if low == high else (1 - remainder / 4) * low + remainder / 4 * high)
    return result


def _quartiles_in_place(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Put the extremes, and the two values around each quartile, where a sort would put them."""
    last = len(values) - 1
    first, middle, third = (last * quarter // 4 for quarter in (1, 2, 3))
    # NumPy vectorizes a partition at one rank only, so halve the array and then each half.
    values.partition(middle)
    values[:middle].partition(first)
    values[middle + 1 :].partition(third - middle - 1)
    for start, stop in ((0, first), (first + 1, middle), (middle + 1, third), (third + 1, last + 1)):
        _swap(values, start, start + int(values[start:stop].argmin()))
    _swap(values, last, third + 2 + int(values[third + 2 :].argmax()))
    return values


def _swap(values: NDArray[np.float64], i: int, j: int) -> None:
    values[i], values[j] = values[j], values[i]
