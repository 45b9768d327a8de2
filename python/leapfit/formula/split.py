"""Single columns of a factor, `poly` or interaction, as variables of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from leapfit.arrays.columns import Column, Columns
from leapfit.formula.coding import term_block
from leapfit.formula.contrasts import contrast_columns
from leapfit.formula.dataset import Contrasts, Dataset
from leapfit.formula.design import Design
from leapfit.formula.frames import Frame
from leapfit.formula.sample import missing_rows
from leapfit.formula.syntax import Call, Name, Node, Number, String, joined
from leapfit.formula.terms import Formula, Term
from leapfit.formula.values import PRECISIONS, Numbers, Value


class Split(NamedTuple):
    """How to make one column of a term."""

    name: str  # of its coefficient
    source: Design  # whose terms are the term's variables, as they were coded
    full: list[str]  # the factors that have a column for every level
    place: int  # among the term's columns

    @np.errstate(invalid="ignore")
    def on(self, frame: Frame, functions: Mapping[str, Any]) -> Numbers:
        variables = self.source.new_variables(frame, functions)
        missing = missing_rows(variables.values())
        rows = np.arange(frame.n_rows) if missing is None else np.flatnonzero(~missing)
        term = Term(":".join(variables), frozenset(variables), tuple(self.source.formula.predictors.values()))
        complete = {label: value.take(rows) for label, value in variables.items()}
        column = term_block(term, frozenset(self.full), complete).columns[self.place]
        return on_rows(column, rows, frame.n_rows)

    def expression(self) -> Node:
        """An expression that gives the column from the user's own data."""
        factors, place = [], self.place
        for label, node in self.source.formula.predictors.items():
            whole = _written_out(node, splits_of(self.source.sample.dataset))
            choices = _single_columns(whole, self.source.variables[label], label in self.full)
            place, own = divmod(place, len(choices))  # the first variable's columns change fastest
            factors.append(choices[own])
        return factors[0] if len(factors) == 1 else Call("I", [None], [joined("*", factors)])


def _single_columns(node: Node, value: Value, is_full: bool) -> list[Node]:
    """An expression for each column of a variable."""
    if isinstance(value, Numbers):
        return [_column(node, suffix) for suffix in value.names] or [node]
    contrast = None if is_full else value.contrast
    suffixes, table = contrast_columns(contrast, value.levels)
    if contrast is None or (isinstance(contrast, str) and contrast.startswith("treatment")):
        return [_column(node, suffix) for suffix in suffixes]
    levels = _vector(map(String, value.levels))
    if isinstance(contrast, str):
        return [_column(node, suffix, contrast=String(contrast), levels=levels) for suffix in suffixes]
    return [
        _column(node, suffix, contrast=_vector(map(Number, by_level)), levels=levels)
        for suffix, by_level in zip(suffixes, table.tolist(), strict=True)
    ]


def _column(node: Node, suffix: str, **options: Node) -> Node:
    return Call("column", [None, None, *options], [node, String(suffix), *options.values()])


def _vector(items: Iterable[Node]) -> Node:
    children = list(items)
    return Call("c", [None] * len(children), children)


def _written_out(node: Node, splits: Mapping[str, Split]) -> Node:
    if isinstance(node, Name) and node.name in splits:
        return splits[node.name].expression()
    children = tuple(_written_out(child, splits) for child in node.children)
    return node if children == node.children else node.with_children(children)


def standalone_formula(design: Design) -> Formula:
    """The design's formula with any split column written out, so that `lm` can fit it to the user's data."""
    formula, splits = design.formula, splits_of(design.sample.dataset)
    return Formula(formula.response, _written_out(formula.right, splits)) if splits else formula


class SplitDataset(Dataset):
    """A data set whose frame has split columns too, which it makes for any other frame."""

    def __init__(self, like: Dataset, frame: Frame, splits: Mapping[str, Split]) -> None:
        super().__init__(frame, like.functions, like.contrasts)
        self.constants, self.computed, self.memory = like.constants, dict(like.computed), dict(like.memory)
        self.splits: dict[str, Split] = {**splits_of(like), **splits}
        self.renamed = {Name(name).text: split.name for name, split in self.splits.items()}

    def changed(
        self, frame: Frame | None, functions: Mapping[str, Any] | None, contrasts: Contrasts
    ) -> Dataset:
        if frame is not None:
            frame = self._completed(frame, functions or {})
        dataset = super().changed(frame, functions, contrasts)
        return SplitDataset(dataset, dataset.frame, self.splits)

    def new_value(self, node: Node, new: Frame, functions: Mapping[str, Any]) -> Value:
        if any(name in self.splits for name in node.names()):
            new = self._completed(new, functions)
        return super().new_value(node, new, functions)

    def _completed(self, frame: Frame, functions: Mapping[str, Any]) -> Frame:
        absent = {name: split for name, split in self.splits.items() if name not in frame}
        return with_columns(frame, {name: partial(s.on, frame, functions) for name, s in absent.items()})


def splits_of(dataset: Dataset) -> Mapping[str, Split]:
    return dataset.splits if isinstance(dataset, SplitDataset) else {}


def on_rows(column: Column, rows: Any, n_rows: int) -> Numbers:
    """A column that is known on some of a frame's rows, and missing on the others."""
    values = np.full(n_rows, np.nan)
    values[rows] = Columns([column], len(rows)).dense()[:, 0]
    narrow = (kind for kind, dtype in PRECISIONS.items() if np.dtype(dtype).char == column.type_code)
    return Numbers(values, next(narrow, "real"))


def with_columns(frame: Frame, more: Mapping[str, Callable[[], Value]]) -> Frame:
    """The frame with more columns, each made on first use."""
    shown = [*frame.names, *more]
    names = [*shown, *frame.hidden]

    def read(j: int) -> Value:
        return more[names[j]]() if names[j] in more else frame.column(names[j])

    return Frame(shown, frame.n_rows, frame.index, read, is_partial=frame.is_partial, hidden=frame.hidden)
