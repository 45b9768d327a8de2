"""Checks of the options that the tests share."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Literal

Alternative = Literal["two.sided", "two-sided", "less", "greater"]


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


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
