"""Checks on the residuals: unequal variance, outliers and influential rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from leapfit._arguments import as_count, as_flag, checked_number
from leapfit._labels import name_index
from leapfit._results import Result
from leapfit._rformat.names import abbreviate
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.distributions import f_upper_tail, t_two_sided
from leapfit.arrays.fit import ols
from leapfit.formula import Formula
from leapfit.inference.model_arguments import numbers_by_row, refuse_perfect, with_data
from leapfit.inference.scopes import scope_terms
from leapfit.model import FormulaFit, classical_model
from leapfit.stats.hypothesis_test import HypothesisTest


def bptest(
    model: FormulaFit,
    studentize: bool = True,
    *,
    variance: Any = None,
    data: Any = None,
    functions: Mapping[str, Any] | None = None,
) -> HypothesisTest:
    """Test whether the variance of the errors depends on the predictors, as `lmtest::bptest`.

    The squared residuals, times the weights if there are any, are regressed on an intercept and the model's
    columns, or those of `variance`.

    Parameters
    ----------
    model : Model
    studentize : bool
        Use Koenker's form, which does not assume normal errors.
    variance : str, list of str or array_like, optional
        A formula such as ``"~ z + I(z^2)"``, in which a dot stands for the model's terms; term labels; or one
        number for each row, such as ``model.fitted``. If a variable of the formula is missing in some rows,
        the model is fitted again without them.
    data, functions : optional
        As for `Model.update`, if the model lacks something that `variance` needs.
    """
    model, columns = _variance_columns(with_data(model, data, functions), variance)
    fit, design = model.fit, model.design
    studentize = as_flag("studentize", studentize)
    refuse_perfect(model, "bptest")
    scaled, counted = fit._plain_residuals / fit.sigma, None
    if design.weights is not None:
        scaled, counted = scaled * np.sqrt(design.weights), (design.weights > 0).astype(np.float64)
    squares = np.square(scaled) * (fit.nobs / fit.df_residual)  # with mean 1
    spread = ols(columns, squares, weights=counted, copy=False, **model.options._asdict())
    if not spread.df_model:
        source = model.formula if variance is None else "variance"
        raise ValueError(f"bptest needs a predictor that varies, and {source} has none")
    statistic = fit.nobs * spread.r_squared if studentize else spread.mss / 2
    return HypothesisTest(
        method="studentized " * studentize + "Breusch-Pagan test",
        data_names=[model.formula],
        statistic_name="BP",
        statistic=statistic,
        df=spread.df_model,
        p_value=float(special.chdtrc(spread.df_model, statistic)),
    )


def _variance_columns(model: FormulaFit, variance: Any) -> tuple[FormulaFit, Columns]:
    """The model on the rows where `variance` is present, and the columns that it names."""
    if variance is None:
        return model, model._source.columns()
    labels = variance if isinstance(variance, list | tuple) else [variance]
    if not all(isinstance(label, str) for label in labels):
        numbers = numbers_by_row(model, variance, "variance")
        return model, Columns([Column(numbers)], len(numbers))
    design = model._source.design()
    terms = scope_terms(Formula(None, design.formula.right), variance, "variance")
    scope = design.formula.with_terms(terms)
    if scope.repeats_response:
        raise ValueError("variance cannot have the response, which always goes with its own errors")
    covered = design.covering(scope)
    if covered is not design:
        model = model.refit(covered)
    return model, covered.with_terms(terms, intercept=True).columns


def outlier_test(model: FormulaFit, cutoff: float = 0.05, n_max: int = 10) -> OutlierTest:
    """Test each externally studentized residual with Bonferroni's correction, as `car::outlierTest`.

    Parameters
    ----------
    model : Model
    cutoff : float
        List the rows whose corrected p-value is at most this, or if there are none the most extreme row.
    n_max : int
        The most rows to list.
    """
    fit = classical_model(model, "outlier_test").fit
    cutoff, n_max = checked_number("cutoff", cutoff), as_count("n_max", n_max)
    if cutoff <= 0:
        raise ValueError(f"cutoff must be above 0, not {cutoff}")
    if fit.df_residual < 2:
        raise ValueError(f"outlier_test needs 2 residual degrees of freedom, and has {fit.df_residual}")
    refuse_perfect(model, "outlier_test")
    t = fit.rstudent()
    tested = (~np.isnan(t) & (fit._weights > 0)).nonzero()[0]
    rows = tested[(-np.abs(t[tested])).argsort(kind="stable")[:n_max]]  # p-values would tie at 0
    p = t_two_sided(t[rows], fit.df_residual - 1)
    corrected = len(tested) * p
    values = np.array([t[rows], p, np.where(corrected > 1, np.nan, corrected)]).T
    count = int(np.count_nonzero(corrected <= cutoff))
    shown, columns = slice(count or 1), name_index(["rstudent", "unadjusted p-value", "Bonferroni p"])
    table = pd.DataFrame(values[shown], model.row_labels.take(rows[shown]), columns, copy=False)
    return OutlierTest(table, count > 0, cutoff)


def influence_measures(model: FormulaFit) -> InfluenceMeasures:
    """R's `influence.measures`, which has no row of weight zero and no aliased coefficient."""
    fit, weights = model.fit, model.design.weights
    counted: Any = slice(None) if weights is None else weights > 0
    kept = np.flatnonzero(~fit.aliased)
    by_row = (fit.dffits(), fit.covratio(), fit.cooks_distance(), fit.hatvalues())
    measures = np.column_stack([fit.dfbetas()[:, kept], *by_row])[counted]
    dffits, ratio, cook, hat = measures[:, -4:].T
    k, n = fit.rank, np.count_nonzero(hat > 0)
    share = k / (n - k) if n > k else math.nan
    flags = np.column_stack(
        [
            np.abs(measures[:, :k]) > 1,
            np.abs(dffits) > 3 * math.sqrt(share),
            np.abs(1 - ratio) > 3 * share,
            f_upper_tail(cook, k, n - k) < 0.5,
            hat * n > 3 * k,
        ]
    )
    rows, columns = model.row_labels[counted], influence_columns([model.design.names[j] for j in kept])
    tables = (pd.DataFrame(values, rows, name_index(columns), copy=False) for values in (measures, flags))
    return InfluenceMeasures(model.call, *tables)


def influence_columns(coefficients: Sequence[str]) -> list[str]:
    """R's names for the columns of the influence table."""
    short = abbreviate(["1_" if name == "(Intercept)" else name for name in coefficients])
    return [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]


@dataclass(repr=False, eq=False)
class InfluenceMeasures(Result):
    """The influence of each row.

    Attributes
    ----------
    table : DataFrame
        DFBETAS for each coefficient, then DFFITS, the covariance ratio, Cook's distance and the hat value.
    is_influential : DataFrame of bool
        Which cells of `table` pass R's thresholds.
    """

    call: str
    measures: pd.DataFrame
    is_influential: pd.DataFrame

    _stored_as = "influence"
    _view = "diagnostics:InfluenceMeasuresView"

    @property
    def influential(self) -> pd.DataFrame:
        """The rows of `table` that any measure flags."""
        return self.measures[self.is_influential.any(axis=1).to_numpy()]

    def _frame(self) -> pd.DataFrame:
        return self.measures


@dataclass(repr=False, eq=False)
class OutlierTest(Result):
    """The outliers in `table`, or the most extreme row if none is `significant`."""

    outliers: pd.DataFrame
    significant: bool
    cutoff: float

    _stored_as = "outliers"
    _view = "diagnostics:OutlierTestView"

    def _frame(self) -> pd.DataFrame:
        return self.outliers
