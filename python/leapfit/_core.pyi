from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leapfit.arrays.columns import Columns

_Floats: TypeAlias = NDArray[np.float64]
_Positions: TypeAlias = NDArray[np.intp]
_Design: TypeAlias = NDArray[Any] | Columns
_Tolerance: TypeAlias = float | _Floats
_Factor: TypeAlias = tuple[_Floats, _Floats, int, bool, int, float]
_Solution: TypeAlias = tuple[
    _Positions, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats
]

LEVEL: str
LEVELS: tuple[str, ...]
DEFAULT_TOLERANCE: float

class BadValue(ValueError): ...

def fit(
    x: _Design,
    y: NDArray[Any],
    weights: _Floats | None,
    intercept: bool,
    tolerance: _Tolerance,
    take_fingerprint: bool,
    threads: int,
    /,
) -> tuple[_Factor, _Solution, _Floats, _Floats, int]: ...
def factorize(
    x: _Design, y: NDArray[Any], weights: _Floats | None, intercept: bool, threads: int, /
) -> _Factor: ...
def merge(first: _Factor, second: _Factor, /) -> _Factor: ...
def solve(factor: _Factor, columns: _Positions, tolerance: _Tolerance, /) -> _Solution: ...
def predict(x: _Design, intercept: bool, shift: _Floats, coef: _Floats, threads: int, /) -> _Floats: ...
def fingerprint(x: _Design, intercept: bool, shift: _Floats, threads: int, /) -> int: ...
def unit_variances(
    x: _Design, intercept: bool, shift: _Floats, inverse: _Floats, threads: int, /
) -> _Floats: ...
def leave_one_out(
    x: _Design,
    intercept: bool,
    shift: _Floats,
    inverse: _Floats,
    y: NDArray[Any],
    weights: _Floats | None,
    kept: _Positions,
    tolerance: _Tolerance,
    residuals: _Floats,
    residual_norm: float,
    threads: int,
    /,
) -> tuple[_Floats, _Floats, _Floats, _Floats, _Positions, _Floats]: ...
def coefficient_changes(
    x: _Design,
    intercept: bool,
    shift: _Floats,
    inverse: _Floats,
    row_scale: _Floats,
    column_scale: _Floats,
    threads: int,
    /,
) -> _Floats: ...
def sandwich(
    x: _Design, intercept: bool, shift: _Floats, inverse: _Floats, row_scale: _Floats, threads: int, /
) -> _Floats: ...
