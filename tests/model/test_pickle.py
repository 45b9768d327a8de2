"""A pickled model answers as it did, in this release and in every later one."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import leapfit as lf


def cars():
    frame = lf.datasets.load("mtcars").set_axis([f"car {j}" for j in range(32)])
    return frame.assign(g=frame.am.map({0: "auto", 1: "Manual"}), hp=frame.hp.mask(frame.index == "car 2"))


def stored_model():
    """The model in model_format_1.pickle. Once format 1 is released, that file must not change."""
    formula = (
        "log(mpg) ~ poly(wt, 2) + scale(hp) * g + ordered(gear) + I(drat - mean(drat) * k) + offset(vs/10)"
    )
    return lf.lm(
        formula,
        cars(),
        weights="1/disp",
        subset=cars().carb < 8,
        contrasts={"g": "sum"},
        functions={"k": 0.5},
    )


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("stored", [True, False])
def test_a_loaded_model_gives_the_same_answers(stored):
    model = stored_model()
    path = Path(__file__).with_name("model_format_1.pickle")
    loaded = pickle.loads(path.read_bytes()) if stored else reloaded(model)
    new = cars()[:5]
    assert str(loaded.summary()) == str(model.summary())
    assert_frame_equal(loaded.predict(new, interval="prediction"), model.predict(new, interval="prediction"))
    assert_frame_equal(loaded.dfbetas(), model.dfbetas())
    assert_series_equal(
        loaded.update(". ~ . - ordered(gear)").coef, model.update(". ~ . - ordered(gear)").coef
    )
    assert_series_equal(loaded.without("car 0").coef, model.without("car 0").coef)


def test_a_pickle_names_no_class_of_leapfit_or_pandas():
    opcodes = pickletools.genops(pickle.dumps(stored_model(), protocol=2))
    modules = {name.split()[0] for opcode, name, _ in opcodes if opcode.name == "GLOBAL"}
    assert {name for name in modules if name.startswith(("leapfit", "pandas"))} == {"leapfit._stored"}


@pytest.mark.parametrize("formula", ["mpg ~ wt", "mpg ~ . - secret - note"])
def test_a_pickle_holds_no_unused_column(formula):
    data = cars()[["mpg", "wt"]].assign(secret=123.456, note="confidential")
    stored = pickle.dumps(lf.lm(formula, data))
    assert np.float64(123.456).tobytes() not in stored
    assert b"confidential" not in stored
    assert data.wt.to_numpy().tobytes() in stored


def test_other_columns_need_the_data_again():
    loaded = reloaded(lf.lm("mpg ~ wt", cars()))
    with pytest.raises(ValueError, match=r"'qsec'.*pass data="):
        loaded.update(". ~ . + qsec")
    assert_series_equal(loaded.update(". ~ . + qsec", cars()).coef, lf.lm("mpg ~ wt + qsec", cars()).coef)


def test_own_functions_are_given_again_to_predict():
    functions = {"cube": lambda x: x**3}
    model = lf.lm("mpg ~ cube(wt)", cars(), functions=functions)
    assert_allclose(reloaded(model).predict(cars(), functions=functions), model.fitted)
    with pytest.raises(ValueError, match="pass functions="):
        reloaded(model).predict(cars())


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1, 65, 2, name="row"),
        pd.Index([*range(31), "last"]),
        pd.date_range("2020", periods=32, tz="Europe/Oslo"),
        pd.period_range("2020", periods=32, freq="M"),
        pd.interval_range(0, 32),
        pd.CategoricalIndex(list("ab") * 16, ["b", "a"]),
        pd.MultiIndex.from_product([list("ab"), range(16)], names=["letter", None]),
    ],
    ids=lambda index: type(index).__name__,
)
def test_row_labels_survive(index):
    assert reloaded(lf.lm("mpg ~ wt", cars().set_axis(index))).residuals.index.equals(index)
