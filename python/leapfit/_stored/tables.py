"""pandas' frames, indexes and scalars as plain data, and back with the same types.

pandas' own pickles name its private classes, and need PyArrow to open if they were made with it.
pandas is imported on use, since the array layer pickles without it.
"""

from __future__ import annotations

import datetime
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import numpy as np

from leapfit._stored.kinds import State

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

_COMMON_TYPES = frozenset({str, int, float, bool, type(None)})


def frame_state(frame: pd.DataFrame) -> State:
    return {
        "index": index_state(frame.index),
        "columns": index_state(frame.columns),
        "values": [_vector_state(column) for _, column in frame.items()],
    }


def frame_from_state(state: State) -> pd.DataFrame:
    import pandas as pd

    index = index_from_state(state["index"])
    frame = pd.DataFrame(dict(enumerate(map(_vector_from_state, state["values"]))), pd.RangeIndex(len(index)))
    frame.index, frame.columns = index, index_from_state(state["columns"])
    return frame


def index_state(index: pd.Index[Any]) -> State:
    import pandas as pd

    names = {"names": list(map(_scalar_state, index.names))}
    if isinstance(index, pd.MultiIndex):
        used = index.remove_unused_levels()  # the others are labels of rows that are not being stored
        return names | {"levels": list(map(index_state, used.levels)), "codes": list(used.codes)}
    if isinstance(index, pd.RangeIndex):
        return names | {"range": (index.start, index.stop, index.step)}
    return names | {"values": _vector_state(index), "frequency": _frequency(index)}


def index_from_state(state: State) -> pd.Index[Any]:
    import pandas as pd

    names = list(map(_scalar_from_state, state["names"]))
    if "levels" in state:
        levels: list[Any] = list(map(index_from_state, state["levels"]))
        return pd.MultiIndex(levels, state["codes"], names=names)
    if "range" in state:
        start, stop, step = state["range"]
        return pd.RangeIndex(start, stop, step, name=names[0])
    values = _vector_from_state(state["values"])
    index: Any = pd.Index(values, dtype=values.dtype, name=names[0])
    if state["frequency"]:
        with suppress(ValueError):  # pandas renames frequencies, and the labels are whole without one
            index.freq = state["frequency"]
    return index  # type: ignore[no-any-return]


def _frequency(index: pd.Index[Any]) -> str | None:
    """The name of the step between times. A step with its own holidays has none."""
    import pandas as pd

    if not isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) or index.freq is None:
        return None
    with suppress(ValueError):
        if pd.tseries.frequencies.to_offset(index.freq.freqstr) == index.freq:
            return index.freq.freqstr
    return None


def array_state(array: NDArray[Any]) -> State:
    """A 1-D array, which may hold pandas' scalars."""
    if array.dtype == object:
        return {"type": "objects", "values": list(map(_scalar_state, array))}
    return {"type": "array", "values": array}


def array_from_state(state: State) -> NDArray[Any]:
    if state["type"] == "objects":
        return np.fromiter(map(_scalar_from_state, state["values"]), object, len(state["values"]))
    return np.asarray(state["values"])


def _vector_state(vector: Any) -> State:
    """The values of a Series or of an index of one level."""
    import pandas as pd

    array = vector.array
    match dtype := vector.dtype:
        case pd.CategoricalDtype():
            categories = index_state(array.categories)
            return {
                "type": "categorical",
                "codes": array.codes,
                "categories": categories,
                "ordered": array.ordered,
            }
        case pd.DatetimeTZDtype():
            return {"type": "zoned", "utc": array.tz_convert(None).to_numpy(), "zone": zone_state(dtype.tz)}
        case pd.PeriodDtype():
            return {"type": "periods", "ordinals": array.asi8, "dtype": str(dtype)}
        case pd.IntervalDtype():
            left, right = _vector_state(array.left), _vector_state(array.right)
            return {"type": "intervals", "left": left, "right": right, "closed": array.closed}
        case pd.ArrowDtype():
            return _arrow_state(array.__arrow_array__())
        case _ if isinstance(dtype, pd.StringDtype) or isinstance(
            array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray
        ):
            values = array.to_numpy(object, na_value=None).tolist()
            return {"type": "nullable", "values": values, "dtype": dtype.name}
    return array_state(np.asarray(vector))


