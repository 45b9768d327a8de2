"""The results of `average_subsets`: of arrays, and of a formula."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, Generic, Self

import numpy as np
import pandas as pd

from leapfit import _core, _stored
from leapfit._arguments import as_count
from leapfit._labels import name_index
from leapfit._results import Result, number_frame
from leapfit.arrays import inputs
from leapfit.arrays.average import Averaged
from leapfit.arrays.factor import RFactor
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.solution import refuse_bad_rows, rows_to_predict
from leapfit.arrays.term_rules import TermRules
from leapfit.formula.design import INTERCEPT
from leapfit.formula.values import Floats, Mask
from leapfit.selection.problem import M, Problem
from leapfit.selection.space import named_columns
from leapfit.selection.subset_predictions import predictions

_AVERAGED_KEYS = (
    *("method", "criterion", "g", "prior", "max_size", "inclusion", "inclusion_std_err", "coef", "std_err"),
    *("size_weights", "top_terms", "top_weights", "top_residual_norms", "top_ranks"),
    *("error", "r_hat", "models", "finished", "interrupted"),
)


class SubsetAverage(Result):
    """The result of `average_subsets`. Its vectors are arrays, or after a formula labelled Series.

    Attributes
    ----------
    inclusion : vector
        By term: the weight of the models that have it.
    inclusion_std_err : vector
        How far sampling may have moved that. It is 0 for the exact method.
    coef, std_err : vector
        The mean of each coefficient, intercept first, counting 0 where it is out or aliased. The standard
        error is the root of the mean variance within models plus the variance between them.
    table : DataFrame
        `inclusion`, `Estimate` and `Std. Error` by coefficient, and after sampling `inclusion_std_err`.
    size_weights : vector
        The weight of the models of each number of terms, from 0.
    top : DataFrame
        The heaviest models, from 1: `weight`, `size`, `r_squared` and `terms`.
    median : list
        The terms whose inclusion is over a half.
    labels : list
        The terms: names, labels of `column_groups`, or positions.
    method : {"exact", "sample"}
        The one that was used.
    error : float
        A proved ceiling on the share of the weight that the exact method left out. NaN after sampling.
    r_hat : float
        The largest Gelman-Rubin ratio of a term, which is near 1 if the chains agree. NaN if exact.
    finished : bool
        False if a time limit, Ctrl-C or `progress` ended the work.
    """

    _stored_as = "subset_average"
    _view = "uncertainty:SubsetAverageView"

    def __init__(
        self, factor: RFactor, rules: TermRules, averaged: Averaged, names: inputs.Names = None
    ) -> None:
        self._factor, self._rules, self._averaged, self._names = factor, rules, averaged, names
        self.labels = list(rules.labels)
        self.method, self.finished = averaged.method, averaged.finished
        self.error, self.r_hat = averaged.error, averaged.r_hat

    @property
    def inclusion(self) -> Any:
        return self._labelled(self._averaged.inclusion, self.labels)

    @property
    def inclusion_std_err(self) -> Any:
        return self._labelled(self._averaged.inclusion_std_err, self.labels)

    @property
    def coef(self) -> Any:
        names, _, coef, _ = self._coefficients()
        return self._labelled(coef, names)

    @property
    def std_err(self) -> Any:
        names, _, _, std_err = self._coefficients()
        return self._labelled(std_err, names)

    @property
    def size_weights(self) -> Any:
        return self._labelled(self._averaged.size_weights, range(len(self.labels) + 1))

    @property
    def median(self) -> list[Any]:
        return list(compress(self.labels, self._averaged.median))

    @property
    def top(self) -> pd.DataFrame:
        averaged = self._averaged
        total_norm = self._factor.solve([])._residual_norm
        with np.errstate(all="ignore"):
            r_squared = 1 - (averaged.top_residual_norms / total_norm) ** 2
        columns = {
            "weight": averaged.top_weights,
            "size": averaged.top_terms.sum(axis=1),
            "r_squared": r_squared,
            "terms": [tuple(compress(self.labels, flags)) for flags in averaged.top_terms.tolist()],
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(r_squared) + 1))

    def model(self, place: int = 1) -> Any:
        """Return the ordinary fit of the model at this place in `top`: a `Model`, or else a `Solution`."""
        top = self._averaged.top_terms
        if as_count("place", place) > len(top):
            raise ValueError(f"place is {place}, but top has only {len(top)} models")
        return self._fit(self._rules.columns_in(top[place - 1]))

    def median_model(self) -> Any:
        """Return the ordinary fit of the terms of `median`."""
        return self._fit(self._rules.columns_in(self._averaged.median))

    def predict(self, X: Any) -> Any:
        """Return the weighted mean of the models' predictions for new rows. X has all the columns."""
        return self._predict(rows_to_predict(X, self._factor.n_columns, self._names))[:, 0]

    def _predict(self, x: inputs.Predictors) -> Floats:
        """One column of predictions."""
        factor, centred = self._factor, self._averaged.coef.copy()
        if factor.intercept:
            centred[0] += factor.shift[1:-1] @ centred[1:] - factor.shift[-1]
        threads = thread_count(None, x.shape[0] * centred.size)
        predicted = _core.predict_models(x, factor.core, centred[:, None], threads)
        refuse_bad_rows(x, predicted)
        return predicted

    def _fit(self, which: Mask) -> Any:
        columns = np.flatnonzero(which).tolist()
        return self._factor.solve(columns)._named(self._names and [self._names[j] for j in columns])

    def _labelled(self, values: Floats, labels: Sequence[Any]) -> Any:
        return values.copy()

    def _coefficients(self) -> tuple[list[Any], list[int], Floats, Floats]:
        """Their names, the terms of all but the intercept, and their means and standard errors."""
        names = [INTERCEPT] * self._factor.intercept + list(self._names or range(self._factor.n_columns))
        return names, self._rules.of_column.tolist(), self._averaged.coef, self._averaged.std_err

    def _frame(self) -> pd.DataFrame:
        names, terms, coef, std_err = self._coefficients()
        averaged, intercept = self._averaged, self._factor.intercept
        columns = {"inclusion": [1.0] * intercept + averaged.inclusion[terms].tolist()}
        if self.method == "sample":
            columns["inclusion_std_err"] = [0.0] * intercept + averaged.inclusion_std_err[terms].tolist()
        return number_frame(names, columns | {"Estimate": coef.tolist(), "Std. Error": std_err.tolist()})

    def _missing_rows(self) -> int:
        return 0

    def _state(self) -> _stored.State:
        averaged = _stored.fields(self._averaged, _AVERAGED_KEYS)
        return {"factor": self._factor, "rules": self._rules, "averaged": averaged, "names": self._names}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(state["factor"], state["rules"], Averaged(**state["averaged"]), state["names"])


