"""The results of `regsubsets` and `all_subsets`."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex

import numpy as np
import pandas as pd

from leapfit import _stored
from leapfit.arrays.inputs import as_count
from leapfit.arrays.statistics import pred_r_squared
from leapfit.arrays.subsets import SearchInterrupted, Subsets
from leapfit.formula.values import Floats, Mask
from leapfit.model import Model
from leapfit.report import selection as text
from leapfit.report.results import Decimals, Result
from leapfit.report.subsets import unproved_lines
from leapfit.selection.criteria import checked_criterion, criteria_of, first_places
from leapfit.selection.problem import Problem
from leapfit.selection.step_ties import perfect_rss

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.search import Criterion


class SubsetModels(Result):
    """Models made of some of a formula's terms, all on the same rows.

    Attributes
    ----------
    table : DataFrame
        A row per model, from 1: `size`, `terms` (a tuple), `rss`, `r_squared`, `adj_r_squared`,
        `pred_r_squared`, `cp`, `aic`, `sbic`, `bic`, `msep`, `gmsep`, `fpe`, `hsp` and `apc`. If any model
        is not proved best, it also has `lower_bound` and `exact`. It is built on first use, from the rows.
    size, rss, exact, lower_bound, gap : numpy.ndarray
        By model, as in the result of `best_subsets`.
    labels : list of str
        The terms, or with ``by="column"`` the columns, that the models are chosen from.
    """

    _kind: ClassVar[str]

    def __init__(self, problem: Problem, found: Subsets, settings: dict[str, Any]) -> None:
        self._problem, self._found, self._settings = problem, found, settings
        self.size, self.exact, self.labels = found.size, found.exact, list(problem.space.labels)

    def __len__(self) -> int:
        return len(self._found)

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
        return pd.DataFrame(self._problem.units_in(self._found.which), self._index, self.labels)

    def model(self, size: int | None = None, place: int = 1) -> Model:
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
            if self._settings.get("criterion") is None:
                raise TypeError('model() needs a size; best("bic") chooses one')
            rows = np.arange(len(self))
        else:
            rows = np.flatnonzero(self.size == as_count("size", size, 0))
        if (size, place) == (0, 1) and not self._problem.space.forced_in:
            return self._problem.model(np.zeros(self._found.which.shape[1], bool))
        if not len(rows):
            sizes = ", ".join(map(str, np.unique(self.size))) or "none"
            raise ValueError(f"there is no model of size {size}; the sizes are {sizes}")
        if as_count("place", place) > len(rows):
            raise ValueError(f"place is {place}, but the list has only {len(rows)}")
        return self._problem.model(self._found.which[rows[place - 1]])

    def best(self, criterion: Criterion = None) -> Model:
        """Return the best model by a criterion, among all that the search's rules and `max_size` allow.

        It need not be in `table`. It may have no terms, and where terms differ in their number of columns, it
        need not have the least RSS for its number of terms: then a search by the criterion finds it. After a
        search that was not exact, it is the best of the models that were found.

        Parameters
        ----------
        criterion : {"aic", "bic", "cp", "adj_r_squared"} or float, optional
            A number is the penalty per coefficient. The default is the search's own, or else "bic".
        """
        problem, found, own = self._problem, self._found, self._settings.get("criterion")
        criterion = checked_criterion(next(c for c in (criterion, own, "bic") if c is not None))
        if own is not None and criterion == checked_criterion(own):
            which = found.which[0]
        elif own is not None or (found.exact.all() and not self._holds_every_optimum()):
            settings = self._settings | {"criterion": criterion, "nbest": 1}
            found = searched(problem, settings)._found
            which = found.which[0]
        else:
            which = self._best_in_table(criterion)
        if not found.exact.all() and self._settings.get("method") == "exhaustive":
            warnings.warn("this is the best model that was found, and is not proved best", stacklevel=2)
        return problem.model(which)

    @abstractmethod
    def _holds_every_optimum(self) -> bool:
        """Whether the best model by any criterion is in the table, or has no terms."""

    def _best_in_table(self, criterion: Criterion) -> Mask:
        found, factor = self._found, self._problem.factor
        empty = factor.solve([])
        rss, rank = found.rss, found.statistics.rank
        if not self._problem.space.forced_in:
            rss, rank = np.append(rss, empty.rss), np.append(rank, empty.rank)
        rss = np.maximum(rss, perfect_rss(empty))
        [row] = first_places(criterion, rss, rank, factor.nobs, self._problem.full_variance(factor))
        return found.which[row] if row < len(found) else np.zeros(factor.n_columns, bool)

    @property
    def _index(self) -> pd.RangeIndex:
        return pd.RangeIndex(1, len(self) + 1)

    def _terms(self, rows: slice = slice(None)) -> NDArray[np.object_]:
        """Each model's labels, joined from the few tuples that eight labels at a time can give."""
        flags = np.packbits(self._problem.units_in(self._found.which[rows]), axis=1, bitorder="little")
        terms = np.empty(len(flags), object)
        terms.fill(())
        for start, byte in zip(range(0, len(self.labels), 8), flags.T, strict=True):
            tuples = np.empty(256, object)
            for bits in np.flatnonzero(np.bincount(byte)).tolist():
                tuples[bits] = tuple(
                    compress(self.labels[start : start + 8], (bits >> i & 1 for i in range(8)))
                )
            terms += tuples[byte]
        return terms

    @cached_property
    def _criteria(self) -> dict[str, Floats]:
        return criteria_of(self._found.statistics, self._problem.full_variance(self._problem.factor))

    @cached_property
    def _press(self) -> Floats:
        return self._problem.press(self._found.which)

    def _pred_r_squared(self, rows: slice = slice(None)) -> Floats:
        whole = rows.stop is None or rows.stop >= len(self)
        press = self._press if whole else self._problem.press(self._found.which[rows])
        return pred_r_squared(press, self._found.statistics.tss[rows])  # type: ignore[no-any-return]

    def _frame(self) -> pd.DataFrame:
        columns: list[tuple[str, Any]] = [
            ("size", self.size),
            ("terms", self._terms()),
            *self._criteria.items(),
        ]
        columns.insert(5, ("pred_r_squared", self._pred_r_squared()))
        if not self.exact.all():
            columns += [("lower_bound", self.lower_bound), ("exact", self.exact)]
        return pd.DataFrame(dict(columns), self._index)

    def _formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return super()._formatted(table.assign(terms=list(map(" ".join, table["terms"]))), decimals)

    def _below(self) -> list[str]:
        return unproved_lines(self._found)

    def __copy__(self) -> Self:
        return type(self)(self._problem, self._found, self._settings)

    def __deepcopy__(self, memo: object) -> Self:
        return (
            self.__copy__()
        )  # by way of a pickle, it would lose the unused columns and the user's functions

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        settings = self._settings | {"progress": False if self._settings.get("progress") is False else None}
        state = {**self._problem.state(), "found": self._found, "settings": settings}
        return _stored.reduce(self._kind, state)

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(Problem.from_state(state), state["found"], state["settings"])


