"""Dates, datetimes and durations keep their kind and zone. `test_against_r` has their arithmetic."""

import datetime
import pickle
from pathlib import Path

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

HOLDERS = {
    "pandas": lambda d: d,
    "objects": lambda d: d.astype({"t": object, "wait": object, "end": object}),
    "arrow dtypes": lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.Table.from_pandas,
    "polars": pl.from_pandas,
    "lists": lambda d: d.to_dict("list"),
    "fixed offset": lambda d: d.assign(t=d.t.dt.tz_convert(datetime.timezone(datetime.timedelta(hours=9)))),
    "dateutil": lambda d: d.assign(t=d.t.dt.tz_convert(dateutil.tz.gettz("Asia/Tokyo"))),
}


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("holder", HOLDERS)
def test_kind_and_zone_are_read_from_every_frame(d, holder):
    if holder == "dateutil" and pd.__version__.startswith("2."):
        pytest.skip("tz_localize of pandas 2.2 can fail on a zone of dateutil")
    formula = "y ~ I(t >= '2022-04-05') + I(start + wait) + as.numeric(end - start, units = 'days')"
    model = lf.lm(formula, HOLDERS[holder](d))
    days = 19052 + 7 * d.index + 10 * d.k
    assert_allclose(model.model_matrix(), np.c_[np.ones(16), d.index >= 5, days, d.k])
    assert_allclose(reloaded(model).predict(d.assign(t=d.t.dt.tz_convert("America/Lima"))), model.fitted)


def test_labels_show_the_clocks_of_the_zone(d):
    d["t"] = pd.DatetimeIndex(["2022-03-01", "2022-03-01 07:30"] * 8, tz="Asia/Tokyo")
    model = lf.lm("y ~ 0 + factor(t)", d)
    assert list(model.coef.index) == ["factor(t)2022-03-01", "factor(t)2022-03-01 07:30:00"]
    assert_allclose(reloaded(model).predict(d.assign(t=d.t.dt.tz_convert("UTC"))), model.fitted)
    assert list(lf.describe_by(d, "y", "t").table.index) == ["2022-03-01", "2022-03-01 07:30:00"]
    assert lf.lm("y ~ 0 + t", d.astype({"t": "category"})).coef.index[0] == "t2022-03-01"


def test_an_hour_that_the_clocks_repeat_is_two_levels_and_cannot_be_quoted(d):
    d["t"] = pd.DatetimeIndex(["2022-10-30 00:30", "2022-10-30 01:30"] * 8, tz="UTC").tz_convert(
        "Europe/Oslo"
    )
    assert lf.lm("y ~ factor(t)", d).coef.index[1] == "factor(t)2022-10-30 02:30:00+01:00"
    assert lf.lm("y ~ x", d, subset="t == '2022-10-30 02:30+01:00'").nobs == 8
    with pytest.raises(ValueError, match="show it twice"):
        lf.lm("y ~ x", d, subset="t == '2022-10-30 02:30'")


def test_own_functions_get_times(d):
    seen = {}

    def note(values, name):
        seen.setdefault(name, values)
        return np.ones(len(values))

    lf.lm(
        "y ~ f(start, 'date') + f(end, 'naive') + f(t, 'zoned') + f(wait, 'wait')", d, functions={"f": note}
    )
    assert seen["date"].tolist() == d.start.tolist()
    assert list(seen["naive"]) == d.end.tolist()
    assert seen["zoned"].hour.tolist() == d.k.tolist()
    assert list(seen["wait"]) == d.wait.tolist()


def test_own_functions_may_return_times_and_constants_may_be_times(d):
    functions = {"later": lambda t, by: t + by, "day": datetime.timedelta(1), "cutoff": d.t[5]}
    assert lf.lm("y ~ x", d, subset="later(t, day) > cutoff", functions=functions).nobs == 11


@pytest.mark.parametrize(
    ("term", "problem"),
    [
        ("I(wait > 30)", "has no unit"),
        ("I(end - start > 3)", "has no unit"),
        ("pmin(wait, 30)", "has no unit"),
        ("cut(wait, c(0, 30, 60))", "has no unit"),
        ("I(wait > '30')", "not a duration with its unit"),
        ("I(start > 2022-04-05)", "put a date in quotes"),
        ("I(start > '04/05/2022')", "year first"),
        ("I(start > 'today')", "year first"),
        ("I(start > wait)", "with a duration"),
        ("I(wait - start)", "only be added"),
        ("I(t - end)", "time zone Asia/Tokyo"),
        ("I(end > '2022-04-05T00:00Z')", "has a time zone"),
        ("as.Date('04/05/2022')", "give its format"),
        ("I(start > as.Date(20220405))", "goes in quotes"),
        ("as.Date(t, tz = 'Mars/Olympus')", "not a time zone"),
        ("as.numeric(x, units = 'days')", "for a duration"),
    ],
)
def test_what_has_no_one_meaning_is_refused(d, term, problem):
    with pytest.raises(ValueError, match=problem):
        lf.lm(f"y ~ {term}", d)


