"""What must not change a fit: row order, units, dtype, layout and threads."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import (
    BY_ROW,
    WITHOUT_ROWS,
    assert_close,
    assert_same_bits,
    assert_same_fit,
    cases,
    make_case,
    seeds,
)

EVERYTHING = [*WITHOUT_ROWS, *BY_ROW, "residuals", "fitted", "vcov"]
exponents = st.sampled_from([-200, -160, -80, -74, -20, 0, 20, 74, 80, 160, 200])


@settings(max_examples=30)
@given(cases(most_rows=1500, most_columns=10), seeds)
def test_row_order(case, seed):
    order = np.random.default_rng(seed).permutation(len(case.y))
    fit, shuffled = case.fit(), case.take(order).fit()
    assert_same_fit(shuffled, fit)
    assert_close(shuffled.dfbetas(), fit.dfbetas()[order])


@given(cases(most_rows=300, most_columns=5), st.lists(exponents, min_size=5, max_size=5), st.booleans())
def test_units_of_the_columns(case, powers, lever):
    case.X[0, 0] += lever * 1e4
    scale = 10.0 ** np.array(powers[: case.X.shape[1]])
    fit, scaled = case.fit(), case._replace(X=case.X * scale).fit()
    unit = np.r_[[1] * case.intercept, scale]
    assert_close(scaled.coef * unit, fit.coef)
    assert_close(scaled.dfbeta() * unit, fit.dfbeta(), 1e-7)
    assert_close(scaled.predict(case.X * scale, se_fit=True), fit.predict(case.X, se_fit=True))
    for name in ("t_values", "rss", "r_squared", "press"):
        assert_close(getattr(scaled, name), getattr(fit, name), 1e-7, name)
    for name in ("hatvalues", "rstudent", "dfbetas"):
        assert_close(getattr(scaled, name)(), getattr(fit, name)(), 1e-7, name)


@settings(max_examples=50)
@given(cases(most_rows=300, most_columns=4), exponents)
def test_units_of_the_response_and_the_columns_together(case, power):
    unit = 10.0**power
    fit, scaled = case.fit(), case._replace(X=case.X * unit, y=case.y * unit).fit()
    slopes = slice(case.intercept, None)
    assert_close(scaled.coef[slopes], fit.coef[slopes])
    assert_close([scaled.sigma / unit, scaled.loocv_rmse / unit], [fit.sigma, fit.loocv_rmse])
    for name in ("t_values", "r_squared", "adj_r_squared", "f_statistic"):
        assert_close(getattr(scaled, name), getattr(fit, name), name=name)
    for name in ("rstudent", "cooks_distance", "dffits", "dfbetas", "covratio"):
        assert_close(getattr(scaled, name)(), getattr(fit, name)(), name=name)
    for kind in (None, "HC3"):
        assert_close(scaled.vcov(kind)[slopes, slopes], fit.vcov(kind)[slopes, slopes])


@settings(max_examples=40)
@given(cases(most_rows=300, most_columns=4), exponents, exponents)
def test_units_of_the_weights(case, power, column_power):
    case.X[:, 0] *= 10.0 ** (column_power / 2)
    fit, scaled = case.fit(), case._replace(weights=case.w * 10.0**power).fit()
    for name in ("t_values", "r_squared", "f_statistic", "aic"):
        assert_close(getattr(scaled, name), getattr(fit, name), name=name)
    for name in ("hatvalues", "loo_residuals", "rstudent", "cooks_distance", "dfbetas"):
        assert_close(getattr(scaled, name)(), getattr(fit, name)(), name=name)


@pytest.mark.parametrize("dtype", "f2 f4 g i1 i2 i4 i8 u1 u2 u4 u8 ? O >f8 >f4 >i4".split())  # noqa: SIM905
def test_dtype(dtype):
    rng = np.random.default_rng(0)
    table = rng.integers(0 if np.dtype(dtype).kind in "ub" else -100, 2 if dtype == "?" else 100, (300, 11))
    table[:, -1] = abs(table[:, -1])
    fits = [lf.ols(t[:, :9], t[:, 9], weights=t[:, 10]) for t in (table.astype(dtype), table.astype(float))]
    assert_same_bits(*fits, EVERYTHING)


def test_integers_at_the_ends_of_their_range():
    x = np.array([0, 2**63, 2**64 - 1, 2**62, 5], dtype=np.uint64)
    y = np.array([-(2**63), 2**63 - 1, 2**62, 0, 7])
    assert_same_bits(lf.ols(x, y), lf.ols(x.astype(float), y.astype(float)), ["coef", "residuals"])


def unaligned(array):
    moved = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    moved[...] = array
    return moved


def read_only(array):
    return np.broadcast_to(array, array.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "every other row": lambda a: np.repeat(a, 2, axis=0)[::2],
    "every other entry": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "backwards": lambda a: np.flip(np.flip(a).copy()),
    "unaligned": unaligned,
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    "masked": np.ma.array,
    "pandas": lambda a: pd.DataFrame(a) if a.ndim > 1 else pd.Series(a),
    "nullable": lambda a: (pd.DataFrame(a) if a.ndim > 1 else pd.Series(a)).astype("Float64"),
    "polars": lambda a: pl.DataFrame(a) if a.ndim > 1 else pl.Series(a),
    "arrow": lambda a: pa.table({str(j): c for j, c in enumerate(a.T)}) if a.ndim > 1 else pa.array(a),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n", "p"), [(7, 3), (301, 5), (270, 19)])
def test_layout(layout, n, p):
    case = make_case(0, n, p, "positive")
    X, y, w = map(LAYOUTS[layout], case[:3])
    assert_same_bits(lf.ols(X, y, weights=w, copy=False), case.fit(), EVERYTHING)
    assert_array_equal(lf.lstsq(X, y).coef, lf.lstsq(case.X, case.y).coef)
    assert_array_equal(lf.RunningQR(p).add(X, y, w).solve().coef, lf.RunningQR(p).add(*case[:3]).solve().coef)
    assert_array_equal(
        lf.rolling_ols(X, y, 6, weights=w).coef, lf.rolling_ols(*case[:2], 6, weights=case.w).coef
    )


@pytest.mark.parametrize(
    ("n", "p", "responses"),
    [(70_001, 9, None), (9000, 60, None), (1500, 150, None), (9000, 4, 50), (300, 4, 3000)],
    ids=["tree", "pipelined tree", "pipelined leaf", "responses", "strips"],
)
def test_threads_change_no_bit(n, p, responses):
    case = make_case(0, n, p, "zeros", responses=responses)
    case.X[np.flatnonzero(case.w)[3], 0] = 1e6
    one = case.fit(threads=1)
    for threads in (2, 3, 8):
        many = case.fit(threads=threads)
        assert_array_equal(many.factor.core.r, one.factor.core.r)
        assert_same_bits(many, one, ["coef", "residuals", "hatvalues"] + ["dfbetas"] * (not responses))
        if not responses:
            assert_array_equal(many.vcov("HC3"), one.vcov("HC3"))


def test_the_default_threads_obey_omp_num_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cpus = lf.runtime().threads
    for text, expected in [("1", 1), ("1,4", 1), ("9999", cpus), ("0", cpus), ("many", cpus)]:
        monkeypatch.setenv("OMP_NUM_THREADS", text)
        assert lf.runtime().threads == expected
