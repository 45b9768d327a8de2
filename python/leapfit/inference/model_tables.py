"""Several models side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leapfit._arguments import as_count, as_flag
from leapfit._labels import name_index
from leapfit._results import Result
from leapfit.formula.values import Floats, Mask
from leapfit.model import FormulaFit, checked_model

STATISTICS = ("Estimate", "Std. Error", "Pr(>|t|)")

_MOST_DIGITS = 17


def model_table(*models: Any, digits: int = 4, stars: bool = True) -> ModelTable:
    """Set models side by side, with standard errors in brackets under the coefficients.

    Parameters
    ----------
    *models : Model
        Or one list of them, or one dict of them by their headings. Each brings its own kind of errors.
    digits : int
        Significant digits. The exports take `decimals` instead.
    stars : bool
        Whether to mark p-values up to 0.05, 0.01 and 0.001 with one, two and three stars.

    Returns
    -------
    ModelTable
    """
    headings, fits = _headed(models)
    if as_count("digits", digits) > _MOST_DIGITS:
        raise ValueError(f"digits must be at most {_MOST_DIGITS}, not {digits}")
    keys = [_keys(model.design.names) for model in fits]
    rows = {key: i for i, key in enumerate(_in_order(fits, keys))}
    numbers = np.full((len(rows), len(STATISTICS), len(fits)), np.nan)
    present = np.zeros((len(rows), len(fits)), bool)
    for j, (model, own) in enumerate(zip(fits, keys, strict=True)):
        positions = [rows[key] for key in own]
        numbers[positions, :, j] = np.column_stack([model.fit.coef, model.fit.std_err, model.fit.p_values])
        present[positions, j] = True
    return ModelTable(
        headings=headings,
        names=[name for name, _ in rows],
        numbers=numbers,
        present=present,
        responses=[getattr(model.design.formula.response, "text", "") for model in fits],
        nobs=[model.nobs for model in fits],
        r_squared=[model.r_squared for model in fits],
        adj_r_squared=[model.adj_r_squared for model in fits],
        errors=[model._covariance.label for model in fits],
        digits=int(digits),
        stars=as_flag("stars", stars),
    )


def _headed(models: Sequence[Any]) -> tuple[list[str], list[FormulaFit]]:
    headings = None
    if len(models) == 1 and isinstance(models[0], Mapping):
        headings, models = list(map(str, models[0])), list(models[0].values())
    elif len(models) == 1 and isinstance(models[0], list | tuple):
        models = models[0]
    if not models:
        raise ValueError("model_table needs at least one model")
    fits = [checked_model(model, f"model {number}") for number, model in enumerate(models, 1)]
    return headings or [f"({number})" for number in range(1, len(fits) + 1)], fits


def _keys(names: Sequence[str]) -> list[tuple[str, int]]:
    """Each name with its count so far, since a column g1 and level 1 of a factor g have one name."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys


def _in_order(fits: Sequence[FormulaFit], keys: Sequence[list[tuple[str, int]]]) -> list[tuple[str, int]]:
    """The intercept, and then the other coefficients as they first appear."""
    intercepts = [own[0] for model, own in zip(fits, keys, strict=True) if model.intercept]
    return list(dict.fromkeys([*intercepts, *(key for own in keys for key in own)]))


@dataclass(repr=False, eq=False, kw_only=True)
class ModelTable(Result):
    """The result of `model_table`.

    Attributes
    ----------
    table : DataFrame
        A column for each model, and for each coefficient the rows "Estimate", "Std. Error" and "Pr(>|t|)".
    responses, nobs, r_squared, adj_r_squared, errors : list
        A value for each model. `errors` is the kind of its standard errors.
    """

    headings: Sequence[str]
    names: Sequence[str]
    numbers: Floats  # by coefficient, statistic and model
    present: Mask  # by coefficient and model
    responses: Sequence[str]
    nobs: Sequence[int]
    r_squared: Sequence[float]
    adj_r_squared: Sequence[float]
    errors: Sequence[str]
    digits: int
    stars: bool

    _stored_as = "model_table"
    _view = "model_tables:ModelTableView"

    def _frame(self) -> pd.DataFrame:
        rows = pd.MultiIndex.from_product([list(self.names), STATISTICS])
        return pd.DataFrame(
            self.numbers.reshape(-1, len(self.headings)), rows, name_index(self.headings), copy=True
        )
