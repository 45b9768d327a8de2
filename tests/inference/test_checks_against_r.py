"""Splines and checks agree with live R, on unbalanced data with weights, gaps and aliased columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from inference.random_models import lines
from report.live_r import literal, needs_r, run

pytestmark = [needs_r, pytest.mark.filterwarnings("ignore:.*beyond its boundary knots")]

SETUP = """
library(splines)
show <- function(...) cat(sprintf("%.17g", c(...)), "\\n")
# The unweighted model of the weighted rows, which lmtest and MASS can take.
whitened <- function(m) {
  root <- sqrt(if (is.null(weights(m))) 1 else weights(m))
  X <- root * model.matrix(m)[, !is.na(coef(m)), drop = FALSE]
  y <- root * model.response(model.frame(m))
  lm(y ~ X - 1)
}
"""
TERMS = ["a", "b", "g", "I(a + b)", "a:g", "ns(u, 3)", "log(w)"]
SPLINES = [
    "bs(u)",
    "bs(u, df = 6)",
    "bs(u, 4, degree = 1)",
    "bs(u, knots = c(0.4, -0.3), degree = 2)",
    "bs(u, df = 5, intercept = TRUE) - 1",
    "bs(u, df = 5, Boundary.knots = c(-1, 1.2))",
    "bs(pmax(u, -0.3), df = 7)",
    "ns(u)",
    "ns(u, 2)",
    "ns(u, df = 5):g",
    "ns(u, df = 2, intercept = TRUE) - 1",
    "ns(u, df = 4, intercept = TRUE) - 1",
    "ns(u, knots = c(0, 0.5), Boundary.knots = c(-1, 1))",
    "ns(pmin(u, 0.3), df = 5)",
]


def random_frame(rng, n):
    d = pd.DataFrame(rng.normal(size=(n, 4)), range(1, n + 1), ["a", "b", "u", "z"])
    d["g"] = rng.choice(list("pqr"), n, p=[0.5, 0.3, 0.2])
    d["w"] = rng.uniform(0.2, 3, n)
    errors = np.convolve(rng.normal(size=n + 1), [1, rng.uniform(-0.6, 0.6)], "valid")
    d["y"] = np.exp((d.a + np.sin(d.u) + (d.g == "q") + errors) / 4) + rng.random()
    for name in ("a", "u", "y"):
        d.loc[rng.choice(d.index, 2), name] = np.nan
    return d


def case(rng, terms=None, weighted=None):
    d = random_frame(rng, rng.choice([50, 80, 140]))
    terms = terms or " + ".join(["a", *(term for term in TERMS[1:] if rng.random() < 0.6)])
    weighted = rng.random() < 0.5 if weighted is None else weighted
    code = f"d <- {literal(d.to_dict('list'))}; m <- lm(y ~ {terms}, d{', weights = w' * weighted});"
    return lf.lm(f"y ~ {terms}", d, weights="w" if weighted else None), d, code


def splines(rng, i):
    m, _, code = case(rng, f"a + b + I(a + b) + {SPLINES[i]}")
    new = random_frame(rng, 12).assign(u=lambda d: 2 * d.u)
    code += f"show(coef(m), predict(m, {literal(new.to_dict('list'))}), anova(m)$Df, anova(m)$`Sum Sq`)"
    table = lf.anova(m).table
    return code, np.r_[m.coef, m.predict(new), table["Df"], table["Sum Sq"]]


def spline_text(rng, i):
    m, _, code = case(rng, f"g + {SPLINES[i]}")
    return f"{code} writeLines(names(coef(m))); print(anova(m))", "\n".join([*m.coef.index, str(lf.anova(m))])


def terms(rng, i):
    m, _, code = case(rng, "0 + g + a * b" if i == 0 else None)
    new = random_frame(rng, 12)
    code += f"""own <- predict(m, type = "terms")
    show(own, attr(own, "constant"), predict(m, {literal(new.to_dict("list"))}, type = "terms"))"""
    own, other = m.predict_terms(), m.predict_terms(new)
    other.loc[:, (own == 0).all()] = 0  # R never reads an aliased term, and so misses its gaps
    return code, np.r_[np.ravel(own.T), own.attrs["constant"], np.ravel(other.T)]


def box_cox_profile(rng, i):
    m, _, code = case(rng, "0 + a + w" if i == 0 else None, weighted=False)
    powers = np.arange(-4, 5) / 2
    return f"{code} show(MASS::boxcox(m, -4:4 / 2, plotit = FALSE)$y)", lf.boxcox(m, powers)["loglik"]


def box_cox_estimate(rng, i):
    """Each limit is a power that car's likelihood-ratio test rejects at just 5%."""
    m, _, code = case(rng)
    found = lf.boxcox(m)
    code += f"""p <- car::powerTransform(m)
    show(p$lambda, sapply({literal(found.conf_int)}, function(at) car::testTransform(p, at)$LRT))"""
    return code, [found.estimate, 3.841459, 3.841459]


