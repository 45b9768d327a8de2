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
    with pytest.raises(ValueError, match="force_in"):
        lf.best_subsets(X[:, [0, 0, 1]], y, force_in=[0, 1])
    with pytest.raises(ValueError, match="cp"):
        lf.best_subsets(X[:6], y[:6], criterion="cp")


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
        assert str(loaded) == str(found)
