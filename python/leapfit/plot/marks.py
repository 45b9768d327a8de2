"""Points and their labels, for any number of rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text

from leapfit.arrays.inputs import as_count
from leapfit.formula.values import Floats, Rows
from leapfit.plot.canvas import GREY, LITERAL

ALL_DRAWN = 10_000  # rows
_LONGEST_LABEL = 24
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
_DISTANCES = (5, 14, 25, 38)  # points


def visible_rows(coordinates: Sequence[Floats], cells: int = 300) -> Rows:
    """The rows to draw: all that are finite or, if they are many, enough to give the same picture.

    Those are a row from each occupied cell of a grid with `cells` to a side, the extremes of each coordinate,
    and an even sample, which shows the bulk on zooming in. So a row is left out only if another covers it.
    """
    rows = np.flatnonzero(np.logical_and.reduce([np.isfinite(values) for values in coordinates]))
    if len(rows) <= ALL_DRAWN:
        return rows
    cell = np.zeros(len(rows), np.intp)
    kept = [rows[:: 4 * len(rows) // ALL_DRAWN]]
    for values in (values[rows] for values in coordinates):
        low, high = values.argmin(), values.argmax()
        share = (values - values[low]) / (values[high] - values[low] or 1)
        cell = cell * cells + (share * (cells - 1)).astype(np.intp)
        kept.append(rows[[low, high]])
    occupant = np.full(cells ** len(coordinates), -1)
    occupant[cell] = rows
    return np.unique(np.concatenate([*kept, occupant[occupant >= 0]]))


def points(ax: Axes, *coordinates: Floats, cells: int = 300, **style: Any) -> Line2D:
    """A scatter of open markers, which get smaller as they get more."""
    rows = visible_rows(coordinates, cells)
    size = 4.5 if len(rows) <= 300 else 3 if len(rows) <= 3000 else 2
    usual = {"color": GREY, "marker": "o", "markersize": size, "fillstyle": "none", "label": "_points"}
    [line] = ax.plot(
        *(values[rows] for values in coordinates),
        linestyle="none",
        rasterized=len(rows) > 3000,
        **usual | {"markeredgewidth": size / 5} | style,
    )
    return line


def reference_line(ax: Axes, y: float = 0) -> None:
    ax.axhline(y, color=GREY, linewidth=0.8, linestyle=":", label="_reference")


def largest(scores: Floats, count: int) -> Rows:
    """The rows of the `count` highest scores, the highest first. NaN is no score."""
    rows = np.flatnonzero(~np.isnan(scores))
    if 0 < as_count("labels", count, 0) < len(rows):
        rows = np.sort(rows[np.argpartition(-scores[rows], count)[:count]])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def label_rows(ax: Axes, x: Floats, y: Floats, labels: pd.Index[Any], rows: Rows) -> None:
    """Write the index label of each of these rows by its point. Earlier rows get the better places."""
    rows = rows[np.isfinite(x[rows]) & np.isfinite(y[rows])]
    for row, label in zip(rows, labels[rows].tolist(), strict=True):
        text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label).removesuffix(" 00:00:00")
        if len(text) > _LONGEST_LABEL:
            text = f"{text[: _LONGEST_LABEL // 2]}…{text[1 - _LONGEST_LABEL // 2 :]}"
        ax.add_artist(PointLabel(text, (x[row], y[row])))


class PointLabel(Annotation):
    """A label that finds its place when drawn, since only then is the size of the axes known.

    It stays inside the axes and off other text, and covers as few points as it can. If it finds no room it is
    not drawn.
    """

    def __init__(self, text: str, point: tuple[float, float]) -> None:
        leader = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
        super().__init__(
            text, point, (0, 0), textcoords="offset points", arrowprops=leader, fontsize="small", **LITERAL
        )
        self.set_in_layout(False)
        self.has_room = True

    def draw(self, renderer: RendererBase) -> None:
        ax = self.axes
        assert isinstance(ax, Axes)
        texts = list(ax.texts)
        earlier = [text for text in texts[: texts.index(self)] if getattr(text, "has_room", True)]
        taken = [Text.get_window_extent(text, renderer).padded(1) for text in earlier]
        if (legend := ax.get_legend()) is not None:
            taken.append(legend.get_window_extent(renderer))
        drawn = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_label() == "_points"]
        dots = ax.transData.transform(np.concatenate([np.empty((0, 2)), *drawn]))
        costs = {}
        for distance in _DISTANCES:
            for direction in _DIRECTIONS:
                self._move(direction, distance)
                box = Text.get_window_extent(self, renderer)
                if ax.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                    covered = box.padded(renderer.points_to_pixels(2)).count_contains(dots)  # type: ignore[arg-type]
                    costs[direction, distance] = min(covered, 4) + distance / 12
            if costs and min(costs.values()) <= distance / 12:
                break
        self.has_room = bool(costs)
        if costs:
            self._move(*min(costs, key=costs.__getitem__))
            super().draw(renderer)

    def _move(self, direction: tuple[int, int], distance: float) -> None:
        right, up = direction
        step = distance / np.hypot(right, up)
        self.set(
            position=(right * step, up * step),
            horizontalalignment=("center", "left", "right")[right],
            verticalalignment=("center", "bottom", "top")[up],
        )
