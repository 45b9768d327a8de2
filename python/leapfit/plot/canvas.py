"""What every figure shares: its axes, its styles, and text that is shown as it is."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple, TypeVar

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from leapfit._arguments import one_of

T = TypeVar("T")
AnyFigure = Figure | SubFigure

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for any text that holds a user's name
GREY, BLUE, ORANGE, RED = "#737373", "#0072b2", "#e69f00", "#d55e00"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "label": "_reference"}  # a line to compare with
WIDTH, HEIGHT = 6.4, 4.4  # of a figure with one panel, in inches
MAX_PANELS = 36
MAX_SERIES = 20


class Style(NamedTuple):
    color: str
    marker: str
    linestyle: Any


# Okabe and Ito's colours. The marker and the dashes alone tell any two of MAX_SERIES apart.
_COLORS = (BLUE, RED, "#009e73", "#cc79a7", ORANGE, "#56b4e9", GREY)
_MARKERS = "o^sDvPX"
_DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))


def styles(count: int, what: str) -> list[Style]:
    """A style for each of several series. `what` names them in the error if there are too many."""
    if count > MAX_SERIES:
        raise ValueError(f"{what} would need {count:,} styles, and a figure can tell {MAX_SERIES} apart")
    return list(islice(map(Style, cycle(_COLORS), cycle(_MARKERS), cycle(_DASHES)), count))


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.07))


def axes(ax: Axes | None, width: float = 0, height: float = 0) -> Axes:
    """The caller's axes, or those of a new figure of at least this size."""
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return new_figure(max(width, WIDTH), max(height, HEIGHT)).add_subplot() if ax is None else ax


def figure(fig: AnyFigure | None, width: float, height: float) -> AnyFigure:
    """The caller's figure, or a new one of this size in inches."""
    if fig is not None and not isinstance(fig, AnyFigure):
        raise TypeError(f"fig must be a matplotlib Figure or SubFigure, not {type(fig).__name__}")
    return new_figure(width, height) if fig is None else fig


def panels(fig: AnyFigure | None, count: int, argument: str) -> tuple[AnyFigure, list[Axes]]:
    """A grid of axes, filled by rows. `argument` is the one by which the caller chooses what is drawn."""
    if not 1 <= count <= MAX_PANELS:
        raise ValueError(
            f"a figure takes 1 to {MAX_PANELS} panels, not {count}: choose them with {argument}="
        )
    columns = min(math.ceil(math.sqrt(count)), 4)
    rows = math.ceil(count / columns)
    fig = figure(fig, 4.4 * columns, 3.4 * rows)
    grid = [fig.add_subplot(rows, columns, i + 1) for i in range(count)]
    for ax in grid:
        ax.locator_params("x", nbins=5)
    return fig, grid


def chosen(argument: str, name: object, options: Mapping[str, T]) -> T:
    one_of(argument, name, options)
    return options[str(name)]


def wrapped(text: str, width: int = 40) -> str:
    """A name on at most three lines."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def name_axes(ax: Axes, x: str, y: str, title: str = "") -> None:
    ax.set_xlabel(wrapped(x), **LITERAL)
    ax.set_ylabel(wrapped(y, 32), **LITERAL)
    if title:
        ax.set_title(wrapped(title, 44), fontsize="medium", **LITERAL)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], title: str | None = None) -> None:
    """A legend of (artist, name) pairs: beside the axes if the figure makes room for it, or else inside."""
    beside = isinstance(ax.figure.figure.get_layout_engine(), ConstrainedLayoutEngine)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    handles, names = zip(*entries, strict=True)
    # The names are set afterwards, since matplotlib may leave out one that starts with an underscore.
    box = ax.legend(
        handles,
        ["name"] * len(names),
        fontsize="small",
        handlelength=3,
        **(place if beside else {"loc": "best"}),
    )
    for sample in box.get_lines():  # faint points need a marker that can be told apart
        sample.set_alpha(1)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=wrapped(name, 24), **LITERAL)
    if title is not None:
        box.set_title(wrapped(title, 24))
        box.get_title().set(fontsize="small", **LITERAL)