def _vector_from_state(state: State) -> pd.Series[Any]:
    import pandas as pd

    values: Any
    match state["type"]:
        case "categorical":
            categories = index_from_state(state["categories"])
            values = pd.Categorical.from_codes(state["codes"], categories, state["ordered"])
        case "zoned":
            values = pd.DatetimeIndex(state["utc"]).tz_localize("UTC").tz_convert(state["zone"])
        case "periods":
            values = pd.arrays.PeriodArray(state["ordinals"], dtype=state["dtype"])
        case "intervals":
            left, right = _vector_from_state(state["left"]), _vector_from_state(state["right"])
            values = pd.IntervalIndex.from_arrays(left, right, state["closed"])
        case "arrow":
            return _arrow_from_state(state)
        case "nullable":
            return pd.Series(state["values"], dtype=state["dtype"])
        case _:
            values = array_from_state(state)
    return pd.Series(values, dtype=values.dtype, copy=True)


def _arrow_state(array: Any) -> State:
    """The values in pandas' own types, and their Arrow type as a schema in Arrow's stable format."""
    import pyarrow as pa

    schema = pa.schema([("", array.type)]).serialize().to_pybytes()
    if isinstance(array.type, pa.BaseExtensionType):  # such as UUID
        values = array_state(np.fromiter(array.to_pylist(), object, len(array)))
    else:
        values = _vector_state(array.to_pandas(integer_object_nulls=True))
    return {"type": "arrow", "values": values, "schema": schema}


def _arrow_from_state(state: State) -> pd.Series[Any]:
    import pandas as pd

    values = _vector_from_state(state["values"])
    try:
        import pyarrow as pa
    except ImportError:
        return values
    arrow_type = pa.ipc.read_schema(pa.py_buffer(state["schema"])).field(0).type
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, arrow_type)))


def zone_state(zone: datetime.tzinfo | None) -> str | datetime.tzinfo | None:
    """A time zone's name if it has one, which spares a dependence on pytz."""
    name: str | None = zone.key if isinstance(zone, ZoneInfo) else getattr(zone, "zone", None)
    if name is None and zone is not None and (offset := zone.utcoffset(None)) is not None:
        return datetime.timezone(offset)
    return name or zone


def _scalar_state(value: Any) -> Any:
    """A label or a cell. One of pandas' becomes a dict with its type, and other values pickle themselves."""
    if type(value) in _COMMON_TYPES:
        return value
    import pandas as pd

    if value is pd.NA or value is pd.NaT:
        return {"type": "NA" if value is pd.NA else "NaT"}
    match value:
        case pd.Timestamp():
            return {"type": "timestamp", "utc": value.to_datetime64(), "zone": zone_state(value.tz)}
        case pd.Timedelta():
            return {"type": "timedelta", "value": value.to_timedelta64()}
        case pd.Period():
            return {"type": "period", "ordinal": value.ordinal, "frequency": value.freqstr}
        case pd.Interval():
            return {
                "type": "interval",
                "ends": _scalar_state((value.left, value.right)),
                "closed": value.closed,
            }
        case tuple():
            return tuple(map(_scalar_state, value))
        case dict():
            return {"type": "dict", "value": value}
    return value


def _scalar_from_state(state: Any) -> Any:
    if isinstance(state, tuple):
        return tuple(map(_scalar_from_state, state))
    if not isinstance(state, dict):
        return state
    import pandas as pd

    match state["type"]:
        case "NA":
            return pd.NA
        case "NaT":
            return pd.NaT
        case "timestamp":
            moment: Any = pd.Timestamp(state["utc"])
            return moment if state["zone"] is None else moment.tz_localize("UTC").tz_convert(state["zone"])
        case "timedelta":
            return pd.Timedelta(state["value"])
        case "period":
            return pd.Period(ordinal=state["ordinal"], freq=state["frequency"])
        case "interval":
            left, right = _scalar_from_state(state["ends"])
            return pd.Interval(left, right, state["closed"])
    return state["value"]
