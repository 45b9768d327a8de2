"""Marginal means against averaged predictions, and their comparisons against closed forms and SciPy."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import leapfit as lf
from leapfit.inference.studentized_range import range_critical, range_upper_tail

CARS = lf.datasets.load("mtcars")
FACTORS = CARS.astype(dict.fromkeys(["cyl", "gear", "am"], "category"))
CROSSED = lf.lm("mpg ~ wt + cyl * am", FACTORS)


def numbers(result):
    return result.table.iloc[:, -5:].to_numpy()


@pytest.mark.parametrize("contrasts", ["treatment", "poly", {"cyl": [[1, 2], [0, -1], [3, 1]]}])
@pytest.mark.parametrize(
    "formula", ["mpg ~ cyl * am + gear + log(wt)", "mpg ~ 0 + gear + cyl + am:wt + offset(sqrt(wt))"]
)
def test_a_mean_is_the_average_prediction_over_the_whole_grid(formula, contrasts):
    model = lf.lm(formula, FACTORS, weights="1/hp", contrasts=contrasts)
    grid = pd.DataFrame(product([4, 6, 8], [0, 1], [3, 4, 5], [2, 3.5]), columns=["cyl", "am", "gear", "wt"])
    expected = model.predict(grid).groupby([grid.am, grid.cyl]).mean()
    assert_allclose(lf.emmeans(model, "cyl", by="am", at={"wt": [2, 3.5]})["emmean"], expected)


def test_a_mean_of_one_cell_is_a_prediction():
    means = lf.emmeans(CROSSED, ["cyl", "am"], level=0.9)
    cells = means.table[["cyl", "am"]].assign(wt=CARS.wt.mean())
    expected = CROSSED.predict(cells, interval="confidence", level=0.9, se_fit=True)
    assert_allclose(means.table[["emmean", "lower.CL", "upper.CL", "SE"]], expected)


def test_sixty_factors_need_no_grid_of_all_their_levels():
    rng = np.random.default_rng(0)
    data = {f"g{j}": rng.choice(list("abc"), 400) for j in range(60)} | {"y": rng.normal(size=400)}
    model = lf.lm("y ~ .", data, contrasts="sum")
    assert_allclose(lf.emmeans(model, "g7")["emmean"][:2], model.coef.iloc[0] + model.coef[["g71", "g72"]])
    with pytest.raises(ValueError, match=r"the grid of g0, g1.* the limit is 1,000,000"):
        lf.emmeans(model, list(data)[:60])


@pytest.mark.parametrize("contrasts", ["treatment", "helmert", "poly"])
def test_only_what_rests_on_an_empty_cell_is_nan(contrasts):
    means = lf.emmeans(lf.lm("mpg ~ cyl * gear", FACTORS, contrasts=contrasts), "cyl")
    cells = CARS.groupby(["cyl", "gear"]).mpg.mean().unstack().mean(axis=1, skipna=False).to_numpy()
    assert_allclose(means["emmean"], cells)
    assert_allclose(means.pairs()["estimate"], [cells[0] - cells[1], np.nan, np.nan])
    assert means.table.iloc[2, 1:].isna().all()
    assert "nonEst" in str(means)


def test_a_difference_is_determined_even_if_the_means_are_not():
    means = lf.emmeans(model := lf.lm("mpg ~ am + cyl * gear", FACTORS), "am")
    assert means["emmean"].isna().all()
    assert_allclose(
        means.pairs(reverse=True).table.iloc[0, [1, 2]].tolist(), model.summary().table.iloc[1, :2]
    )


def test_a_nested_factor_is_averaged_within_its_parent():
    data = FACTORS.assign(unit=CARS.cyl.astype(str) + "/" + CARS.gear.astype(str))
    expected = CARS.groupby(["cyl", "gear"]).mpg.mean()
    for formula, inner in [("mpg ~ cyl + unit", "unit"), ("mpg ~ cyl / gear", "gear")]:
        model = lf.lm(formula, data)
        assert_allclose(lf.emmeans(model, "cyl")["emmean"], expected.groupby("cyl").mean())
        assert_allclose(lf.emmeans(model, inner)["emmean"], expected)


def test_rows_of_weight_zero_count_for_nothing():
    kept = CARS.carb < 6
    formula = "mpg ~ wt + am + factor(carb)"
    weighted, fewer = lf.lm(formula, FACTORS, weights=kept * 1.0), lf.lm(formula, FACTORS[kept])
    assert_allclose(numbers(lf.emmeans(weighted, "am")), numbers(lf.emmeans(fewer, "am")))


@pytest.mark.parametrize(
    ("term", "name", "column"),
    [
        ("factor(cyl)", "cyl", CARS.cyl),
        ("factor(cyl)", "factor( cyl )", CARS.cyl),
        ("cut(hp, 3)", "cut(hp,3)", pd.cut(CARS.hp, 3)),
        ("I(hp > 100)", "I(hp > 100)", CARS.hp > 100),
        ("`the day`", "the day", CARS.gear),
        ("factor(t)", "t", CARS.gear),
        ("addNA(holes)", "addNA(holes)", CARS.gear),
    ],
)
def test_factors_that_the_formula_makes(term, name, column):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(CARS.gear, "D")
    data = CARS.assign(t=days, holes=CARS.gear.map({3: "a", 4: "b"}), **{"the day": days.astype("category")})
    model, expected = lf.lm(f"mpg ~ {term}", data), CARS.mpg.groupby(column, observed=True).mean()
    assert_allclose(lf.emmeans(model, name)["emmean"], expected)
    overall = expected[True] if column.dtype == bool else expected.mean()  # a condition is at the mean of hp
    assert_allclose(lf.emmeans(model)["emmean"], overall)
    assert_allclose(lf.tukey_hsd(model, name)["diff"].iloc[0], expected.diff().iloc[1])


def test_a_factor_whose_column_is_in_another_term_follows_the_column():
    model = lf.lm("mpg ~ factor(cyl) + wt:cyl", CARS)
    low, middle, high = model.predict({"cyl": [4, 6, 8], "wt": [CARS.wt.mean()] * 3})
    assert_allclose(lf.tukey_hsd(model)["diff"], [middle - low, high - low, high - middle])
    with pytest.raises(ValueError, match=r"cut\(wt, 2\) cannot vary apart from its columns"):
        lf.tukey_hsd(lf.lm("mpg ~ cut(wt, 2) + wt", CARS))


def test_at_takes_levels_however_they_are_spelled_and_dates():
    expected = lf.emmeans(CROSSED, "cyl")["emmean"][[2, 0]]
    for levels in ([8, 4], ["8", "4"], np.array([8.0, 4.0]), pd.Series([8, 4])):
        assert_allclose(lf.emmeans(CROSSED, "cyl", at={"cyl": levels})["emmean"], expected)
    model = lf.lm("mpg ~ t", CARS.assign(t=pd.date_range("2020", periods=32, tz="Asia/Tokyo")))
    means = lf.emmeans(model, "t", at={"t": pd.Timestamp("2020-01-03", tz="Asia/Tokyo")})
    assert_allclose(means["emmean"], model.fitted[2])


def test_contrasts_may_be_given_in_several_forms():
    means = lf.emmeans(CROSSED, "cyl", by="am")
    expected = numbers(means.pairs("none"))[[1, 4]]
    by_level = pd.Series({8: -1, 4: 1})
    for given in (
        {"c": [1, 0, -1]},
        {"c": {"8": -1, 4.0: 1}},
        [1, 0, -1],
        [[1, 0, -1]],
        by_level.to_frame("c"),
    ):
        assert_allclose(numbers(means.contrast(given)), expected)
    assert_allclose(numbers(means.contrast("trt.vs.ctrl", "none", ref=8))[[0, 2]], expected)
    assert_allclose(means.contrast("consec")["estimate"], np.diff(means.estimate.reshape(2, 3)).ravel())


def test_adjustments_are_within_each_group():
    means = lf.emmeans(CROSSED, "cyl", by="am")
    raw = means.pairs("none")["p.value"].to_numpy().reshape(2, 3)
    assert_allclose(means.pairs("bonferroni")["p.value"], np.minimum(3 * raw, 1).ravel())
    holm = np.sort(means.pairs("holm")["p.value"].to_numpy().reshape(2, 3))
    assert_allclose(holm, np.maximum.accumulate(np.sort(raw) * [3, 2, 1], axis=1))
    for adjust in ("tukey", "bonferroni", "sidak", "none"):
        pairs = means.pairs(adjust)
        assert pairs.confint(1 - pairs["p.value"][1])["lower.CL"][1] == pytest.approx(0, abs=1e-8)


def test_tukey_hsd_equals_scipy_on_one_factor():
    ours = lf.tukey_hsd(lf.lm("mpg ~ factor(cyl)", CARS), "cyl")
    theirs = stats.tukey_hsd(*(group for _, group in CARS.mpg.groupby(CARS.cyl)))
    columns = [theirs.statistic, *theirs.confidence_interval(), theirs.pvalue]
    assert list(ours.table.index) == ["6-4", "8-4", "8-6"]
    assert_allclose(ours.table.T, [column[[1, 2, 2], [0, 0, 1]] for column in columns], atol=1e-9)


def test_tukey_hsd_allows_for_other_terms_and_weights():
    model = lf.lm("mpg ~ wt + am + cyl", FACTORS, weights="100/hp")
    table = lf.tukey_hsd(model).table
    assert_allclose(table.loc["cyl", "diff"][:2], model.coef[["cyl6", "cyl8"]])
    expected = [model.coef["am1"], *model.confint().loc["am1"], model.p_values["am1"]]
    assert_allclose(table.loc[("am", "1-0")], expected)


@pytest.mark.parametrize(("n_means", "df"), [(3, 1), (4, 2.5), (12, 30), (200, 4), (1000, 5000), (5, np.inf)])
def test_the_studentized_range_equals_scipys(n_means, df):
    q = np.array([0.5, 3, 6.5, 12, range_critical(0.95, n_means, df)])
    expected = stats.studentized_range.sf(q, n_means, df)
    assert_allclose(range_upper_tail(q, n_means, df), expected, atol=1e-9, rtol=0)
    assert expected[-1] == pytest.approx(0.05, abs=1e-9)


@pytest.mark.parametrize("df", [1, 7, 300, 200_000])
def test_the_range_of_two_means_is_t_far_into_the_tail(df):
    q = np.array([0, 1, 5, 15, 40, np.inf, np.nan])
    assert_allclose(range_upper_tail(q, 2, df), 2 * special.stdtr(df, -q / np.sqrt(2)), rtol=1e-6, atol=1e-90)


def test_without_residual_degrees_of_freedom_there_are_only_estimates():
    model = lf.lm("y ~ g", {"y": [1, 2, 4], "g": list("abc")})
    pairs = lf.emmeans(model, "g").pairs()
    assert_allclose(pairs["estimate"], [-1, -3, -2])
    assert pairs["p.value"].isna().all()
    assert lf.tukey_hsd(model)["lwr"].isna().all()
    assert "a - b" in str(pairs.confint())


def test_a_robust_model_gives_robust_means_also_from_a_pickle():
    model = lf.lm("mpg ~ wt + cyl", FACTORS).robust(cluster="carb")
    means = lf.emmeans(model, "cyl", at={"wt": 0})
    for kept in (means, pickle.loads(pickle.dumps(means))):
        assert_allclose(kept.table.loc[0, ["lower.CL", "upper.CL"]].tolist(), model.confint().iloc[0])
        against_first = kept.contrast("trt.vs.ctrl", "none")
        assert_allclose(against_first.table[["SE", "p.value"]], np.c_[model.std_err, model.p_values][2:])
        assert "carb (6 clusters)" in str(against_first)
    tukey = lf.tukey_hsd(model)
    assert_allclose(tukey["p adj"], means.pairs()["p.value"])
    assert "carb (6 clusters)" in str(tukey)


def test_a_pickle_of_means_does_not_hold_the_rows():
    stored = pickle.dumps(lf.emmeans(lf.lm("mpg ~ wt + cyl", pd.concat([FACTORS] * 100)), "cyl"))
    assert len(stored) < 5000


def test_names_stay_text_and_keep_their_columns():
    data = CARS.assign(df=CARS.cyl.map({4: "<b>", 6: "$x_$", 8: "a|b"}), contrast=FACTORS.am)
    means = lf.emmeans(model := lf.lm("mpg ~ df + contrast", data), "df", by="contrast")
    assert list(means.table.columns[:5]) == ["df_", "contrast", "emmean", "SE", "df"]
    for result in (means, means.pairs(), lf.tukey_hsd(model)):
        assert "&lt;b&gt;" in result.to_html(2)
        assert "<b>" not in result._repr_html_()
        assert r"a\|b" in result.to_markdown()
        assert r"\$x\_\$" in result.to_latex()
    assert "averaged over the levels of: contrast" in lf.emmeans(model, "df").to_markdown()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: lf.emmeans(m, "hp"), "'hp' is not a column that the model uses; those are: wt, cyl, am"),
        (lambda m: lf.emmeans(m, "cyl", at={"mpg": 1}), "'mpg' is not a column"),
        (lambda m: lf.emmeans(m, "cyl", at={"am": 2}), r"at\['am'\] has '2', but the levels are 0, 1"),
        (lambda m: lf.emmeans(m, "cyl", at={"wt": "heavy"}), r"at\['wt'\] cannot be used"),
        (lambda m: lf.emmeans(m, "cyl", at={"wt": [1, np.nan]}), "none that is missing"),
        (lambda m: lf.emmeans(m, "cyl", at={"wt": np.inf}), "wt is missing or infinite"),
        (lambda m: lf.emmeans(m, "cyl", level=95), "level must be"),
        (lambda m: lf.emmeans(m, "wt").pairs(), "only one mean of wt"),
        (lambda m: lf.emmeans(m, "cyl").pairs("scheffe"), "adjust must be one of"),
        (lambda m: lf.emmeans(m, "cyl").contrast({"c": [1, -1]}), "'c' .* for 2 levels, but there are 3"),
        (lambda m: lf.emmeans(m, "cyl").contrast({"c": {5: 1}}), "'5' is not among the levels"),
        (lambda m: lf.emmeans(m, "cyl").contrast("trt.vs.ctrl", ref=5), "ref must be one of"),
        (lambda m: lf.emmeans(m, "wt", at={"wt": range(2000)}).pairs(), "1,999,000 pairs"),
        (lambda m: lf.tukey_hsd(m, "wt"), "terms of factors are cyl, am, cyl:am"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(CROSSED)
