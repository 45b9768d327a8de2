"""Loads the build of the C++ core that suits this CPU. `_core.pyi` describes it."""

import os
from importlib import import_module
from importlib.util import find_spec

from leapfit._cpu import levels_above_baseline

_RUNNABLE = ("baseline", "v3", "v4")[: levels_above_baseline() + 1]

LEVELS = tuple(level for level in _RUNNABLE if find_spec(f"leapfit._core_{level}"))
if not LEVELS:
    raise ImportError(f"leapfit was built for none of the levels that this CPU runs: {', '.join(_RUNNABLE)}")
LEVEL = os.environ.get("LEAPFIT_ISA") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ImportError(f"LEAPFIT_ISA must be one of {', '.join(LEVELS)} for this CPU and build, not {LEVEL!r}")

_build = import_module(f"leapfit._core_{LEVEL}")
globals().update({name: value for name, value in vars(_build).items() if not name.startswith("_")})
