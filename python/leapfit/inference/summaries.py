"""The two overviews of a fit: R's summary and olsrr's report."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from leapfit.arrays.statistics import pred_r_squared
from leapfit.inference.quantiles import quartiles
from leapfit.inference.squares import f_test, is_perfect, model_squares, residual_squares
from leapfit.report.models import QUARTILE_NAMES, Summary
from leapfit.report.numbers import nan_as_missing
from leapfit.report.olsrr import RegressionReport

if TYPE_CHECKING:
    from collections.abc import Sequence

    from leapfit.model import Model

_MOST_DF_LISTED = 5  # with more degrees of freedom, R shows the residuals' quartiles


def summary(model: Model) -> Summary:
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


def regression_report(model: Model) -> RegressionReport:
    """olsrr's `ols_regress`. Its means use the weights."""
    fit, design = model.fit, model.design
    explained, error = model_squares(fit), residual_squares(fit)
    f, p = f_test(explained, error)
    with np.errstate(all="ignore"):
        mean = np.average(model.response.to_numpy(), weights=design.weights)
        metrics = {
            "R": math.sqrt(fit.r_squared),
            "R-Squared": fit.r_squared,
            "Adj. R-Squared": fit.adj_r_squared,
            "Pred R-Squared": float(pred_r_squared(fit.press, fit.tss)),
            "MAE": float(np.average(np.abs(fit.residuals), weights=design.weights)),
            "RMSE": math.sqrt(fit.rss / fit.nobs),
            "MSE": fit.rss / fit.nobs,
            "Coef. Var": float(100 * fit.sigma / mean),
            "AIC": fit.aic,
            "SBC": fit.bic,
        }
    squares = {
        "Sum of Squares": [explained.total, error.total, fit.tss],
        "DF": [explained.df, error.df, explained.df + error.df],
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
    columns = {name: nan_as_missing(values.tolist()) for name, values in estimates.items()}
    return RegressionReport(metrics, squares, list(design.names), columns)
