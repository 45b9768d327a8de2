"""A prediction for a row never depends on the other new rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import leapfit as lf

READS_OTHER_ROWS = {
    "centre": lambda x: x - x.mean(),
    "standardize": stats.zscore,
    "share": lambda x: x / x.max(),
    "rank": stats.rankdata,
    "lag": lambda x: pd.Series(x).shift(),
    "running sum": np.cumsum,
    "position": lambda x: np.arange(len(x)),
    "winsorize": lambda x: np.minimum(x, np.sort(x)[-2:][0]),
    "quartile": lambda x: pd.qcut(x, 4, labels=False),
    "bins": lambda x: pd.cut(x, 3),
    "above": lambda x: x > np.median(x),
    "spline": lambda x: np.maximum(x[:, None] - np.quantile(x, [0.3, 0.6]), 0),
    "slight": lambda x: 1e-12 * (x - x.mean()) + 1e-9,
}
BY_ROW = {
    "expit": special.expit,
    "product": lambda x: np.c_[x, x**2] @ np.array([[0.1, 0.7], [0.3, -0.2]]),
    "float32": lambda x: np.sin(x.astype(np.float32)),
    "text": lambda x: ["high" if v > 5 else "low" if v > 2 else None for v in x],
    "categories": lambda x: pd.Categorical(x // 4),
    "in place": lambda x: np.square(x, out=x),
    "gaps": lambda x: np.where(x > 2, x, np.nan),
}


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("n_rows", [16, 5_000])
@pytest.mark.parametrize("name", READS_OTHER_ROWS)
def test_a_function_that_reads_other_rows_fits_but_does_not_predict(name, n_rows):
    x, y = np.random.default_rng(1).normal(size=(2, n_rows))
    functions = {"f": READS_OTHER_ROWS[name]}
    model = lf.lm("y ~ f(x)", {"x": x, "y": y}, functions=functions)
    assert_allclose(model.predict(), model.fitted)
    for found in model, reloaded(model), model.update(". ~ . + x"), model.without(3):
        with pytest.raises(ValueError, match=r"f\(x\).*depends on the other rows"):
            found.predict({"x": [0.5]}, functions=functions)


@pytest.mark.parametrize("name", BY_ROW)
def test_a_function_that_works_by_row_predicts(d, name):
    model = lf.lm("y ~ f(x)", d, functions={"f": BY_ROW[name]})
    for rows in [3], [5, 3, 1], model.fitted.index:
        assert_allclose(model.predict(d.loc[rows]), model.fitted[rows], rtol=1e-6)


def test_searches_and_figures_refuse_too(d):
    model = lf.lm("y ~ f(x) + factor(k)", d, functions={"f": READS_OTHER_ROWS["spline"]})
    for chosen in lf.step(model, trace=False), lf.regsubsets(model, by="column").model(1):
        with pytest.raises(ValueError, match="depends on the other rows"):
            chosen.predict(d[:3])
    with pytest.raises(ValueError, match="depends on the other rows"):
        lf.plot.fit(model, "x")


def test_imputing_is_found_out_when_only_the_new_rows_have_gaps(d):
    model = lf.lm("y ~ f(x)", d, functions={"f": lambda x: np.where(np.isnan(x), np.nanmean(x), x)})
    assert_allclose(model.predict(d[:3]), model.fitted[:3])
    with pytest.raises(ValueError, match="depends on the other rows"):
        model.predict({"x": [1, np.nan, 3]})


@pytest.mark.parametrize(
    "term",
    ["less(x, mean(x))", "I(x - middle(x))", "cut(x, edges(x))", "I(k %in% round(x/2 + 2))", "I(x/sum(x))"],
)
def test_what_was_learnt_from_the_fitted_rows_is_kept(d, term):
    functions = {"less": np.subtract, "middle": np.median, "edges": lambda x: [0, x.mean(), 10]}
    model = lf.lm(f"y ~ {term}", d, functions=functions)
    for found in model, reloaded(model):
        assert_allclose(
            [found.predict(d[i : i + 1], functions=functions).item() for i in d.index], model.fitted
        )


@pytest.mark.parametrize("term", ["w", "I(x * w)", "I(1:16)", "pmin(x, seq(length(x)))", "times_w(x)"])
def test_a_vector_for_the_fitted_rows_is_not_paired_with_as_many_new_ones(d, term):
    w = np.arange(16.0)
    model = lf.lm(f"y ~ {term}", d, functions={"w": w, "times_w": lambda x: x * w})
    with pytest.raises(ValueError, match="cannot predict from"):
        model.predict(d[::-1])


def test_weights_given_to_predict_take_their_summaries_from_the_fitted_data(d):
    model = lf.lm("y ~ x", d, weights="k/mean(k)")
    expected = model.predict(d, interval="prediction")[:2]
    for found in model, reloaded(model):
        assert_allclose(found.predict(d[:2], interval="prediction", weights="k/mean(k)"), expected)
