"""Linear combinations of coefficients, against NumPy and against predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from leapfit.arrays.combinations import combine


@pytest.mark.parametrize("intercept", [True, False])
def test_combinations_equal_the_matrix_formulas(intercept):
    rng = np.random.default_rng(0)
    fit = lf.ols(rng.normal(3, size=(30, 3)), rng.normal(size=30), intercept=intercept)
    rows = rng.normal(size=(5, 3 + intercept))
    found = combine(fit, rows)
    assert_allclose(fit._covariance.matrix, fit.vcov())
    assert_allclose(found.estimate, rows @ fit.coef)
    assert_allclose(found.covariance, rows @ fit.vcov() @ rows.T)
    each = combine(fit, np.eye(3 + intercept))
    assert_allclose(each.p_values, fit.p_values)
    assert_allclose(each.confint(0.9), fit.confint(0.9))


def test_a_column_far_from_zero_costs_no_digits():
    rng = np.random.default_rng(1)
    x, y = rng.integers(0, 50, 40).astype(float), rng.normal(size=40)
    near, far = combine(lf.ols(x, y), [[1, 7]]), combine(lf.ols(x + 1e12, y), [[1, 7 + 1e12]])
    assert_allclose([far.estimate, far.std_err], [near.estimate, near.std_err], rtol=1e-12)


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_what_rests_on_an_aliased_coefficient_is_nan(size):
    rng = np.random.default_rng(2)
    x, y = rng.normal(1000, size=(30, 2)), rng.normal(size=30)
    fit = lf.ols(np.column_stack([x, x.sum(axis=1) + 5]), y)
    rows = np.array([[0, 1, 0, 1], [0, 1, -1, 0], [1, 2, 3, 10], [0, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0]])
    found, expected = combine(fit, rows * size), combine(lf.ols(x, y), rows[:3, :3] * size)
    assert_allclose(found.estimate, [*expected.estimate, *[np.nan] * 3])
    assert_allclose(found.std_err, [*expected.std_err, *[np.nan] * 3])
