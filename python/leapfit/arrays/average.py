"""Averages over all subsets, as plain arrays. `average` is the one caller of the core's."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from leapfit import _core
from leapfit._arguments import as_count
from leapfit.arrays import wide
from leapfit.arrays.progress import LongWork, warn_caller
from leapfit.arrays.ranking import core_criterion
from leapfit.arrays.runtime import thread_count
from leapfit.arrays.search_options import SearchOptions

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.inputs import Floats
    from leapfit.arrays.term_rules import TermRules

AverageCriterion: TypeAlias = Literal["aic", "aicc", "bic", "g"]
AverageMethod: TypeAlias = Literal["auto", "exact", "sample"]

_LARGEST_R_HAT = 1.05
_NOTABLE_WEIGHT_AT_CAP = 0.05
_MOST_TOP_MODELS = 100_000
_MOST_SWEEPS = 10**18
_RANGE_OF_G = (1e-100, 1e100)


class AverageProgress(NamedTuple):
    """What a `progress` callback is given. `error` is as proved so far, or NaN while sampling."""

    seconds: float
    models: int
    error: float


@dataclass(frozen=True)
class AverageOptions:
    """The keywords of `average_subsets`, checked, apart from the rules about terms."""

    criterion: AverageCriterion = "bic"
    g: float | None = None
    prior: float | Literal["beta-binomial"] = 0.5
    max_error: float = 1e-3
    method: AverageMethod = "auto"
    seed: int = 0
    sweeps: int | None = None
    n_top: int = 100
    max_size: int | None = None
    time_limit: float | None = None
    threads: int | None = None
    progress: bool | Callable[[AverageProgress], object] | None = None

    def __post_init__(self) -> None:
        # The search checks the keywords that it has too.
        shared = SearchOptions(
            max_size=self.max_size,
            time_limit=self.time_limit,
            progress=None if callable(self.progress) else self.progress,
        )
        checked: dict[str, object] = {
            "criterion": _one_of("criterion", self.criterion, get_args(AverageCriterion)),
            "method": _one_of("method", self.method, get_args(AverageMethod)),
            "seed": as_count("seed", self.seed, 0),
            "n_top": as_count("n_top", self.n_top),
            "max_size": shared.max_size,
            "time_limit": shared.time_limit,
        }
        if self.n_top > _MOST_TOP_MODELS:
            raise ValueError(f"n_top must be at most {_MOST_TOP_MODELS:,}, not {self.n_top}")
        if self.sweeps is not None:
            checked["sweeps"] = as_count("sweeps", self.sweeps)
        if not 0 <= _number(self.max_error) < 1:
            raise ValueError(f"max_error must be at least 0 and below 1, not {self.max_error!r}")
        if not (isinstance(self.prior, str) and self.prior == "beta-binomial"):
            if not 0 < _number(self.prior) < 1:
                raise ValueError(f'prior must lie between 0 and 1, or be "beta-binomial", not {self.prior!r}')
            checked["prior"] = float(self.prior)
        if self.g is not None:
            if checked["criterion"] != "g":
                raise ValueError(f'g applies only with criterion="g", not with {self.criterion!r}')
            if not _RANGE_OF_G[0] <= _number(self.g) <= _RANGE_OF_G[1]:
                raise ValueError(f"g must be a positive number, from 1e-100 to 1e100, not {self.g!r}")
            checked["g"] = float(self.g)
        vars(self).update(checked)  # past the guard against assignment


AVERAGE_KEYWORDS = tuple(field.name for field in fields(AverageOptions))


def _one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value.lower()


def _number(value: object) -> float:
    """NaN, which is in no range, for what is not a number."""
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan


@dataclass(frozen=True, eq=False)
class Averaged:
    """The arrays of cpp/include/leapfit/average.hpp, with the settings that were used.

    `top_terms` has a row of flags by term for each top model. `interrupted` is whether Ctrl-C ended the work.
    """

    method: Literal["exact", "sample"]
    criterion: AverageCriterion
    g: float | None
    prior: float | str
    max_size: int
    inclusion: Floats
    inclusion_std_err: Floats
    coef: Floats
    std_err: Floats
    size_weights: Floats
    top_terms: NDArray[np.bool]
    top_weights: Floats
    top_residual_norms: Floats
    top_ranks: NDArray[np.intp]
    error: float
    r_hat: float
    models: int
    finished: bool
    interrupted: bool

    @property
    def median(self) -> NDArray[np.bool]:
        """Flags for the terms that are more likely in than out."""
        return self.inclusion > 0.5


class _AverageReporter(LongWork):
    _layout = "{desc}"

    def __call__(self, seconds: float, models: int, error: float) -> None:
        proved = "sampling" if math.isnan(error) else f"error at most {error:.2g}"
        self._report(
            AverageProgress(seconds, models, error),
            text=f"Averaging: {seconds:.0f} s, {models:,} models, {proved}",
            warning=f"the average over subsets has run for {seconds:.0f} s ({proved}). It goes on. To end "
            "sooner, set time_limit, max_size, a larger max_error or fewer sweeps",
        )


def average(
    factor: RFactor, rules: TermRules, options: AverageOptions, *, started: float | None = None
) -> Averaged:
    """Average over the subsets of a factor that `check_searchable` has passed.

    The time limit runs from `started`, a value of `time.perf_counter`. After Ctrl-C it returns what it has.
    """
    started = time.perf_counter() if started is None else started
    g = None
    if options.criterion == "g":
        g = float(factor.nobs) if options.g is None else options.g
        if factor.nobs < factor.intercept + 3:
            raise ValueError(f'criterion="g" needs at least {factor.intercept + 3} rows, not {factor.nobs}')
    # Zellner's weights stay finite as a fit becomes perfect, so they need no cap.
    cap = wide.size_cap(factor, rules) if g is None and options.max_size is None else None
    max_size = rules.largest_size(options.max_size if cap is None else cap)
    _refuse_endless(factor, rules, options, max_size)

    settings = _core_options(options, g)
    settings.terms = rules.core_terms
    settings.max_size = max_size
    if options.time_limit is not None:
        settings.time_limit = options.time_limit - (time.perf_counter() - started)
    reporter = _AverageReporter(options.progress)
    try:
        found = _core.average_subsets(factor=factor.core, options=settings, progress=reporter)
    finally:
        reporter.close()
    if found.stopped_by is not None and not isinstance(found.stopped_by, (StopIteration, KeyboardInterrupt)):
        raise found.stopped_by

    result = _as_averaged(found, options, g, max_size)
    if result.r_hat > _LARGEST_R_HAT:
        warn_caller(
            f"the sampler's chains disagree (r_hat is {result.r_hat:.3g}), so the averages may be further "
            'off than their standard errors say: set more sweeps, a smaller max_size or method="exact"'
        )
    if cap is not None and result.size_weights[cap] > _NOTABLE_WEIGHT_AT_CAP:
        warn_caller(
            f"{result.size_weights[cap]:.0%} of the weight is at the size cap of {cap}, which applies "
            'because all the columns could fit the rows exactly. Set max_size, or prior="beta-binomial"'
        )
    return result


def _refuse_endless(factor: RFactor, rules: TermRules, options: AverageOptions, max_size: int) -> None:
    if options.method != "exact" or callable(options.progress):
        return
    if wide.is_endless(factor, rules, SearchOptions(max_size=max_size, time_limit=options.time_limit)):
        raise ValueError(
            f"an exact sum over {len(rules.offered_columns):,} columns on {factor.nobs:,} rows has over "
            f"{wide.MOST_SUBSETS:.0e} subsets and would not end: set a small max_size, a time_limit, or "
            'method="sample"'
        )


def _core_options(options: AverageOptions, g: float | None) -> _core.AverageOptions:
    settings = _core.AverageOptions()
    if options.criterion != "g":
        settings.criterion = core_criterion(options.criterion)
    settings.g = g or 0
    if isinstance(options.prior, str):
        settings.beta_binomial = True
    else:
        settings.prior = options.prior
    settings.method = getattr(_core.AverageMethod, options.method)
    settings.max_error = float(options.max_error)
    settings.top_count = options.n_top
    settings.seed = options.seed % 2**64
    settings.sweeps = min(options.sweeps or 0, _MOST_SWEEPS)
    settings.threads = thread_count(options.threads)
    return settings


def _as_averaged(
    found: _core.AverageResult, options: AverageOptions, g: float | None, max_size: int
) -> Averaged:
    top_terms = np.zeros((len(found.top_weights), len(found.inclusion)), bool)
    for row, terms in zip(top_terms, found.top_terms, strict=True):
        row[terms] = True
    return Averaged(
        method="sample" if found.sampled else "exact",
        criterion=options.criterion,
        g=g,
        prior=options.prior,
        max_size=max_size,
        inclusion=found.inclusion,
        inclusion_std_err=found.inclusion_std_err,
        coef=found.coef,
        std_err=found.std_err,
        size_weights=found.size_weights,
        top_terms=top_terms,
        top_weights=found.top_weights,
        top_residual_norms=found.top_residual_norms,
        top_ranks=found.top_ranks,
        error=found.error,
        r_hat=found.r_hat,
        models=found.models,
        finished=found.finished,
        interrupted=isinstance(found.stopped_by, KeyboardInterrupt),
    )
