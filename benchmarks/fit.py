"""One fit on arrays: against LAPACK, NumPy and R, and against the limits of the machine."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

import leapfit as lf
from harness import (
    Options,
    Row,
    Timing,
    as_columns,
    check_agreement,
    fastest,
    measure,
    measure_r,
    regression,
    with_ones,
)

SHAPES = [
    (1000, 5),
    (1000, 100),
    (10_000, 20),
    (10_000, 300),
    (100_000, 5),
    (100_000, 50),
    (100_000, 200),
    (1_000_000, 10),
    (1_000_000, 50),
    (2000, 500),
    (5000, 1000),
]
BEYOND_CACHE = 64e6  # bytes


@cache
def machine_limits(options: Options) -> tuple[float, float]:
    """Bytes read from memory and flops of dgemm, per second, on all threads."""
    threads = lf.runtime().threads
    parts = np.ones((threads, (2**20 if options.quick else 2**27) // threads))
    with ThreadPoolExecutor(threads) as pool:
        read = measure(lambda: list(pool.map(np.max, parts)), options.budget)
    square = np.ones((200, 200) if options.quick else (2000, 2000), order="F")
    product = measure(lambda: blas.dgemm(1, square, square), options.budget)
    return parts.nbytes / read.seconds, 2 * len(square) ** 3 / product.seconds


def share_of_limit(options: Options, X: np.ndarray, seconds: float) -> str:
    """The share of the nearer limit. A fit reads X and y twice, and writes fitted values and residuals."""
    (n, p), (bandwidth, rate) = X.shape, machine_limits(options)
    of_dgemm = (2 * n * (p + 2) ** 2 - 2 * (p + 2) ** 3 / 3 + 2 * n * p) / seconds / rate
    of_memory = 8 * n * (2 * (p + 1) + 2) / seconds / bandwidth
    if X.nbytes > BEYOND_CACHE and of_memory > of_dgemm:
        return f"{of_memory:.0%} of memory's {bandwidth / 1e9:.0f} GB/s"
    return f"{of_dgemm:.0%} of dgemm's {rate / 1e9:.0f} Gflop/s"


def by_leapfit(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    fit = lf.ols(X, y)
    return (fit.coef, fit.residuals)[1]


def by_dgels(table: np.ndarray, workspace: int) -> np.ndarray:
    design, y = table[:, :-1], table[:, -1]
    coef = lapack.dgels(design, y, lwork=workspace)[1][: design.shape[1]]
    return blas.dgemv(-1, design, coef, 1, y)


def by_dgeqrt(table: np.ndarray, block: int) -> np.ndarray:
    p = table.shape[1] - 1
    r = lapack.dgeqrt(block, table)[0]
    coef = solve_triangular(r[:p, :p], r[:p, p], check_finite=False)
    return blas.dgemv(-1, table[:, :p], coef, 1, table[:, p])


def by_lapack(options: Options, X: np.ndarray, y: np.ndarray) -> tuple[str, Timing | None]:
    """LAPACK at its best: [1 X y] ready in Fortran order, the best workspace or block size, and one BLAS."""
    table = np.asfortranarray(np.column_stack([with_ones(X), y]))
    workspace = int(lapack.dgels_lwork(len(X), X.shape[1] + 1, 1)[0])
    blocks = {min(block, table.shape[1]) for block in (8, 32, 128)}
    calls = {f"dgeqrt, blocks of {block}": partial(by_dgeqrt, table, block) for block in sorted(blocks)}
    calls["dgels"] = partial(by_dgels, table, workspace)
    return fastest(**{name: measure(call, options.budget) for name, call in calls.items()})


def fit(options: Options) -> Iterator[Row]:
    """A fit with an intercept and residuals, from X in C order"""
    for n, p in SHAPES[:3] if options.quick else SHAPES:
        X, y = regression(options, n, p)
        work, ours = f"{n:,} × {p:,}", measure(partial(by_leapfit, X, y), options.budget)
        peer, theirs = by_lapack(options, X, y)
        check_agreement(work, ours.value, theirs)
        yield Row(work, ours, peer, theirs, share_of_limit(options, X, ours.seconds))

    X, y = regression(options, 100, 5)
    design = with_ones(X)
    ours = measure(lambda: lf.ols(X, y).coef, options.budget)
    theirs = measure(lambda: np.linalg.lstsq(design, y)[0], options.budget)
    check_agreement("100 × 5", ours.value, theirs)
    yield Row("100 × 5", ours, "numpy.linalg.lstsq", theirs, "the peer gives no residuals")


# In a new process, whose peak so far is its data. Unlike tracemalloc, this counts what the C++ allocates.
_PEAK = """
import re, sys, numpy as np, leapfit as lf
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
rng = np.random.default_rng(0)
X = rng.standard_normal((int(sys.argv[1]), int(sys.argv[2])))
y = rng.standard_normal(len(X))
before = peak()
lf.ols(X, y).residuals
print(peak() - before)
"""


def memory(options: Options) -> Iterator[Row]:
    """Peak memory of a fit"""
    if sys.platform != "linux":
        print("Skipped: it reads the peak from Linux's /proc.")
        return
    n, p = 100_000 if options.quick else 1_000_000, 50
    rise = int(subprocess.check_output([sys.executable, "-c", _PEAK, str(n), str(p)]))
    X, y = regression(options, n, p)
    note = f"the peak rises by {rise / 1e6:.0f} MB, {rise / X.nbytes:.1%} of X"
    yield Row(f"{n:,} × {p}", measure(partial(by_leapfit, X, y), options.budget), "", None, note)


def influence(options: Options) -> Iterator[Row]:
    """A fit, hat values, rstudent, Cook's distance, DFFITS, covariance ratios and DFBETAS"""

    def measures(X: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        fit = lf.ols(X, y)
        by_row = [fit.dffits(), fit.covratio(), fit.cooks_distance(), fit.hatvalues()]
        return [fit.dfbetas(), *by_row, fit.rstudent()]

    n = 5000 if options.quick else 1_000_000
    for p in (10, 50):
        X, y = regression(options, n, p)
        work, ours = f"{n:,} × {p}", measure(partial(measures, X, y), options.budget)
        call, value = "influence.measures(lm(y ~ ., d))", "result$infmat[1:100, ]"
        theirs = measure_r("stats", as_columns(X, y), call, value, options.cap, budget=options.budget)
        if theirs and not theirs.capped:
            columns = np.column_stack([values[:100] for values in ours.value[:-1]]).T
            for mine, its in zip(columns, theirs.value.reshape(columns.shape), strict=True):
                check_agreement(work, mine, theirs._replace(value=its))
        yield Row(work, ours, "R's lm and influence.measures", theirs)


SUITES = {"fit": fit, "memory": memory, "influence": influence}
