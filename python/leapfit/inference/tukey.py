"""Tukey's honest significant differences, in the form of R's TukeyHSD.

They compare marginal means. R's own table is made of sequential effects and unweighted counts, and is the
same wherever those give valid intervals.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leapfit._arguments import as_list, checked_level
from leapfit._results import Result
from leapfit.formula import Design, Term
from leapfit.formula.syntax import number_text
from leapfit.formula.values import Floats
from leapfit.inference.anova_table import covariance_note
from leapfit.inference.contrasts_of_means import check_pair_count, differences
from leapfit.inference.marginal_means import emmeans
from leapfit.inference.multiplicity import family_critical, family_p_values
from leapfit.model import FormulaFit, checked_model
from leapfit.model.grid_axes import axis_name

COLUMNS = ("diff", "lwr", "upr", "p adj")


@dataclass(repr=False, eq=False)
class TukeyComparisons(Result):
    """Differences of means, with intervals and p-values that hold together within each term."""

    formula: str
    level: float
    notes: Sequence[str]
    terms: Mapping[str, tuple[list[str], Floats]]  # the names of each term's pairs, and a row for each

    _stored_as = "tukey"
    _view = "marginal_means:TukeyView"

    def _frame(self) -> pd.DataFrame:
        frames = {
            term: pd.DataFrame(rows, names, COLUMNS, copy=True) for term, (names, rows) in self.terms.items()
        }
        return pd.concat(frames) if len(frames) > 1 else next(iter(frames.values()))


def tukey_hsd(
    model: FormulaFit,
    which: str | Sequence[str] | None = None,
    *,
    conf_level: float = 0.95,
    functions: Mapping[str, Any] | None = None,
) -> TukeyComparisons:
    """Compare every two levels of a factor, or every two cells of an interaction, by Tukey's method.

    The means are those of `emmeans`, so they allow for the model's other terms and its weights.

    Parameters
    ----------
    model : Model
    which : str or list of str, optional
        Terms that consist of factors, such as ``"g"`` or ``"g:h"``. The default is all of those.
    conf_level : float
        The probability that all of a term's intervals cover.
    functions : mapping, optional
        As for `emmeans`.

    Returns
    -------
    TukeyComparisons
        Its `table` has ``diff``, ``lwr``, ``upr`` and ``p adj``, by pair, or with several terms by term and
        pair. A difference that the data do not determine is NaN.
    """
    design, level = checked_model(model).design, checked_level(conf_level)
    terms = [term for term in design.terms if term.variables.issubset(design.factors)]
    if not terms:
        raise ValueError(f"{model.formula} has no factor to compare; make a column one with factor()")
    chosen = [_named_term(design, terms, str(name)) for name in as_list(which)] or terms
    tables = {term.label: _comparisons(model, term, level, functions) for term in chosen}
    return TukeyComparisons(design.formula.written, level, covariance_note(model._covariance), tables)


def _named_term(design: Design, terms: Sequence[Term], name: str) -> Term:
    """By its label, or by its variables or their columns in any order."""
    dataset = design.sample.dataset
    whole = {axis_name(design, name)}
    parts = {axis_name(design, part.strip()) for part in name.split(":")}
    for term in terms:
        if name == term.label or {axis_name(design, node.text) for node in term.parts} in (whole, parts):
            return term
    by_columns = [term for term in terms if set(dataset.columns_of(term.parts)) in (whole, parts)]
    if len(by_columns) != 1:
        labels = ", ".join(term.label for term in terms[:20])
        raise ValueError(f"which has {name!r}, but the model's terms of factors are {labels}")
    return by_columns[0]


@np.errstate(all="ignore")
def _comparisons(
    model: FormulaFit, term: Term, level: float, functions: Mapping[str, Any] | None
) -> tuple[list[str], Floats]:
    means = emmeans(model, [node.text for node in term.parts], functions=functions)
    cells = [
        ":".join(part if isinstance(part, str) else number_text(part) for part in cell)
        for cell in means.labels.to_numpy(object).tolist()
    ]
    check_pair_count([len(cells)])
    if len(cells) < 2:
        raise ValueError(f"{term.label} has only one level in the fitted rows")
    earlier, later = np.triu_indices(len(cells), 1)
    estimate, std_err = means._combined(differences(later, earlier, len(cells)))
    margin = std_err * family_critical(level, means.df, "tukey", len(cells))
    p = family_p_values(estimate / std_err, means.df, "tukey", len(cells))
    names = [f"{cells[i]}-{cells[j]}" for i, j in zip(later.tolist(), earlier.tolist(), strict=True)]
    return names, np.c_[estimate, estimate - margin, estimate + margin, p]
