"""The Model's methods, against R 4.5's values, plain NumPy, and refitting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import leapfit as lf


@pytest.fixture
def cars():
    frame = lf.datasets.load("mtcars").set_axis([f"car {j}" for j in range(32)])
    return frame.assign(g=frame.cyl.map({4: "four", 6: "six", 8: "eight"}))


def test_r_values(cars):
    m = lf.lm("mpg ~ wt", cars)
    assert_allclose(m.confint(), [[33.450500, 41.119753], [-6.486308, -4.202635]], rtol=1e-6)
    assert_allclose(m.extract_aic(), (2, 73.21736), rtol=1e-6)
    assert_allclose(m.extract_aic(np.log(32)), (2, 76.14883), rtol=1e-6)
    assert_allclose(m.predict({"wt": 3}, interval="prediction"), [[21.25171, 14.92987, 27.57355]], rtol=1e-6)


@pytest.mark.parametrize(
    ("level", "names"),
    [
        (0.95, "2.5 97.5"),
        (0.9, "5 95"),
        (0.999, "0.05 99.95"),
        (0.99999, "0.0005 99.9995"),
        (2 / 3, "16.7 83.3"),
    ],
)
def test_confint_names_its_columns_as_r_does(cars, level, names):
    assert list(lf.lm("mpg ~ wt", cars).confint(level)) == [f"{name} %" for name in names.split()]


@pytest.mark.parametrize("kind", [None, "HC0", "HC1", "HC2", "HC3"])
def test_vcov(cars, kind):
    m = lf.lm("mpg ~ wt + g", cars, weights="hp")
    root = np.sqrt(cars.hp.to_numpy())
    inverse = np.linalg.pinv(m.model_matrix().to_numpy() * root[:, None])
    squares, slack = (m.residuals.to_numpy() * root) ** 2, 1 - m.hatvalues().to_numpy()
    variances = {None: squares.sum() / 28, "HC0": squares, "HC1": squares * 32 / 28}
    variances |= {"HC2": squares / slack, "HC3": squares / slack**2}
    expected = pd.DataFrame((inverse * variances[kind]) @ inverse.T, m.coef.index, m.coef.index)
    assert_frame_equal(m.vcov(kind), expected, rtol=1e-9)


@pytest.mark.parametrize("constant", ["1", "0"])
def test_standardized_coef(cars, constant):
    m = lf.lm(f"mpg ~ {constant} + wt + hp", cars)
    assert_series_equal(m.standardized_coef, m.coef[["wt", "hp"]] * cars[["wt", "hp"]].std() / cars.mpg.std())


def test_influence_by_label_is_what_refitting_gives(cars):
    cars.loc["car 2", "wt"] = np.nan
    m = lf.lm("mpg ~ wt + g + offset(drat)", cars, weights="1/hp")
    row = "car 16"
    rest = m.without(row)
    assert_series_equal(rest.coef, m.update(data=cars.drop(row)).coef)
    error, moved = cars.mpg[row] - rest.predict(cars)[row], m.fitted - rest.predict(cars).dropna()
    assert_allclose(m.loo_coef().loc[row], rest.coef)
    assert_allclose(m.dfbeta().loc[row], m.coef - rest.coef)
    assert_allclose(m.dfbetas().loc[row], (m.coef - rest.coef) / m.std_err * m.sigma / rest.sigma)
    assert_allclose([m.loo_sigma()[row], m.loo_residuals()[row]], [rest.sigma, error])
    assert_allclose(m.cooks_distance()[row], (moved**2 / cars.hp).sum() / m.rank / m.sigma**2)
    assert_allclose(m.dffits()[row], moved[row] / np.sqrt(m.hatvalues()[row] * cars.hp[row]) / rest.sigma)
    assert_allclose(m.covratio()[row], np.linalg.det(rest.vcov()) / np.linalg.det(m.vcov()))
    assert m.rstudent().index.equals(cars.index.drop("car 2"))


def test_without_takes_labels_or_a_mask(cars):
    m = lf.lm("mpg ~ wt", cars.set_axis(range(31, -1, -1)))
    far = m.cooks_distance() > 0.1
    for rows in far, far[::-1], far.to_numpy(), far.index[far], set(far.index[far]):
        assert m.without(rows).residuals.index.equals(far.index[~far])
    assert m.without([0, 1]).update(". ~ . + hp").nobs == 30
    with pytest.raises(ValueError, match="32, which is not a row label"):
        m.without(32)


def test_without_on_repeated_and_nested_labels(cars):
    assert lf.lm("mpg ~ wt", cars.set_index("g")).without("six").nobs == 25
    assert lf.lm("mpg ~ wt", cars.set_index(["g", cars.index])).without(("six", "car 0")).nobs == 31


def test_update(cars):
    cars.loc["car 2", "hp"] = np.nan
    m = lf.lm("mpg ~ wt + hp", cars, weights="disp", subset="gear < 5")
    changed = m.update("log(.) ~ . - hp + g")
    assert (changed.formula, changed.nobs) == ("log(mpg) ~ wt + g", m.nobs + 1)
    assert_series_equal(changed.coef, lf.lm("log(mpg) ~ wt + g", cars[cars.gear < 5], weights="disp").coef)
    assert_series_equal(m.update(weights=None, subset=None).coef, lf.lm("mpg ~ wt + hp", cars).coef)
    with pytest.raises(ValueError, match="did you mean hp"):
        m.update(". ~ . - hpp")


def test_update_does_not_put_old_weights_on_other_rows(cars):
    with pytest.raises(ValueError, match="weights was given for the rows of the old data"):
        lf.lm("mpg ~ wt", cars, weights=cars.hp.to_numpy()).update(data=cars[::-1])


def test_a_model_changes_with_neither_its_frame_nor_its_results(cars):
    m = lf.lm("mpg ~ wt", cars)
    expected, residuals = lf.lm("mpg ~ wt + hp", cars).coef, m.residuals
    cars.loc["car 0", ["wt", "hp"]] = 0
    residuals.iloc[:] = 0
    assert_series_equal(m.update(". ~ . + hp").coef, expected)
    assert_allclose((m.residuals**2).sum(), m.rss)


@pytest.mark.parametrize(
    "term",
    [
        "poly(wt, 3)",
        "poly(wt, hp, degree = 2)",
        "scale(wt):g",
        "I((wt - mean(wt))/sd(wt))",
        "relevel(factor(cyl), '6')",
        "as.numeric(factor(g))",
        "ordered(gear)",
        "cut(wt, 3)",
        "C(g, sum) + offset(log(hp))",
    ],
)
def test_one_new_row_is_predicted_with_the_state_of_the_fit(cars, term):
    m = lf.lm(f"mpg ~ {term}", cars)
    found = m.predict(cars.iloc[[17]], interval="confidence", se_fit=True)
    assert_frame_equal(found, m.predict(interval="confidence", se_fit=True).iloc[[17]], rtol=1e-10)
    assert_allclose(found["fit"], m.fitted.iloc[17])


def test_predict_gives_a_row_for_each_row(cars):
    m = lf.lm("mpg ~ wt + g", cars)
    new = pd.DataFrame({"wt": [2, np.nan, 3], "g": ["six", "six", None]}, list("aab"))
    assert m.predict(new).isna().tolist() == [False, True, True]
    assert m.predict(new).index.equals(new.index)
    assert m.predict(new[:0], interval="prediction").shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"g": "ten"}, "from g: the level 'ten' is new"),
        ({"cyl": 5}, r"from factor\(cyl\): the level '5' is new"),
        ({"wt": "heavy"}, "'wt' of the new data.*it has text"),
        ({"wt": np.inf}, "wt is infinite in row 'car 0'"),
    ],
)
def test_bad_new_data_are_refused_by_column(cars, change, problem):
    with pytest.raises(ValueError, match=problem):
        lf.lm("mpg ~ wt + g + factor(cyl)", cars).predict(cars.assign(**change))


def test_an_offset_array_must_be_given_again(cars):
    m = lf.lm("mpg ~ wt", cars, offset=cars.drat.to_numpy())
    assert_series_equal(m.predict(cars, offset="drat"), m.fitted)
    with pytest.raises(ValueError, match="needs offset="):
        m.predict(cars)


def test_a_prediction_that_the_data_do_not_determine_warns(cars):
    cars["twice"] = 2 * cars.wt
    m = lf.lm("mpg ~ wt + twice", cars)
    assert_series_equal(m.predict(cars), m.fitted)
    cars.loc["car 5", "twice"] = 0
    with pytest.warns(UserWarning, match="1 of the new rows, the first being 'car 5'"):
        m.predict(cars)


def test_predicting_from_a_row_a_column_or_records():
    cars = lf.datasets.load("mtcars").set_axis([f"car {j}" for j in range(32)])
    cars["g"] = cars.am.map({0: "a", 1: "m"})
    m, simple = lf.lm("mpg ~ log(wt) + g + factor(cyl)", cars), lf.lm("mpg ~ wt", cars)
    assert_series_equal(m.predict(cars.iloc[3]), m.fitted[3:4], check_names=False, check_index_type=False)
    assert_allclose(m.predict(cars[:4].to_dict("records")), m.fitted[:4])
    assert_series_equal(simple.predict(cars.wt), simple.fitted, check_names=False)


def test_weights_from_a_fit_that_dropped_rows_of_a_repeated_index():
    cars = lf.datasets.load("mtcars").reset_index(drop=True)
    cars.loc[[2, 9], "wt"] = np.nan
    first, second = (lf.lm("mpg ~ wt", d) for d in (cars, cars.set_axis(np.arange(32) % 5)))
    assert_allclose(*(m.update(weights=1 / m.fitted**2).coef for m in (first, second)))
    with pytest.raises(ValueError, match="index does not match"):
        second.update(weights=second.fitted.sort_values())


def test_an_empty_subset_is_not_blamed_on_its_missing_values():
    with pytest.raises(ValueError, match="subset keeps no row"):
        lf.lm("y ~ x", {"y": [1, 2, 4], "x": [1, 2, 3], "g": ["a", None, "b"]}, subset="g == 'c'")
