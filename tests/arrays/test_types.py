"""The types in which other libraries hold numbers give the answers of clean data, or a message."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import assert_close
from leapfit.sklearn import BestSubsetRegressor, BestSubsetSelector

rng = np.random.default_rng(0)
X, y = rng.normal(size=(40, 3)), rng.normal(size=40)
COUNTS = rng.integers(1, 5, size=40)
FLAGS = rng.random(size=(40, 2)) < 0.5
ODD_FLAGS = (FLAGS * rng.integers(1, 256, size=(40, 2))).astype(np.uint8).view(bool)

CALLS = {
    "ols": lambda X, y: lf.ols(X, y).coef,
    "influence": lambda X, y: pickle.loads(pickle.dumps(lf.ols(X, y, copy=False))).hatvalues(),
    "predict": lambda X, y: lf.ols(X, y).predict(X, se_fit=True),
    "lstsq": lambda X, y: lf.lstsq(X, y).coef,
    "add": lambda X, y: lf.RunningQR(2).add(X, y).solve().coef,
    "rolling_ols": lambda X, y: lf.rolling_ols(X, y, 30).coef,
    "ols_by": lambda X, y: lf.ols_by(X, y, np.arange(40) % 2).coef,
    "best_subsets": lambda X, y: lf.best_subsets(X, y).predict(X),
    "cv_subsets": lambda X, y: lf.cv_subsets(X, y).error,
    "regressor": lambda X, y: BestSubsetRegressor(2).fit(X, y).predict(X),
    "selector": lambda X, y: np.asarray(BestSubsetSelector(1).fit(X, y).transform(X), float),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_any_byte_but_zero_is_true(call):
    for flags in (ODD_FLAGS, pd.DataFrame(ODD_FLAGS)):
        assert_close(call(flags, y), call(FLAGS.astype(float), y))
    assert_close(call(X[:, :2], ODD_FLAGS[:, 0]), call(X[:, :2], FLAGS[:, 0].astype(float)))


def test_any_byte_but_zero_is_true_in_keys_weights_and_masks():
    odd, clean = ODD_FLAGS[:, 0], FLAGS[:, 0]
    assert_close(lf.ols_by(X, y, odd).coef, lf.ols_by(X, y, clean).coef)
    assert_close(lf.ols(X, y, weights=odd).coef, lf.ols(X[clean], y[clean]).coef)
    assert_close(lf.ols(X, y).without(odd).coef, lf.ols(X[~clean], y[~clean]).coef)


@each_call
def test_half_precision_is_read_exactly(call):
    half, response = X[:, :2].astype(np.float16), y.astype(np.float16)
    assert_close(call(half, response), call(half.astype(float), response.astype(float)))


def test_every_finite_half_is_read_exactly():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    assert_array_equal(lf.ols([1], [1], intercept=False).predict(values), values)


CONTAINERS = {
    "numpy": lambda table: table.to_numpy(),
    "big-endian": lambda table: table.to_numpy().astype(table.a.dtype.newbyteorder()),
    "pandas": lambda table: table,
    "pandas on arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.table,
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_sum_in_low_precision_is_aliased(dtype, convert):
    table = pd.DataFrame(X.astype(dtype), columns=list("abc")).assign(d=lambda t: t.a + t.b)
    narrow, mixed = convert(table), convert(table.assign(c=X[:, 2]))
    for x in (narrow,) if isinstance(narrow, np.ndarray) else (narrow, mixed):
        assert lf.ols(x, y).aliased.tolist() == [False] * 4 + [True]
        assert lf.RunningQR(4).add(x, y).solve().rank == lf.lstsq(x, y).rank + 1 == 4
        assert lf.rolling_ols(x, y, 20).rank[-1] == 4
        assert lf.best_subsets(x, y).size.max() == 3
        with pytest.raises(ValueError, match="in no subset of that size does each feature"):
            BestSubsetRegressor(4).fit(x, y)


def test_a_narrow_column_does_not_loosen_the_rule_for_the_others():
    table = pd.DataFrame({"a": X[:, 0].astype(np.float16), "b": X[:, 1], "c": X[:, 1] + 1e-6 * X[:, 2]})
    assert lf.ols(table, y).rank == 4
    assert BestSubsetRegressor(3).fit(table, y).support_.all()


WITH_NULL = pa.array([1, None, *COUNTS[2:]], pa.int64())
NULLS = {
    "array": WITH_NULL,
    "chunks": pa.chunked_array([WITH_NULL[:9], WITH_NULL[9:]]),
    "dictionary": pa.chunked_array([WITH_NULL.dictionary_encode()]),
    "table of a dictionary": pa.table({"k": WITH_NULL.dictionary_encode()}),
    "pandas": pd.Series(pd.arrays.ArrowExtensionArray(WITH_NULL)),
    "pandas dictionary": pd.Series(pd.arrays.ArrowExtensionArray(WITH_NULL.dictionary_encode())),
    "pandas frame of a dictionary": pd.DataFrame(
        {"k": pd.arrays.ArrowExtensionArray(WITH_NULL.dictionary_encode())}
    ),
    "polars": pl.Series(WITH_NULL).cast(pl.Int128),
}


@pytest.mark.parametrize("values", NULLS.values(), ids=NULLS)
def test_a_null_among_integers_is_refused(values):
    for call in (
        lambda: lf.ols(values, y),
        lambda: lf.ols(X, values),
        lambda: lf.ols(X, y, weights=values),
        lambda: lf.ols(COUNTS, y).predict(values),
        lambda: lf.ols_by(X, y, values),
    ):
        with pytest.raises(ValueError, match="at row 1"):
            call()


@each_call
@pytest.mark.parametrize("name", [None, "id", "__null_dask_index__"])
def test_the_index_of_an_arrow_table_is_no_column(call, name):
    frame = pd.DataFrame(X[:, :2], pd.Index(rng.permutation(40), name=name), ["a", "b"])
    assert_close(call(pa.table(frame), y), call(X[:, :2], y))


def test_an_index_is_no_response_and_no_polars_column():
    frame = pd.DataFrame({"a": X[:, 0], "y": y}, rng.permutation(40))
    table = pa.table(frame)
    assert_close(lf.ols(X, table.drop_columns("a")).coef, lf.ols(X, y[:, None]).coef)
    assert_close(lf.ols(pl.from_arrow(table).drop("y"), y).coef, lf.ols(X[:, 0], y).coef)


def test_a_named_index_in_a_selection_is_ambiguous():
    table = pa.table(pd.DataFrame({"a": X[:, 0], "y": y}, pd.Index(COUNTS, name="t"))).select(["a", "t"])
    with pytest.raises(ValueError, match="column 't' of X was a pandas index"):
        lf.ols(table, y)
    assert_close(lf.ols(table.replace_schema_metadata(), y).coef, lf.ols(np.c_[X[:, 0], COUNTS], y).coef)


@each_call
def test_integers_of_128_bits(call):
    frame = pl.DataFrame({"a": X[:, 0], "k": pl.Series(COUNTS, dtype=pl.Int128)})
    response = pl.Series(COUNTS[::-1], dtype=pl.Int128)
    assert_close(call(frame, response), call(np.c_[X[:, 0], COUNTS], COUNTS[::-1]))


def test_keys_of_128_bits_keep_every_digit():
    keys = pl.Series([2**100 + k for k in COUNTS.tolist()], dtype=pl.Int128)
    for by in (keys, keys.to_frame()):
        fits = lf.ols_by(X[:, 0], y, by)
        assert fits.keys.tolist() == [2**100 + k for k in range(1, 5)]
        assert_close(fits.predict(X[:, 0], by), lf.ols_by(X[:, 0], y, COUNTS).fitted)


@each_call
def test_polars_expressions_and_lazy_frames_are_refused_by_argument(call):
    with pytest.raises(ValueError, match="X is a Polars LazyFrame"):
        call(pl.LazyFrame(X[:, :2]), y)
    with pytest.raises(ValueError, match="y is a Polars expression"):
        call(pl.DataFrame(X[:, :2]), pl.col("y"))


def test_polars_expressions_as_other_arguments():
    fit, k = lf.ols(X, y), pl.col("k")
    for name, call in [
        ("weights", lambda: lf.ols(X, y, weights=k)),
        ("weights", lambda: lf.RunningQR(3).add(X, y, k)),
        ("weights", lambda: fit.predict(X, interval="prediction", weights=k)),
        ("by", lambda: lf.ols_by(X, y, k)),
        ("rows", lambda: fit.without(k > 1)),
    ]:
        with pytest.raises(ValueError, match=f"{name} is a Polars expression"):
            call()


@each_call
def test_columns_with_two_levels_of_names(call):
    frame = pd.DataFrame(X[:, :2], columns=pd.MultiIndex.from_tuples([("a", "mean"), ("a", "sd")]))
    assert_close(call(frame, y), call(X[:, :2], y))
