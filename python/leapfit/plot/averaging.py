"""Figures of an average over subsets: how much weight each term has, and which models hold it."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from leapfit._arguments import as_count
from leapfit.formula.values import Positions
from leapfit.plot.canvas import BLUE, GREY, LITERAL, REFERENCE, axes, name_axes
from leapfit.plot.selection import MAX_LABELS, short_label
from leapfit.selection.averaging import SubsetAverage

_NARROWEST_RULED = 0.004  # of the map's width; lines between narrower models would hide them


def inclusion(average: SubsetAverage, *, terms: int = 50, ax: Axes | None = None) -> Axes:
    """Draw each term's inclusion probability, the highest at the top. Those of the median model are blue.

    After sampling, a line through the end of each bar spans two standard errors on either side.

    Parameters
    ----------
    average : result of `average_subsets`
    terms : int
        The most terms to draw.
    ax : Axes, optional
    """
    shown, ax = _rows_of_terms(average, terms, ax)
    averaged, at = average._averaged, np.arange(len(shown))
    values, spread = averaged.inclusion[shown], 2 * averaged.inclusion_std_err[shown]
    ax.barh(at, values, height=0.7, color=np.where(averaged.median[shown], BLUE, GREY + "90").tolist())
    if average.method == "sample":
        ax.hlines(at, values - spread, values + spread, color="black", linewidth=1, label="_spread")
    ax.axvline(0.5, linestyle="--", **REFERENCE)
    ax.set_xlim(0, 1)
    name_axes(ax, "Inclusion probability", "", _title(average, shown))
    return ax


def model_map(average: SubsetAverage, *, models: int = 100, terms: int = 50, ax: Axes | None = None) -> Axes:
    """Draw which terms the heaviest models have: a column for each model, as wide as its weight.

    Parameters
    ----------
    average : result of `average_subsets`
    models : int
        The most columns. The result holds `n_top` models.
    terms : int
        The most rows. They are in order of inclusion probability.
    ax : Axes, optional
    """
    top = slice(as_count("models", models))
    shown, ax = _rows_of_terms(average, terms, ax)
    averaged = average._averaged
    weights, which = averaged.top_weights[top], averaged.top_terms[top]
    ends, rows = np.append(0, np.cumsum(weights)), np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(ends, rows, which[:, shown].T, cmap=ListedColormap([GREY + "20", BLUE]), vmin=0, vmax=1)
    gaps = ax.get_facecolor()
    ax.vlines(ends[1:][weights > _NARROWEST_RULED * ends[-1]], rows[0], rows[-1], color=gaps, linewidth=0.6)
    ax.hlines(rows, 0, ends[-1], color=gaps, linewidth=1.5)
    ax.spines[:].set_visible(False)
    heaviest = "heaviest model" if len(weights) == 1 else f"{len(weights):,} heaviest"
    name_axes(ax, f"Cumulative weight of the {heaviest}", "", _title(average, shown))
    return ax


def _rows_of_terms(average: SubsetAverage, most: int, ax: Axes | None) -> tuple[Positions, Axes]:
    """The terms of highest inclusion, and axes with a labelled row for each."""
    if not isinstance(average, SubsetAverage):
        raise TypeError(f"average must be a result of average_subsets, not {type(average).__name__}")
    if as_count("terms", most) > MAX_LABELS:
        raise ValueError(f"terms must be a whole number from 1 to {MAX_LABELS}, not {most!r}")
    if not average.labels:
        raise ValueError("average has no terms to draw")
    shown = np.argsort(-average._averaged.inclusion, kind="stable")[:most]
    ax = axes(ax, height=1 + 0.2 * len(shown))
    labels = [short_label(str(average.labels[term])) for term in shown]
    ax.set_yticks(range(len(shown)), labels, fontsize="small", **LITERAL)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    return shown, ax


def _title(average: SubsetAverage, shown: Positions) -> str:
    count = len(average.labels)
    parts = [f"{len(shown)} of {count:,} terms"] * (len(shown) < count)
    return ", ".join(parts + ["stopped early"] * (not average.finished)).capitalize()
