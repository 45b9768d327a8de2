"""The smoother, against R's `lowess`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from leapfit.plot.lowess import lowess
from report.live_r import literal, needs_r, run


def test_stored_values_from_r():
    cars = lf.datasets.load("mtcars")
    curve = lowess(cars.wt.to_numpy(), cars.mpg.to_numpy())
    assert_allclose(
        np.interp([1.513, 2.62, 3.44, 5.424], *curve), [31.50709, 22.32223, 17.85655, 11.47828], rtol=1e-5
    )


@pytest.mark.parametrize("n", [9, 20_000])
def test_a_line_is_kept_whatever_the_mean_and_an_outlier_is_ignored(n):
    x = np.linspace(0, 1, n)
    y = 3 * x + 1e-3 * np.cos(2.5 * np.arange(n))
    y[n // 2] += 0.05
    corners, curve = lowess(x + 1e6, y - 1e6)
    assert_allclose(curve + 1e6, 3 * (corners - 1e6), atol=2e-3)


@needs_r
def test_random_data_against_live_r(tmp_path):
    rng = np.random.default_rng(0)
    samples = []
    for n in [2, 3, 11, 32, 200, 1000, 12_000]:
        for x in rng.normal(size=n), rng.lognormal(sigma=2, size=n), rng.poisson(1.0, n), rng.random(n) < 0.2:
            samples.append((x.astype(float), np.sin(x) + rng.standard_t(2, n)))
    code = [f"cat(format(lowess({literal(list(x))}, {literal(list(y))})$y, digits = 15))" for x, y in samples]
    for (x, y), output in zip(samples, run(code, tmp_path), strict=True):
        found = np.interp(np.sort(x), *lowess(x, y))
        assert_allclose(found, np.array(output.split(), float), atol=5e-3 if len(x) > 5000 else 1e-5)
