"""The figure of marginal means, or of comparisons among them, with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from leapfit.inference.marginal_means import Contrasts, MarginalMeans
from leapfit.inference.multiplicity import interval_adjustment
from leapfit.plot.canvas import REFERENCE, axes, legend, name_axes, styles
from leapfit.plot.variables import mark_levels

_SPREAD = 0.4  # of the groups at one level, in distances between levels


def means(result: MarginalMeans | Contrasts, *, ax: Axes | None = None) -> Axes:
    """Draw marginal means, or comparisons among them, with their intervals and a marker for each `by` group.

    `result` comes from `emmeans`, or from its `pairs` or `contrast`. Two means may differ although their
    intervals overlap: to judge that, draw the comparisons, whose intervals are adjusted.
    """
    if isinstance(result, Contrasts):
        result = result if result.level else result.confint()
        method = interval_adjustment(result.adjust)
        y_name, adjusted = "Estimate", "" if method == "none" else f" ({method.capitalize()})"
    elif isinstance(result, MarginalMeans):
        y_name, adjusted = f"Marginal mean of {result.response}", ""
    else:
        raise TypeError(f"result must come from emmeans, not be a {type(result).__name__}")
    assert result.level is not None
    names, groups = list(result.labels.columns), result._groups()
    n_own = len(names) - result.n_by
    places, levels = pd.factorize(np.array(_joined(result.labels, names[:n_own]), object))
    group_names = _joined(result.labels, names[n_own:])
    looks = styles(len(groups), "by")
    shifts = _SPREAD * ((np.arange(len(groups)) + 0.5) / len(groups) - 0.5)
    lower, upper = result["lower.CL"].to_numpy(), result["upper.CL"].to_numpy()
    ax = axes(ax)
    entries: list[tuple[Any, str]] = []
    for group, look, shift in zip(groups, looks, shifts, strict=True):
        x = places[group] + shift
        ax.vlines(x, lower[group], upper[group], color=look.color, label="_confidence")
        [points] = ax.plot(x, result.estimate[group], look.marker, color=look.color, label="_estimates")
        entries.append((points, group_names[group.start]))
    if isinstance(result, Contrasts):
        ax.axhline(0, **REFERENCE)
    if result.n_by:
        legend(ax, entries, ", ".join(names[n_own:]))
    mark_levels(ax.xaxis, np.arange(len(levels)), list(levels))
    ax.set_xlim(-0.5, len(levels) - 0.5)
    name_axes(ax, ", ".join(names[:n_own]), y_name, f"{100 * result.level:g}% confidence intervals{adjusted}")
    return ax


def _joined(labels: pd.DataFrame, names: Sequence[str]) -> list[str]:
    rows = labels[list(names)].to_numpy(object).tolist()
    return [", ".join(part if isinstance(part, str) else f"{part:.10g}" for part in row) for row in rows]
