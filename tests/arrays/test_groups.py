"""`ols_by` and `lstsq` against `ols` on the same rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import assert_close, assert_same_bits, assert_same_fit, cases, make_case, seeds

any_responses = st.sampled_from([None, None, 1, 3])


@settings(max_examples=50)
@given(cases(most_rows=900, most_columns=10, responses=any_responses), seeds, st.booleans())
def test_each_group_is_ols_on_its_rows(case, seed, in_order):
    by = np.random.default_rng(seed).geometric(0.5, len(case.y)) * 3
    by = np.sort(by) if in_order else by
    fits = lf.ols_by(case.X, case.y, by, vcov=True, **case.options)
    assert_array_equal(fits.keys, np.unique(by))
    for i, key in enumerate(fits.keys):
        rows = case.take(by == key)
        if not rows.w.any():
            assert np.isnan(fits.coef[i]).all() and np.isnan(fits.residuals[by == key]).all()
            continue
        fit = rows.fit()
        for name in ("coef", "std_err", "p_values", "r_squared", "bic", "rank", "nobs"):
            got = getattr(fits, name)[i]
            assert_array_equal(got, np.broadcast_to(getattr(fit, name), got.shape), err_msg=name)
        assert_close(fits.vcov()[i], fit.vcov())
        assert_close(fits.confint()[i], fit.confint())
        assert_close(fits.fitted[by == key], fit.fitted)
        assert_close(fits.residuals[by == key], fit.residuals, 1e-7)


KEYS = {
    "text": (lambda g: np.array(["b", "c", "a"])[g], [2, 0, 1]),
    "list": (lambda g: [["b", "c", "a"][k] for k in g], [2, 0, 1]),
    "pandas text": (lambda g: pd.Series(np.array(["b", "c", "a"])[g]), [2, 0, 1]),
    "polars text": (lambda g: pl.Series(np.array(["b", "c", "a"])[g]), [2, 0, 1]),
    "arrow text": (lambda g: pa.array(np.array(["b", "c", "a"])[g]), [2, 0, 1]),
    "categorical": (lambda g: pd.Categorical.from_codes(g, ["z", "y", "x", "unused"]), [0, 1, 2]),
    "narrow integers": (lambda g: np.array([127, -128, 0], "i1")[g], [1, 2, 0]),
    "wide integers": (lambda g: np.array([2**63 - 1, -(2**63), 2**63 - 2])[g], [1, 2, 0]),
    "other byte order": (lambda g: g.astype(">i4"), [0, 1, 2]),
    "floats": (lambda g: np.where(g == 0, np.resize([0.0, -0.0], len(g)), g / 2), [0, 1, 2]),
    "dates": (lambda g: np.datetime64("2020-01-09") - g.astype("timedelta64[D]"), [2, 1, 0]),
    "tuples": (lambda g: [(k // 2, "ab"[k % 2]) for k in g], [0, 1, 2]),
    "numbers and text": (lambda g: [[1, "1", 2][k] for k in g], [0, 2, 1]),
    "column": (lambda g: g[:, None], [0, 1, 2]),
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_any_kind(kind):
    case, group, (make, order) = make_case(0, 90, 2), np.arange(90) % 3, KEYS[kind]
    fits = lf.ols_by(case.X, case.y, make(group))
    for i, k in enumerate(order):
        assert_same_fit(fits, case.take(group == k).fit(), i)
    assert_close(fits.predict(case.X[:5], make(group[:5])), fits.fitted[:5])


def test_a_tiny_or_rank_deficient_group_harms_no_other():
    case, by = make_case(0, 43, 2), np.repeat([0, 1, 2, 3], [1, 2, 20, 20])
    case.X[by == 2, 1] = 2 * case.X[by == 2, 0]
    case.y[0] = 1e300
    fits = lf.ols_by(case.X, case.y, by)
    assert_array_equal(fits.rank, [1, 2, 2, 3])
    assert_array_equal(np.isnan(fits.sigma), [True, True, False, False])
    assert_array_equal(fits.std_err[3], case.take(by == 3).fit().std_err)
    with pytest.warns(UserWarning, match="1 of the new rows, the first being 1"):
        assert_array_equal(np.isnan(fits.predict(case.X[:2], [3, 2])), [False, True])


def test_threads_change_no_bit_with_one_large_group_among_small_ones():
    case = make_case(0, 90_000, 6, "zeros")
    by = np.random.default_rng(0).integers(-2000, 1000, 90_000).clip(0)
    one, many = (lf.ols_by(case.X, case.y, by, weights=case.w, threads=threads) for threads in (1, 4))
    assert_same_bits(many, one, ["coef", "std_err", "residuals"])
    assert_array_equal(many.coef[0], case.take(by == 0).fit().coef)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ([1, 2], "by must have one key for each of the 4 rows, not 2"),
        ("name", r"by must have one key for each of the 4 rows, not shape \(\)"),
        (np.ones((4, 2)), r"not shape \(4, 2\)"),
        ([1, 1, np.nan, 2], "by has a missing key at row 2"),
        (["a", None, "a", "b"], "by has a missing key at row 1"),
        (pd.Categorical(["a", None, "a", "b"]), "by has a missing key at row 1"),
        (np.ma.masked_equal([1, 2, 3, 3], 3), "by has a missing key at row 2"),
        ([[1], [1], [2], [2]], "by must hold keys that can be hashed and sorted"),
        (pd.Series([1, 1, 2, 2])[::-1], "y and by have different row labels"),
    ],
)
def test_bad_keys(by, message):
    with pytest.raises(ValueError, match=message):
        lf.ols_by([1, 2, 3, 4], pd.Series([1, 3, 2, 5]), by)


def test_a_key_that_was_not_fitted_is_refused():
    with pytest.raises(ValueError, match=r"by has a key that was not fitted \('c'\) at row 1"):
        lf.ols_by([1, 2, 3, 4], [1, 3, 2, 5], list("aabb")).predict([1, 2], list("ac"))


@given(cases(responses=any_responses), st.booleans())
def test_lstsq_is_ols_without_an_intercept(case, dependent):
    X = np.column_stack([case.X, case.X[:, 0]]) if dependent else case.X
    (coef, rss, rank), fit = lf.lstsq(X, case.y), lf.ols(X, case.y, intercept=False)
    assert_array_equal(coef, fit.coef)
    assert_close(rss, fit.rss, 1e-15)
    assert rank == fit.rank == case.X.shape[1]


@settings(max_examples=50)
@given(
    seeds, st.integers(1, 12), st.integers(1, 300), st.integers(1, 12), any_responses, st.sampled_from("CF")
)
def test_a_stack_is_each_of_its_problems(seed, count, n, p, responses, order):
    problems = [make_case(seed + i, n, p, responses=responses) for i in range(count)]
    X, y = (np.array([case[k] for case in problems], order=order) for k in (0, 1))
    X[0, :, 0] = 0
    X[-1] *= 1e200
    stack = lf.lstsq(X, y)
    for i in range(count):
        for got, expected in zip(stack, lf.lstsq(X[i], y[i]), strict=True):
            assert_array_equal(got[i], expected, strict=True)


def test_a_threaded_stack_with_one_response_for_all():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 20, 3)), rng.normal(size=20)
    stack = lf.lstsq(X, y, threads=3)
    assert_close(stack.coef, np.linalg.pinv(X) @ y)
    assert_array_equal(lf.lstsq(X[:4].tolist(), y).coef, stack.coef[:4])
    X[700, 5, 2] = np.nan
    with pytest.raises(ValueError, match=r"X has .* at problem 700, row 5, column 2"):
        lf.lstsq(X, y, threads=3)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((2, 3, 1)), np.ones((3, 2)), r"y must have shape \(2, 3\), .* not \(3, 2\)"),
        (
            np.ones((2, 2, 1)),
            [[1, 1], [np.nan, 1]],
            r"y has a value that is not finite \(nan\) at problem 1, row 0",
        ),
        (np.ones((0, 3, 1)), np.ones((0, 3)), "X is empty"),
        (np.ones((3, 0)), np.ones(3), "X has no columns"),
    ],
)
def test_lstsq_refusals(X, y, message):
    with pytest.raises(ValueError, match=message):
        lf.lstsq(X, y)


def test_keys_from_several_columns():
    cars = lf.datasets.load("mtcars")
    keys = cars[["am", "vs"]].assign(vs=cars.vs.map({0: "v", 1: "s"}))
    fits = lf.ols_by(cars[["wt"]], cars.mpg, keys)
    assert fits.keys.tolist() == [(0, "s"), (0, "v"), (1, "s"), (1, "v")]
    np.testing.assert_allclose(fits.coef[1], lf.lm("mpg ~ wt", cars, subset="am == 0 & vs == 0").coef)
    np.testing.assert_allclose(fits.predict(cars[["wt"]], keys), fits.fitted)
    with pytest.raises(ValueError, match="missing key at row 2"):
        lf.ols_by(cars[["wt"]], cars.mpg, keys.assign(am=keys.am.mask(np.arange(32) == 2)))
