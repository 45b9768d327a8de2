"""The user's data and functions, and the variables that formulas have computed from them.

As in R, a variable is computed from all rows, before any are left out.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from leapfit.formula.conforming import conformed
from leapfit.formula.contrasts import contrast_name, read_contrast
from leapfit.formula.evaluation import Evaluator
from leapfit.formula.frames import Frame, copied
from leapfit.formula.functions import FALSE, TRUE, Memory
from leapfit.formula.reading import read_column
from leapfit.formula.syntax import Name, Node
from leapfit.formula.values import PRECISIONS, Categorical, Contrast, Kind, Numbers, Value, constant

Contrasts = str | Mapping[str, Any] | None

_CONSTANTS = {"pi": constant(math.pi), "T": TRUE, "F": FALSE}


class Dataset:
    """A frame, with the user's functions, constants and choice of contrasts.

    Attributes
    ----------
    constants, computed, memory : dict
        What is known so far: constants by name, variables by label, and what each call learnt.
    renamed : dict
        The coefficient's name, for a variable that is not called by it.
    """

    def __init__(
        self, frame: Frame, functions: Mapping[str, Any] | None = None, contrasts: Contrasts = None
    ) -> None:
        self.frame = frame
        self.functions = checked_functions(functions)
        self.contrasts = _checked_contrasts(contrasts)
        self.constants: dict[str, Value] = {}
        self.computed: dict[str, Value] = {}
        self.memory: dict[str, Memory] = {}
        self.renamed: dict[str, str] = {}

    def changed(
        self, frame: Frame | None, functions: Mapping[str, Any] | None, contrasts: Contrasts
    ) -> Dataset:
        """A data set with another frame, more functions, or these contrasts."""
        more = checked_functions(functions)
        dataset = Dataset(self.frame if frame is None else frame, self.functions | more, contrasts)
        dataset.constants = {
            name: value
            for name, value in self.constants.items()
            if name not in more and value is not _CONSTANTS.get(name)
        }
        if frame is None and not more:
            dataset.constants, dataset.computed, dataset.memory = self.constants, self.computed, self.memory
        return dataset

    def value(self, node: Node) -> Value:
        """A variable on all rows."""
        if type(node) is Name and node.name in self.frame:
            return self.frame.column(node.name)
        if node.text not in self.computed:
            value = self.evaluate(node)
            _check_length(node, value, self.frame)
            if isinstance(value, Numbers) and value.kind == "real":
                value = replace(value, kind=self._precision(node))
            self.computed[node.text] = value
        return self.computed[node.text]

    def evaluate(self, node: Node) -> Value:
        """An expression of any length."""
        return Evaluator(self._lookup, self.frame, self.functions, self.memory)(node)

    def new_value(self, node: Node, new: Frame, functions: Mapping[str, Any]) -> Value:
        """A variable on new rows, computed with what was learnt from the fitted ones."""

        def lookup(name: str) -> Value:
            if name not in self.frame:
                return self._lookup(name)
            value = new.column(name)
            try:
                return conformed(value, self.frame.column(name))
            except ValueError as error:
                raise ValueError(f"column {name!r} of the new data cannot be used: {error}") from None

        functions = {**self.functions, **functions}
        fitted = Evaluator(self._lookup, self.frame, functions, self.memory)
        value = Evaluator(lookup, self.frame, functions, self.memory, fitted)(node)
        _check_length(node, value, new)
        return value

    def new_argument(self, node: Node, new: Frame, functions: Mapping[str, Any]) -> Value:
        """Weights or an offset that are given for new rows, and may name columns that only those have.

        If the fitted data have its columns too, they set the units, and what a call such as mean(w) gives.
        """
        if self.columns_of([node]) and all(name in self.frame for name in node.names() if name in new):
            learner = self.changed(None, functions, None)
            learner.value(node)
            return learner.new_value(node, new, functions)
        return Dataset(new, {**self.functions, **functions}).value(node)

    def columns_of(self, nodes: Iterable[Node]) -> list[str]:
        """The frame's columns that these variables read."""
        return list(dict.fromkeys(name for node in nodes for name in node.names() if name in self.frame))

    def contrast(self, node: Node, factor: Categorical) -> Contrast:
        """The contrast of a factor: from C(), from the user's choice, or R's default."""
        given = self.contrasts
        by_variable = given if isinstance(given, dict) else {node.text: given}
        chosen = next((by_variable[key] for key in spellings(node) if key in by_variable), None)
        return factor.contrast or chosen or ("poly" if factor.ordered else "treatment")

    def _precision(self, node: Node) -> Kind:
        """The kind of the coarsest floats among the columns that a variable reads."""
        kinds = {getattr(self.frame.column(name), "kind", "") for name in self.columns_of([node])}
        return next((kind for kind in PRECISIONS if kind in kinds), "real")

    def _lookup(self, name: str) -> Value:
        if name in self.frame:
            return self.frame.column(name)
        if name not in self.constants:
            if name in self.functions and not callable(self.functions[name]):
                try:
                    self.constants[name] = copied(read_column(self.functions[name]))
                except (ValueError, OverflowError) as error:
                    raise ValueError(f"the constant {name!r} cannot be used: {error}") from None
            elif name == "pi" or (name in _CONSTANTS and not self.frame.is_partial):  # T may be a lost column
                self.constants[name] = _CONSTANTS[name]
            else:
                raise self.frame.unknown(
                    name, [key for key, item in self.functions.items() if not callable(item)]
                )
        return self.constants[name]


def spellings(node: Node) -> list[str]:
    """The keys by which `contrasts` may name a variable: its label, or its column's own name."""
    return [node.text, node.name] if isinstance(node, Name) else [node.text, node.text.replace(" ", "")]


def checked_functions(functions: Mapping[str, Any] | None) -> dict[str, Any]:
    if functions is None:
        return {}
    if not isinstance(functions, Mapping) or not all(isinstance(name, str) for name in functions):
        raise TypeError(
            "functions must map names to functions or constants, as in {'logit': scipy.special.logit}"
        )
    return dict(functions)


def _checked_contrasts(contrasts: Contrasts) -> str | dict[str, Contrast] | None:
    if isinstance(contrasts, Mapping):
        return {str(name): read_contrast(str(name), given) for name, given in contrasts.items()}
    if hasattr(contrasts, "shape") and not isinstance(contrasts, str):
        raise ValueError('contrasts must say which factor a matrix is for, as in {"g": matrix}')
    return None if contrasts is None else contrast_name(contrasts)


def _check_length(node: Node, value: Value, frame: Frame) -> None:
    if len(value) != frame.n_rows:
        is_lone_name = isinstance(node, Name) and len(value) == 1
        problem = "is a constant, not a column" if is_lone_name else f"has length {len(value):,}"
        raise ValueError(f"{node.text} {problem}, and the data have {frame.n_rows:,} rows")
