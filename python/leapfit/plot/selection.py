"""Figures of a search among terms: criteria by size, the terms of each model, and the path taken."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from leapfit._arguments import as_list
from leapfit.formula.values import Floats
from leapfit.model import FormulaFit
from leapfit.plot.canvas import BLUE, GREY, LITERAL, RED, AnyFigure, axes, chosen, legend, name_axes, panels
from leapfit.plot.marks import points, reference_line, shortened
from leapfit.selection.cross_validation import CrossValidation
from leapfit.selection.step_result import Steps
from leapfit.selection.subset_results import SubsetModels

MAX_LABELS = 100  # along one axis

_NAMES = {
    "rss": "RSS",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "pred_r_squared": "Predicted R²",
    "cp": "Cp",
    **{name: name.upper() for name in ("aic", "sbic", "bic", "msep", "gmsep", "fpe", "hsp", "apc", "ebic")},
    "aicc": "AICc",
}
_ALWAYS_IMPROVE = ("rss", "r_squared")
_LONGEST_LABEL = 28
_MOST_UNUSED_TERMS = 40  # of more terms, a map shows only those that its models have
_DARKEST_RIDGE = 0.7  # of the colour map, whose end would be lost on a dark background
_LINE: dict[str, Any] = {"color": BLUE, "marker": "o", "markersize": 4.5}
_CHOICE: dict[str, Any] = {"color": RED, "marker": "D", "markersize": 7, "linestyle": "none", "zorder": 3}


def criterion(found: SubsetModels[Any], name: str = "bic", *, ax: Axes | None = None) -> Axes:
    """Draw a criterion against size, with a line through the best of each size and a mark on the best of all.

    Parameters
    ----------
    found : result of `regsubsets` or `all_subsets`
    name : str
        A criterion in its `table`, such as "cp" or "adj_r_squared".
    ax : Axes, optional
    """
    values, scores = _values(found, name, "name")
    order = np.lexsort([scores, found.size])
    leaders = order[np.unique(found.size[order], return_index=True)[1]]
    ax = axes(ax)
    if len(leaders) < len(found):
        points(ax, found.size.astype(float), values, alpha=1)
    ax.plot(found.size[leaders], values[leaders], label="_best", **_LINE)
    title = "" if found.exact.all() else "Not proved best"
    if name not in _ALWAYS_IMPROVE and not np.isnan(scores).all():
        best = np.nanargmin(scores)
        ax.plot(found.size[best], values[best], label="_choice", **_CHOICE)
        title = f"Best at size {found.size[best]}" + " (not proved)" * bool(title)
    return _name_sizes(ax, _NAMES[name], title)


def criteria(
    found: SubsetModels[Any],
    names: Sequence[str] = ("r_squared", "adj_r_squared", "cp", "bic"),
    *,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw a `criterion` panel for each of `names`."""
    names = as_list(names)
    for name in names:
        _values(found, name, "each of names")
    fig, grid = panels(fig, len(names), "names")
    for name, ax in zip(names, grid, strict=True):
        criterion(found, name, ax=ax)
    return fig


