"""R's matching of a call's arguments to a function's parameters."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from leapfit.formula.functions import Function, Memory
from leapfit.formula.values import Value

_MAY_BE_NULL = frozenset(["exclude", "labels", "levels", "length_out", "df", "knots"])


class _Signature(NamedTuple):
    nameable: list[str]
    positional: list[str]
    required: list[str]
    takes_more: bool
    takes_memory: bool


@cache
def _signature(function: Function) -> _Signature:
    parameters = inspect.signature(function).parameters
    plain = [p for p in parameters.values() if p.kind != p.VAR_POSITIONAL and p.name != "memory"]
    return _Signature(
        nameable=[p.name for p in plain],
        positional=[p.name for p in plain if p.kind == p.POSITIONAL_OR_KEYWORD],
        required=[p.name for p in plain if p.default is p.empty],
        takes_more=any(p.kind == p.VAR_POSITIONAL for p in parameters.values()),
        takes_memory="memory" in parameters,
    )


def matched_call(
    function: Function, keywords: Sequence[str | None], arguments: list[Value | None], memory: Memory
) -> Value:
    """Call a function by R's rules: names, even shortened, match first, and the rest fill the gaps."""
    nameable, positional, required, takes_more, takes_memory = _signature(function)
    named = _by_name(keywords, arguments, nameable)
    unnamed = [argument for keyword, argument in zip(keywords, arguments, strict=True) if keyword is None]
    gaps = [name for name in positional if name not in named]
    named.update(zip(gaps, unnamed, strict=False))
    more = unnamed[len(gaps) :]
    if more and not takes_more:
        raise ValueError(f"it takes at most {len(positional)} arguments without a name")
    if absent := [name for name in required if name not in named]:
        raise ValueError(f"its argument {absent[0]} is missing")
    nulls = [name for name, argument in named.items() if argument is None and name not in _MAY_BE_NULL]
    if nulls or None in more:
        raise ValueError(f"{nulls[0].strip('_') if nulls else 'an argument'} cannot be NULL")
    if takes_memory:
        named["memory"] = memory
    leading = [named.pop(name) for name in positional] if more else []
    return function(*leading, *more, **named)


def _by_name(
    keywords: Sequence[str | None], arguments: list[Value | None], nameable: list[str]
) -> dict[str, Any]:
    """The arguments that have a keyword, by the parameter whose name it is or begins."""
    named = {}
    for keyword, argument in zip(keywords, arguments, strict=True):
        if keyword is None:
            continue
        key = keyword.replace(".", "_")
        matches = [key] if key in nameable else [name for name in nameable if name.startswith(key)]
        if len(matches) != 1:
            known = ", ".join(name.strip("_").replace("_", ".") for name in nameable)
            raise ValueError(f"it has no argument {keyword!r}; it takes {known}")
        if matches[0] in named:
            raise ValueError(f"{keyword} is given twice")
        named[matches[0]] = argument
    return named
