"""A pickle holds plain data, opens without PyArrow, and gives labels and cells back with their types."""

import dataclasses
import datetime as dt
import enum
import io
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from types import MappingProxyType
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

import leapfit as lf
from leapfit._stored import kinds
from leapfit.formula.values import Categorical, Numbers
from leapfit.model import storage
from stored.kinds import KINDS, numbers

DATA = pd.DataFrame({"y": [1, 4, 2, 8, 5, 7.0], "x": [1, 2, 3, 4, 5, 7.0]})
DAYS = pd.date_range("2024-03-29", periods=6)
OSLO = DAYS.tz_localize("Europe/Oslo") + pd.Timedelta(1, "ns")
DECIMALS = [Decimal(k) / 10 for k in range(6)]
UUIDS = [UUID(int=k) for k in range(6)]
MONTHS = pd.period_range("1500-01", periods=6, freq="M")


def arrow(values, arrow_type=None):
    return pd.Index(pd.arrays.ArrowExtensionArray(pa.array(values, arrow_type)))


def objects(values):
    return pd.Index(list(values), dtype=object, tupleize_cols=False)


LABELS = {
    "range": pd.RangeIndex(1, 13, 2, name=("row", 1)),
    "small integers": pd.Index(range(6), dtype="uint8"),
    "text": pd.Index([*"abcde", None], name="letter"),
    "text as objects": objects("abcdef"),
    "nullable text": pd.Index([*"abcde", None], dtype="string"),
    "nullable integers": pd.Index([2**60 + k for k in range(5)] + [None], dtype="Int64"),
    "nullable floats": pd.Index([0.1, 2, 3, 4, 5, None], dtype="Float32"),
    "nullable flags": pd.Index([True, False, None] * 2, dtype="boolean"),
    "decimals": pd.Index(DECIMALS),
    "fractions": pd.Index([Fraction(k, 7) for k in range(6)]),
    "uuids": pd.Index(UUIDS),
    "dates": pd.Index(DAYS.date),
    "times of day": pd.Index([dt.time(k) for k in range(6)]),
    "days": DAYS,
    "seconds": pd.DatetimeIndex([*DAYS[:5], None]).as_unit("s"),
    "zone": OSLO,
    "offset": pd.date_range("2020-01-01T00:00+05:30", periods=6),
    "durations": pd.timedelta_range(0, periods=6, freq="90min"),
    "periods": MONTHS,
    "fiscal quarters": pd.period_range("2020", periods=6, freq="Q-MAR"),
    "intervals": pd.IntervalIndex.from_arrays(OSLO, OSLO + pd.Timedelta("1h"), "both"),
    "bins": pd.CategoricalIndex(pd.cut([1, 2, 5, 6, 9, 20], [0, 3, 6, 10, 12])),
    "categories": pd.CategoricalIndex(DECIMALS, DECIMALS[::-1], ordered=True),
    "pandas' scalars": objects([OSLO[0], MONTHS[0], pd.Interval(0, 1), pd.Timedelta(1), pd.NA, pd.NaT]),
    "tuples": objects(zip(UUIDS, DAYS, strict=True)),
    "levels": pd.MultiIndex.from_arrays([MONTHS, DECIMALS, arrow(DAYS), [*"aabbc", None]], names=[*"abc", 0]),
    "arrow times": arrow(DAYS, pa.timestamp("us")),
    "arrow zone": arrow(OSLO),
    "arrow dates": arrow([*DAYS.date[:5], None]),
    "arrow times of day": arrow([dt.time(k) for k in range(6)]),
    "arrow durations": arrow(DAYS - DAYS[0]),
    "arrow decimals": arrow(DECIMALS),
    "arrow integers": arrow([2**60 + k for k in range(5)] + [None]),
    "arrow floats": arrow(range(6), pa.float32()),
    "arrow text": arrow([*"abcde", None]),
    "arrow bytes": arrow([key.bytes for key in UUIDS], pa.binary(16)),
    "arrow dictionary": arrow(list("abc") * 2, pa.dictionary(pa.int32(), pa.string())),
}
if pd.__version__ >= "3":  # pandas 2.2 fails on the zones of a recent dateutil
    LABELS["dateutil zone"] = DAYS.tz_localize("dateutil/Asia/Tokyo")
if hasattr(pa, "uuid"):
    LABELS["arrow uuids"] = arrow([key.bytes for key in UUIDS], pa.uuid())
each_index = pytest.mark.parametrize("index", LABELS.values(), ids=LABELS)


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        package = module.partition(".")[0]
        assert package in {*sys.stdlib_module_names, "numpy", "dateutil"} or module == "leapfit._stored"
        return super().find_class(module, name)


