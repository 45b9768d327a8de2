"""A design as plain data, for a pickle.

It keeps the columns that the model used and no others, the variables computed from them, and each factor's
levels. So loading evaluates nothing, and gives the same columns whatever a later release would choose.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from functools import lru_cache
from typing import Any, NoReturn

from leapfit._stored import State, fields
from leapfit._stored.tables import index_from_state, index_state
from leapfit.formula import Dataset, Design, Formula, Frame, Sample
from leapfit.formula.parser import parse_trusted
from leapfit.formula.sample import RowValues
from leapfit.formula.split import Split, SplitDataset, splits_of
from leapfit.formula.syntax import Call, Node
from leapfit.formula.values import Categorical, Contrast, ContrastMatrix, Numbers, Value

_NUMBERS_KEYS = ("values", "kind", "finite", "names", "zone", "is_bare")
_FACTOR_KEYS = ("codes", "levels", "ordered", "is_text", "contrast", "object_type", "zone")
_MATRIX_KEYS = ("names", "columns", "levels")
_SPLIT_KEYS = ("name", "full", "place")


def design_state(design: Design) -> State:
    formula, sample, dataset = design.formula, design.sample, design.sample.dataset
    nodes = [*formula.used, *(extra.expression for extra in sample.extras.values() if extra.expression)]
    calls = [part for node in nodes for part in node.walk() if isinstance(part, Call)]
    names = {name for node in nodes for name in node.names()}
    state = {
        "formula": formula.source(),
        "written": formula.written,
        "n_rows": dataset.frame.n_rows,
        "index": None if dataset.frame.index is None else index_state(dataset.frame.index),
        "columns": {name: _value_state(dataset.frame.column(name)) for name in dataset.columns_of(nodes)},
        "constants": _values_state(dataset.constants, names),
        "computed": _values_state(dataset.computed, {node.text for node in nodes}),
        "memory": {call.text: dataset.memory[call.text] for call in calls if dataset.memory.get(call.text)},
        "functions": sorted(
            {call.function for call in calls if callable(dataset.functions.get(call.function))}
        ),
        "contrasts": _each_contrast(_contrast_state, dataset.contrasts),
        "codings": {
            label: (levels, _contrast_state(contrast))
            for label, (levels, contrast) in sample.codings.items()
            if label in design.factors
        },
        "extras": {
            argument: (values, expression and expression.source())
            for argument, (values, expression) in sample.extras.items()
        },
        "rows": sample.rows,
        "n_missing": sample.n_missing,
    }
    if splits := {name: split for name, split in splits_of(dataset).items() if name in names}:
        sources = list(dict.fromkeys(split.source for split in splits.values()))
        state["sources"] = list(map(design_state, sources))
        state["splits"] = {
            name: fields(split, _SPLIT_KEYS) | {"source": sources.index(split.source)}
            for name, split in splits.items()
        }
    return state


def design_from_state(state: State) -> Design:
    columns = list(state["columns"].values())
    index = None if state["index"] is None else index_from_state(state["index"])
    frame = Frame(
        list(state["columns"]),
        state["n_rows"],
        index,
        lambda j: _value_from_state(columns[j]),
        is_partial=True,
    )
    contrasts = _each_contrast(_contrast_from_state, state["contrasts"])
    dataset = Dataset(frame, {name: _withheld(name) for name in state["functions"]}, contrasts)
    dataset.constants = {name: _value_from_state(value) for name, value in state["constants"].items()}
    dataset.computed = {label: _value_from_state(value) for label, value in state["computed"].items()}
    dataset.memory = dict(state["memory"])
    if "splits" in state:
        sources = list(map(design_from_state, state["sources"]))
        splits = {name: Split(**s | {"source": sources[s["source"]]}) for name, s in state["splits"].items()}
        dataset = SplitDataset(dataset, frame, splits)
    extras = {
        argument: RowValues(values, _expression(text)) for argument, (values, text) in state["extras"].items()
    }
    codings = {
        label: (levels, _contrast_from_state(contrast))
        for label, (levels, contrast) in state["codings"].items()
    }
    sample = Sample(dataset, extras, state["rows"], state["n_missing"], codings)
    return Design(_formula(state["formula"], state["written"]), sample)


def _each_contrast(convert: Callable[[Any], Any], contrasts: Any) -> Any:
    """`lm`'s argument, with each variable's contrasts converted if it has them by variable."""
    if isinstance(contrasts, dict):
        return {variable: convert(contrast) for variable, contrast in contrasts.items()}
    return contrasts


def _contrast_state(contrast: Contrast) -> str | State:
    return contrast if isinstance(contrast, str) else fields(contrast, _MATRIX_KEYS)


def _contrast_from_state(state: str | State) -> Contrast:
    return state if isinstance(state, str) else ContrastMatrix(**state)


def _values_state(values: Mapping[str, Value], wanted: Container[str]) -> State:
    return {name: _value_state(value) for name, value in values.items() if name in wanted}


def _value_state(value: Value) -> State:
    return fields(value, _FACTOR_KEYS if isinstance(value, Categorical) else _NUMBERS_KEYS)


def _value_from_state(state: State) -> Value:
    return Categorical(**state) if "codes" in state else Numbers(**state)


@lru_cache(maxsize=256)
def _formula(source: str, written: str) -> Formula:
    formula = Formula(*parse_trusted(source))
    formula.written = written
    return formula


def _expression(text: str | None) -> Node | None:
    return None if text is None else parse_trusted(f"~ {text}")[1]


def _withheld(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise ValueError(f"a pickle does not hold your function {name}(); pass functions={{{name!r}: ...}}")

    return refuse
