"""Every public function and every way in, at a tiny size, a usual one and ten times that.

It looks for slow corners, so its timings are short and rough. The note on the largest size says how time and
the peak of Python's and NumPy's memory grew from the usual size: about 10 times is in step with the rows.
Figures are left out, as their time is matplotlib's. streaming.py has Dask and many responses.
"""

from __future__ import annotations

import pickle
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import leapfit as lf
from harness import (
    Options,
    Row,
    Timing,
    as_columns,
    check_agreement,
    fastest,
    installed,
    measure,
    measure_r,
    regression,
    with_ones,
)
from leapfit.inference import studentized_range

SIZES, COLUMNS = (61, 9700, 97_000), 7
NUMBERS = "y ~ x1 + x2 + x3 + x4 + x5 + x6 + x7"
GROUPS = "y ~ x1 + g * factor(w)"
R_SETUP = f"""
d$g <- factor(d$g); X <- as.matrix(d[1:{COLUMNS}]); A <- cbind(1, X); y <- d$y
f <- {NUMBERS}; m <- lm(f, d); small <- lm(y ~ x1, d)
crossed <- lm({GROUPS}, d); one_way <- aov(y ~ g, d)
positive <- update(m, abs(y) + 1 ~ ., y = TRUE)
"""


class Data:
    """Whole numbers, so that each dtype holds the same problem. Three of the predictors are noise."""

    def __init__(self, options: Options, n: int) -> None:
        X, noise = regression(options, n, COLUMNS)[0], np.random.default_rng(options.seed + 1).normal(size=n)
        self.X = np.round(100 * X)
        self.y = self.X[:, :4].sum(axis=1) + 100 * noise
        self.w, self.g = 1.0 + np.arange(n) % 3, np.arange(n) % 5
        holes = np.where(np.arange(n) % 10, self.X[:, 1], np.nan)
        self.columns = as_columns(self.X, self.y) | {"w": self.w, "g": self.g, "holes": holes}
        self.frame = pd.DataFrame(self.columns).astype({"g": "category"})

    def model(self) -> tuple[lf.Model]:
        return (lf.lm(NUMBERS, self.frame),)


class R(NamedTuple):
    call: str
    value: str = "result"
    package: str = "stats"


class Case(NamedTuple):
    name: str
    call: Callable[..., Any]
    r: R | None = None
    value: Callable[[Any], Any] = np.asarray  # the numbers in the call's result that the peers must match
    fresh: Callable[[], tuple] = tuple
    python: tuple[str, Callable[[], Any]] | None = None


def column(name: str) -> Callable[[Any], np.ndarray]:
    return lambda result: result.table[name].dropna().to_numpy(float)


def statistic(result: Any) -> float:
    return result.statistic


def arrays(d: Data) -> Iterator[Case]:
    X, y, design = d.X, d.y, with_ones(d.X)
    plain, numpy = R(".lm.fit(A, y)", "result$coef"), ("numpy", lambda: np.linalg.lstsq(design, y)[0])
    search = R(f"summary(regsubsets(X, y, nvmax = {COLUMNS}))", "result$rss", "leaps")
    layouts = {
        "C": X,
        "Fortran": np.asfortranarray(X),
        "strided": np.repeat(X, 2, axis=1)[:, ::2],
        "float32": X.astype(np.float32),
        "int64": X.astype(np.int64),
    }
    for name, x in layouts.items():
        yield Case(f"ols, {name}", lambda x=x: lf.ols(x, y).coef, plain, python=numpy)
        yield Case(f"best_subsets, {name}", lambda x=x: lf.best_subsets(x, y).rss, search)
    frame, converted = d.frame.iloc[:, :COLUMNS], f"as.matrix(d[1:{COLUMNS}])"
    from_frame = R(f".lm.fit(cbind(1, {converted}), y)", "result$coef")
    yield Case("ols, pandas", lambda: lf.ols(frame, y).coef, from_frame)
    from_frame = search._replace(call=search.call.replace("X", converted))
    yield Case("best_subsets, pandas", lambda: lf.best_subsets(frame, y).rss, from_frame)
    yield Case("ols, weights", lambda: lf.ols(X, y, weights=d.w).coef, R("lm.wfit(A, y, d$w)", "result$coef"))
    yield Case("lstsq", lambda: lf.lstsq(design, y).coef, plain, python=numpy)
    yield Case("RunningQR", lambda: lf.RunningQR(COLUMNS).add(X, y).solve().coef, plain, python=numpy)
    by_group = R("sapply(split(seq_along(y), d$g), function(i) .lm.fit(A[i, ], y[i])$coef)")
    yield Case("ols_by", lambda: lf.ols_by(X, y, d.g).coef.ravel(), by_group)
    windows = R("sapply(40:length(y), function(i) .lm.fit(A[i - 0:39, ], y[i - 0:39])$coef[2])")
    yield Case("rolling_ols", lambda: lf.rolling_ols(X, y, 40).coef[39:, 1], windows)


