"""Figures of residuals, among them R's four diagnostic panels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from leapfit._arguments import as_list
from leapfit.formula.values import Categorical, Floats
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid import counted
from leapfit.plot.canvas import BLUE, GREY, AnyFigure, axes, chosen, name_axes, panels
from leapfit.plot.marks import jittered, label_rows, largest, points, reference_line, smooth_curve
from leapfit.plot.variables import Variable, mark_levels, predictor_columns

Kind = Literal["raw", "standardized", "studentized"]

_COOK_LEVELS = (0.5, 1.0)
_MOST_DIVIDERS = 26
_SAME_LEVERAGE = 1e-10  # the relative spread within which a design is balanced
_FULL_LEVERAGE = 1 - 1e-9  # counts as 1


def _residuals(model: FormulaFit, kind: Kind) -> tuple[str, Floats]:
    fit = checked_model(model).fit
    kinds: dict[str, tuple[str, Callable[[], Floats]]] = {
        "raw": ("Residuals", lambda: fit.residuals),
        "standardized": ("Standardized residuals", fit.rstandard),
        "studentized": ("Studentized residuals", fit.rstudent),
    }
    name, compute = chosen("kind", kind, kinds)
    return name, counted(model, compute())


def _has_only_factors(model: FormulaFit) -> bool:
    """Then the rows of one combination of levels share their fitted value."""
    design = model.design
    return 0 < len(design.factors) == len(design.variables) and design.offset is None


def residuals(
    model: FormulaFit,
    against: str | None = None,
    *,
    kind: Kind = "raw",
    smooth: bool = True,
    labels: int = 3,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the residuals against the fitted values, a variable or the order of the rows.

    Parameters
    ----------
    model : Model
    against : str, optional
        A column of the data, an expression such as ``"log(x)"``, or ``"row"`` for the position in the data.
        The default is the fitted values.
    kind : {"raw", "standardized", "studentized"}
        The residuals, `rstandard` or `rstudent`.
    smooth : bool
        Whether to add a lowess curve.
    labels : int
        How many of the largest residuals to label by index.
    alpha : float, optional
        The points' opacity, from 0 to 1. By default it falls as they grow in number.
    jitter : float, optional
        How far points may move sideways, as a share of the least gap between values. The default is 0.2 on
        a factor's axis and for the fitted values of factors alone, and otherwise 0.
    ax : Axes, optional
    """
    name, y = _residuals(model, kind)
    variable = None
    if against is None:
        x_name, x = "Fitted values", counted(model, model.fitted)
    elif isinstance(against, str) and against == "row" and against not in model.design.sample.dataset.frame:
        x_name, x = "Row", model.design.sample.positions.astype(np.float64)
    else:
        variable = Variable(model, against)
        x_name, x = variable.name, variable.place(variable.values)
    extreme = largest(np.abs(y), labels)
    are_levels = bool(variable and variable.levels)
    shown = jittered(x, jitter, are_levels=_has_only_factors(model) if against is None else are_levels)
    ax = axes(ax)
    reference_line(ax)
    points(ax, shown, y, alpha=alpha)
    if smooth and not are_levels:
        smooth_curve(ax, x, y)
    label_rows(ax, shown, y, model.row_labels, extreme)
    name_axes(ax, x_name, name)
    if variable:
        variable.mark(ax.xaxis)
    elif against is not None:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


