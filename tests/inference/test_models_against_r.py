"""Tables and tests on random models print what live R prints."""

import numpy as np
import pytest

import leapfit as lf
from inference.random_models import fitted, lines, random_frame, random_terms
from report.live_r import needs_r, run

pytestmark = needs_r


SUM_CODED = """
if (length(m$contrasts)) m <- update(m, contrasts = lapply(m$contrasts, function(.) "contr.sum"));
"""


def case(rng, aliased=True, weighted=True, n=None):
    frame, terms = random_frame(rng, n), random_terms(rng) or ["a"]
    if aliased and rng.random() < 0.3:
        terms.insert(rng.integers(len(terms)), "I(a + b)")
    return fitted(frame, terms, weighted and rng.random() < 0.3)


def sequential(rng):
    m, code = case(rng)
    return f"{code} print(anova(m)); print(summary(aov(m)))", f"{lf.anova(m)}\n{lf.aov(m)}"


def marginal(rng):
    (m, code), kind = case(rng, aliased=False), rng.choice([2, 3])
    return f"{code}{SUM_CODED} print(car::Anova(m, type = {kind}))", lf.anova(m, type=kind)


def comparison(rng):
    m, code = case(rng)
    larger = " + ".join([".", *random_terms(rng)])
    others = [f". ~ {larger}", ". ~ 1" if m.intercept else ". ~ 0"]
    updates = ", ".join(f"update(m, {other})" for other in others)
    return f"{code} print(anova(m, {updates}))", lf.anova(m, *map(m.update, others))


def deletions(rng):
    (m, code), scope = case(rng, aliased=False), rng.choice([None, "~ ."])
    return f'{code}{SUM_CODED} print(drop1(m, {scope or ""}, test = "F", k = 3))', lf.drop1(m, scope, k=3)


def additions(rng):
    (m, code), scope = case(rng, aliased=False), "~ . + (a + b + g + h)^2 + I(c^2)"
    return f'{code} print(add1(m, {scope}, test = "F"))', lf.add1(m, scope)


def influence(rng):
    # With factors alone some changes are zero, and R prints their rounding error.
    m, code = fitted(random_frame(rng, 18), ["w", *random_terms(rng, share=0.4)], rng.random() < 0.3)
    code += "found <- influence.measures(m); found$call <- quote(m); print(found)"
    return code, str(m.influence_measures()).replace(str(m.influence_measures()).splitlines()[1], "\t m :")


def outliers(rng):
    m, code = case(rng)
    return f"{code} print(car::outlierTest(m, 0.3))", lf.outlier_test(m, 0.3)


def variance(rng):
    (m, code), studentize = case(rng, weighted=False), bool(rng.random() < 0.5)
    code += f"print(lmtest::bptest(m, studentize = {str(studentize).upper()}))"
    return code, str(lf.bptest(m, studentize)).replace(m.formula, "m") + "\n"


def inflation(rng):
    m, code = fitted(random_frame(rng), ["a", "g", *random_terms(rng)], rng.random() < 0.3)
    code += 'writeLines(sprintf("%.8g", suppressMessages(car::vif(m))[, c(1, 3)]))'
    return code, "\n".join(f"{x:.8g}" for x in lf.vif(m)[["VIF", "adjusted"]].to_numpy().T.ravel())


KINDS = [sequential, marginal, comparison, deletions, additions, influence, outliers, variance, inflation]


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    rng = np.random.default_rng(1)
    cases = [(kind, *kind(rng)) for kind in KINDS for _ in range(20)]
    texts = run([code for _, code, _ in cases], tmp_path_factory.mktemp("r"))
    return [(kind, str(result), text) for (kind, _, result), text in zip(cases, texts, strict=True)]


@pytest.mark.parametrize("kind", KINDS)
def test_text_is_that_of_r(kind, printed):
    for ours, theirs in (texts for own, *texts in printed if own is kind):
        assert lines(ours) == lines(theirs)
