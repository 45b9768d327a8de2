"""Tests and tables do not depend on contrasts, units or the shape of the data. Numbers are from R 4.5."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf

MAIN_EFFECTS = ["factor(cyl)", "factor(am)"]


@pytest.fixture
def cars():
    return lf.datasets.load("mtcars")


@pytest.mark.parametrize("contrasts", [None, "sum", "poly", {"factor(am)": "helmert"}])
def test_main_effects_within_an_interaction_are_averaged_whatever_the_contrasts(cars, contrasts):
    """car::Anova(type = 3) under contr.sum."""
    m = lf.lm("mpg ~ wt + factor(cyl) * factor(am)", cars, contrasts=contrasts)
    coef, squares = m.coef, np.array([96.8715927, 0.0038243])
    for model in (m, pickle.loads(pickle.dumps(m))):
        assert_allclose(lf.anova(model, type=3)["Sum Sq"][MAIN_EFFECTS], squares, atol=1e-7)
    assert_allclose(lf.drop1(m, "~ .")["Sum of Sq"][MAIN_EFFECTS], squares, atol=1e-7)
    assert_allclose(lf.partial_cor(m)[MAIN_EFFECTS] ** 2, squares / (squares + m.rss), rtol=1e-4)
    assert_allclose(m.update().coef, coef)


def test_type_3_recodes_logicals_and_factors_with_their_own_contrast(cars):
    expected = lf.anova(lf.lm("mpg ~ wt * factor(am)", cars, weights="hp", contrasts="sum"), type=3).table
    for term in ("I(am == 1)", "C(factor(am), treatment)"):
        assert_allclose(lf.anova(lf.lm(f"mpg ~ wt * {term}", cars, weights="hp"), type=3).table, expected)


def test_type_3_refuses_a_formula_whose_fit_depends_on_the_contrasts(cars):
    with pytest.raises(ValueError, match="another model under other contrasts"):
        lf.anova(lf.lm("mpg ~ wt:hp + wt:factor(am)", cars), type=3)


@pytest.mark.parametrize("weights", [None, "hp * (gear < 5)"])
def test_only_nested_models_get_an_f_test(cars, weights):
    cars["year"] = 1990 + np.arange(32)

    def compared(*sides):
        return lf.anova(*(lf.lm(f"mpg ~ {side}", cars, weights=weights) for side in sides))

    for sides in [
        ("cyl", "factor(cyl)"),
        ("wt + qsec", "I(wt + qsec)"),
        ("offset(-5 * wt)", "wt"),
        ("poly(year, 2)", "year + I(year^2) + I(year^3) + I(year^4)"),
    ]:
        assert compared(*sides)["F"].notna().tolist() == [False, True]
    table = compared("1", "drat", "wt + qsec")
    assert table["Pr(>F)"].notna().tolist() == [False, True, False]
    assert "models 2 and 3 are not nested" in str(table)


def test_a_matrix_of_kendall_correlations_has_kendall_tests(cars):
    """cor.test(method = "kendall", exact = FALSE)."""
    cars.loc[3, "drat"] = np.nan
    found = lf.cor_matrix(cars[["mpg", "drat", "qsec"]].assign(constant=1.0), method="kendall").p
    assert_allclose(found.loc["mpg", "qsec"], 0.01185, rtol=1e-3)
    assert_allclose(found.loc["drat", "mpg"], lf.cor_test(cars.drat, cars.mpg, method="kendall").p_value)
    assert found["constant"].isna().all()


def test_the_report_prints_no_small_coefficient_as_zero(cars):
    assert "-0.0001589" in str(lf.lm("mpg ~ wt + I(200 * hp)", cars).report())


def unitless(frame):
    m = lf.lm("mpg ~ wt * factor(am) + factor(cyl)", frame)
    small = m.update("~ wt")
    tables = [
        *(lf.anova(m, type=kind) for kind in (1, 2, 3)),
        lf.anova(small, m),
        lf.aov(m),
        lf.variance_table(m),
        lf.drop1(m),
        lf.drop1(m.update("~ . + I(2 * wt)")),
        lf.add1(small, "~ . + hp + factor(cyl) + I(2 * wt)"),
        lf.add1(small.update("~ wt:factor(am)"), ["wt", "hp"]),
        m.summary(),
        lf.coeftest(m),
        lf.coeftest(m, "HC3"),
    ]
    report = m.report()
    assert all(str(table) and table.to_html() for table in [*tables, report])
    aic = lf.drop1(m)["AIC"]
    return [
        *(table.table.filter(regex=r"^(F|F value|t value|Pr\(.*)$") for table in tables),
        report.anova[["F", "Sig."]],
        report["Std. Beta"],
        [report.metrics["Pred R-Squared"], report.metrics["RMSE"] / m.sigma],
        aic - m.extract_aic()[1],
        lf.partial_cor(m),
        lf.vif(m),
        lf.bptest(m).p_value,
        lf.outlier_test(m).table,
    ]


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_units_of_the_response_change_no_test(cars, scale):
    for found, expected in zip(unitless(cars.assign(mpg=cars.mpg * scale)), unitless(cars), strict=True):
        assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("formula", ["mpg ~ .", "mpg ~ . - 1"])
@pytest.mark.parametrize("copies", [3, 8, 16, 40])
def test_standardized_coef_with_more_columns_than_rows(cars, formula, copies):
    few, weights = cars[["mpg", "wt"]][:8], np.arange(8.0)
    wide = few.assign(**{f"c{j}": few.wt * (j + 2) for j in range(copies)})
    expected = lf.lm(formula, few, weights=weights).standardized_coef["wt"]
    assert_allclose(lf.lm(formula, wide, weights=weights).standardized_coef["wt"], expected)


@pytest.mark.parametrize("kind", ["HC2", "HC3"])
def test_robust_errors_name_a_row_of_leverage_1_and_keep_what_the_others_determine(cars, kind):
    cars = cars.set_axis([f"car {j}" for j in range(32)])
    m = lf.lm("mpg ~ wt + factor(carb)", cars, weights="hp")
    with pytest.warns(UserWarning, match="rows 'car 29', 'car 30' have leverage 1") as caught:
        errors, covariance = lf.coeftest(m, kind)["Std. Error"], m.vcov(kind)
    with pytest.warns(UserWarning, match="rows 29, 30 have leverage 1") as more:
        assert_array_equal(m.fit.vcov(kind), covariance)
    assert {warning.filename for warning in [*caught, *more]} == {__file__}
    assert_allclose(
        errors, [*lf.coeftest(m.without(["car 29", "car 30"]), kind)["Std. Error"], np.nan, np.nan]
    )
    assert_allclose(np.diag(covariance), errors**2)


def test_report_prints_a_small_p_value(cars):
    assert str(lf.lm("mpg ~ wt", cars).report()).count("1.294e-10") == 2
