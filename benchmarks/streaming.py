"""Streams, windows, inner loops, many responses, groups and Dask."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

import leapfit as lf
from harness import Options, Row, Timing, check_agreement, installed, measure, regression, with_ones


def stream(options: Options) -> Iterator[Row]:
    """Rows streamed into RunningQR, against ols on a million rows for as many times"""
    n, passes = (100_000, 3) if options.quick else (1_000_000, 100)
    X, y = regression(options, n, 10)
    once = measure(lambda: lf.ols(X, y).coef)

    def run(chunk: int, passes: int) -> np.ndarray:
        qr = lf.RunningQR(10)
        for start in range(0, n * passes, chunk):
            qr.add(X[start % n :][:chunk], y[start % n :][:chunk])
        return qr.solve().coef

    def peak(chunk: int, passes: int) -> str:
        tracemalloc.start()
        run(chunk, passes)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{size / 1e3:.0f} kB after {n * passes:,} rows"

    for chunk in (n, n // 10, n // 100):
        work = f"{n * passes:,} × 10 in chunks of {chunk:,}"
        ours = measure(lambda chunk=chunk: run(chunk, passes))
        check_agreement(work, ours.value, once)
        note = f"traced peak {peak(chunk, 1)}, {peak(chunk, passes)}"
        yield Row(work, ours, "leapfit.ols", Timing(once.seconds * passes), note)


def exact_coef(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The least-squares coefficients, by elimination in fractions."""
    table = np.frompyfunc(Fraction, 1, 1)(np.column_stack([with_ones(X), y]))
    system = table[:, :-1].T @ table
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


