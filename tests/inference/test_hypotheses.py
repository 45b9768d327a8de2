"""Linear hypotheses against the restricted fit, and tables of models."""

import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

cars = lf.datasets.load("mtcars")
AWKWARD = cars.rename(columns={"qsec": "time (s)"}).assign(g=np.resize(["a", "b = c", "b", "x-1"], 32))


def test_the_test_is_that_of_the_restricted_fit():
    m = lf.lm("mpg ~ wt + hp + disp + qsec", cars, weights="1/drat")
    restricted = lf.lm("mpg ~ offset(-4 * wt) + I(2 * hp + disp) + qsec", cars, weights="1/drat")
    expected = lf.anova(restricted, m).table.iloc[1]
    matrix = [[0, 1, 0, 0, 0], [0, 0, 1, -2, 0]]
    named = pd.DataFrame({"disp": [0, -2], "wt": [1, 0], "hp": [0, 1]})
    for arguments in (
        [["wt = -4", "hp = 2 * disp"]],
        [("-(wt + 2^2) / 3", "hp - disp == disp")],
        [matrix, [-4, 0]],
        [named, np.array([-4, 0])],
    ):
        test = lf.linear_hypothesis(m, *arguments)
        assert_allclose(
            [test.statistic, test.p_value, test.sum_of_squares], expected[["F", "Pr(>F)", "Sum of Sq"]]
        )
    assert_allclose(test.table.loc["wt", ["lower", "upper"]], m.confint().loc["wt"])
    assert_allclose(test.table["Estimate"], matrix @ m.coef.to_numpy())
    assert str(pickle.loads(pickle.dumps(test))) == str(test)


def test_every_name_of_a_coefficient_can_be_written():
    m = lf.lm("mpg ~ wt * factor(am) + poly(hp, 2) + `time (s)` + g + I(drat - 1)", AWKWARD)
    for name, p in m.p_values.items():
        quoted = name if name.startswith("`") else f"`{name}`"
        for text in (name, f"2*{name}=0", f"0 = -{quoted}"):
            assert_allclose(lf.linear_hypothesis(m, text).p_value, p)


def test_a_determined_combination_of_aliased_coefficients():
    m = lf.lm("mpg ~ wt + hp + I(wt + hp)", cars)
    assert_allclose(lf.linear_hypothesis(m, "wt + I(wt + hp)").p_value, m.p_values["wt"])
    with pytest.raises(ValueError, match="'wt = 0' depends on an aliased"):
        lf.linear_hypothesis(m, "wt")


def test_a_column_far_from_zero_costs_no_digits():
    near, far = (lf.lm("mpg ~ hp", cars.assign(hp=cars.hp + origin)) for origin in (0, 1e12))
    expected = lf.linear_hypothesis(near, ["(Intercept) + 100 * hp = 24", "hp = -0.0625"])
    found = lf.linear_hypothesis(far, ["(Intercept) + (1e12 + 100) * hp = 24", "hp = -0.0625"])
    assert_allclose(found.statistic, expected.statistic, rtol=1e-10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wt * hp = 0"], "not a linear equation"),
        (["1 / wt"], "not a linear equation"),
        (["wt <= 0"], "not a linear equation"),
        (["wt = hp = 0"], "syntax error"),
        (["WT = 0"], "WT is no coefficient; did you mean wt"),
        (["print('wt')"], "is no coefficient"),
        (["wt = 1/0"], "not finite"),
        (["wt = wt"], "restricts no coefficient"),
        ([["wt = 0", "2 * wt = 1"]], "'2 wt = 1' follows from those before it"),
        ([["(Intercept)", "wt", "hp", "wt + hp"]], "'wt \\+ hp = 0' follows from"),
        ([[]], "empty"),
        ([None], "hypothesis"),
        ([["wt", [0, 1, 0]]], "hypothesis"),
        ([[1, 0]], "each of the 3 coefficients"),
        ([[0, 1, np.nan]], "hypothesis must be finite"),
        ([[0, 1, 0], [1, 2]], "rhs must have"),
        (["wt", 1], "rhs is for a matrix"),
    ],
)
def test_a_bad_hypothesis_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lf.linear_hypothesis(lf.lm("mpg ~ wt + hp", cars), *arguments)


def test_models_side_by_side():
    small = lf.lm("mpg ~ 0 + wt", cars)
    large = lf.lm("log(mpg) ~ hp + wt + I(2 * wt)", cars[2:]).robust(cluster="carb")
    table = lf.model_table({"A": small, "B": large})
    cells = table.formatted()
    assert list(cells.index[:8:2]) == ["(Intercept)", "wt", "hp", "I(2 * wt)"]
    assert cells["A"].tolist()[:8] == ["", "", "5.292***", "(0.5932)", "", "", "", ""]
    assert cells["B"].tolist()[6:10] == ["NA", "", "log(mpg)", "30"]
    assert cells.loc["Standard errors"].tolist() == ["classical", "CR1 by carb (6 clusters)"]
    assert table.formatted(1).loc["wt", "A"] == "5.3***"
    assert lf.model_table([small], digits=2, stars=False).formatted().loc["wt", "(1)"] == "5.3"
    assert_allclose(table.table["B"]["hp"], large.summary().table.loc["hp"].drop("t value"))
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


@pytest.mark.parametrize(("unit", "text"), [(1e-9, "-5.344e-09"), (1e-3, "-0.005344"), (1e5, "-534447")])
def test_no_estimate_is_rounded_away(unit, text):
    assert f" {text}***" in str(lf.model_table(lf.lm("mpg ~ wt", cars.assign(mpg=cars.mpg * unit))))


def marked_up():
    name = r"<b>50%_$&#{|~^\input"
    m = lf.lm("mpg ~ .", cars[["mpg", "wt"]].assign(**{name: cars.hp}))
    return lf.model_table({name: m, "[*]": m.robust(cluster=cars.carb.rename(name))})


def test_names_stay_text():
    pytest.importorskip("tabulate")
    pytest.importorskip("jinja2")
    table = marked_up()
    assert all("<b>" not in text for text in (table.to_html(), table._repr_html_(), table.to_markdown()))
    assert r"\input" not in table.to_latex()


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="LaTeX is not on PATH")
def test_the_latex_compiles(tmp_path):
    pytest.importorskip("jinja2")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "table.tex").write_text(preamble + marked_up().to_latex() + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "table.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (0, {}, "at least one"),
        (1, {"digits": 0}, "digits"),
        (1, {"digits": 99}, "digits"),
        (2, {}, "model 2"),
    ],
)
def test_a_bad_argument_of_the_table_is_named(models, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lf.model_table(*[lf.lm("mpg ~ wt", cars), "a model"][:models], **options)
