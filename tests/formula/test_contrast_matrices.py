"""A factor coded by the user's own matrix."""

import pickle

import numpy as np
import pandas as pd
import pytest

import leapfit as lf

CARS = lf.datasets.load("mtcars").astype({"cyl": "category", "am": "category"})
MATRIX = np.array([[2.0, 0], [-1, 1], [0.5, -3]])
LABELLED = pd.DataFrame(MATRIX, [4, 6, 8], ["a", "b"])


def fitted_with(matrix, formula="mpg ~ cyl * wt", data=CARS):
    return lf.lm(formula, data, contrasts={"cyl": matrix})


@pytest.mark.parametrize(
    ("matrix", "suffixes"),
    [
        (MATRIX, "12"),
        (MATRIX.tolist(), "12"),
        (pd.DataFrame(MATRIX), "12"),
        (LABELLED.iloc[[2, 0, 1]], "ab"),
        (LABELLED.set_axis([4.0, 6.0, 8.0]), "ab"),
        (LABELLED.rename(index=str), "ab"),
        ({"a": MATRIX[:, 0], "b": MATRIX[:, 1]}, "ab"),
        (MATRIX[:, 0], "1"),
        (LABELLED["a"][::-1], "a"),
    ],
)
def test_the_columns_are_the_rows_of_the_matrix(matrix, suffixes):
    model = fitted_with(matrix, "mpg ~ cyl")
    X = np.c_[np.ones(32), MATRIX[CARS.cyl.cat.codes, : len(suffixes)]]
    assert list(model.coef.index[1:]) == [f"cyl{suffix}" for suffix in suffixes]
    np.testing.assert_allclose(model.coef, np.linalg.lstsq(X, CARS.mpg)[0])


def test_predictions_and_tests_do_not_depend_on_the_coding():
    model, usual = fitted_with(LABELLED, "mpg ~ cyl * am"), lf.lm("mpg ~ cyl * am", CARS)
    new = {"cyl": [8, 4], "am": [0, 1]}
    np.testing.assert_allclose(model.predict(new, se_fit=True), usual.predict(new, se_fit=True))
    np.testing.assert_allclose(lf.anova(model, type=3).table, lf.anova(usual, type=3).table)
    np.testing.assert_allclose(lf.regsubsets(model)["rss"], lf.regsubsets(usual)["rss"])


def test_the_model_keeps_its_own_copy_also_in_a_pickle():
    matrix = LABELLED.copy()
    model = fitted_with(matrix)
    matrix.iloc[:] = 0
    stored = pickle.dumps(model)
    assert b"ContrastMatrix" not in stored
    for kept in (model, pickle.loads(stored)):
        np.testing.assert_allclose(kept.predict(CARS[:5]), model.fitted[:5])
        pd.testing.assert_series_equal(kept.update(". ~ cyl").coef, fitted_with(LABELLED, "mpg ~ cyl").coef)


def test_a_model_of_single_columns_can_be_fitted_again():
    chosen = lf.regsubsets(fitted_with(LABELLED), by="column").model(4)
    again = lf.lm(chosen.formula, CARS)
    assert "contrast = c(" in chosen.formula
    np.testing.assert_allclose(again.fitted, chosen.fitted)
    cells = {"cyl": [4, 6, 8], "wt": [CARS.wt.mean()] * 3}
    np.testing.assert_allclose(lf.emmeans(again, "cyl")["emmean"], chosen.predict(cells))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (MATRIX.T, "cyl cannot be coded: .* for 2 levels, but there are 3: 4, 6, 8"),
        (np.eye(3), "3 levels allow 2 contrasts"),
        (LABELLED.set_axis([4, 6, 7]), "no entry for the level '8'"),
        (LABELLED.set_axis([4, 6, 6]), "missing or repeated"),
        (MATRIX * np.nan, "contrasts of cyl .* finite numbers"),
        ([["a"], ["b"], ["c"]], "contrasts of cyl"),
    ],
)
def test_a_bad_matrix_is_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        fitted_with(matrix)
