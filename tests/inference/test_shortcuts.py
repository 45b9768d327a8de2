"""The quick ways through small inputs give what the general ways do."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import leapfit as lf


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 2**40)])
def test_shapiro_is_the_same_in_any_unit_and_leaves_the_sample(scale, shift):
    x = np.random.default_rng(0).integers(100, size=30).astype(float)
    given = x * scale + shift
    found = lf.shapiro_test(given)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(stats.shapiro(x)), rel=1e-9)
    np.testing.assert_array_equal(given, x * scale + shift)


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