def subset_map(
    found: SubsetModels[Any], order: str = "bic", *, models: int = 30, ax: Axes | None = None
) -> Axes:
    """Draw which terms each model has, the best model at the top, as leaps' plot does.

    Parameters
    ----------
    found : result of `regsubsets` or `all_subsets`
    order : str
        The criterion that ranks the models and labels their rows.
    models : int
        The most rows. Of more than 40 terms, only those in these models are drawn.
    ax : Axes, optional
    """
    values, scores = _values(found, order, "order")
    if not isinstance(models, int | np.integer) or not 1 <= models <= MAX_LABELS:
        raise ValueError(f"models must be a whole number from 1 to {MAX_LABELS}, not {models!r}")
    rows = np.argsort(scores, kind="stable")[:models]
    which = found.which.to_numpy()[rows]
    shown = np.flatnonzero(which.any(axis=0) | (which.shape[1] <= _MOST_UNUSED_TERMS))
    if not 1 <= len(shown) <= MAX_LABELS:
        raise ValueError(
            f"these models have {len(shown)} terms, and a map takes 1 to {MAX_LABELS}: change models="
        )
    labels = [short_label(found.labels[j]) for j in shown]
    height = 1.2 + 0.08 * max(map(len, labels)) + 0.22 * len(rows)
    ax = axes(ax, 1.5 + 0.22 * len(shown), height)
    edges = np.arange(len(shown) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    shades = ListedColormap([GREY + "20", BLUE])
    ax.pcolormesh(*edges, which[:, shown], cmap=shades, vmin=0, vmax=1, edgecolor=ax.get_facecolor())
    ax.set_xticks(range(len(shown)), labels, rotation=90, fontsize="small", **LITERAL)
    ax.set_yticks(range(len(rows)), [f"{value:#.5g}" for value in values[rows]], fontsize="small")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    name_axes(ax, "", _NAMES[order], "" if found.exact.all() else "Not proved best")
    return ax


def step_path(model: FormulaFit | Steps, column: str = "AIC", *, ax: Axes | None = None) -> Axes:
    """Draw a criterion along a stepwise search, with the term that joined or left at each step.

    Parameters
    ----------
    model : result of `step` or `step_p`, or its `steps`
    column : str
        A column of numbers in ``model.steps.table``, such as "Adj. R2" after `step_p`.
    ax : Axes, optional
    """
    steps = getattr(model, "steps", model)
    if not isinstance(steps, Steps):
        raise TypeError(f"model must be a result of step or step_p, not {type(model).__name__}")
    values = np.array(chosen("column", column, steps.columns), float)
    labels = ["Start", *(f"{'+' if joins else '−'} {short_label(label)}" for label, joins in steps.changes)]
    at = np.arange(len(labels))
    named = at[:: math.ceil(len(labels) / MAX_LABELS)]
    ax = axes(ax, height=1 + 0.2 * len(named))
    ax.plot(values, at, label="_path", **_LINE)
    ax.plot(values[-1], at[-1], label="_choice", **_CHOICE)
    ax.set_yticks(named, [labels[i] for i in named], fontsize="small", **LITERAL)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.grid(axis="y", color=GREY, linewidth=0.5, linestyle=":")
    name_axes(ax, column, "Step")
    return ax


def cv_error(cv: CrossValidation, *, ax: Axes | None = None) -> Axes:
    """Draw the error of `cv_subsets` against size, with bars of one standard error, and mark its choices.

    A list of ridges has a line for each, with the bars and marks on that of the best.
    """
    if not isinstance(cv, CrossValidation):
        raise TypeError(f"cv must be a result of cv_subsets, not {type(cv).__name__}")
    ax = axes(ax)
    size, error, spread = cv.size, cv.error, cv.std_err
    best, simplest = np.searchsorted(size, [cv.best_size, cv.one_se_size])
    [line] = ax.plot(size, error, label="_error", **_LINE)
    entries = _ridge_lines(ax, cv, line)
    [mark] = ax.plot(size[best], error[best], label="_choice", **_CHOICE)
    entries.append((mark, f"Least error: size {size[best]}"))
    if len(cv.fold_weights) > 1:
        ax.vlines(size, error - spread, error + spread, color=GREY, linewidth=1, label="_spread", zorder=1)
        reference_line(ax, error[best] + spread[best])
        ring: dict[str, Any] = _CHOICE | {"marker": "o", "markersize": 14, "fillstyle": "none"}
        [mark] = ax.plot(size[simplest], error[simplest], label="_one_se", **ring)
        entries.append((mark, f"Within one standard error: size {size[simplest]}"))
    legend(ax, entries)
    return _name_sizes(ax, "Cross-validated squared error", "Not proved best" * cv.unproved)


def _ridge_lines(ax: Axes, cv: CrossValidation, best: Line2D) -> list[tuple[Any, str]]:
    """Draw the errors of the other ridges, and return a legend entry for every ridge."""
    shades = colormaps["copper_r"](np.linspace(0, _DARKEST_RIDGE, len(cv.by_ridge)))
    entries = []
    for shade, (ridge, other) in zip(shades, cv.by_ridge.items(), strict=True):
        line = best
        if ridge != cv.best_ridge:
            [line] = ax.plot(other.size, other.error, color=shade, linewidth=1, label="_ridge", zorder=1)
        entries.append((line, f"Ridge {ridge:g}"))
    return entries


def _values(found: SubsetModels[Any], name: str, argument: str) -> tuple[Floats, Floats]:
    """A criterion by model, and the same with the sign that makes the least the best."""
    if not isinstance(found, SubsetModels):
        raise TypeError(f"found must be a result of regsubsets or all_subsets, not {type(found).__name__}")
    chosen(argument, name, _NAMES)
    values = found._pred_r_squared() if name == "pred_r_squared" else found._criteria[name]
    return values, -values if name.endswith("r_squared") else values


def short_label(label: str) -> str:
    return shortened(" ".join(label.split()), _LONGEST_LABEL)


def _name_sizes(ax: Axes, y_name: str, title: str) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    name_axes(ax, "Size", y_name, title)
    return ax
