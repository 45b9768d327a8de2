"""Example data sets.

============  ==================================================================================
allbacks      Maindonald and Braun; from R's DAAG
anscombe      Anscombe (1973); from R's datasets
cats          Fisher (1947); from R's MASS
diabetes64    Efron, Hastie, Johnstone and Tibshirani (2004): 10 measurements, their squares and
              their products; from R's lars
mtcars        Motor Trend 1974, by Henderson and Velleman (1981); from R's datasets
seatpos       University of Michigan HuMoSim laboratory; from R's faraway
children,     small teaching tables
collinear,
lots
============  ==================================================================================
"""

from __future__ import annotations

from pathlib import Path

import pandas as pd

__all__ = ["load"]

_FOLDER = Path(__file__).parent


def load(name: str) -> pd.DataFrame:
    """Return an example data set. The module's docstring lists them, with their sources."""
    names = sorted(path.stem for path in _FOLDER.glob("*.csv"))
    if name not in names:
        raise ValueError(f"name must be one of {', '.join(names)}, not {name!r}")
    return pd.read_csv(_FOLDER / f"{name}.csv")
