"""Showing how far a long search has come."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

_QUIET_SECONDS = 2


class Progress(NamedTuple):
    """What a `progress` callback is given."""

    seconds: float
    nodes: int
    sizes_proved: int
    sizes: int


class Reporter:
    """Passes the core's reports to a callback or a bar. It must be closed."""

    def __init__(self, progress: bool | Callable[[Progress], object] | None) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise ValueError(f"progress must be None, True, False or a function, not {progress!r}")
        self._progress = progress
        self._bar: Any = None

    def __call__(self, *fields: Any) -> None:
        now = Progress(*fields)
        if callable(self._progress):
            self._progress(now)
        elif self._progress or (self._progress is None and now.seconds > _QUIET_SECONDS and _is_watched()):
            self._show(now)

    def _show(self, now: Progress) -> None:
        if self._bar is None:
            from tqdm import tqdm

            # Sizes differ too much in cost for a rate or a time left to mean anything.
            layout = "Sizes proved {n}/{total} |{bar}| {desc}"
            self._bar = tqdm(total=now.sizes, bar_format=layout, leave=False, miniters=0, mininterval=0.2)
        self._bar.set_description_str(f"{now.seconds:.0f} s, {now.nodes:,} nodes", refresh=False)
        self._bar.update(now.sizes_proved - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
