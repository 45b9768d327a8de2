"""R's linear-model workflow and exact best-subset search, on a C++ core."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from leapfit.arrays.fit import Fit as Fit
from leapfit.arrays.fit import ols as ols
from leapfit.arrays.groups import GroupFits as GroupFits
from leapfit.arrays.groups import ols_by as ols_by
from leapfit.arrays.lstsq import lstsq as lstsq
from leapfit.arrays.progress import Progress as Progress
from leapfit.arrays.rolling import rolling_ols as rolling_ols
from leapfit.arrays.running import RunningQR as RunningQR
from leapfit.arrays.runtime import runtime as runtime
from leapfit.arrays.search import best_subsets as best_subsets
from leapfit.arrays.solution import Solution as Solution
from leapfit.arrays.stack import Fits as Fits
from leapfit.arrays.subsets import SearchInterrupted as SearchInterrupted
from leapfit.arrays.subsets import Subsets as Subsets

if TYPE_CHECKING:
    from leapfit import datasets as datasets
    from leapfit import plot as plot
    from leapfit import sklearn as sklearn
    from leapfit.inference import add1 as add1
    from leapfit.inference import anova as anova
    from leapfit.inference import aov as aov
    from leapfit.inference import bptest as bptest
    from leapfit.inference import coeftest as coeftest
    from leapfit.inference import cor_matrix as cor_matrix
    from leapfit.inference import cor_test as cor_test
    from leapfit.inference import describe_by as describe_by
    from leapfit.inference import drop1 as drop1
    from leapfit.inference import outlier_test as outlier_test
    from leapfit.inference import partial_cor as partial_cor
    from leapfit.inference import shapiro_test as shapiro_test
    from leapfit.inference import t_test as t_test
    from leapfit.inference import variance_table as variance_table
    from leapfit.inference import vif as vif
    from leapfit.model import Model as Model
    from leapfit.model import lm as lm
    from leapfit.report.results import as_table as as_table
    from leapfit.selection import AllSubsets as AllSubsets
    from leapfit.selection import BestSubsets as BestSubsets
    from leapfit.selection import CrossValidation as CrossValidation
    from leapfit.selection import StepModel as StepModel
    from leapfit.selection import all_subsets as all_subsets
    from leapfit.selection import cv_subsets as cv_subsets
    from leapfit.selection import regsubsets as regsubsets
    from leapfit.selection import step as step
    from leapfit.selection import step_p as step_p

# The model layer needs pandas, SciPy and lark, so its names load on first use.
_LAZY = {
    "leapfit.model": ("Model", "lm"),
    "leapfit.inference": (
        "add1",
        "anova",
        "aov",
        "bptest",
        "coeftest",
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
    "leapfit.report.results": ("as_table",),
    "leapfit.selection": (
        "AllSubsets",
        "BestSubsets",
        "CrossValidation",
        "StepModel",
        "all_subsets",
        "cv_subsets",
        "regsubsets",
        "step",
        "step_p",
    ),
}
_HOME = {name: module for module, names in _LAZY.items() for name in names}

_SUBMODULES = {"datasets": "pandas", "plot": "matplotlib", "sklearn": "sklearn"}  # and what each needs

if not TYPE_CHECKING:  # type checkers go by the imports above, so that they can report a misspelt name
    __all__ = sorted(
        [name for name, value in globals().items() if getattr(value, "__module__", "").startswith("leapfit.")]
        + list(_HOME)
    )

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f"leapfit.{name}")
        if name not in _HOME:
            raise AttributeError(f"module 'leapfit' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOME[name]), name)
        return value

    def __dir__() -> list[str]:
        # help() and completion read every name, so a submodule is left out if its extra is not installed.
        return __all__ + [name for name, needs in _SUBMODULES.items() if find_spec(needs)]
