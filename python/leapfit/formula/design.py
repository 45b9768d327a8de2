"""A formula applied to data: the columns, response and weights that the core fits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from leapfit.arrays.columns import Column, Columns
from leapfit.formula.coding import Block, check_size, full_factors, term_block
from leapfit.formula.factors import with_levels
from leapfit.formula.frames import Frame
from leapfit.formula.limits import MAX_COLUMNS
from leapfit.formula.sample import Sample, check_finite, missing_rows, vector
from leapfit.formula.syntax import Node
from leapfit.formula.terms import Formula, Term
from leapfit.formula.values import Categorical, Floats, Numbers, Positions, Value, as_factor, logical_factor

INTERCEPT = "(Intercept)"


class NewRows(NamedTuple):
    """What a prediction needs, for the rows of the new data that are complete."""

    columns: Columns
    offset: Floats | None
    rows: Positions | None  # their positions, or None if all are complete


class Design:
    """The model of a formula on a sample of rows. The model matrix is described, and never built.

    Attributes
    ----------
    formula : Formula
    sample : Sample
        The rows, with `n_rows`, `n_missing` and `labels`.
    terms : tuple of Term
        Each has a `label` and a set of `variables`.
    intercept : bool
    names : list of str
        The coefficients' names, the intercept's first.
    columns : Columns
        The model matrix without the intercept.
    term_columns : tuple of range
        Each term's positions in `columns`.
    full_factors : tuple of frozenset
        Each term's factors that have a column for every level. A term has the same columns in two designs on
        one sample if it has the same full factors in both.
    response : ndarray
    offset, weights : ndarray or None
        `offset` is the sum of the formula's offsets and the argument.
    target : ndarray
        The response less the offset, which is what the columns are fitted to.
    """

    def __init__(self, formula: Formula, sample: Sample) -> None:
        if formula.response is None:
            raise ValueError(f"the formula {formula.written} has no response, as y is in 'y ~ x'")
        self.formula, self.sample = formula, sample
        self.terms, self.intercept = formula.terms, formula.intercept
        self.response = sample.numbers(formula.response, "the response")
        self.weights = sample.weights
        self.offset = _total(
            [*(sample.numbers(node, "the offset") for node in formula.offsets), sample.offset]
        )
        self.target = self.response
        if self.offset is not None:
            self.target = self.response - self.offset
            self.response = self.response.copy()  # a fit keeps its own copy only of the target
        self.variables = variables = {
            label: sample.variable(node) for label, node in formula.predictors.items()
        }
        wide = [label for label, value in variables.items() if isinstance(value, Categorical) or value.names]
        self.factors = tuple(label for label in wide if isinstance(variables[label], Categorical))
        self.full_factors = full_factors(formula, self.factors)
        if wide or len(self.terms) > min(len(variables), MAX_COLUMNS):
            check_size(formula, self.full_factors, variables, sample.n_rows)
        self._blocks: list[Block] = []
        self.names = [INTERCEPT] if self.intercept else []
        columns: list[Column] = []
        for term, full in zip(self.terms, self.full_factors, strict=True):
            block = sample.blocks.get((term, full))
            if block is None:
                block = sample.blocks[term, full] = term_block(term, full, variables)
            self._blocks.append(block)
            self.names += block.names
            columns += block.columns
        if renamed := sample.dataset.renamed:
            self.names = [renamed.get(name, name) for name in self.names]
        self.columns = Columns(columns, sample.n_rows)

    @cached_property
    def term_columns(self) -> tuple[range, ...]:
        ends = accumulate((len(block.columns) for block in self._blocks), initial=0)
        return tuple(range(start, stop) for start, stop in pairwise(ends))

    def with_terms(self, terms: Iterable[Term], intercept: bool | None = None) -> Design:
        """The design of other terms on the same rows, coded as `lm` would code that formula.

        Columns that were already made for these rows are shared, so only new terms cost a pass over them.
        """
        return Design(self.formula.with_terms(terms, intercept), self.sample)

    def covering(self, scope: Formula) -> Design:
        """This design on those of its rows where the variables of `scope` are present too.

        Any set of the terms of either can then be given to `with_terms`. It is this design if no row is lost.
        """
        sample = self.sample.complete_for(scope.predictors.values())
        return self if sample is self.sample else Design(self.formula, sample)

    def on_new_rows(self, frame: Frame, functions: Mapping[str, Any], offset: Floats | None) -> NewRows:
        """The same columns for new data. `offset` stands for the fit's offset argument."""
        dataset, values = self.sample.dataset, self.new_variables(frame, functions)
        offsets = {
            node.text: vector(dataset.new_value(node, frame, functions), node.text)
            for node in self.formula.offsets
        }
        if offset is not None:
            offsets["offset argument"] = offset
        values |= {label: Numbers(part) for label, part in offsets.items()}
        missing = missing_rows(values.values())
        rows = None if missing is None else np.flatnonzero(~missing)
        if rows is not None:
            values = {label: value.take(rows) for label, value in values.items()}
        for label, value in values.items():
            if isinstance(value, Numbers) and not value.finite:
                check_finite(label, value, lambda row: frame.label(row if rows is None else int(rows[row])))
        blocks = (
            term_block(term, full, values) for term, full in zip(self.terms, self.full_factors, strict=True)
        )
        columns = Columns(
            [c for block in blocks for c in block.columns], frame.n_rows if rows is None else len(rows)
        )
        return NewRows(columns, _total([vector(values[label], label) for label in offsets]), rows)

    def new_variables(self, frame: Frame, functions: Mapping[str, Any]) -> dict[str, Value]:
        """The predictors on all rows of new data, with the levels and contrasts of the fit."""
        return {
            label: self._new_variable(node, self.sample.dataset.new_value(node, frame, functions))
            for label, node in self.formula.predictors.items()
        }

    def _new_variable(self, node: Node, value: Value) -> Value:
        fitted = self.variables[node.text]
        if isinstance(fitted, Numbers):
            if isinstance(value, Categorical) or value.values.shape[1:] != fitted.values.shape[1:]:
                raise ValueError(
                    f"{node.text} is not of the type or shape in the new data that it had in the fit"
                )
            return value
        try:
            if isinstance(value, Numbers):
                value = logical_factor(value) if value.kind == "logical" else as_factor(value)
            factor = with_levels(value, fitted.levels)
        except ValueError as error:
            raise ValueError(f"cannot predict from {node.text}: {error}") from None
        factor.contrast = fitted.contrast
        return factor


def _total(parts: list[Floats | None]) -> Floats | None:
    """The sum, in an array of its own."""
    given = [part for part in parts if part is not None]
    return sum(given, np.zeros_like(given[0])) if given else None
