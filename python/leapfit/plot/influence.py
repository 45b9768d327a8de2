"""Figures of how much each row moves the fit."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from leapfit._arguments import as_count, as_list
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.fit import ols
from leapfit.formula.values import Floats
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid import counted
from leapfit.plot import marks
from leapfit.plot.canvas import BLUE, RED, AnyFigure, axes, chosen, name_axes, panels
from leapfit.plot.marks import label_rows, largest, outlined, points, reference_line, visible_rows
from leapfit.plot.variables import response

_MOST_STEMS = 1000  # on each side of zero
_PAGE_PANELS = 4


def _threshold(given: str | float, rules: Mapping[str, float]) -> float:
    if not isinstance(given, Real):
        return chosen("threshold", given.replace(" ", "") if isinstance(given, str) else given, rules)
    if not 0 <= float(given) < math.inf:
        raise ValueError(f"threshold must be a number of at least 0, not {given!r}")
    return float(given)


def _per(count: int) -> float:
    return 1 / count if count > 0 else math.nan


def _stems(
    model: FormulaFit,
    values: Floats,
    name: str,
    threshold: float,
    labels: int,
    ax: Axes | None,
    *,
    signed: bool,
) -> Axes:
    """A stem for each row, with labels on the largest of those that reach the threshold."""
    x, y = model.design.sample.positions.astype(np.float64), counted(model, values)
    flagged = largest(np.where(np.abs(y) >= threshold, np.abs(y), np.nan), labels)
    ax = axes(ax)
    rows = visible_rows([x, y])
    if len(rows) > 2 * _MOST_STEMS:  # the longest of some neighbours covers the rest
        runs = np.array_split(rows, _MOST_STEMS)
        rows = np.unique([run[[y[run].argmin(), y[run].argmax()]] for run in runs])
    ax.vlines(x[rows], 0, y[rows], color=BLUE, linewidth=0.8, label="_stems")
    points(ax, x, y, alpha=1, color=BLUE)
    reference_line(ax)
    if math.isfinite(threshold):
        for height in (threshold, -threshold)[: 1 + signed]:
            ax.axhline(height, color=RED, linestyle="--", linewidth=1, label="_threshold", **outlined(ax))
        ax.set_title(f"Threshold: {'±' * signed}{threshold:.3g}", loc="right", fontsize="small")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    label_rows(ax, x, y, model.row_labels, flagged)
    name_axes(ax, "Row", name)
    return ax


def cooks_distance(
    model: FormulaFit, *, threshold: str | float = "4/n", labels: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw Cook's distance of each row.

    Parameters
    ----------
    model : Model
    threshold : float or {"4/n", "4/(n-p)", "1/(n-p)", "3*mean"}
        Where the line is, for n rows and p coefficients.
    labels : int
        The most rows to label, of those on or past the line.
    ax : Axes, optional
    """
    values = checked_model(model).fit.cooks_distance()
    per_df, mean = _per(model.df_residual), float(np.nansum(values)) / model.nobs
    rules = {"4/n": 4 / model.nobs, "4/(n-p)": 4 * per_df, "1/(n-p)": per_df, "3*mean": 3 * mean}
    return _stems(model, values, "Cook's distance", _threshold(threshold, rules), labels, ax, signed=False)


