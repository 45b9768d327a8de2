"""Choosing among the terms of a formula."""

from leapfit.selection.step_aic import step
from leapfit.selection.step_p_value import step_p
from leapfit.selection.step_result import StepModel

__all__ = ["StepModel", "step", "step_p"]
