"""Rolling and expanding windows against `ols` on each window's rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from arrays.cases import (
    WITHOUT_ROWS,
    assert_close,
    assert_same_bits,
    assert_same_fit,
    cases,
    make_case,
    seeds,
)


def rolling(case, window, **options):
    return lf.rolling_ols(case.X, case.y, window, **case.options, **options)


def window_of(case, i, window):
    return case.take(slice(max(i + 1 - (window or i + 1), 0), i + 1))


@settings(max_examples=60)
@given(
    cases(most_rows=2500, most_columns=14, responses=st.sampled_from([None, None, 2])), seeds, st.booleans()
)
def test_each_window_is_ols_on_its_rows(case, seed, expanding):
    rng, n = np.random.default_rng(seed), len(case.y)
    window = None if expanding else int(n ** rng.uniform())
    least = int(rng.integers(1, (window or n) + 1))
    fits = rolling(case, window, min_rows=least, vcov=True)
    assert len(fits) == n and not fits.nobs[: least - 1].any()
    for i in [least - 1, n - 1, *rng.integers(least - 1, n, 3)]:
        if (rows := window_of(case, i, window)).w.any():
            fit = rows.fit()
            assert_array_equal(fits.rank[i], fit.rank)
            assert_close(fits.vcov()[i], np.broadcast_to(fit.vcov(), fits.vcov()[i].shape), 1e-7)
            for name in ("coef", "std_err", "r_squared", "aic"):
                assert_close(getattr(fits, name)[i], getattr(fit, name), 1e-7, name)


@pytest.mark.parametrize("window", [1, 2, 3, 4, 5, 8, 17, 39, 40, None])
def test_every_position(window):
    case = make_case(0, 40, 2, "positive")
    fits, first = rolling(case, window), (window or 3) - 1
    for name in WITHOUT_ROWS:
        assert np.isnan(getattr(fits, name)[:first]).all(), name
    for i in range(first, 40):
        assert_same_fit(fits, window_of(case, i, window).fit(), i)


def test_a_million_steps_along_a_time_trend_leave_no_drift():
    case = make_case(0, 1_000_000, 1)
    case = case._replace(X=1.7e9 + np.arange(1e6)[:, None], y=case.y + np.arange(1e6))
    fits = rolling(case, 100)
    for i in (99, 500_000, 999_999):
        fit = window_of(case, i, 100).fit()
        assert_allclose(fits.coef[i, 1], fit.coef[1], rtol=1e-14)
        assert_allclose(fits.std_err[i], fit.std_err, rtol=1e-12)


@pytest.mark.parametrize("window", [10, 100, 700])
@pytest.mark.parametrize("size", [1e15, 1e300])
def test_an_outlier_changes_no_bit_of_a_window_that_it_is_not_in(window, size):
    case = make_case(0, 2000, 3)
    clean = rolling(case, window)
    case.X[900, 1] = case.y[900] = size
    fits, outside = rolling(case, window), np.r_[:900, 900 + window : 2000]
    for name in ("coef", "std_err", "r_squared"):
        assert_array_equal(getattr(fits, name)[outside], getattr(clean, name)[outside])
    for i in (900, 899 + window):
        assert_close(fits.coef[i, 2], window_of(case, i, window).fit().coef[2])


@pytest.mark.parametrize("window", [30, 600, None])
def test_weights_that_grow_without_end_keep_the_centre_near(window):
    case = make_case(0, 1200, 2)
    case.X[:700] += 1e10
    case = case._replace(weights=np.where(np.arange(1200) < 700, 1e-40, 1))
    fits = rolling(case, window)
    for i in range(705, 1200, 13):
        assert_close(fits.coef[i], window_of(case, i, window).fit().coef)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_column_is_aliased_only_while_it_is_constant(unit):
    case = make_case(0, 300, 2)
    case.X[:100, 0], case.X[200:, 0] = 0, 0.1
    plain, fits = rolling(case, 20), rolling(case._replace(X=case.X * unit), 20)
    assert_array_equal(np.flatnonzero(~fits.aliased[:, 1]), np.arange(100, 219))
    assert_close(fits.t_values, plain.t_values)


def test_a_window_of_weightless_rows_is_nan():
    case = make_case(0, 50, 1)
    fits = rolling(case._replace(weights=np.repeat([1, 1, 0, 1, 1], 10)), 10)
    assert_array_equal(np.flatnonzero(np.isnan(fits.rss[9:])) + 9, [29])
    assert_array_equal(fits.nobs[27:32], [2, 1, 0, 1, 2])


@pytest.mark.parametrize("window", [7, 250, 5000, None])
def test_threads_change_no_bit(window):
    case = make_case(0, 12_001, 3, "zeros")
    for threads in (2, 5):
        assert_same_bits(
            rolling(case, window, threads=threads), rolling(case, window, threads=1), ["coef", "aic"]
        )


def test_a_bad_value_is_found_by_any_thread():
    case = make_case(0, 12_001, 3)
    case.y[11_000] = np.nan
    with pytest.raises(ValueError, match=r"y has a value that is not finite .* row 11000"):
        rolling(case, 50, threads=4)


@pytest.mark.parametrize(
    ("window", "options", "message"),
    [
        (0, {}, "window must be a whole number of at least 1, not 0"),
        (2.5, {}, "window must be a whole number"),
        (11, {}, "window is 11, but X has only 10 rows"),
        (5, {"min_rows": 6}, "min_rows is 6, but a window has only 5 rows"),
        (None, {"min_rows": 11}, "min_rows is 11, but X has only 10 rows"),
        (5, {}, "fit again with vcov=True"),
    ],
)
def test_refusals(window, options, message):
    with pytest.raises(ValueError, match=message):
        rolling(make_case(0, 10, 1), window, **options).vcov()
