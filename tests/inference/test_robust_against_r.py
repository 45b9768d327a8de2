"""Robust errors and hypotheses on random unbalanced data, against live sandwich, lmtest and car."""

import numpy as np
import pytest

import leapfit as lf
from inference.random_models import fitted, lines, random_frame, random_terms
from report.live_r import literal, needs_r, run

pytestmark = needs_r

SETUP = """
suppressMessages({library(sandwich); library(lmtest); library(car)})
numbers <- function(...) writeLines(sprintf("%.17g", c(...)))
kept <- function(m) data[names(resid(m)), ]
jackknife <- function(m) {
  d <- kept(m); x <- model.matrix(m)[, !is.na(coef(m))]; w <- if (is.null(m$weights)) d$w^0 else d$w
  without <- function(i) coef(lm.wfit(x[-i, ], d$y[-i], w[-i])) - na.omit(coef(m))
  changes <- sapply(split(seq_along(w), d$firm), without)
  tcrossprod(changes) * (1 - 1 / ncol(changes))
}
"""
FIRMS = "length(unique(kept(m)$firm)) - 1"
ERRORS = [  # leapfit's options, and R's matrix and degrees of freedom
    *(({"kind": f"HC{k}"}, f'vcovHC(m, "HC{k}")', "df.residual(m)") for k in range(4)),
    ({"lags": 4}, "NeweyWest(m, lag = 4, prewhite = FALSE, adjust = TRUE)", "df.residual(m)"),
    ({"cluster": "firm"}, "vcovCL(m, kept(m)$firm)", FIRMS),
    ({"kind": "CR0", "cluster": "firm"}, 'vcovCL(m, kept(m)$firm, "HC0", cadjust = FALSE)', FIRMS),
    ({"kind": "CR3", "cluster": "firm"}, "jackknife(m)", FIRMS),
    ({"cluster": ["firm", "year"]}, 'vcovCL(m, kept(m)[c("firm", "year")], fix = TRUE)', "6"),
]
PLAIN = [errors for errors in ERRORS if "cluster" not in errors[0]]  # whose df are those that car uses


def case(rng, aliased):
    frame = random_frame(rng, 100)
    frame["firm"], frame["year"] = (25 * rng.random(100) ** 1.5).astype(int), rng.integers(7, size=100)
    frame.loc[rng.choice(frame.index, 5), "a"] = np.nan
    terms = ["a", "b", *random_terms(rng, share=0.6)]
    if aliased and rng.random() < 0.5:
        terms += ["I(c^2)", "I(2 * c^2)"]
    return fitted(frame, terms, rng.random() < 0.5)


def test_covariances_and_tests_are_those_of_sandwich(tmp_path):
    rng = np.random.default_rng(0)
    codes, expected = [], []
    for options, matrix, df in ERRORS * 5:
        m, code = case(rng, aliased=True)
        codes.append(
            f"{code} v <- {matrix}; numbers(v, coeftest(m, v, {df})[, 4], coefci(m, vcov. = v, df = {df}))"
        )
        m = m.robust(**options)
        kept = ~m.aliased
        expected.append([m.vcov().loc[kept, kept], m.p_values[kept], m.confint()[kept].T])
    for parts, text in zip(expected, run(codes, tmp_path, SETUP), strict=True):
        theirs = np.array(text.split(), float)
        ours = np.concatenate([np.ravel(part) for part in parts])
        np.testing.assert_allclose(ours, theirs[~np.isnan(theirs)], rtol=1e-6)


def hypothesis(rng):
    m, code = case(rng, aliased=True)
    equations = ["a = -0.5", "2 * a + b = 3 * (Intercept)", "b - a = 1"][: rng.integers(1, 4)]
    in_r = literal([text.replace("* ", "") for text in equations])
    return f"{code} print(linearHypothesis(m, {in_r}, singular.ok = TRUE))", lf.linear_hypothesis(
        m, equations
    )


def robust_hypothesis(rng):
    (m, code), (options, matrix, _) = case(rng, aliased=False), PLAIN[rng.integers(len(PLAIN))]
    code += f'print(linearHypothesis(m, c("a = b", "a = 1"), vcov. = {matrix}))'
    return code, lf.linear_hypothesis(m.robust(**options), ["a = b", "a = 1"])


def coefficients(rng):
    (m, code), (options, matrix, df) = case(rng, aliased=False), ERRORS[rng.integers(len(ERRORS))]
    return f"{code} print(coeftest(m, {matrix}, {df}))", lf.coeftest(m.robust(**options))


def comparison(rng):
    m, code = case(rng, aliased=False)
    code += 'print(waldtest(m, update(m, . ~ . + w + I(w^2)), vcov = function(m) vcovHC(m, "HC3")))'
    return code, lf.anova(m, m.update(". ~ . + w + I(w^2)").robust())


@pytest.mark.parametrize("kind", [hypothesis, robust_hypothesis, coefficients, comparison])
def test_text_is_that_of_r(kind, tmp_path):
    rng = np.random.default_rng(1)
    codes, results = zip(*(kind(rng) for _ in range(10)), strict=True)
    for result, text in zip(results, run(codes, tmp_path, SETUP), strict=True):
        # leapfit names the errors under the table, where car says above it that a matrix was supplied.
        ours = [line for line in lines(str(result)) if not line.startswith("Standard errors:")]
        text = text.replace("Note: Coefficient covariance matrix supplied.\n\n", "")
        assert ours == lines(text.replace("((Intercept)", "(Intercept)"))


def test_tests_of_terms_are_those_of_car(tmp_path):
    rng = np.random.default_rng(2)
    codes, expected = [], []
    for kind in (2, 3) * 6:
        m, code = case(rng, aliased=False)
        code += 'm <- update(m, contrasts = if (length(m$contrasts)) lapply(m$contrasts, \\(.) "contr.sum"));'
        codes.append(f"{code} numbers(na.omit(Anova(m, type = {kind}, vcov. = vcovHC(m))[[3]]))")
        expected.append(lf.anova(m.robust(), type=kind)["Pr(>F)"])
    for ours, text in zip(expected, run(codes, tmp_path, SETUP), strict=True):
        np.testing.assert_allclose(ours, np.array(text.split(), float), rtol=1e-7)
