"""The same data give the same model however they are held, and columns that are mistakes are refused."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

rng = np.random.default_rng(0)
N = 40
COLUMNS = {
    "y": rng.normal(size=N).tolist(),
    "x": [None, *rng.normal(size=N - 1).tolist()],
    "k": [1, None, *rng.integers(9, size=N - 2).tolist()],
    "b": [True, False, None, *(rng.random(N - 3) < 0.5).tolist()],
    "g": ["b", "B", "a", None, *rng.choice(["b", "B", "a"], N - 4).tolist()],
    "day": [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(300, size=N)],
}
TABLE = pa.table(COLUMNS)
HOLDERS = {
    "dict": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "arrow dtypes": lambda: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Categorical}),
    "polars enum": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Enum(["a", "unused", "b", "B"])}),
    "arrow": lambda: TABLE,
    "arrow chunks": lambda: pa.concat_tables([TABLE[:7], TABLE[7:]]),
    "arrow batch": lambda: TABLE.to_batches()[0],
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_kind_of_frame(holder):
    data = HOLDERS[holder]()
    model = lf.lm("y ~ .", data)
    y, x, k, b, g, day = (np.array(column[4:]) for column in COLUMNS.values())
    matrix = np.c_[np.ones(N - 4), x, k, b, g == "b", g == "B", day.astype("datetime64[D]").astype(int)]
    assert list(model.coef.index) == ["(Intercept)", "x", "k", "bTRUE", "gb", "gB", "day"]
    assert (model.n_missing, list(model.residuals.index)) == (4, list(range(4, N)))
    assert_allclose(model.coef, np.linalg.lstsq(matrix, y)[0])
    assert_allclose(lf.lm("y ~ .", COLUMNS).predict(data), [*[np.nan] * 4, *model.fitted])


def test_levels_sort_as_in_an_english_locale():
    levels = ["_x", "10", "9", "a", "A", "á", "a b", "ab", "B", "Zoo"]
    model = lf.lm("y ~ 0 + g", {"y": COLUMNS["y"], "g": levels[::-1] * 4})
    assert list(model.coef.index) == [f"g{level}" for level in levels]


def test_columns_named_like_keywords_are_columns():
    data = {"y": COLUMNS["y"], ".": rng.normal(size=N), "NULL": rng.normal(size=N), "": rng.normal(size=N)}
    assert list(lf.lm("y ~ .", data).coef.index) == ["(Intercept)", "`.`", "`NULL`", "``"]


def test_a_series_is_matched_by_label():
    data = pd.DataFrame(COLUMNS).assign(w=rng.random(N))
    assert_allclose(lf.lm("y ~ x", data, weights=data.w[::-1]).coef, lf.lm("y ~ x", data, weights="w").coef)
    with pytest.raises(ValueError, match=r"weights.*index does not match"):
        lf.lm("y ~ x", data, weights=data.w.set_axis(data.index + 5))


def test_a_removed_column_need_not_be_readable():
    assert lf.lm("y ~ . - blob", {"y": COLUMNS["y"], "x": COLUMNS["x"], "blob": [{}] * N}).terms == ["x"]


@pytest.mark.parametrize(
    ("column", "problem"),
    [
        ([f"{j % 60 / 4}" for j in range(199)] + ["n/a"], r"mostly numbers.*'n/a'.*as\.numeric\(v\)"),
        ([f"{j % 60 / 4}" for j in range(200)], "numbers held as text"),
        ([f"${j % 60 * 50:,}" for j in range(200)], "numbers held as text"),
        ([f"{j % 60},5" for j in range(200)], "numbers held as text"),
        ([f"id{j}" for j in range(200)], "looks like an identifier"),
        (["north"] * 200, "only the level 'north'"),
        ([np.inf, *range(199)], "infinite in row 0"),
        ([None] * 200, "missing in 200"),
        ([1j] * 200, "neither numbers nor text"),
    ],
    ids=range(9),
)
def test_mistaken_columns_are_refused_by_name(column, problem):
    with pytest.raises(ValueError, match=rf"\bv\b.*{problem}"):
        lf.lm("y ~ v", {"y": rng.normal(size=200), "v": column})


def test_codes_are_a_factor_and_factor_overrides_a_refusal():
    y = rng.normal(size=200)
    assert lf.lm("y ~ v", {"y": y, "v": ["1", "2", "3", "4+"] * 50}).rank == 4
    assert lf.lm("y ~ factor(v)", {"y": y, "v": [f"{j % 50 / 4}" for j in range(200)]}).rank == 50


def test_too_many_columns_are_refused_before_any_is_made():
    data = {name: rng.integers(900, size=20_000) for name in "yab"}
    with pytest.raises(ValueError, match=r"widest term is factor\(a\):factor\(b\)"):
        lf.lm("y ~ factor(a) * factor(b)", data)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_value_in_a_long_column_is_found(bad):
    x, y = rng.normal(size=(2, 30_000))
    x[12_347] = bad
    if np.isinf(bad):
        with pytest.raises(ValueError, match="x is infinite in row 12347"):
            lf.lm("y ~ x", {"x": x, "y": y})
    else:
        assert_allclose(lf.lm("y ~ x", {"x": x, "y": y}).coef, np.polyfit(x[x == x], y[x == x], 1)[::-1])


SHARING = [dict, lambda columns: pd.DataFrame(columns, copy=False), pl.DataFrame, pa.table]


@pytest.mark.parametrize("holder", SHARING)
@pytest.mark.parametrize("n", [50, 600_000])
def test_writing_to_the_data_never_changes_an_answer(holder, n):
    x, y = rng.normal(size=(2, n))
    expected = lf.ols(x, y).hatvalues()
    model = lf.lm("y ~ x", holder({"x": x, "y": y}))
    x[0] = 99
    if np.shares_memory(model.design.columns.columns[0].values, x):
        assert n > 50
        with pytest.raises(ValueError, match="has changed"):
            model.hatvalues()
    else:
        assert_allclose(model.hatvalues(), expected)


@pytest.mark.parametrize("right", ["x:z", "x + gap"])
def test_a_change_behind_a_product_or_dropped_rows_is_not_refitted(right):
    x, y, z = rng.normal(size=(3, 400_000))
    model = lf.lm(f"y ~ {right}", pa.table({"x": x, "y": y, "z": z, "gap": np.where(z > 3, np.nan, z)}))
    assert model.without(model.row_labels[0]).nobs == model.nobs - 1
    x[:10] = 99
    with pytest.raises(ValueError, match="has changed"):
        model.without(20)


def test_a_removed_column_costs_no_rows(d):
    data = d[["y", "x", "g"]]
    model = lf.lm("y ~ . - g", data)
    assert model.n_missing == 0
    assert_allclose(model.coef, np.polyfit(d.x, d.y, 1)[::-1])
    assert lf.lm("y ~ . - g", data, subset="!is.na(g)").nobs == 12
    with pytest.raises(ValueError, match="gg"):
        lf.lm("y ~ . - gg", data)


@pytest.mark.parametrize("right", ["x - k", "-k + x", "(x - k):h", "x - log(k)", "x + h - x:h", "x - k + k"])
def test_a_minus_that_removes_nothing_is_refused(d, right):
    with pytest.raises(ValueError, match="does nothing"):
        lf.lm(f"y ~ {right}", d)
    with pytest.raises(ValueError, match="does nothing"):
        lf.lm("y ~ x", d).update(f"y ~ {right}")


def test_a_term_that_is_gone_may_be_removed_again(d):
    assert lf.lm("log(y) ~ . - y", d[["y", "x"]]).terms == ["x"]
    model = lf.lm("y ~ x + log(x) + factor(k)", d)
    assert model.update(". ~ . - h").terms == model.terms
    assert model.update(". ~ . - x").terms == ["log(x)", "factor(k)"]
    with pytest.raises(ValueError, match=r"no term k to remove; the model has factor\(k\)"):
        model.update(". ~ . - k")


def test_rows_to_leave_out_from_other_libraries(d):
    data = pl.from_pandas(d[["y", "x"]])
    model, expected = lf.lm("y ~ x", data), lf.lm("y ~ x", d[d.x <= 7]).coef
    for rows in (data["x"] > 7, pa.array(d.x > 7), pa.array(np.flatnonzero(d.x > 7))):
        assert_allclose(model.without(rows).coef, expected)
    fewer = lf.lm("y ~ x", data, subset="x > 2")
    assert_allclose(fewer.without(data["x"] > 7).coef, lf.lm("y ~ x", d[d.x.between(2, 7)]).coef)
    with pytest.raises(ValueError, match="rows is an expression"):
        model.without(pl.col("x") > 7)


READERS = {
    "check_unchanged": lambda model: model.check_unchanged(),
    "model_matrix": lambda model: model.model_matrix(),
    "update": lambda model: model.update(". ~ . + z"),
    "refit": lambda model: model.refit(model.design),
    "pickle": pickle.dumps,
    "bptest": lf.bptest,
    "add1": lambda model: lf.add1(model, "~ . + z"),
    "table": lambda model: lf.regsubsets(model).table,
    "cv_subsets": lf.cv_subsets,
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_whatever_reads_the_rows_again_sees_a_change(read):
    x, y, z = rng.normal(size=(3, 600_000))
    model = lf.lm("y ~ x", pa.table({"x": x, "y": y, "z": z}))
    x[0] = 99
    with pytest.raises(ValueError, match="has changed"):
        read(model)


@pytest.mark.parametrize("read", [lambda found: found.table, lambda found: found.model(1), pickle.dumps])
def test_a_search_sees_a_change(read):
    x, y = rng.normal(size=(2, 600_000))
    found = lf.regsubsets("y ~ x", pa.table({"x": x, "y": y}))
    y[0] = 99
    with pytest.raises(ValueError, match="have changed"):
        read(found)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + offset(z)"])
def test_the_response_and_offset_outlast_a_change(formula):
    x, y, z = rng.normal(size=(3, 600_000))
    model = lf.lm(formula, pa.table({"x": x, "y": y, "z": z}))
    response, fitted = model.response, model.fitted
    y[0] = z[0] = 99
    assert model.response.equals(response)
    assert model.fitted.equals(fitted)
