"""Less usual columns give the model of the plain ones, or a refusal that names the cause."""

import datetime
import enum
import pickle
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

Size = enum.Enum("Size", ["large", "small"])
PAIRS = [
    (pd.Period("2022Q4"), pd.Period("2023Q1")),
    (pd.Interval(2, 10), pd.Interval(10, 20)),
    (datetime.time(9), datetime.time(10, 30)),
    (uuid.UUID(int=1), uuid.UUID(int=2)),
    ((2, "b"), (10, "a")),
    (Size.large, Size.small),
]


@pytest.mark.parametrize(("low", "high"), PAIRS, ids=[type(pair[0]).__name__ for pair in PAIRS])
def test_any_hashable_value_is_a_level(d, low, high):
    d["v"] = pd.Series([high] * 6 + [low] * 9 + [None], dtype=object)
    model = lf.lm("y ~ factor(v)", d)
    assert model.coef.index[1] == f"factor(v){high}"
    assert_allclose(model.coef, [d.y[6:15].mean(), d.y[:6].mean() - d.y[6:15].mean()])
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(d.iloc[0]), d.y[:6].mean())


@pytest.mark.parametrize(("low", "high"), PAIRS, ids=[type(pair[0]).__name__ for pair in PAIRS])
def test_own_functions_get_the_objects_themselves(d, low, high):
    d["v"] = pd.Series([high] * 6 + [low] * 10, dtype=object)
    functions = {"is_high": lambda values: [value == high for value in values]}
    model = lf.lm("y ~ is_high(v)", d, functions=functions)
    loaded = pickle.loads(pickle.dumps(model))
    assert_allclose(loaded.predict(d[:1], functions=functions), d.y[:6].mean())
    with pytest.raises(ValueError, match="only their labels are known"):
        loaded.update(functions=functions)


def test_categories_of_intervals_and_periods_in_an_arrow_table(d):
    d = d.assign(band=pd.cut(d.x, [2, 5, 10]), quarter=d.end.dt.to_period("Q").astype("category"))
    quarters = pa.DictionaryArray.from_arrays(d.quarter.cat.codes, pa.array(d.quarter.cat.categories))
    table = pa.Table.from_pandas(d[["y", "band"]]).append_column("quarter", quarters)
    for data in table, pa.concat_tables([table[:5], table[5:]]), table.to_batches()[0]:
        pd.testing.assert_series_equal(
            lf.lm("y ~ band + quarter", data).coef, lf.lm("y ~ band + quarter", d).coef
        )


def test_as_numeric_does_not_rank_a_categorical_of_numbers(d):
    d["v"] = pd.Categorical(10 * d.k)
    with pytest.raises(ValueError, match=r"as\.numeric\(as\.character\(v\)\)"):
        lf.lm("y ~ as.numeric(v)", d)
    assert_allclose(lf.lm("y ~ as.numeric(as.character(v))", d).coef, lf.lm("y ~ I(10 * k)", d).coef)
    assert_allclose(lf.lm("y ~ as.numeric(as.factor(v))", d).coef, lf.lm("y ~ k", d).coef)


def test_periods_are_not_taken_for_a_trend(d):
    d["month"] = pd.period_range("2022-01", periods=16, freq="M")
    for term in "month", "as.numeric(month)", "log(month)":
        with pytest.raises(ValueError, match="of type Period"):
            lf.lm(f"y ~ {term}", d)


@pytest.mark.parametrize("column", ["x", "end", "wait"])
def test_one_row_with_a_binned_value(d, column):
    model = lf.lm("y ~ band", d := d.assign(band=pd.cut(d[column], 3)))
    for row in d.iloc[1], d.iloc[1].to_dict(), [d.iloc[1].to_dict()]:
        assert_allclose(model.predict(row), model.fitted[1])


@pytest.mark.parametrize("column", ["wait", "t", "start"])
def test_one_row_with_a_category_of_times(d, column):
    model = lf.lm(f"y ~ {column}", d := d.astype({column: "category"}))
    assert_allclose(model.predict(d.iloc[1]), model.fitted[1])


def test_a_missing_level_is_not_the_text_na(d):
    d["g"] = d.g.replace("c", "NA")
    model = lf.lm("y ~ 0 + addNA(g)", d)
    assert_allclose(model.coef[["addNA(g)NA", "addNA(g)<NA>"]], [d.y[2::4].mean(), d.y[3::4].mean()])


def test_any_nonzero_byte_is_true(d):
    flag = ((d.k > 3).to_numpy() * np.uint8(255)).view(bool)
    for column in flag, pd.arrays.BooleanArray(flag, np.zeros(16, bool)):
        found = lf.lm("y ~ as.numeric(flag)", {"y": d.y, "flag": column})
        assert_allclose(found.coef, lf.lm("y ~ I(k > 3)", d).coef)