class BestSubsets(SubsetModels):
    """The result of `regsubsets`. It prints as olsrr's best-subset table, and `summary` as leaps' stars."""

    _kind = "best_subsets"
    _usual_decimals = 4

    def summary(self) -> text.StarTable:
        """Return leaps' summary: a row per model, with a star for each term or column that it has."""
        problem, settings = self._problem, self._settings
        return text.StarTable(
            formula=problem.design.formula.written,
            intercept=problem.design.intercept,
            labels=self.labels,
            forced_in=problem.space.forced_in,
            forced_out=problem.space.forced_out,
            sizes=self.size.tolist(),
            which=problem.units_in(self._found.which),
            nbest=settings["nbest"],
            criterion=settings["criterion"],
            method=settings["method"],
            notes=self._below(),
        )

    def _holds_every_optimum(self) -> bool:
        space = self._problem.space
        widths = np.delete(np.bincount(space.of_column), [*space.forced_in, *space.forced_out])
        return not space.switches and len(set(widths.tolist())) <= 1

    def _lines(self) -> list[str]:
        shown = slice(text.MOST_ROWS)
        columns = {name: values[shown].tolist() for name, values in self._criteria.items()}
        columns["pred_r_squared"] = self._pred_r_squared(shown).tolist()
        return text.best_subset_lines(self._terms(shown).tolist(), columns, len(self), self._below())

    def _above(self) -> list[str]:
        return [text.BEST_SUBSETS]


class AllSubsets(SubsetModels):
    """The result of `all_subsets`, by size and then RSS. It prints as olsrr's list of all regressions."""

    _kind = "all_subsets"

    def _holds_every_optimum(self) -> bool:
        return True

    def _lines(self) -> list[str]:
        shown = slice(text.MOST_ROWS)
        columns = {name: values[shown].tolist() for name, values in self._criteria.items()}
        return text.all_subset_lines(self._terms(shown).tolist(), columns, len(self))


def searched(problem: Problem, settings: dict[str, Any], started: float | None = None) -> BestSubsets:
    """Run a search. `settings` has the keywords of `search_factor` that are not rules of the space."""
    try:
        return BestSubsets(problem, problem.search(problem.factor, **settings, started=started), settings)
    except SearchInterrupted as stop:
        raise SearchInterrupted(BestSubsets(problem, stop.result, settings)) from None
