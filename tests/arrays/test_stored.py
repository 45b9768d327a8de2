"""Pickles, fresh and stored. A file in stored/ is never written again: every release must open it."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import leapfit as lf
from arrays.cases import BY_ROW, WITHOUT_ROWS, assert_close, assert_same_bits, assert_same_fit
from leapfit import _stored

STORED = Path(__file__).parent / "stored"

# Whole numbers, which are the same everywhere.
ROW = np.arange(24)
X = np.column_stack([ROW * 7 % 11, ROW**2 % 13, 2 * (ROW * 7 % 11)]).astype(float)
y, w = ROW**3 % 17 + ROW, ROW % 4

OBJECTS = {
    "fit": lambda: lf.ols(X, y, weights=w),
    "fit_of_frame": lambda: lf.ols(pd.DataFrame(X, columns=list("abc")), y, intercept=False),
    "fit_of_responses": lambda: lf.ols(X, np.column_stack([y, w])),
    "solution": lambda: lf.ols(X, y).factor.solve([2, 0]),
    "running_qr": lambda: lf.RunningQR(3).add(np.tile(X, (30, 1)), np.tile(y, 30)).add(X[:9], y[:9], w[:9]),
    "rolling": lambda: lf.rolling_ols(X, y, 8, vcov=True),
    "groups": lambda: lf.ols_by(X[:, :2], y, np.array(["b", "a"])[ROW % 2], vcov=True),
}


def assert_alike(got, expected):
    assert type(got) is type(expected)
    if isinstance(got, lf.RunningQR):
        got, expected = (qr.add(X, -y).solve() for qr in (got, expected))
    assert_same_fit(got, expected)
    assert_close(got.vcov(), expected.vcov())
    if isinstance(got, lf.GroupFits):
        assert list(got.keys) == ["a", "b"]
        assert_close(got.residuals, expected.residuals)
        assert_close(got.predict([1, 2], ["b"]), expected.predict([1, 2], ["b"]))
    if isinstance(got, lf.Solution):
        new = X[:, [2, 0]] if len(got.aliased) - got.intercept == 2 else X
        assert_close(got.predict(new, se_fit=True), expected.predict(new, se_fit=True))
    if isinstance(got, lf.Fit):
        assert_close(got.residuals, expected.residuals)
        assert_close(got.response(0).dfbetas(), expected.response(0).dfbetas())


@pytest.mark.parametrize("name", OBJECTS)
def test_format_1_still_opens(name):
    assert_alike(pickle.loads((STORED / f"{name}.1.pickle").read_bytes()), OBJECTS[name]())


@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_names_no_class_of_ours(name):
    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            assert module.startswith("numpy") or (module, name) == ("leapfit._stored", "load")
            return super().find_class(module, name)

    assert_alike(Unpickler(io.BytesIO(pickle.dumps(OBJECTS[name]()))).load(), OBJECTS[name]())


def test_a_pickle_of_a_fit_that_borrows_x_has_its_own():
    own = X.copy()
    loaded = pickle.loads(pickle.dumps(lf.ols(own, y, copy=False)))
    own[...] = 0
    assert_same_bits(loaded, lf.ols(X, y), [*WITHOUT_ROWS, *BY_ROW])


@pytest.mark.parametrize("name", OBJECTS)
def test_arrays_may_come_back_unaligned_and_read_only(name):
    """They do from a Dask worker. A build with sanitizers stops at an unaligned read."""
    buffers = []
    data = pickle.dumps(OBJECTS[name](), protocol=5, buffer_callback=buffers.append)
    moved = [memoryview(b"." + buffer.raw())[1:] for buffer in buffers]
    assert_alike(pickle.loads(data, buffers=moved), OBJECTS[name]())


def test_a_later_format_is_refused():
    load, (kind, version, state) = lf.RunningQR(2).__reduce__()
    with pytest.raises(ValueError, match=f"stored in format {version + 1}.*upgrade leapfit"):
        load(kind, version + 1, state)


if __name__ == "__main__":  # stores the current format, if it is new
    for name, make in OBJECTS.items():
        if not (path := STORED / f"{name}.{_stored.FORMAT_VERSION}.pickle").exists():
            path.write_bytes(pickle.dumps(make(), protocol=4))