def reloaded(result):
    return PlainUnpickler(io.BytesIO(pickle.dumps(result))).load()


@pytest.mark.parametrize("name", KINDS)
def test_every_result_is_stored_as_plain_data(name):
    result = KINDS[name][0]()
    loaded = reloaded(result)
    assert (type(loaded), str(loaded)) == (type(result), str(result))
    assert numbers(name, loaded) == pytest.approx(numbers(name, result), rel=1e-12, nan_ok=True)


@pytest.mark.parametrize("name", [name for name, kind in kinds.KINDS.items() if kind.keys or kind.frames])
def test_the_keys_of_a_kind_leave_out_no_field(name):
    kind = kinds.KINDS[name]
    fields = dataclasses.fields(getattr(import_module(kind.module), kind.name))
    assert {*kind.keys, *kind.frames} == {field.name for field in fields}


def test_the_keys_of_a_value_leave_out_no_field():
    assert Numbers.__slots__ == storage._NUMBERS_KEYS
    assert Categorical.__slots__ == (*storage._FACTOR_KEYS, "objects")  # a user's objects are not plain data


@each_index
def test_row_labels_keep_their_type(index):
    model = lf.lm("y ~ x", DATA.set_axis(index))
    for got in (
        reloaded(model).residuals.index,
        reloaded(model.influence_measures()).table.index,
        reloaded(lf.regsubsets(model)).model(1).fitted.index,
    ):
        assert_index_equal(got, index, exact=True)
        assert list(map(type, got)) == list(map(type, index))
    assert getattr(reloaded(model).residuals.index, "freq", None) == getattr(index, "freq", None)


@each_index
def test_cells_and_column_names_keep_their_type(index):
    frame = pd.DataFrame({"label": index.to_flat_index().to_series(index=DATA.index), "x": DATA.x})
    for table in (frame, frame[:0], frame[[]], DATA.T.set_axis(index, axis=1)):
        assert_frame_equal(reloaded(lf.as_table(table)).table, table)


@pytest.mark.parametrize("name", ["zone", "periods", "intervals", "decimals", "tuples", "text"])
def test_group_keys_keep_their_type(name):
    by = LABELS[name][[0, 0, 0, 1, 1, 1]]
    fits = lf.ols_by(DATA.x, DATA.y, by)
    loaded = reloaded(fits)
    assert [(type(key), key) for key in loaded.keys] == [(type(key), key) for key in fits.keys]
    assert loaded.predict(DATA.x, by) == pytest.approx(fits.fitted)


Season = enum.Enum("Season", "spring summer autumn")


def test_labels_of_the_users_own_class_pickle_themselves():
    model = lf.lm("y ~ x", DATA.set_axis([*Season] * 2))
    assert list(pickle.loads(pickle.dumps(model)).fitted.index) == [*Season] * 2


def test_labels_of_rows_that_were_not_given_are_not_stored():
    index = pd.MultiIndex.from_arrays([[*"abcde", "confidential"], range(6)])
    assert b"confidential" not in pickle.dumps(lf.lm("y ~ x", DATA.set_axis(index)[:5]))


@pytest.mark.parametrize(
    "term", ["t", "I(t - min(t))", "factor(month)", "band", "cut(x, quantile(x), include.lowest = TRUE)"]
)
def test_a_model_of_times_and_bins_is_stored_as_plain_data(term):
    data = DATA.assign(t=OSLO, month=MONTHS[[0, 1] * 3], band=pd.cut(DATA.x, 2))
    model = lf.lm(f"y ~ {term}", data, contrasts=MappingProxyType({}), weights=data.x)
    assert list(reloaded(model).predict(data)) == pytest.approx(list(model.fitted))


def test_everything_opens_without_pyarrow(tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ImportError")  # found first from the working directory
    results = [make() for make, _ in KINDS.values()]
    models = {name: lf.lm("y ~ x", DATA.set_axis(index)) for name, index in LABELS.items()}
    code = """
import pickle, sys
results, models = pickle.load(sys.stdin.buffer)
assert "pyarrow" not in sys.modules
assert all(str(result) for result in results)
assert all(str(model.influence_measures()) for model in models.values())
sys.stdout.buffer.write(pickle.dumps({name: list(model.fitted.index) for name, model in models.items()}))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps((results, models)), capture_output=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr.decode()
    for name, labels in pickle.loads(done.stdout).items():
        present = [label for label in LABELS[name] if pd.isna(label) is not True]
        if name != "levels":  # whose missing value is inside a tuple
            assert [label for label in labels if pd.isna(label) is not True] == present
