"""The pickle format.

A stored object is a call of `load` on a kind, a format version and a state of plain data: the standard
library's types, NumPy arrays and other stored objects. No class of ours, of pandas or of PyArrow is named in
it, so those can move and change. This module's name and `load` cannot.

To change a state, raise `FORMAT_VERSION` if the current one was released, and add a step to `migrations`.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar, Self

from leapfit._stored.kinds import KINDS, State
from leapfit._stored.migrations import MIGRATIONS
from leapfit._stored.tables import frame_from_state, frame_state

__all__ = ["FORMAT_VERSION", "State", "Stored", "fields", "load", "reduce"]

FORMAT_VERSION = 2


class Stored:
    """A class that pickles as the kind `_stored_as`.

    By default its state is the attributes that `KINDS` lists, which its constructor takes as keywords. A
    class that is built otherwise overrides `_state` and `_from_state`.
    """

    _stored_as: ClassVar[str]

    def _state(self) -> State:
        kind = KINDS[self._stored_as]
        return fields(self, kind.keys) | {key: frame_state(getattr(self, key)) for key in kind.frames}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        frames = {key: frame_from_state(state[key]) for key in KINDS[cls._stored_as].frames}
        return cls(**state | frames)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce(self._stored_as, self._state())


def fields(record: object, keys: tuple[str, ...]) -> State:
    """The attributes with these names. Listing them keeps a renamed attribute from changing the format."""
    return {key: getattr(record, key) for key in keys}


def reduce(kind: str, state: State) -> tuple[Callable[..., Any], tuple[str, int, State]]:
    """What the `__reduce__` of a stored class returns."""
    return load, (kind, FORMAT_VERSION, state)


def load(kind: str, version: int, state: State) -> Any:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"this {kind} was stored in format {version}, and this leapfit reads up to format "
            f"{FORMAT_VERSION}: upgrade leapfit"
        )
    for earlier in range(version, FORMAT_VERSION):
        state = MIGRATIONS[earlier](kind, state)
    return getattr(import_module(KINDS[kind].module), KINDS[kind].name)._from_state(state)
