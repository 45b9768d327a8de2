"""Selection criteria that need more than one model's own fit."""

from __future__ import annotations

from typing import Any

import numpy as np


@np.errstate(all="ignore")
def sbic(rss: Any, nobs: int, rank: Any, full_variance: float) -> Any:
    """Sawa's Bayesian criterion, given the mean squared error of the full model."""
    q = np.divide(nobs * full_variance, rss)
    return nobs * np.log(np.divide(rss, nobs)) + 2 * (rank + 2) * q - 2 * q**2
