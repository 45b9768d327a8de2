"""Points and their labels, for any number of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from leapfit._arguments import as_count, checked_number
from leapfit.formula.values import Floats, Positions
from leapfit.plot.canvas import GREY, LITERAL, RED, REFERENCE
from leapfit.plot.lowess import lowess

ALL_DRAWN = 10_000  # rows
FEW_POINTS = 300  # which get large markers
_DENSE = 1_000  # points, over which a line needs an outline
_MOST_VECTOR_POINTS = 3_000  # more are stored as pixels in a PDF or SVG
_FAINTEST = 0.35  # the opacity at which a lone outlier still shows
_UNDER_LINES = 1.8  # a z-order below that of lines
_LEVEL_JITTER = 0.2  # to each side, where levels are 1 apart
_ROUNDING = 1e-13  # a relative spread of x that is only rounding, and gets no smooth curve
_LONGEST_LABEL = 24
_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_DISTANCES = (3.5, 12, 24, 38)  # of a label from its point, in printer's points
_DETOUR = 25  # how much farther a label goes to keep off a point, or its line off a label


def visible_rows(coordinates: Sequence[Floats], cells: int = 300) -> Positions:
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


def opacity(alpha: float | None, count: int) -> float:
    """The user's `alpha`, or else one that falls as a panel's points grow in number."""
    if alpha is None:
        return max(math.sqrt(FEW_POINTS / max(count, FEW_POINTS)), _FAINTEST)
    if not 0 <= checked_number("alpha", alpha) <= 1:
        raise ValueError(f"alpha must be from 0 to 1, not {alpha!r}")
    return float(alpha)


def jittered(x: Floats, jitter: float | None, *, are_levels: bool) -> Floats:
    """Positions moved sideways by up to `jitter` times the least gap between them, the same way each time.

    By default only the levels of a factor are moved.
    """
    if jitter is None:
        jitter = _LEVEL_JITTER if are_levels else 0
    elif checked_number("jitter", jitter) < 0:
        raise ValueError(f"jitter must be at least 0, not {jitter!r}")
    if not jitter:
        return x
    gaps = np.diff(np.unique(x[np.isfinite(x)]))
    reach = jitter * float(np.min(gaps) if len(gaps) else 1)
    return x + np.random.default_rng(0).uniform(-reach, reach, len(x))


def points(
    ax: Axes, *coordinates: Floats, cells: int = 300, alpha: float | None = None, **style: Any
) -> Line2D:
    """A scatter of open markers, smaller and fainter if they are many."""
    rows = visible_rows(coordinates, cells)
    size = 4.5 if len(coordinates[0]) <= FEW_POINTS else 3
    usual: dict[str, Any] = {"color": GREY, "marker": "o", "fillstyle": "none", "label": "_points"}
    usual |= {"markersize": size, "markeredgewidth": size / 5, "zorder": _UNDER_LINES}
    [line] = ax.plot(
        *(values[rows] for values in coordinates),
        linestyle="none",
        alpha=opacity(alpha, len(coordinates[0])),
        rasterized=len(rows) > _MOST_VECTOR_POINTS,
        **usual | style,
    )
    return line


def outlined(ax: Axes) -> dict[str, Any]:
    """The style that keeps a line visible over a dense cloud of points, if the axes have one."""
    if sum(np.size(line.get_xdata()) for line in ax.lines if line.get_label() == "_points") < _DENSE:
        return {}
    return {"path_effects": [withStroke(linewidth=3, foreground=ax.get_facecolor())], "zorder": 2.8}


def smooth_curve(ax: Axes, x: Floats, y: Floats, base: tuple[Floats, Floats] | None = None) -> None:
    """A lowess curve of y, added to the curve through the corners `base` if that is given."""
    x, y = lowess(x, y)
    if len(x) > 1 and np.ptp(x) > _ROUNDING * np.abs(x).max():
        if base is not None:
            x, y = base[0], base[1] + np.interp(base[0], x, y)
        ax.plot(x, y, color=RED, linewidth=1.5, label="_smooth", **outlined(ax))


def reference_line(ax: Axes, y: float = 0) -> None:
    ax.axhline(y, linestyle=":", **REFERENCE)


def zero_lines(ax: Axes, linestyle: str = "-") -> None:
    ax.axhline(0, linestyle=linestyle, **REFERENCE)
    ax.axvline(0, linestyle=linestyle, **REFERENCE)


def largest(scores: Floats, count: int) -> Positions:
    """The rows of the `count` highest scores, the highest first. NaN is no score."""
    rows = np.flatnonzero(~np.isnan(scores))
    if 0 < as_count("labels", count, 0) < len(rows):
        rows = np.sort(rows[np.argpartition(-scores[rows], count)[:count]])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def shortened(text: str, length: int) -> str:
    """A name without its middle, if it is longer than `length`."""
    half = length // 2
    return text if len(text) <= length else f"{text[:half]}…{text[1 - half :]}"


def label_rows(ax: Axes, x: Floats, y: Floats, labels: pd.Index[Any], rows: Positions) -> None:
    """Write the index label of each of these rows by its point. Earlier rows get the better places."""
    rows = rows[np.isfinite(x[rows]) & np.isfinite(y[rows])]
    ax.margins(0.07, 0.12)
    for row, label in zip(rows, labels[rows].tolist(), strict=True):
        text = " ".join(map(str, label)) if isinstance(label, tuple) else str(label).removesuffix(" 00:00:00")
        ax.add_artist(PointLabel(shortened(text, _LONGEST_LABEL), (x[row], y[row]), ax.get_facecolor()))


class PointLabel(Annotation):
    """A label that finds its place when drawn, since only then is the size of the axes known.

    It stays inside the axes and off other text, and covers as few points as it can. If it finds no room it is
    not drawn.
    """

    def __init__(self, text: str, point: tuple[float, float], background: Any) -> None:
        super().__init__(
            text,
            point,
            (0, 0),
            textcoords="offset points",
            horizontalalignment="center",
            verticalalignment="center",
            fontsize="small",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3},
            bbox={"facecolor": background, "alpha": 0.7, "linewidth": 0, "pad": 0.5},
            in_layout=False,
            **LITERAL,
        )
        self.place: Bbox | None = None

    def draw(self, renderer: RendererBase) -> None:
        ax = self.axes
        assert isinstance(ax, Axes)
        labels = [text for text in ax.texts if isinstance(text, PointLabel)]
        taken = [label.place for label in labels[: labels.index(self)] if label.place is not None]
        if (legend := ax.get_legend()) is not None:
            taken.append(legend.get_window_extent(renderer))
        drawn = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_label() == "_points"]
        dots = ax.transData.transform(np.concatenate([np.empty((0, 2)), *drawn]))
        pixels = np.asarray(renderer.points_to_pixels(1)).item()
        point = ax.transData.transform(self.xy)
        half = np.array(Text.get_window_extent(self, renderer).size) / 2 + pixels
        self.place, least = None, np.inf
        for distance, direction in product(_DISTANCES, _DIRECTIONS):
            if least <= distance:
                break
            offset = direction * (half + distance * pixels / np.hypot(*direction))
            box = Bbox([point + offset - half, point + offset + half])
            if ax.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                leader = np.linspace(point, point + offset, 20)
                crossed = sum(other.count_contains(leader) > 0 for other in taken)
                cost = distance + _DETOUR * (min(box.padded(2 * pixels).count_contains(dots), 3) + crossed)
                if cost < least:
                    self.place, least = box, cost
                    self.set_position(offset / pixels)
        if self.place is not None:
            super().draw(renderer)
