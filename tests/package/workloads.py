"""A call of each of the core's entry points, for tests that run them in a process of their own."""

import numpy as np
import pandas as pd

import leapfit as lf


def problem(n, p, responses=()):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, p)) + rng.normal(size=(n, 1)), rng.normal(size=(n, *responses))


def fit_and_influence(n, p, threads):
    X, y = problem(n, p)
    X[:, p // 2] = X[:, 0]
    X[0] *= 1e5  # a row that is refitted to be left out
    fit = lf.ols(X, y, weights=np.arange(1.0, n + 1), threads=threads)
    fit.predict(X[:300], interval="confidence"), fit.dfbetas(), fit.vcov("HC0")


def stacks(p, threads):
    X, y = problem(12 * p, p, [3])
    groups = np.searchsorted([2, p // 3, 2 * p, 5 * p], np.arange(len(X)), side="right")
    lf.ols_by(X, y, groups, vcov=True, threads=threads).predict(X[::p], groups[::p])
    lf.rolling_ols(X[: p + 9], y[: p + 9], None, min_rows=p // 2 - 2, threads=threads)
    lf.lstsq(X.reshape(4, -1, p), y.reshape(4, -1, 3), threads=threads)
    lf.RunningQR(p).add(X[:3], y[:3]).add(X, y).add(X, y).solve()


def searches(p, threads):
    X, y = problem(3 * p, p)
    for method in ("exhaustive", "forward", "backward", "swap"):
        lf.best_subsets(X, y, method=method, time_limit=0.2, threads=threads, progress=False)


def listing(threads):
    X, y = problem(600, 7)
    return lf.all_subsets("y ~ .", pd.DataFrame(X).add_prefix("x").assign(y=y), threads=threads).table


def everything(threads):
    for p in (8, 60, 125, 300):
        fit_and_influence(2000, p, threads)
        searches(p, threads)
    stacks(20, threads), stacks(120, threads)
    lf.ols(*problem(60, 500), threads=threads)
    lf.ols(*problem(500, 60, [400]), threads=threads)
    listing(threads)
