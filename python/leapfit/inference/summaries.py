"""Overviews of a fit: R's summary, lmtest's coefficient tests and olsrr's report."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leapfit._arguments import one_of
from leapfit._results import Result, number_frame
from leapfit._rformat.numbers import Number, NumberColumns, nan_as_missing
from leapfit.arrays.robust_fit import RobustFit
from leapfit.arrays.sandwich import WHITE_KINDS, white
from leapfit.arrays.statistics import pred_r_squared
from leapfit.inference.anova_table import covariance_note
from leapfit.inference.sums_of_squares import is_perfect, model_squares, overall_test, residual_squares
from leapfit.model import FormulaFit, checked_model
from leapfit.stats.quantiles import quartiles

_MOST_DF_LISTED = 5  # with more degrees of freedom, R shows the residuals' quartiles
COEFFICIENT_COLUMNS = ("Estimate", "Std. Error", "t value", "Pr(>|t|)")
QUARTILE_NAMES = ("Min", "1Q", "Median", "3Q", "Max")

SOURCES = ("Regression", "Residual", "Total")


def summary(model: FormulaFit) -> Summary:
    """R's `summary` of a linear model."""
    fit, names, weights = model.fit, model.design.names, model.design.weights
    residuals, weighted = fit.residuals, False
    if weights is not None:
        counted = slice(None) if fit.nobs == len(weights) else weights > 0
        residuals = residuals[counted] * np.sqrt(weights[counted])
        weighted = bool(weights[counted].min() < weights.max())
    labels: Sequence[str]
    if fit.df_residual > _MOST_DF_LISTED:
        labels, values = QUARTILE_NAMES, quartiles(residuals)
    else:
        rows = model.row_labels if weights is None else model.row_labels[counted]
        labels, values = list(map(str, rows)), residuals.tolist()
    return Summary(
        call=model.call,
        names=list(names),
        coef=fit.coef,
        std_err=fit.std_err,
        t_values=fit.t_values,
        p_values=fit.p_values,
        aliased=fit.aliased,
        residual_names=labels,
        residual_values=values,
        weighted=weighted,
        sigma=fit.sigma,
        nobs=fit.nobs,
        df_residual=fit.df_residual,
        df_model=fit.df_model,
        r_squared=fit.r_squared,
        adj_r_squared=fit.adj_r_squared,
        f_statistic=fit.f_statistic,
        f_p_value=fit.f_p_value,
        n_missing=model.n_missing,
        r_would_drop=[names[j] for j in fit.r_would_drop.nonzero()[0]],
        perfect_fit=fit.df_residual > 0 and is_perfect(fit),
        errors=fit._covariance.label,
        df_tests=fit._covariance.df,
    )


def coeftest(model: FormulaFit, vcov: Literal["HC0", "HC1", "HC2", "HC3"] | None = None) -> CoefficientTest:
    """Test each coefficient that is not aliased, as lmtest's `coeftest` does.

    Parameters
    ----------
    model : Model
    vcov : {None, "HC0", "HC1", "HC2", "HC3"}
        The covariance of `Model.vcov`. The default is the model's own; the others allow unequal variances.

    Returns
    -------
    CoefficientTest
    """
    fit = checked_model(model).fit
    one_of("vcov", vcov, (None, *WHITE_KINDS))
    notes = covariance_note(fit._covariance) if vcov is None else []
    if vcov is not None:
        fit = RobustFit(fit, white(fit, vcov, model.row_labels))
    kept = np.flatnonzero(~fit.aliased)
    columns = (values[kept].tolist() for values in (fit.coef, fit.std_err, fit.t_values, fit.p_values))
    names = [model.design.names[j] for j in kept]
    return CoefficientTest(names, dict(zip(COEFFICIENT_COLUMNS, columns, strict=True)), notes)