def test_low_precision_is_labelled_compared_and_cut_as_it_is_written(d):
    for dtype in np.float16, np.float32:
        d["v"] = np.array([0.1, 0.3] * 8, dtype)
        assert lf.lm("y ~ factor(v)", d).coef.index[1] == "factor(v)0.3"
        assert lf.lm("y ~ x", d, subset="v == 0.3").nobs == 8
        assert lf.lm("y ~ cut(v, c(0, 0.1, 0.3))", d).nobs == 16


@pytest.mark.parametrize("holder", [pd.DataFrame, pa.table, pl.DataFrame])
def test_a_half_precision_sum_is_aliased(holder):
    y, a, b, c = np.random.default_rng(0).normal(size=(4, 40)).astype(np.float16)
    if holder is pl.DataFrame and not hasattr(pl, "Float16"):
        pytest.skip("this Polars has no float16")
    data = holder({"y": y, "a": a, "b": b, "total": a + b, "c": c.astype(float)})
    for right in "a + b + total", "a + b + I(2 * total)", "(a + b + total):c":
        assert lf.lm(f"y ~ {right}", data).aliased.tolist() == [False, False, False, True]


def test_arrow_integers_with_a_null_stay_integers(d):
    table = pa.table({"y": d.y, "v": [None, *[7, 100_000, 7] * 5], "id": [None, *[2**60, 2**60 + 1, 5] * 5]})
    for data in table, pl.from_arrow(table).cast({"v": pl.Int128}):
        assert lf.lm("y ~ factor(v)", data).coef.index[1] == "factor(v)100000"
        with pytest.raises(ValueError, match="cannot be told apart"):
            lf.lm("y ~ factor(id)", data)


def test_a_stored_index_is_no_predictor_unless_it_is_named(d):
    unnamed = pa.Table.from_pandas(d[["y", "x"]].query("x > 2"))
    named = pa.Table.from_pandas(d[["y", "k", "x"]].set_index("k"))
    for data in unnamed, unnamed.to_batches()[0], pl.from_arrow(unnamed), named:
        assert lf.lm("y ~ .", data).terms == ["x"]
        assert lf.cor_matrix(data).r.shape == (2, 2)
    assert_allclose(lf.lm("y ~ . + k", named).coef, lf.lm("y ~ x + k", d).coef)


def test_columns_with_two_levels_of_names(d):
    frame = d[["y", "x", "k"]].set_axis(
        pd.MultiIndex.from_tuples([("y", ""), ("x", ""), ("k", "sum")]), axis=1
    )
    assert_allclose(lf.lm("y ~ .", frame).coef, lf.lm("y ~ x + k", d).coef)
    assert_allclose(lf.lm("y ~ x", frame).predict(frame.iloc[0]), lf.lm("y ~ x", d).fitted[0])
    with pytest.raises(ValueError, match=r"'k'.*MultiIndex"):
        lf.lm("y ~ k", frame)


@pytest.mark.parametrize(
    "column",
    [
        ["2.5", "1.5", "7"] + ["NA"] * 13,
        ["1", "2"] * 4 + ["NA", ""] * 4,
        [f"{j}.5" for j in range(7)] + ["<LOD"] * 9,
        ["n/a"] + ["1", "2", "3"] * 5,
        ["oops"] + [f"{j}.5" for j in range(7)] * 2 + ["1.5"],
        [f"${j},000" for j in range(1, 9)] + ["NA"] * 8,
    ],
)
def test_numbers_held_as_text_are_refused_whatever_rows_are_fitted(d, column):
    d["v"] = column
    for data, subset in (d, None), (d.assign(y=d.y[1:]), None), (d, d.index > 0):
        with pytest.raises(ValueError, match=r"v is .*held as text"):
            lf.lm("y ~ v", data, subset=subset)


@pytest.mark.parametrize("holder", [pl.from_pandas, pa.Table.from_pandas, lambda d: d.to_dict("list")])
def test_a_fits_own_series_suits_a_frame_without_an_index_that_lost_rows(d, holder):
    d.loc[[2, 7], "x"] = np.nan
    data = holder(d[["x", "y"]])
    first = lf.lm("y ~ x", data)
    for argument, given in (
        ("weights", first.fitted**-2),
        ("offset", first.residuals),
        ("subset", first.residuals < 1),
    ):
        for series in given, given[::-1]:
            expected = lf.lm("y ~ x", d, **{argument: given}).coef
            assert_allclose(lf.lm("y ~ x", data, **{argument: series}).coef, expected)
            assert_allclose(first.update(**{argument: series}).coef, expected)
    with pytest.raises(ValueError, match=r"weights.*index does not match"):
        lf.lm("y ~ 1", data, weights=first.fitted)


def test_a_reordered_series_is_not_matched_by_position(d):
    with pytest.raises(ValueError, match=r"weights.*another order"):
        lf.lm("y ~ x", pl.from_pandas(d), weights=d.k.sort_values())
    shuffled = dd.from_pandas(d[["k"]], 3).shuffle("k").k
    assert_allclose(lf.lm("y ~ x", d, weights=shuffled).coef, lf.lm("y ~ x", d, weights="k").coef)
