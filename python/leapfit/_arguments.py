"""Checks of single arguments, for every layer."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from numbers import Real
from typing import Literal

Alternative = Literal["two.sided", "two-sided", "less", "greater"]


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, Hashable) or value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r:.40}")


def checked_alternative(value: object) -> str:
    """R's spelling of an alternative hypothesis, given that or SciPy's."""
    if value in ("two-sided", "two_sided"):
        return "two.sided"
    one_of("alternative", value, ("two.sided", "less", "greater"))
    return str(value)


def checked_number(name: str, value: object) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def checked_level(value: object) -> float:
    level = checked_number("conf_level", value)
    if not 0 < level < 1:
        raise ValueError(f"conf_level must lie between 0 and 1, such as 0.95, not {value!r}")
    return level


def checked_penalty(k: object) -> float:
    if (penalty := checked_number("k", k)) < 0:
        raise ValueError(f"k must be at least 0, not {k!r}")
    return penalty
