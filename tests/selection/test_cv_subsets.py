"""`cv_subsets` against a loop over folds and subsets in NumPy."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leapfit as lf

CARS = lf.datasets.load("mtcars")


def looped(X, y, w, pairs, intercept=True):
    """The weighted mean squared error by fold and size."""
    errors = np.empty((len(pairs), X.shape[1] + 1))
    for fold, (train, test) in enumerate(pairs):
        for size in range(X.shape[1] + 1):
            fits = []
            for columns in combinations(range(X.shape[1]), size):
                A = np.column_stack([np.ones((len(X), int(intercept))), X[:, columns]])
                root = np.sqrt(w[train])
                squares = (y - A @ np.linalg.lstsq(A[train] * root[:, None], y[train] * root)[0]) ** 2 * w
                fits.append((squares[train].sum(), squares[test].sum() / w[test].sum()))
            errors[fold, size] = min(fits)[1]
    return errors


def pairs_of(labels):
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in np.unique(labels)]


@settings(max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([2, 3, 7, 30]), st.booleans(), st.booleans())
def test_errors_are_those_of_a_loop(seed, folds, intercept, weighted):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 4)) + 20
    y, w = X[:, :2] @ [1, 0.5] + rng.normal(size=30), rng.uniform(0.1, 3, 30) ** weighted
    labels = rng.permutation(30) % folds
    expected = looped(X, y, w, pairs_of(labels), intercept)
    for given_as in (labels, [f"fold {k:02}" for k in labels], iter(pairs_of(labels))):
        cv = lf.cv_subsets(X, y, given_as, weights=w if weighted else None, intercept=intercept)
        assert_allclose(cv.fold_errors, expected, rtol=1e-6)
    shares = np.bincount(labels, w) / w.sum()
    error = shares @ expected
    std_err = np.sqrt(shares @ (expected - error) ** 2 / (folds - 1))
    assert_allclose(cv.table, np.column_stack([error, std_err]), rtol=1e-6)
    assert cv.best_size == error.argmin()
    assert cv.one_se_size == np.flatnonzero(error <= (error + std_err)[error.argmin()])[0]
    assert_allclose(cv.model(2).rss, lf.ols(X[:, cv.columns(2)], y, weights=w, intercept=intercept).rss)


def test_pairs_that_do_not_share_out_the_rows():
    X, y = CARS[["wt", "hp", "qsec"]].to_numpy(), CARS.mpg.to_numpy()
    pairs = [(np.arange(10), np.arange(10, 20)), (np.r_[0:20, 3, 3], np.arange(20, 25))]
    assert_allclose(lf.cv_subsets(X, y, pairs).fold_errors, looped(X, y, np.ones(32), pairs))
    train = np.arange(32) % 2 == 0
    held_out = lf.cv_subsets(X, y, [(train, ~train)])
    assert_allclose(held_out.error, looped(X, y, np.ones(32), [(train, ~train)])[0])
    assert np.isnan(held_out.std_err).all()
    assert held_out.one_se_size == held_out.best_size


@pytest.mark.parametrize("options", [{}, {"hierarchy": False}, {"by": "column"}, {"force_in": ["hp"]}])
def test_formula_repeats_regsubsets_in_each_fold(options):
    d = CARS.reset_index(drop=True).assign(fold=np.arange(32) % 4, w=lambda d: 1 / d.disp)
    d.loc[5, "hp"] = np.nan
    formula, complete = "mpg ~ wt * factor(am) + hp + offset(qsec)", d.dropna()
    cv = lf.cv_subsets(formula, d, "fold", weights="w", **options)
    for fold, errors in enumerate(cv.fold_errors):
        train, test = complete[complete.fold != fold], complete[complete.fold == fold]
        found = lf.regsubsets(formula, train, weights="w", **options)
        squares = [(test.mpg - found.model(size).predict(test)) ** 2 for size in cv.size]
        assert_allclose(errors, np.average(squares, axis=1, weights=test.w))
    for folds in (d.fold[::-1], pairs_of(d.fold)):
        same = lf.cv_subsets(lf.lm(formula, d, weights="w"), folds=folds, **options)
        assert_allclose(same.fold_errors, cv.fold_errors)
    again = pickle.loads(pickle.dumps(cv))
    assert str(again) == str(cv)
    assert f"Least error: size {cv.best_size}" in cv._repr_html_()
    assert len(again.model().terms) == len(again.columns()) == cv.best_size


@pytest.mark.parametrize("forced", [[], ["factor(carb)"]])
def test_a_factor_stays_in_a_fold_that_lacks_a_rare_level(forced):
    formula, labels = "mpg ~ factor(carb) + wt", np.arange(32) % 4  # 6 and 8 carburettors occur once each
    cv = lf.cv_subsets(formula, CARS, labels, force_in=forced)
    X, y = lf.lm(formula, CARS).model_matrix().to_numpy(), CARS.mpg.to_numpy()
    errors = [y[test] - X[test] @ np.linalg.lstsq(X[train], y[train])[0] for train, test in pairs_of(labels)]
    assert_allclose(cv["error"][2], np.mean(np.square(errors)))


def test_noise_is_not_mistaken_for_signal_and_random_folds_repeat():
    values = np.random.default_rng(0).normal(size=(40, 21))
    X, y = values[:, 1:], values[:, 0]
    cv = lf.cv_subsets(X, y, max_size=8)
    assert cv.one_se_size == 0
    assert cv.error[8] > cv.error[0]
    assert list(cv.fold_weights) == [4] * 10
    assert_allclose(lf.cv_subsets(X, y, max_size=8).error, cv.error)
    assert not np.allclose(lf.cv_subsets(X, y, max_size=8, seed=1).error, cv.error)
    assert lf.cv_subsets(X, X[:, 3] - X[:, 7], max_size=5).best_size == 2


def test_far_more_columns_than_rows():
    values = np.random.default_rng(0).normal(size=(12, 301)) + 5
    X, y, labels = values[:, 1:], values[:, 0], np.arange(12) % 3
    expected = [
        np.square(lf.best_subsets(X[train], y[train], max_size=2).predict(X[test]).T - y[test]).mean(axis=1)
        for train, test in pairs_of(labels)
    ]
    assert_allclose(lf.cv_subsets(X, y, labels, max_size=2).fold_errors[:, 1:], expected)


def test_rows_of_weight_zero_count_nowhere():
    X, y = CARS[["wt", "hp"]], CARS.mpg
    weighted = lf.cv_subsets(X, y, 5, weights=np.arange(32) >= 4)
    assert_allclose(weighted.fold_errors, lf.cv_subsets(X[4:], y[4:], 5).fold_errors)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "at least 2"),
        (33, "only 32 rows"),
        ([1, 2, 3], "length is 3"),
        ([1] * 32, "two different labels"),
        ([None] + [1, 2] * 15 + [1], "no label"),
        ([(range(20), range(15, 32))], "tests on a row that it trains on"),
        ([(range(20), [40])], r"folds\[0\]\[1\] has position 40"),
        ([(range(20), [])], "no row"),
        ("fold", "only with a formula"),
        (pd.Series(np.arange(32) % 2, range(100, 132)), "different row labels"),
    ],
)
def test_bad_folds(folds, message):
    with pytest.raises(ValueError, match=message):
        lf.cv_subsets(CARS[["wt", "hp"]], CARS.mpg, folds)
