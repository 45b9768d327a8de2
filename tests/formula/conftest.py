import datetime

import pandas as pd
import pytest


@pytest.fixture
def d():
    """The frame on which R 4.5 gave the values in these tests."""
    frame = pd.DataFrame(
        {
            "x": [2.1, 4.7, 1.3, 6.2, 3.8, 7.9, 5.4, 8.6, 2.9, 6.8, 4.1, 9.3, 1.8, 7.2, 3.3, 5.9],
            "y": [7.9, 8.2, 6.8, 11.9, 8.0, 14.1, 10.6, 14.8, 6.1, 13.2, 9.5, 13.0, 8.4, 12.3, 8.7, 9.0],
            "k": [1, 3, 2, 5, 4, 1, 2, 6, 3, 5, 1, 4, 6, 2, 3, 5],
            "g": ["a", "b", "c", None] * 4,
            "h": ["u"] * 6 + ["v"] * 10,
            "start": [datetime.date(2022, 3, 1) + datetime.timedelta(7 * i) for i in range(16)],
        }
    )
    midnight = pd.to_datetime(frame.start)
    return frame.assign(
        wait=pd.to_timedelta(10 * frame.k, unit="D"),
        end=midnight + pd.to_timedelta(frame.k, unit="D"),
        t=(midnight + pd.to_timedelta(frame.k, unit="h")).dt.tz_localize("Asia/Tokyo"),
    )
