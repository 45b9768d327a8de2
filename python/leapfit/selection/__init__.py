"""Choosing among the terms of a formula."""

from leapfit.selection.cross_validation import CrossValidation, cv_subsets
from leapfit.selection.step_aic import step
from leapfit.selection.step_p_value import step_p
from leapfit.selection.step_result import StepModel
from leapfit.selection.subset_results import AllSubsets, BestSubsets
from leapfit.selection.subset_search import all_subsets, regsubsets

__all__ = [
    "AllSubsets",
    "BestSubsets",
    "CrossValidation",
    "StepModel",
    "all_subsets",
    "cv_subsets",
    "regsubsets",
    "step",
    "step_p",
]
