"""Estimated marginal means and comparisons among them, as R's emmeans gives them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from scipy.sparse import block_diag

from leapfit._arguments import as_flag, as_list, one_of
from leapfit._results import Result
from leapfit._stored import State, fields
from leapfit._stored.tables import frame_from_state, frame_state
from leapfit.arrays.combinations import combine
from leapfit.arrays.covariance import Covariance
from leapfit.arrays.distributions import t_critical, t_interval
from leapfit.arrays.solution import Solution
from leapfit.formula.operators import respelled
from leapfit.formula.reading import is_scalar, read_column
from leapfit.formula.syntax import Call, Name, number_text
from leapfit.formula.values import Floats, as_text, parse_number
from leapfit.inference.anova_table import covariance_note
from leapfit.inference.contrasts_of_means import (
    DEFAULT_ADJUSTMENT,
    check_pair_count,
    named_family,
    own_family,
)
from leapfit.inference.multiplicity import Adjustment, family_critical, family_p_values, family_size
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid_axes import axis_name
from leapfit.model.marginal import ReferenceGrid, weighted_sums

_BLOCK = 1 << 20  # weights of coefficients held at once
_NAMED_SCALES = ("log", "log2", "log10", "log1p", "sqrt", "exp")
_MEANS_KEYS = ("n_by", "estimate", "std_err", "df", "level", "notes", "response", "fit", "rows", "offsets")


@dataclass(repr=False, eq=False)
class Estimates(Result):
    """Labelled estimates. The last `n_by` columns of `labels` divide them into runs, one for each group."""

    labels: pd.DataFrame
    n_by: int
    estimate: Floats
    std_err: Floats
    df: float
    level: float | None  # of the intervals, if there are any
    notes: Sequence[str]

    def _groups(self) -> list[slice]:
        by = self.labels.iloc[:, self.labels.shape[1] - self.n_by :].to_numpy()
        changes = np.flatnonzero((by[1:] != by[:-1]).any(axis=1)) + 1
        return [slice(*ends) for ends in pairwise([0, *changes.tolist(), len(by)])]

    def _framed(self, name: str, more: Mapping[str, Floats]) -> pd.DataFrame:
        df = np.where(np.isnan(self.estimate), np.nan, self.df)
        numbers = {name: self.estimate, "SE": self.std_err, "df": df, **more}
        labels = {label + "_" * (label in numbers): self.labels[label] for label in self.labels.columns}
        return pd.DataFrame(labels | numbers)


@dataclass(repr=False, eq=False)
class Contrasts(Estimates):
    """Comparisons among marginal means.

    `table` has ``contrast``, any `by` columns, ``estimate``, ``SE``, ``df``, ``t.ratio`` and ``p.value``.
    """

    adjust: str

    _stored_as = "contrasts"
    _view = "marginal_means:ContrastsView"

    def confint(self, level: float = 0.95) -> Contrasts:
        """Return the comparisons with ``lower.CL`` and ``upper.CL`` in place of the tests.

        The intervals are adjusted too. Holm's method and "fdr" have none, and so give Bonferroni's.
        """
        t_critical(level, self.df)  # checks the level
        return replace(self, level=float(level))

    def _family_sizes(self) -> list[int]:
        """By group. A comparison that has no standard error does not count."""
        tested = ~np.isnan(self.std_err)
        return [family_size(self.adjust, int(tested[group].sum())) for group in self._groups()]

    @np.errstate(all="ignore")
    def _frame(self) -> pd.DataFrame:
        families = list(zip(self._groups(), self._family_sizes(), strict=True))
        if self.level is None:
            t = self.estimate / self.std_err
            p = [family_p_values(t[group], self.df, self.adjust, size) for group, size in families]
            return self._framed("estimate", {"t.ratio": t, "p.value": np.concatenate(p)})
        margin = self.std_err.copy()
        for group, size in families:
            margin[group] *= family_critical(self.level, self.df, self.adjust, size)
        return self._framed(
            "estimate", {"lower.CL": self.estimate - margin, "upper.CL": self.estimate + margin}
        )


@dataclass(repr=False, eq=False)
class MarginalMeans(Estimates):
    """The result of `emmeans`. It holds none of the data's rows.

    `table` has a column for each variable, then ``emmean``, ``SE``, ``df``, ``lower.CL`` and ``upper.CL``.
    """

    level: float
    response: str
    fit: Solution
    rows: Floats  # for each mean, the weight of each coefficient
    offsets: Floats

    _stored_as = "means"
    _view = "marginal_means:MeansView"

    def pairs(self, adjust: Adjustment = "tukey", *, reverse: bool = False) -> Contrasts:
        """Compare every two means, within each group of `by`.

        Parameters
        ----------
        adjust : {"tukey", "holm", "bonferroni", "sidak", "fdr", "none"}
            How p-values and intervals allow for the number of comparisons in a group.
        reverse : bool
            Whether to take the earlier level from the later, instead of the later from the earlier.
        """
        return self.contrast("revpairwise" if as_flag("reverse", reverse) else "pairwise", adjust)

    def contrast(
        self, method: Any = "eff", adjust: Adjustment | None = None, *, ref: Any = None
    ) -> Contrasts:
        """Estimate and test combinations of the means, within each group of `by`.

        Parameters
        ----------
        method : str, mapping, DataFrame or array_like
            "pairwise", "revpairwise", "trt.vs.ctrl" (each less a control), "consec" (successive steps)
            or "eff" (each less their average). Or your own, by name: ``{"a - b": [1, -1, 0]}``, or
            ``{"a - b": {"a": 1, "b": -1}}``. A frame has a column for each contrast, and an array a row.
        adjust : str, optional
            As for `pairs`. The default is "tukey" for pairs, "fdr" for "eff", "holm" for the other families
            and "none" for your own. "tukey" holds only for all pairs, and elsewhere becomes "sidak".
        ref : level, optional
            The control of "trt.vs.ctrl". The default is the first.
        """
        name = method if isinstance(method, str) else ""
        chosen: str = DEFAULT_ADJUSTMENT.get(name, "none") if adjust is None else adjust
        one_of("adjust", chosen, get_args(Adjustment))
        if ref is not None and name != "trt.vs.ctrl":
            raise ValueError('ref is for the method "trt.vs.ctrl"')
        groups, n_own = self._groups(), self.labels.shape[1] - self.n_by
        if name.endswith("pairwise"):
            check_pair_count([group.stop - group.start for group in groups])
        elif chosen == "tukey":
            chosen = "sidak"
        levels, names = _mean_names(self.labels.iloc[:, :n_own])
        families = [
            named_family(method, names[group], _position(ref, levels[group]))
            if isinstance(method, str)
            else own_family(method, levels[group])
            for group in groups
        ]
        counts = [len(family.names) for family in families]
        if not any(counts):
            own = ", ".join(self.labels.columns[:n_own])
            raise ValueError(f"there is only one mean of {own} to compare: give it several values with at=")
        weights = block_diag([family.weights for family in families], format="csr")
        labels = self.labels.iloc[np.repeat([group.start for group in groups], counts), n_own:]
        labels = labels.rename(columns={"contrast": "contrast_"}).reset_index(drop=True)
        labels.insert(0, "contrast", [name for family in families for name in family.names])
        return Contrasts(labels, self.n_by, *self._combined(weights), self.df, None, self.notes, chosen)

    def _combined(self, weights: Any) -> tuple[Floats, Floats]:
        """The estimates and standard errors of the combinations of means in a sparse matrix's rows."""
        count = max(self.rows.shape[1], _BLOCK // max(1, self.rows.shape[1]))
        estimates, errors = [], []
        for start in range(0, weights.shape[0], count):
            found = combine(self.fit, weighted_sums(weights[start : start + count], self.rows))
            estimates.append(found.estimate)
            errors.append(found.std_err)
        return np.concatenate(estimates) + weights @ self.offsets, np.concatenate(errors)

    def _frame(self) -> pd.DataFrame:
        lower, upper = t_interval(self.estimate, self.std_err, self.level, self.df).T
        return self._framed("emmean", {"lower.CL": lower, "upper.CL": upper})

    def _state(self) -> State:
        covariance = self.fit._covariance.state()
        return fields(self, _MEANS_KEYS) | {"labels": frame_state(self.labels), "covariance": covariance}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        state["fit"]._covariance = Covariance.from_state(state["covariance"], state["fit"])
        return cls(frame_from_state(state["labels"]), **{key: state[key] for key in _MEANS_KEYS})


def emmeans(
    model: FormulaFit,
    specs: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    functions: Mapping[str, Any] | None = None,
) -> MarginalMeans:
    """Estimate the mean response at each level of some variables, averaged over the others.

    Every level of another factor has the same weight, and so have both values of a column that has only two.
    Other numbers are held at their means. A mean that the data do not determine is NaN.

    Parameters
    ----------
    model : Model
        With `Model.robust`, the errors and degrees of freedom are the robust ones.
    specs : str or list of str, optional
        Columns of the data, or factors as the formula writes them. The default is one overall mean.
    by : str or list of str, optional
        More of those, within whose levels the means are listed and compared.
    at : mapping, optional
        One or more values for any column, in place of its mean or of all its levels.
    level : float
        The coverage of each interval.
    functions : mapping, optional
        Your own functions, which a model does not keep when it is pickled.

    Returns
    -------
    MarginalMeans

    Examples
    --------
    >>> import leapfit as lf
    >>> model = lf.lm("mpg ~ wt + factor(cyl)", lf.datasets.load("mtcars"))
    >>> lf.emmeans(model, "cyl").pairs()["estimate"].round(2).tolist()
    [4.26, 6.07, 1.82]
    """
    design, covariance = checked_model(model).design, model._covariance
    t_critical(level, covariance.df)  # checks the level
    if at is not None and not isinstance(at, Mapping):
        raise TypeError(f"at must map columns to values, as in {{'x': [1, 2]}}, not be a {type(at).__name__}")
    groups = [axis_name(design, name) for name in as_list(by)]
    names = [axis_name(design, name) for name in as_list(specs)]
    if len(set(names)) < len(names) or len(set(groups)) < len(groups):
        raise ValueError(f"a variable is given twice in {[*names, *groups]}")
    settings = {axis_name(design, name): values for name, values in (at or {}).items()}
    grid = ReferenceGrid(model, [name for name in names if name not in groups], groups, settings, functions)
    labels = {name: grid.axes[name].shown()[positions] for name, positions in grid.cells.items()}
    if len(labels) == len(groups):
        labels = {"1": np.full(grid.n_cells, "overall", object)} | labels
    rows, offsets = grid.rows(), grid.offsets()
    found = combine(model.fit, rows)
    fit = Solution(model.fit.factor, model.fit._solved, model.intercept)
    fit._covariance = covariance
    assert design.formula.response is not None
    return MarginalMeans(
        labels=pd.DataFrame(labels),
        n_by=len(groups),
        estimate=found.estimate + offsets,
        std_err=found.std_err,
        df=float(found.df),
        level=float(level),
        notes=_notes(model, grid.averaged_over()),
        response=design.formula.response.text,
        fit=fit,
        rows=rows,
        offsets=offsets,
    )


def _notes(model: FormulaFit, averaged: Sequence[str]) -> list[str]:
    notes = [f"Results are averaged over the levels of: {', '.join(averaged)}"] if averaged else []
    response = model.design.formula.response
    if response is not None and not isinstance(response, Name):
        is_named = isinstance(response, Call) and response.function in _NAMED_SCALES
        is_plain = len(response.children) == 1 and isinstance(response.children[0], Name)
        scale = response.text.partition("(")[0] if is_named and is_plain else response.text
        notes.append(f"Results are given on the {scale} (not the response) scale.")
    return notes + covariance_note(model._covariance)


def _mean_names(labels: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Each mean's levels, and its name in a contrast, where numbers follow their variable's name."""
    plain, named = [], []
    for name, column in labels.items():
        levels = [level if isinstance(level, str) else number_text(level) for level in column.tolist()]
        are_numbers = not any(math.isnan(parse_number(level)) for level in set(levels))
        plain.append(levels)
        named.append([f"{name}{level}" for level in levels] if are_numbers else levels)
    return list(map(" ".join, zip(*plain, strict=True))), list(map(" ".join, zip(*named, strict=True)))


def _position(ref: Any, levels: list[str]) -> int:
    if ref is None:
        return 0
    if not is_scalar(ref) or pd.isna(ref):
        raise ValueError(f"ref must be one level, not {ref!r}")
    [level] = respelled(as_text(read_column([ref])), levels).levels
    one_of("ref", level, levels)
    return levels.index(level)
