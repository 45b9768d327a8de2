"""Hat values against the projection, and leave-one-out measures against fitting again without the row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from arrays.cases import BY_ROW, Case, assert_close, assert_same_fit, cases, exact_fit, make_case, seeds


def numpy_fit(case):
    root = np.sqrt(case.w)
    pseudo = np.linalg.pinv(case.design * root[:, None])
    coef = pseudo @ (case.y * root)
    return coef, pseudo @ pseudo.T, case.w @ (case.y - case.design @ coef) ** 2


def by_refitting(case, i, solve):
    """Each measure for row i from its definition in Belsley, Kuh and Welsch."""
    x, w, k = case.design[i], case.w[i], case.design.shape[1]
    rest = case.take(np.arange(len(case.y)) != i)
    (coef, inverse, rss), (coef_i, inverse_i, rss_i) = solve(case), solve(rest)
    sigma = np.sqrt(rss / (np.count_nonzero(case.w) - k))
    sigma_i = np.sqrt(rss_i / (np.count_nonzero(rest.w) - k))
    odds, error = w * x @ inverse_i @ x, case.y[i] - x @ coef_i
    hat, change = odds / (1 + odds), inverse_i @ x * w * error / (1 + odds)
    return {
        "hatvalues": hat,
        "loo_residuals": error,
        "loo_sigma": sigma_i,
        "loo_coef": coef_i,
        "rstandard": np.sqrt(w) * error / np.sqrt(1 + odds) / sigma,
        "rstudent": np.sqrt(w) * error / np.sqrt(1 + odds) / sigma_i,
        "cooks_distance": case.w @ (case.design @ (coef - coef_i)) ** 2 / (k * sigma**2),
        "dffits": np.sqrt(w / hat) * (x @ change) / sigma_i if w else 0,
        "dfbeta": coef - coef_i,
        "dfbetas": (coef - coef_i) / (sigma_i * np.sqrt(np.diag(inverse))),
        "covratio": (sigma_i / sigma) ** (2 * k) * (1 + odds),
    }


@given(cases())
def test_hat_values_are_the_diagonal_of_the_projection(case):
    q = np.linalg.qr(case.design * np.sqrt(case.w)[:, None]).Q
    assert_close(case.fit().hatvalues(), (q**2).sum(axis=1))


@settings(max_examples=40)
@given(cases(most_rows=24, most_columns=5))
def test_every_measure_is_that_of_refitting(case):
    fit, rows = case.fit(), [by_refitting(case, i, numpy_fit) for i in range(len(case.y))]
    for name in BY_ROW:
        assert_close(getattr(fit, name)(), [row[name] for row in rows], 1e-8, name)
    press = case.w @ np.square([row["loo_residuals"] for row in rows])
    assert_allclose([fit.press, fit.loocv_rmse], [press, np.sqrt(press / fit.nobs)])


@settings(max_examples=40)
@given(
    cases(most_rows=20, most_columns=3),
    st.sampled_from(["x", "y", "weight"]),
    st.sampled_from([1e2, 1e4, 1e7, 1e10]),
    seeds,
)
def test_a_row_that_dominates_the_fit_keeps_its_digits(case, where, size, seed):
    i = np.random.default_rng(seed).choice(np.flatnonzero(case.w))
    case = case._replace(weights=case.w)
    if where == "x":
        case.X[i, 0] = size
    elif where == "y":
        case.y[i] = size
    else:
        case.weights[i] = size
    fit, expected = case.fit(), by_refitting(case, i, exact_fit)
    for name in set(BY_ROW) - {"dffits"}:
        assert_close(getattr(fit, name)()[i], expected[name], 1e-8, name)


def test_many_rows_with_hat_values_near_one():
    case = make_case(3, 40, 6)
    case.X[np.arange(6) * 5, np.arange(6)] = 1e8
    fit = case.fit()
    for i in np.arange(6) * 5:
        expected = by_refitting(case, i, exact_fit)
        for name in ("loo_residuals", "loo_sigma", "rstudent", "covratio"):
            assert_close(getattr(fit, name)()[i], expected[name], 1e-7, name)


def test_an_outlier_in_an_otherwise_perfect_fit():
    x = np.arange(12.0)
    fit = lf.ols(x, 2 * x + 1 + (x == 4) * 1e6)
    assert_allclose(fit.loo_coef()[4], [1, 2], rtol=1e-13)
    assert fit.loo_sigma()[4] < 1e-13 and fit.rstudent()[4] > 1e18


@settings(max_examples=25)
@given(cases(most_rows=40, most_columns=4), st.booleans())
def test_a_row_that_the_rank_depends_on_is_nan_and_spoils_no_other(case, hidden):
    i = np.flatnonzero(case.w)[0]
    others = np.arange(len(case.y)) != i
    extra = ~others + hidden * case.X[:, 0]
    fit, rest = case._replace(X=np.column_stack([case.X, extra])).fit(), case.take(others).fit()
    assert fit.hatvalues()[i] == 1
    assert_allclose(fit.loo_sigma()[i], rest.sigma)
    for name in set(BY_ROW) - {"hatvalues", "loo_sigma"}:
        assert np.isnan(getattr(fit, name)()[i]).all(), name
    for name in ("hatvalues", "loo_residuals", "rstudent", "dffits"):
        assert_close(getattr(fit, name)()[others], getattr(rest, name)(), 1e-8, name)


def test_rows_of_weight_zero_have_no_influence():
    case = make_case(0, 30, 3, "zeros")
    zero = case.w == 0
    case.y[zero] = 1e100
    fit, rest = case.fit(), case.take(~zero).fit()
    for name in BY_ROW:
        assert_close(getattr(fit, name)()[~zero], getattr(rest, name)(), name=name)
    for name in ("hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "dfbeta", "dfbetas"):
        assert_array_equal(getattr(fit, name)()[zero], 0, err_msg=name)
    assert_array_equal(fit.covratio()[zero], 1)
    assert_close(fit.vcov("HC3"), rest.vcov("HC3"))


def test_aliased_columns_are_nan_and_change_nothing_else():
    case = make_case(0, 30, 3, "positive")
    case.X[0, 0] = 1e5
    fit, plain = case._replace(X=case.X[:, [0, 1, 0, 2]]).fit(), case.fit()
    for name in BY_ROW:
        expected = getattr(plain, name)()
        assert_close(
            getattr(fit, name)(), np.insert(expected, 3, np.nan, 1) if expected.ndim > 1 else expected
        )
    assert_close(fit.vcov("HC2")[np.ix_(~fit.aliased, ~fit.aliased)], plain.vcov("HC2"))
    assert np.isnan(fit.vcov("HC2")[3]).all()


@pytest.mark.parametrize("spare", [0, 1])
def test_with_no_degree_of_freedom_left_sigma_is_nan(spare):
    fit = make_case(0, 4 + spare, 3).fit()
    assert np.isnan(fit.loo_sigma()).all() and np.isnan(fit.rstudent()).all()
    assert_allclose(abs(fit.rstandard()), 1 if spare else np.nan)


@settings(max_examples=40)
@given(cases(most_rows=900, most_columns=14), st.sampled_from(["HC0", "HC1", "HC2", "HC3"]))
def test_robust_covariances(case, kind):
    X, w, (coef, bread, _) = case.design, case.w, numpy_fit(case)
    n, slack = np.count_nonzero(w), 1 - w * np.einsum("ij,jk,ik->i", X, bread, X)
    inflation = {"HC0": 1, "HC1": n / (n - X.shape[1]), "HC2": 1 / slack, "HC3": 1 / slack**2}[kind]
    meat = (X.T * (w * (case.y - X @ coef)) ** 2 * inflation) @ X
    assert_close(case.fit().vcov(kind), bread @ meat @ bread, 1e-8)


@pytest.mark.parametrize("rows", [[0, 7], {0, 7}, [-20, 7, 7], np.isin(np.arange(20), [0, 7])])
def test_without_leaves_rows_out(rows):
    case = make_case(0, 20, 2, "positive")
    rest = Case(*(np.delete(array, [0, 7], axis=0) for array in case[:3]))
    assert_same_fit(case.fit().without(rows), rest.fit())
