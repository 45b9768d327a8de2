"""`drop1` and `add1`: the F test and AIC of each model that is one term away."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from leapfit._arguments import checked_penalty
from leapfit._rformat.numbers import Number
from leapfit.arrays.solution import Solution
from leapfit.arrays.statistics import extract_aic_of_norm
from leapfit.inference.anova_table import AnovaTable, lost_rows_note, single_term_heading
from leapfit.inference.model_arguments import with_data
from leapfit.inference.recoding import for_testing
from leapfit.inference.scopes import Scope, addable, droppable, own_terms, scope_terms, without
from leapfit.inference.sums_of_squares import Squares, dropped_squares, f_test, residual_squares
from leapfit.inference.term_moves import Move, ScopeFactor, Submodel, leaving
from leapfit.inference.wald_tables import deletion_tests
from leapfit.model import FormulaFit, checked_model, classical_model


def drop1(model: FormulaFit, scope: Scope | None = None, *, k: float = 2) -> AnovaTable:
    """Test each term by leaving out its columns, as R's `drop1(model, test = "F")`.

    A robust model gets Wald tests with its covariance, and no sums of squares or AIC.

    Parameters
    ----------
    model : Model
    scope : formula, model or list of term labels, optional
        The terms to test; ``"~ ."`` is all. The default is those that no interaction contains. One
        that an interaction contains gets its type 3 test, whatever the contrasts.
    k : float
        The penalty per coefficient in the AIC column.
    """
    design = checked_model(model).design
    terms = droppable(design.terms) if scope is None else own_terms(design.formula, scope, "scope")
    if not model._covariance.is_classical:
        return deletion_tests(model, terms)
    fit = for_testing(model, terms).fit
    columns = dict(zip(design.terms, design.term_columns, strict=True))
    costs = dropped_squares(fit, [columns[term] for term in terms])
    moves = [leaving(fit, term, cost) for term, cost in zip(terms, costs, strict=True)]
    return _table(single_term_heading(model.formula, adding=False), fit, moves, checked_penalty(k))


def add1(
    model: FormulaFit,
    scope: Scope,
    *,
    k: float = 2,
    data: Any = None,
    functions: Mapping[str, Any] | None = None,
) -> AnovaTable:
    """Test each term that could be added, as R's `add1(model, scope, test = "F")`.

    All the models are fitted to the same rows: those where no candidate is missing.

    Parameters
    ----------
    model : Model
    scope : formula, model or list of term labels
        The candidates, such as ``"~ . + x"`` or ``"~ .^2"``. Of a formula or model, an interaction is tried
        only if its margins are in the model already.
    k : float
        The penalty per coefficient in the AIC column.
    data, functions : optional
        As for `Model.update`. A model that was pickled needs them for what it did not use.
    """
    classical_model(model, "add1", "compare it with its update() in anova")
    model, k = with_data(model, data, functions), checked_penalty(k)
    terms = without(scope_terms(model.design.formula, scope), model.design.terms)
    if isinstance(scope, str | FormulaFit):
        terms = addable(terms)
    if not terms:
        raise ValueError(f"scope has no term that is not in {model.formula} already")
    scope_factor = ScopeFactor(model, terms)
    current = Submodel(scope_factor, model.design.terms)
    heading = single_term_heading(model.formula, adding=True)
    return _table(
        heading, current.fit, current.adding(terms), k, lost_rows_note(model.nobs, current.fit.nobs)
    )


def rank_after(fit: Solution, move: Move) -> int:
    return fit.rank + move.change.df if move.adding else fit.rank - move.change.df  # type: ignore[no-any-return]


def criterion_columns(fit: Solution, moves: Sequence[Move], k: float) -> dict[str, list[Number]]:
    """R's columns, for the model itself and then each move."""
    sizes = [
        (float(fit._residual_norm), fit.rank),
        *((move.residual_norm, rank_after(fit, move)) for move in moves),
    ]
    return {
        "Df": [None, *(move.change.df for move in moves)],
        "Sum of Sq": [None, *(move.change.total for move in moves)],
        "RSS": [norm * norm for norm, _ in sizes],
        "AIC": [float(extract_aic_of_norm(norm, fit.nobs, rank, k)) for norm, rank in sizes],
    }


def error_squares(fit: Solution, move: Move) -> Squares:
    """The error of the model that holds the term."""
    if move.adding:
        return Squares(move.residual_norm, fit.df_residual - move.change.df)
    return residual_squares(fit)


def _table(
    heading: Sequence[str], fit: Solution, moves: Sequence[Move], k: float, notes: Sequence[str] = ()
) -> AnovaTable:
    tests = [(None, None), *(f_test(move.change, error_squares(fit, move)) for move in moves)]
    columns = criterion_columns(fit, moves, k)
    columns |= {"F value": [f for f, _ in tests], "Pr(>F)": [p for _, p in tests]}
    return AnovaTable(heading, ["<none>", *(move.term.label for move in moves)], columns, notes)
