"""The covariance of a fit's coefficients, from which every test and interval is made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit._stored import State, fields

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from leapfit.arrays.inputs import Floats
    from leapfit.arrays.solution import Solution

CLASSICAL = "classical"
NO_SHARE = 1e-8  # of a standard error: a part below this is rounding error
_STORED_KEYS = ("root", "scale", "std_err", "df", "label", "effect_root", "unknown", "least")


@dataclass(eq=False)
class Covariance:
    """A covariance matrix, held as a root in the coordinates of the centred columns.

    The variance of a combination is then a sum of squares. From the matrix itself it would be a difference,
    which loses every digit when a column is far from 0.

    Attributes
    ----------
    root : ndarray
        A row per coefficient, 0 where aliased. ``scale * root`` times its transpose is the covariance of the
        coefficients of the columns less `shift`.
    inverse : ndarray
        R^-1 of those columns, which takes the effects Q'y to their coefficients. It is the classical root.
    shift : ndarray
        What was taken from each column. It is 0 for the intercept, and for every column without one.
    scale : float
        Sigma, or another unit that keeps the root in range. There is one for each response.
    std_err : ndarray
        Of the coefficients. NaN where aliased or unknown.
    df : float
        The degrees of freedom of t tests, and of the denominator of F tests.
    label : str
        The kind of errors, as it is printed.
    effect_root : ndarray or None
        The root for the effects, with entries up to 1. None stands for the classical one, the identity.
    unknown : ndarray or None
        Unit columns: the directions of the effects whose variance the data cannot tell.
    least : float
        A standard error of the effects below this times `scale` is rounding error, and so unknown too.
    """

    root: Floats
    inverse: Floats
    shift: Floats
    scale: Any
    std_err: Floats
    df: float
    label: str = CLASSICAL
    effect_root: Floats | None = None
    unknown: Floats | None = None
    least: float = 0.0

    @property
    def is_classical(self) -> bool:
        return self.label == CLASSICAL

    @property
    @np.errstate(all="ignore")
    def matrix(self) -> Floats:
        """The covariance of the coefficients, with NaN in the row and column of one that has no error."""
        directions = unit_rows(unshifted(self.root, self.shift))
        return self.std_err[..., None] * self.std_err[..., None, :] * (directions @ directions.T)

    def state(self) -> State:
        """For a pickle that holds the fit too."""
        return fields(self, _STORED_KEYS)

    @classmethod
    def from_state(cls, state: State, fit: Solution) -> Covariance:
        inverse, shift = fit._shifted_inverse()
        return cls(inverse=inverse, shift=shift, **state)

    def root_of(self, combinations: Floats) -> Floats:
        """A root of the covariance of combinations of the coefficients: a row for each, NaN if unknown."""
        centred = shifted(combinations, self.shift)
        root: Floats = centred @ self.root * self.scale
        root[self.are_unknown(lambda map_: row_norms(centred @ map_))] = np.nan
        return root

    def are_unknown(self, lengths: Callable[[Floats], Floats]) -> NDArray[np.intp]:
        """The positions of the combinations that have no known variance.

        `lengths` multiplies the shifted combinations by a matrix, and gives the length of each row.
        """
        if self.unknown is None and not self.least:
            return np.empty(0, np.intp)
        classical = lengths(self.inverse)
        found = lengths(self.root) < self.least * classical
        if self.unknown is not None:
            found |= lengths(self.inverse @ self.unknown) > NO_SHARE * classical
        return np.flatnonzero(found)


def of_effects(
    fit: Solution,
    root: Floats,
    unit: float,
    df: float,
    label: str,
    *,
    unknown: Floats | None = None,
    least: float = 0.0,
) -> Covariance:
    """The covariance for which ``unit * root`` is a root of that of the fit's effects.

    `least` is in the units of the effects.
    """
    if not root.shape[1]:
        root = np.zeros((fit.rank, 1))
    size = float(np.abs(root).max(initial=0)) or 1.0
    effect_root, scale = root / size, unit * size
    least = least / scale if scale > 0 else 0.0
    if least and np.count_nonzero(np.linalg.svd(effect_root, compute_uv=False) >= least) == fit.rank:
        least = 0.0  # nothing is below it, which spares predictions two passes
    if unknown is not None and not unknown.size:
        unknown = None
    inverse, shift = fit._shifted_inverse()
    root = inverse @ effect_root
    std_err = row_norms(unshifted(root, shift)) * scale
    covariance = Covariance(root, inverse, shift, scale, std_err, df, label, effect_root, unknown, least)
    std_err[fit.aliased] = np.nan
    std_err[covariance.are_unknown(lambda map_: row_norms(unshifted(map_, shift)))] = np.nan
    return covariance


def of_coefficients(
    fit: Solution, root: Floats, unit: float, df: float, label: str, *, least: float = 0.0
) -> Covariance:
    """The same, from a root with a row for each coefficient that is not aliased."""
    kept = ~fit.aliased
    inverse, shift = fit._shifted_inverse()
    effect_root = np.asarray(np.linalg.solve(inverse[kept], unshifted(root, -shift[kept])), np.float64)
    covariance = of_effects(fit, effect_root, unit, df, label, least=least)
    # The way through the effects costs the intercept digits if a column is far from 0.
    covariance.std_err[kept] = np.where(np.isnan(covariance.std_err[kept]), np.nan, row_norms(root) * unit)
    return covariance


def shifted(combinations: Floats, shift: Floats) -> Floats:
    """Combinations of the coefficients, as combinations of those of the shifted columns."""
    return combinations - combinations[:, :1] * shift


def unshifted(root: Floats, shift: Floats) -> Floats:
    """A root for the coefficients of the shifted columns, as one for the coefficients themselves."""
    moved = root.copy()
    moved[:1] -= shift @ root
    return moved


def row_norms(rows: Floats) -> Floats:
    """The length of each row, even where its square is out of range."""
    unit = np.abs(rows).max(axis=1, initial=0)
    unit[unit == 0] = 1
    return np.asarray(np.linalg.norm(rows / unit[:, None], axis=1) * unit)


def unit_rows(rows: Floats) -> Floats:
    """Each row over its length. A row of zeros stays."""
    norms = row_norms(rows)
    return rows / np.where(norms == 0, 1, norms)[:, None]
