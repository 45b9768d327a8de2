"""Selection among the terms of a formula, and the scikit-learn selector."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

import leapfit as lf
from harness import Options, Row, check_agreement, installed, measure, measure_r


def half_true(options: Options, n: int, p: int) -> pd.DataFrame:
    """Independent columns, of which a random half have a coefficient of 1, and the response y."""
    rng = np.random.default_rng(options.seed)
    X = rng.standard_normal((n, p))
    y = X @ (rng.permutation(p) < p // 2) + rng.standard_normal(n)
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(p)]).assign(y=y)


def olsrr(options: Options) -> Iterator[Row]:
    """The best subsets of mtcars, from the frame to the printed table"""
    cars = lf.datasets.load("mtcars").select_dtypes("number").iloc[:, : 6 if options.quick else None]
    work = f"{cars.shape[1] - 1} terms"

    def printed() -> lf.BestSubsets:
        found = lf.regsubsets("mpg ~ .", cars)
        str(found)
        return found

    ours = measure(printed)
    call = "found <- ols_step_best_subset(lm(mpg ~ ., d)); print(found); found"
    theirs = measure_r("olsrr", dict(cars), call, "result$metrics$predrsq", options.cap)
    check_agreement(work, ours.value["pred_r_squared"], theirs)
    yield Row(work, ours, "olsrr", theirs)


def stepwise(options: Options) -> Iterator[Row]:
    """Stepwise selection by AIC from the frame, with the trace off"""
    n, p = (500, 10) if options.quick else (5000, 40)
    d, work = half_true(options, n, p), f"{n:,} × {p}, backward"
    ours = measure(lambda: lf.step(lf.lm("y ~ .", d), trace=False))
    theirs = measure_r("stats", dict(d), "step(lm(y ~ ., d), trace = 0)", "coef(result)", options.cap)
    check_agreement(work, ours.value.coef, theirs)
    yield Row(work, ours, "R's step", theirs)


def factors(options: Options) -> Iterator[Row]:
    """All sizes of a formula with four-level factors, against a search of plain columns"""
    n, n_numeric, n_factors, n_plain = (200, 6, 3, 12) if options.quick else (1000, 20, 10, 45)
    rng = np.random.default_rng([options.seed, 1])
    d, plain = half_true(options, n, n_numeric), half_true(options, n, n_plain)
    for j in range(n_factors):
        d[f"g{j}"] = pd.Categorical(codes := rng.integers(4, size=n))
        d["y"] += j % 2 * rng.standard_normal(4)[codes]
    work = f"{n_numeric + n_factors} terms, {n_factors} of them factors"
    ours = measure(lambda: lf.regsubsets("y ~ .", d))
    np.testing.assert_allclose(ours.value.rss, [ours.value.model(size).rss for size in ours.value.size])
    call, value = "lmSubsets(y ~ ., d)", "na.omit(result$submodel$RSS)"
    theirs = measure_r("lmSubsets", dict(plain), call, value, options.cap)
    check_agreement(work, lf.regsubsets("y ~ .", plain).rss, theirs)
    yield Row(work, ours, f"lmSubsets on {n_plain} columns", theirs)


def ames(options: Options) -> Iterator[Row]:
    """The model of least BIC for the Ames house prices, proved, against the guess of R's step"""
    path = options.data / "ames.csv" if options.data else None
    if path is None or not path.exists():
        print("| Ames | | | | | skipped: give its folder as --data |")
        return
    d = pd.read_csv(path, keep_default_na=False)
    ours = measure(lambda: lf.regsubsets("log(SalePrice) ~ .", d, criterion="bic", progress=False))
    assert ours.value.exact.all()
    call = "step(lm(log(SalePrice) ~ ., d), k = log(nrow(d)), trace = 0)"
    text = d.select_dtypes(exclude="number").columns
    coded = d.assign(**{name: d[name].astype("category").cat.codes for name in text})
    setup = "; ".join(f"d${name} <- factor(d${name})" for name in text)
    theirs = measure_r("stats", dict(coded), call, "BIC(result)", max(options.cap, 120), setup)
    note = f"BIC {ours.value.table['bic'].iloc[0]:.1f}"
    if theirs is not None:
        note += f", and step's {np.ravel(theirs.value)[0]:.1f}"
    yield Row("Ames, 77 terms of 274 columns", ours, "R's step", theirs, note)


