"""A user's code. It must pass mypy --strict against the installed package, and it must run."""

from typing import Protocol, assert_type

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import leapfit as lf


def sparse_fit(X: NDArray[np.float64], y: NDArray[np.float64]) -> lf.Fit:
    found = assert_type(lf.best_subsets(X, y, criterion="bic"), lf.Subsets)
    return lf.ols(X[:, found.which[0]], y)


def largest_influence(model: lf.Model) -> float:
    return float(model.cooks_distance().max())


class Blocks(Protocol):  # what a Dask array or frame has
    def to_delayed(self) -> object: ...


def fit_on_a_cluster(X: Blocks, y: NDArray[np.float64]) -> lf.Solution:
    return assert_type(lf.ols(X, y), lf.Solution)


cars = assert_type(lf.datasets.load("mtcars"), pd.DataFrame)
fit = sparse_fit(cars[["wt", "hp", "qsec"]].to_numpy(), cars["mpg"].to_numpy())
assert_type(lf.ols(cars[["wt"]], cars["mpg"]), lf.Fit)
assert_type(fit.hatvalues(), NDArray[np.float64])
print(fit.coef[0] + 1, fit.r_squared < 1, fit.confint(0.9)[:, 0])

model = assert_type(lf.lm("mpg ~ wt + hp + factor(cyl)", cars), lf.Model)
assert_type(model.r_squared, float)
assert_type(lf.anova(model).table, pd.DataFrame)
print(model.summary(), model.coef["wt"] * 2, largest_influence(lf.step(model, trace=False)))
print(model.predict(cars, interval="prediction")["upr"].max(), lf.bptest(model).p_value < 0.05)
lf.plot.cooks_distance(model).set_title("Influence")

# Strict mypy reports an ignore that is not needed, so this shows that it sees a wrong name.
if hasattr(cars, "no such attribute"):
    lf.olss(fit)  # type: ignore[attr-defined]
