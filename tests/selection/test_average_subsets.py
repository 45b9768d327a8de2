"""The public `average_subsets`, against fitting every model with `lm`."""

import copy
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

CARS = lf.datasets.load("mtcars").assign(g=lambda d: d.cyl.astype(str))
NEW = CARS[:6].assign(wt=[2.0, 3, np.nan, 4, 2.5, 3.5])


def fits_and_weights(formula, data, hierarchy=True, **arguments):
    listed = lf.all_subsets(formula, data, hierarchy=hierarchy, **arguments)
    fits = [listed.model(0)]
    for size, count in zip(*np.unique(listed.size, return_counts=True), strict=True):
        fits += [listed.model(size, place + 1) for place in range(count)]
    bic = np.array([fit.bic for fit in fits])
    weights = np.exp((bic.min() - bic) / 2)
    return fits, weights / weights.sum()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ g + poly(hp, 2) + wt * am", {}),
        ("mpg ~ g + wt + qsec + offset(drat)", {"weights": "1 / disp"}),
        ("mpg ~ g * wt + qsec", {"hierarchy": False}),
        ("mpg ~ 0 + factor(am) + g + wt", {}),
    ],
)
def test_equals_fitting_every_model(formula, options):
    fits, weights = fits_and_weights(formula, CARS, **options)
    average = lf.average_subsets(formula, CARS, max_error=0, **options)
    coef = pd.DataFrame([fit.coef for fit in fits]).fillna(0)
    variance = pd.DataFrame([fit.std_err**2 for fit in fits]).fillna(0)
    mean = weights @ coef
    assert sorted(average.coef.index) == sorted(mean.index)
    assert_allclose(average.coef[mean.index], mean)
    assert_allclose(average.std_err[mean.index], np.sqrt(weights @ (variance + (coef - mean) ** 2)))
    inclusion = [weights @ [term in fit.terms for fit in fits] for term in average.labels]
    assert_allclose(average.inclusion, inclusion)
    assert_allclose(
        average.size_weights, np.bincount([len(fit.terms) for fit in fits], weights, len(inclusion) + 1)
    )
    assert_allclose(average.predict(), weights @ [fit.fitted for fit in fits])
    assert_allclose(average.predict(NEW), weights @ np.array([fit.predict(NEW) for fit in fits]))

    best = fits[weights.argmax()]
    assert average.top["weight"][1] == pytest.approx(weights.max())
    assert average.top["r_squared"][1] == pytest.approx(1 - best.rss / fits[0].rss)
    assert average.model().coef.equals(best.coef)
    assert average.median == [
        term for term, share in zip(average.labels, inclusion, strict=True) if share > 0.5
    ]
    assert average.median_model().terms == average.median


def test_different_columns_of_one_name_stay_apart():
    data = CARS.assign(g=CARS.cyl // 2 - 1)
    formula, options = "mpg ~ 0 + factor(am) + factor(g)", {"contrasts": {"factor(g)": "contr.sum"}}
    fits, weights = fits_and_weights(formula, data, **options)
    average = lf.average_subsets(formula, data, max_error=0, **options)
    assert {"factor(g)1", "factor(g)1_", "factor(g)3"} <= set(average.coef.index)
    assert_allclose(average.predict(data), weights @ [fit.fitted for fit in fits])


def test_arrays_a_formula_and_a_fit_agree():
    X = CARS[["wt", "hp", "qsec", "am"]]
    options = {"criterion": "g", "prior": "beta-binomial", "max_error": 0, "force_in": ["am"]}
    of_arrays = lf.average_subsets(X, CARS.mpg, **options)
    assert isinstance(of_arrays.inclusion, np.ndarray)
    formula = "mpg ~ wt + hp + qsec + am"
    for other in (
        lf.average_subsets(formula, data=CARS, **options),
        lf.average_subsets(lf.lm(formula, CARS), **options),
    ):
        pd.testing.assert_frame_equal(other.table, of_arrays.table)
        pd.testing.assert_frame_equal(other.top, of_arrays.top)
        assert_allclose(other.predict(CARS), of_arrays.predict(X))
        assert_allclose(other.median_model().coef, of_arrays.median_model().coef)
    assert_allclose(of_arrays.predict(X), of_arrays.coef[0] + X @ of_arrays.coef[1:])


def test_groups_of_columns_have_one_inclusion():
    X = CARS[["wt", "hp", "qsec"]].to_numpy()
    average = lf.average_subsets(X, CARS.mpg, column_groups=["a", "b", "a"], intercept=False)
    assert average.labels == ["a", "b"]
    assert average.table["inclusion"].tolist() == average.inclusion[[0, 1, 0]].tolist()
    assert {frozenset(terms) for terms in average.top["terms"]} <= {
        frozenset(some) for size in range(3) for some in combinations("ab", size)
    }


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_text_exports_and_copies(method):
    data = CARS.rename(columns={"wt": "<w>"}).assign(hp=CARS.hp.mask(CARS.hp == 66))
    of_formula = lf.average_subsets("mpg ~ `<w>` + hp + g", data, method=method)
    of_arrays = lf.average_subsets(data[["<w>", "qsec"]], data.mpg, method=method)
    assert "2 observations deleted" in repr(of_formula)
    for average, new in [(of_formula, data), (of_arrays, data[["<w>", "qsec"]])]:
        assert ("Sampled" if method == "sample" else "Exact") in repr(average)
        assert ("inclusion_std_err" in average.table) == (method == "sample")
        assert "&lt;w&gt;" in average.to_html()
        assert "<w>" not in average._repr_html_()
        for same in (pickle.loads(pickle.dumps(average)), copy.deepcopy(average)):
            assert repr(same) == repr(average)
            assert_allclose(same.predict(new), average.predict(new))


def test_ctrl_c_leaves_the_average_so_far():
    def interrupt(_):
        raise KeyboardInterrupt

    data = lf.datasets.load("diabetes64")
    with pytest.raises(lf.SearchInterrupted) as stop:
        lf.average_subsets(data.iloc[:, :45], data.iloc[:, -1], method="exact", progress=interrupt)
    assert not stop.value.result.finished
    assert "STOPPED EARLY" in repr(stop.value.result)
    assert "STOPPED EARLY" in stop.value.result.to_html()


def test_refusals():
    X = CARS[["wt", "hp"]]
    with pytest.raises(TypeError, match="takes no nbest="):
        lf.average_subsets("mpg ~ wt", CARS, nbest=2)
    with pytest.raises(TypeError, match="takes no hierarchy="):
        lf.average_subsets(X, CARS.mpg, hierarchy=False)
    with pytest.raises(TypeError, match="X and y"):
        lf.average_subsets(X)
    with pytest.raises(TypeError, match="given twice"):
        lf.average_subsets("mpg ~ wt", CARS, data=CARS)
    average = lf.average_subsets(X, CARS.mpg, max_error=0)
    with pytest.raises(ValueError, match="top has only 4"):
        average.model(5)
    with pytest.raises(ValueError, match="2 columns"):
        average.predict(np.ones((2, 3)))
