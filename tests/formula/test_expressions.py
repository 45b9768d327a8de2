"""What the operators and functions inside a formula compute."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose

import leapfit as lf

x = np.array([-1.5, 0.15, 2.5, 4.0, 0.5, 7.25, -3.0, 1.0])
DATA = pd.DataFrame(
    {"y": np.cos(x), "x": x, "k": [3, 1, 2] * 2 + [1, 3], "g": list("bacabcab"), "gap": [nan, *x[1:]]}
)


def matrix(term, data=DATA, **arguments):
    return lf.lm(f"y ~ {term}", data, **arguments).model_matrix().iloc[:, 1:]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(-x^2)", -(x**2)),
        ("I(2^-x^2)", 2 ** -(x**2)),
        ("I(1 - x - 2/4*x)", 1 - 1.5 * x),
        ("I(-x %% 2 * 3)", (-x % 2) * 3),
        ("I(!x > 1 & x > 0)", (x <= 1) & (x > 0)),
        ("I(g %in% c('a', 'c'))", DATA.g != "b"),
        ("I(g < 'B')", DATA.g != "c"),
        ("I((x - mean(x))/sd(x))", (x - x.mean()) / x.std(ddof=1)),
        ("scale(x)", (x - x.mean()) / x.std(ddof=1)),
        ("I((x - min(x))/max(x, 10))", (x + 3) / 10),
        ("I(x - mean(gap, na.rm = TRUE))", x - x[1:].mean()),
        ("log(abs(x), 3)", np.log(abs(x)) / np.log(3)),
        ("round(x, 1)", [-1.5, 0.1, 2.5, 4, 0.5, 7.2, -3, 1]),
        ("ifelse(x > 0, x, pi)", np.where(x > 0, x, np.pi)),
        ("I(is.na(gap) | gap > 2)", [1, 0, 1, 1, 0, 1, 0, 0]),
        ("as.numeric(factor(g))", [2, 1, 3, 1, 2, 3, 1, 2]),
    ],
)
def test_values(term, expected):
    assert_allclose(matrix(term).iloc[:, 0], np.asarray(expected, float))


def test_integers_do_not_overflow():
    data = DATA.assign(k=(DATA.k * 40).astype("int8"))
    assert_allclose(matrix("I(k^9) + I(k * k)", data), np.c_[(40.0 * DATA.k) ** 9, (40.0 * DATA.k) ** 2])


@pytest.mark.parametrize("shift", [0, 1e9])
def test_poly_is_orthonormal_at_any_mean(shift):
    found = matrix("poly(x, 3)", DATA.assign(x=x + shift))
    q, r = np.linalg.qr(np.vander((x + shift) - shift, 4, increasing=True))
    assert_allclose(found, (q * np.sign(np.diag(r)))[:, 1:], atol=1e-7 if shift else 1e-13)


@pytest.mark.parametrize(
    ("contrast", "suffixes", "rows"),
    [
        ("treatment", ["b", "c"], [[0, 0], [1, 0], [0, 1]]),
        ("sum", ["1", "2"], [[1, 0], [0, 1], [-1, -1]]),
        ("helmert", ["1", "2"], [[-1, -1], [1, -1], [0, 2]]),
        ("poly", [".L", ".Q"], np.array([[-1, 1], [0, -2], [1, 1]]) / np.sqrt([2, 6])),
    ],
)
def test_contrasts(contrast, suffixes, rows):
    for found in matrix("g", contrasts=contrast), matrix("g", contrasts={"g": f"contr.{contrast}"}):
        assert list(found) == [f"g{suffix}" for suffix in suffixes]
        assert_allclose(found.loc[[1, 0, 2]], rows, atol=1e-15)


def test_contrasts_for_something_that_is_no_factor_are_refused():
    with pytest.raises(ValueError, match="'x', which is not a factor"):
        matrix("g + x", contrasts={"x": "sum"})


def test_own_functions_and_constants():
    functions = {"hinge": lambda values, at: np.maximum(values - at, 0), "knot": 2}
    assert_allclose(matrix("hinge(x, at = knot)", functions=functions).iloc[:, 0], np.maximum(x - 2, 0))


def test_a_function_that_writes_to_its_argument_changes_no_column():
    found = matrix("clip(x) + x", functions={"clip": lambda values: values.clip(0, out=values)})
    assert_allclose(found, np.c_[x.clip(0), x])


def test_undefined_values_warn_and_count_as_missing():
    with pytest.warns(RuntimeWarning, match=r"log\(x\) is undefined in 2 of 8 rows"):
        assert lf.lm("y ~ log(x)", DATA).n_missing == 2


@pytest.mark.parametrize(
    ("term", "problem"),
    [
        ("exec('1')", "unknown function, 'exec'"),
        ("np.log(x)", "did you mean log"),
        ("gapp", "did you mean gap"),
        ("log(g)", "has text such as 'b'"),
        ("log(k - 1)", r"log\(k - 1\) is infinite in row 1"),
        ("I(k == c(1, 2))", "use %in%"),
        ("poly(k, 3)", "distinct values"),
        ("relevel(g, 'z')", "'z' is not one of the levels"),
        ("I(x - mean(gap))", "na.rm = TRUE"),
        ("scale(x, middle = 1)", "no argument 'middle'"),
    ],
)
def test_errors_name_their_cause(term, problem):
    with pytest.raises(ValueError, match=problem):
        matrix(term)


def _calls(inner):
    from leapfit.formula.evaluation import FUNCTIONS

    names = st.sampled_from([*FUNCTIONS, "cbind"])
    operators = st.sampled_from(["+", "-", "/", "^", "%%", "%in%", ":", "<", "==", "&"])
    return st.builds("{}({})".format, names, st.lists(inner, max_size=3).map(", ".join)) | st.builds(
        "I({} {} {})".format, inner, operators, inner
    )


LEAVES = ["x", "k", "g", "gap", "2", "0", "NA", "Inf", "TRUE", "'a'", "factor(k)", "poly(x, 2)", "c(1, 2)"]
LEAVES += ["NULL", "day", "moment", "wait", "'2020-01-03'", "'2 days'"]
TIMES = {
    "day": [datetime.date(2020, 1, j) for j in range(1, 9)],
    "moment": pd.date_range("2020-01-01", periods=8, freq="31h", tz="Asia/Tokyo"),
    "wait": pd.to_timedelta(x, unit="D"),
}


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.recursive(st.sampled_from(LEAVES), _calls, max_leaves=5))
def test_any_expression_is_refused_or_predicts_its_own_fit(term):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is undefined in")
        try:
            model = lf.lm(f"y ~ {term}", data := DATA.assign(**TIMES))
        except ValueError:
            return
        rows = model.fitted.index[:-4:-1]
        try:
            predicted = model.predict(data.loc[rows])
        except ValueError as error:  # as for 1:8, which has a value for each fitted row
            assert "length" in str(error) or "belong to the fitted rows" in str(error)
        else:
            assert_allclose(predicted, model.fitted[rows], atol=1e-6)
