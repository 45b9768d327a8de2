"""From a formula and a frame to the summary, and the time to import."""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

import leapfit as lf
from harness import (
    Options,
    Row,
    Timing,
    as_columns,
    check_agreement,
    installed,
    measure,
    measure_r,
    regression,
)


def time_statsmodels(options: Options, formula: str, frame: pd.DataFrame) -> Timing:
    from statsmodels.formula.api import ols

    def summarize() -> np.ndarray:
        fit = ols(formula, frame).fit()
        fit.summary()
        return np.sort(fit.tvalues)  # its terms come in another order

    return measure(summarize, options.budget)


def compare(
    options: Options, work: str, response: str, terms: list[str], frame: pd.DataFrame
) -> Iterator[Row]:
    formula = f"{response} ~ {' + '.join(terms)}"
    ours = measure(lambda: lf.lm(formula, frame).summary(), options.budget)
    t_values = np.sort(ours.value.t_values)

    setup = "; ".join(f"d${name} <- factor(d${name})" for name in frame.select_dtypes("category"))
    call, value = f"summary(lm({formula}, d))", "sort(coef(result)[, 3])"
    by_r = measure_r("stats", dict(frame), call, value, options.cap, setup, options.budget)
    by_statsmodels = time_statsmodels(options, formula, frame) if installed("statsmodels") else None
    for peer, theirs in [("R", by_r), ("statsmodels", by_statsmodels)]:
        check_agreement(work, t_values, theirs)
        yield Row(work, ours, peer, theirs)


def models(options: Options) -> Iterator[Row]:
    """From a formula and a pandas frame to the summary"""
    cars = lf.datasets.load("mtcars")
    yield from compare(options, "mtcars, 2 predictors", "mpg", ["wt", "hp"], cars)
    yield from compare(options, "mtcars, all 10", "mpg", list(cars.columns[1:]), cars)

    n = 5000 if options.quick else 1_000_000
    frame = pd.DataFrame(as_columns(*regression(options, n, 10)))
    yield from compare(options, f"{n:,} × 10", "y", list(frame.columns[:-1]), frame)

    frame["g"] = pd.Categorical(np.random.default_rng(options.seed).integers(50, size=n))
    yield from compare(options, f"{n:,} rows, a number times a 50-level factor", "y", ["x1 * g"], frame)


def clustered(options: Options) -> Iterator[Row]:
    """From a formula and a pandas frame to the summary with clustered errors"""
    n, count = (5000, 50) if options.quick else (1_000_000, 5000)
    frame = pd.DataFrame(as_columns(*regression(options, n, 5)))
    formula = f"y ~ {' + '.join(frame.columns[:-1])}"
    frame["firm"] = np.random.default_rng(options.seed + 1).integers(count, size=n)
    ours = measure(lambda: lf.lm(formula, frame).robust(cluster="firm").summary(), options.budget)
    setup = "d$firm <- as.integer(d$firm); setFixest_nthreads(0)"  # every core, as leapfit has
    call = f"summary(feols({formula}, d, cluster = ~firm))"
    theirs = measure_r("fixest", dict(frame), call, "se(result)", options.cap, setup, options.budget)
    work = f"{n:,} × 5, {count:,} clusters"
    check_agreement(work, ours.value.std_err, theirs)
    yield Row(work, ours, "fixest", theirs)


def importing(options: Options) -> Iterator[Row]:
    """What importing adds to NumPy's import"""

    def cost(module: str) -> Timing:
        command = [sys.executable, "-X", "importtime", "-c", f"import numpy, {module}"]
        logs = [subprocess.run(command, capture_output=True, text=True, check=True).stderr for _ in repeats]
        # The last line is the outermost import. Its second number counts all within it, in microseconds.
        return Timing(statistics.median(int(re.findall(r"\| +(\d+) \|", log)[-1]) for log in logs) / 1e6)

    repeats, peer = range(1 if options.quick else 9), "statsmodels.formula.api"
    yield Row("import leapfit", cost("leapfit"), peer, cost(peer) if installed("statsmodels") else None)


SUITES = {"models": models, "clustered": clustered, "import": importing}
