import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from search.enumerate_subsets import problem

X, y = problem("chain", 5, 0, n=30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_size": -1}, "max_size"),
        ({"max_size": 2.5}, "max_size"),
        ({"max_size": 1, "force_in": [0, 1]}, "max_size"),
        ({"nbest": 0}, "nbest"),
        ({"criterion": "best"}, "criterion"),
        ({"criterion": -1}, "criterion"),
        ({"criterion": np.nan}, "criterion"),
        ({"force_in": [5]}, "force_in has position 5"),
        ({"force_out": ["a"]}, "force_out"),
        ({"force_in": [1], "force_out": [1]}, "both have 1"),
        ({"column_groups": [0, 1]}, "column_groups"),
        ({"column_groups": [0, 1, 2, np.nan, 3]}, "column 3"),
        ({"requires": {0: [1], 1: [0]}}, "circle"),
        ({"requires": {0: [9]}}, "requires has 9"),
        ({"requires": {0: [1], 1: [2]}, "force_in": [0], "force_out": [2]}, "has 2, which 0 in force_in"),
        ({"method": "lasso"}, "method"),
        ({"time_limit": -1}, "time_limit"),
        ({"gap": "small"}, "gap"),
        ({"threads": 0}, "threads"),
        ({"progress": "yes"}, "progress"),
        ({"weights": np.zeros(30)}, "weights"),
    ],
)
def test_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        lf.best_subsets(X, y, **options)


def test_bad_shapes_are_named():
    with pytest.raises(ValueError, match="one response"):
        lf.best_subsets(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="cp"):
        lf.best_subsets(X[:6], y[:6], criterion="cp")


def test_forced_columns_may_be_aliased():
    found = lf.best_subsets(X[:, [0, 0, 1]], y, force_in=[0, 1])
    assert_allclose(found.rss, [lf.ols(X[:, :1], y).rss, lf.ols(X[:, :2], y).rss])
    assert_array_equal(found.aliased, [[False, True, False]] * 2)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("sign", [1, -1])
def test_values_are_searched_within_the_documented_range_and_refused_outside(sign, intercept):
    expected = lf.best_subsets(X, y, intercept=intercept).which
    inside, outside, third = 10.0 ** (200 * sign), 10.0 ** (300 * sign), np.arange(5) == 2
    for weights in (None, np.full(30, inside), np.full(30, 1 / inside)):
        found = lf.best_subsets(X * inside**third, y * inside, weights=weights, intercept=intercept)
        assert_array_equal(found.which, expected)
    with pytest.raises(ValueError, match="column 2 of X has values near 1e"):
        lf.best_subsets(X * outside**third, y, intercept=intercept)
    with pytest.raises(ValueError, match="y has values near 1e"):
        lf.best_subsets(X, y * outside, intercept=intercept)
    with pytest.raises(ValueError, match="weights has values near 1e"):
        lf.best_subsets(X, y, weights=np.full(30, outside), intercept=intercept)


def test_limits_are_refused_at_once():
    wide = np.random.default_rng(0).standard_normal((10, 12_001))
    with pytest.raises(ValueError, match="12,000"):
        lf.best_subsets(wide, y[:10])
    assert lf.best_subsets(wide, wide[:, 11_000], method="swap", max_size=1).which[0, 11_000]
    with pytest.raises(ValueError, match="nbest"):
        lf.best_subsets(wide[:, :60], y[:10], nbest=10**9)
    assert len(lf.best_subsets(X, y, nbest=10**30)) == 31


@pytest.mark.parametrize("intercept", [True, False])
def test_nothing_to_choose(intercept):
    total = ((y - intercept * y.mean()) ** 2).sum()
    for data, options in [(X, {"max_size": 0}), (X, {"force_out": range(5)}), (X[:, :0], {}), (0 * X, {})]:
        found = lf.best_subsets(data, y, intercept=intercept, **options)
        assert len(found) == 0
        assert found.predict(data).shape == (30, 0)
        assert "size" in str(found)
        assert_allclose(
            lf.best_subsets(data, y, intercept=intercept, criterion="aic", **options).rss, [total]
        )
    assert len(lf.best_subsets(X[:1], y[:1], intercept=intercept)) == (not intercept)


def test_frame_gives_its_names():
    frame = pd.DataFrame(X, columns=list("abcde"))
    found = lf.best_subsets(frame, pd.Series(y), force_in=["b"])
    assert_array_equal(found.which, lf.best_subsets(X, y, force_in=[1]).which)
    assert str(found).endswith("a b c d e")
    with pytest.raises(ValueError, match="'e'"):
        found.predict(frame[list("edcba")])
    with pytest.raises(ValueError, match="force_out has 'z'"):
        lf.best_subsets(frame, y, force_out=["z"])


def test_rows_of_weight_zero_count_nowhere():
    weights = np.arange(30) < 5
    found, expected = lf.best_subsets(X, y, weights=weights), lf.best_subsets(X[:5], y[:5])
    assert_array_equal(found.which, expected.which)
    assert_allclose(found.rss, expected.rss, atol=1e-20)


def test_stored_result_opens():
    found = lf.best_subsets(X, y, nbest=2)
    for data in (pickle.dumps(found), (Path(__file__).parent / "subsets_format_1.pickle").read_bytes()):
        loaded = pickle.loads(data)
        assert_array_equal(loaded.which, found.which)
        assert_allclose(loaded.predict(X), found.predict(X))
        assert_array_equal(loaded.rank, found.rank)
        assert_allclose(loaded.statistics.std_err, found.statistics.std_err)
        assert str(loaded) == str(found)
