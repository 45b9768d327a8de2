"""The rows that a model is fitted to, and the variables on those rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leapfit.formula.coding import Block
from leapfit.formula.collation import collation_key
from leapfit.formula.dataset import Dataset
from leapfit.formula.frames import Frame, read_vector
from leapfit.formula.guards import check_factor
from leapfit.formula.hints import suggestion
from leapfit.formula.parser import is_only_words, parse_expression
from leapfit.formula.reading import read_column
from leapfit.formula.syntax import Name, Node
from leapfit.formula.terms import Formula, Term
from leapfit.formula.times import check_same_unit
from leapfit.formula.values import (
    Categorical,
    Contrast,
    Floats,
    Mask,
    Numbers,
    Positions,
    Value,
    as_numbers,
    logical_factor,
)

_PROBES = 500  # rows looked at before a long column is assumed complete
_LONG = 20 * _PROBES  # rows, above which a column may be assumed complete
_NARROW = 32  # terms, above which the scan is cheap beside the fit
_NOT_BOOLEAN = (
    "subset must be boolean, with True for each row to keep; to choose rows by number, take them from the "
    "data first, as with data.iloc[rows]"
)


class RowValues(NamedTuple):
    """The weights, offset or subset argument, with a value for each row of the frame."""

    values: Floats
    expression: Node | None  # if it was given by name


Extras = dict[str, RowValues]  # by the argument's name
Codings = dict[str, tuple[tuple[str, ...], Contrast]]  # each factor's levels and contrast, by its label


class Sample:
    """Some rows of a data set. All designs on these rows share one sample, and so its arrays.

    Attributes
    ----------
    rows : ndarray of int, or None
        Positions in the frame, or None for all of it.
    n_rows : int
    n_missing : int
        How many rows were left out for a missing value.
    assumed_complete : bool
        Whether long columns of numbers go unchecked, for a caller whose next pass refuses NaN anyway.
    """

    def __init__(
        self,
        dataset: Dataset,
        extras: Extras,
        rows: Positions | None,
        n_missing: int,
        codings: Codings | None = None,
        *,
        assumed_complete: bool = False,
    ) -> None:
        self.dataset, self.extras, self.rows, self.n_missing = dataset, extras, rows, n_missing
        self.n_rows = dataset.frame.n_rows if rows is None else len(rows)
        self.assumed_complete = assumed_complete
        self.codings = dict(codings or {})
        self.blocks: dict[tuple[Term, frozenset[str]], Block] = {}  # by a term and its full factors
        self._variables: dict[str, Value] = {}
        self._numbers: dict[str, Floats] = {}
        self.weights, self.offset = self._extra("weights"), self._extra("offset")
        if self.weights is not None and self.weights.min() < 0:
            row = int(self.weights.argmin())
            raise ValueError(
                f"weights must not be negative, but row {self._label(row)} has {self.weights[row]:g}"
            )

    @property
    def positions(self) -> Positions:
        return np.arange(self.n_rows) if self.rows is None else self.rows

    @cached_property
    def labels(self) -> pd.Index[Any]:
        labels = self.dataset.frame.labels
        return labels if self.rows is None else labels.take(self.rows)

    def numbers(self, node: Node, role: str) -> Floats:
        """A variable that must be one column of numbers."""
        if node.text not in self._numbers:
            value = self.dataset.value(node)
            vector(value, f"{role} {node.text}")
            self._numbers[node.text] = as_numbers(self._on_rows(node.text, value))
        return self._numbers[node.text]

    def variable(self, node: Node) -> Value:
        """A predictor: finite numbers, or a factor with int32 codes, its contrast, and no unused level."""
        value = self._variables.get(node.text)
        if value is None:
            value = self._on_rows(node.text, self.dataset.value(node))
            if isinstance(value, Categorical) or value.kind == "logical":
                value = self._coded(node, value)
            self._variables[node.text] = value
        return value

    def complete_for(self, nodes: Iterable[Node]) -> Sample:
        """The rows on which these variables, too, are present. It is this sample if they all are."""
        nodes = list(nodes)
        missing = missing_rows(map(self.dataset.value, nodes))
        if missing is None or not (lost := missing[self.positions]).any():
            return self
        if lost.all():
            raise _no_rows(self.dataset, nodes, {})
        return Sample(self.dataset, self.extras, self.positions[~lost], self.n_missing + int(lost.sum()))

    def without(self, left_out: Mask) -> Sample:
        """The sample less some rows. They leave the subset too, so that no update brings them back."""
        if left_out.all():
            raise ValueError("no row would be left")
        subset = self.extras.get("subset")
        chosen = np.ones(self.dataset.frame.n_rows) if subset is None else subset.values.copy()
        chosen[self.positions[left_out]] = 0
        extras = self.extras | {"subset": RowValues(chosen, None)}
        return Sample(self.dataset, extras, self.positions[~left_out], self.n_missing)

    def _extra(self, argument: str) -> Floats | None:
        if argument not in self.extras:
            return None
        values, expression = self.extras[argument]
        name = argument if expression is None else f"{argument} = {expression.text}"
        value = Numbers(values) if self.rows is None else Numbers(values[self.rows])
        check_finite(name, value, self._label)
        return value.values

    def _label(self, row: int) -> str:
        return self.dataset.frame.label(row if self.rows is None else int(self.rows[row]))

    def _on_rows(self, name: str, value: Value) -> Value:
        if self.rows is not None:
            value = value.take(self.rows)
        if isinstance(value, Categorical):
            if value.codes.min() < 0:
                raise ValueError(f"{name} is missing in row {self._label(int(value.codes.argmin()))}")
        elif not value.finite and not self.assumed_complete:
            check_finite(name, value, self._label)
        return value

    def _coded(self, node: Node, value: Value) -> Categorical:
        factor = value if isinstance(value, Categorical) else logical_factor(value)
        if node.text not in self.codings:
            levels = list(factor.levels)
            if isinstance(value, Categorical):
                levels = factor.levels_in_use()
                check_factor(node, factor, levels, self.dataset.value(node))
                if factor.is_text:
                    levels.sort(key=collation_key)
            self.codings[node.text] = tuple(levels), self.dataset.contrast(node, factor)
        kept, contrast = self.codings[node.text]
        codes = factor.codes if kept == factor.levels else factor.recoded(kept).codes
        return Categorical(np.ascontiguousarray(codes, np.int32), kept, factor.ordered, contrast=contrast)


def check_finite(name: str, value: Numbers, label: Callable[[int], str]) -> None:
    finite = np.isfinite(value.values)
    if not finite.all():
        place = tuple(np.argwhere(~finite)[0])
        problem = "missing" if np.isnan(value.values[place]) else "infinite"
        raise ValueError(f"{name} is {problem} in row {label(int(place[0]))}")


def vector(value: Value, name: str) -> Floats:
    """The value as one column of numbers, or an error that says what it is instead."""
    try:
        values = as_numbers(value)
    except ValueError as error:
        raise ValueError(f"{name} cannot be used: {error}") from None
    if values.ndim > 1:
        raise ValueError(f"{name} must be one column, not {values.shape[1]}")
    return values


def missing_rows(values: Iterable[Value]) -> Mask | None:
    """Where any of the values is missing, or None if nowhere."""
    missing = None
    for value in values:
        if isinstance(value, Numbers):
            value.finite = value.finite or bool(np.isfinite(value.values).all())  # spares a later check
            if value.finite:
                continue
        here = value.missing()
        if here.any():
            missing = here if missing is None else missing | here
    return missing


def _looks_complete(value: Value) -> bool:
    if isinstance(value, Categorical) or value.kind == "logical" or value.names:
        return False
    return bool(np.isfinite(value.values[:: len(value) // _PROBES]).all())


def row_expression(text: str, frame: Frame) -> Node:
    """What a string means as weights, offset or subset: a column, or else an expression such as ``1/w``."""
    if text in frame:
        return Name(text)
    try:
        return parse_expression(text)
    except ValueError:
        if is_only_words(text) or suggestion(text, [name for name in frame.names if " " in name]):
            raise frame.unknown(text) from None
        raise


def _read_extra(dataset: Dataset, argument: str, given: Any, needed: Mask | None) -> RowValues:
    if isinstance(given, RowValues):
        return given
    frame, expression = dataset.frame, None
    try:
        if isinstance(given, str | Node):
            expression = row_expression(given, frame) if isinstance(given, str) else given
            value = dataset.value(expression)
        else:
            value = read_vector(given, argument, frame.index, frame.n_rows, needed)
    except ValueError as error:
        if argument == "subset" and _are_row_numbers(dataset, expression or given):
            raise ValueError(_NOT_BOOLEAN) from None
        raise ValueError(f"{argument}: {error}" if isinstance(given, str | Node) else str(error)) from None
    if argument == "subset" and getattr(value, "kind", "") != "logical":
        raise ValueError(_NOT_BOOLEAN)
    return RowValues(vector(value, argument), expression)


def _are_row_numbers(dataset: Dataset, given: Any) -> bool:
    try:
        value = dataset.evaluate(given) if isinstance(given, Node) else read_column(given)
    except (ValueError, OverflowError):
        return isinstance(given, slice)
    return getattr(value, "kind", "") in ("integer", "real")


def choose_sample(
    dataset: Dataset, formula: Formula, arguments: dict[str, Any], *, assume_complete: bool = False
) -> Sample:
    """The rows of the subset on which every variable that the model uses is present.

    `arguments` has the user's subset, weights and offset, or None for each. With `assume_complete`, the
    long columns of a narrow, numeric model are only sampled, since scanning them takes as long as a third of
    the fit.
    """
    frame = dataset.frame
    values = list(map(dataset.value, formula.used))
    if frame.n_rows == 0:
        raise ValueError("the data have no rows")
    assumed = (
        assume_complete
        and frame.n_rows > _LONG
        and len(formula.terms) <= _NARROW
        and all(map(_looks_complete, values))
    )
    _check_removed(dataset, formula)
    missing = None if assumed else missing_rows(values)
    extras: Extras = {}
    chosen = None
    for argument in ("subset", "weights", "offset"):
        if arguments[argument] is not None:
            needed = _kept(chosen, missing)
            extra = extras[argument] = _read_extra(dataset, argument, arguments[argument], needed)
            if (absent := np.isnan(extra.values)).any():
                missing = absent if missing is None else missing | absent
            if argument == "subset":
                chosen = extra.values != 0
    _check_offsets(dataset, formula, extras)
    kept = _kept(chosen, missing)
    if kept is None or kept.all():
        return Sample(dataset, extras, None, 0, assumed_complete=assumed)
    rows = np.flatnonzero(kept)
    n_chosen = frame.n_rows if chosen is None else int(np.count_nonzero(chosen))
    if not n_chosen or ("subset" in extras and not (extras["subset"].values > 0).any()):
        raise ValueError("subset keeps no row")
    if not len(rows):
        raise _no_rows(dataset, list(formula.used), extras)
    return Sample(dataset, extras, rows, n_chosen - len(rows), assumed_complete=assumed)


def _check_offsets(dataset: Dataset, formula: Formula, extras: Extras) -> None:
    argument = extras["offset"].expression if "offset" in extras else None
    if formula.offsets or argument:
        nodes = [node for node in (formula.response, *formula.offsets, argument) if node]
        check_same_unit({node.text: dataset.value(node) for node in nodes})


def _check_removed(dataset: Dataset, formula: Formula) -> None:
    """Refuse a misspelt name after a minus. The column itself is not read, and so costs no rows."""
    if not dataset.frame.is_partial:
        for name in (name for node in formula.removed for name in node.names()):
            if name not in dataset.frame:
                dataset.evaluate(Name(name))


def _kept(chosen: Mask | None, missing: Mask | None) -> Mask | None:
    if missing is None:
        return chosen
    return ~missing if chosen is None else chosen & ~missing


def _no_rows(dataset: Dataset, nodes: list[Node], extras: Extras) -> ValueError:
    counts = {node.text: int(dataset.value(node).missing().sum()) for node in nodes}
    counts |= {argument: int(np.isnan(extra.values).sum()) for argument, extra in extras.items()}
    worst = [name for name in sorted(counts, key=lambda name: -counts[name])[:3] if counts[name]]
    details = ", ".join(f"{name} is missing in {counts[name]:,}" for name in worst)
    message = f"no row is complete: of {dataset.frame.n_rows:,} rows, {details}"
    for part in (part for node in nodes for part in node.walk()):
        if np.isnan(dataset.memory.get(part.text, {}).get("value", 0)).all():
            return ValueError(
                f"{message}. {part.text} is NA if any value is, unless it is given na.rm = TRUE"
            )
    return ValueError(message)
