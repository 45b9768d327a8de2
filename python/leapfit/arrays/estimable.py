"""Predictions that the data do not determine. The test is in cpp/include/leapfit/estimable.hpp."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from leapfit.arrays.inputs import Floats


def blank_undetermined(
    predictions: Floats, rows: NDArray[np.intp], stacklevel: int, labels: Any = None
) -> None:
    """Set these rows to NaN, and warn once. `stacklevel` is the caller's, and `labels` names the rows."""
    if not rows.size:
        return
    predictions[rows] = float("nan")
    first = int(rows.min())
    [name] = [first] if labels is None else labels[first : first + 1].tolist()
    warnings.warn(
        f"the data do not determine the prediction for {rows.size} of the new rows, the first being "
        f"{name!r}: it depends on an aliased coefficient, and is NaN",
        stacklevel=stacklevel + 1,
    )