def hatvalues(
    model: FormulaFit, *, threshold: str | float = "2*p/n", labels: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw each row's leverage, as `cooks_distance` does. `threshold` is "2*p/n", "3*p/n" or a number."""
    mean = checked_model(model).rank / model.nobs
    line = _threshold(threshold, {"2*p/n": 2 * mean, "3*p/n": 3 * mean})
    return _stems(model, model.fit.hatvalues(), "Leverage", line, labels, ax, signed=False)


def dffits(
    model: FormulaFit, *, threshold: str | float = "2*sqrt(p/n)", labels: int = 10, ax: Axes | None = None
) -> Axes:
    """Draw each row's DFFITS, as `cooks_distance` does.

    `threshold` is "2*sqrt(p/n)", "2*sqrt((p+1)/(n-p-1))" or a number.
    """
    n, p = checked_model(model).nobs, model.rank
    rules = {
        "2*sqrt(p/n)": 2 * math.sqrt(p / n),
        "2*sqrt((p+1)/(n-p-1))": 2 * math.sqrt((p + 1) * _per(n - p - 1)),
    }
    return _stems(model, model.fit.dffits(), "DFFITS", _threshold(threshold, rules), labels, ax, signed=True)


def _positions(model: FormulaFit, coefficients: Sequence[str] | None, first: int = 0) -> list[int]:
    """The positions of these coefficients, or of all from `first` on that are not aliased."""
    names, kept = checked_model(model).design.names, np.flatnonzero(~model.fit.aliased).tolist()
    if coefficients is None:
        return [j for j in kept if j >= first]
    known = {names[j].replace("`", ""): j for j in kept} | {names[j]: j for j in kept}
    return [chosen("a coefficient that is not aliased", name, known) for name in as_list(coefficients)]


def dfbetas(
    model: FormulaFit,
    coefficients: Sequence[str] | None = None,
    *,
    threshold: str | float = "2/sqrt(n)",
    labels: int = 10,
    page: int | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw each row's DFBETAS, as `cooks_distance` does, in a panel for each of `coefficients` or for all.

    `threshold` is "2/sqrt(n)" or a number. With `page`, counted from 1, the figure has that page's four
    panels, two by two.
    """
    positions = _positions(model, coefficients)
    if page is not None:
        pages = math.ceil(len(positions) / _PAGE_PANELS)
        if as_count("page", page, 1) > pages:
            raise ValueError(f"page is {page}, but {len(positions)} coefficients end on page {pages}")
        positions = positions[_PAGE_PANELS * (page - 1) : _PAGE_PANELS * page]
    line = _threshold(threshold, {"2/sqrt(n)": 2 / math.sqrt(model.nobs)})
    fig, grid = panels(fig, len(positions), "page= or coefficients")
    changes = model.fit.dfbetas()
    for ax, j in zip(grid, positions, strict=True):
        _stems(model, changes[:, j], f"DFBETAS of {model.design.names[j]}", line, labels, ax, signed=True)
    return fig


def added_variable(
    model: FormulaFit,
    coefficient: str,
    *,
    labels: int = 3,
    alpha: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the response against one column of the model matrix, each less its fit on the other columns.

    The line's slope is the coefficient, and the residuals from it are the model's.

    Parameters
    ----------
    model : Model
    coefficient : str
        A name in ``model.coef``.
    labels : int
        How many of the rows that move the coefficient most to label.
    alpha : float, optional
        The points' opacity, from 0 to 1. By default it falls as they grow in number.
    ax : Axes, optional
    """
    [j] = _positions(model, [coefficient])
    return _added_variable(model, j, labels, alpha, ax)


def _added_variable(model: FormulaFit, j: int, labels: int, alpha: float | None, ax: Axes | None) -> Axes:
    design, fit = model.design, model.fit
    y_name, _ = response(model)
    columns, n = [Column()] * design.intercept + model._source.columns().columns, design.sample.n_rows
    others = [columns[k] for k in _positions(model, None, design.intercept) if k != j]
    x = ols(
        Columns(others, n),
        Columns([columns[j]], n).dense()[:, 0],
        weights=design.weights,
        intercept=design.intercept and j > 0,
        copy=False,
        **model.options._asdict(),
    ).residuals
    y = counted(model, fit.coef[j] * x + fit.residuals)
    pull = counted(model, x * fit.loo_residuals() * (1 if design.weights is None else design.weights))
    extreme = largest(np.abs(pull), labels)
    ax = axes(ax)
    marks.zero_lines(ax, "--")
    points(ax, x, y, alpha=alpha)
    ends = np.array([x[~np.isnan(y)].min(), x[~np.isnan(y)].max()])
    ax.plot(ends, fit.coef[j] * ends, color=BLUE, label="_fit", **outlined(ax))
    label_rows(ax, x, y, model.row_labels, extreme)
    name_axes(ax, f"{design.names[j]} | others", f"{y_name} | others")
    return ax


def added_variables(
    model: FormulaFit,
    coefficients: Sequence[str] | None = None,
    *,
    labels: int = 3,
    alpha: float | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw an `added_variable` panel for each of `coefficients`, or for all but the intercept."""
    positions = _positions(model, coefficients, checked_model(model).intercept)
    fig, grid = panels(fig, len(positions), "coefficients")
    for ax, j in zip(grid, positions, strict=True):
        _added_variable(model, j, labels, alpha, ax)
    return fig
