"""Each refusal names the argument and the place, and a fit never answers from rows that have changed."""

import copy
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import leapfit as lf
from arrays.cases import BY_ROW, assert_same_bits, make_case

X, y, w, _ = make_case(0, 10, 3, "positive")
FIT = lf.ols(X, y)

CALLS = {
    "ols": lf.ols,
    "rolling_ols": lambda X, y, **options: lf.rolling_ols(X, y, 6, **options),
    "ols_by": lambda X, y, **options: lf.ols_by(X, y, np.arange(10) % 2, **options),
    "lstsq": lf.lstsq,
    "add": lambda X, y, weights=None, **options: lf.RunningQR(3, **options).add(X, y, weights),
}


def put(array, index, value, dtype=None):
    changed = np.array(array, dtype=dtype)
    changed[index] = value
    return changed


def refuses(message):
    return pytest.raises(ValueError, match=re.escape(message))


REFUSALS = [
    ({"X": put(X, (4, 2), np.nan)}, "X has a value that is not finite (nan) at row 4, column 2"),
    ({"X": put(X, (9, 0), -np.inf)}, "X has a value that is not finite (-inf) at row 9, column 0"),
    (
        {"X": pd.DataFrame(put(X, (4, 2), np.nan))},
        "X has a value that is not finite (nan) at row 4, column 2",
    ),
    ({"y": put(y, 0, np.inf)}, "y has a value that is not finite (inf) at row 0"),
    ({"y": put(X, (3, 1), np.nan)}, "y has a value that is not finite (nan) at row 3, column 1"),
    ({"y": put(y, 5, np.nan), "weights": put(w, 5, 0)}, "y has a value that is not finite (nan) at row 5"),
    ({"weights": put(w, 7, np.nan)}, "weights has a value that is not finite (nan) at row 7"),
    ({"weights": put(w, 7, np.inf)}, "weights has a value that is not finite (inf) at row 7"),
    ({"weights": put(w, [2, 3], -1)}, "weights has a negative value (-1.0) at row 2"),
    ({"weights": w[:9]}, "weights must have one entry for each of the 10 rows, not shape (9,)"),
    ({"X": put(X, (1, 1), 2j, complex)}, "X has a complex number (2j) at row 1, column 1"),
    ({"y": put(y, 2, None, object)}, "y has something that is not a real number (None) at row 2"),
    ({"y": put(y, 2, "1.5", object)}, "y has something that is not a real number ('1.5') at row 2"),
    ({"y": put(y, 2, 10**400, object)}, "y has a number too large for a float"),
    ({"y": y.astype("U3")}, "y must hold real numbers, not <U3"),
    ({"y": np.arange(10).astype("M8[D]")}, "y must hold real numbers, not datetime64[D]"),
    ({"X": pd.DataFrame(X).astype({1: str})}, "column 1 of X has something that is not a real number"),
    ({"y": np.ma.masked_array(y, np.arange(10) == 6)}, "y has a masked value at row 6"),
    ({"X": sparse.csr_array(X)}, "X is a sparse matrix: pass X.toarray()"),
    ({"X": [[1, 2, 3], [4]]}, "X must have rows of equal length"),
    ({"X": X[None, None]}, "X must have 1 or 2 dimensions, not shape (1, 1, 10, 3)"),
    ({"X": X[:0]}, "X has no rows"),
    ({"y": y[:9]}, "X has 10 rows but y has 9"),
    ({"y": y[:, None, None]}, "y must have shape (n,) or (n, responses), not (10, 1, 1)"),
    ({"y": X[:, :0]}, "y must have shape (n,) or (n, responses), not (10, 0)"),
    ({"X": pd.DataFrame(X), "y": pd.Series(y)[::-1]}, "X and y have different row labels"),
    ({"y": np.resize([1.7e308, -1.7e308, 0], 10)}, "too large: a column's length exceeds 1e308"),
    ({"X": 1e308 + X * 1e300}, "too large"),
    ({"tol": -1}, "tol must be a number from 0 up to 1, not -1"),
    ({"tol": np.nan}, "tol must be a number from 0 up to 1, not nan"),
    ({"intercept": "no"}, "intercept must be True or False, not 'no'"),
    ({"intercept": np.ones(2)}, "intercept must be True or False"),
    ({"threads": 0}, "threads must be a whole number from 1 to 1024, not 0"),
    ({"threads": 1.5}, "threads must be a whole number from 1 to 1024, not 1.5"),
]


