"""The pickle format.

A stored object is a call of `load` on a kind, a format version and a state of plain data: builtins and NumPy
arrays. No class of ours is named in it, so classes can move and change. This module's name and `load` cannot.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

FORMAT_VERSION = 1

State = dict[str, Any]

# Each kind's class has a class method `_from_state`.
_CLASSES = {
    "factor": ("leapfit.arrays.factor", "Factor"),
    "solution": ("leapfit.arrays.solution", "Solution"),
    "fit": ("leapfit.arrays.fit", "Fit"),
    "fits": ("leapfit.arrays.stack", "Fits"),
    "group_fits": ("leapfit.arrays.groups", "GroupFits"),
    "running_qr": ("leapfit.arrays.running", "RunningQR"),
    "subsets": ("leapfit.arrays.subsets", "Subsets"),
    "model": ("leapfit.model", "Model"),
    "step_model": ("leapfit.selection.step_result", "StepModel"),
    "best_subsets": ("leapfit.selection", "BestSubsets"),
    "all_subsets": ("leapfit.selection", "AllSubsets"),
    "cross_validation": ("leapfit.selection", "CrossValidation"),
    "star_table": ("leapfit.report.selection", "StarTable"),
    "summary": ("leapfit.report.models", "Summary"),
    "coefficient_test": ("leapfit.report.models", "CoefficientTest"),
    "anova": ("leapfit.report.anova", "AnovaTable"),
    "aov": ("leapfit.report.anova", "AovTable"),
    "variance_table": ("leapfit.report.anova", "VarianceTable"),
    "report": ("leapfit.report.olsrr", "RegressionReport"),
    "test": ("leapfit.report.hypotheses", "HypothesisTest"),
    "correlations": ("leapfit.report.descriptive", "CorrelationMatrix"),
    "description": ("leapfit.report.descriptive", "GroupDescription"),
    "influence": ("leapfit.report.diagnostics", "InfluenceMeasures"),
    "outliers": ("leapfit.report.diagnostics", "OutlierTest"),
    "aic_steps": ("leapfit.report.steps", "AicSteps"),
    "p_value_steps": ("leapfit.report.steps", "PValueSteps"),
    "table": ("leapfit.report.results", "Table"),
}


def reduce(kind: str, state: State) -> tuple[Callable[..., Any], tuple[str, int, State]]:
    """What the `__reduce__` of a stored class returns."""
    return load, (kind, FORMAT_VERSION, state)


def load(kind: str, version: int, state: State) -> Any:
    if version > FORMAT_VERSION:
        raise ValueError(
            f"this {kind} was stored in format {version}, and this leapfit reads up to format "
            f"{FORMAT_VERSION}: upgrade leapfit"
        )
    module, name = _CLASSES[kind]
    return getattr(import_module(module), name)._from_state(state)
