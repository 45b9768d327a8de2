"""Rows and columns are matched by position, so labels in another order must be refused."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import leapfit as lf
from arrays.cases import assert_close

rng = np.random.default_rng(0)
X, y, by = rng.normal(size=(30, 3)), rng.normal(size=30), np.arange(30) % 2
SWAPPED = [1, 0, 2]

COLUMNS = {
    "names": list("abc"),
    "positions": range(3),
    "positions in another order": [2, 1, 0],
    "two levels": pd.MultiIndex.from_tuples([("a", "mean"), ("a", "sd"), ("b", "")]),
}
USES = {
    "fit": lambda frame, new: lf.ols(frame, y).predict(new),
    "loaded fit": lambda frame, new: pickle.loads(pickle.dumps(lf.ols(frame, y))).predict(new),
    "solution": lambda frame, new: lf.RunningQR(3).add(frame, y).solve().predict(new),
    "groups": lambda frame, new: lf.ols_by(frame, y, by).predict(new, pd.Series([1])),
    "search": lambda frame, new: lf.best_subsets(frame, y).predict(new),
    "model of a search": lambda frame, new: lf.best_subsets(frame, y).solution(2).predict(new),
    "model of a cross-validation": lambda frame, new: lf.cv_subsets(frame, y, 3).model(3).predict(new),
    "add": lambda frame, new: lf.RunningQR(3).add(frame, y).add(new, [1.0]).solve().coef,
}


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_row_or_frame_in_another_order_is_refused(use, columns):
    frame = pd.DataFrame(X, columns=columns)
    expected = use(X, X[0])
    for new in (frame.iloc[0], frame[:1], X[0]):
        assert_close(use(frame, new), expected)
    for new in (frame.iloc[0, SWAPPED], frame.iloc[:1, SWAPPED]):
        with pytest.raises(ValueError, match=r"column 0 of X is .*, but it was"):
            use(frame, new)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_other_frames_in_another_order_are_refused(use, convert):
    with pytest.raises(ValueError, match="column 0 of X is 'b', but it was 'a'"):
        use(convert(dict(zip("abc", X.T, strict=True))), convert({"b": [1.0], "a": [2.0], "c": [3.0]}))


def test_default_labels_are_positions_unless_the_fit_had_them_in_another_order():
    assert_close(
        lf.ols(pd.DataFrame(X, columns=list("abc")), y).predict(pd.Series(X[0])), lf.ols(X, y).fitted[:1]
    )
    with pytest.raises(ValueError, match="column 0 of X is '0', but it was '2'"):
        lf.ols(pd.DataFrame(X, columns=[2, 1, 0]), y).predict(pd.DataFrame(X))


def test_a_stream_learns_its_names_from_a_row():
    row = pd.Series(X[0], list("abc"))
    qr = pickle.loads(pickle.dumps(lf.RunningQR(3).add(row, 1.0)))
    with pytest.raises(ValueError, match="column 0 of X is 'b'"):
        qr.add(row.iloc[SWAPPED], 1.0)
    assert qr.nobs == 1


def test_responses_in_another_order_are_refused():
    Y = pd.DataFrame({"u": y, "v": -y})
    qr = pickle.loads(pickle.dumps(lf.RunningQR(3).add(X, Y)))
    for rows, responses in [(X, Y[["v", "u"]]), (X[0], Y.iloc[0, ::-1])]:
        with pytest.raises(ValueError, match="column 0 of y is 'v', but it was 'u'"):
            qr.add(rows, responses)
    with pytest.raises(ValueError, match="column 0 of other's y is 'v'"):
        qr.merge(lf.RunningQR(3).add(X, Y[["v", "u"]]))
    assert qr.add(X[0], Y.iloc[0]).nobs == 31


def test_keys_with_their_columns_in_another_order_are_refused():
    keys = pd.DataFrame({"shop": by, "shift": np.arange(30) // 15})
    fits = pickle.loads(pickle.dumps(lf.ols_by(X, y, keys)))
    assert_close(fits.predict(X, keys), fits.fitted)
    with pytest.raises(ValueError, match="column 0 of by is 'shift'"):
        fits.predict(X, keys[["shift", "shop"]])


def test_weights_of_new_rows_in_another_order_are_refused():
    frame, weights = pd.DataFrame(X), pd.Series(np.arange(1.0, 31))
    with pytest.raises(ValueError, match="X and weights have different row labels"):
        lf.ols(frame, y).predict(frame, interval="prediction", weights=weights[::-1])


@pytest.mark.parametrize(
    ("argument", "values"), [("force_in", [True, False, False]), ("column_groups", [0, 1, 1])]
)
def test_values_by_column_in_another_order_are_refused(argument, values):
    frame, given = pd.DataFrame(X, columns=list("abc")), pd.Series(values, list("abc"))
    assert_close(
        lf.best_subsets(frame, y, **{argument: given}).rss, lf.best_subsets(X, y, **{argument: values}).rss
    )
    with pytest.raises(ValueError, match=f"column 0 of {argument} is 'b'"):
        lf.best_subsets(frame, y, **{argument: given.iloc[SWAPPED]})


@pytest.mark.parametrize("columns", [COLUMNS["names"], COLUMNS["two levels"]])
def test_a_column_is_forced_in_by_its_name(columns):
    frame, name = pd.DataFrame(X, columns=columns), columns[1]
    assert lf.best_subsets(frame, y, force_in=[name]).which[0].tolist() == [False, True, False]
    assert_close(lf.cv_subsets(frame, y, force_in=[name]).error, lf.cv_subsets(X, y, force_in=[1]).error)


@pytest.mark.parametrize("index", [pd.RangeIndex(30), pd.date_range("2024", periods=30)])
def test_values_for_the_fitted_rows_need_their_labels(index):
    frame = pd.DataFrame(X, index)
    mask, weights = frame[0] > 1, np.exp(frame[1])
    fit = lf.ols(frame, y)
    assert_close(fit.without(mask).coef, lf.ols(X[~mask], y[~mask]).coef)
    assert_close(fit.without(pd.Series([4, 2], [1, 0])).coef, fit.without([2, 4]).coef)
    band = fit.predict(interval="prediction", weights=weights)
    assert_close(band, fit.predict(X, interval="prediction", weights=weights.to_numpy()))
    for derived, rows in [(fit, slice(None)), (fit.response(0), slice(None)), (fit.without(mask), ~mask)]:
        assert derived.without((frame[1] > 1)[rows]).nobs < derived.nobs
        with pytest.raises(ValueError, match="rows and the fitted rows have different row labels"):
            derived.without(mask[rows][::-1])
        with pytest.raises(ValueError, match="weights and the fitted rows have different row labels"):
            derived.predict(interval="prediction", weights=weights[rows][::-1])


def test_row_numbers_in_another_order_are_refused_by_a_fit_without_labels():
    with pytest.raises(ValueError, match="different row labels"):
        lf.ols(X, y).without(pd.Series(y > 1)[::-1])
