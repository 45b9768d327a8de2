"""Figures of the data with what the model predicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from leapfit._arguments import checked_number
from leapfit.formula.values import Floats
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid import counted
from leapfit.plot import marks
from leapfit.plot.canvas import (
    BLUE,
    GREY,
    LITERAL,
    AnyFigure,
    Style,
    axes,
    chosen,
    legend,
    name_axes,
    new_figure,
    panels,
    styles,
    wrapped,
)
from leapfit.plot.variables import Surface, Variable, predictor_columns, response

Bands = Literal["confidence", "prediction", "both"] | None
Models = Sequence[FormulaFit] | Mapping[str, FormulaFit]

_GRID = 200  # points on a curve
_MESH = 15  # lines each way on a surface
_CELLS_3D = 40  # to a side of the grid that thins the points of a 3-D figure
_SHADE = 0.2  # the opacity of a band
_DOTTED: dict[str, Any] = {"linestyle": ":", "linewidth": 1}
_BANDS: dict[str, list[Any]] = {
    "confidence": ["confidence"],
    "prediction": ["prediction"],
    "both": ["confidence", "prediction"],
}


def _horizontal(model: FormulaFit, x: str | None, other: str | None = None) -> Variable:
    """The named column, or else the model's first that is numbers, or else its first."""
    if x is not None:
        return Variable(model, x)
    names = [name for name in predictor_columns(model) if other is None or name != str(other)]
    if not names:
        raise ValueError(f"{model.formula} has no predictor to draw against: name a column")
    variables = (Variable(model, name) for name in names)
    numeric = next((variable for variable in variables if not variable.levels), None)
    return numeric or Variable(model, names[0])


def _grid(models: Sequence[FormulaFit], x: Variable, origin: bool) -> Floats:
    """Where to predict. It runs on to 0 unless x is inside a function, which may be undefined there."""
    grid = x.grid(_GRID)
    nodes = [node for model in models for node in model.design.formula.used if node.children]
    if origin and not x.levels and not any(x.name in node.names() for node in nodes):
        return np.linspace(min(grid[0], 0), max(grid[-1], 0), _GRID)
    return grid


def _line(ax: Axes, x: Variable, grid: Floats, y: Floats, style: Style) -> Line2D:
    look = style._replace(marker=style.marker if x.levels else "")._asdict()
    return ax.plot(x.place(grid), y, **look, **marks.outlined(ax), label="_fit")[0]


class _Bands:
    """A shaded confidence band and a dotted prediction band, or whichever of them `interval` names."""

    def __init__(self, surface: Surface, interval: Bands, level: float, weight: float | None) -> None:
        self._kinds = [] if interval is None else chosen("interval", interval, _BANDS)
        self._surface, self._level = surface, level
        if weight is not None and checked_number("weight", weight) <= 0:
            raise ValueError(f"weight must be above 0, not {weight!r}")
        self._weight = surface.typical_weight() if weight is None else float(weight)

    def draw(self, ax: Axes, x: Variable, values: list[Floats], color: str) -> None:
        places = x.place(values[0])
        for kind in self._kinds:
            low, high = self._surface(*values, interval=kind, level=self._level, weight=self._weight)
            style: dict[str, Any] = {"color": color, "label": f"_{kind}", "zorder": 2.5}
            if kind == "confidence" and x.levels:
                ax.vlines(places, low, high, linewidth=8, alpha=_SHADE, **style)
            elif kind == "confidence":
                ax.fill_between(places, low, high, linewidth=0, alpha=_SHADE, **style)
            elif x.levels:
                ax.vlines(places, low, high, **_DOTTED, **marks.outlined(ax) | style)
            else:
                ax.plot(places, low, places, high, **_DOTTED, **style | marks.outlined(ax))

    def entries(self, color: str) -> list[tuple[Any, str]]:
        """Their lines in a legend."""
        samples = {
            "confidence": Patch(color=color, linewidth=0, alpha=_SHADE),
            "prediction": Line2D([], [], color=color, **_DOTTED),
        }
        notes = {} if self._weight is None else {"prediction": f", at weight {self._weight:.4g}"}
        return [
            (samples[kind], f"{100 * self._level:g}% {kind}{notes.get(kind, '')}") for kind in self._kinds
        ]


def _finish(ax: Axes, x: Variable, y_name: str, caption: str, origin: bool = False) -> Axes:
    if origin:
        marks.zero_lines(ax)
        ax.update_datalim([(0, 0)])
        ax.autoscale_view()
    name_axes(ax, x.name, y_name, caption)
    x.mark(ax.xaxis)
    return ax


