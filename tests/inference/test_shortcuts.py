"""The quick ways through small inputs give what the general ways do."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import leapfit as lf
from leapfit.stats.rank_correlation import mid_ranks


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 61, 5000])
def test_shapiro_matches_scipy_and_leaves_the_sample(n):
    x = np.random.default_rng(n).normal(size=n)
    given = x.copy()
    found, expected = lf.shapiro_test(given), stats.shapiro(x)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected), rel=1e-5)
    np.testing.assert_array_equal(given, x)


@pytest.mark.parametrize("distinct", [1, 3, 1000])
def test_mid_ranks(distinct):
    x = np.random.default_rng(0).integers(distinct, size=40).astype(float)
    np.testing.assert_array_equal(mid_ranks(x), stats.rankdata(x))


def test_results_do_not_share_their_labels():
    model = lf.lm("mpg ~ wt", lf.datasets.load("mtcars"))
    model.coef.index.name = "changed"
    assert (model.coef.index.name, list(model.coef.index)) == (None, ["(Intercept)", "wt"])


def test_a_small_frame_fits_as_its_array_does():
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame({"a": rng.normal(size=20), "b": rng.integers(9, size=20)}), rng.normal(size=20)
    coef = lf.ols(frame, y).coef
    np.testing.assert_array_equal(coef, lf.ols(frame.to_numpy(), y).coef)
    assert not coef.flags.writeable