def frames(d: Data) -> Iterator[Case]:
    def case(name: str, formula: str, data: Any, weights: str | None = None) -> Case:
        r = R(f"lm({formula}, d, weights = {weights or 'NULL'})", "coef(result)")
        return Case(f"lm, {name}", partial(lf.lm, formula, data, weights=weights), r, lambda m: m.coef)

    text = d.columns | {"g": d.g.astype(str)}
    kinds = {
        "pandas": pd.DataFrame(text),
        "nullable pandas": pd.DataFrame(text).convert_dtypes(),
        "dict": text,
    }
    if installed("polars") and installed("pyarrow"):
        import polars
        import pyarrow

        kinds |= {"Polars": polars.DataFrame(text), "Arrow": pyarrow.table(text)}
    for name, data in kinds.items():
        yield case(name, NUMBERS, data)
        yield case(f"{name}, a column of text", "y ~ x1 * g", data)
    yield case("a categorical", "y ~ x1 * g", d.frame)
    yield case("weights", NUMBERS, d.frame, "w")
    yield case("missing values", "y ~ x1 + holes + g", d.frame)
    yield case("expressions", "y ~ poly(x1, 3) + log(w) + I(x2^2) + scale(x3)", d.frame)
    for spline in ("bs(x1, df = 6)", "ns(x1, df = 4)"):
        r = R(f"lm(y ~ {spline}, d)", "coef(result)", "splines")
        yield Case(f"lm, {spline}", partial(lf.lm, f"y ~ {spline}", d.frame), r, coef)


