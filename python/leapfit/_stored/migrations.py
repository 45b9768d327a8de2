"""From the state of each released format to that of the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from leapfit._stored.kinds import State
from leapfit._stored.tables import array_state, frame_state, index_state

# Format 1 left these to pandas' own pickling.
_FRAMES_1 = {
    "correlations": ("r", "p", "p_adjusted", "n"),
    "description": ("statistics",),
    "influence": ("measures", "is_influential"),
    "outliers": ("outliers",),
    "table": ("frame",),
}


def _from_format_1(kind: str, state: State) -> State:
    if kind in _FRAMES_1:
        return state | {key: frame_state(state[key]) for key in _FRAMES_1[kind]}
    if kind in ("model", "best_subsets", "all_subsets"):
        return state | {"design": _design_from_format_1(state["design"])}
    if kind == "fit" and isinstance(state["x"], list):
        state = state | {"x": [(*arrays, "f" if is_single else "d") for *arrays, is_single in state["x"]]}
    if kind == "factor":
        return state | {"weighted": state["log_weights"] != 0}
    if kind == "fit" and state["weights"] is not None:  # their logarithms may sum to 0
        weighted = bool(((state["weights"] != 0) & (state["weights"] != 1)).any())
        return state | {"factor": state["factor"]._replace(weighted=weighted)}
    if kind == "group_fits":
        return state | {"keys": array_state(state["keys"]), "key_names": None, "deficient": None}
    if kind == "subsets":  # no model had an aliased column
        fits = {"rank": state["which"].sum(axis=1), "error": np.zeros(len(state["size"]))}
        objective = {"objective_norm": state["residual_norm"], "ridge": 0, "l0": None}
        absent = dict.fromkeys(["aliased", "n_offered", "size_cap", "factor_columns", "scope"])
        return state | fits | objective | absent
    if kind == "cross_validation":
        norms = np.sqrt(state["fold_errors"]) * np.sqrt(state["fold_weights"])[:, None]
        return state | {"fold_norms": norms, "by_ridge": {}}
    if kind == "summary":
        return state | {"errors": "classical", "df_tests": state["df_residual"]}
    if kind == "running_qr":
        return state | {"response_names": None}
    return state


def _design_from_format_1(design: State) -> State:
    if design["index"] is not None:
        design = design | {"index": index_state(_index_of_format_1(design["index"]))}
    for part in ("columns", "constants", "computed"):
        design = design | {part: {name: _value_from_format_1(value) for name, value in design[part].items()}}
    if "sources" in design:
        design = design | {"sources": list(map(_design_from_format_1, design["sources"]))}
    return design


def _value_from_format_1(value: State) -> State:
    """Format 1 labelled all zoned times in UTC, and its models computed with times as with plain numbers."""
    return value | ({"zone": "UTC"} if "codes" in value else {"is_bare": True})


def _index_of_format_1(state: State) -> Any:
    import pandas as pd

    if "levels" in state:
        return pd.MultiIndex.from_arrays([_index_of_format_1(level) for level in state["levels"]])
    index: Any
    if "range" in state:
        index = pd.RangeIndex(*state["range"])
    elif "codes" in state:
        categories = _index_of_format_1(state["categories"])
        index = pd.CategoricalIndex(pd.Categorical.from_codes(state["codes"], categories, state["ordered"]))
    elif "left" in state:
        ends = _index_of_format_1(state["left"]), _index_of_format_1(state["right"])
        index = pd.IntervalIndex.from_arrays(*ends, state["closed"])
    else:
        index = pd.Index(state["values"], tupleize_cols=False)
        if "period" in state:
            index = index.to_period(state["period"])
        if "zone" in state:
            index = index.tz_localize("UTC").tz_convert(state["zone"])
    return index.rename(state["name"])


MIGRATIONS: dict[int, Callable[[str, State], State]] = {1: _from_format_1}  # by the format that each reads
