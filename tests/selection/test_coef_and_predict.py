"""A search's coefficients and predictions are those of its models, whose formulas can be fitted again."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf


def frame(seed, n=70):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 4)), columns=["x", "z", "o", "y"], index=np.arange(n) * 2)
    d = d.assign(g=rng.choice(["a", 'b"', "c d"], n), k=rng.choice([1, 2.5, 4], n), w=rng.uniform(1, 2, n))
    d["rank"] = pd.Categorical(rng.choice(list("lmh"), n), list("lmh"), ordered=True)
    d.loc[2, "x"] = d.loc[4, "g"] = d.loc[6, "o"] = np.nan
    return d.assign(y=d.y + d.x * (d.g == "c d"))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * g + ns(z, 3) + offset(o)", {"weights": "w", "nbest": 2}),
        ("y ~ x * g + poly(z, 2)", {"by": "column", "offset": "o"}),
        ("y ~ x * g + z", {"hierarchy": False, "nbest": 3}),
        ("y ~ 0 + g + rank + x", {"nbest": 3}),
        ("y ~ g + I(g == 'a') * x", {"force_in": ["g", "I(g == 'a')"]}),
    ],
)
def test_coef_and_predict_are_those_of_each_model(formula, options):
    found, new = lf.regsubsets(formula, frame(0), **options), frame(1, 9)
    places = found.table.groupby("size").cumcount() + 1
    for result in (found, pickle.loads(pickle.dumps(found))):
        coef, own, other = result.coef, result.predict(), result.predict(new)
        assert other.index.equals(new.index)
        for row, size in found.table["size"].items():
            model = found.model(size, places[row])
            # An interaction's name lists its variables as they come in the model's own formula.
            expected = {frozenset(name.split(":")): value for name, value in model.coef.items()}
            assert_allclose(coef.loc[row], [expected.pop(frozenset(name.split(":")), 0) for name in coef])
            assert not expected
            pd.testing.assert_series_equal(own[row], model.fitted, check_names=False)
            assert_allclose(other[row], model.predict(new))


@pytest.mark.parametrize(
    ("terms", "contrasts"),
    [
        ("factor(k) + g + x", None),
        ("g * x + I(z > 0):x", None),
        ("0 + g + rank + g:rank", None),
        ("poly(x, 2) * g + ns(z, 4)", "sum"),
        ("rank * x", {"rank": {"low": [-1, 0.5, 0.5], "high": [0, -1 / 3, 1 / 3]}}),
        ("C(g, base = 2) + C(factor(k), helmert)", None),
    ],
)
def test_the_formula_of_some_columns_can_be_fitted_again(terms, contrasts):
    d, new = frame(2).dropna(), frame(3, 9)
    found = lf.regsubsets(f"y ~ {terms}", d, by="column", contrasts=contrasts)
    models = [found.model(size) for size in found.size]
    models.append(
        lf.regsubsets(models[-2].update(f". ~ . + ({models[-2].terms[-1]}):rank"), by="column").model(4)
    )
    for model in models:
        own = contrasts if model.design.factors else None
        again = pickle.loads(pickle.dumps(lf.lm(model.formula, d, contrasts=own)))
        assert_allclose(again.coef, model.coef)
        assert_allclose(again.predict(new), model.predict(new))


def test_a_single_column_keeps_its_name():
    cars = lf.datasets.load("mtcars")
    model = lf.regsubsets("mpg ~ factor(cyl) + wt + hp + qsec", cars, by="column").model(3)
    assert model.formula == 'mpg ~ column(factor(cyl), "6") + wt + hp'
    assert str(lf.lm(model.formula, cars)) == str(model)
    with pytest.raises(ValueError, match="no column '5' among '4', '6', '8'"):
        lf.lm("mpg ~ column(factor(cyl), '5')", cars)
    with pytest.raises(ValueError, match="level '5' is new"):
        lf.lm(model.formula, cars).predict(cars.assign(cyl=5))
