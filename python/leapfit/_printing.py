"""The one way in which a lower layer reaches `leapfit.report`: an object must be able to print itself."""

from __future__ import annotations

from functools import cache
from pkgutil import resolve_name
from typing import Any


@cache
def printer(name: str) -> Any:
    """The function or class of `leapfit.report` that is named as in "anova:AnovaView"."""
    return resolve_name(f"leapfit.report.{name}")