def fit(
    model: FormulaFit,
    x: str | None = None,
    *,
    by: str | None = None,
    at: Mapping[str, Any] | None = None,
    interval: Bands = None,
    level: float = 0.95,
    weight: float | None = None,
    fitted: bool = False,
    segments: bool = False,
    origin: bool = False,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the response against a column, with the fitted line or curve.

    Parameters
    ----------
    model : Model
    x : str, optional
        A column of the data. The default is the model's first numeric one.
    by : str, optional
        A column whose levels each get a marker and, if the model uses it, a line.
    at : mapping, optional
        Values for the model's other columns. By default each is held at its mean or its commonest level.
    interval : {None, "confidence", "prediction", "both"}
        The bands to draw.
    level : float
        The bands' coverage.
    weight : float, optional
        The weight of the new row that a prediction band is for, which the legend states. By default the band
        follows weights that are an expression of the figure's columns, and is otherwise for the mean weight.
    fitted, segments : bool
        Whether to mark each row's fitted value, and to join it to the response.
    origin : bool
        Whether to draw axes through 0.
    alpha : float, optional
        The points' opacity, from 0 to 1. By default it falls as they grow in number.
    jitter : float, optional
        How far points may move sideways, as a share of the least gap between values. The default is 0.2 on
        a factor's axis, and otherwise 0.
    ax : Axes, optional
    """
    y_name, y = response(model)
    across = _horizontal(model, x, by)
    groups = None if by is None else Variable(model, by, as_levels=True)
    by = groups.name if groups else None
    surface = Surface(model, [across, groups] if groups else [across], at)
    looks = styles(len(groups.levels) if groups else 1, f"by={by!r}")
    bands = _Bands(surface, interval, level, weight)
    grid = _grid([model], across, origin)
    places = marks.jittered(across.place(across.values), jitter, are_levels=bool(across.levels))
    alpha = marks.opacity(alpha, len(y))
    own = counted(model, model.fitted)
    ax = axes(ax)
    if segments:
        rows = marks.visible_rows([places, y], cells=100)
        ax.vlines(places[rows], own[rows], y[rows], color=GREY, linewidth=0.6, label="_segments")
    entries: list[tuple[Any, str]] = []
    if groups:
        for code, (name, look) in enumerate(zip(groups.levels, looks, strict=True)):
            inside = groups.values == code
            handle: Any = marks.points(
                ax, places[inside], y[inside], alpha=alpha, color=look.color, marker=look.marker
            )
            if by in surface.used:
                values = [grid, np.full(len(grid), code)]
                handle = handle, _line(ax, across, grid, surface(*values), look)
                bands.draw(ax, across, values, look.color)
            entries.append((handle, name))
    else:
        marks.points(ax, places, y, alpha=alpha)
    if by not in surface.used:
        values = [grid, np.zeros(len(grid))] if groups else [grid]
        look = Style(GREY if groups else BLUE, "s", "none" if across.levels else "-")
        _line(ax, across, grid, surface(*values), look)
        bands.draw(ax, across, values, look.color)
    if fitted:
        entries.append(
            (marks.points(ax, places, own, alpha=alpha, color=BLUE, marker="x", label="_fitted"), "Fitted")
        )
    if entries := entries + bands.entries(GREY if groups else BLUE):
        legend(ax, entries, by)
    return _finish(ax, across, y_name, surface.caption, origin)


def _named(models: Models) -> list[tuple[str, FormulaFit]]:
    if isinstance(models, FormulaFit) or not len(models):
        raise ValueError("models must be a list of models, or a dict of them by name")
    if isinstance(models, Mapping):
        return [(str(name), checked_model(model)) for name, model in models.items()]
    return [(checked_model(model).formula, model) for model in models]


def fits(
    models: Models,
    x: str | None = None,
    *,
    origin: bool = False,
    alpha: float | None = None,
    jitter: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw several fits of one response on the first one's data.

    `models` is a list, or a dict whose keys go in the legend. The other parameters are those of `fit`.
    """
    named = _named(models)
    every = [model for _, model in named]
    y_name, y = response(every[0])
    if others := {response(model)[0] for model in every} - {y_name}:
        raise ValueError(f"the models have different responses, {y_name} and {min(others)}: use fit_panels")
    x = _horizontal(next(filter(predictor_columns, every), every[0]), x).name
    across = Variable(every[0], x)
    grid = _grid(every, across, origin)
    looks = styles(len(every), "models")
    surfaces = [Surface(model, [across], None) for model in every]
    places = marks.jittered(across.place(across.values), jitter, are_levels=bool(across.levels))
    ax = axes(ax)
    marks.points(ax, places, y, alpha=alpha)
    lines = [
        _line(ax, across, grid, surface(grid), look) for surface, look in zip(surfaces, looks, strict=True)
    ]
    legend(ax, [(line, name) for line, (name, _) in zip(lines, named, strict=True)])
    captions = dict.fromkeys(surface.caption for surface in surfaces if surface.caption)
    return _finish(ax, across, y_name, "; ".join(captions), origin)


def fit_panels(
    models: Models, *, share: bool = True, fig: AnyFigure | None = None, **options: Any
) -> AnyFigure:
    """Draw `fit` of each model in its own panel, as for Anscombe's quartet.

    With `share` the panels have the same limits. `options` go to `fit`.
    """
    named = _named(models)
    fig, grid = panels(fig, len(named), "models")
    for ax, (name, model) in zip(grid, named, strict=True):
        if share and ax is not grid[0]:
            ax.sharex(grid[0])
            ax.sharey(grid[0])
        caption = fit(model, ax=ax, **options).get_title()
        ax.set_title(f"{wrapped(name)}\n{caption}".strip(), fontsize="medium", **LITERAL)
    return fig


def interaction(
    model: FormulaFit,
    x: str,
    by: str,
    *,
    values: Sequence[float] | None = None,
    at: Mapping[str, Any] | None = None,
    interval: Bands = None,
    level: float = 0.95,
    weight: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the fitted response against `x`, with a line for each of some values of `by`.

    Those are a factor's levels, or else `values`, which by default are the mean and one standard deviation to
    each side. The other parameters are those of `fit`.
    """
    across, other = Variable(model, x), Variable(model, by)
    surface = Surface(model, [across, other], at)
    if other.levels:
        if values is not None:
            raise ValueError(f"values is for numbers, and {by} is a factor")
        settings, notes = other.grid(0), [""] * len(other.levels)
    elif values is None:
        settings = other.present.mean() + other.present.std(ddof=1) * np.array([-1, 0, 1])
        notes = [" (mean − sd)", " (mean)", " (mean + sd)"]
    else:
        settings, notes = np.asarray(values, np.float64), [""] * len(values)
    looks = styles(len(settings), f"by={by!r}")
    grid = across.grid(_GRID)
    bands = _Bands(surface, interval, level, weight)
    ax = axes(ax)
    entries = []
    for setting, note, look in zip(settings, notes, looks, strict=True):
        places = [grid, np.full(len(grid), setting)]
        entries.append((_line(ax, across, grid, surface(*places), look), other.text(setting) + note))
        bands.draw(ax, across, places, look.color)
    legend(ax, entries + bands.entries(GREY), other.name)
    return _finish(ax, across, f"Fitted {response(model)[0]}", surface.caption)


def plane(
    model: FormulaFit,
    x1: str | None = None,
    x2: str | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    alpha: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw the response against two columns in 3-D, with the fitted plane or surface.

    Rows above the surface are filled and those below it open. `x1` and `x2` default to the model's first
    numeric columns, `at` and `alpha` are as for `fit`, and `ax` must have ``projection="3d"``.
    """
    if ax is not None and getattr(ax, "name", "") != "3d":
        raise TypeError('ax must be an Axes with projection="3d"')
    first = _horizontal(model, x1, x2)
    second = _horizontal(model, x2, first.name)
    surface = Surface(model, [first, second], at)
    y_name, y = response(model)
    u, v = np.meshgrid(first.grid(_MESH), second.grid(_MESH))
    alpha = marks.opacity(alpha, len(y))
    mesh = surface(u.ravel(), v.ravel()).reshape(u.shape)
    rows = marks.visible_rows([first.values, second.values, y], cells=_CELLS_3D)
    y, below = y[rows], surface(first.values[rows], second.values[rows])
    a, b = first.place(first.values[rows]), second.place(second.values[rows])
    ax = new_figure(6.4, 5.4).add_subplot(projection="3d") if ax is None else ax
    ax.plot_wireframe(
        first.place(u), second.place(v), mesh, color=BLUE, linewidth=0.5, label="_fit", zorder=3
    )
    if len(rows) <= marks.FEW_POINTS:
        gaps = np.full(len(rows), np.nan)
        drops = (np.c_[top, bottom, gaps].ravel() for top, bottom in ((a, a), (b, b), (y, below)))
        ax.plot(*drops, color=GREY, linewidth=0.6, label="_segments")
    for side, fill in ((~(y < below), "full"), (y < below, "none")):
        marks.points(ax, a[side], b[side], y[side], cells=_CELLS_3D, alpha=alpha, fillstyle=fill)
    name_axes(ax, first.name, second.name, surface.caption)
    ax.set_zlabel(wrapped(y_name), labelpad=8, **LITERAL)
    ax.locator_params(nbins=5)
    first.mark(ax.xaxis)
    second.mark(ax.yaxis)
    ax.set_box_aspect(None, zoom=0.88)  # the layout leaves no room for the labels of 3-D axes
    return ax
