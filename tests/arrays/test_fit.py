"""Coefficients, statistics and predictions against NumPy, SciPy and mpmath."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import leapfit as lf
from arrays.cases import assert_close, assert_same_fit, cases, exact_fit, make_case, seeds


def by_numpy(case):
    root = np.sqrt(case.w)
    return np.linalg.lstsq(case.design * root[:, None], (case.y.T * root).T)[0]


@given(cases())
def test_coefficients_and_residuals_are_those_of_lstsq(case):
    fit, coef = case.fit(), by_numpy(case)
    assert_close(fit.coef, coef)
    assert_close(fit.fitted, case.design @ coef)
    assert_close(fit.residuals, case.y - case.design @ coef)


@pytest.mark.parametrize(
    ("n", "p"), [(255, 11), (256, 12), (257, 13), (1025, 3), (40_000, 7), (400, 97), (260, 200), (3000, 50)]
)
def test_shapes_at_the_edges_of_blocks_tiles_and_leaves(n, p):
    case = make_case(n, n, p, "zeros")
    assert_close(case.fit().coef, by_numpy(case))


@settings(max_examples=40)
@given(cases(most_rows=80, most_columns=6))
def test_statistics_follow_their_definitions(case):
    fit, X, y, w = case.fit(), case.design, case.y, case.w
    coef, n, k = by_numpy(case), np.count_nonzero(w), X.shape[1]
    rss, df = w @ (y - X @ coef) ** 2, n - k
    tss = w @ (y - case.intercept * np.average(y, weights=w)) ** 2
    covariance = rss / df * np.linalg.inv((X.T * w) @ X)
    std_err, f = np.sqrt(np.diag(covariance)), (tss - rss) / (k - case.intercept) / (rss / df)
    loglik = stats.norm.logpdf(y[w > 0], (X @ coef)[w > 0], np.sqrt(rss / n / w[w > 0])).sum()
    expected = {
        "nobs": n,
        "df_residual": df,
        "rss": rss,
        "sigma": np.sqrt(rss / df),
        "std_err": std_err,
        "p_values": 2 * stats.t.sf(abs(coef / std_err), df),
        "r_squared": 1 - rss / tss,
        "adj_r_squared": 1 - rss / df / (tss / (n - case.intercept)),
        "f_statistic": f,
        "f_p_value": stats.f.sf(f, k - case.intercept, df),
        "loglik": loglik,
        "aic": 2 * (k + 1) - 2 * loglik,
        "bic": np.log(n) * (k + 1) - 2 * loglik,
    }
    for name, value in expected.items():
        assert_close(getattr(fit, name), value, 1e-7, name)
    assert_close(fit.vcov(), covariance)
    assert_close(fit.cov_unscaled, covariance / (rss / df))
    assert_close(fit.confint(0.9), np.transpose(stats.t.interval(0.9, df, coef, std_err)))


@settings(max_examples=30)
@given(cases(most_rows=60, most_columns=5), seeds)
def test_predictions_and_their_intervals(case, seed):
    fit, new = case.fit(), make_case(seed, 7, case.X.shape[1], "positive", case.intercept)
    mean = new.design @ by_numpy(case)
    variance = np.einsum("ij,jk,ik->i", new.design, fit.vcov(), new.design)
    for interval, added in [("confidence", 0), ("prediction", fit.sigma**2 / new.w)]:
        limits = stats.t.interval(0.8, fit.df_residual, mean, np.sqrt(variance + added))
        got = fit.predict(new.X, interval=interval, level=0.8, se_fit=True, weights=new.w)
        assert_close(got, np.column_stack([mean, *limits, np.sqrt(variance)]))
    assert_close(fit.predict(new.X[0]), mean[:1])
    assert_array_equal(fit.predict(), fit.fitted)


@settings(max_examples=25)
@given(cases(most_rows=30, most_columns=4), st.sampled_from([1e3, 1e6, 1e9, 1e12]))
def test_large_means_cost_no_digits(case, mean):
    case = case._replace(X=case.X + mean, y=case.y - mean, intercept=True)
    fit, (coef, inverse, rss) = case.fit(), exact_fit(case)
    assert_close(fit.coef[1:], coef[1:], 1e-12)
    assert_allclose(fit.rss, rss, rtol=1e-12)
    assert_allclose(fit.std_err, np.sqrt(np.diag(inverse)) * fit.sigma, rtol=1e-10)


def test_a_weightless_outlier_does_not_set_the_centre():
    case = make_case(0, 40, 2, "positive")
    case.X[:30] += 1e13
    case.weights[:30] = 0
    assert_same_fit(case.fit(), case.take(slice(30, None)).fit(), rtol=1e-12)


@settings(max_examples=25)
@given(cases(most_rows=300, most_columns=8, responses=st.integers(1, 14)))
def test_each_of_many_responses_is_its_own_fit(case):
    fit, j = case.fit(), case.y.shape[1] // 2
    alone = case._replace(y=case.y[:, j]).fit()
    assert_close(fit.coef, by_numpy(case).T)
    for name in ("std_err", "p_values", "sigma", "r_squared", "f_p_value", "aic"):
        assert_close(getattr(fit, name)[j], getattr(alone, name), 1e-7, name)
    assert_close(fit.residuals[:, j], alone.residuals)
    assert_close(fit.confint()[j], alone.confint())
    for kind in (None, "HC3"):
        assert_close(fit.vcov(kind)[j], alone.vcov(kind))
    assert_close(
        fit.predict(case.X, interval="prediction", weights=2)[:, j],
        alone.predict(case.X, interval="prediction", weights=2),
    )
    assert_close(fit.hatvalues(), alone.hatvalues())
    assert_close(fit.response(j).rstudent(), alone.rstudent())


@pytest.mark.parametrize("n", [20, 600])
def test_thousands_of_responses_of_any_scale(n):
    case = make_case(1, n, 3, "zeros", responses=2000)
    coef, scale = by_numpy(case), np.ones(2000)
    scale[[5, 1999]] = 1e-200, 1e200
    fit = case._replace(y=case.y * scale).fit(copy=False)
    assert_close(fit.coef.T / scale, coef)
    assert_close(fit.residuals / scale, case.y - case.design @ coef)
    assert_close(fit.sigma / scale, np.sqrt(case.w @ (case.y - case.design @ coef) ** 2 / fit.df_residual))
    assert_allclose(fit.hatvalues().sum(), 4)


def test_the_intercept_alone_is_the_mean():
    y = make_case(0, 20, 1).y
    fit = lf.ols(np.empty((20, 0)), y)
    assert_close(fit.coef, [y.mean()])
    assert_close(fit.std_err, [stats.sem(y)])
    assert_close(fit.hatvalues(), np.full(20, 1 / 20))
    assert fit.r_squared == 0 and np.isnan(fit.f_statistic)


def test_a_large_x_is_not_copied():
    case = make_case(0, 40_000, 40)
    tracemalloc.start()
    case.fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < case.X.nbytes / 10


def test_fitting_arrays_loads_numpy_alone():
    script = (
        "import sys, leapfit as lf; X, y = [1, 2, 4], [1, 3, 4]; repr(lf.ols(X, y)); lf.lstsq(X, y);"
        "lf.rolling_ols(X, y, 2).std_err; lf.RunningQR(1).add(X, y).solve(); repr(lf.best_subsets(X, y));"
        "print(*{'scipy', 'pandas', 'lark', 'dask', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
