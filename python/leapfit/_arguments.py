"""Checks of single arguments, for every layer."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

Alternative = Literal["two.sided", "two-sided", "less", "greater"]

_MOST_CHOICES_LISTED = 20


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, Hashable) or value not in tuple(choices):
        listed = ", ".join(map(repr, list(choices)[:_MOST_CHOICES_LISTED]))
        raise ValueError(f"{name} must be one of {listed}, not {value!r:.40}")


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


def checked_level(value: object, name: str = "conf_level") -> float:
    level = checked_number(name, value)
    if not 0 < level < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {value!r}")
    return level


def checked_penalty(k: object) -> float:
    if (penalty := checked_number("k", k)) < 0:
        raise ValueError(f"k must be at least 0, not {k!r}")
    return penalty


def as_flag(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    if not isinstance(value, int | np.bool | np.integer) or value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def as_list(given: Any) -> list[Any]:
    """The items of an argument that may also be one item, or None."""
    if given is None:
        return []
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
