"""Splines span the right functions, keep their knots, and count as one term."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

rng = np.random.default_rng(0)
D = pd.DataFrame({"x": rng.uniform(0, 10, 90), "z": rng.normal(size=90), "e": rng.normal(size=90)})
D["y"] = np.sin(D.x) + D.e / 5
NEW = pd.DataFrame({"x": [-3, 0.5, np.nan, 6, 14]})


def test_bs_spans_the_truncated_powers():
    spline = lf.lm("y ~ bs(x, knots = c(7, 3), degree = 2)", D)
    powers = lf.lm("y ~ x + I(x^2) + I(pmax(x - 3, 0)^2) + I(pmax(x - 7, 0)^2)", D)
    with pytest.warns(UserWarning, match="2 of the 5 values of bs"):
        assert_allclose(spline.predict(NEW), powers.predict(NEW))


def test_ns_spans_the_natural_cubic_splines():
    knots = np.quantile(D.x, [0, 1 / 3, 2 / 3, 1])

    def ramp(x, k):
        return (np.maximum(x - knots[k], 0) ** 3 - np.maximum(x - knots[3], 0) ** 3) / (knots[3] - knots[k])

    by_hand = lf.lm(
        "y ~ x + I(ramp(x, 0) - ramp(x, 2)) + I(ramp(x, 1) - ramp(x, 2))", D, functions={"ramp": ramp}
    )
    spline = lf.lm("y ~ ns(x, df = 3)", D)
    for model in (spline, pickle.loads(pickle.dumps(spline))):
        assert_allclose(model.predict(NEW), by_hand.predict(NEW))
        assert_allclose(model.predict(NEW[3:4]), by_hand.predict(NEW[3:4]))
        assert model.predict(NEW[:0]).empty


@pytest.mark.parametrize("term", ["bs(x, 6)", "ns(x, 4)", "ns(x, knots = quantile(x, c(0.2, 0.6)))"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-150, 0), (1e150, 0), (1, 1e6)])
def test_units_do_not_matter(term, scale, shift):
    moved = D.assign(x=D.x * scale + shift)
    assert_allclose(lf.lm(f"y ~ {term}", moved).coef, lf.lm(f"y ~ {term}", D).coef, rtol=1e-7)


def test_knots_of_a_time_may_be_dates():
    timed = D.assign(t=pd.Timestamp("2024-01-01") + pd.to_timedelta(D.x, "D"))
    model = lf.lm("y ~ ns(t, knots = c('2024-01-04', '2024-01-08'))", timed)
    assert_allclose(model.coef, lf.lm("y ~ ns(x, knots = c(3, 7))", D).coef, rtol=1e-6)


def test_a_spline_is_one_term():
    model = lf.lm("y ~ z + bs(x, df = 6)", D)
    assert lf.anova(model).table.loc["bs(x, df = 6)", "Df"] == 6
    assert lf.step(model, k=20, trace=False).terms == lf.regsubsets(model).model(1).terms == ["bs(x, df = 6)"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("bs(x, df = 2)", "df must be a whole number from 3"),
        ("ns(x, df = 1e9)", "df must be a whole number from 1 to 5,000"),
        ("bs(x, degree = 0.5)", "degree must be"),
        ("ns(x, knots = 11)", "the knot 11 is not between"),
        ("ns(x, knots = NA)", "knots must be finite"),
        ("bs(x, Boundary.knots = 1)", "Boundary.knots must be two"),
        ("ns(x, 3, Boundary.knots = c(20, 30))", "no value lies between"),
        ("ns(x * 0)", "values that differ"),
        ("ns(pmax(x, 9), 3)", "so many values are 9"),
        ("ns(cbind(x, z))", "one variable"),
        ("bs(factor(x > 3))", "numbers are needed"),
    ],
)
def test_bad_arguments_are_named(term, message):
    with pytest.raises(ValueError, match=message):
        lf.lm(f"y ~ {term}", D)
