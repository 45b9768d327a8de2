"""Showing how far a long search has come."""

from __future__ import annotations

import sys
import time
import warnings
from itertools import takewhile
from traceback import walk_stack
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable

    from leapfit import _core

_QUIET_SECONDS = 2  # before a bar appears
_SILENT_SECONDS = 10  # before the warning, where there is no bar


class Progress(NamedTuple):
    """What a `progress` callback is given."""

    seconds: float
    nodes: int
    sizes_proved: int
    sizes: int


class LongWork:
    """Passes reports to a callback or a bar, or else warns once. Close it after each piece of work."""

    _layout: str  # of the bar, in tqdm's terms

    def __init__(self, progress: bool | Callable[[Any], object] | None) -> None:
        self._progress = progress
        self._bar: Any = None
        self._started = time.perf_counter()
        self._has_warned = False

    def _report(
        self, now: object, *, text: str, warning: str, done: int = 0, total: int | None = None
    ) -> None:
        seconds = time.perf_counter() - self._started
        if callable(self._progress):
            self._progress(now)
        elif self._progress or (self._progress is None and seconds > _QUIET_SECONDS and _is_watched()):
            self._show(text, done, total)
        elif seconds > _SILENT_SECONDS and not self._has_warned:
            self._has_warned = True
            warn_caller(warning)

    def _show(self, text: str, done: int, total: int | None) -> None:
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=total, bar_format=self._layout, leave=False, miniters=0, mininterval=0.2)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class Reporter(LongWork):
    """Takes the reports of the core's search."""

    # Sizes differ too much in cost for a rate or a time left to mean anything.
    _layout = "Sizes proved {n}/{total} |{bar}| {desc}"

    def __call__(self, report: _core.Progress) -> None:
        now = Progress(report.seconds, report.nodes, report.sizes_proved, report.sizes)
        seconds = time.perf_counter() - self._started
        self._report(
            now,
            text=f"{now.seconds:.0f} s, {now.nodes:,} nodes",
            warning=f"the subset search has run for {seconds:.0f} s, and has proved {now.sizes_proved} of "
            f'{now.sizes} sizes. It goes on. To end sooner, set time_limit, max_size or method="swap"',
            done=now.sizes_proved,
            total=now.sizes,
        )


def warn_caller(message: str) -> None:
    """Warn at the line that called leapfit, however many of its functions lie between."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    depth = len(list(takewhile(lambda module: module.startswith("leapfit."), modules)))
    warnings.warn(message, stacklevel=depth + 1)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