def of_models(d: Data) -> Iterator[Case]:
    frame, small = d.frame, lf.lm("y ~ x1", d.frame)

    def case(name: str, call: Callable[[lf.Model], Any], r: R | None, value: Any = np.ravel) -> Case:
        return Case(name, call, r, value, d.model)

    f_value, rows = column("F value"), "t(result)"
    yield case("summary", lambda m: m.summary(), R("summary(m)", "coef(result)[, 3]"), column("t value"))
    printed = R("capture.output(summary(m))", "length(result)")
    yield case("summary, printed", lambda m: str(m.summary()), printed, lambda text: text.count("\n") + 1)
    yield case("report", lambda m: m.report(), R("ols_regress(m)", "result$betas", "olsrr"), column("Beta"))
    yield case("confint", lambda m: m.confint(), R("confint(m)", rows))
    yield case("vcov, HC3", lambda m: m.vcov("HC3"), R("vcovHC(m)", package="sandwich"))
    yield case("predict", lambda m: m.predict(frame), R("predict(m, d)"))
    intervals = R("predict(m, d, interval = 'prediction')", rows)
    yield case("predict, intervals", lambda m: m.predict(frame, interval="prediction"), intervals)
    yield case("model_matrix", lambda m: m.model_matrix(), R("model.matrix(m)", rows))
    yield case("update", lambda m: m.update(". ~ . + g"), R("update(m, . ~ . + g)", "coef(result)"), coef)
    yield case("without", lambda m: m.without([0]), R("update(m, subset = -1)", "coef(result)"), coef)
    copied = R("unserialize(serialize(m, NULL, xdr = FALSE))", "coef(result)")
    yield case("pickle and load", lambda m: pickle.loads(pickle.dumps(m)), copied, coef)
    for name in ("hatvalues", "rstudent", "cooks_distance", "dfbetas"):
        yield case(name, getattr(lf.Model, name), R(f"{name.replace('_', '.')}(m)", rows))
    measures = R("influence.measures(m)", "result$infmat[, 'cook.d']")
    yield case("influence_measures", lf.Model.influence_measures, measures, column("cook.d"))
    yield case("anova", lf.anova, R("anova(m)", "na.omit(result$F)"), f_value)
    yield case("anova, type 2", partial(lf.anova, type=2), R("Anova(m)", "na.omit(result$F)", "car"), f_value)
    yield case(
        "anova, two models", partial(lf.anova, small), R("anova(small, m)", "result$RSS"), column("RSS")
    )
    yield case("drop1", lf.drop1, R("drop1(m, test = 'F')", "result$RSS"), column("RSS"))
    added = R("add1(m, ~ . + g + w, test = 'F')", "result$RSS")
    yield case("add1", lambda m: lf.add1(m, "~ . + g + w"), added, column("RSS"))
    yield case("variance_table", lf.variance_table, None)
    yield case("vif", lf.vif, R("vif(m)", package="car"), lambda table: table["VIF"])
    yield case("partial_cor", lf.partial_cor, R("ols_correlations(m)", "result$Partial", "olsrr"))
    yield case("bptest", lf.bptest, R("bptest(m)", "result$statistic", "lmtest"), statistic)
    chosen = R("bptest(m, ~ w + g, data = d)", "result$statistic", "lmtest")
    yield case("bptest, chosen variables", partial(lf.bptest, variance="~ w + g"), chosen, statistic)
    yield case("dwtest", lf.dwtest, R("dwtest(m)", "result$statistic", "lmtest"), statistic)
    by_term = R("predict(m, d, type = 'terms')", rows)
    yield case("predict_terms", lambda m: m.predict_terms(frame), by_term)
    profile = R("boxcox(positive, -20:20 / 10, plotit = FALSE)", "result$y", "MASS")
    powers, positive = np.arange(-20, 21) / 10, lf.lm(f"abs(y) + 1 ~{NUMBERS.partition('~')[2]}", frame)
    yield Case("boxcox", partial(lf.boxcox, positive, powers), profile, column("loglik"))
    outliers = R("outlierTest(m)", "result$rstudent", "car")
    yield case("outlier_test", lf.outlier_test, outliers, column("rstudent"))
    yield case("step", partial(lf.step, trace=False), R("step(m, trace = 0)", "coef(result)"), coef)
    backward = R("ols_step_backward_p(m)", "coef(result$model)", "olsrr")
    yield case("step_p", lambda m: lf.step_p(m, "backward"), backward, coef)


def means(d: Data) -> Iterator[Case]:
    """Each call starts with no quantile or interpolant of the studentized range in its cache."""

    def case(name: str, call: Callable[[lf.Model], Any], r: R, value: str) -> Case:
        def fresh() -> tuple[lf.Model]:
            studentized_range.range_critical.cache_clear()
            studentized_range._interpolant.cache_clear()
            return (lf.lm(GROUPS, d.frame),)

        return Case(name, lambda m: call(m).table, r, lambda table: table[value], fresh)

    def emmeans(call: str, value: str) -> R:
        return R(f"summary({call})", f"result${value}", "emmeans")

    of_g = partial(lf.emmeans, specs="g")
    yield case("emmeans", of_g, emmeans("emmeans(crossed, 'g')", "SE"), "SE")
    by_w = emmeans("emmeans(crossed, 'g', by = 'w', at = list(x1 = 0))", "emmean")
    yield case("emmeans, by and at", partial(of_g, by="w", at={"x1": 0}), by_w, "emmean")
    paired = emmeans("pairs(emmeans(crossed, 'g'))", "p.value")
    yield case("emmeans, pairs", lambda m: of_g(m).pairs(), paired, "p.value")
    own = emmeans("contrast(emmeans(crossed, 'g'), list(a = c(1, 1, -2, 0, 0)))", "t.ratio")
    yield case("emmeans, contrast", lambda m: of_g(m).contrast([1, 1, -2, 0, 0]), own, "t.ratio")
    tukey = case("tukey_hsd", lf.tukey_hsd, R("TukeyHSD(one_way)", "result$g[, 'p adj']"), "p adj")
    yield tukey._replace(fresh=lambda: (tukey.fresh()[0].update("y ~ g"),))
    coded = R("lm(y ~ x1 * g, d, contrasts = list(g = outer(1:5, 1:4, '^')))", "coef(result)")
    powers = {"g": np.vander(np.arange(1, 6), increasing=True)[:, 1:]}
    yield Case("lm, a contrast matrix", partial(lf.lm, "y ~ x1 * g", d.frame, contrasts=powers), coded, coef)


