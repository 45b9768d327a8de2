"""Overviews of a fit: R's summary, lmtest's coefficient tests and olsrr's report."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

from leapfit._arguments import one_of
from leapfit._rformat.numbers import Number, nan_as_missing
from leapfit.arrays.distributions import t_two_sided
from leapfit.arrays.sandwich import robust_std_err
from leapfit.arrays.statistics import pred_r_squared
from leapfit.inference.sums_of_squares import f_test, is_perfect, model_squares, residual_squares
from leapfit.model.model import checked_model
from leapfit.report.models import COEFFICIENT_COLUMNS, QUARTILE_NAMES, CoefficientTest, Summary
from leapfit.report.olsrr import RegressionReport
from leapfit.stats.quantiles import quartiles

if TYPE_CHECKING:
    from collections.abc import Sequence

    from leapfit.model import FormulaFit

_MOST_DF_LISTED = 5  # with more degrees of freedom, R shows the residuals' quartiles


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
    )


def coeftest(model: FormulaFit, vcov: Literal["HC0", "HC1", "HC2", "HC3"] | None = None) -> CoefficientTest:
    """Test each coefficient that is not aliased, as lmtest's `coeftest` does.

    Parameters
    ----------
    model : Model
    vcov : {None, "HC0", "HC1", "HC2", "HC3"}
        The covariance of `Model.vcov`. The default assumes one error variance, and the others do not.

    Returns
    -------
    CoefficientTest
    """
    fit = checked_model(model).fit
    one_of("vcov", vcov, (None, "HC0", "HC1", "HC2", "HC3"))
    kept = np.flatnonzero(~fit.aliased)
    coef = fit.coef[kept]
    std_err = (fit.std_err if vcov is None else robust_std_err(fit, vcov, model.row_labels))[kept]
    with np.errstate(all="ignore"):
        t = coef / std_err
    columns = (values.tolist() for values in (coef, std_err, t, t_two_sided(t, fit.df_residual)))
    names = [model.design.names[j] for j in kept]
    return CoefficientTest(names, dict(zip(COEFFICIENT_COLUMNS, columns, strict=True)))


def regression_report(model: FormulaFit) -> RegressionReport:
    """olsrr's `ols_regress`. Its means use the weights."""
    fit, design = model.fit, model.design
    explained, error = model_squares(fit), residual_squares(fit)
    f, p = f_test(explained, error)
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
    return RegressionReport(metrics, squares, list(design.names), columns)
