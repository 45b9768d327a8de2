"""The picture of R squared."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon

from leapfit.model import FormulaFit
from leapfit.model.grid import counted
from leapfit.plot.canvas import BLUE, GREY, ORANGE, REFERENCE, axes, legend, name_axes
from leapfit.plot.marks import points
from leapfit.plot.variables import response


def variation(
    model: FormulaFit, *, adjusted: bool = False, alpha: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the total, regression and error variances as squares, over the response against its fit.

    The squares stand on the sides of a right triangle, so the two smaller add up to the total, and R squared
    is the regression's share. An offset is taken off the response, and weights are scaled to a mean of 1.

    Parameters
    ----------
    model : Model
    adjusted : bool
        Whether the error is the mean square, which makes the share the adjusted R squared. If that is
        negative, the regression has no square.
    alpha : float, optional
        The points' opacity, from 0 to 1. By default it falls as they grow in number.
    ax : Axes, optional
    """
    name, design, fit = response(model)[0], model.design, model.fit
    mean_weight = 1 if design.weights is None else design.weights.sum() / fit.nobs
    share = fit.adj_r_squared if adjusted else fit.r_squared
    if np.isnan(share):
        raise ValueError(f"{model.formula} has no {'adjusted ' * adjusted}R squared to draw")
    total = fit.tss / (fit.nobs - fit.intercept) / mean_weight
    regression, error = total * share, total * (1 - share)
    centre = np.average(model.fit._rows.y, weights=design.weights) if fit.intercept else 0.0
    # The corners of the triangle as complex numbers, in which a quarter turn is a product.
    start = complex(centre, centre)
    corner = start + np.sqrt(max(regression, 0))
    top = corner + 1j * np.sqrt(error)
    ax = axes(ax)
    entries = []
    for part, area, tail, side, color, hatch in (
        ("Total", total, start, (top - start) / abs(top - start) * np.sqrt(total), GREY, ""),
        ("Regression", regression, corner, start - corner, BLUE, "//"),
        ("Error", error, top, corner - top, ORANGE, ".."),
    ):
        corners = tail + side * np.array([0, 1, 1 + 1j, 1j])
        square = Polygon(
            np.c_[corners.real, corners.imag],
            facecolor=to_rgba(color, 0.25),
            edgecolor=color,
            hatch=hatch,
            label=f"_{part.lower()}",
            zorder=2.5,
        )
        entries.append((ax.add_patch(square), f"{part}: {area:.4g}"))
    points(ax, fit.fitted, counted(model, model.fit._rows.y), alpha=alpha)
    ax.axline((centre, centre), slope=1, linestyle=":", **REFERENCE)
    ax.set_aspect("equal", adjustable="datalim")
    legend(ax, entries, "Variance")
    name += "" if design.offset is None else " − offset"
    name_axes(ax, f"Fitted {name}", name, f"{'Adjusted ' * adjusted}R² = {share:.3f}")
    return ax
