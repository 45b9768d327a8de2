"""A design and its candidate subsets, with the factor that stands for the rows in every search of them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from leapfit import _stored
from leapfit._arguments import as_flag
from leapfit.arrays import inputs
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import check_searchable
from leapfit.arrays.solution import Solution
from leapfit.arrays.source import ChangeTest, RowSource
from leapfit.formula import Dataset, Design, open_frame, read_formula
from leapfit.formula.terms import names_in
from leapfit.formula.values import Mask
from leapfit.model import FormulaFit, classical_model
from leapfit.model.fitting import Options, check_contrasts, fit_formula
from leapfit.model.source import DesignSource
from leapfit.model.storage import design_from_state, design_state
from leapfit.selection.space import Space, columns_and_rules, space_of
from leapfit.selection.split_model import design_of_columns

M = TypeVar("M", bound=FormulaFit)

_DATA_CHANGED = "the data have changed since they were searched: search them again"
_SAME_FIT = 1e-9  # the relative difference within which a refit agrees with the search
_SPACE_KEYS = ("by", "labels", "of_column", "forced_in", "forced_out", "needs", "switches")


class Problem:
    """What `regsubsets`, `all_subsets` and `cv_subsets` search.

    Attributes
    ----------
    source : DesignSource
        Its rows have the design's columns, and after them those of any other coding that a candidate has.
    fresh_rows : Rows
        The same without the check, for the call that has just read them from a formula.
    factor : RFactor
        Of those.
    rules : TermRules
    """

    def __init__(
        self,
        design: Design,
        options: Options,
        space: Space,
        factor: RFactor | None = None,
        source: DesignSource | None = None,
    ) -> None:
        """A `factor` that is already known comes with its `source`, unless it was unpickled."""
        self.design, self.options, self.space = design, options, space
        columns, self.rules = columns_and_rules(design, space)
        self.fresh_rows = rows = inputs.Rows(columns, design.target, design.weights)
        change_test = None
        if factor is None:
            factor = _factorize(design.intercept, options, rows)
            summarize = partial(_factor_bytes, design.intercept, options)
            change_test = ChangeTest(summarize, _bytes_of(factor), _DATA_CHANGED)
        self.factor = factor
        self.source = source or DesignSource(design, RowSource(rows, change_test))

    @classmethod
    def of(
        cls,
        model: str | FormulaFit,
        data: Any = None,
        *,
        by: str = "term",
        hierarchy: bool = True,
        force_in: Any = (),
        force_out: Any = (),
        column_groups: Any = None,
        requires: Mapping[Any, Any] | None = None,
        intercept: bool | None = None,
        tol: float | None = None,
        threads: int | None = None,
        **arguments: Any,
    ) -> Problem:
        """`arguments` are `lm`'s weights, offset, subset, contrasts and functions."""

        def build(design: Design, options: Options, fitted: FormulaFit | None = None) -> Problem:
            if intercept is not None and as_flag("intercept", intercept) != design.intercept:
                design = design.with_terms(design.terms, bool(intercept))
            space = space_of(design, by, hierarchy, force_in, force_out, column_groups, requires)
            if fitted is None:
                self = cls(design, options, space)
            elif design is not fitted.design or space.switches or options.tol != fitted.options.tol:
                fitted.check_unchanged()
                self = cls(design, options, space)
            else:
                self = cls(design, options, space, fitted.fit.factor, fitted._source)
            check_searchable(self.factor, design.names[design.intercept :], "the response")
            return self

        given = {name: value for name, value in arguments.items() if value is not None}
        if isinstance(model, FormulaFit):
            classical_model(model, "subset selection (regsubsets, all_subsets, cv_subsets and the like)")
            if given or data is not None:
                model = model.update(data=data, **given)
            old = model.options
            options = Options(old.tol if tol is None else tol, old.threads if threads is None else threads)
            return build(model.design, options, model)
        if not isinstance(model, str):
            raise TypeError(
                f"the first argument must be a formula or a result of lm, not {type(model).__name__}: "
                "best_subsets takes arrays"
            )

        # As lm does, but with no pass for the residuals of a model that nobody asked for.
        frame = open_frame(data, names_in(model))
        formula = read_formula(model, frame.names)
        dataset = Dataset(frame, given.get("functions"), given.get("contrasts"))
        by_row = {name: given.get(name) for name in ("subset", "weights", "offset")}
        self = fit_formula(formula, dataset, by_row, lambda design: build(design, Options(tol, threads)))
        check_contrasts(given.get("contrasts"), self.design)
        return self

    @cached_property
    def full_fit(self) -> Solution:
        """Of the model with every term."""
        return self.factor.solve(range(len(self.space.of_column)))

    def model(self, which: Mask, model_class: type[M]) -> M:
        """The fit of one candidate, given its flags by column."""
        design, columns = self.design, np.flatnonzero(which).tolist()
        try:
            if self.space.by == "term":
                units = np.flatnonzero(self.rules.terms_in(which[None])[0])
                model = model_class(design.with_terms(design.terms[unit] for unit in units), self.options)
            else:
                model = model_class(design_of_columns(design, columns), self.options)
        except ValueError:
            self.source.design()  # a change of the data is the better explanation
            raise
        expected = self.factor.solve(columns)
        now, then = (np.sort([fit._residual_norm, *fit._coef]) for fit in (model.fit, expected))
        if not np.allclose(now, then, rtol=_SAME_FIT, atol=0):
            self.source.design()  # a pass over all the columns, to tell a change from rounding
        return model

    def state(self) -> _stored.State:
        return {
            "design": design_state(self.source.design()),
            "tol": self.options.tol,
            "space": _stored.fields(self.space, _SPACE_KEYS),
            "factor": self.factor,
        }

    @classmethod
    def from_state(cls, state: _stored.State) -> Self:
        design, space = design_from_state(state["design"]), Space(**state["space"])
        return cls(design, Options(state["tol"]), space, state["factor"])


def _factorize(intercept: bool, options: Options, rows: inputs.Rows) -> RFactor:
    n_rows, n_columns = rows.x.shape
    threads = thread_count(options.threads, n_rows * (n_columns + 2))
    return RFactor.of(rows, intercept, inputs.as_tolerance(options.tol, rows.x, intercept), threads)


def _factor_bytes(intercept: bool, options: Options, rows: inputs.Rows) -> bytes:
    """A search takes no checksum, which would cost a pass. The same rows give a factor with the same bits."""
    return _bytes_of(_factorize(intercept, options, rows))


def _bytes_of(factor: RFactor) -> bytes:
    return factor.to_bytes()
