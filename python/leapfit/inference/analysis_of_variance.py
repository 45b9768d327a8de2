"""Analysis of variance: of one model's terms, and between models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from leapfit._arguments import one_of
from leapfit._rformat.numbers import Number
from leapfit.formula import INTERCEPT
from leapfit.inference import anova_table as text
from leapfit.inference.anova_table import AnovaTable, AovTable, VarianceTable
from leapfit.inference.model_arguments import refuse_aliased
from leapfit.inference.nesting import are_nested
from leapfit.inference.recoding import sum_coded
from leapfit.inference.scopes import droppable
from leapfit.inference.sums_of_squares import (
    dropped_squares,
    f_columns,
    is_perfect,
    marginal_squares,
    model_squares,
    of_effects,
    overall_test,
    residual_squares,
)
from leapfit.inference.wald_tables import comparison_tests, term_tests
from leapfit.model import FormulaFit, checked_model, classical_model

_SAME = 1e-12  # the relative difference within which two computations of a response or weight agree


def anova(model: FormulaFit, *others: FormulaFit, type: Literal[1, 2, 3, "I", "II", "III"] = 1) -> AnovaTable:
    """Test the terms of a model, or compare models, as R's `anova` and `car::Anova`.

    A robust model gets Wald tests with its covariance, and no sums of squares.

    Parameters
    ----------
    model : Model
    *others : Model
        More models of the same response on the same rows. Each is tested against the one before it, with the
        error of the largest, if one of the two contains the other. For lack of fit, compare
        ``y ~ x`` with ``y ~ factor(x)``.
    type : {1, 2, 3}
        A term is tested after those before it (1), after all that do not contain it (2), or after all the
        others (3). Type 3 codes factors to sum to zero whatever the model's contrasts, so a main effect is
        averaged over the levels of the factors that it interacts with.

    Returns
    -------
    AnovaTable
    """
    kind = {"I": 1, "II": 2, "III": 3}.get(type, type) if isinstance(type, str) else type
    one_of("type", kind, (1, 2, 3))
    checked_model(model)
    if others:
        for other in others:
            checked_model(other, "each argument of anova but type=")
        if kind != 1:
            raise ValueError(f"type={type!r} is for the terms of one model, not for a comparison of models")
        return _comparison([model, *others])
    if not model._covariance.is_classical:
        return term_tests(model, int(kind), _response(model))
    if kind == 1:
        heading = text.response_heading("Analysis of Variance Table", _response(model))
        return AnovaTable(heading, *_sequential(model), _notes(model))
    return _marginal(model, int(kind))


def aov_table(model: FormulaFit) -> AovTable:
    """The sequential table, in the form of R's `summary(aov())`."""
    rows, columns = _sequential(classical_model(model, "aov", "anova gives its Wald tests"))
    if not model.df_residual:
        rows, columns = rows[:-1], {name: columns[name][:-1] for name in ("Df", "Sum Sq", "Mean Sq")}
    notes = [*text.missing_rows_note(model.n_missing), *_notes(model)]
    return AovTable((), rows, columns, notes, model.intercept)


def variance_table(model: FormulaFit) -> VarianceTable:
    """Split the total sum of squares into regression and error.

    Returns
    -------
    VarianceTable
        Beside the usual columns, ``Adj Sum Sq`` takes from the regression the mean squared error that each
        slope explains by chance, and gives it to the error. ``Variance`` is that over the total degrees of
        freedom. The regression's shares of the two totals are `r_squared` and `adj_r_squared`.
    """
    fit = checked_model(model).fit
    explained, error = model_squares(fit), residual_squares(fit)
    total = explained.plus(error)
    chance = explained.df * error.mean
    adjusted = [explained.total - chance, error.total + chance, total.total]
    f, p = overall_test(fit)
    columns: dict[str, list[Number]] = {
        "Df": [row.df for row in (explained, error, total)],
        "Sum Sq": [row.total for row in (explained, error, total)],
        "Mean Sq": [row.mean if row.df else None for row in (explained, error, total)],
        "Adj Sum Sq": [*adjusted],
        "Variance": [part / total.df if total.df else math.nan for part in adjusted],
        "F value": [f, None, None],
        "Pr(>F)": [p, None, None],
    }
    heading = text.response_heading("Sums of Squares", _response(model))
    rows = ["Regression", "Error", "Total"]
    return VarianceTable(
        heading,
        rows,
        columns,
        [*text.covariance_note(model._covariance), *_notes(model)],
        r_squared=fit.r_squared,
        adj_r_squared=fit.adj_r_squared,
    )


def _response(model: FormulaFit) -> str:
    response = model.design.formula.response
    assert response is not None
    return response.text


def _notes(model: FormulaFit) -> list[str]:
    return [text.PERFECT_FIT_NOTE] if model.df_residual and is_perfect(model.fit) else []


