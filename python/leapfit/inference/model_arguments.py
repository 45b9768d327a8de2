"""Checks of an argument that is a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from leapfit.model import FormulaFit, checked_model


def with_data(model: object, data: Any, functions: Mapping[str, Any] | None) -> FormulaFit:
    """The model, with these data and functions to draw on if any are given."""
    model = checked_model(model)
    return model if data is None and functions is None else model.update(data=data, functions=functions)


def refuse_aliased(model: FormulaFit, what: str) -> None:
    aliased = [model.design.names[j] for j in model.fit.aliased.nonzero()[0]]
    if aliased:
        names = ", ".join(aliased[:10]) + ", ..." * (len(aliased) > 10)
        raise ValueError(f"{what} are not defined while coefficients are aliased: {names}")
