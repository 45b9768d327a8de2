"""The names of `ols`, with R's coefficient names and the frame's row labels on them."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
import pandas as pd

from leapfit._labels import name_index
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.covariance import Covariance
from leapfit.arrays.fit import Fit, ols
from leapfit.arrays.sandwich import white
from leapfit.arrays.statistics import extract_aic_of_norm
from leapfit.formula import Design
from leapfit.formula.values import Floats
from leapfit.model.source import DesignSource

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")


class _FromFit:
    """An attribute of the array fit, which takes its documentation along."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.__doc__ = getattr(Fit, name).__doc__ if hasattr(Fit, name) else None


class _Number(_FromFit, Generic[T]):
    def __get__(self, model: Labelled | None, owner: type) -> T:
        return self if model is None else getattr(model.fit, self.name)  # type: ignore[return-value]


class _ByCoefficient(_FromFit):
    def __get__(self, model: Labelled | None, owner: type) -> pd.Series[Any]:
        if model is None:
            return self  # type: ignore[return-value]
        return model.by_coefficient(getattr(model.fit, self.name))


class Labelled:
    """Results as pandas objects. Each is made when asked for, and is the caller's own to change."""

    fit: Fit
    design: Design

    coef = _ByCoefficient()
    std_err = _ByCoefficient()
    t_values = _ByCoefficient()
    p_values = _ByCoefficient()
    aliased = _ByCoefficient()
    effects = _ByCoefficient()

    intercept = _Number[bool]()
    nobs = _Number[int]()
    rank = _Number[int]()
    df_model = _Number[int]()
    df_residual = _Number[int]()
    rss = _Number[float]()
    mss = _Number[float]()
    tss = _Number[float]()
    sigma = _Number[float]()
    r_squared = _Number[float]()
    adj_r_squared = _Number[float]()
    f_statistic = _Number[float]()
    f_p_value = _Number[float]()
    loglik = _Number[float]()
    aic = _Number[float]()
    bic = _Number[float]()
    press = _Number[float]()
    loocv_rmse = _Number[float]()

    @property
    def row_labels(self) -> pd.Index[Any]:
        """The labels of the fitted rows. Data without an index are numbered from 0."""
        return self.design.sample.labels.view()

    def by_coefficient(self, values: NDArray[Any]) -> pd.Series[Any]:
        """Label a value for each coefficient."""
        return pd.Series(values, name_index(self.design.names), copy=True)

    def by_row(self, values: NDArray[Any]) -> pd.Series[Any]:
        """Label a value for each fitted row."""
        return pd.Series(values, self.row_labels, copy=True)

    def _by_row_and_coefficient(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.row_labels, name_index(self.design.names), copy=False)

    @property
    def _source(self) -> DesignSource:
        return DesignSource(self.design, self.fit._source)

    @property
    def _covariance(self) -> Covariance:
        return self.fit._covariance

    def check_unchanged(self) -> None:
        """Raise an error if large data were written to through a NumPy array that shares their memory."""
        self._source.design()

    @property
    def _response(self) -> Floats:
        """The response, from an array that the user cannot write to."""
        return self.fit._rows.y if self.design.offset is None else self.design.response

    @property
    def response(self) -> pd.Series[float]:
        """The left-hand side of the formula, on the fitted rows."""
        return self.by_row(self._response)

    @property
    def weights(self) -> pd.Series[float] | None:
        """The weights of the fitted rows, if any."""
        return None if self.design.weights is None else self.by_row(self.design.weights)

    @property
    def offset(self) -> pd.Series[float] | None:
        """The sum of the offsets on the fitted rows, if any."""
        return None if self.design.offset is None else self.by_row(self.design.offset)

    @property
    def fitted(self) -> pd.Series[float]:
        """The fitted values, offset included."""
        offset = self.design.offset
        return self.by_row(self.fit.fitted if offset is None else self.fit.fitted + offset)

    @property
    def residuals(self) -> pd.Series[float]:
        """The response less the fitted values, not weighted."""
        return self.by_row(self.fit.residuals)

    @property
    def standardized_coef(self) -> pd.Series[float]:
        """Each slope times the standard deviation of its column, over that of the response.

        The deviations use the weights, and the response is taken less any offset.
        """
        design, centred = self.design, self.fit
        if not design.intercept:
            x, y, weights = self._source.rows()
            centred = ols(x, y, weights=weights, copy=False)
        spread = centred.factor.core.centred_norms()
        with np.errstate(all="ignore"):
            slopes = self.fit.coef[design.intercept :] * (spread[:-1] / spread[-1])
        return pd.Series(slopes, design.names[design.intercept :])

    def model_matrix(self) -> pd.DataFrame:
        """Return the model matrix, with a column for each coefficient."""
        columns = self._source.columns()
        return self._by_row_and_coefficient(
            Columns([Column()] * self.design.intercept + columns.columns, columns.n_rows).dense()
        )

    def vcov(self, kind: Literal["HC0", "HC1", "HC2", "HC3"] | None = None) -> pd.DataFrame:
        """Return the covariance matrix of the coefficients: with `kind`, White's, for unequal variances."""
        names = self.design.names
        covariance = self.fit.vcov() if kind is None else white(self.fit, kind, self.row_labels).matrix
        return pd.DataFrame(covariance, name_index(names), name_index(names), copy=True)

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return confidence limits, with a row per coefficient and R's columns, such as "2.5 %"."""
        limits = self.fit.confint(level)
        tails = [50 * (1 - level), 50 * (1 + level)]
        shortest = (np.format_float_positional(tail, 3, fractional=False, trim="-") for tail in tails)
        decimals = max(len(text.partition(".")[2]) for text in shortest)
        headings = name_index(f"{tail:.{decimals}f} %" for tail in tails)
        return pd.DataFrame(limits, name_index(self.design.names), headings, copy=False)

    def extract_aic(self, k: float = 2) -> tuple[int, float]:
        """Return R's `extractAIC`: the number of coefficients, and n log(RSS / n) plus `k` for each."""
        if not isinstance(k, Real) or not 0 <= k < math.inf:
            raise ValueError(f"k must be a number of at least 0, not {k!r}")
        return self.rank, float(extract_aic_of_norm(self.fit._residual_norm, self.nobs, self.rank, k))

    def hatvalues(self) -> pd.Series[float]:
        """Return each row's leverage."""
        return self.by_row(self.fit.hatvalues())

    def loo_residuals(self) -> pd.Series[float]:
        """Return each response less its prediction from the other rows."""
        return self.by_row(self.fit.loo_residuals())

    def loo_sigma(self) -> pd.Series[float]:
        """Return sigma of the fit without each row."""
        return self.by_row(self.fit.loo_sigma())

    def loo_coef(self) -> pd.DataFrame:
        """Return the coefficients of the fit without each row."""
        return self._by_row_and_coefficient(self.fit.loo_coef())

    def rstandard(self) -> pd.Series[float]:
        """Return the internally studentized residuals."""
        return self.by_row(self.fit.rstandard())

    def rstudent(self) -> pd.Series[float]:
        """Return the externally studentized residuals."""
        return self.by_row(self.fit.rstudent())

    def cooks_distance(self) -> pd.Series[float]:
        """Return Cook's distance of each row."""
        return self.by_row(self.fit.cooks_distance())

    def dffits(self) -> pd.Series[float]:
        """Return the change in each row's fitted value when it is left out, in standard errors."""
        return self.by_row(self.fit.dffits())

    def covratio(self) -> pd.Series[float]:
        """Return the factor by which leaving out each row changes the determinant of `vcov`."""
        return self.by_row(self.fit.covratio())

    def dfbeta(self) -> pd.DataFrame:
        """Return the coefficients less those of the fit without each row."""
        return self._by_row_and_coefficient(self.fit.dfbeta())

    def dfbetas(self) -> pd.DataFrame:
        """Return `dfbeta` in standard errors."""
        return self._by_row_and_coefficient(self.fit.dfbetas())
