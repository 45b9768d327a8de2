"""The instruction set and the threads that the core uses."""

from __future__ import annotations

import os
from numbers import Integral
from typing import NamedTuple

from leapfit import _core

_MOST_THREADS = 1024


class Runtime(NamedTuple):
    instruction_set: str
    threads: int


def runtime() -> Runtime:
    """Return the instruction set in use and the default number of threads.

    The instruction set is "baseline", or on x86-64 "v3" (AVX2) or "v4" (AVX-512): the best that the CPU has,
    unless the environment variable ``LEAPFIT_ISA`` names a lower one at import. The default threads are the
    CPUs that this process may use, capped by ``OMP_NUM_THREADS``. Small jobs use fewer.
    """
    return Runtime(_core.LEVEL, thread_count(None))


def thread_count(threads: int | None, entries: float = float("inf")) -> int:
    """The most threads for a call on this many matrix entries."""
    if threads is not None:
        if (
            isinstance(threads, bool)
            or not isinstance(threads, Integral)
            or not 1 <= threads <= _MOST_THREADS
        ):
            raise ValueError(f"threads must be a whole number from 1 to {_MOST_THREADS}, not {threads!r}")
        return int(threads)
    if entries < 10_000:  # asking the system would take a good part of the call
        return 1
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(cap) or cpus) if cap.isdecimal() else cpus
