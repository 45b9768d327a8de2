"""R's linear-model workflow and exact best-subset search, on a C++ core."""

from importlib import import_module
from typing import TYPE_CHECKING

from leapfit.arrays.fit import Fit, ols
from leapfit.arrays.runtime import runtime
from leapfit.arrays.solution import Solution

if TYPE_CHECKING:
    from leapfit import datasets as datasets

# The model layer needs pandas, SciPy and lark, so its names load on first use.
_LAZY = {
    "leapfit.model": ("Model", "lm"),
    "leapfit.inference": (
        "add1",
        "anova",
        "aov",
        "bptest",
        "cor_matrix",
        "cor_test",
        "describe_by",
        "drop1",
        "outlier_test",
        "partial_cor",
        "shapiro_test",
        "t_test",
        "variance_table",
        "vif",
    ),
}
_HOME = {name: module for module, names in _LAZY.items() for name in names}

__all__ = ["Fit", "Solution", "ols", "runtime"]


def __getattr__(name: str) -> object:
    if name == "datasets":
        return import_module("leapfit.datasets")
    if name not in _HOME:
        raise AttributeError(f"module 'leapfit' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOME[name]), name)
    return value
