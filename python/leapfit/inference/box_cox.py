"""The power of the response that best suits a model (Box and Cox, JRSS B 26, 1964)."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from leapfit._arguments import checked_level
from leapfit._results import Result
from leapfit.arrays.inputs import as_real
from leapfit.formula.values import Floats
from leapfit.inference.column_space import counted_rows, orthonormal_basis
from leapfit.model import FormulaFit, classical_model

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Profile = Callable[[float], float]

_USUAL_RANGE = 2  # of powers, to each side of 0
_GRID_POINTS = 41
_LARGEST_EXPONENT = 300  # of e, in a power of the response, so that its square is in range
_POWER_ERROR = 1e-8
_FLAT = 1e-9  # a change in the log-likelihood, per row, that may be only rounding
_EXACT_FIT = 1e-24  # a share of the sum of squares that is only rounding


def boxcox(model: FormulaFit, lambdas: ArrayLike | None = None, *, conf_level: float = 0.95) -> BoxCox:
    """Find the power of the response that maximizes the normal likelihood, as `MASS::boxcox`.

    The response must be positive. It is divided by its geometric mean, and then becomes (y^λ − 1) / λ, or
    log y at λ = 0. Weights apply to the transformed response.

    Parameters
    ----------
    model : Model
    lambdas : array_like, optional
        The powers that `table` lists. The default is 41 from −2 to 2, or further if the interval needs it.
        The estimate and the interval do not depend on them.
    conf_level : float
        The interval's coverage.

    Returns
    -------
    BoxCox
        It has `estimate`, `conf_int` and `table`, and `leapfit.plot.boxcox` draws it.
    """
    level = checked_level(conf_level)
    profile, limit = _profile(classical_model(model, "boxcox"))
    estimate = _maximum(profile, limit, model)
    cutoff = profile(estimate) - float(special.chdtri(1, 1 - level)) / 2
    lower, upper = (_crossing(profile, cutoff, estimate, end) for end in (-limit, limit))
    if lambdas is None:
        shown = [-_USUAL_RANGE, _USUAL_RANGE, *filter(math.isfinite, (lower, estimate, upper))]
        powers = _grid(math.floor(min(shown)), math.ceil(max(shown)), limit)
    else:
        powers = np.array(as_real("lambdas", lambdas), np.float64, ndmin=1)
        if powers.ndim > 1 or not len(powers) or not (np.abs(powers) <= limit).all():
            raise ValueError(f"lambdas must be a list of numbers from {-limit:.4g} to {limit:.4g}")
    return BoxCox(
        formula=model.formula,
        estimate=estimate,
        conf_int=(lower, upper),
        conf_level=level,
        loglik=profile(estimate),
        cutoff=cutoff,
        lambdas=powers,
        profile=np.array([profile(power) for power in powers.tolist()]),
    )


def _profile(model: FormulaFit) -> tuple[Profile, float]:
    """The profile log-likelihood, less a constant, and the largest size of a power that it can take."""
    if model.design.offset is not None:
        raise ValueError("boxcox takes no model with an offset, which is on the scale of one power only")
    rows, root_weights = counted_rows(model)
    response = model._response[rows]
    if response.min() <= 0:
        row = int(rows[response.argmin()])
        raise ValueError(
            f"boxcox needs a positive response, but row {model.design.sample._label(row)} has "
            f"{response.min():g}"
        )
    if not model.df_residual or np.ptp(response) == 0:
        raise _undetermined(model)
    logs = np.log(response)
    logs -= logs.mean()
    basis = orthonormal_basis(model, rows, root_weights)
    if model.design.weights is not None:
        root_weights = root_weights / math.exp(np.log(root_weights).mean())

    @cache
    def squares(power: float) -> tuple[float, float]:
        """The residual sum of squares, and how much of it rounding could explain."""
        transformed = (np.expm1(power * logs) / power if power else logs) * root_weights
        # einsum runs on one thread, where BLAS would wake its threads for each of these small products.
        effects = np.einsum("ij,i->j", basis, transformed)
        residuals = transformed - np.einsum("ij,j->i", basis, effects)
        rounding = _EXACT_FIT * np.square(effects).sum() + sys.float_info.min
        return float(np.square(residuals).sum()), float(rounding)

    unit_power = 1 / float(np.abs(logs).max())
    if all(rss <= rounding for rss, rounding in map(squares, (0, unit_power))):
        raise _undetermined(model)
    return lambda power: -len(logs) / 2 * math.log(max(squares(power))), _LARGEST_EXPONENT * unit_power


def _undetermined(model: FormulaFit) -> ValueError:
    return ValueError(f"{model.formula} fits every power of the response perfectly, so none is best")


def _grid(low: float, high: float, limit: float) -> Floats:
    return np.linspace(max(low, -limit), min(high, limit), _GRID_POINTS).round(12) + 0.0


def _maximum(profile: Profile, limit: float, model: FormulaFit) -> float:
    """The best power on a grid that widens until it holds a peak, refined between its neighbours."""
    from scipy.optimize import minimize_scalar  # slow to import

    reach: float = _USUAL_RANGE
    while True:
        powers = _grid(-reach, reach, limit).tolist()
        heights = np.array([profile(power) for power in powers])
        best = int(heights.argmax())
        if heights[best] - heights[[0, -1]].max() > _FLAT * model.nobs:
            break
        if reach >= limit:
            raise ValueError(f"the likelihood of {model.formula} has no maximum at any power within range")
        reach *= 2 * _USUAL_RANGE
    bounds = powers[best - 1], powers[best + 1]
    found = minimize_scalar(lambda power: -profile(power), bounds=bounds, options={"xatol": _POWER_ERROR})
    return float(max(powers[best], found.x, key=profile))


def _crossing(profile: Profile, cutoff: float, estimate: float, end: float) -> float:
    """Where the profile falls to the cutoff on the way to `end`, or infinity if it never does."""
    from scipy.optimize import brentq

    step = math.copysign(2 * _USUAL_RANGE / _GRID_POINTS, end)
    while abs(step) < abs(end - estimate) and profile(estimate + step) > cutoff:
        step *= 2
    outer = estimate + min(step, end - estimate, key=abs)
    if profile(outer) > cutoff:
        return math.copysign(math.inf, end)
    return float(brentq(lambda power: profile(power) - cutoff, estimate, outer, xtol=_POWER_ERROR))


@dataclass(repr=False, eq=False, kw_only=True)
class BoxCox(Result):
    """The result of `boxcox`.

    Attributes
    ----------
    estimate : float
        The power of greatest likelihood.
    conf_int : (lower, upper)
        The powers that a likelihood-ratio test does not reject.
    table : DataFrame
        The profile log-likelihood `loglik` at each `lambda`, less a constant, as MASS gives it.
    loglik, cutoff : float
        Its value at the estimate, and at the ends of the interval.
    """

    formula: str
    estimate: float
    conf_int: tuple[float, float]
    conf_level: float
    loglik: float
    cutoff: float
    lambdas: Floats
    profile: Floats

    _stored_as = "box_cox"
    _view = "diagnostics:BoxCoxView"

    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame({"lambda": self.lambdas, "loglik": self.profile})
