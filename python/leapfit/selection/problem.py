"""A design and its candidate subsets, with the factor that stands for the rows in every search of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from leapfit import _core, _stored
from leapfit.arrays import inputs
from leapfit.arrays.factor import Factor
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search import search_factor
from leapfit.arrays.subsets import Found, Subsets
from leapfit.formula import Dataset, Design, open_frame, read_formula
from leapfit.formula.terms import names_in
from leapfit.formula.values import Floats, Mask
from leapfit.model import Model
from leapfit.model.fitting import Options, check_contrasts, fit_formula
from leapfit.model.storage import design_from_state, design_state
from leapfit.selection.criteria import checked_criterion, first_places
from leapfit.selection.space import Space, all_codings, space_of
from leapfit.selection.split_model import model_of_columns
from leapfit.selection.step_ties import perfect_rss

MOST_LISTED = 1 << 22  # models
_MOST_FLAGS = 400_000_000  # models times columns
_MOST_RECODED = 1 << 20  # models; few enough that no time limit is needed
_PRESS_BATCH = 2e9  # operations between two chances for Ctrl-C


class Problem:
    """What `regsubsets`, `all_subsets` and `cv_subsets` search.

    Attributes
    ----------
    rows : Rows
        The design's columns, and after them those of any other coding that a candidate has.
    factor : Factor
        Of those.
    """

    def __init__(self, design: Design, options: Options, space: Space, factor: Factor | None = None) -> None:
        self.design, self.options, self.space = design, options, space
        columns, self._codings = all_codings(design, space)
        self.rows = inputs.Rows(columns, design.target, design.weights)
        self._fitted: Model | None = None  # the model that gave the factor, which has a checksum of the rows
        self._watches_rows = factor is None
        self.factor = self._factorize() if factor is None else factor

    @classmethod
    def of(
        cls,
        model: str | Model,
        data: Any = None,
        *,
        by: str = "term",
        hierarchy: bool = True,
        force_in: Any = (),
        force_out: Any = (),
        column_groups: Any = None,
        requires: Mapping[Any, Any] | None = None,
        intercept: bool | None = None,
        tol: float | None = None,
        threads: int | None = None,
        **arguments: Any,
    ) -> Problem:
        """`arguments` are `lm`'s weights, offset, subset, contrasts and functions."""

        def build(design: Design, options: Options, fitted: Model | None = None) -> Problem:
            if intercept is not None and inputs.as_flag("intercept", intercept) != design.intercept:
                design = design.with_terms(design.terms, bool(intercept))
            space = space_of(design, by, hierarchy, force_in, force_out, column_groups, requires)
            if fitted is None:
                return cls(design, options, space)
            if design is not fitted.design or space.switches or options.tol != fitted.options.tol:
                fitted.check_unchanged()
                return cls(design, options, space)
            self = cls(design, options, space, fitted.fit.factor)
            self._fitted = fitted
            return self

        given = {name: value for name, value in arguments.items() if value is not None}
        if isinstance(model, Model):
            if given or data is not None:
                model = model.update(data=data, **given)
            old = model.options
            options = Options(old.tol if tol is None else tol, old.threads if threads is None else threads)
            return build(model.design, options, model)
        if not isinstance(model, str):
            raise TypeError(
                f"the first argument must be a formula or a result of lm, not {type(model).__name__}: "
                "best_subsets takes arrays"
            )

        # As lm does, but with no pass for the residuals of a model that nobody asked for.
        frame = open_frame(data, names_in(model))
        formula = read_formula(model, frame.names)
        dataset = Dataset(frame, given.get("functions"), given.get("contrasts"))
        by_row = {name: given.get(name) for name in ("subset", "weights", "offset")}
        self = fit_formula(formula, dataset, by_row, lambda design: build(design, Options(tol, threads)))
        check_contrasts(given.get("contrasts"), self.design)
        return self

    def _factorize(self) -> Factor:
        x, intercept = self.rows.x, self.design.intercept
        threads = thread_count(self.options.threads, x.shape[0] * (x.shape[1] + 2))
        factor = Factor.of(self.rows, intercept, inputs.as_tolerance(self.options.tol, x, intercept), threads)
        if factor.nobs == 0:
            raise ValueError("weights are all zero")
        return factor

    def check_unchanged(self) -> None:
        """Large data are not copied, and can be written to through a NumPy array that shares their memory."""
        if self._fitted is not None:
            self._fitted.check_unchanged()
        elif self._watches_rows and not all(map(np.array_equal, self._factorize()[:2], self.factor[:2])):
            raise ValueError("the data have changed since they were searched: search them again")

    def full_variance(self, factor: Factor) -> float:
        """The mean squared error of the model with every term."""
        return float(factor.solve(range(len(self.space.of_column))).sigma ** 2)

    def search(self, factor: Factor, **settings: Any) -> Subsets:
        """`search_factor` within the space, on the factor of all the rows or of some."""
        space = self.space
        self._check_max_size(settings.get("max_size"))
        settings["threads"] = self.options.threads
        if space.switches:
            return self._best_of_listing(factor, settings)
        grouped = len(space.labels) < len(space.of_column)
        keys: Any = space.labels if grouped else range(len(space.labels))
        groups, outside = [keys[unit] for unit in space.of_column.tolist()], space.mask(space.forced_out)
        for column in self._lost_columns(factor) if grouped and factor is not self.factor else ():
            groups[column], outside[column] = column, True
        return search_factor(
            factor,
            force_in=space.mask(space.forced_in) & ~outside,
            force_out=outside,
            column_groups=groups if grouped else None,
            requires={keys[unit]: [keys[other] for other in others] for unit, others in space.needs.items()},
            **settings,
        )

    def _lost_columns(self, part: Factor) -> Iterator[int]:
        """The columns of a term that only some of the rows fail to determine, as when they lack a rare level.

        The term stays a candidate without them, as `lm` on those rows would drop the level.
        """
        columns = self.space.unit_columns()
        for unit, own in enumerate(columns):
            if len(own) > 1:
                both = [j for other in self.space.needs.get(unit, ()) for j in columns[other]] + own
                lost = part.solve(both).aliased[-len(own) :]
                if lost.any() and not lost.all() and not self.factor.solve(both).aliased.any():
                    yield from compress(own, lost)

    def listing(self, factor: Factor, max_size: int | None, most: int = MOST_LISTED) -> Found | None:
        """Every candidate from size 0, in dictionary order and with no coefficients. None if too many."""
        space = self.space
        self._check_max_size(max_size)
        roles = dict.fromkeys(space.forced_in, 1) | dict.fromkeys(space.forced_out, 2)
        terms = [
            (
                [np.add(columns, factor.intercept) for columns in self._codings.get(unit, [own])],
                [others for _, others in space.switches.get(unit, ())],
                space.needs.get(unit, []),
                roles.get(unit, 0),
            )
            for unit, own in enumerate(space.unit_columns())
        ]
        largest = len(terms) if max_size is None else min(max_size, len(terms))
        listed = _core.list_subsets(factor[:6], factor.tolerance, terms, largest, self.most_models(most))
        if listed is None:
            return None
        size, which, norm = listed
        if not len(size):
            raise ValueError("force_in has a column that is constant or depends on its others")
        return Found(size, which, np.empty((0, len(size))), norm, norm, np.ones(len(size), bool), len(size))

    def most_models(self, most: int = MOST_LISTED) -> int:
        return min(most, _MOST_FLAGS // max(self.factor.n_columns, 1))

    def _check_max_size(self, max_size: int | None) -> None:
        forced = [self.space.labels[unit] for unit in self.space.forced_in]
        if max_size is not None and inputs.as_count("max_size", max_size, 0) < len(forced):
            raise ValueError(
                f"max_size is {max_size}, but force_in with all that it needs is {', '.join(forced)}"
            )

    def _best_of_listing(self, factor: Factor, settings: dict[str, Any]) -> Subsets:
        """Where a factor is recoded, a term that joins can take columns away, which no bound allows for."""
        trivial: dict[str, Any] = {"max_size": 0, "criterion": None, "progress": False}
        search_factor(factor, **settings | trivial)  # checks the other settings
        listed = self.listing(factor, settings.get("max_size"), _MOST_RECODED)
        if listed is None:
            raise self.space.refusal(f"there are more than {self.most_models(_MOST_RECODED):,}")
        criterion, nbest = settings.get("criterion"), settings.get("nbest", 1)
        rss = np.maximum(listed.residual_norm**2, perfect_rss(factor.solve([])))
        rank, variance = listed.which.sum(axis=1) + factor.intercept, self.full_variance(factor)
        if criterion is None:
            groups = [np.flatnonzero(listed.size == size) for size in np.unique(listed.size) if size]
        else:
            criterion, groups = checked_criterion(criterion), [np.arange(len(rss))]
        best = [g[first_places(criterion, rss[g], rank[g], factor.nobs, variance, nbest)] for g in groups]
        found = take(listed, np.concatenate([np.empty(0, np.intp), *best]))
        coef = np.zeros((factor.intercept + factor.n_columns, len(found.size)))
        for own, which in zip(coef.T, found.which, strict=True):
            fit = factor.solve(np.flatnonzero(which).tolist())
            own[fit._columns] = fit._solved.centred_coef[:, 0]
        return Subsets(factor, found._replace(centred_coef=coef))

    @cached_property
    def _leading_columns(self) -> list[int]:
        return [columns[0] for columns in self.space.unit_columns()]

    def units_in(self, which: Mask) -> Mask:
        """From a row of flags by column for each model, one of flags by unit."""
        member = which[:, self._leading_columns]
        for unit, codings in self._codings.items():
            member[:, unit] = which[:, [columns[0] for columns in codings]].any(axis=1)
        return member

    def press(self, which: Mask) -> Floats:
        """The PRESS of each model."""
        self.check_unchanged()
        factor, norms = self.factor, np.empty(len(which))
        keys = np.packbits(which, axis=1).T[::-1]  # in this order, neighbours share their first columns
        order = np.lexsort(keys) if len(keys) else np.arange(len(which))
        batch = max(int(_PRESS_BATCH / (len(self.rows.y) * (factor.n_columns + 40))), 16)
        threads = thread_count(self.options.threads, len(self.rows.y) * which.size)
        for models in np.split(order, range(batch, len(order), batch)):
            norms[models] = _core.press_norms(
                *self.rows, factor[:6], factor.tolerance, which[models], threads
            )
        return norms**2

    def model(self, which: Mask) -> Model:
        """The fit of one candidate, given its flags by column."""
        design, columns = self.design, np.flatnonzero(which).tolist()
        try:
            if self.space.by == "term":
                units = np.flatnonzero(self.units_in(which[None])[0])
                model = Model(design.with_terms(design.terms[unit] for unit in units), self.options)
            else:
                model = model_of_columns(design, self.options, columns)
        except ValueError:
            self.check_unchanged()
            raise
        expected = self.factor.solve(columns)
        now, then = (np.sort([fit.rss, *fit._coef]) for fit in (model.fit, expected))
        if not np.allclose(now, then, rtol=1e-9, atol=0):
            self.check_unchanged()  # a pass over all the columns, to tell a change from rounding
        return model

    def state(self) -> _stored.State:
        self.check_unchanged()
        if not self.design.matches_frame():
            raise ValueError("a column has changed since it was searched: search again")
        return {
            "design": design_state(self.design),
            "tol": self.options.tol,
            "space": self.space._asdict(),
            "factor": self.factor,
        }

    @classmethod
    def from_state(cls, state: _stored.State) -> Self:
        design, space = design_from_state(state["design"]), Space(**state["space"])
        return cls(design, Options(state["tol"]), space, state["factor"])


def take(found: Found, rows: Any) -> Found:
    """Some of the models."""
    size, which, coef, norm, floor, exact, nodes = found
    return Found(size[rows], which[rows], coef[:, rows], norm[rows], floor[rows], exact[rows], nodes)
