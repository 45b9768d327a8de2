"""The result of a subset search."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from leapfit import _core, _stored
from leapfit._printing import printer
from leapfit.arrays import inputs
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.ridge_solution import RidgeSolution
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.solution import refuse_bad_rows, rows_to_predict
from leapfit.arrays.statistics import Statistics, statistic, stored

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.columns import Columns
    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.inputs import Floats, Predictors
    from leapfit.arrays.ranking import Criterion
    from leapfit.arrays.search_options import SearchOptions
    from leapfit.arrays.solution import Solution
    from leapfit.arrays.term_rules import TermRules


class Found(NamedTuple):
    """What the core returns, by model: see cpp/include/leapfit/search.hpp."""

    size: NDArray[np.intp]
    rank: NDArray[np.intp]  # without the intercept
    which: NDArray[np.bool]
    aliased: NDArray[np.bool] | None  # None if no model has an aliased column
    centred_coef: Floats  # a row per design column of the factor, and a column per model
    residual_norm: Floats
    error: Floats  # of rounding, in residual_norm
    lower_bound: Floats  # on objective_norm
    exact: NDArray[np.bool]
    nodes: int
    objective_norm: Floats
    ridge: float = 0
    l0: float | None = None
    factor_columns: NDArray[np.intp] | None = None  # the columns of X that the factor has, unless it has all

    @classmethod
    def of_search(cls, found: _core.SearchResult, ridge: float, l0: float | None) -> Found:
        return cls(
            size=found.sizes,
            rank=found.ranks,
            which=found.which,
            aliased=found.aliased,
            centred_coef=found.centred_coef,
            residual_norm=found.residual_norms,
            error=found.errors,
            lower_bound=found.lower_bounds,
            exact=found.exact,
            nodes=found.nodes,
            objective_norm=found.objective_norms,
            ridge=ridge,
            l0=l0,
        )

    @classmethod
    def of_listing(cls, listing: _core.Listing, rows: NDArray[np.intp]) -> Found:
        """These models of a listing, which has no coefficients."""
        norms = listing.residual_norms[rows]
        return cls(
            size=listing.sizes[rows],
            rank=listing.ranks[rows],
            which=listing.which.take(rows, axis=0),
            aliased=None if listing.aliased is None else listing.aliased.take(rows, axis=0),
            centred_coef=np.empty((0, len(rows))),
            residual_norm=norms,
            error=listing.errors[rows],
            lower_bound=norms,
            exact=np.ones(len(rows), bool),
            nodes=len(listing.sizes),
            objective_norm=norms,
        )

    def in_factor(self, columns: ArrayLike) -> list[int]:
        """Where the factor has these columns of X, each of which is in some model."""
        positions = np.asarray(columns, np.intp)
        if self.factor_columns is not None:
            positions = np.searchsorted(self.factor_columns, positions)
        return list(positions.tolist())

    def coef(self, factor: RFactor) -> Floats:
        """A row per model: the intercept and each column of X as it came, with 0 where out or aliased."""
        own = factor.core.unshifted_coef(self.centred_coef).T
        if self.factor_columns is None:
            return own
        first = int(factor.intercept)
        coef = np.zeros((len(own), first + self.which.shape[1]))
        coef[:, :first] = own[:, :first]
        coef[:, first + self.factor_columns] = own[:, first:]
        return coef


class SearchScope(NamedTuple):
    """Which models a search chose among, and how."""

    rules: TermRules
    max_size: int | None
    criterion: Criterion
    method: str

    @classmethod
    def of(cls, rules: TermRules, options: SearchOptions) -> SearchScope:
        return cls(rules, options.max_size, options.criterion, options.method)


class Subsets:
    """The models that `best_subsets` found. Each array has one entry or row per model.

    Attributes
    ----------
    size : numpy.ndarray
        Columns, or with `column_groups` groups. Forced ones count and the intercept does not.
    which : numpy.ndarray
        Which columns of X are in, aliased or not.
    exact : numpy.ndarray
        Whether the model is proved to deserve its place.
    ridge, l0
        As they were given.
    nodes : int
        How many nodes the search visited. With threads it varies a little.
    size_cap : int or None
        The largest size that a criterion looked at, if it was capped because the columns could fit the rows
        exactly and no `max_size` was given.
    """

    _scope: SearchScope | None = None  # of a search that a criterion could repeat on `factor`

    def __init__(
        self,
        factor: RFactor,
        found: Found,
        names: inputs.Names = None,
        n_offered: int | None = None,
        size_cap: int | None = None,
    ) -> None:
        self.factor, self._found, self._names = factor, found, names
        self._n_offered, self.size_cap = n_offered, size_cap
        self.size, self.which, self.exact, self.nodes = found.size, found.which, found.exact, found.nodes
        self.ridge, self.l0 = found.ridge, found.l0

    def __len__(self) -> int:
        return len(self.size)

    @property
    def at_cap(self) -> bool:
        """Whether the best model is of size `size_cap`, so that a larger one might score better."""
        return self.size_cap is not None and self.size[:1].tolist() == [self.size_cap]

    @stored
    def rank(self) -> NDArray[np.intp]:
        """The number of coefficients that are not aliased, with the intercept."""
        return self._found.rank + self.factor.intercept

    @stored
    def aliased(self) -> NDArray[np.bool]:
        """Which columns of X are in, but depend on the model's earlier columns."""
        return np.zeros(self.which.shape, bool) if self._found.aliased is None else self._found.aliased

    @statistic
    def statistics(self) -> SubsetStatistics:
        """Those of a fit, such as `sigma`, `adj_r_squared`, `bic` and `std_err`, with `aicc` and `ebic`.

        A column that is out has a coefficient of 0, and NaN for its standard error and tests. With a
        ridge they do not hold, and are refused.
        """
        if self.ridge:
            raise ValueError(
                f"these fits are shrunken by ridge={self.ridge:g}, so the standard errors, tests and "
                "criteria of least squares do not hold: see rss, objective and cv_subsets"
            )
        return SubsetStatistics(self.factor, self._found, self._n_offered)

    @statistic
    def rss(self) -> Floats:
        """The weighted residual sum of squares."""
        return self._found.residual_norm**2

    @statistic
    def objective(self) -> Floats:
        """What the search minimizes: `rss`, plus the penalties of `ridge` and `l0`."""
        return self._found.objective_norm**2

    @statistic
    def lower_bound(self) -> Floats:
        """A proved floor on `objective` for this place at this size, which an exact model reaches."""
        return self._found.lower_bound**2

    @statistic
    def gap(self) -> Floats:
        """By what fraction `objective` exceeds `lower_bound`."""
        norm, floor = self._found.objective_norm, self._found.lower_bound
        return np.where(norm == floor, 0, (norm / floor) ** 2 - 1)

    @statistic
    def coef(self) -> Floats:
        """The coefficients, intercept first, with 0 for the columns that are out and NaN where aliased."""
        coef = self._found.coef(self.factor)
        if self._found.aliased is not None:
            coef[:, self.factor.intercept :][self._found.aliased] = np.nan
        return coef

    @property
    def centred_coef(self) -> Floats:
        """The coefficients for the factor's columns less its `shift`: a column per model. 0 if aliased."""
        return self._found.centred_coef

    def predict(self, X: ArrayLike | Columns) -> Floats:
        """Predict the response for new rows, with a column for each model. X has all the columns.

        A prediction that rests on an aliased coefficient is NaN, with a warning.
        """
        x = own = rows_to_predict(X, self.which.shape[1], self._names)
        if self._found.factor_columns is not None:
            inputs.refuse_non_finite("X", x)
            own = inputs.take_columns(x, self._found.factor_columns)
        threads = thread_count(None, x.shape[0] * self.centred_coef.size)
        predictions = _core.predict_models(own, self.factor.core, self.centred_coef, threads)
        refuse_bad_rows(x, predictions)
        if self._found.aliased is not None:
            self._blank_undetermined(predictions, x)
        return predictions

    def _blank_undetermined(self, predictions: Floats, x: Predictors) -> None:
        undetermined = np.zeros(predictions.shape, bool)
        for model in np.flatnonzero(self.aliased.any(axis=1)).tolist():
            own = inputs.take_columns(x, np.flatnonzero(self.which[model]))
            undetermined[self.solution(model)._undetermined(own), model] = True
        predictions[undetermined] = np.nan
        rows = np.flatnonzero(undetermined.any(axis=1))
        if rows.size:
            warn_caller(
                f"the data do not determine some models' predictions for {rows.size} of the new rows, the "
                f"first being {rows[0]}: they depend on an aliased coefficient, and are NaN"
            )

    def solution(self, row: int) -> Solution | RidgeSolution:
        """Return the fit of one model's columns alone, with its standard errors and tests.

        With a ridge it is a `RidgeSolution`, which has the shrunken coefficients and no tests.
        """
        columns = np.flatnonzero(self.which[row]).tolist()
        return self._ridge_solution(row, columns) if self.ridge else self._solution_of(columns)

    def _solution_of(self, columns: list[int]) -> Solution:
        """The fit by least squares."""
        return self.factor.solve(self._found.in_factor(columns))._named(self._names_of(columns))

    def _ridge_solution(self, row: int, columns: list[int]) -> RidgeSolution:
        factor, first = self.factor, int(self.factor.intercept)
        design = [0] * first + [first + j for j in self._found.in_factor(columns)]
        centred_coef = self.centred_coef[:, row]
        coef = factor.core.unshifted_coef(centred_coef[:, None])[design, 0]
        aliased = self.aliased[row]
        coef[first:][aliased[columns]] = np.nan
        return RidgeSolution(
            coef=coef,
            rss=float(self.rss[row]),
            ridge=self.ridge,
            intercept=factor.intercept,
            names=self._names_of(columns),
            shift=factor.shift[[*design, -1]],
            centred_coef=centred_coef[design],
            constants=self._solution_of(np.flatnonzero(aliased).tolist()) if aliased.any() else None,
        )

    def _names_of(self, columns: list[int]) -> inputs.Names:
        return self._names and [self._names[j] for j in columns]

    def __repr__(self) -> str:
        return str(printer("subsets:subsets_text")(self, self._names))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {
            "factor": self.factor,
            "names": self._names,
            "n_offered": self._n_offered,
            "size_cap": self.size_cap,
            "scope": self._scope and self._scope._asdict(),
            **self._found._asdict(),
        }
        return _stored.reduce("subsets", state)

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        found = Found._make(state[key] for key in Found._fields)
        self = cls(state["factor"], found, state["names"], state["n_offered"], state["size_cap"])
        self._scope = state["scope"] and SearchScope(**state["scope"])
        return self


