"""A prediction or an interval that the data do not determine is refused or NaN. Numbers are from R 4.5."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf

# predict(lm(mpg ~ wt, mtcars, weights = hp), data.frame(wt = 3), interval = "prediction", weights = 120)
BAND = [20.29844655, 13.58684131, 27.01005178]


@pytest.fixture
def cars():
    return lf.datasets.load("mtcars")


@pytest.mark.parametrize("rule", ["hp", "hp / mean(hp)", "half(hp)"])
def test_weights_are_read_from_the_new_rows_by_the_rule_of_the_fit(cars, rule):
    functions = {"half": lambda x: x / 2}
    m = lf.lm("mpg ~ wt", cars, weights=rule, functions=functions)
    new = {"wt": [3, None, 3], "hp": [120, 50, None]}
    for model in (m, pickle.loads(pickle.dumps(m))):
        band = model.predict(new, interval="prediction", functions=functions)
        assert_allclose(band, [BAND, [np.nan] * 3, [BAND[0], np.nan, np.nan]])
    assert_allclose(m.predict({"wt": 3, "hp": 120}, interval="prediction", weights=rule), [BAND])
    with pytest.raises(ValueError, match="add the column 'hp' to newdata, or pass weights="):
        m.predict({"wt": [3]}, interval="prediction")
    assert m.predict({"wt": [3]}, interval="confidence").notna().all(axis=None)


def test_selected_models_read_weights_too(cars):
    full = lf.lm("mpg ~ wt + drat", cars, weights="hp")
    for m in (lf.step(full, k=10, trace=False), lf.regsubsets(full, by="column").model(1)):
        assert_allclose(m.predict({"wt": 3, "hp": 120}, interval="prediction"), [BAND])


def test_every_fit_with_an_array_of_weights_asks_for_those_of_new_rows(cars):
    X, y, w = cars[["wt"]].to_numpy(), cars.mpg.to_numpy(), cars.hp.to_numpy()
    halves = [lf.RunningQR(1).add(X[rows], y[rows], weights=w[rows]) for rows in (slice(9), slice(9, None))]
    fits = [
        lf.ols(X, y, weights=w),
        halves[0].merge(halves[1]).solve(),
        lf.best_subsets(X, y, weights=w).solution(0),
    ]
    cases = [(lf.lm("mpg ~ wt", cars, weights=w), {"wt": [3]}), *((fit, [[3]]) for fit in fits)]
    for fit, new in [*cases, *pickle.loads(pickle.dumps(cases))]:
        assert_allclose(fit.predict(new, interval="prediction", weights=120), [BAND])
        with pytest.raises(ValueError, match="pass weights="):
            fit.predict(new, interval="prediction")


def test_weights_whose_product_is_1_count_and_a_mask_does_not(cars):
    balanced = pickle.loads(pickle.dumps(lf.ols(cars.wt, cars.mpg, weights=[1, 2, 0.5, 1] * 8)))
    with pytest.raises(ValueError, match="pass weights="):
        balanced.predict([3], interval="prediction")
    masked, part = lf.ols(cars.wt, cars.mpg, weights=cars.am), cars[cars.am == 1]
    expected = lf.ols(part.wt, part.mpg).predict([3], interval="prediction")
    assert_allclose(masked.predict([3], interval="prediction"), expected)


def test_a_cell_without_rows_has_no_prediction(cars):
    m = lf.lm("mpg ~ factor(cyl) * factor(gear)", cars)
    new = pd.DataFrame({"cyl": [None, 8, 8], "gear": [3, 4, 5]}, ["a", "b", "c"])
    with pytest.warns(UserWarning, match="1 of the new rows, the first being 'b'") as caught:
        found = m.predict(new, interval="confidence", se_fit=True)
    assert [warning.filename for warning in caught] == [__file__]
    assert found[:2].isna().all(axis=None)
    assert_allclose(found.loc["c", "fit"], 15.4)


def test_a_level_seen_only_at_weight_zero_has_no_fitted_value(cars):
    m, unseen = lf.lm("mpg ~ wt + factor(gear)", cars, weights="as.numeric(gear != 5)"), cars.gear == 5
    with pytest.warns(UserWarning, match="5 of the new rows") as caught:
        predicted = m.predict()
    assert [warning.filename for warning in caught] == [__file__]
    for values in (predicted, m.fitted, m.residuals, m.loo_residuals()):
        assert_array_equal(values.isna(), unseen)
    rest = lf.lm("mpg ~ wt + factor(gear)", cars[~unseen])
    assert_allclose(list(m.report().metrics.values()), list(rest.report().metrics.values()))
    assert_allclose(lf.coeftest(m, "HC3").table, lf.coeftest(rest, "HC3").table)
    assert_allclose(lf.bptest(m).statistic, lf.bptest(rest).statistic)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.filterwarnings("ignore:the data do not determine")
def test_groups_predict_what_their_own_fits_do(intercept):
    rng = np.random.default_rng(0)
    by = rng.permutation(np.repeat(range(5), [1, 3, 30, 30, 30]))
    X, Y, w = rng.normal(size=(94, 6)), rng.normal(size=(94, 2)), rng.random(94) + 0.5
    X[by == 2, 3] = X[by == 2, 0] - X[by == 2, 1]
    X[by == 3, 5] = 0
    unused = np.flatnonzero(by == 3)[:2]
    w[unused], X[unused[0], 5] = 0, 1
    fits = lf.ols_by(X, Y, by, weights=w, intercept=intercept)
    assert_array_equal(np.isnan(fits.fitted).any(axis=1).nonzero()[0], unused[:1])
    new, keys = np.vstack([X, rng.normal(size=(94, 6))]), np.tile(by, 2)
    for stack in (fits, pickle.loads(pickle.dumps(fits))):
        found = stack.predict(new, keys)
        assert_array_equal(np.isnan(found[:, 0]), [*(np.arange(94) == unused[0]), *(by < 4)])
        for g in range(5):
            own = lf.ols(X[by == g], Y[by == g], weights=w[by == g], intercept=intercept)
            assert_allclose(found[keys == g], own.predict(new[keys == g]))
