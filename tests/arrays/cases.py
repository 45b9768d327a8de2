"""Random regressions, and oracles that share no code with leapfit."""

from typing import NamedTuple

import mpmath
import numpy as np
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf

WITHOUT_ROWS = [
    "coef",
    "std_err",
    "t_values",
    "p_values",
    "rss",
    "sigma",
    "r_squared",
    "adj_r_squared",
    "f_statistic",
    "f_p_value",
    "loglik",
    "aic",
    "bic",
]
COUNTS = ["aliased", "rank", "nobs", "df_residual"]
BY_ROW = [
    "hatvalues",
    "loo_residuals",
    "loo_sigma",
    "loo_coef",
    "rstandard",
    "rstudent",
    "cooks_distance",
    "dffits",
    "dfbeta",
    "dfbetas",
    "covratio",
]

one_response = st.none()
seeds = st.integers(0, 2**32 - 1)


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    intercept: bool = True

    def fit(self, **options):
        return lf.ols(self.X, self.y, **self.options, **options)

    @property
    def options(self):
        return {"weights": self.weights, "intercept": self.intercept}

    def take(self, rows):
        return Case(
            self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows], self.intercept
        )

    @property
    def design(self):
        return np.column_stack([np.ones(len(self.y))] * self.intercept + [self.X])

    @property
    def w(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights


def make_case(seed, n, p, weights=None, intercept=True, responses=None):
    """Correlated columns away from 0. `weights` is None, "positive" or "zeros"."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + rng.normal(size=p)
    tail = () if responses is None else (responses,)
    y = X @ rng.normal(size=(p, *tail)) + rng.normal(size=(n, *tail)) + 1
    w = None if weights is None else np.exp(rng.normal(size=n))
    if weights == "zeros":
        w[rng.choice(n, n // 5, replace=False)] = 0
    return Case(X, y, w, intercept)


@st.composite
def cases(draw, most_rows=600, most_columns=30, responses=one_response):
    """Problems of full rank with a few rows to spare."""
    p = draw(st.integers(1, most_columns))
    n = draw(st.integers(2 * p + 6, max(most_rows, 2 * p + 6)))
    weights = draw(st.sampled_from([None, "positive", "zeros"]))
    return make_case(draw(seeds), n, p, weights, draw(st.booleans()), draw(responses))


def exact_fit(case, digits=120):
    """Coefficients, the inverse of X'WX and the RSS, by normal equations in many digits."""
    with mpmath.workdps(digits):
        X, y, w = (np.frompyfunc(mpmath.mpf, 1, 1)(a.astype(float)) for a in (case.design, case.y, case.w))
        inverse = np.array((mpmath.matrix(((X.T * w) @ X).tolist()) ** -1).tolist())
        coef = inverse @ ((X.T * w) @ y)
        return coef.astype(float), inverse.astype(float), float(w @ (y - X @ coef) ** 2)


def assert_close(got, expected, rtol=1e-9, name=""):
    """Equal to within rtol of the largest entry, with NaN in the same places."""
    expected = np.asarray(expected, dtype=float)
    assert np.shape(got) == expected.shape, name
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_allclose(got, expected, rtol=rtol, atol=rtol * size, err_msg=name)


def assert_same_fit(got, expected, index=(), rtol=1e-8):
    """The statistics that need no rows agree. `index` picks one fit of a stack."""
    for name in COUNTS:
        assert_array_equal(np.asarray(getattr(got, name))[index], getattr(expected, name), err_msg=name)
    for name in WITHOUT_ROWS:
        # A p-value far out in a tail has fewer digits than its statistic.
        allowed = 1e3 * rtol if "p_value" in name else rtol
        assert_close(np.asarray(getattr(got, name))[index], getattr(expected, name), allowed, name)


def assert_same_bits(got, expected, names):
    for name in names:
        a, b = getattr(got, name), getattr(expected, name)
        assert_array_equal(*((a(), b()) if callable(a) else (a, b)), err_msg=name)
