"""RunningQR against `ols` on the same rows."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import assert_close, assert_same_fit, cases, make_case, seeds


def chunks_of(case, seed, count):
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(case.y) + 1, count - 1))
    return [case.take(slice(*ends)) for ends in pairwise([0, *cuts, len(case.y)])]


def running(*chunks):
    qr = lf.RunningQR(chunks[0].X.shape[1], intercept=chunks[0].intercept)
    for chunk in chunks:
        qr.add(*chunk[:3])
    return qr


@settings(max_examples=60)
@given(
    cases(most_rows=3000, most_columns=12, responses=st.sampled_from([None, 1, 3])), seeds, st.integers(1, 40)
)
def test_any_chunks_give_the_fit_of_all_rows(case, seed, count):
    qr, fit = running(*chunks_of(case, seed, count)), case.fit()
    assert qr.nobs == fit.nobs
    assert_same_fit(qr.solve(), fit)
    assert_close(qr.solve().vcov(), fit.vcov())
    assert_close(qr.solve().predict(case.X[:3], se_fit=True), fit.predict(case.X[:3], se_fit=True))


@settings(max_examples=40)
@given(cases(most_rows=1500, most_columns=20), seeds, st.integers(2, 30))
def test_merges_in_any_order(case, seed, count):
    parts, rng = [running(chunk) for chunk in chunks_of(case, seed, count)], np.random.default_rng(seed)
    while len(parts) > 1:
        other = parts.pop(rng.integers(len(parts)))
        before = pickle.dumps(other)
        parts[rng.integers(len(parts))].merge(other)
        assert pickle.dumps(other) == before
    assert_same_fit(parts[0].solve(), case.fit())


def test_merging_with_itself_doubles_the_rows():
    case = make_case(0, 20, 2)
    qr = running(case)
    assert_same_fit(qr.merge(qr).solve(), case.take(np.arange(40) % 20).fit())


@pytest.mark.parametrize("p", [1, 3])
@pytest.mark.parametrize("responses", [None, 2])
def test_one_row_at_a_time_with_fits_between(p, responses):
    case, qr = make_case(0, 1100, p, "positive", responses=responses), lf.RunningQR(p)
    for i, (x, y, w) in enumerate(zip(*case[:3], strict=True), 1):
        qr.add(x[0] if p == 1 else x, y, w)
        if i in (1, 2, 10, 511, 512, 513, 1100):
            assert_same_fit(qr.solve(), case.take(slice(i)).fit())


@pytest.mark.parametrize("size", [5, 600])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_chunks_with_other_means_that_are_rank_deficient_alone(size, unit):
    case = make_case(0, 4 * size, 3)
    level = np.repeat(np.arange(4), size)
    X = np.column_stack(
        [case.X[:, 0] + 1e9 + 1e4 * level, level == 1, (level == 3) * unit, case.X[:, 1] * unit]
    )
    case = case._replace(X=X, y=case.y + 1e9)
    got, fit = running(*(case.take(level == k) for k in range(4))).solve(), case.fit()
    assert got.rank == 5
    assert_close(got.t_values[1:], fit.t_values[1:])
    assert_close(got.rss, fit.rss)


def test_more_columns_than_rows():
    case = make_case(0, 30, 70)
    parts = [running(chunk) for chunk in chunks_of(case, 0, 6)]
    for part in parts[1:]:
        parts[0].merge(part)
    assert_same_fit(parts[0].solve(), case.fit())


def test_memory_grows_with_the_logarithm_of_the_rows():
    case, qr = make_case(0, 600, 4), lf.RunningQR(4)
    one = len(pickle.dumps(running(case)))
    for size in np.random.default_rng(0).integers(1, 600, 2000):
        qr.add(case.X[:size], case.y[:size])
    assert len(pickle.dumps(qr)) < 13 * one


@pytest.mark.parametrize("size", [1, 100, 700])
def test_a_refused_chunk_changes_nothing(size):
    case = make_case(0, 500, 3)
    qr, (X, y, _, _) = running(case), make_case(1, size, 3)
    before, last = pickle.dumps(qr), np.arange(size) == size - 1
    for chunk, message in [
        ((X, np.where(last, np.nan, y)), f"y has a value that is not finite .* row {size - 1}"),
        ((X, y, np.where(last, -1, 1)), "weights has a negative value"),
        ((X[:, :2], y), "X must have the fit's 3 columns, not 2"),
        ((X, X), r"y has rows of shape \(3,\), but the earlier ones had \(\)"),
        ((X * 1e300, y, 1e100), "too large"),
    ]:
        with pytest.raises(ValueError, match=message):
            qr.add(*chunk)
        assert pickle.dumps(qr) == before


def test_a_chunk_that_overflows_only_with_the_others_is_refused():
    qr = lf.RunningQR(1, intercept=False).add(1.5e308, 3e300)
    with pytest.raises(ValueError, match="too large"):
        qr.add(1.5e308, 1)
    assert_close(qr.solve().coef, [2e-8])


def test_frames_must_keep_their_columns_in_order():
    case = make_case(0, 20, 2)
    frame = pd.DataFrame(case.X, columns=["a", "b"])
    qr = lf.RunningQR(2).add(pa.record_batch(frame[:19]), case.y[:19]).add(frame.iloc[19], case.y[19])
    with pytest.raises(ValueError, match="column 0 of X is 'b', but it was 'a'"):
        qr.add(frame[["b", "a"]], case.y)
    with pytest.raises(ValueError, match="column 0 of other is 'b', but it was 'a'"):
        qr.merge(lf.RunningQR(2).add(frame[["b", "a"]], case.y))
    assert_same_fit(qr.solve(), case.fit())


def test_the_caller_may_reuse_its_arrays():
    case = make_case(0, 20, 2, "positive")
    qr, fit = running(case), case.fit()
    for array in case[:3]:
        array[...] = 1
    assert_same_fit(qr.solve(), fit)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda qr: pickle.loads(pickle.dumps(qr))])
def test_a_copy_goes_on_alone(duplicate):
    case = make_case(0, 2000, 3, "zeros")
    *first, last = chunks_of(case, 0, 9)
    qr = running(*first)
    coef = qr.solve().coef
    assert_same_fit(duplicate(qr).add(*last[:3]).solve(), case.fit())
    assert_array_equal(qr.solve().coef, coef)


def test_best_subsets_are_those_of_the_rows():
    case = make_case(0, 900, 8, "zeros")
    got = running(*chunks_of(case, 0, 5)).best_subsets(max_size=4, nbest=2, force_in=[6])
    expected = lf.best_subsets(case.X, case.y, weights=case.weights, max_size=4, nbest=2, force_in=[6])
    assert_array_equal(got.which, expected.which)
    assert_close(got.rss, expected.rss)
    assert_close(got.coef, expected.coef)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lf.RunningQR(-1), "n_columns must be a whole number of at least 0, not -1"),
        (lambda: lf.RunningQR(0, intercept=False), "n_columns must be a whole number of at least 1"),
        (lambda: lf.RunningQR(2).solve(), "no rows of positive weight"),
        (lambda: lf.RunningQR(2).add([1, 2], 3, 0).solve(), "no rows of positive weight"),
        (lambda: lf.RunningQR(2).merge(lf.RunningQR(3)), "other has n_columns=3, but this has 2"),
        (lambda: lf.RunningQR(2).merge(lf.RunningQR(2, intercept=False)), "other has intercept=False"),
        (lambda: lf.RunningQR(2).merge([]), "other must be a RunningQR, not list"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("intercept", [True, False])
def test_few_wide_rows_are_stacked_until_a_triangle_is_smaller(intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 80)) + np.repeat([0, 50, -50, 5, 0, 9], 10)[:, None]
    y, w = rng.normal(size=60), rng.integers(0, 4, 60)
    total, heights = lf.RunningQR(80, intercept=intercept), []
    for end in range(10, 61, 10):
        part = slice(end - 10, end)
        total.merge(lf.RunningQR(80, intercept=intercept).add(X[part], y[part], w[part]))
        heights.append(len(total.factor.core.r))
        expected = lf.ols(X[:end, :3], y[:end], weights=w[:end], intercept=intercept)
        found = total.factor.solve(range(3))
        np.testing.assert_allclose([*found.coef, found.aic], [*expected.coef, expected.aic], rtol=1e-9)
    assert heights == [10, 20, 30, 40, 81 + intercept, 81 + intercept]


def test_a_fit_of_a_frame_prints_its_names():
    X, y = pd.DataFrame({"rain": [1.0, 2, 4, 7]}), [1.0, 3, 2, 5]
    assert "\nrain " in repr(lf.ols(X, y))
    assert "\nrain " in repr(lf.RunningQR(1).add(X, y).solve())
