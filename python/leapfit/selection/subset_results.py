"""What the results of `regsubsets` and `all_subsets` share, and leaps' summary of them."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Generic, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leapfit import _stored
from leapfit._arguments import as_count
from leapfit._results import Result
from leapfit.arrays import wide
from leapfit.arrays.listing import press_norms
from leapfit.arrays.ranking import Criterion, Ranking, checked_criterion
from leapfit.arrays.search import search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.statistics import pred_r_squared
from leapfit.arrays.subsets import SearchInterrupted, Subsets, SubsetStatistics
from leapfit.formula.values import Floats, Mask
from leapfit.selection.criteria import criteria_of, total_norm
from leapfit.selection.problem import M, Problem

_STORED_OPTIONS = ("max_size", "nbest", "criterion", "within", "method", "time_limit", "gap")


class SubsetModels(Result, Generic[M]):
    """Models made of some of a formula's terms, all on the same rows.

    Attributes
    ----------
    table : DataFrame
        A row per model, from 1: `size`, `terms` (a tuple), `rss`, `r_squared`, `adj_r_squared`,
        `pred_r_squared`, `cp`, `aic`, `sbic`, `bic`, `msep`, `gmsep`, `fpe`, `hsp`, `apc`, `aicc` and `ebic`.
        If any model is not proved best, it also has `lower_bound` and `exact`. It is built on first use,
        from the rows.
    size, rank, rss, exact, lower_bound, gap : numpy.ndarray
        By model, as in the result of `best_subsets`.
    labels : list of str
        The terms, or with ``by="column"`` the columns, that the models are chosen from.
    """

    _model_class: type[M]  # what `model` and `best` return, which the layer above supplies

    def __init__(self, problem: Problem, found: Subsets, options: SearchOptions) -> None:
        self._problem, self._found, self._options = problem, found, options
        self.size, self.exact, self.labels = found.size, found.exact, list(problem.space.labels)

    @classmethod
    def _searched(cls, problem: Problem, options: SearchOptions, started: float | None = None) -> Self:
        """Run a search. Its time limit runs from `started`, a value of `time.perf_counter`."""
        try:
            return cls(problem, search(problem.factor, problem.rules, options, started=started), options)
        except SearchInterrupted as stop:
            raise SearchInterrupted(cls(problem, stop.result, options)) from None

    def __len__(self) -> int:
        return len(self._found)

    @property
    def rank(self) -> NDArray[np.intp]:
        return self._found.rank

    @property
    def rss(self) -> Floats:
        return self._found.rss

    @property
    def lower_bound(self) -> Floats:
        return self._found.lower_bound

    @property
    def gap(self) -> Floats:
        return self._found.gap

    @property
    def which(self) -> pd.DataFrame:
        """Which of `labels` each model has, with the rows of `table`."""
        return pd.DataFrame(self._problem.rules.terms_in(self._found.which), self._index, self.labels)

    def model(self, size: int | None = None, place: int = 1) -> M:
        """Return a model as an ordinary fit, on the rows that were searched.

        Parameters
        ----------
        size : int, optional
            Its number of terms, or with ``by="column"`` of columns. 0 is the model with none. After a search
            by a criterion it may be left out, and the models of all sizes then count as one list.
        place : int
            1 for the best of that size, 2 for the next, and so on.
        """
        if size is None:
            if self._options.criterion is None:
                raise TypeError('model() needs a size; best("bic") chooses one')
            rows = np.arange(len(self))
        else:
            rows = np.flatnonzero(self.size == as_count("size", size, 0))
        if (size, place) == (0, 1) and not self._problem.space.forced_in:
            return self._problem.model(np.zeros(self._found.which.shape[1], bool), self._model_class)
        if not len(rows):
            sizes = ", ".join(map(str, np.unique(self.size))) or "none"
            raise ValueError(f"there is no model of size {size}; the sizes are {sizes}")
        if as_count("place", place) > len(rows):
            raise ValueError(f"place is {place}, but the list has only {len(rows)}")
        return self._problem.model(self._found.which[rows[place - 1]], self._model_class)

    def best(self, criterion: Criterion = None) -> M:
        """Return the best model by a criterion, among all that the search's rules and `max_size` allow.

        It need not be in `table`. It may have no terms, and where terms differ in their number of columns, it
        need not have the least RSS for its number of terms: then a search by the criterion finds it. After a
        search that was not exact, it is the best of the models that were found.

        Parameters
        ----------
        criterion : {"aic", "aicc", "bic", "ebic", "cp", "adj_r_squared"} or float, optional
            A number is the penalty per coefficient. The default is the search's own, or else "bic". Where p
            columns could fit the n rows exactly it is "ebic", and with no `max_size` any criterion looks at
            sizes up to about n / log p. A winner of that size comes with a warning.
        """
        problem, found, own = self._problem, self._found, self._options.criterion
        if criterion is not None:
            criterion = checked_criterion(criterion)
        elif own is None:
            criterion = wide.default_criterion(problem.factor, problem.rules)
        options = replace(
            self._options, criterion=own if criterion is None else criterion, nbest=1, within=None
        )
        if options.criterion == own:
            which = found.which[0]
        elif own is not None or (found.exact.all() and not self._holds_every_optimum()):
            found = self._searched(problem, options)._found
            which = found.which[0]
        else:
            which = self._best_in_table(options)
        if not found.exact.all() and options.method == "exhaustive":
            warnings.warn("this is the best model that was found, and is not proved best", stacklevel=2)
        return problem.model(which, self._model_class)

    @abstractmethod
    def _holds_every_optimum(self) -> bool:
        """Whether the best model by any criterion is in the table, or has no terms."""

    def _best_in_table(self, options: SearchOptions) -> Mask:
        found, factor, rules = self._found._found, self._problem.factor, self._problem.rules
        max_size, cap = wide.size_limits(factor, rules, options)
        # The table is by size and then best first, so a model of the same rank as the one above cannot win.
        may_win = (np.diff(found.size, prepend=-1) != 0) | (np.diff(found.rank, prepend=-1) != 0)
        rows = np.flatnonzero(may_win & (found.size <= max_size))
        fits = [values[rows] for values in (found.residual_norm, found.rank, found.size, found.error)]
        if not rules.forced_in:
            empty = factor.solve([])._residual_norm, 0, 0, 0
            fits = [np.append(values, last) for values, last in zip(fits, empty, strict=True)]
        best = Ranking(factor, options.criterion, rules).order(*fits)[0]
        if best == len(rows):
            return np.zeros(factor.n_columns, bool)
        if found.size[rows[best]] == cap:
            warnings.warn(wide.cap_note(max_size), stacklevel=3)
        return np.asarray(found.which[rows[best]])

    @property
    def _index(self) -> pd.RangeIndex:
        return pd.RangeIndex(1, len(self) + 1)

    def _terms(self, rows: slice = slice(None)) -> NDArray[np.object_]:
        """Each model's labels, joined from the few tuples that eight labels at a time can give."""
        flags = np.packbits(self._problem.rules.terms_in(self._found.which[rows]), axis=1, bitorder="little")
        terms = np.empty(len(flags), object)
        terms.fill(())
        for start, byte in zip(range(0, len(self.labels), 8), flags.T, strict=True):
            tuples = np.empty(256, object)
            for bits in np.flatnonzero(np.bincount(byte)).tolist():
                is_in = (bits >> i & 1 for i in range(8))
                tuples[bits] = tuple(compress(self.labels[start : start + 8], is_in))
            terms += tuples[byte]
        return terms

    @cached_property
    def _criteria(self) -> dict[str, Floats]:
        found, problem = self._found, self._problem
        fits = SubsetStatistics(problem.factor, found._found, problem.rules.n_offered)
        return criteria_of(fits, problem.full_fit.sigma)

    def _press_norms(self, rows: slice) -> Floats:
        problem, found = self._problem, self._found._found
        kept = found.which[rows] if found.aliased is None else found.which[rows] & ~found.aliased[rows]
        return press_norms(problem.source.rows(), problem.factor, kept, problem.options.threads)

    @cached_property
    def _all_press_norms(self) -> Floats:
        return self._press_norms(slice(None))

    @np.errstate(all="ignore")
    def _pred_r_squared(self, rows: slice = slice(None)) -> Floats:
        whole = rows.stop is None or rows.stop >= len(self)
        norms = self._all_press_norms if whole else self._press_norms(rows)
        relative = norms / total_norm(self._found.statistics)[rows]
        return np.asarray(pred_r_squared(relative**2, 1))

    def _frame(self) -> pd.DataFrame:
        table = pd.DataFrame({"size": self.size, "terms": self._terms(), **self._criteria}, self._index)
        table.insert(list(table).index("cp"), "pred_r_squared", self._pred_r_squared())
        return table if self.exact.all() else table.assign(lower_bound=self.lower_bound, exact=self.exact)

    def __copy__(self) -> Self:
        return type(self)(self._problem, self._found, self._options)

    def __deepcopy__(self, memo: object) -> Self:
        # A copy by way of a pickle would lose the unused columns and the user's functions.
        return self.__copy__()

    def _state(self) -> _stored.State:
        settings = {name: getattr(self._options, name) for name in _STORED_OPTIONS}
        settings["progress"] = False if self._options.progress is False else None
        return {**self._problem.state(), "found": self._found, "settings": settings}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(Problem.from_state(state), state["found"], SearchOptions(**state["settings"]))


@dataclass(repr=False, eq=False)
class StarTable(Result):
    """leaps' summary of a search. Its `table` is True where a model has a term or column."""

    formula: str
    intercept: bool
    labels: Sequence[str]
    forced_in: Sequence[int]
    forced_out: Sequence[int]
    sizes: Sequence[int]
    which: NDArray[np.bool]
    nbest: int
    criterion: str | float | None
    method: str
    notes: Sequence[str]

    _stored_as = "star_table"
    _view = "selection:StarTableView"

    def _rows(self) -> list[str]:
        """Each model's size, and its place among those of that size."""
        seen: Counter[int] = Counter()
        rows = []
        for size in self.sizes:
            seen[size] += 1
            rows.append(f"{size}  ( {seen[size]} )")
        return rows

    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.which, self._rows(), list(self.labels), copy=True)