@pytest.mark.parametrize(("changes", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_every_way_to_fit_refuses_bad_data(changes, message):
    for name, call in CALLS.items():
        if name != "lstsq" or not {"weights", "intercept"} & set(changes):
            with refuses(message):
                call(**{"X": X, "y": y} | changes)


@pytest.mark.parametrize(("n", "p"), [(2, 9), (100_000, 6), (1200, 100)])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_found_on_every_path(n, p, bad):
    X, y = make_case(0, n, p)[:2]
    for row in (0, n // 2, n - 1):
        with refuses(f"at row {row}, column {p - 1}"):
            lf.ols(put(X, (row, p - 1), bad), y, threads=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lf.ols(X, y, weights=0 * w), "weights are all zero"),
        (lambda: lf.ols(X[:, :0], y, intercept=False), "X has no columns"),
        (lambda: lf.ols(X, y, copy="yes"), "copy must be True or False, not 'yes'"),
        (lambda: FIT.confint(95), "level must be a number between 0 and 1, not 95"),
        (lambda: FIT.vcov("HC4"), """"HC2" or "HC3", not 'HC4'"""),
        (lambda: FIT.predict(X[:, :2]), "X must have the fit's 3 columns, not 2"),
        (
            lambda: FIT.predict(put(X, (1, 2), np.nan)),
            "X has a value that is not finite (nan) at row 1, column 2",
        ),
        (lambda: FIT.predict([1, np.inf, 3]), "X has a value that is not finite (inf) at row 0, column 1"),
        (lambda: FIT.predict(X, interval="both"), """or "prediction", not 'both'"""),
        (lambda: FIT.predict(X, interval="prediction", weights=-w), "weights has a negative value"),
        (lambda: FIT.without([10]), "rows has position 10, but positions run from 0 to 9"),
        (lambda: FIT.without([1.5]), "rows must be whole-number positions or a boolean mask"),
        (lambda: FIT.without([True]), "rows as a boolean mask must have length 10"),
        (lambda: FIT.without(range(10)), "rows names every row"),
        (lambda: FIT.factor.solve([3]), "columns must lie from 0 to 2, not [3]"),
        (lambda: FIT.factor.merge(lf.ols(X[:, 0], y).factor), "factors must have the same columns"),
        (lambda: lf.ols(y, X).rstudent(), "y has 3 responses, and this is for one: call it on .response(j)"),
        (lambda: lf.ols(y, X).response(3), "j must be a whole number from 0 to 2, not 3"),
    ],
)
def test_other_refusals(call, message):
    with refuses(message):
        call()


def test_a_small_fit_does_not_see_later_changes():
    case = make_case(0, 10, 3, "positive")
    fit = case.fit()
    for array in case[:3]:
        array[...] = 1
    assert_same_bits(fit, lf.ols(X, y, weights=w), BY_ROW)


CHANGES = {
    "last bit": lambda a: a.__setitem__((299, 2), np.nextafter(a[299, 2], 0) * (1 - 1e-15)),
    "swapped rows": lambda a: a.__setitem__([3, 4], a[[4, 3]]),
    "swapped blocks": lambda a: a.__setitem__(slice(512), np.roll(a[:512], 256, axis=0)),
    "swapped columns": lambda a: a.__setitem__(Ellipsis, a[:, [1, 0, 2]]),
    "negated": lambda a: np.negative(a, out=a),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_borrowed_x_that_has_changed_is_refused(change):
    case = make_case(0, 600, 3, intercept=False)
    fit, before = case.fit(copy=False), case.fit()
    twin = copy.copy(fit)
    CHANGES[change](case.X)
    assert_same_bits(fit, before, ["coef", "residuals", "fitted", "vcov", "predict"])
    calls = [getattr(fit, name) for name in BY_ROW] + [
        twin.hatvalues,
        lambda: fit.press,
        lambda: fit.vcov("HC0"),
        lambda: fit.without([0]),
        lambda: fit.predict(se_fit=True),
        lambda: pickle.dumps(fit),
    ]
    for call in calls:
        with refuses("X has changed since it was fitted"):
            call()


def test_a_large_x_is_borrowed_unless_a_copy_is_asked_for():
    case = make_case(0, 110_000, 10)
    borrowed, copied = case.fit(), case.fit(copy=True)
    hat = borrowed.hatvalues()
    case.X[77_777, 3] += 1e-9
    np.testing.assert_array_equal(copied.hatvalues(), hat)
    with refuses("X has changed"):
        borrowed.dfbeta()


def test_reshaping_a_borrowed_x_in_place_changes_nothing():
    own = X.copy()
    fit = lf.ols(own, y, copy=False)
    own.resize((3, 10), refcheck=False)
    assert_same_bits(fit, FIT, BY_ROW)


def test_results_cannot_be_changed_under_later_ones():
    fit = lf.ols(X, y)
    for name in ("coef", "std_err", "residuals", "fitted"):
        with refuses("read-only"):
            getattr(fit, name)[0] = 0
    for name in [*BY_ROW, "predict", "vcov"]:
        getattr(fit, name)()[...] = 0
    assert_same_bits(fit, FIT, [*BY_ROW, "predict", "vcov"])


def test_new_rows_with_their_columns_in_another_order_are_refused():
    frame, by = pd.DataFrame(X, columns=list("abc")), np.zeros(10)
    predictors = [
        lf.ols(frame, y).without([0]).predict,
        pickle.loads(pickle.dumps(lf.ols(frame, y))).predict,
        lf.RunningQR(3).add(frame, y).solve().predict,
        lambda new: lf.ols_by(frame, y, by).predict(new, by),
    ]
    for predict in predictors:
        np.testing.assert_array_equal(predict(frame), predict(pd.DataFrame(X)))
        with refuses("column 1 of X is 'c', but it was 'b' in the fitted rows"):
            predict(frame[["a", "c", "b"]])
