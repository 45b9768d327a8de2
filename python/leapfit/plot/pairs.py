"""Figures of the data alone."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from leapfit._arguments import as_list
from leapfit.formula import Frame, open_frame
from leapfit.formula.sample import vector
from leapfit.formula.values import Floats
from leapfit.plot.canvas import BLUE, LITERAL, AnyFigure, axes, figure, legend, name_axes, styles, wrapped
from leapfit.plot.marks import label_rows, opacity, points

_MOST_COLUMNS = 12
_MOST_ROOMY = 6  # columns; more get small markers and upright numbers
_MOST_LABELS = 100
_DENSITY_BINS = 512


def _numbers(frame: Frame, names: Sequence[str]) -> dict[str, Floats]:
    return {name: vector(frame.column(name), f"column {name!r}") for name in map(str, as_list(names))}


def _numeric_names(frame: Frame) -> list[str]:
    def is_numeric(name: str) -> bool:
        try:
            return getattr(frame.column(name), "kind", "") in ("real", "single", "half", "integer", "seconds")
        except ValueError:
            return False

    return list(filter(is_numeric, frame.names))


def scatter(
    data: Any, y: str, x: Sequence[str], *, alpha: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the column `y` against each of the columns `x`, which share a scale, with a marker for each."""
    frame = open_frame(data)
    [response], columns = _numbers(frame, [y]).values(), _numbers(frame, x)
    looks = styles(len(columns), "x")
    alpha = opacity(alpha, frame.n_rows * len(columns))
    ax = axes(ax)
    entries = [
        (points(ax, values, response, alpha=alpha, color=look.color, marker=look.marker), name)
        for (name, values), look in zip(columns.items(), looks, strict=True)
    ]
    if len(entries) > 1:
        legend(ax, entries)
    name_axes(ax, ", ".join(columns), str(y))
    return ax


def _density(ax: Axes, values: Floats) -> None:
    """A Gaussian kernel estimate with Silverman's bandwidth, scaled to the height of the panel."""
    values = values[np.isfinite(values)]
    if len(values) < 2 or np.ptp(values) == 0:
        return
    deviation, (low, high) = values.std(ddof=1), np.quantile(values, [0.25, 0.75])
    bandwidth = 0.9 * (min(deviation, (high - low) / 1.34) or deviation) * len(values) ** -0.2
    counts, edges = np.histogram(values - values.min(), _DENSITY_BINS)
    grid = (edges[1:] + edges[:-1]) / 2
    height = np.exp(-0.5 * ((grid - grid[:, None]) / bandwidth) ** 2) @ counts
    ax.plot(
        grid + values.min(),
        0.9 * height / height.max(),
        color=BLUE,
        transform=ax.get_xaxis_transform(),
        label="_density",
    )


def _correlation(x: Floats, y: Floats) -> float:
    both = np.isfinite(x) & np.isfinite(y)
    with np.errstate(all="ignore"):
        return float(np.corrcoef(x[both], y[both])[0, 1]) if both.sum() > 1 else np.nan


def scatter_matrix(
    data: Any,
    columns: Sequence[str] | None = None,
    *,
    labels: bool = False,
    alpha: float | None = None,
    fig: AnyFigure | None = None,
) -> AnyFigure:
    """Draw each pair of columns below the diagonal, densities on it, and Pearson's correlations above it.

    Parameters
    ----------
    data : data frame or dict
        Each pair uses the rows on which both are present.
    columns : list of str, optional
        From 2 to 12 names. The default is all numeric columns.
    labels : bool
        Whether to label the points by index, for up to 100 rows.
    alpha : float, optional
        The points' opacity, from 0 to 1. By default it falls as they grow in number.
    fig : Figure, optional
    """
    frame = open_frame(data)
    found = _numbers(frame, _numeric_names(frame) if columns is None else columns)
    names, values, k = list(found), list(found.values()), len(found)
    if not 2 <= k <= _MOST_COLUMNS:
        raise ValueError(
            f"a scatter matrix takes 2 to {_MOST_COLUMNS} columns, not {k}: choose with columns="
        )
    if labels and frame.n_rows > _MOST_LABELS:
        raise ValueError(f"labels is for up to {_MOST_LABELS} rows, and the data have {frame.n_rows:,}")
    side = min(1 + 2 * k, 6 + 0.7 * k)
    fig = figure(fig, side, side)
    grid = fig.subplots(k, k, sharex="col", sharey="row", squeeze=False)
    for i, j in product(range(k), repeat=2):
        ax = grid[i, j]
        if i > j:
            points(
                ax,
                values[j],
                values[i],
                cells=80,
                alpha=alpha,
                **({"markersize": 2} if k > _MOST_ROOMY else {}),
            )
            if labels:
                label_rows(ax, values[j], values[i], frame.labels, np.arange(frame.n_rows))
        elif i == j:
            _density(ax, values[i])
        else:
            text = f"{_correlation(values[i], values[j]):z.2f}".replace("-", "−").replace("nan", "NA")
            ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", fontsize="large")
        ax.margins(0.12)
        ax.locator_params(nbins=3)
        ax.tick_params(labelsize="small", left=i > j, bottom=i >= j)
    grid[0, 0].tick_params(labelleft=False)
    for i, name in enumerate(names):
        grid[-1, i].set_xlabel(wrapped(name, int(9 * side / k)), **LITERAL)
        grid[i, 0].set_ylabel(wrapped(name, int(9 * side / k)), **LITERAL)
        if k > _MOST_ROOMY:
            grid[-1, i].tick_params(axis="x", labelrotation=90)
    fig.align_labels()
    return fig