class SubsetStatistics(Statistics):
    """The statistics of each model of a search. Standard errors cost a fit of each, on first use."""

    def __init__(self, factor: RFactor, found: Found, n_offered: int | None) -> None:
        self._factor, self._found, self._n_offered = factor, found, n_offered
        self.intercept, self.nobs, self._log_weights = factor.intercept, factor.nobs, factor.core.log_weights
        self.rank = found.rank + factor.intercept
        self._residual_norm = found.residual_norm

    @statistic
    def aicc(self) -> Floats:
        """AIC corrected for small samples. It is infinite where there are too few rows for that."""
        parameters = self.rank + 1
        spare = self.nobs - parameters - 1
        return np.where(spare > 0, self.aic + 2 * parameters * (parameters + 1) / spare, np.inf)

    @statistic
    def ebic(self) -> Floats:
        """The extended BIC: BIC + 2 log(p choose k), for k of the p terms that are not forced out."""
        offered, sizes = self._n_offered, self._found.size
        if offered is None:  # a stored search may not say
            return np.full(len(sizes), np.nan)
        logs = np.array([math.log(math.comb(offered, size)) for size in range(sizes.max(initial=0) + 1)])
        return np.asarray(self.bic + 2 * logs[sizes])

    @stored
    def aliased(self) -> NDArray[np.bool]:
        models, columns = self._found.which.shape
        flags = np.zeros((models, self.intercept + columns), bool)
        if self._found.aliased is not None:
            flags[:, self.intercept :] = self._found.aliased
        return flags

    @statistic
    def _model_norm(self) -> Floats:
        total, norm = self._factor.solve([])._residual_norm, self._residual_norm
        return np.asarray(np.sqrt(np.maximum(total - norm, 0)) * np.sqrt(total + norm))

    @statistic
    def _coef(self) -> Floats:
        return self._found.coef(self._factor)

    def _solutions(self) -> list[tuple[NDArray[np.intp], Solution]]:
        """Each model's fit without its aliased columns, after the places of its coefficients in `coef`."""
        first = int(self.intercept)
        kept = map(np.flatnonzero, self._found.which & ~self.aliased[:, first:])
        return [
            (np.append(np.arange(first), first + columns), self._factor.solve(self._found.in_factor(columns)))
            for columns in kept
        ]

    @stored
    def _unit_std_err(self) -> Floats:
        values = np.full(self.aliased.shape, np.nan)
        for own, (places, fit) in zip(values, self._solutions(), strict=True):
            own[places] = fit._unit_std_err
        return values

    @stored
    def _correlation(self) -> Floats:
        models, width = self.aliased.shape
        values = np.full((models, width, width), np.nan)
        for own, (places, fit) in zip(values, self._solutions(), strict=True):
            own[np.ix_(places, places)] = fit._correlation
        return values


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds what it had found, with proved lower bounds."""

    def __init__(self, result: Any) -> None:
        super().__init__(
            "the models found so far are in this exception's .result (at a prompt, sys.last_value.result)"
        )
        self.result = result
