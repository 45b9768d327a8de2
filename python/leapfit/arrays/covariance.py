"""The covariance of a fit's coefficients, from which every test and interval is made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from leapfit.arrays.inputs import Floats

CLASSICAL = "classical"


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
    """

    root: Floats
    shift: Floats
    scale: Any
    std_err: Floats
    df: float
    label: str = CLASSICAL

    @property
    def is_classical(self) -> bool:
        return self.label == CLASSICAL

    @property
    @np.errstate(all="ignore")
    def matrix(self) -> Floats:
        """The covariance of the coefficients, with NaN in the row and column of one that has no error."""
        directions = unit_rows(unshifted(self.root, self.shift))
        return self.std_err[..., None] * self.std_err[..., None, :] * (directions @ directions.T)

    def root_of(self, combinations: Floats) -> Floats:
        """A root of the covariance of combinations of the coefficients, with a row for each."""
        return np.asarray(shifted(combinations, self.shift) @ self.root * self.scale)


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
