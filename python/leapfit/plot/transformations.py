"""Figures that show whether a predictor or the response needs another scale."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.interpolate import PchipInterpolator

from leapfit._arguments import as_list
from leapfit.formula import Term
from leapfit.formula.syntax import Name
from leapfit.formula.values import Categorical, Floats, Positions
from leapfit.inference import box_cox
from leapfit.inference.scopes import own_terms
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid import counted
from leapfit.plot.canvas import BLUE, RED, REFERENCE, AnyFigure, axes, name_axes, panels
from leapfit.plot.marks import jittered, label_rows, largest, outlined, points, smooth_curve
from leapfit.plot.variables import Variable, mark_levels

_LEVEL_HALF_WIDTH = 0.35  # of the line that marks a level's effect
_MOST_CORNERS = 500  # of a term's curve, at even steps and again at even counts of rows
_PROFILE_POINTS = 400


def partial_residual(
    model: FormulaFit,
    term: str,
    *,
    smooth: bool = True,
    labels: int = 0,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a term's part of the fit plus the residuals against its variable, as `car::crPlot`.

    The dashed line is the term's part. Where the smooth curve leaves it, the term has the wrong shape. A
    spline or polynomial is drawn against its column. `term` is a label in ``model.terms`` that is in no
    interaction, and the other parameters are those of `residuals`.
    """
    chosen = _main_effects(model, [term], "term")
    if len(chosen) != 1:
        raise ValueError(f"term must be one term of the model, not {term!r}")
    part = model.predict_terms()[chosen[0].label].to_numpy()
    return _partial_residual(model, chosen[0], part, smooth, labels, alpha, jitter, ax)


def partial_residuals(
    model: FormulaFit,
    terms: Sequence[str] | None = None,
    *,
    smooth: bool = True,
    labels: int = 0,
    alpha: float | None = None,
    jitter: float | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw a `partial_residual` panel for each of `terms`, or for every term that is in no interaction."""
    chosen = _main_effects(model, terms, "terms")
    parts = model.predict_terms()
    fig, grid = panels(fig, len(chosen), "terms")
    for ax, term in zip(grid, chosen, strict=True):
        _partial_residual(model, term, parts[term.label].to_numpy(), smooth, labels, alpha, jitter, ax)
    return fig


def _main_effects(model: FormulaFit, labels: Sequence[str] | None, argument: str) -> list[Term]:
    formula = checked_model(model).design.formula
    crossed = {variable for term in formula.terms if len(term.variables) > 1 for variable in term.variables}
    alone = [term for term in formula.terms if term.variables.isdisjoint(crossed)]
    if labels is None:
        if not alone:
            raise ValueError(f"{model.formula} has no term outside an interaction; use added_variables")
        return alone
    chosen = own_terms(formula, as_list(labels), argument)
    if strays := [term.label for term in chosen if term not in alone]:
        raise ValueError(f"{strays[0]} is part of an interaction, and so has no effect of its own to draw")
    return chosen


def _partial_residual(
    model: FormulaFit,
    term: Term,
    part: Floats,
    smooth: bool,
    labels: int,
    alpha: float | None,
    jitter: float | None,
    ax: Axes | None,
) -> Axes:
    residuals = counted(model, model.fit.residuals)
    y, extreme = part + residuals, largest(np.abs(residuals), labels)
    value = model.design.variables[term.label]
    levels = value.levels if isinstance(value, Categorical) else ()
    variable = _horizontal(model, term)
    if isinstance(value, Categorical):
        x = value.codes.astype(np.float64)
    elif variable:
        x = variable.place(variable.values)
    else:
        x = part if value.names else value.values
    shown = jittered(x, jitter, are_levels=bool(levels))
    ax = axes(ax)
    points(ax, shown, y, alpha=alpha)
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if levels:
        codes, first = np.unique(x[rows], return_index=True)
        ends = codes - _LEVEL_HALF_WIDTH, codes + _LEVEL_HALF_WIDTH
        ax.hlines(part[rows[first]], *ends, color=BLUE, label="_fit", **outlined(ax))
        mark_levels(ax.xaxis, np.arange(len(levels)), levels)
    else:
        corners = _corners(x, rows)
        if smooth:  # of the residuals alone, since lowess would flatten a term that bends often
            smooth_curve(ax, x, residuals, base=(x[corners], part[corners]))
        ax.plot(x[corners], part[corners], color=BLUE, linestyle="--", label="_fit", **outlined(ax))
    label_rows(ax, shown, y, model.row_labels, extreme)
    name_axes(ax, variable.name if variable else term.label, "Term + residuals")
    if variable:
        variable.mark(ax.xaxis)
    return ax


def _horizontal(model: FormulaFit, term: Term) -> Variable | None:
    """The numbers to draw a term against: itself, or for a basis the one column that it is made of."""
    [node], value = term.parts, model.design.variables[term.label]
    if isinstance(value, Categorical):
        return None
    if value.names:
        names = model.design.sample.dataset.columns_of([node])
    else:
        names = [node.name if isinstance(node, Name) else node.source()]
    variable = Variable(model, names[0]) if len(names) == 1 else None
    return None if variable is None or variable.levels else variable


def _corners(x: Floats, rows: Positions) -> Positions:
    """Enough of these rows, in order of x, to trace a curve both where they are dense and where sparse."""
    order = rows[x[rows].argsort()]
    ordered = x[order]
    by_count = np.linspace(0, len(order) - 1, _MOST_CORNERS).astype(np.intp)
    by_step = ordered.searchsorted(np.linspace(ordered[0], ordered[-1], _MOST_CORNERS))
    return order[np.union1d(by_count, by_step)]


def boxcox(found: box_cox.BoxCox | FormulaFit, *, ax: Axes | None = None) -> Axes:
    """Draw the profile log-likelihood of a result of `leapfit.boxcox`, with the estimate and its interval.

    Given a model, it calls that function first.
    """
    if not isinstance(found, box_cox.BoxCox):
        found = box_cox.boxcox(checked_model(found, "found, unless it is a result of boxcox,"))
    limits = list(filter(math.isfinite, found.conf_int))
    powers, first = np.unique([found.estimate, *limits, *found.lambdas], return_index=True)
    heights = np.array([found.loglik, *[found.cutoff] * len(limits), *found.profile])[first]
    ax = axes(ax)
    if len(powers) > 1:
        fine = np.union1d(powers, np.linspace(powers[0], powers[-1], _PROFILE_POINTS))
        ax.plot(fine, PchipInterpolator(powers, heights)(fine), color=BLUE, label="_profile")
    ax.axhline(found.cutoff, linestyle=":", **REFERENCE)
    for limit in limits:
        ax.axvline(limit, color=RED, linestyle=":", linewidth=1, label="_limit")
    ax.axvline(found.estimate, color=RED, linestyle="--", linewidth=1, label="_estimate")
    lower, upper = found.conf_int
    title = f"λ = {found.estimate:.3g}, {100 * found.conf_level:g}% interval {lower:.3g} to {upper:.3g}"
    name_axes(ax, "λ", "Log-likelihood", title.replace("-", "−"))
    return ax
