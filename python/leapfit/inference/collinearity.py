"""How each term relates to the others, and to the response given the others."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit.inference.model_arguments import refuse_aliased
from leapfit.inference.recoding import for_testing
from leapfit.inference.sums_of_squares import dropped_squares
from leapfit.model.model import checked_model

if TYPE_CHECKING:
    from leapfit.model import FormulaFit


def vif(model: FormulaFit) -> pd.DataFrame:
    """Return each term's variance inflation factor, as `car::vif` and olsrr's `ols_vif_tol`.

    Returns
    -------
    DataFrame
        A row per term. ``VIF`` is Fox and Monette's generalized value for a term of several columns,
        ``Tolerance`` is its reciprocal, and ``adjusted`` is VIF^(1 / (2 Df)), which compares across terms.
        Without an intercept the columns are not centred.
    """
    refuse_aliased(checked_model(model), "variance inflation factors")
    fit, groups = model.fit, model.design.term_columns
    positions = [[j + fit.intercept for j in group] for group in groups]
    inflation = fit.factor.core.variance_inflation(fit._solved, positions)
    df = np.array([len(group) for group in groups], np.int64)
    columns = {"VIF": inflation, "Tolerance": 1 / inflation, "Df": df, "adjusted": inflation ** (0.5 / df)}
    return pd.DataFrame(columns, index=name_index(model.terms))


def partial_cor(model: FormulaFit) -> pd.Series[float]:
    """Return the correlation of each term with the response, once all the other terms are taken out of both.

    For a term of several columns it is the root of the partial R squared, which has no sign. It is NaN for a
    term that the others determine. A term within an interaction is taken as in a type 3 test.
    """
    design = checked_model(model).design
    fit, groups = for_testing(model, design.terms).fit, design.term_columns
    explained = np.array([squares.norm if squares.df else np.nan for squares in dropped_squares(fit, groups)])
    signs = [fit.coef[fit.intercept + group[0]] if len(group) == 1 else 1.0 for group in groups]
    with np.errstate(invalid="ignore"):
        return pd.Series(
            np.copysign(explained / np.hypot(explained, fit._residual_norm), signs), name_index(model.terms)
        )
