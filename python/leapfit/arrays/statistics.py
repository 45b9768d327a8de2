"""The statistics of a fit that need no rows, each defined once.

The formulas broadcast, so they serve one fit, and stacks of fits along a leading axis.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from leapfit.arrays import distributions

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from leapfit.arrays.inputs import Floats

T = TypeVar("T")
_NUMPY_VALUES = (np.ndarray, np.generic)


class stored(Generic[T]):
    """A cached property whose arrays are read-only, as others build on them."""

    def __init__(self, formula: Callable[[Any], T]) -> None:
        self.formula = formula
        self.__doc__ = formula.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: Any = self.formula(instance)
        if isinstance(value, _NUMPY_VALUES):
            if value.ndim == 0:
                value = value.item()
            else:
                value.setflags(False)  # type: ignore[call-arg]  # write=, which is slow as a keyword
        instance.__dict__[self.name] = value
        return value  # type: ignore[no-any-return]


class statistic(stored[T]):
    """A stored value that takes arithmetic, in which 0 / 0 is a quiet NaN."""

    def __init__(self, formula: Callable[[Any], T]) -> None:
        super().__init__(np.errstate(all="ignore")(formula))


def per_df(norm: Any, df: Any) -> Any:
    """The root mean square of a sum of squares given by its root. NaN without degrees of freedom."""
    return norm / np.sqrt(df) * (np.float64(1) * df / df)


@np.errstate(divide="ignore")
def extract_aic_of_norm(residual_norm: Any, nobs: float, rank: Any, k: float) -> Any:
    """R's `extractAIC`: n log(RSS / n), and `k` for each coefficient. The root of the RSS stays in range."""
    return 2 * nobs * np.log(residual_norm) + (nobs * np.log(1.0 / nobs) + k * rank)


@np.errstate(all="ignore")
def pred_r_squared(press: Any, tss: Any) -> Any:
    """R squared with leave-one-out residuals."""
    return 1 - np.divide(press, tss)


class Statistics:
    """Subclasses supply the attributes below. Sums of squares are held as roots, which do not overflow.

    A statistic with one value per fit is a number for one fit, and an array for a stack of them.
    """

    intercept: bool
    nobs: Any
    rank: Any
    _coef: Floats  # 0 where aliased
    _unit_std_err: Floats  # 0 where aliased
    _residual_norm: Any
    _model_norm: Any
    _log_weights: Any

    @stored
    def aliased(self) -> NDArray[np.bool]:
        """Which coefficients belong to columns that depend on earlier ones."""
        return np.equal(self._unit_std_err, 0)

    @statistic
    def coef(self) -> Floats:
        """The coefficients, intercept first. NaN where aliased."""
        return np.where(self.aliased, np.nan, self._coef)

    @statistic
    def std_err(self) -> Floats:
        """The coefficients' standard errors."""
        return np.where(self.aliased, np.nan, self._unit_std_err * np.asarray(self.sigma)[..., None])

    @statistic
    def t_values(self) -> Floats:
        """Each coefficient over its standard error."""
        return self.coef / self.std_err

    @statistic
    def p_values(self) -> Floats:
        """Two-sided p-values of the t tests."""
        df = np.asarray(self._df_tests)[..., None]
        return np.asarray(distributions.t_two_sided(self.t_values, df))

    @property
    def df_residual(self) -> Any:
        """Rows of positive weight, less the rank."""
        return self.nobs - self.rank

    @property
    def _df_tests(self) -> Any:
        """The degrees of freedom of t tests, and of the denominator of F tests."""
        return self.df_residual

    @property
    def df_model(self) -> Any:
        """The rank, less the intercept."""
        return self.rank - self.intercept

    @statistic
    def rss(self) -> Any:
        """The weighted residual sum of squares."""
        return self._residual_norm**2

    @statistic
    def mss(self) -> Any:
        """The sum of squares that the model explains: about the mean, or without an intercept about 0."""
        return self._model_norm**2

    @statistic
    def tss(self) -> Any:
        """The total sum of squares, `mss` + `rss`."""
        return self.mss + self.rss

    @statistic
    def sigma(self) -> Any:
        """The residual standard error."""
        return per_df(self._residual_norm, self.df_residual)

    @statistic
    def r_squared(self) -> Any:
        """`mss` / `tss`."""
        return (self._model_norm / np.hypot(self._model_norm, self._residual_norm)) ** 2

    @statistic
    def adj_r_squared(self) -> Any:
        """R squared, adjusted for degrees of freedom."""
        total = per_df(np.hypot(self._model_norm, self._residual_norm), self.nobs - self.intercept)
        return 1 - (self.sigma / total) ** 2

    @statistic
    def f_statistic(self) -> Any:
        """The F test that every coefficient but the intercept is 0."""
        return (per_df(self._model_norm, self.df_model) / self.sigma) ** 2

    @statistic
    def f_p_value(self) -> Any:
        """The p-value of `f_statistic`."""
        return distributions.f_upper_tail(self.f_statistic, self.df_model, self._df_tests)

    @statistic
    def loglik(self) -> Any:
        """The Gaussian log-likelihood."""
        n = np.float64(1) * self.nobs
        return (self._log_weights - n * (np.log(2 * np.pi / n) + 2 * np.log(self._residual_norm) + 1)) / 2

    @statistic
    def aic(self) -> Any:
        """Akaike's criterion as R's AIC, in which sigma counts as a parameter."""
        return -2 * self.loglik + 2 * (self.rank + 1)

    @statistic
    def bic(self) -> Any:
        """Schwarz's criterion as R's BIC."""
        return -2 * self.loglik + np.log(self.nobs) * (self.rank + 1)

    def _shifted_inverse(self) -> tuple[Floats, Floats]:
        """R^-1 of the shifted columns, and their shifts."""
        raise NotImplementedError

    @statistic
    def _correlation(self) -> Floats:
        """Of the coefficients. Unlike their covariance it has no units, and so cannot overflow."""
        inverse, shift = self._shifted_inverse()
        root = inverse.copy()
        if self.intercept:
            root[..., :1, :] -= shift[..., None, :] @ inverse
        root = root / self._unit_std_err[..., None]
        return self._blank_aliased(root @ root.mT)

    def _blank_aliased(self, covariance: Floats) -> Floats:
        return np.where(self.aliased[..., None, :] | self.aliased[..., None], np.nan, covariance)

    @np.errstate(all="ignore")
    def _with_errors(self, std_err: Floats) -> Floats:
        return std_err[..., None] * std_err[..., None, :] * self._correlation

    @statistic
    def cov_unscaled(self) -> Floats:
        """The inverse of X'WX, with NaN in the rows and columns of aliased coefficients."""
        return self._with_errors(self._unit_std_err)

    def vcov(self) -> Floats:
        """Return the covariance matrix of the coefficients."""
        return self._with_errors(self.std_err)

    def confint(self, level: float = 0.95) -> Floats:
        """Return the lower and upper confidence limits, with a row per coefficient."""
        df = np.asarray(self._df_tests)[..., None]
        return distributions.t_interval(self.coef, self.std_err, level, df)