def durbin_watson(rng, i):
    (m, d, code), side = case(rng), ["greater", "two.sided", "less"][i % 3]
    order = "d[names(resid(m)), 'z']" if i % 2 else "NULL"
    found = lf.dwtest(m, d.z if i % 2 else None, side)
    code += f"t <- lmtest::dwtest(whitened(m), {order}, '{side}', iterations = 100);"
    return f"{code} show(t$statistic, t$p.value)", [found.statistic, found.p_value]


def durbin_watson_text(rng, i):
    (m, _, code), side = case(rng, "a + g", weighted=False), ["greater", "two.sided", "less"][i % 3]
    text = str(lf.dwtest(m, alternative=side)).replace(m.formula, "m")
    return f"{code} print(lmtest::dwtest(m, alternative = '{side}', iterations = 100))", text


def variance_text(rng, i):
    m, _, code = case(rng, "a + b + I(a + b)", weighted=False)
    variance = ["~ z", "~ z * g", "~ u + I(u^2)"][i % 3]  # u is missing in other rows than the model's
    code += f"d <- d[complete.cases(d[c('y', 'a', all.vars({variance}))]), ];"
    code += f"print(lmtest::bptest(y ~ a + b + I(a + b), {variance}, {'TRUE' if i % 2 else 'FALSE'}, d))"
    return code, lf.bptest(m, bool(i % 2), variance=variance)


def subsets(rng, i):
    m, _, code = case(rng, "a + g + b + ns(u, 2)")
    found = lf.regsubsets(m, by="column")
    code += """X <- model.matrix(m); w <- if (is.null(weights(m))) rep(1, nrow(X)) else weights(m)
    which <- summary(leaps::regsubsets(X[, -1], model.response(model.frame(m)), weights = w))$which
    for (k in 1:6) {
      fit <- lm.wfit(X[, which[k, ]], model.response(model.frame(m)), w)
      show(replace(numeric(7), which[k, ], fit$coefficients), fit$fitted.values)
    }"""
    return code, np.ravel(np.c_[found.coef, found.predict().T])


# The number of cases of each kind, and the accuracy of R's numbers.
KINDS = {
    splines: (len(SPLINES), 1e-8),
    spline_text: (len(SPLINES), None),
    terms: (6, 1e-9),
    box_cox_profile: (4, 1e-9),
    box_cox_estimate: (6, 1e-3),
    durbin_watson: (12, 1e-6),
    durbin_watson_text: (6, None),
    variance_text: (6, None),
    subsets: (3, 1e-9),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    rng = np.random.default_rng(4)
    cases = [(kind, *kind(rng, i)) for kind, (count, _) in KINDS.items() for i in range(count)]
    texts = run([code for _, code, _ in cases], tmp_path_factory.mktemp("r"), SETUP)
    return [(kind, ours, text) for (kind, _, ours), text in zip(cases, texts, strict=True)]


@pytest.mark.parametrize("kind", KINDS)
def test_equals_r(kind, answers):
    tolerance = KINDS[kind][1]
    for ours, text in (pair for own, *pair in answers if own is kind):
        if tolerance is None:
            assert lines(str(ours)) == lines(text)
        else:
            theirs = np.array(text.replace("NA", "nan").split(), float)
            assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 10)
