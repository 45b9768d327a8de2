"""Which predictions of a rank-deficient fit the data determine."""

from __future__ import annotations

import warnings
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit import _core
from leapfit.arrays.columns import Columns

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.inputs import Design
    from leapfit.arrays.solution import Solution

_R_TOLERANCE = 1e-6  # of predict.lm
_ROUNDING_MARGIN = 4
_ENTRIES_AT_A_TIME = 1 << 20


def warn_if_not_estimable(fit: Solution, x: Design, labels: Any = None, stacklevel: int = 3) -> None:
    """Warn once about the rows that `not_estimable` finds. `labels` names the rows in the message."""
    if fit.rank == len(fit.aliased):
        return
    doubtful = np.flatnonzero(not_estimable(fit, x))
    if doubtful.size:
        first = (doubtful if labels is None else labels[doubtful])[:1].tolist()[0]
        warnings.warn(
            f"the data do not determine the prediction for {doubtful.size} of the new rows, the first being "
            f"{first!r}: it depends on an aliased coefficient, which counts as 0",
            stacklevel=stacklevel,
        )


@np.errstate(all="ignore")
def not_estimable(fit: Solution, x: Design) -> NDArray[np.bool]:
    """The new rows in which an aliased column does not depend on the others as it did in the fitted rows.

    If the fitted rows break such a relation by a vector of length e, a combination of them whose unit
    variance is v breaks it by at most e sqrt(v). So the test, like the rank rule, ignores units.
    """
    factor, aliased, columns = fit.factor, fit.aliased, fit._columns
    shift = fit._solved.shift[: len(aliased)]
    shifted = factor.r[:, columns] + factor.r[:, :1] * (factor.shift[columns] - shift)
    spread = np.hypot.reduce(shifted, axis=0)
    length = np.hypot.reduce(shifted + factor.r[:, :1] * shift, axis=0)
    tolerance = np.broadcast_to(factor.tolerance, factor.n_columns + factor.intercept)[columns]
    # A power of two near each column's size, so that coefficients between columns cannot overflow.
    unit = np.ldexp(1.0, np.frexp(length)[1] - 1)

    relations = np.zeros((fit.rank, aliased.sum()))
    if fit.rank:
        scaled = shifted / unit
        relations = _core.lstsq(scaled[:, ~aliased], scaled[:, aliased], 0.0, 1)[0].T
    noise = (_ROUNDING_MARGIN * tolerance * length + _R_TOLERANCE * spread) / unit
    allowed = noise[aliased] + noise[~aliased] @ np.abs(relations)

    doubtful = np.empty(x.shape[0], dtype=bool)
    step = max(_ENTRIES_AT_A_TIME // len(aliased), 1)
    for start in range(0, len(doubtful), step):
        rows = slice(start, start + step)
        part = x.map_rows(itemgetter(rows)).dense() if isinstance(x, Columns) else x[rows]
        new = (np.hstack([np.ones((len(part), int(fit.intercept))), part]) - shift) / unit
        gaps = new[:, aliased] - new[:, ~aliased] @ relations
        reach = np.sqrt(_core.unit_variances(*fit._leverage_of(part), 1))
        doubtful[rows] = (np.abs(gaps) > reach[:, None] * allowed).any(axis=1)
    return doubtful
