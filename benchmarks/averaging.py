"""Averages over all subsets, beside R's BAS."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import problems
from harness import Options, Row, as_columns, check_agreement, measure, measure_r
from leapfit.arrays import inputs
from leapfit.arrays.average import Averaged, AverageOptions, average
from leapfit.arrays.factor import RFactor
from leapfit.arrays.term_rules import TermRules

BAS = "bas.lm(y ~ ., d, prior = 'g-prior', alpha = {g}, modelprior = uniform(), {more})"
INCLUSION = "result$probne0[-1]"


def averaged(X: np.ndarray, y: np.ndarray, **keywords) -> Averaged:
    rows = inputs.as_rows(X, y, None)
    factor = RFactor.of(rows, True, inputs.as_tolerance(None, rows.x, True), 1)
    return average(
        factor, TermRules.of_columns(factor), AverageOptions("g", progress=lambda _: None, **keywords)
    )


def averaging(options: Options) -> Iterator[Row]:
    """Averages under Zellner's prior, with coefficients and standard errors"""
    p = 8 if options.quick else 20
    X, y = problems.load(f"diabetes{p + 10}", options.seed, None)
    X, work = X[:, :p], f"{p} columns, every model"
    ours = measure(partial(averaged, X, y, max_error=0), options.budget)
    call = BAS.format(g=len(y), more=f"method = 'deterministic', n.models = {2**p}")
    theirs = measure_r("BAS", as_columns(X, y), call, INCLUSION, options.cap)
    check_agreement(work, ours.value.inclusion, theirs, 1e-6)
    yield Row(work, ours, "BAS", theirs)
    if options.quick or not options.data:
        return

    for name, g, max_error in [("ozone35", 178, 1e-6), ("fls41", 1681, 1e-3)]:
        X, y = problems.load(name, options.seed, options.data)
        limits = {"max_error": max_error, "time_limit": options.cap}
        exact = measure(partial(averaged, X, y, g=g, method="exact", **limits))
        yield Row(f"{name}, exact", exact, "", None, f"error at most {exact.value.error:.2g}")

    ours = measure(partial(averaged, X, y, g=g, method="sample", seed=options.seed))
    call = BAS.format(g=g, more="method = 'MCMC', MCMC.iterations = 2e6, n.models = 2^20")
    theirs = measure_r("BAS", as_columns(X, y), call, INCLUSION, options.cap)
    miss = np.abs(ours.value.inclusion - exact.value.inclusion).max() + exact.value.error
    yield Row("fls41, by sampling", ours, "BAS, 2 million steps", theirs, f"inclusion within {miss:.2g}")


SUITES = {"averaging": averaging}
