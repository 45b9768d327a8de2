"""Linear combinations of a fit's coefficients: their estimates, errors, tests and intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leapfit.arrays import distributions
from leapfit.arrays.covariance import row_norms, shifted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.inputs import Floats
    from leapfit.arrays.solution import Solution


@dataclass(eq=False)
class Combinations:
    """Estimates with their joint covariance. What the data do not determine is NaN.

    Attributes
    ----------
    estimate, std_err : ndarray
    df : float
        The degrees of freedom of their t tests.
    root : ndarray
        A row for each combination. Times its transpose, it is their covariance.
    """

    estimate: Floats
    std_err: Floats
    df: float
    root: Floats

    @property
    def covariance(self) -> Floats:
        return self.root @ self.root.T

    @property
    @np.errstate(all="ignore")
    def t_values(self) -> Floats:
        return self.estimate / self.std_err

    @property
    def p_values(self) -> Floats:
        """Two-sided, and not adjusted for their number."""
        return np.asarray(distributions.t_two_sided(self.t_values, self.df))

    def confint(self, level: float = 0.95) -> Floats:
        """The lower and upper limits, with a row for each combination."""
        return distributions.t_interval(self.estimate, self.std_err, level, self.df)


def combine(fit: Solution, weights: ArrayLike) -> Combinations:
    """Estimate ``weights @ coef`` for a fit of one response, with the fit's own covariance.

    `weights` has a row for each combination and a column for each coefficient, the intercept and aliased
    ones included. A difference of two means may be determined when neither is, so pass differences as rows.
    """
    rows = np.asarray(weights, dtype=np.float64)
    solved, covariance = fit._solved, fit._covariance
    shift, response_shift = solved.shift[:-1], solved.shift[-1]
    centred = shifted(rows, shift)
    estimate = centred @ solved.centred_coef[:, 0]
    if fit.intercept:
        estimate += rows[:, 0] * response_shift
    root = covariance.root_of(rows)
    if fit.rank < len(shift):
        undetermined = _undetermined(fit, centred)
        estimate[undetermined] = np.nan
        root[undetermined] = np.nan
    std_err = np.where(np.isnan(estimate), np.nan, row_norms(root))
    return Combinations(estimate, std_err, covariance.df, root)


def _undetermined(fit: Solution, centred: Floats) -> NDArray[np.intp]:
    """The positions of the combinations that rest on an aliased coefficient."""
    inverse, shift = fit._shifted_inverse()
    if fit.intercept:
        # The core takes the shift from each row. One as large as a row of the data keeps its digits in that.
        reach = row_norms(centred @ inverse) / abs(inverse[0, 0])
        centred = centred / np.where(reach == 0, 1, reach)[:, None]
    return fit.factor.core.undetermined_rows(
        centred + shift, intercept=False, columns=fit._columns, threads=1
    )
