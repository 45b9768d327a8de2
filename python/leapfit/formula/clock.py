"""Between counts of seconds, NumPy's times, text, and the clocks of time zones."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SECONDS_PER_DAY = 86_400

# A zone's name, or the zone itself if it has none. None is for times that belong to no zone.
Zone = str | datetime.tzinfo | None

_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")
_UNAMBIGUOUS_DATE = re.compile(r"\s*\d{4}(\D|\d{4}|$)|(?=.*\b[A-Za-z]{3}).*\b\d{4}\b")  # 2022-4-5, 5 Apr 2022


def seconds_of(times: NDArray[Any]) -> NDArray[np.float64]:
    """The seconds in each timedelta64, or from 1970 to each datetime64."""
    return np.asarray((times - _EPOCH if times.dtype.kind == "M" else times) / _SECOND)


def durations(seconds: NDArray[np.float64]) -> NDArray[Any]:
    """Seconds as timedelta64, to the microsecond, which is what a double holds of a time in this era."""
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def moments(seconds: NDArray[np.float64]) -> NDArray[Any]:
    return np.asarray(_EPOCH + durations(seconds))


def in_zone(seconds: NDArray[np.float64], zone: Zone) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(moments(seconds), tz="UTC").tz_convert(zone)


def to_clock(seconds: NDArray[np.float64], zone: Zone) -> NDArray[np.float64]:
    """What the clocks of a zone show at these instants."""
    return seconds if zone is None else seconds_of(in_zone(seconds, zone).tz_localize(None).to_numpy())


def from_clock(seconds: NDArray[np.float64], zone: Zone, *, earliest: bool = False) -> NDArray[np.float64]:
    """The instants at which the clocks of a zone show these times.

    A time that they skip or show twice gives NaN, or with `earliest` the first instant that is not before it.
    """
    if zone is None:
        return seconds
    shown = pd.DatetimeIndex(moments(seconds))
    if earliest:
        found = shown.tz_localize(zone, ambiguous=np.ones(len(shown), bool), nonexistent="shift_forward")
    else:
        found = shown.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    return seconds_of(found.tz_convert(None).to_numpy())


def clock_labels(seconds: NDArray[np.float64], zone: Zone) -> list[str]:
    """Instants as R writes them, on the zone's clocks. A time that those show twice also has its offset."""
    shown = to_clock(seconds, zone)
    labels = [str(moment).removesuffix(" 00:00:00") for moment in moments(shown).tolist()]
    for i in np.flatnonzero(np.isnan(from_clock(shown, zone))):
        labels[i] = str(in_zone(seconds[[i]], zone)[0])
    return labels


def parse_moment(text: str) -> pd.Timestamp:
    """A date or time in quotes. One like 04/05/2022 is refused, since countries read it differently."""
    problem = ValueError(f"{text[:40]!r} is not a date with the year first, such as '2022-04-05'")
    if not _UNAMBIGUOUS_DATE.match(text):
        raise problem
    try:
        return pd.Timestamp(text)
    except ValueError:
        raise problem from None


def parse_instants(texts: Sequence[str], zone: Zone) -> NDArray[np.float64]:
    """Times in quotes as seconds, on the clocks of `zone` unless they state an offset."""
    parsed = list(map(parse_moment, texts))
    has_offset = np.array([moment.tz is not None for moment in parsed], bool)
    if zone is None and has_offset.any():
        raise ValueError(
            f"{texts[int(has_offset.argmax())]!r} has a time zone, and the other times have none"
        )
    stated = np.array([moment.timestamp() for moment in parsed], np.float64)
    is_whole_day = np.array([":" not in text for text in texts], bool)
    local = np.where(is_whole_day, from_clock(stated, zone, earliest=True), from_clock(stated, zone))
    seconds = np.where(has_offset, stated, local)
    if (unclear := np.isnan(seconds)).any():
        raise ValueError(
            f"the clocks of {zone} skip {texts[int(unclear.argmax())]!r} or show it twice; add its "
            "offset from UTC, as in '+01:00'"
        )
    return seconds


def parse_duration(text: str) -> float:
    """The seconds in a text such as '3 days'."""
    problem = ValueError(f"{text[:40]!r} is not a duration with its unit, such as '3 days' or '90 min'")
    if not re.search(r"\d\s*[A-Za-z:]", text):
        raise problem
    try:
        return pd.Timedelta(text).total_seconds()
    except ValueError:
        raise problem from None