def _sequential(model: FormulaFit) -> tuple[list[str], dict[str, list[Number]]]:
    design, error = model.design, residual_squares(model.fit)
    effects = model.fit.effects[design.intercept :]
    by_term = {
        term.label: squares
        for term, columns in zip(design.terms, design.term_columns, strict=True)
        if (squares := of_effects(effects[columns.start : columns.stop])).df
    }
    rows = [*by_term.values(), error]
    f, p = f_columns(rows[:-1], error)
    return [*by_term, "Residuals"], {
        "Df": [row.df for row in rows],
        "Sum Sq": [row.total for row in rows],
        "Mean Sq": [row.mean for row in rows],
        "F value": [*f, None],
        "Pr(>F)": [*p, None],
    }


def _marginal(model: FormulaFit, kind: int) -> AnovaTable:
    fit, terms, groups = model.fit, model.design.terms, model.design.term_columns
    labels = model.terms
    if kind == 2 and terms:
        free = set(droppable(terms))
        last = iter(dropped_squares(fit, [g for term, g in zip(terms, groups, strict=True) if term in free]))
        tested = [
            next(last) if term in free else marginal_squares(fit, terms, groups, term) for term in terms
        ]
    else:  # as in car, which has no type II table of the intercept alone
        refuse_aliased(model, "type 3 tests")
        kind, labels = 3, [INTERCEPT] * fit.intercept + labels
        tested = dropped_squares(sum_coded(model).fit, [*[[-1]] * fit.intercept, *groups])
    error = residual_squares(fit)
    f, p = f_columns(tested, error)
    columns: dict[str, list[Number]] = {
        "Sum Sq": [*(row.total if row.df else None for row in tested), error.total],
        "Df": [row.df for row in (*tested, error)],
        "F value": [*f, None],
        "Pr(>F)": [*p, None],
    }
    heading = text.response_heading(f"Anova Table (Type {'I' * kind} tests)", _response(model))
    return AnovaTable(heading, [*labels, "Residuals"], columns, _notes(model))


def _comparison(models: Sequence[FormulaFit]) -> AnovaTable:
    for number, other in enumerate(models[1:], 2):
        if difference := _difference(models[0], other):
            raise ValueError(f"models 1 and {number} cannot be compared: {difference}")
    if not all(model._covariance.is_classical for model in models):
        return comparison_tests(models)
    errors = [residual_squares(model.fit) for model in models]
    changes = [a.minus(b) for a, b in pairwise(errors)]
    largest = min(models, key=lambda model: model.df_residual)
    f, p = f_columns(changes, residual_squares(largest.fit))
    notes = _notes(largest)
    for i, pair in enumerate(pairwise(models)):
        if f[i] is not None and not are_nested(*(model.fit for model in pair)):
            f[i] = p[i] = None
            notes.append(text.not_nested_note(i + 2))
    columns: dict[str, list[Number]] = {
        "Res.Df": [error.df for error in errors],
        "RSS": [error.total for error in errors],
        "Df": [None, *(change.df for change in changes)],
        "Sum of Sq": [None, *(change.total for change in changes)],
        "F": [None, *f],
        "Pr(>F)": [None, *p],
    }
    heading = text.comparison_heading([model.formula for model in models])
    return AnovaTable(heading, [str(i + 1) for i in range(len(models))], columns, notes)


def _difference(first: FormulaFit, second: FormulaFit) -> str | None:
    """Why the residual sums of squares of two models are not of the same thing, if they are not."""
    advice = "; fit both to the rows that have no missing value in either"
    if first.nobs != second.nobs:
        return f"they were fitted to different rows, {first.nobs:,} and {second.nobs:,} of them{advice}"
    (rows, y, weights), (other_rows, other_y, other_weights) = _counted(first), _counted(second)
    frame, other_frame = (model.design.sample.dataset.frame for model in (first, second))
    if frame.labels.equals(other_frame.labels) and not np.array_equal(rows, other_rows):
        return f"they were fitted to different rows{advice}"
    if not _agree(y, other_y):
        if _response(first) == _response(second):
            return f"they were fitted to different rows or values of the response {_response(first)}"
        return f"they have different responses, {_response(first)} and {_response(second)}"
    return None if _agree(weights, other_weights) else "they have different weights"


def _counted(model: FormulaFit) -> tuple[Any, Any, Any]:
    """The positions, responses and weights of the rows that count."""
    design = model.design
    if design.weights is None:
        return design.sample.positions, model._response, 1.0
    counted = design.weights > 0
    return design.sample.positions[counted], model._response[counted], design.weights[counted]


def _agree(a: Any, b: Any) -> bool:
    return a is b or bool(np.all(a == b)) or np.allclose(a, b, rtol=_SAME, atol=0)