def qq(
    model: FormulaFit,
    *,
    kind: Kind = "standardized",
    labels: int = 3,
    alpha: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the sorted residuals against normal quantiles, with a line through the quartiles.

    The parameters are those of `residuals`.
    """
    name, y = _residuals(model, kind)
    extreme = largest(np.abs(y), labels)
    n = int(np.isfinite(y).sum())
    order = np.argsort(np.where(np.isfinite(y), y, np.nan))[:n]
    trim = 3 / 8 if n <= 10 else 1 / 2  # the plotting positions of R's ppoints
    x = np.full(len(y), np.nan)
    x[order] = ndtri((np.arange(1, n + 1) - trim) / (n + 1 - 2 * trim))
    ax = axes(ax)
    points(ax, x, y, alpha=1 if alpha is None else alpha)  # the few points of the tails matter most
    if n:
        low, high = np.quantile(y[order], [0.25, 0.75])
        ends = x[order[[0, -1]]]
        line = (low + high) / 2 + ends * (high - low) / (2 * ndtri(0.75))
        ax.plot(ends, line, color=BLUE, linestyle="--", linewidth=1, label="_quartiles")
    label_rows(ax, x, y, model.row_labels, extreme)
    name_axes(ax, "Normal quantiles", name)
    return ax


def scale_location(
    model: FormulaFit,
    *,
    labels: int = 3,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the root of each absolute standardized residual against the fitted value, with a lowess curve."""
    y = np.sqrt(np.abs(_residuals(model, "standardized")[1]))
    x = counted(model, model.fitted)
    extreme = largest(y, labels)
    shown = jittered(x, jitter, are_levels=_has_only_factors(model))
    ax = axes(ax)
    points(ax, shown, y, alpha=alpha)
    smooth_curve(ax, x, y)
    label_rows(ax, shown, y, model.row_labels, extreme)
    ax.set_ylim(bottom=0)
    name_axes(ax, "Fitted values", "√|Standardized residuals|")
    return ax


def leverage(
    model: FormulaFit,
    *,
    labels: int = 3,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the standardized residuals against leverage, with contours where Cook's distance is 0.5 and 1.

    The rows of largest Cook's distance are labelled. A row of leverage 1 has no such residual, and is counted
    under the axis. Where leverage is constant, as in a balanced design, the axis has the combinations of the
    model's factors instead, and `jitter` applies to those.
    """
    name, y = _residuals(model, "standardized")
    x = model.fit.hatvalues()
    extreme = largest(counted(model, model.fit.cooks_distance()), labels)
    ax = axes(ax)
    reference_line(ax)
    if _is_balanced(model):
        return _by_levels(model, name, y, extreme, alpha, jitter, ax)
    points(ax, x, y, alpha=alpha)
    smooth_curve(ax, x, y)
    right = 1.08 * (x[np.isfinite(y)].max(initial=0) or 1)
    ax.set_xlim(0, right)
    label_rows(ax, x, y, model.row_labels, extreme)
    in_view = _cook_contours(ax, model.rank, right)
    name_axes(ax, "Leverage (dashes: Cook's distance)" if in_view else "Leverage", name)
    if hidden := np.count_nonzero((x > _FULL_LEVERAGE) & np.isnan(y)):
        ax.set_xlabel(f"{ax.get_xlabel()}\nRows of leverage 1, not shown: {hidden:,}")
    return ax


def _cook_contours(ax: Axes, rank: int, right: float) -> bool:
    """Draw the contours up to the leverage `right`, and return whether any is in view."""
    bottom, top = ax.set_ylim(ax.get_ylim())  # the contours must not widen the view
    hat = np.linspace(0, min(right, 1), 201)[1:]
    in_view = False
    for distance, dashes in zip(_COOK_LEVELS, ("--", "-."), strict=True):
        contour = np.sqrt(distance * rank * (1 - hat) / hat)
        for side in (contour, -contour):
            ax.plot(hat, side, color=BLUE, linestyle=dashes, linewidth=1, label=f"_cook {distance:g}")
            if bottom < side[-1] < top:
                in_view = True
                ax.annotate(
                    f"{distance:g}",
                    (right, side[-1]),
                    (3, 0),
                    textcoords="offset points",
                    color=BLUE,
                    fontsize="small",
                    verticalalignment="center",
                )
    return in_view


def _is_balanced(model: FormulaFit) -> bool:
    """Whether the model has factors, and one leverage, below 1, for every row that counts."""
    hat = counted(model, model.fit.hatvalues())
    least, most = np.nanmin(hat), np.nanmax(hat)
    return bool(model.design.factors and model.df_residual and most - least < _SAME_LEVERAGE * most)


def _by_levels(
    model: FormulaFit, name: str, y: Floats, extreme: Any, alpha: float | None, jitter: float | None, ax: Axes
) -> Axes:
    """A column of residuals for each combination of levels that occurs, grouped by the first factor."""
    design = model.design
    factors = [value for value in design.variables.values() if isinstance(value, Categorical)]
    cell = np.zeros(len(y), np.intp)
    for factor in factors:
        cell = np.unique(cell * len(factor.levels) + factor.codes, return_inverse=True)[1]
    last = np.zeros(len(factors[0].levels))  # the last cell of each level
    np.maximum.at(last, factors[0].codes, cell)
    edges = np.append(-1, last) + 0.5
    x = jittered(cell.astype(np.float64), jitter, are_levels=True)
    points(ax, x, y, alpha=alpha)
    if len(edges) <= _MOST_DIVIDERS:
        for edge in edges[1:-1]:
            ax.axvline(edge, color=GREY, linewidth=0.8, linestyle="--", label="_divider")
    mark_levels(ax.xaxis, (edges[:-1] + edges[1:]) / 2, factors[0].levels)
    ax.set_xlim(edges[0], edges[-1])
    label_rows(ax, x, y, model.row_labels, extreme)
    name_axes(ax, ", then ".join(design.factors), name)
    return ax


def diagnostics(
    model: FormulaFit,
    *,
    labels: int = 3,
    alpha: float | None = None,
    jitter: float | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw R's four panels: `residuals`, `qq`, `scale_location` and `leverage`. This is `Model.plot`."""
    checked_model(model)
    fig, grid = panels(fig, 4, "")
    last = "Constant Leverage: Residuals vs Levels" if _is_balanced(model) else "Residuals vs Leverage"
    titles = ("Residuals vs Fitted", "Q-Q Residuals", "Scale-Location", last)
    figures: list[Callable[..., Axes]] = [
        partial(residuals, jitter=jitter),
        qq,
        partial(scale_location, jitter=jitter),
        partial(leverage, jitter=jitter),
    ]
    for ax, draw, title in zip(grid, figures, titles, strict=True):
        draw(model, labels=labels, alpha=alpha, ax=ax).set_title(title, fontsize="medium")
    return fig


def residual_panels(
    model: FormulaFit,
    against: Sequence[str] | None = None,
    *,
    kind: Kind = "studentized",
    smooth: bool = False,
    labels: int = 3,
    alpha: float | None = None,
    jitter: float | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw a Q-Q plot, then the residuals against the fitted values, the row and each of `against`.

    By default those are the columns that the terms use. The other parameters are those of `residuals`.
    """
    names = predictor_columns(model) if against is None else as_list(against)
    fig, grid = panels(fig, 3 + len(names), "against")
    qq(model, kind=kind, labels=labels, alpha=alpha, ax=grid[0])
    for ax, name in zip(grid[1:], [None, "row", *names], strict=True):
        residuals(model, name, kind=kind, smooth=smooth, labels=labels, alpha=alpha, jitter=jitter, ax=ax)
    return fig