class TermAverage(SubsetAverage, Generic[M]):
    """The average over the subsets of a formula's terms."""

    _model_class: type[M]  # which the layer above supplies

    def __init__(self, problem: Problem, averaged: Averaged) -> None:
        super().__init__(problem.factor, problem.rules, averaged)
        self._problem = problem

    def predict(
        self, newdata: Any = None, *, offset: Any = None, functions: Mapping[str, Any] | None = None
    ) -> pd.Series[float]:
        """Return the weighted mean of the models' predictions. The arguments are those of `Model.predict`."""
        used = self._averaged.coef[None, self._factor.intercept :] != 0
        frame = predictions(self._problem, self._predict, used, pd.RangeIndex(1), newdata, offset, functions)
        return frame[0].rename(None)

    def _fit(self, which: Mask) -> M:
        return self._problem.model(which, self._model_class)

    def _labelled(self, values: Floats, labels: Sequence[Any]) -> pd.Series[float]:
        return pd.Series(values, name_index(labels), copy=True)

    def _coefficients(self) -> tuple[list[Any], list[int], Floats, Floats]:
        """A column that several codings of a term have is one coefficient."""
        design, factor = self._problem.design, self._factor
        names, units = named_columns(design, self._problem.space)
        columns = list(range(len(names)))
        if self._problem.space.switches:
            columns.sort(key=units.__getitem__)
        places: dict[tuple[int, str], list[int]] = {}
        for j in columns:
            name = names[j]
            # With other than treatment contrasts, two codings may use one name for different columns.
            while (same := places.setdefault((units[j], name), [])) and not self._are_same(same[0], j):
                name += "_"
            same.append(j)
        groups = [[0]] * factor.intercept + [[j + factor.intercept for j in own] for own in places.values()]
        coef, std_err = np.array([self._pooled(own) for own in groups]).reshape(-1, 2).T
        labels = [INTERCEPT] * factor.intercept + [name for _, name in places]
        return labels, [unit for unit, _ in places], coef, std_err

    def _are_same(self, first: int, second: int) -> bool:
        return bool(self._factor.solve([first, second], intercept=False).aliased.any())

    def _pooled(self, places: list[int]) -> tuple[float, float]:
        """The mean and standard error of a sum of coefficients, of which no model has two."""
        means, std_errs = self._averaged.coef[places], self._averaged.std_err[places]
        if len(places) == 1 or not (unit := std_errs.max()) > 0:
            return means.sum(), std_errs.max()
        covariance = -np.outer(means / unit, means / unit)
        np.fill_diagonal(covariance, (std_errs / unit) ** 2)
        return means.sum(), unit * np.sqrt(max(covariance.sum(), 0))

    def _missing_rows(self) -> int:
        return self._problem.design.sample.n_missing

    def __copy__(self) -> Self:
        return type(self)(self._problem, self._averaged)

    def __deepcopy__(self, memo: object) -> Self:
        # A copy by way of a pickle would lose the unused columns and the user's functions.
        return self.__copy__()

    def _state(self) -> _stored.State:
        return {**self._problem.state(), "averaged": _stored.fields(self._averaged, _AVERAGED_KEYS)}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(Problem.from_state(state), Averaged(**state["averaged"]))
