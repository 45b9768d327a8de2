"""`anova` and `drop1` of robust models: Wald tests in place of sums of squares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from leapfit._rformat.numbers import Number
from leapfit.arrays.distributions import f_upper_tail
from leapfit.arrays.wald import directions_lost, wald_statistic
from leapfit.formula import INTERCEPT, Term
from leapfit.inference import anova_table as text
from leapfit.inference.anova_table import AnovaTable
from leapfit.inference.model_arguments import refuse_aliased
from leapfit.inference.recoding import affected_by_coding, for_testing, sum_coded
from leapfit.inference.sums_of_squares import rounding_norm
from leapfit.model import FormulaFit

if TYPE_CHECKING:
    from leapfit.arrays.inputs import Floats

_SAME_FIT = 1e-8  # the relative difference within which two residual norms are of one model


class _Test(NamedTuple):
    df: int
    f: float


def term_tests(model: FormulaFit, kind: int, response: str) -> AnovaTable:
    """The tests of type 1, 2 or 3."""
    terms, labels = model.design.terms, model.terms
    if kind == 1:
        effects = np.eye(len(model.design.names))[~model.fit.aliased]
        tests = [_test(model, effects[:, _kept(model, _coefficients(model, [term]))]) for term in terms]
    elif kind == 2 and terms:
        tests = [_marginal(model, term) for term in terms]
    else:
        refuse_aliased(model, "type 3 tests")
        coded = sum_coded(model)
        kind, labels = 3, [INTERCEPT] * model.intercept + labels
        tests = [_dropping(coded, [0])] if model.intercept else []
        tests += _after_all_others(model, coded, terms)
    return _table(model, text.response_heading(f"Wald Tests (Type {'I' * kind})", response), labels, tests)


def deletion_tests(model: FormulaFit, terms: Sequence[Term]) -> AnovaTable:
    tests = _after_all_others(model, for_testing(model, terms), terms)
    heading = text.single_term_heading(model.formula, adding=False)
    return _table(model, heading, [term.label for term in terms], tests)


def comparison_tests(models: Sequence[FormulaFit]) -> AnovaTable:
    """Each model against the one before it, with the covariance of the larger, as in lmtest's `waldtest`."""
    f: list[Number] = [None]
    p: list[Number] = [None]
    notes = []
    for number, pair in enumerate(pairwise(models), 2):
        small, large = sorted(pair, key=lambda model: (model.rank, len(model.design.names)))
        test = _restriction(small, large, f"models {number - 1} and {number}")
        f.append(test.f if test.df else None)
        p.append(_p_value(large, test))
        notes += _notes(large, [test])
    columns: dict[str, list[Number]] = {
        "Res.Df": [model.df_residual for model in models],
        "Df": [None, *(a.df_residual - b.df_residual for a, b in pairwise(models))],
        "F": f,
        "Pr(>F)": p,
    }
    heading = text.comparison_heading([model.formula for model in models], "Wald test")
    return AnovaTable(heading, [str(i + 1) for i in range(len(models))], columns, list(dict.fromkeys(notes)))


def _restriction(small: FormulaFit, large: FormulaFit, which: str) -> _Test:
    """The test that the coefficients which only the larger model has are 0."""
    fit, shared = large.fit, set(small.design.names)
    if fit._covariance.is_classical:
        raise ValueError(f"anova tests {which} with the covariance of the larger, so that one must be robust")
    directions = directions_lost(fit, [j for j, name in enumerate(large.design.names) if name not in shared])
    restricted_norm = math.hypot(fit._residual_norm, *(fit.effects[~fit.aliased] @ directions))
    if directions.shape[1] != large.rank - small.rank or not math.isclose(
        restricted_norm, small.fit._residual_norm, rel_tol=_SAME_FIT, abs_tol=rounding_norm(fit)
    ):
        raise ValueError(
            f"anova of robust models needs one of {which} to be the other without some coefficients; for "
            "other restrictions, use linear_hypothesis"
        )
    return _test(large, directions)


def _after_all_others(model: FormulaFit, coded: FormulaFit, terms: Sequence[Term]) -> list[_Test]:
    """The sum-coded model serves only where it must, as a two-way covariance may change with the coding."""
    affected = affected_by_coding(model, terms)
    tested = (coded if term in affected else model for term in terms)
    return [_dropping(one, _coefficients(one, [term])) for one, term in zip(tested, terms, strict=True)]


def _marginal(model: FormulaFit, term: Term) -> _Test:
    """As in car: the test of a term with those that contain it, less the test of those alone."""
    containing = [other for other in model.design.terms if term.variables < other.variables]
    whole = _dropping(model, _coefficients(model, [term, *containing]))
    part = _dropping(model, _coefficients(model, containing))
    if not part.df:
        return whole
    df = whole.df - part.df
    return _Test(df, max(whole.f * whole.df - part.f * part.df, 0) / df if df else math.nan)


def _coefficients(model: FormulaFit, terms: Sequence[Term]) -> list[int]:
    design = model.design
    return [j + design.intercept for term in terms for j in design.term_columns[design.terms.index(term)]]


def _kept(model: FormulaFit, coefficients: Sequence[int]) -> list[int]:
    return [j for j in coefficients if not model.fit.aliased[j]]


def _dropping(model: FormulaFit, coefficients: Sequence[int]) -> _Test:
    return _test(model, directions_lost(model.fit, coefficients)) if coefficients else _Test(0, math.nan)


def _test(model: FormulaFit, directions: Floats) -> _Test:
    return _Test(directions.shape[1], wald_statistic(model.fit, directions))


def _p_value(model: FormulaFit, test: _Test) -> Number:
    return float(f_upper_tail(test.f, test.df, model._covariance.df)) if test.df else None


def _notes(model: FormulaFit, tests: Sequence[_Test]) -> list[str]:
    notes = text.covariance_note(model._covariance)
    return notes + [text.SINGULAR_NOTE] * any(test.df and math.isnan(test.f) for test in tests)


def _table(
    model: FormulaFit, heading: Sequence[str], rows: Sequence[str], tests: Sequence[_Test]
) -> AnovaTable:
    columns: dict[str, list[Number]] = {
        "Df": [test.df for test in tests],
        "F value": [test.f if test.df else None for test in tests],
        "Pr(>F)": [_p_value(model, test) for test in tests],
    }
    return AnovaTable(heading, rows, columns, _notes(model, tests))
