"""`lm`, and the model that it returns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from leapfit.formula import Dataset, open_frame, read_formula
from leapfit.formula.dataset import Contrasts
from leapfit.formula.terms import names_in
from leapfit.inference import diagnostics, summaries
from leapfit.inference.analysis_of_variance import aov_table
from leapfit.inference.anova_table import AovTable
from leapfit.inference.diagnostics import InfluenceMeasures
from leapfit.inference.summaries import RegressionReport, Summary
from leapfit.model import FormulaFit
from leapfit.model.fitting import Options, check_contrasts, fit_formula
from leapfit.report.models import model_html, model_text

if TYPE_CHECKING:
    from leapfit.plot.canvas import AnyFigure


def lm(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    contrasts: Contrasts = None,
    functions: Mapping[str, Any] | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> Model:
    """Fit a linear model given by one of R's formulas.

    Parameters
    ----------
    formula : str
        Such as ``"mpg ~ wt * factor(cyl) + I(hp^2)"``. It is parsed, and never run as Python.
    data : data frame or dict
        A pandas, Polars or PyArrow frame, or a dict of columns. Rows with a missing value in a variable of
        the formula are dropped.
    weights, offset : str or array_like, optional
        A column's name, an expression such as ``"1/x"``, or a value for each row. A Series is matched by its
        index. Weights are precisions, not counts. An offset is a term whose coefficient is 1.
    subset : str or array_like of bool, optional
        Which rows to fit, given in the same ways.
    contrasts : str or mapping, optional
        "treatment", "poly", "sum" or "helmert": for all factors, or by variable, as in ``{"g": "sum"}``. The
        default is "poly" for an ordered factor and "treatment" for any other. A variable may also have a
        matrix, with a row for each level: an array, a dict of named columns, or a frame indexed by level.
    functions : mapping, optional
        Your own functions and constants, by the names that the formula uses. A function gets NumPy arrays.
        The model predicts only with functions that work row by row.
    tol, threads : optional
        As for `ols`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import leapfit as lf
    >>> model = lf.lm("mpg ~ wt + factor(cyl)", lf.datasets.load("mtcars"))
    >>> round(model.r_squared, 4)
    0.8374
    """
    frame = open_frame(data, names_in(formula))
    arguments = {"subset": subset, "weights": weights, "offset": offset}
    parsed, dataset = read_formula(formula, frame.names), Dataset(frame, functions, contrasts)
    model = fit_formula(parsed, dataset, arguments, lambda design: Model(design, Options(tol, threads)))
    check_contrasts(contrasts, model.design)
    return model


def aov(formula: str | Model, data: Any = None, **options: Any) -> AovTable:
    """Return the sequential table in the form of R's `summary(aov(formula, data))`.

    Parameters
    ----------
    formula : str or Model
    data, **options
        As for `lm`, if `formula` is not a model already.
    """
    if not isinstance(formula, Model):
        return aov_table(lm(formula, data, **options))
    if data is not None or options:
        raise TypeError("aov takes either a model, or a formula with its data and options")
    return aov_table(formula)


class Model(FormulaFit):
    """The result of `lm`.

    It has the attributes and methods of the result of `ols`, labelled with R's coefficient names and the
    frame's index. It does not change when the data do.

    Attributes
    ----------
    fit : Fit
        The same results as NumPy values. With an offset, it is the fit of the response less the offset.
    design : Design
        The terms, columns and rows.
    """

    def summary(self) -> Summary:
        """Return R's summary: the coefficient table, sigma, R squared and the F test."""
        return summaries.summary(self)

    def influence_measures(self) -> InfluenceMeasures:
        """Return R's table of DFBETAS, DFFITS, covariance ratios, Cook's distances and leverages."""
        return diagnostics.influence_measures(self)

    def report(self) -> RegressionReport:
        """Return olsrr's report on the fit."""
        return summaries.regression_report(self)

    def plot(
        self,
        *,
        labels: int = 3,
        alpha: float | None = None,
        jitter: float | None = None,
        fig: AnyFigure | None = None,
    ) -> AnyFigure:
        """Draw R's four diagnostic panels, with this many extreme rows labelled, and return the figure."""
        from leapfit import plot  # matplotlib is optional, and slow to load

        return plot.diagnostics(self, labels=labels, alpha=alpha, jitter=jitter, fig=fig)

    def __repr__(self) -> str:
        return model_text(self)

    def _repr_html_(self) -> str:
        return model_html(self)