def regression_report(model: FormulaFit) -> RegressionReport:
    """olsrr's `ols_regress`. Its means use the weights."""
    fit, design = model.fit, model.design
    explained, error = model_squares(fit), residual_squares(fit)
    f, p = overall_test(fit)
    total = explained.plus(error)
    with np.errstate(all="ignore"):
        mean = np.average(model.response.to_numpy(), weights=design.weights)
        relative_press = fit.nobs * np.divide(fit.loocv_rmse, total.norm) ** 2
        metrics = {
            "R": math.sqrt(fit.r_squared),
            "R-Squared": fit.r_squared,
            "Adj. R-Squared": fit.adj_r_squared,
            "Pred R-Squared": float(pred_r_squared(relative_press, 1.0)),
            "MAE": float(np.average(np.abs(fit._plain_residuals), weights=design.weights)),
            "RMSE": error.norm / math.sqrt(fit.nobs),
            "MSE": fit.rss / fit.nobs,
            "Coef. Var": float(100 * fit.sigma / mean),
            "AIC": fit.aic,
            "SBC": fit.bic,
        }
    squares: dict[str, list[Number]] = {
        "Sum of Squares": [explained.total, error.total, total.total],
        "DF": [explained.df, error.df, total.df],
        "Mean Square": nan_as_missing([explained.mean, error.mean, math.nan]),
        "F": [f, None, None],
        "Sig.": [p, None, None],
    }
    lower, upper = fit.confint().T
    estimates = {
        "Beta": fit.coef,
        "Std. Error": fit.std_err,
        "Std. Beta": np.concatenate([[math.nan] * design.intercept, model.standardized_coef.to_numpy()]),
        "t": fit.t_values,
        "Sig": fit.p_values,
        "lower": lower,
        "upper": upper,
    }
    columns = {name: nan_as_missing(np.asarray(values).tolist()) for name, values in estimates.items()}
    return RegressionReport(metrics, squares, list(design.names), columns, covariance_note(fit._covariance))


@dataclass(repr=False, eq=False)
class CoefficientTest(Result):
    """The result of `coeftest`, whose `table` has estimates, standard errors, t values and p-values."""

    names: Sequence[str]
    columns: dict[str, list[Number]]
    notes: Sequence[str] = ()

    _stored_as = "coefficient_test"
    _view = "models:CoefficientTestView"

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.names, self.columns)


@dataclass(repr=False, eq=False, kw_only=True)
class Summary(Result):
    """R's summary of a linear model.

    Attributes
    ----------
    table, coefficients : DataFrame
        Estimates, standard errors, t values and p-values, with a row of NaN for an aliased column.
    residual_names, residual_values : sequence
        The quartiles of the weighted residuals, or each of them if there are at most five degrees of freedom.
    sigma, df_residual, df_model, r_squared, adj_r_squared, f_statistic, f_p_value
        The F test is on `df_model` and `df_tests` degrees of freedom.
    errors : str
        The kind of standard errors, with the number of clusters.
    df_tests : float
        The degrees of freedom of the t tests. With classical errors it is `df_residual`.
    n_missing : int
        The rows dropped for a missing value.
    r_would_drop : list of str
        The columns that R would have called aliased, but which the data determine.
    """

    call: str
    names: Sequence[str]
    coef: NDArray[np.float64]
    std_err: NDArray[np.float64]
    t_values: NDArray[np.float64]
    p_values: NDArray[np.float64]
    aliased: NDArray[np.bool_]
    residual_names: Sequence[str]
    residual_values: Sequence[float]
    weighted: bool
    sigma: float
    nobs: int
    df_residual: int
    df_model: int
    r_squared: float
    adj_r_squared: float
    f_statistic: float
    f_p_value: float
    n_missing: int
    r_would_drop: Sequence[str]
    perfect_fit: bool
    errors: str
    df_tests: float

    _stored_as = "summary"
    _view = "models:SummaryView"

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.table

    def _columns(self) -> dict[str, list[Number]]:
        columns = [values.tolist() for values in (self.coef, self.std_err, self.t_values, self.p_values)]
        for row in self.aliased.nonzero()[0]:
            for column in columns:
                column[row] = None
        return dict(zip(COEFFICIENT_COLUMNS, columns, strict=True))

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.names, self._columns())


@dataclass(repr=False, eq=False)
class RegressionReport(Result):
    """Measures of fit, sums of squares and coefficients.

    Attributes
    ----------
    metrics : dict
        The ten numbers under "Model Summary", by their printed names.
    anova, table : DataFrame
        The sums of squares, and the coefficients.
    """

    metrics: Mapping[str, float]
    squares: NumberColumns
    names: Sequence[str]
    estimates: NumberColumns
    notes: Sequence[str] = ()

    _stored_as = "report"
    _view = "olsrr:RegressionReportView"

    @property
    def anova(self) -> pd.DataFrame:
        return number_frame(SOURCES, self.squares)

    def _frame(self) -> pd.DataFrame:
        return number_frame(self.names, self.estimates)