def test_an_offset_in_another_unit_is_refused(d):
    with pytest.raises(ValueError, match=r"offset\(start\) counts days and end seconds"):
        lf.lm("end ~ x + offset(start)", d)


@pytest.mark.parametrize(
    ("column", "new", "problem"),
    [
        ("wait", [3.0], "numbers, but the model was fitted with durations"),
        ("x", [pd.Timedelta("3D")], "durations, but the model was fitted with numbers"),
        ("start", [pd.Timedelta("3D")], "durations, but the model was fitted with dates"),
        ("t", [pd.Timestamp("2022-03-01")], "in no zone"),
        ("end", [pd.Timestamp("2022-03-01", tz="UTC")], "in no zone"),
    ],
)
def test_predict_refuses_another_kind(d, column, new, problem):
    with pytest.raises(ValueError, match=f"'{column}'.*{problem}"):
        reloaded(lf.lm(f"y ~ {column}", d)).predict({column: new})


def test_equal_intervals_of_dates_are_named_by_their_first_day(d):
    model = lf.lm("y ~ 0 + cut(start, 3)", d)
    assert [name[-10:] for name in model.coef.index] == ["2022-03-01", "2022-04-05", "2022-05-10"]
    assert_allclose(model.coef, [d.y[:5].mean(), d.y[5:10].mean(), d.y[10:].mean()])


@pytest.mark.parametrize("paired", [False, True])
def test_a_t_test_does_not_mix_units_or_zones(d, paired):
    with pytest.raises(ValueError, match="x counts days and y seconds"):
        lf.t_test(d.start, d.end, paired=paired)
    with pytest.raises(ValueError, match="x has a time zone"):
        lf.t_test(d.t, d.end, paired=paired)


def test_a_date_stands_for_its_local_midnight(d):
    midnight, date = [pd.Timestamp("2022-04-05", tz="Asia/Tokyo")], [datetime.date(2022, 4, 5)]
    for column in "t", "start":
        model = lf.lm(f"y ~ {column}", d)
        assert_allclose(model.predict({column: midnight}), model.predict({column: date}), rtol=1e-12)


def test_times_with_and_without_a_zone_in_one_column_are_refused(d):
    with pytest.raises(ValueError, match=r"'t'.*others have none"):
        lf.lm("y ~ t", {"y": d.y, "t": [*d.t[:8], *d.end[8:]]})


def test_a_figure_predicts_over_zoned_times_and_durations(d):
    from leapfit.plot.variables import Surface, Variable

    model = lf.lm("y ~ t + wait", d)
    time = Variable(model, "t")
    assert_allclose(Surface(model, [time], None)(time.values), model.predict(d.assign(wait=d.wait.mean())))
    assert time.text(time.values[0]) == "2022-03-01 01:00:00"


def test_models_of_format_1_predict_as_they_did(d):
    """The file maps formulas to a model of release 0.1.0 on `d`, pickled, and its predictions for `d`."""
    stored = pickle.loads(Path(__file__).with_name("models_format_1.pickle").read_bytes())
    functions = {"weekday": lambda days: (days + 3) % 7, "centre": lambda x: x - x.mean()}
    for formula, (data, expected) in stored.items():
        for model in pickle.loads(data), reloaded(pickle.loads(data)):
            if "centre" in formula:
                with pytest.raises(ValueError, match="depends on the other rows"):
                    model.predict(d[:1], functions=functions)
            else:
                assert_allclose(model.predict(d, functions=functions), expected, err_msg=formula)


def with_shifts(d, zone):
    """Instants nine hours apart, so that one's label in Tokyo is the next one's in UTC."""
    times = pd.Timestamp("2022-03-01", tz="UTC") + pd.to_timedelta(9 * (d.k % 3), unit="h")
    return d[["y", "x"]].assign(shift=times.dt.tz_convert(zone).astype("category"))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "UTC", "America/Lima"])
def test_a_categorical_of_times_predicts_by_the_instant(d, zone):
    """The file has release 0.1.0's model of y ~ x + shift on `with_shifts(d, "Asia/Tokyo")`."""
    old = pickle.loads(Path(__file__).with_name("zoned_levels_format_1.pickle").read_bytes())
    model, new = lf.lm("y ~ x + shift", with_shifts(d, "Asia/Tokyo")), with_shifts(d, zone)
    expected = lf.lm("y ~ x + factor(k %% 3)", d).fitted
    plain = new.astype({"shift": new["shift"].cat.categories.dtype})
    # Old PyArrow drops the zone when it converts a categorical, so the column is encoded afterwards.
    encoded = pa.table({"x": plain["x"], "shift": pa.array(plain["shift"]).dictionary_encode()})
    for fitted in (old, reloaded(old), model, reloaded(model)):
        for rows in (new, plain, encoded):
            assert_allclose(fitted.predict(rows), expected)
