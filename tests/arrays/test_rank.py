"""The rank rule: what it drops, what it keeps, and predictions from what is left."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from arrays.cases import Case, assert_close, cases, exact_fit, make_case, seeds


@settings(max_examples=200)
@given(seeds, st.integers(12, 700), st.integers(1, 8), st.sampled_from([0, 1, 1e3, 1e6, 1e9]), st.booleans())
def test_a_combination_of_earlier_columns_is_aliased(seed, n, p, mean, written_with_15_digits):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p + 1)) + mean * rng.uniform(-1, 1, p + 1)) * 10.0 ** rng.integers(-5, 5, p + 1)
    X = np.insert(X, p, X[:, :p] @ rng.normal(size=p) + rng.normal(), axis=1)
    if written_with_15_digits:
        X = np.array([float(f"{value:.15g}") for value in X.flat]).reshape(X.shape)
    y = rng.normal(size=n)
    fit, plain = lf.ols(X, y), lf.ols(np.delete(X, p, axis=1), y)
    assert list(np.flatnonzero(fit.aliased)) == [p + 1]
    assert_close(np.delete(fit.t_values, p + 1), plain.t_values)
    assert_close(fit.residuals, plain.residuals)


@pytest.mark.parametrize("arrangement", ["shuffled", "sorted"])
def test_dummy_trap_at_a_million_rows(arrangement):
    rng = np.random.default_rng(0)
    level = rng.choice(5, 1_000_000, p=[0.5, 0.3, 0.1, 0.09, 0.01])
    level = np.sort(level) if arrangement == "sorted" else level
    X, y = level[:, None] == np.arange(5), rng.normal(size=len(level)) + level
    running = lf.RunningQR(5)
    for start in range(0, len(y), 500):
        running.add(X[start : start + 500], y[start : start + 500])
    means = np.bincount(level, y) / np.bincount(level)
    expected = [means[4], *(means[:4] - means[4]), np.nan]
    assert_close(lf.ols(X, y).coef, expected, 1e-11)
    assert_close(running.solve().coef, expected, 1e-11)
    # Merging one chunk after another leaves more than twice this much of the last dummy.
    assert abs(running.factor.core.r[5, 5]) < 10 * np.finfo(float).eps * np.sqrt(len(y))
    assert_close(lf.rolling_ols(X, y, None, min_rows=len(y) - 3000).coef[-1], expected, 1e-11)


def test_raw_powers_of_the_year_are_kept():
    year = np.arange(1990.0, 2021)
    case = Case(year[:, None] ** np.arange(1, 6), np.sin(year / 5))
    fit = case.fit()
    assert fit.rank == 6 and fit.r_would_drop[3:].all()
    assert_allclose(fit.rss, exact_fit(case)[2], rtol=0.05)


def test_epoch_seconds_within_a_millisecond_are_kept():
    rng = np.random.default_rng(0)
    case = Case(1.75e9 + rng.uniform(0, 1e-3, (50, 1)), rng.normal(size=50))
    assert_allclose(case.fit().coef, exact_fit(case)[0], rtol=1e-12)


def test_a_sum_at_a_mean_of_1e9_is_aliased_and_a_near_sum_is_kept():
    X, y = make_case(0, 100, 3)[:2]
    a, b = X[:, 0] + 1e9, X[:, 1] + 1e9
    assert list(lf.ols(np.column_stack([a, b, a + b]), y).aliased) == [False, False, False, True]
    assert lf.ols(np.column_stack([a, b, a + b + 1e-3 * X[:, 2]]), y).rank == 4


def test_tolerance_follows_the_precision_of_the_data():
    X, y = make_case(0, 100, 2)[:2]
    single = np.column_stack([X, X @ [0.3, 0.9]]).astype(np.float32)
    assert lf.ols(single, y).rank == lf.lstsq(single, y).rank + 1 == 3
    assert lf.RunningQR(3).add(single[:50], y[:50]).add(single[50:].astype(float), y[50:]).solve().rank == 3
    assert lf.ols(single.astype(float), y).rank == lf.ols(single, y, tol=1e-12).rank == 4
    assert lf.ols(single.astype(float), y, tol=1e-6).rank == 3


@pytest.mark.parametrize("value", [0, 0.1, 1e-300, 1e300])
def test_a_constant_column_is_aliased(value):
    case = make_case(0, 500, 2, "positive")
    fit = case._replace(X=np.insert(case.X, 1, value, axis=1)).fit()
    assert_close(fit.coef, np.insert(case.fit().coef, 2, np.nan))


def test_columns_of_zeros_alone_fit_nothing():
    fit = lf.ols(np.zeros((4, 2)), [1, 2, 2, 4], intercept=False)
    assert (fit.rank, fit.rss) == (0, 25)
    assert_array_equal(fit.hatvalues(), 0)
    assert_array_equal(fit.loo_residuals(), [1, 2, 2, 4])


def test_many_aliased_columns_among_many():
    case = make_case(0, 400, 130)
    order = np.random.default_rng(0).integers(0, 130, 300)
    first = np.sort(np.unique(order, return_index=True)[1])
    fit = case._replace(X=case.X[:, order]).fit()
    assert_array_equal(np.flatnonzero(~fit.aliased[1:]), first)
    plain = case._replace(X=case.X[:, order[first]]).fit()
    assert_close(fit.t_values[~fit.aliased], plain.t_values)


@settings(max_examples=60)
@given(seeds, st.integers(1, 30), st.integers(0, 80), st.booleans(), st.sampled_from([None, "zeros"]))
def test_no_more_rows_than_columns_keeps_the_first(seed, n, extra, intercept, weights):
    case = make_case(seed, n, n + extra, weights, intercept)
    fit, used = case.fit(), case.w > 0
    rank = used.sum()
    assert (fit.rank, fit.df_residual, fit.rss) == (rank, 0, 0)
    assert_close(fit.coef[:rank], np.linalg.solve(case.design[used, :rank], case.y[used]), 1e-7)
    assert np.isnan([*fit.coef[rank:], *fit.std_err, fit.sigma]).all()
    assert_array_equal(fit.residuals[used], 0)
    assert_array_equal(fit.hatvalues(), used)


@settings(max_examples=40)
@given(cases(most_rows=60, most_columns=6), seeds, st.booleans())
def test_a_factor_fits_any_of_its_columns(case, seed, intercept):
    chosen = np.random.default_rng(seed).permutation(case.X.shape[1])[: 1 + seed % 4]
    fit = case._replace(X=case.X[:, chosen], intercept=intercept and case.intercept).fit()
    solution = case.fit().factor.solve(chosen, intercept=intercept)
    assert_close(solution.t_values, fit.t_values)
    assert_close(solution.r_squared, fit.r_squared)


@settings(max_examples=60)
@given(
    cases(most_rows=60, most_columns=4), seeds, st.sampled_from([0, 1e8]), st.sampled_from([1e-150, 1, 1e150])
)
def test_only_predictions_that_the_data_do_not_determine_warn(case, seed, mean, unit):
    def widened(X):
        X = X + mean * case.intercept
        return np.column_stack([X / unit, (X.sum(axis=1) + 3 * case.intercept) * unit])

    fit = case._replace(X=widened(case.X), weights=case.w * 1e-9).fit()
    new = widened(make_case(seed, 9, case.X.shape[1]).X * [[1], [1], [1], [1], [1], [1], [1], [1e-3], [1e4]])
    fit.predict(new)  # the test suite makes any warning an error
    new[[2, 5], -1] += 0.01 * unit
    with pytest.warns(UserWarning, match="for 2 of the new rows, the first being 2:") as caught:
        fit.predict(new, interval="confidence")
    assert [warning.filename for warning in caught] == [__file__]


def test_a_level_that_was_never_seen_is_not_estimable():
    X, y = make_case(0, 20, 1)[:2]
    X = np.column_stack([np.zeros(20), X, np.full(20, 7)])
    for fit in (lf.ols(X, y), lf.RunningQR(3).add(X, y).solve()):
        assert_close(fit.predict(X), lf.ols(X[:, 1], y).fitted)
        for row in ([1e-9, 0, 7], [0, 0, 7.001]):
            with pytest.warns(UserWarning, match="do not determine"):
                fit.predict(row)
    with pytest.warns(UserWarning, match="1 of the new rows, the first being 1"):
        lf.ols(X, y).factor.solve([2, 1]).predict([[7, 1], [8, 1]])


def test_a_very_wide_fit_predicts_its_own_rows_and_no_others():
    case = make_case(0, 12, 100_000)
    fit = case.take(slice(10)).fit()
    assert_close(fit.predict(case.X[:10]), case.y[:10])
    with pytest.warns(UserWarning, match="2 of the new rows, the first being 10"):
        fit.predict(case.X)


def test_the_model_layer_warns_once():
    data = {"x": [1.0, 2, 4, 7], "z": [2.0, 4, 8, 14], "y": [1.0, 3, 2, 5]}
    with pytest.warns(UserWarning, match="do not determine") as caught:
        lf.lm("y ~ x + z", data).predict({"x": [1.0], "z": [3.0]})
    assert len(caught) == 1
