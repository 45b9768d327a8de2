"""A fit that takes its rows a few at a time."""

from __future__ import annotations

from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from leapfit import _core, _stored
from leapfit._arguments import as_count, as_flag
from leapfit.arrays import containers, inputs, labels
from leapfit.arrays.factor import RFactor
from leapfit.arrays.inputs import Rows
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import search_factor
from leapfit.arrays.solution import as_new_rows

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from leapfit.arrays.inputs import Floats, Tolerance
    from leapfit.arrays.solution import Solution
    from leapfit.arrays.subsets import Subsets

_LEAST_BATCH = 512  # rows


class _Level(NamedTuple):
    factor: RFactor  # of at most half as many rows as the level before
    total: RFactor  # of this level and all before it


class _Layout(NamedTuple):
    """What all the rows must share."""

    response_shape: tuple[int, ...]  # of one row of y
    names: labels.Names  # of the columns of X, once some have come with labels
    response_names: labels.Names  # likewise, if there are several responses


class RunningQR(_stored.Stored):
    """Least squares on rows that arrive one by one, in chunks, or on other machines.

    The answers are those of `ols` on all the rows, to rounding error. Factors are merged pairwise, so error
    and memory grow with the logarithm of the number of rows. Several threads may add at once.

    Parameters
    ----------
    n_columns : int
        The number of columns of X.
    intercept, tol, threads
        As in `ols`.
    """

    _stored_as = "running_qr"

    def __init__(
        self, n_columns: int, *, intercept: bool = True, tol: float | None = None, threads: int | None = None
    ) -> None:
        self.intercept = as_flag("intercept", intercept)
        self.n_columns = as_count("n_columns", n_columns, least=1 - self.intercept)
        self._tol = None if tol is None else inputs.checked_tol(tol)
        self._threads = None if threads is None else thread_count(threads)
        self._lock = Lock()
        self._levels: list[_Level] = []
        self._layout: _Layout | None = None
        # Rows wait here, as [X y weights], until there are enough to be worth a factor.
        self._batch = max(_LEAST_BATCH, self.n_columns)
        self._buffer: Floats = np.empty((0, 0))
        self._waiting = 0
        self._waiting_tolerance: Tolerance = 0.0

    @property
    def nobs(self) -> int:
        """The number of rows of positive weight so far."""
        with self._lock:
            waiting = np.count_nonzero(self._buffer[: self._waiting, -1:])
            return int(waiting) + (self._levels[-1].total.nobs if self._levels else 0)

    def add(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Add a chunk of rows, or one row, and return this object. A chunk that is refused changes nothing.

        Parameters
        ----------
        X : array_like of shape (n, n_columns), or (n_columns,) for one row
        y : array_like of shape (n,) or (n, m); for one row also a number, or of shape (m,)
        weights : array_like of shape (n,), or a number for every row, optional
        """
        if type(X) is not np.ndarray:
            containers.check_dask_pairing({"X": X, "y": y, "weights": weights})
            X, y = containers.as_data("X", X), containers.as_data("y", y)
        rows = self._as_rows(X, y, weights)
        if rows is None:
            return self
        n, shape = len(rows.y), rows.y.shape[1:]
        response_labels = labels.column_labels(y, shape[0]) if shape > (1,) else None
        layout = _Layout(shape, labels.column_labels(X, self.n_columns), response_labels)
        tolerance = inputs.as_tolerance(self._tol, rows.x, self.intercept)
        if n < self._batch:
            with self._lock:
                joint = self._joint_layout(layout, "X", "y")
                if self._stage(rows, tolerance):
                    self._layout = joint
                    return self
        threads = thread_count(self._threads, rows.y.size * (self.n_columns + 2))
        self._include(RFactor.of(rows, self.intercept, tolerance, threads), layout, "X", "y")
        return self

    def merge(self, other: RunningQR) -> Self:
        """Add all the rows of another `RunningQR`, which is left as it is, and return this object."""
        if not isinstance(other, RunningQR):
            raise ValueError(f"other must be a RunningQR, not {type(other).__name__}")
        for name in ("n_columns", "intercept"):
            if getattr(other, name) != getattr(self, name):
                raise ValueError(
                    f"other has {name}={getattr(other, name)}, but this has {getattr(self, name)}"
                )
        with other._lock:
            factor, layout = other._total(), other._layout
        if factor is not None and layout is not None:
            if self._tol is not None:
                factor = factor._replace(tolerance=self._tol)
            self._include(factor, layout, "other", "other's y")
        return self

    @property
    def factor(self) -> RFactor:
        """The triangular factor of all the rows so far."""
        with self._lock:
            factor = self._total()
        if factor is None or factor.nobs == 0:
            raise ValueError("no rows of positive weight have been added")
        return factor

    @property
    def _names(self) -> labels.Names:
        return None if self._layout is None else self._layout.names

    def solve(self) -> Solution:
        """Return the fit of the rows so far: coefficients, tests and predictions. More may be added later."""
        factor = self.factor
        several = self._layout is not None and bool(self._layout.response_shape)
        return factor.solve(several=several)._named(self._names)

    def best_subsets(self, **options: Any) -> Subsets:
        """Search the rows so far, with the keywords of `best_subsets` but for `weights` and `intercept`."""
        return search_factor(self.factor, names=self._names, **{"threads": self._threads, **options})

    def _as_rows(self, X: Any, y: Any, weights: Any) -> Rows | None:
        """The checked chunk, or None if it is empty."""
        x, response = (
            as_new_rows(np.array([X]) if isinstance(X, float | int | np.number) else X, self.n_columns),
            inputs.as_real("y", y),
        )
        n = x.shape[0]
        if n == 0 and response.shape[:1] == (0,):
            return None
        if n == 1 and response.ndim < 2 and response.shape != (1,) and (response.ndim == 0 or np.ndim(X) < 2):
            response = response[None]
        elif response is not y or weights is not None:
            labels.refuse_other_labels(X=X if n > 1 else None, y=y, weights=weights)
        if weights is not None:
            weights = inputs.as_real("weights", weights)
            weights = np.full(n, weights) if weights.ndim == 0 else weights
        return inputs.as_rows(x, response, weights)

    def _joint_layout(self, new: _Layout, x: str, y: str) -> _Layout:
        """Check more rows against the earlier ones. `x` and `y` name their arguments."""
        earlier = self._layout
        if new == earlier:
            return new
        names, response_names = labels.as_names(new.names), labels.as_names(new.response_names)
        if earlier is None:
            return _Layout(new.response_shape, names, response_names)
        if new.response_shape != earlier.response_shape:
            raise ValueError(
                f"{y} has rows of shape {new.response_shape}, "
                f"but the earlier ones had {earlier.response_shape}"
            )
        labels.refuse_other_names(x, new.names, earlier.names)
        labels.refuse_other_names(y, new.response_names, earlier.response_names)
        return _Layout(new.response_shape, earlier.names or names, earlier.response_names or response_names)

    def _stage(self, rows: Rows, tolerance: Tolerance) -> bool:
        """Put the rows in the buffer, unless they have a value that could be refused later."""
        if self._waiting == 0:
            width = self.n_columns + rows.y.size // len(rows.y) + 1
            self._buffer = np.empty((2 * self._batch, width), order="F")
            self._waiting_tolerance = tolerance
        if not _core.stage(*rows, self._buffer, self._waiting):
            return False
        self._waiting += len(rows.y)
        if tolerance is not self._waiting_tolerance:
            self._waiting_tolerance = np.maximum(self._waiting_tolerance, tolerance)
        if self._waiting >= self._batch:
            self._push(self._waiting_factor())
            self._waiting = 0
        return True

    def _waiting_factor(self) -> RFactor:
        table, p = self._buffer[: self._waiting], self.n_columns
        rows = Rows(table[:, :p], table[:, p:-1], table[:, -1])
        return RFactor.of(
            rows, self.intercept, self._waiting_tolerance, thread_count(self._threads, table.size)
        )

    def _include(self, factor: RFactor, layout: _Layout, x: str, y: str) -> None:
        with self._lock:
            joint = self._joint_layout(layout, x, y)
            self._push(factor)
            self._layout = joint

    def _push(self, factor: RFactor) -> None:
        if factor.nobs == 0:
            return
        levels = self._levels.copy()
        while levels and levels[-1].factor.nobs < 2 * factor.nobs:
            factor = levels.pop().factor.merge(factor)
        self._levels = [*levels, _Level(factor, levels[-1].total.merge(factor) if levels else factor)]

    def _total(self) -> RFactor | None:
        total = self._levels[-1].total if self._levels else None
        if not self._waiting:
            return total
        return self._waiting_factor() if total is None else total.merge(self._waiting_factor())

    def __repr__(self) -> str:
        return f"<RunningQR: n_columns={self.n_columns}, intercept={self.intercept}, nobs={self.nobs}>"

    def _state(self) -> _stored.State:
        with self._lock:
            waiting = [self._waiting_factor()] if self._waiting else []
            response_shape, names, response_names = self._layout or (None, None, None)
            return {
                "n_columns": self.n_columns,
                "intercept": self.intercept,
                "tol": self._tol,
                "response_shape": response_shape,
                "names": names,
                "response_names": response_names,
                "factors": [level.factor for level in self._levels] + waiting,
            }

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = cls(state["n_columns"], intercept=state["intercept"], tol=state["tol"])
        if state["response_shape"] is not None:
            self._layout = _Layout(state["response_shape"], state["names"], state["response_names"])
        for factor in state["factors"]:
            self._push(factor)
        return self
