from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leapfit.arrays.columns import Columns

_Floats: TypeAlias = NDArray[np.float64]
_Positions: TypeAlias = NDArray[np.intp]
_Design: TypeAlias = NDArray[Any] | Columns
_Tolerance: TypeAlias = float | _Floats
_Factor: TypeAlias = tuple[_Floats, _Floats, int, bool, int, float]
_Solution: TypeAlias = tuple[
    _Positions, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats
]
_Solutions: TypeAlias = tuple[
    _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Floats, _Positions, _Positions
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
def copy(source: NDArray[Any], target: NDArray[Any], threads: int, /) -> None: ...
def factorize(
    x: _Design, y: NDArray[Any], weights: _Floats | None, intercept: bool, threads: int, /
) -> _Factor: ...
def merge(first: _Factor, second: _Factor, /) -> _Factor: ...
def solve(factor: _Factor, columns: _Positions, tolerance: _Tolerance, /) -> _Solution: ...
def predict(x: _Design, intercept: bool, shift: _Floats, coef: _Floats, threads: int, /) -> _Floats: ...
def fingerprint(x: _Design, intercept: bool, shift: _Floats, threads: int, /) -> int: ...
def lstsq(
    x: _Design, y: NDArray[Any], tolerance: _Tolerance, threads: int, /
) -> tuple[_Floats, Any, int]: ...
def lstsq_stack(
    x: NDArray[Any], y: NDArray[Any], tolerance: _Tolerance, threads: int, /
) -> tuple[_Floats, _Floats, _Positions]: ...
def fit_groups(
    x: _Design,
    y: NDArray[Any],
    weights: _Floats | None,
    intercept: bool,
    tolerance: _Tolerance,
    group: _Positions,
    count: int,
    keep_inverse: bool,
    threads: int,
    /,
) -> tuple[_Solutions, _Floats, tuple[_Floats, _Positions]]: ...
def undetermined_rows(
    x: _Design, intercept: bool, factor: _Factor, columns: _Positions, tolerance: _Tolerance, threads: int, /
) -> _Positions: ...
def undetermined_in_groups(
    x: _Design,
    intercept: bool,
    group: _Positions,
    r: _Floats,
    starts: _Positions,
    shift: _Floats,
    nobs: _Positions,
    tolerance: _Tolerance,
    /,
) -> _Positions: ...
def predict_groups(
    x: _Design, intercept: bool, group: _Positions, shift: _Floats, coef: _Floats, threads: int, /
) -> _Floats: ...
def fit_windows(
    x: _Design,
    y: NDArray[Any],
    weights: _Floats | None,
    intercept: bool,
    tolerance: _Tolerance,
    window: int,
    least_rows: int,
    keep_inverse: bool,
    threads: int,
    /,
) -> _Solutions: ...
def stage(x: _Design, y: NDArray[Any], weights: _Floats | None, buffer: _Floats, at: int, /) -> bool: ...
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

class Role:
    free: ClassVar[Role]
    forced_in: ClassVar[Role]
    forced_out: ClassVar[Role]

class Term:
    def __init__(
        self, *, codings: list[list[int]], switches: list[list[int]], needs: list[int], role: Role
    ) -> None: ...

class CriterionKind:
    rss: ClassVar[CriterionKind]
    penalty: ClassVar[CriterionKind]
    aic: ClassVar[CriterionKind]
    bic: ClassVar[CriterionKind]
    aicc: ClassVar[CriterionKind]
    ebic: ClassVar[CriterionKind]
    cp: ClassVar[CriterionKind]
    adj_r_squared: ClassVar[CriterionKind]

class Criterion:
    def __init__(self, *, kind: CriterionKind, penalty: float, nobs: float) -> None: ...

class Ranking:
    def __init__(
        self, *, factor: _Factor, tolerance: _Tolerance, criterion: Criterion, terms: list[Term]
    ) -> None: ...
    @property
    def response_norm(self) -> float: ...
    @property
    def perfect_norm(self) -> float: ...

def rank_models(
    ranking: Ranking, *, residual_norms: ArrayLike, errors: ArrayLike, ranks: ArrayLike, sizes: ArrayLike
) -> _Positions: ...

class Method:
    exhaustive: ClassVar[Method]
    forward: ClassVar[Method]
    backward: ClassVar[Method]
    swap: ClassVar[Method]

class Progress:
    seconds: float
    nodes: int
    sizes_proved: int
    sizes: int

class SearchOptions:
    terms: list[Term]
    max_size: int
    min_size: int
    nbest: int
    criterion: Criterion
    method: Method
    time_limit: float
    gap: float
    threads: int
    starting_models: bool

class Listing:
    sizes: _Positions
    ranks: _Positions
    which: NDArray[np.bool]
    aliased: NDArray[np.bool] | None
    residual_norms: _Floats
    errors: _Floats

class SearchResult(Listing):
    centred_coef: _Floats
    lower_bounds: _Floats
    exact: NDArray[np.bool]
    nodes: int
    stopped_by: BaseException | None

def best_subsets(
    *, factor: _Factor, tolerance: _Tolerance, options: SearchOptions, progress: Callable[[Progress], object]
) -> SearchResult: ...
def list_subsets(
    *, factor: _Factor, tolerance: _Tolerance, terms: list[Term], max_size: int, most_models: int
) -> Listing | None: ...
def press_norms(
    *,
    x: _Design,
    y: NDArray[Any],
    weights: _Floats | None,
    factor: _Factor,
    tolerance: _Tolerance,
    which: NDArray[np.bool],
    threads: int,
) -> _Floats: ...
