"""A formula applied to data: the columns, response and weights that the core fits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from leapfit.arrays.columns import Columns
from leapfit.formula.coding import Block, check_size, full_factors, term_block
from leapfit.formula.factors import with_levels
from leapfit.formula.frames import Frame
from leapfit.formula.limits import MAX_COLUMNS
from leapfit.formula.sample import Sample, check_finite, missing_rows, vector
from leapfit.formula.syntax import Node
from leapfit.formula.terms import Formula, Term
from leapfit.formula.values import (
    Categorical,
    Floats,
    Mask,
    Numbers,
    Positions,
    Value,
    as_factor,
    logical_factor,
)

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
        self.variables = {label: sample.variable(node) for label, node in formula.predictors.items()}
        self.factors = tuple(label for label, v in self.variables.items() if isinstance(v, Categorical))
        self.full_factors = full_factors(formula, self.factors)
        # Terms that are each one column of numbers are too large only by their count.
        is_wide = self.factors or any(getattr(value, "names", ()) for value in self.variables.values())
        if is_wide or len(self.terms) > min(len(self.variables), MAX_COLUMNS):
            check_size(formula, self.full_factors, self.variables, sample.n_rows)
        self._blocks = list(map(self._block, self.terms, self.full_factors))
        renamed = sample.dataset.renamed
        self.names = [INTERCEPT] if self.intercept else []
        self.names += [renamed.get(name, name) for block in self._blocks for name in block.names]
        self.columns = _side_by_side(self._blocks, sample.n_rows)

    def _block(self, term: Term, full: frozenset[str]) -> Block:
        """A term's columns, which all designs on the sample share."""
        block = self.sample.blocks.get((term, full))
        if block is None:
            block = self.sample.blocks[term, full] = term_block(term, full, self.variables)
        return block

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
        columns = self.columns_of(values, frame.n_rows if rows is None else len(rows))
        return NewRows(columns, _total([vector(values[label], label) for label in offsets]), rows)

    def columns_of(self, variables: Mapping[str, Value], n_rows: int) -> Columns:
        """The model matrix without the intercept, for other values of the predictors."""
        blocks = map(partial(term_block, variables=variables), self.terms, self.full_factors)
        return _side_by_side(blocks, n_rows)

    def filled_variables(self, frame: Frame, functions: Mapping[str, Any]) -> tuple[dict[str, Value], Mask]:
        """The predictors on all new rows, and for each row and term whether a value is missing.

        The first fitted value stands in for a missing one, so that the row's other terms can be computed.
        """
        variables = self.new_variables(frame, functions)
        missing = np.zeros((frame.n_rows, len(self.terms)), bool, order="F")
        for label, value in variables.items():
            if (absent := value.missing()).any():
                variables[label] = value = _filled(value, absent, self.variables[label])
                missing[absent] |= np.array([label in term.variables for term in self.terms])
            if isinstance(value, Numbers):
                check_finite(label, value, frame.label)
        return variables, missing

    def new_variables(self, frame: Frame, functions: Mapping[str, Any]) -> dict[str, Value]:
        """The predictors on all rows of new data, with the levels and contrasts of the fit."""
        return {
            label: self.coded_as_fitted(node, self.sample.dataset.new_value(node, frame, functions))
            for label, node in self.formula.predictors.items()
        }

    def coded_as_fitted(self, node: Node, value: Value) -> Value:
        """New values of a predictor, with the levels and contrasts of the fit."""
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


def _filled(value: Value, absent: Mask, fitted: Any) -> Value:
    if isinstance(value, Categorical):
        return replace(value, codes=np.where(absent, fitted.codes[0], value.codes))
    values = value.values.copy()
    values[absent] = fitted.values[0]
    return replace(value, values=values)


def _side_by_side(blocks: Iterable[Block], n_rows: int) -> Columns:
    return Columns([column for block in blocks for column in block.columns], n_rows)


def _total(parts: list[Floats | None]) -> Floats | None:
    """The sum, in an array of its own."""
    given = [part for part in parts if part is not None]
    return sum(given, np.zeros_like(given[0])) if given else None