def robust(d: Data) -> Iterator[Case]:
    def errors(name: str, in_r: str, **options: Any) -> Case:
        r = R(in_r, "sqrt(diag(result))", "sandwich")
        return Case(f"robust, {name}", lambda m: m.robust(**options).std_err, r, fresh=d.model)

    yield errors("HC3", "vcovHC(m)")
    yield errors("clusters", "vcovCL(m, d$g)", cluster="g")
    yield errors("two-way", "vcovCL(m, d[c('g', 'w')], fix = TRUE)", cluster=["g", "w"])
    yield errors("CR3", "vcovJK(m, d$g, center = 'estimate')", kind="CR3", cluster="g")
    yield errors("Newey-West", "NeweyWest(m, lag = 4, prewhite = FALSE, adjust = TRUE)", lags=4)
    wald = R("Anova(m, white.adjust = TRUE)", "na.omit(result$F)", "car")
    yield Case("anova, robust", lambda m: lf.anova(m.robust(), type=2), wald, column("F value"), d.model)
    joint = R("linearHypothesis(m, c('x1 = x2', 'x5 = 0'))", "result$F[2]", "car")
    tested = partial(lf.linear_hypothesis, hypothesis=["x1 = x2", "x5 = 0"])
    yield Case("linear_hypothesis", tested, joint, statistic, d.model)
    yield Case("model_table, printed", lambda m: str(lf.model_table(m, m)), fresh=d.model)


def coef(model: lf.Model) -> pd.Series:
    return model.coef


def samples(d: Data) -> Iterator[Case]:
    frame, x, y = d.frame, d.frame["x1"], d.frame["y"]
    tested = partial(R, value="result$statistic")
    one_way = R("summary(aov(y ~ g, d))", "result[[1]]$F[1]")
    yield Case("aov", partial(lf.aov, "y ~ g", frame), one_way, column("F value"))
    yield Case("t_test", partial(lf.t_test, x, y), tested("t.test(d$x1, y)"), statistic)
    yield Case("cor_test", partial(lf.cor_test, x, y), tested("cor.test(d$x1, y)"), statistic)
    ranked = tested("cor.test(d$x1, y, method = 'spearman', exact = FALSE)")
    yield Case(
        "cor_test, Spearman", partial(lf.cor_test, x, y, method="spearman", exact=False), ranked, statistic
    )
    normal = tested("shapiro.test(head(y, 5000))")
    yield Case("shapiro_test, to 5,000", partial(lf.shapiro_test, y[:5000]), normal, statistic)
    pairs = R("corr.test(X, ci = FALSE)", "result$r", "psych")
    yield Case("cor_matrix", partial(lf.cor_matrix, frame.iloc[:, :COLUMNS]), pairs, lambda c: np.ravel(c.r))
    described = R("describeBy(y, d$g, mat = TRUE)", "result$mad", "psych")
    yield Case("describe_by", partial(lf.describe_by, frame, "y", "g"), described, column("mad"))


