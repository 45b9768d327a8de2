"""From a formula, a data set and the other arguments of `lm` to a design and its fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from leapfit.arrays.fit import Fit, ols
from leapfit.formula import Dataset, Design, Formula, choose_sample
from leapfit.formula.dataset import Contrasts, spellings
from leapfit.formula.split import standalone_formula

T = TypeVar("T")


class Options(NamedTuple):
    """What `lm` passes on to `ols`."""

    tol: float | None = None
    threads: int | None = None


def fit_design(design: Design, options: Options) -> Fit:
    # The frame is a snapshot, so the fit needs no copy of its own.
    return ols(
        design.columns,
        design.target,
        weights=design.weights,
        intercept=design.intercept,
        tol=options.tol,
        threads=options.threads,
        copy=False,
    )


def fit_formula(
    formula: Formula, dataset: Dataset, arguments: dict[str, Any], fit: Callable[[Design], T]
) -> T:
    """Call `fit` on the design of the complete rows. It must raise ValueError if a value is not finite.

    `arguments` has the subset, weights and offset.
    """
    if formula.response is None:
        raise ValueError(f"the formula {formula.written} has no response, as y is in 'y ~ x'")
    if formula.repeats_response:
        warnings.warn(f"the response {formula.response.text} is also a term, which is left out", stacklevel=3)
    # Most long data are complete, and the core finds out if they are not while it fits.
    hopeful = all(given is None for given in arguments.values())
    sample = choose_sample(dataset, formula, arguments, assume_complete=hopeful)
    try:
        result = fit(Design(formula, sample))
    except ValueError:
        if not sample.assumed_complete:
            raise
    else:
        sample.assumed_complete = False
        return result
    return fit(Design(formula, choose_sample(dataset, formula, arguments)))


def check_contrasts(contrasts: Contrasts, design: Design) -> None:
    """Refuse a choice of contrasts that would have no effect."""
    if isinstance(contrasts, Mapping):
        factors = [key for label in design.factors for key in spellings(design.formula.predictors[label])]
        for name in map(str, contrasts):
            if name not in factors:
                hint = f"; its factors are {', '.join(design.factors[:10])}" if factors else ""
                raise ValueError(f"contrasts names {name!r}, which is not a factor of the model{hint}")


def call_text(design: Design) -> str:
    """The call as R would print it. An argument that was an array is shown by the argument's name."""
    parts = [f"formula = {standalone_formula(design).written}", "data = data"]
    for argument in ("subset", "weights", "offset"):
        if extra := design.sample.extras.get(argument):
            parts.append(f"{argument} = {extra.expression.text if extra.expression else argument}")
    return f"lm({', '.join(parts)})"
