"""A formula's design, the array layer's fit of it, and labels on the numbers."""

from leapfit.model.model import FormulaFit, checked_model, classical_model

__all__ = ["FormulaFit", "checked_model", "classical_model"]
