"""A model with its factors coded to sum to zero, for testing a term after the interactions that contain it.

Under treatment contrasts such a test is of the term at the other factors' first levels. With contrasts that
sum to zero it is of the term's average over their levels, and is the same for all such contrasts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from leapfit.arrays.solution import Solution
from leapfit.formula import Design, Sample, Term
from leapfit.formula.contrasts import at_levels
from leapfit.formula.values import Contrast, ContrastMatrix
from leapfit.inference.sums_of_squares import rounding_norm
from leapfit.model import FormulaFit

_SUM_TO_ZERO = ("sum", "helmert", "poly")
_SAME_FIT = 1e-6  # the relative difference within which two residual norms are of one model
_ROUNDING_MARGIN = 1000  # for a fit that is nearly perfect


def sum_coded(model: FormulaFit) -> FormulaFit:
    """The same model in contrasts that sum to zero. It costs a pass over the rows, unless it has them."""
    design, old = model.design, model.design.sample
    changed = {
        label: (levels, _centred(contrast, levels))
        for label, (levels, contrast) in old.codings.items()
        if label in design.factors and contrast not in _SUM_TO_ZERO
    }
    if not changed:
        return model
    sample = Sample(old.dataset, old.extras, old.rows, old.n_missing, old.codings | changed)
    recoded = model.refit(Design(design.formula, sample))
    if not _fit_alike(model.fit, recoded.fit):
        raise ValueError(
            f"{model.formula} is another model under other contrasts, as it lacks a term that one of its "
            'interactions contains: add that term, or fit with contrasts="sum"'
        )
    return recoded


def _centred(contrast: Contrast, levels: Sequence[str]) -> Contrast:
    """Contrasts that sum to zero, and with the intercept have the same span."""
    if isinstance(contrast, str):
        return "helmert"  # with two levels, its coefficient has the sign of the treatment contrast's
    columns = at_levels(contrast, levels)
    return ContrastMatrix(contrast.names, columns - columns.mean(axis=1, keepdims=True), None)


def for_testing(model: FormulaFit, terms: Sequence[Term]) -> FormulaFit:
    """`sum_coded` if the coding affects the test of one of these terms after all others, else the model."""
    return sum_coded(model) if affected_by_coding(model, terms) else model


def affected_by_coding(model: FormulaFit, terms: Sequence[Term]) -> set[Term]:
    """Those of the terms that an interaction with a factor contains."""
    factors = frozenset(model.design.factors)
    interactions = [term.variables for term in model.design.terms if len(term.variables) > 1]
    return {
        term
        for larger in interactions
        for term in terms
        if term.variables < larger and (larger - term.variables) & factors
    }


def _fit_alike(first: Solution, second: Solution) -> bool:
    rounding = _ROUNDING_MARGIN * rounding_norm(first)
    return math.isclose(first._residual_norm, second._residual_norm, rel_tol=_SAME_FIT, abs_tol=rounding)
