"""Tables and tests on a model, against refitting and identities. No R is needed."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from inference.random_models import random_frame
from leapfit import _core
from leapfit.stats.quantiles import quartiles


@pytest.fixture
def d():
    return random_frame(np.random.default_rng(7), 50)


def rss(right, d):
    return lf.lm(f"y ~ {right}", d, weights="w").rss


def test_sums_of_squares_are_differences_of_refitted_models(d):
    m = lf.lm("y ~ a * g + b", d, weights="w")
    nested = [rss(right, d) for right in ("1", "a", "a + g", "a + g + b", "a * g + b")]
    assert_allclose(lf.anova(m)["Sum Sq"], [*-np.diff(nested), m.rss])
    main = nested[3]
    marginal = [rss("g + b", d) - main, rss("a + b", d) - main, rss("a * g", d) - m.rss, main - m.rss]
    assert_allclose(lf.anova(m, type=2)["Sum Sq"][:4], marginal)
    assert_allclose(lf.drop1(m)["Sum of Sq"][1:], marginal[2:])
    last = lf.anova(m, type="III")
    t_values = m.update(contrasts="sum").t_values
    assert_allclose(last["F value"][["(Intercept)", "a", "b"]], t_values[["(Intercept)", "a", "b"]] ** 2)
    assert_allclose(lf.add1(m, "~ . + c + h")["RSS"][1:], [rss(f"a * g + b + {t}", d) for t in "ch"])


def test_an_aliased_column_stands_in_for_one_that_leaves(d):
    m = lf.lm("y ~ a + b + I(a + b) + c", d, weights="w")
    assert list(lf.anova(m).table.index) == ["a", "b", "c", "Residuals"]
    assert list(lf.anova(m, type=2)["Df"]) == [0, 0, 0, 1, 46]
    assert_allclose(lf.drop1(m)["RSS"], [m.rss] * 4 + [rss("a + b", d)])
    assert list(lf.partial_cor(m).isna()) == [True, True, True, False]
    for refused in (lf.vif, lambda m: lf.anova(m, type=3)):
        with pytest.raises(ValueError, match=r"aliased: I\(a \+ b\)"):
            refused(m)


def test_tables_of_terms_do_not_read_the_rows(d, monkeypatch):
    m = lf.lm("y ~ a * g + b", d, contrasts="sum")
    expected = [str(table) for table in tables_of_terms(m)]
    for name in ("fit", "factorize", "leave_one_out", "predict"):
        monkeypatch.delattr(_core, name)
    assert [str(table) for table in tables_of_terms(m)] == expected


def tables_of_terms(m):
    yield from (lf.anova(m, type=kind) for kind in (1, 2, 3))
    yield from (table(m) for table in (lf.aov, lf.drop1, lf.variance_table, lf.vif, lf.partial_cor))


def test_a_small_sum_of_squares_keeps_its_digits():
    x = np.array([-1.0, 1, -1, 1] * 5)
    m = lf.lm("y ~ x", {"x": x, "y": np.array([-1.0, -1, 1, 1] * 5) + 2.0**-30 * x})
    for found in (
        lf.anova(m)["Sum Sq"],
        lf.drop1(m)["Sum of Sq"],
        lf.add1(m.update("~ 1"), "x")["Sum of Sq"],
    ):
        assert_allclose(found["x"], 20 * 2.0**-60, rtol=1e-5)


def test_variance_table(d):
    m = lf.lm("y ~ a + g", d)
    found = lf.variance_table(m)
    assert list(found["Df"]) == [3, 46, 49]
    assert_allclose(found["Variance"][1:], [m.sigma**2, d.y.var()])
    assert_allclose(found["Adj Sum Sq"]["Regression"] / found["Sum Sq"]["Total"], m.adj_r_squared)
    assert_allclose([found["F value"].iloc[0], found.r_squared], [m.f_statistic, m.r_squared])


def test_vif_and_partial_correlation_from_auxiliary_regressions(d):
    d["a"] = d.a * 1e-8 + 1e-3
    m = lf.lm("y ~ a + b + g", d, weights="w")
    on_rest = [lf.lm(f"{name} ~ b + g", d, weights="w") for name in "ay"]
    assert_allclose(lf.vif(m).loc["a", "Tolerance"], 1 - on_rest[0].r_squared)
    covariance = np.cov([fit.residuals for fit in on_rest], aweights=d.w)
    assert_allclose(lf.partial_cor(m)["a"], covariance[0, 1] / np.sqrt(covariance.diagonal().prod()))
    r, det = np.corrcoef(m.model_matrix().iloc[:, 1:].T), np.linalg.det
    assert_allclose(lf.vif(m.update(weights=None)).loc["g", "VIF"], det(r[:2, :2]) * det(r[2:, 2:]) / det(r))


def test_bptest_regresses_on_an_intercept_and_uses_the_weights(d):
    m = lf.lm("y ~ 0 + a + b", d, weights="w")
    found = lf.bptest(m)
    assert found.df == 2
    assert_allclose(found.statistic, 50 * lf.lm("e ~ a + b", d.assign(e=d.w * m.residuals**2)).r_squared)


@pytest.mark.parametrize("n", [9, 50])
@pytest.mark.parametrize(
    "result",
    [lf.Model.summary, lf.Model.report, lf.Model.influence_measures, lf.outlier_test, lf.bptest, lf.drop1],
)
def test_a_row_of_weight_zero_counts_nowhere(d, result, n):
    d = d.head(n).copy()
    d.loc[[2, 5], ["w", "y"]] = 0, 1e6
    kept, zeroed = (lf.lm("y ~ a + b", frame, weights="w") for frame in (d[d.w > 0], d))
    assert str(result(zeroed)) == str(result(kept))


def test_outliers_rank_by_the_statistic_where_p_underflows():
    y = np.random.default_rng(0).normal(size=20_000)
    y[[5, 9]] += 500, 600
    table = lf.outlier_test(lf.lm("y ~ 1", {"y": y})).table
    assert list(table.index) == [9, 5]
    assert list(table["Bonferroni p"]) == [0, 0]


def test_models_of_other_rows_responses_or_weights_are_not_compared(d):
    d["coin"] = (d.index > 10).astype(float)
    m = lf.lm("coin ~ a", d)
    for first, second, message in [
        (m, m.without(3), "different rows, 50 and 49"),
        (m.without(3), m.without(4), "different rows"),  # with the same values of the response
        (m, m.update("y ~ ."), "different responses, coin and y"),
        (m, m.update(data=d[::-1]), "different rows or values"),
        (m, m.update(weights="w"), "different weights"),
    ]:
        with pytest.raises(ValueError, match=message):
            lf.anova(first, second)
    assert lf.anova(m, lf.lm("I(coin) ~ a + b", d.to_dict("list")))["Df"].iloc[1] == 1


@pytest.mark.parametrize("formula", ["y ~ 0", "y ~ 1", "y ~ 0 + I(0 * a)", "y ~ a + b + c", "I(0 * y) ~ a"])
def test_degenerate_models_print_without_a_warning(d, formula):
    m = lf.lm(formula, d.head(4))
    results = [m.summary(), m.report(), m.influence_measures(), lf.anova(m, m), lf.anova(m, type=2)]
    results += [table(m) for table in (lf.anova, lf.aov, lf.drop1, lf.variance_table)]
    for result in [*results, lf.add1(m, "u"), lf.step_p(m, "forward").steps]:
        assert str(result).strip()
        assert "<table" in result._repr_html_()
        assert "---" in result.to_markdown() or not len(result.table)
        assert "tabular" in result.to_latex()
    assert len(lf.partial_cor(m)) == len(m.terms)


def test_summary_notes_a_perfect_fit_and_what_r_would_drop(d):
    perfect = lf.lm("I(2 * a + 1) ~ a", d)
    assert "perfect fit" in str(perfect.summary())
    with pytest.raises(ValueError, match="fits perfectly"):
        lf.bptest(perfect)
    text = str(lf.lm("y ~ t", d.assign(t=1e9 + d.a)).summary())
    assert "R would drop: t" in text
    assert "perfect" not in text


@pytest.mark.parametrize("n", [1, 2, 7, 1000, 1001, 1002, 1003, 5000])
def test_quartiles(n):
    x = np.random.default_rng(n).normal(size=n)
    assert_allclose(quartiles(x), np.quantile(x, [0, 0.25, 0.5, 0.75, 1]), rtol=1e-14)


def test_samples_against_scipy(d):
    from scipy import stats

    x, y = d.a * 1e150, d.b.astype("Float64").mask(d.index == 3) * 1e150
    a, b = d.a.drop(3), d.b.drop(3)
    assert_allclose(lf.t_test(x, y).p_value, stats.ttest_ind(d.a, b, equal_var=False).pvalue)
    assert_allclose(lf.t_test(x, y, paired=True).statistic, stats.ttest_rel(a, b).statistic)
    assert_allclose(lf.cor_test(x, y).conf_int, stats.pearsonr(a, b).confidence_interval())
    assert_allclose(lf.cor_matrix(d[["a", "b", "c"]].to_numpy()).r, d[["a", "b", "c"]].corr())
    described = lf.describe_by(d, "a", "g").table
    expected = d.groupby("g").a.agg(["count", "mean", "std", "median", lambda v: stats.trim_mean(v, 0.1)])
    assert_allclose(described.iloc[:, :5], expected)
    assert described.index.equals(expected.index)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: lf.cor_test(d.a, d.b.sort_values()), "unclear how they pair"),
        (lambda d: lf.cor_test(d.a, [1, 2]), "same length"),
        (lambda d: lf.cor_test(d.a, d.g), "y cannot be used"),
        (lambda d: lf.cor_test(d.a, [0.1] * 50), "constant"),
        (lambda d: lf.cor_matrix(d), "column 'g'"),
        (lambda d: lf.t_test([1, 2, np.inf]), "x is infinite at position 2"),
        (lambda d: lf.t_test([]), "x has 0"),
        (lambda d: lf.t_test("a ~ g", d), "exactly 2 levels"),
        (lambda d: lf.describe_by(d, "a", "G"), "did you mean g"),
        (lambda d: lf.shapiro_test(pd.Series([1, None, 2])), "has 2"),
        (lambda d: lf.anova(lf.lm("y ~ a", d), 2), "type="),
        (lambda d: lf.anova(lf.lm("y ~ a", d), type=4), "type must"),
        (lambda d: lf.drop1(lf.lm("y ~ a", d), ["b"]), "scope has b"),
        (lambda d: lf.add1(lf.lm("y ~ a", d), "~ ."), "no term"),
        (lambda d: lf.bptest(lf.lm("y ~ 1", d)), "needs a predictor"),
    ],
)
def test_bad_input_is_named(d, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(d)


def test_coeftest_gives_what_lmtest_does():
    m = lf.lm("mpg ~ wt + I(2 * wt) + factor(cyl)", lf.datasets.load("mtcars"), weights="1/disp")
    robust = pickle.loads(pickle.dumps(lf.coeftest(m, "HC3")))
    from_r = [3.41288992820968e-15, 4.6559992170022e-05, 0.0128552917719281, 0.0206159738974904]
    assert_allclose(robust["Pr(>|t|)"], from_r, rtol=1e-9)
    assert str(robust).splitlines()[1:7] == [
        "t test of coefficients:",
        "",
        "             Estimate Std. Error t value  Pr(>|t|)    ",
        "(Intercept)  37.12632    2.41190 15.3930 3.413e-15 ***",
        "wt           -4.38603    0.91176 -4.8105 4.656e-05 ***",
        "factor(cyl)6 -3.85817    1.45175 -2.6576   0.01286 *  ",
    ]
    assert_allclose(lf.coeftest(m).table, m.summary().table.dropna())
    for wrong in ("HC9", m.vcov()):
        with pytest.raises(ValueError, match="vcov must be"):
            lf.coeftest(m, wrong)
