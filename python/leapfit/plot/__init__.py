"""Figures of fits and data, drawn with matplotlib.

A function of one panel takes ``ax=`` and returns the Axes. One of several panels takes ``fig=`` and returns
the Figure. Without them it makes a new pyplot figure. None calls ``show()`` or changes a global setting.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError("figures need matplotlib: pip install 'leapfit[plot]'", name="matplotlib")

from leapfit.plot.averaging import inclusion, model_map
from leapfit.plot.curves import fit, fit_panels, fits, interaction, plane
from leapfit.plot.diagnostic import diagnostics, leverage, qq, residual_panels, residuals, scale_location
from leapfit.plot.influence import added_variable, added_variables, cooks_distance, dfbetas, dffits, hatvalues
from leapfit.plot.marginal_means import means
from leapfit.plot.pairs import scatter, scatter_matrix
from leapfit.plot.selection import criteria, criterion, cv_error, step_path, subset_map
from leapfit.plot.squares import variation
from leapfit.plot.transformations import boxcox, partial_residual, partial_residuals

__all__ = [
    "added_variable",
    "added_variables",
    "boxcox",
    "cooks_distance",
    "criteria",
    "criterion",
    "cv_error",
    "dfbetas",
    "dffits",
    "diagnostics",
    "fit",
    "fit_panels",
    "fits",
    "hatvalues",
    "inclusion",
    "interaction",
    "leverage",
    "means",
    "model_map",
    "partial_residual",
    "partial_residuals",
    "plane",
    "qq",
    "residual_panels",
    "residuals",
    "scale_location",
    "scatter",
    "scatter_matrix",
    "step_path",
    "subset_map",
    "variation",
]
