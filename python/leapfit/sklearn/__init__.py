"""Exact best-subset search as a scikit-learn regressor and feature selector."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "leapfit.sklearn needs scikit-learn: pip install 'leapfit[sklearn]'", name="sklearn"
    )

from leapfit.sklearn.estimators import BestSubsetRegressor, BestSubsetSelector

__all__ = ["BestSubsetRegressor", "BestSubsetSelector"]
