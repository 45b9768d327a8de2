"""Loads the build of the C++ core that suits this CPU. `_core.pyi` describes it."""

import os
from importlib import import_module

from leapfit._cpu import levels_above_baseline

LEVELS = ("baseline", "v3", "v4")[: levels_above_baseline() + 1]
LEVEL = os.environ.get("LEAPFIT_ISA") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ImportError(f"LEAPFIT_ISA must be one of {', '.join(LEVELS)} on this CPU, not {LEVEL!r}")

_build = import_module(f"leapfit._core_{LEVEL}")
globals().update({name: value for name, value in vars(_build).items() if not name.startswith("_")})