def selection(d: Data) -> Iterator[Case]:
    search = R(f"summary(regsubsets(f, d, nvmax = {COLUMNS}))", "result$rss", "leaps")
    best = partial(lf.regsubsets, NUMBERS, d.frame)
    yield Case("regsubsets, table", lambda: best().table["rss"], search)
    yield Case("regsubsets, by column", lambda: best(by="column"), search, lambda found: found.rss)
    columns = f"b <- coef(regsubsets(f, d, nvmax = {COLUMNS}), 1:{COLUMNS})"
    predicted = f"{columns}; M <- model.matrix(f, d); sapply(b, function(b) M[, names(b)] %*% b)"
    with_search = R(predicted, "t(result)", "leaps")
    yield Case("regsubsets, predict", lambda: best().predict(d.frame), with_search, np.ravel)
    every = R(f"summary(regsubsets(f, d, nvmax = {COLUMNS}, nbest = 35))", "result$rss", "leaps")
    yield Case("all_subsets", lambda: lf.all_subsets(NUMBERS, d.frame).table["rss"], every)
    fold = "{ i <- d$g == g; s <- regsubsets(X[!i, ], y[!i]); b <- coef(s, 1:7)"
    errors = "sapply(b, function(b) sum((y[i] - cbind(1, X[i, names(b)[-1]]) %*% b)^2)) }"
    folds = R(f"rowSums(sapply(0:4, function(g) {fold}; {errors})) / length(y)", package="leaps")
    yield Case("cv_subsets", partial(lf.cv_subsets, d.X, d.y, d.g), folds, lambda cv: cv.error[1:])
    if installed("sklearn"):
        from leapfit.sklearn import BestSubsetRegressor, BestSubsetSelector

        frame = d.frame.iloc[:, :COLUMNS]
        for name, X, in_r in [("array", d.X, "X"), ("pandas", frame, f"as.matrix(d[1:{COLUMNS}])")]:
            four = f"regsubsets(x <- {in_r}, y, nvmax = 4)"
            fitted = partial(BestSubsetRegressor(4).fit, X, d.y)
            slopes = R(f"coef({four}, 4)", "result[-1]", "leaps")
            yield Case(f"BestSubsetRegressor, {name}", fitted, slopes, lambda e: e.coef_[e.coef_ != 0])
            kept = R(f"s <- {four}; x[, summary(s)$which[4, -1]]", "t(result)", "leaps")
            selected = partial(BestSubsetSelector(4).fit_transform, X, d.y)
            yield Case(f"BestSubsetSelector, {name}", selected, kept, np.ravel)


def traced_peak(case: Case) -> int:
    arguments = case.fresh()
    tracemalloc.start()
    case.call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def sweep(options: Options, cases: Callable[[Data], Iterable[Case]]) -> Iterator[Row]:
    budget = options.budget / 20
    sized = [Data(options, n) for n in (SIZES[:1] if options.quick else SIZES)]

    @cache
    def by_r(r: R, d: Data) -> Timing | None:
        return measure_r(r.package, d.columns, r.call, r.value, min(options.cap, 10), R_SETUP, budget)

    for at_each_size in zip(*map(cases, sized), strict=True):
        costs = []
        for d, case in zip(sized, at_each_size, strict=True):
            work, ours = f"{case.name}: {len(d.y):,} rows", measure(case.call, budget, case.fresh)
            peers = {f"R's {case.r.package}": by_r(case.r, d)} if case.r else {}
            if case.python:
                peers[case.python[0]] = measure(case.python[1], budget)
            for theirs in filter(None, peers.values()):
                check_agreement(work, case.value(ours.value), theirs)
            costs.append(np.array([ours.seconds, traced_peak(case)]))
            note = "time ×{:.1f}, memory ×{:.1f}".format(*costs[2] / costs[1]) if len(costs) == 3 else ""
            yield Row(work, ours._replace(value=None), *fastest(**peers), note)


def suite(title: str, cases: Callable[[Data], Iterable[Case]]) -> Callable[[Options], Iterator[Row]]:
    run = partial(sweep, cases=cases)
    run.__doc__ = f"Width: {title}"
    return run


SUITES = {
    "width-arrays": suite("arrays", arrays),
    "width-frames": suite("frames", frames),
    "width-models": suite("functions of a fitted model, not counting the fit", of_models),
    "width-means": suite("marginal means, not counting the fit", means),
    "width-robust": suite("robust errors and hypotheses, not counting the fit", robust),
    "width-selection": suite("selection", selection),
    "width-samples": suite("tests on samples", samples),
}
