"""`lm` and its result: a formula's design, the array layer's fit of it, and labels on the numbers."""

from leapfit.model.model import Model, lm

__all__ = ["Model", "lm"]
