"""The algebra on a factor, against NumPy on the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

GROUPS = [[1], [2, 3], [4, 5, 6]]  # of the design, whose column 0 is the intercept


def sample(n, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 50
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n), rng.uniform(0.5, 2, n)


def residual_norm(X, y, w, columns):
    design = np.column_stack([np.ones(len(y)), X])[:, columns] * np.sqrt(w)[:, None]
    target = y * np.sqrt(w)
    return np.linalg.norm(target - design @ np.linalg.lstsq(design, target)[0])


@pytest.mark.parametrize("unit", [1, 1e-180, 1e180])
@pytest.mark.parametrize(("n", "p"), [(40, 6), (12, 30)])
def test_adding_each_group_is_refitting_with_it(n, p, unit):
    X, y, w = sample(n, p)
    core = lf.ols(X * unit, y * unit, weights=w).factor.core
    assert core.holds_raw_rows() == (p > n)
    found = core.add_each(model=[0, 1], groups=GROUPS[1:])
    after = np.array([residual_norm(X, y, w, [0, 1, *group]) for group in GROUPS[1:]])
    assert_allclose(found.residual_norms / unit, after)
    assert_allclose(found.gains / unit, np.sqrt(residual_norm(X, y, w, [0, 1]) ** 2 - after**2))


def test_an_aliased_group_is_left_to_a_fit():
    X, y, _ = sample(40)
    X[:, 2] = X[:, 0] - X[:, 1]
    gains = lf.ols(X, y).factor.core.add_each(model=[0, 1], groups=GROUPS[1:]).gains
    assert np.isnan(gains).tolist() == [True, False]


@pytest.mark.parametrize("unit", [1, 1e-180, 1e180])
def test_dropping_and_inflation_of_each_group(unit):
    X, y, w = sample(40)
    fit = lf.ols(X * unit, y * unit, weights=w)
    rests = [[j for j in range(7) if j not in group] for group in GROUPS]
    costs = [residual_norm(X, y, w, rest) ** 2 - residual_norm(X, y, w, range(7)) ** 2 for rest in rests]
    assert_allclose(fit._solved.drop_each(intercept=True, groups=GROUPS) / unit, np.sqrt(costs))

    def volume(columns):
        return np.linalg.det(np.atleast_2d(np.cov(X[:, np.subtract(columns, 1)].T, aweights=w)))

    expected = [volume(own) * volume(rest[1:]) for own, rest in zip(GROUPS, rests, strict=True)]
    inflation = fit.factor.core.variance_inflation(fit._solved, GROUPS)
    assert_allclose(inflation, np.divide(expected, volume(range(1, 7))))


@pytest.mark.parametrize("n", [3, 40])
def test_residual_norms_on_other_rows(n):
    found = lf.best_subsets(*sample(40)[:2])
    X, y, w = sample(n, seed=1)
    test = lf.ols(X, y, weights=w).factor.core
    residuals = y[:, None] - found.coef[:, 0] - X @ found.coef[:, 1:].T
    norms = test.residual_norms(train=found.factor.core, centred_coef=found.centred_coef)
    assert_allclose(norms, np.sqrt(w @ residuals**2))
