"""Selection criteria that need more than one model's own fit, and the ranking of models by a criterion."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit.arrays.statistics import Statistics, extract_aic
from leapfit.inference._arguments import checked_number
from leapfit.selection.step_ties import TIE, ranked

if TYPE_CHECKING:
    from leapfit.arrays.search import Criterion
    from leapfit.formula.values import Floats, Rows

CRITERIA = ("aic", "bic", "cp", "adj_r_squared")


@np.errstate(all="ignore")
def sbic(rss: Any, nobs: int, rank: Any, full_variance: float) -> Any:
    """Sawa's Bayesian criterion, given the mean squared error of the full model."""
    q = np.divide(nobs * full_variance, rss)
    return nobs * np.log(np.divide(rss, nobs)) + 2 * (rank + 2) * q - 2 * q**2


@np.errstate(all="ignore")
def cp(rss: Any, nobs: float, rank: Any, full_variance: float) -> Any:
    """Mallows' Cp."""
    return np.divide(rss, full_variance) - nobs + 2 * rank


@np.errstate(all="ignore")
def criteria_of(fits: Statistics, full_variance: float) -> dict[str, Floats]:
    """All of olsrr's criteria that need no rows."""
    n, p, rss, variance = fits.nobs, fits.rank, fits.rss, fits.sigma**2
    df, df_less_one = (np.where(count > 0, count, np.nan) for count in (n - p, n - p - 1))
    inflation = (n + 1) * (n - 2) / (n * df_less_one)
    return {
        "rss": rss,
        "r_squared": fits.r_squared,
        "adj_r_squared": fits.adj_r_squared,
        "cp": cp(rss, n, p, full_variance),
        "aic": fits.aic,
        "sbic": sbic(rss, n, p, full_variance),
        "bic": fits.bic,
        "msep": rss * inflation,
        "gmsep": variance * inflation,
        "fpe": variance * (n + p) / n,
        "hsp": variance / df_less_one,
        "apc": rss / fits.tss * (n + p) / df,
    }


def checked_criterion(criterion: object) -> Any:
    """One of `CRITERIA`, or a penalty per coefficient."""
    if isinstance(criterion, str):
        if criterion.lower() in CRITERIA:
            return criterion.lower()
    elif not isinstance(criterion, bool) and (penalty := checked_number("criterion", criterion)) >= 0:
        return penalty
    raise ValueError(
        f"criterion must be one of {', '.join(map(repr, CRITERIA))} or a number from 0, not {criterion!r}"
    )


def penalty_of(criterion: Any, nobs: float) -> float:
    """What "aic", "bic" or a number charges for a coefficient."""
    return 2.0 if criterion == "aic" else math.log(nobs) if criterion == "bic" else float(criterion)


@np.errstate(all="ignore")
def first_places(
    criterion: Criterion, rss: Floats, rank: Rows, nobs: float, full_variance: float, count: int = 1
) -> Rows:
    """The positions of the best models, by a checked criterion or else by RSS.

    A tie by a criterion goes to fewer coefficients. After that, any tie goes to the earlier model.
    """
    if criterion is None:
        scores = extract_aic(rss, nobs, rank, 0)
    elif criterion == "cp":
        if math.isnan(full_variance):
            raise ValueError(
                'criterion "cp" needs the sigma of the full model, which has no degrees of freedom'
            )
        scores = cp(rss, nobs, rank, full_variance) if full_variance else np.where(rss > 0, np.inf, rank)
    elif criterion == "adj_r_squared":  # which falls as the mean square rises
        scores = np.where(rank < nobs, nobs * np.log(rss / (nobs - rank)), np.inf)
    else:
        scores = extract_aic(rss, nobs, rank, penalty_of(criterion, nobs))
    last = min(count, len(scores)) - 1
    near = np.flatnonzero(scores <= np.partition(scores, last)[last] + TIE * nobs)
    if criterion is not None:
        near = near[np.argsort(rank[near], kind="stable")]
    return near[ranked(scores[near].tolist(), TIE * nobs)[:count]]