def rolling(options: Options) -> Iterator[Row]:
    """Rolling windows, with the correct digits in the last window's coefficients"""
    n, window = 3000 if options.quick else 100_000, 250
    X, y = regression(options, n, 5)
    trend, outlier = X.copy(), X.copy()
    trend[:, 0] += np.arange(n)
    outlier[n // 2] = 1e8

    def by_leapfit(X: np.ndarray) -> np.ndarray:
        fits = lf.rolling_ols(X, y, window)
        return (fits.coef, fits.std_err, fits.r_squared)[0]

    def by_statsmodels(X: np.ndarray) -> np.ndarray:
        from statsmodels.regression.rolling import RollingOLS

        fits = RollingOLS(y, with_ones(X), window).fit()
        return (fits.params, fits.bse, fits.rsquared)[0]

    def by_polars_ds(X: np.ndarray) -> np.ndarray:
        import polars as pl
        import polars_ds

        frame = pl.DataFrame(X, schema=list("abcde"), orient="row").with_columns(y=y)
        fits = polars_ds.rolling_lin_reg(*"abcde", target="y", window_size=window, add_bias=True)
        last = frame.select(fits.struct.field("coeffs")).to_series()[-1]
        return np.roll(last.to_numpy(), 1)[None]  # its intercept comes last

    def digits(solve: object) -> str:
        kept = []
        for data in (X, trend, outlier):
            exact = exact_coef(data[-window:], y[-window:])
            error = np.max(np.abs(solve(data)[-1] / exact - 1))
            kept.append(f"{np.clip(-np.log10(max(error, 1e-16)), 0, 16):.1f}" if error >= 0 else "none")
        return " / ".join(kept)

    work, ours, our_digits = f"{n:,} × 5, window {window}", measure(lambda: by_leapfit(X)), digits(by_leapfit)
    for module, peer, solve in [
        ("statsmodels", "statsmodels RollingOLS", by_statsmodels),
        ("polars_ds", "polars-ds (coefficients alone)", by_polars_ds),
    ]:
        if not installed(module):
            yield Row(work, ours, peer, None)
            continue
        theirs = measure(lambda solve=solve: solve(X))
        check_agreement(work, ours.value[-len(theirs.value) :], theirs)
        yield Row(
            work, ours, peer, theirs, f"plain / trend / past outlier: {our_digits} against {digits(solve)}"
        )


def inner_loop(options: Options) -> Iterator[Row]:
    """Small problems"""
    X, y = regression(options, 100, 6)

    def per_call(solve: object) -> Timing:
        many = measure(lambda: [solve(X, y)[0] for _ in range(200)])
        return Timing(many.seconds / 200, many.value[0])

    ours, theirs = per_call(lf.lstsq), per_call(np.linalg.lstsq)
    check_agreement("lstsq", ours.value, theirs)
    yield Row("lstsq, 100 × 6", ours, "numpy.linalg.lstsq", theirs)


def responses(options: Options) -> Iterator[Row]:
    """Many responses"""
    n, m = (1000, 100) if options.quick else (10_000, 1000)
    X, Y = regression(options, n, 20, m)
    theirs = measure(lambda: np.linalg.lstsq(X, Y)[0].T)
    for name, call in [
        ("ols, with residuals", lambda: lf.ols(X, Y, intercept=False).coef),
        ("lstsq", lambda: lf.lstsq(X, Y).coef),
    ]:
        work, ours = f"{m:,} responses on {n:,} × 20: {name}", measure(call)
        check_agreement(work, ours.value, theirs)
        yield Row(work, ours, "numpy.linalg.lstsq", theirs)


def groups(options: Options) -> Iterator[Row]:
    """Many groups"""
    count = 300 if options.quick else 10_000
    X, y = regression(options, 50 * count, 5)
    in_order = np.repeat(np.arange(count), 50)

    def by_numpy(by: np.ndarray) -> np.ndarray:
        rows = slice(None) if by is in_order else np.argsort(by)
        parts = zip(with_ones(X[rows]).reshape(count, 50, 6), y[rows].reshape(count, 50), strict=True)
        return np.array([np.linalg.lstsq(*part)[0] for part in parts])

    def time_polars_ds(by: np.ndarray) -> Timing:
        import polars as pl
        import polars_ds

        frame = pl.DataFrame(X, schema=list("abcde"), orient="row").with_columns(y=y, by=by)
        fit = polars_ds.lin_reg(*"abcde", target="y", add_bias=True).alias("coef")
        timing = measure(lambda: frame.group_by("by").agg(fit))
        return Timing(timing.seconds, np.roll(timing.value.sort("by")["coef"].to_list(), 1, axis=1))

    for name, by in [
        ("sorted", in_order),
        ("shuffled", np.random.default_rng(options.seed).permutation(in_order)),
    ]:
        work, ours = f"{count:,} groups of 50 × 5, {name}", measure(lambda by=by: lf.ols_by(X, y, by).coef)
        for peer, theirs in [
            ("a loop over numpy.linalg.lstsq", measure(lambda by=by: by_numpy(by))),
            ("polars-ds", time_polars_ds(by) if installed("polars_ds") else None),
        ]:
            check_agreement(work, ours.value, theirs)
            yield Row(work, ours, peer, theirs)


def on_dask(options: Options) -> Iterator[Row]:
    """Dask arrays held in memory, on Dask's threads"""
    if not installed("dask"):
        print("Skipped: dask is not installed.")
        return
    import dask.array as da

    n = 200_000 if options.quick else 20_000_000
    rng = da.random.default_rng(options.seed)
    X = rng.standard_normal((n, 20), chunks=(n // 40, 20)).persist()
    y = (X.sum(axis=1) + rng.standard_normal(n, chunks=n // 40)).persist()
    work, ours = f"{n:,} × 20 in 40 blocks", measure(lambda: lf.ols(X, y, intercept=False).coef)
    theirs = measure(lambda: da.linalg.lstsq(X, y)[0].compute())
    check_agreement(work, ours.value, theirs)
    yield Row(work, ours, "dask.array.linalg.lstsq", theirs)


SUITES = {
    "stream": stream,
    "rolling": rolling,
    "lstsq": inner_loop,
    "responses": responses,
    "groups": groups,
    "dask": on_dask,
}
