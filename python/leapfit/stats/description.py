"""Descriptive statistics by group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leapfit._results import Result
from leapfit.formula import open_frame
from leapfit.formula.values import Floats, as_factor
from leapfit.stats.quantiles import quartiles
from leapfit.stats.samples import mean_and_sd, numeric_column, unit_deviations

_NORMAL_MAD = 1.4826  # makes the median absolute deviation estimate a normal standard deviation


def describe_by(frame: Any, column: str | Sequence[str], by: str | Sequence[str]) -> GroupDescription:
    """Describe numeric columns within groups, as `psych::describeBy` with ``IQR = TRUE``.

    Parameters
    ----------
    frame : data frame or dict of columns
    column : str or list of str
        What to describe. Missing values are left out.
    by : str or list of str
        The columns whose values make the groups. A row with a missing one is in no group.

    Returns
    -------
    GroupDescription
        Its table has n, mean, sd, median, the mean less a tenth at each end, 1.4826 times the median absolute
        deviation, min, max, range, skew (m3 / sd^3), kurtosis (m4 / sd^4 - 3), the mean's se and the IQR.
    """
    variables, keys = _names("column", column), _names("by", by)
    data = open_frame(frame, [*variables, *keys], "frame")
    factors = [as_factor(data.column(key)) for key in keys]
    codes = np.stack([factor.codes for factor in factors])
    order = np.lexsort(codes)  # the first key changes fastest, as in R
    order = order[(codes[:, order] >= 0).all(axis=0)]
    if not len(order):
        raise ValueError(f"no row has a value of {' and '.join(keys)}")
    groups = np.split(order, 1 + np.flatnonzero(np.diff(codes[:, order]).any(axis=0)))
    columns = [numeric_column(data, name) for name in variables]
    labels = [
        [factor.levels[factor.codes[rows[0]]] for rows in groups for _ in variables] for factor in factors
    ]
    index = pd.MultiIndex.from_arrays([*labels, variables * len(groups)], names=[*keys, None])
    described = [_described(values[rows]) for rows in groups for values in columns]
    table = pd.DataFrame(described, index if len(variables) > 1 else index.droplevel(-1))
    return GroupDescription(table, variables, keys)


def _names(argument: str, given: Any) -> list[str]:
    names = list(map(str, given)) if pd.api.types.is_list_like(given) else [str(given)]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{argument} must be the name of a column, or a list of different names")
    return names


def _described(values: Floats) -> dict[str, float]:
    values = np.sort(values[~np.isnan(values)])
    n = len(values)
    if not n:
        return dict.fromkeys(_described(np.zeros(1)), math.nan) | {"n": 0}
    mean, sd = mean_and_sd(values)
    low, first, median, third, high = quartiles(values)
    deviations, unit = unit_deviations(values)
    z = deviations * (unit / sd if sd > 0 else math.nan)
    return {
        "n": n,
        "mean": mean,
        "sd": sd,
        "median": median,
        "trimmed": float(values[n // 10 : n - n // 10].mean()),
        "mad": _NORMAL_MAD * float(np.median(np.abs(values - median))),
        "min": low,
        "max": high,
        "range": high - low,
        "skew": float(np.mean(z * z * z)),
        "kurtosis": float(np.mean(np.square(z * z))) - 3,
        "se": sd / math.sqrt(n),
        "IQR": third - first,
    }


@dataclass(repr=False, eq=False)
class GroupDescription(Result):
    """Descriptive statistics in `table`: a row per group, or per group and variable if there are several."""

    statistics: pd.DataFrame
    variables: Sequence[str]
    by: Sequence[str]

    _stored_as = "description"
    _view = "descriptive:GroupDescriptionView"

    def _frame(self) -> pd.DataFrame:
        return self.statistics
