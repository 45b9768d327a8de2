"""The model of some of a design's columns, where they are not whole terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from leapfit import _stored
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.fit import Fit
from leapfit.formula import Dataset, Design, Frame, Sample, Term
from leapfit.formula.coding import term_block
from leapfit.formula.dataset import Contrasts
from leapfit.formula.sample import missing_rows
from leapfit.formula.syntax import Name, Node
from leapfit.formula.values import Numbers, Value
from leapfit.model import Model
from leapfit.model.fitting import Options
from leapfit.model.storage import design_from_state, design_state

# By its name as a variable: a column's own name, its term's variables and full factors, and its place there.
Recipes = dict[str, tuple[str, list[str], list[str], int]]


def model_of_columns(design: Design, options: Options, columns: Sequence[int]) -> Model:
    """An ordinary model if `lm` can give these columns, and otherwise a `SplitModel`."""
    wanted, names = set(columns), design.names[design.intercept :]
    used = [
        (term, full, own)
        for term, full, own in zip(design.terms, design.full_factors, design.term_columns, strict=True)
        if not wanted.isdisjoint(own)
    ]
    if all(wanted.issuperset(own) for _, _, own in used):
        whole = design.with_terms(term for term, _, _ in used)
        if list(whole.full_factors) == [full for _, full, _ in used]:
            return Model(whole, options)

    sample, frame = design.sample, design.sample.dataset.frame
    terms, recipes, values, variables = [], Recipes(), {}, dict[str, Node]()
    for term, full, own in used:
        if (
            len(term.parts) == 1
            and wanted.issuperset(own)
            and (design.intercept or term.label not in design.factors)
        ):
            terms.append(term)
            continue
        variables |= {node.text: node for node in term.parts}
        for j in sorted(wanted.intersection(own)):
            name = names[j]
            while (
                name in frame
                or name in recipes
                or name in sample.dataset.functions
                or name in sample.dataset.constants
            ):
                name += "_"
            recipes[name] = names[j], [node.text for node in term.parts], sorted(full), j - own.start
            values[name] = _on_rows(design.columns.columns[j], sample.positions, frame.n_rows)
            terms.append(_main_effect(Name(name)))
    source = design.with_terms(map(_main_effect, variables.values()))
    dataset = _SplitDataset(sample.dataset, _with_columns(frame, values), source, recipes)
    same_rows = Sample(dataset, sample.extras, sample.rows, sample.n_missing)
    same_rows.codings = dict(sample.codings)
    return SplitModel(Design(design.formula.with_terms(terms), same_rows), options)


class SplitModel(Model):
    """A `Model` in which single columns of a factor, `poly` or interaction are terms of their own.

    It predicts from the variables that those columns were made of.
    """

    def __init__(self, design: Design, options: Options, fit: Fit | None = None) -> None:
        super().__init__(design, options, fit)
        own = {Name(name).text: recipe[0] for name, recipe in self._dataset.recipes.items()}
        design.names = [own.get(name, name) for name in design.names]

    @property
    def _dataset(self) -> _SplitDataset:
        dataset = self.design.sample.dataset
        assert isinstance(dataset, _SplitDataset)
        return dataset

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Model:
        """As `Model.update`. A split column keeps its coding, and is named as `terms` has it."""
        return self._like(super().update(formula, data, **changes))

    def refit(self, design: Design) -> Model:
        return self._like(super().refit(design))

    def without(self, rows: Any) -> Model:
        return self._like(super().without(rows))

    def _like(self, model: Model) -> Model:
        return SplitModel(model.design, model.options, model.fit)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "model": Model(self.design, self.options, self.fit),
            "source": design_state(self._dataset.source),
            "recipes": self._dataset.recipes,
        }
        return _stored.reduce("split_model", state)

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        model, source = state["model"], design_from_state(state["source"])
        sample = model.design.sample
        sample.dataset = _SplitDataset(sample.dataset, sample.dataset.frame, source, state["recipes"])
        return cls(model.design, model.options, model.fit)


class _SplitDataset(Dataset):
    """A data set whose frame has split columns too. `source` has their variables, as they were coded."""

    def __init__(self, like: Dataset, frame: Frame, source: Design, recipes: Recipes) -> None:
        super().__init__(frame, like.functions, like.contrasts)
        self.constants, self.computed, self.memory = like.constants, dict(like.computed), dict(like.memory)
        self.source, self.recipes = source, recipes

    def changed(
        self, frame: Frame | None, functions: Mapping[str, Any] | None, contrasts: Contrasts
    ) -> Dataset:
        if frame is not None:
            made = {
                name: self._made(name, frame, functions or {}) for name in self.recipes if name not in frame
            }
            frame = _with_columns(frame, made)
        dataset = super().changed(frame, functions, contrasts)
        return _SplitDataset(dataset, dataset.frame, self.source, self.recipes)

    def new_value(self, node: Node, new: Frame, functions: Mapping[str, Any]) -> Value:
        if absent := [name for name in node.names() if name in self.recipes and name not in new]:
            new = _with_columns(new, {name: self._made(name, new, functions) for name in absent})
        return super().new_value(node, new, functions)

    @np.errstate(invalid="ignore")
    def _made(self, name: str, frame: Frame, functions: Mapping[str, Any]) -> Numbers:
        _, labels, full, place = self.recipes[name]
        source, parts = self.source, tuple(self.source.formula.predictors[label] for label in labels)
        values = {
            node.text: source._new_variable(node, source.sample.dataset.new_value(node, frame, functions))
            for node in parts
        }
        missing = missing_rows(values.values())
        rows = np.arange(frame.n_rows) if missing is None else np.flatnonzero(~missing)
        complete = {label: value.take(rows) for label, value in values.items()}
        block = term_block(Term(":".join(labels), frozenset(labels), parts), frozenset(full), complete)
        return _on_rows(block.columns[place], rows, frame.n_rows)


def _main_effect(node: Node) -> Term:
    return Term(node.text, frozenset([node.text]), (node,))


def _on_rows(column: Column, rows: Any, n_rows: int) -> Numbers:
    """A column that is known on some of a frame's rows, and missing on the others."""
    values = np.full(n_rows, np.nan)
    values[rows] = Columns([column], len(rows)).dense()[:, 0]
    return Numbers(values, "single" if column.single_precision else "real")


def _with_columns(frame: Frame, more: Mapping[str, Value]) -> Frame:
    names = [*frame.names, *more]

    def read(j: int) -> Value:
        return more[names[j]] if names[j] in more else frame.column(names[j])

    return Frame(names, frame.n_rows, frame.index, read, is_partial=frame.is_partial)
