"""The null distributions of Spearman's and Kendall's rank correlations."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy import special

_LARGEST_COUNTED = 9


def spearman_upper_tail(s: int, n: int) -> float:
    """P(S ≥ s), for S the sum of squared differences between two rankings of n items without ties.

    Small samples are counted. Others use the Edgeworth series of Best and Roberts (1975), as R does.
    """
    if s <= 0:
        return 1.0
    if n <= _LARGEST_COUNTED:
        return sum(ways for total, ways in _spearman_counts(n).items() if total >= s) / math.factorial(n)
    x = (6 * (s - 1) / (n * (n * n - 1)) - 1) * math.sqrt(n - 1)
    by_power_of_n = (
        (0.2274, -0.0758),
        (0.2531, 0.1033, -0.0879, 0.0072),
        (0.1745, 0.3932, -0.0151, -0.0831, 0.0131, -0.00046),
    )
    series = sum(
        c * x ** (2 * j + 1) / n**k for k, row in enumerate(by_power_of_n, 1) for j, c in enumerate(row)
    )
    return min(max(float(special.ndtr(-x)) + series * math.exp(-x * x / 2), 0.0), 1.0)


def _spearman_counts(n: int) -> Counter[int]:
    """How many permutations have each S, built up over the sets of ranks that the first items take."""
    counts: list[Counter[int]] = [Counter() for _ in range(1 << n)]
    counts[0][0] = 1
    for taken, totals in enumerate(counts):
        for rank in range(n):
            if not taken >> rank & 1:
                step = (rank - taken.bit_count()) ** 2
                counts[taken | 1 << rank].update({total + step: ways for total, ways in totals.items()})
    return counts[-1]


def kendall_z(tau: float, x: NDArray[np.float64], y: NDArray[np.float64]) -> float:
    """Concordant less discordant pairs, over its standard deviation given the ties (Kendall 1970)."""

    def tie_sums(t: NDArray[np.float64]) -> tuple[float, float, float]:
        pairs = t * (t - 1)
        return float(pairs.sum()), float(pairs @ (t - 2)), float(pairs @ (2 * t + 5))

    pairs, triples, spread = tie_sums(np.array([float(len(x))]))
    (x_pairs, x_triples, x_spread), (y_pairs, y_triples, y_spread) = (
        tie_sums(np.unique(values, return_counts=True)[1].astype(float)) for values in (x, y)
    )
    variance = (spread - x_spread - y_spread) / 18 + x_pairs * y_pairs / (2 * pairs)
    if triples:
        variance += x_triples * y_triples / (9 * triples)
    return tau * math.sqrt((pairs - x_pairs) * (pairs - y_pairs) / variance) / 2
