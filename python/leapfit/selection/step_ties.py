"""When two candidates of a stepwise search are as good as each other, so that rounding does not choose."""

from __future__ import annotations

from collections.abc import Sequence

from leapfit.arrays.solution import Solution
from leapfit.inference.squares import rounding_norm

TIE = 1e-12  # a relative difference in RSS


def perfect_rss(fit: Solution) -> float:
    """The RSS up to which all fits of this response are equally perfect."""
    return (8 * rounding_norm(fit)) ** 2


def ranked(scores: Sequence[float], tolerance: float) -> list[int]:
    """Positions from the lowest score up. Those within `tolerance` of the first of a run keep their order."""
    order = sorted(range(len(scores)), key=scores.__getitem__)
    levels, level = list(scores), scores[order[0]]
    for i in order:
        if scores[i] > level + tolerance:
            level = scores[i]
        levels[i] = level
    return sorted(range(len(scores)), key=levels.__getitem__)