def formula_cost(options: Options) -> Iterator[Row]:
    """regsubsets on a frame of numbers, against best_subsets on its array"""
    for n, p in [(200, 10)] if options.quick else [(1000, 20), (1000, 50), (1_000_000, 20)]:
        d, work = half_true(options, n, p), f"{n:,} × {p}"
        X, y = d.drop(columns="y").to_numpy(), d["y"].to_numpy()
        ours = measure(lambda d=d: lf.regsubsets("y ~ .", d).rss)
        theirs = measure(lambda X=X, y=y: lf.best_subsets(X, y).rss)
        check_agreement(work, ours.value, theirs)
        note = f"{1e3 * (ours.seconds - theirs.seconds):+.1f} ms"
        yield Row(work, ours, "leapfit.best_subsets", theirs, note)


def selective(options: Options) -> Iterator[Row]:
    """Tests and intervals that allow for the search, against the search alone"""
    n, p = (100, 9) if options.quick else (500, 30)
    rng = np.random.default_rng(options.seed)
    for rho in (0, 0.7):
        X = rng.standard_normal((n, p)) @ np.linalg.cholesky(rho ** abs(np.subtract.outer(*[range(p)] * 2))).T
        y = 0.4 * X[:, ::3].sum(axis=1) + rng.standard_normal(n)
        search = measure(lambda X=X, y=y: lf.best_subsets(X, y, criterion="bic"), options.budget)
        ours = measure(lambda found=search.value: lf.selective_inference(found).table, options.budget)
        work = f"{len(ours.value)} slopes of {p} columns, correlation {rho}"
        yield Row(work, ours, "leapfit.best_subsets", search)


def selector(options: Options) -> Iterator[Row]:
    """Choosing features by the fit to the training rows, in scikit-learn"""
    if not installed("sklearn"):
        return
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression

    from leapfit.sklearn import BestSubsetSelector

    p, size = (8, 3) if options.quick else (20, 4)
    d = half_true(options, 1000, p)
    X, y, work = d.drop(columns="y").to_numpy(), d["y"].to_numpy(), f"{size} of {p} features, 1,000 rows"
    ours = measure(lambda: BestSubsetSelector(size).fit(X, y).get_support(indices=True))

    every_row = np.arange(len(y))  # one split, so that the peers do the same job and no more
    greedy = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=size, cv=[(every_row, every_row)]
    )
    theirs = measure(lambda: greedy.fit(X, y).get_support(indices=True))
    forward = BestSubsetSelector(size, method="forward").fit(X, y)
    check_agreement(work, forward.get_support(indices=True), theirs)
    excess = forward.rss_ / lf.ols(X[:, ours.value], y).rss - 1
    yield Row(work, ours, "SequentialFeatureSelector", theirs, f"greedy: its RSS is {excess:.2%} higher")

    theirs = None
    if installed("mlxtend"):
        from mlxtend.feature_selection import ExhaustiveFeatureSelector

        every = ExhaustiveFeatureSelector(
            LinearRegression(), size, size, print_progress=False, scoring="r2", cv=0
        )
        theirs = measure(lambda: every.fit(X, y).best_idx_)
    check_agreement(work, ours.value, theirs)
    yield Row(work, ours, "mlxtend's ExhaustiveFeatureSelector", theirs)


SUITES = {
    "olsrr": olsrr,
    "step": stepwise,
    "factors": factors,
    "ames": ames,
    "formula_cost": formula_cost,
    "selective": selective,
    "selector": selector,
}
