"""Whatever a release stored still opens, prints and gives the same numbers."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

from stored.kinds import numbers, path

# Format 1 left these to the pickling of pandas 3, which an earlier pandas cannot read.
WITH_PANDAS_INTERNALS = {"correlations", "description", "influence", "outliers", "table"}
FORMAT_1 = pickle.loads(path(1).read_bytes())


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_opens_whole(name):
    if name in WITH_PANDAS_INTERNALS:
        pytest.importorskip("pandas", minversion="3")
    data, expected = FORMAT_1[name]
    result = pickle.loads(data)
    for loaded in (result, pickle.loads(pickle.dumps(result))):
        assert str(loaded)
    assert numbers(name, loaded) == pytest.approx(expected, rel=1e-9, nan_ok=True)
    assert numbers(name, result) == pytest.approx(expected, rel=1e-9, nan_ok=True)


# The row labels of the models in format1_labels.pickle: one for each way in which that format held an index.
FORMAT_1_LABELS = {
    "range": pd.RangeIndex(1, 13, 2, name="row"),
    "numbers": pd.Index([0.5, 3, 1, 9, 2, 7]),
    "text": pd.Index(list("abcdef"), name="letter"),
    "mixed": pd.Index([0, 1, 2, 3, (4, "a"), "last"]),
    "zone": pd.date_range("2020", periods=6, tz="Europe/Oslo"),
    "offset": pd.date_range("2020-01-01T00:00+05:30", periods=6),
    "periods": pd.period_range("2020", periods=6, freq="M"),
    "intervals": pd.interval_range(0, 6, closed="left"),
    "categories": pd.CategoricalIndex(list("ab") * 3, ["b", "a"], ordered=True),
    "levels": pd.MultiIndex.from_product([list("ab"), range(3)], names=["letter", None]),
}


@pytest.mark.parametrize("name", FORMAT_1_LABELS)
def test_format_1_row_labels_are_migrated(name):
    expected = FORMAT_1_LABELS[name]
    stored = pickle.loads(Path(__file__).with_name("format1_labels.pickle").read_bytes())
    model, search, model_of_columns = pickle.loads(stored[name])
    for loaded in (model, search.model(1), model_of_columns):
        index = loaded.residuals.index
        assert (type(index), index.names, list(index)) == (type(expected), expected.names, list(expected))
        assert getattr(index, "tz", None) is None or index[0].utcoffset() == expected[0].utcoffset()
