"""What every result offers: text, HTML, Markdown, LaTeX and a pickle."""

import pickle
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest

import leapfit as lf

NAMES = ["<b>", "a|b", "50%_x$", "[x](y) & *z*" + "~" * 60]
LATEX = [
    r"\textless{}b\textgreater{}",
    r"a\textbar{}b",
    r"50\%\_x\$",
    r"{[}x](y) \& {*}z{*}\textasciitilde{}",
]


def results():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 5)), columns=[*NAMES, "y"])
    frame.index = [NAMES[i % 4] + str(i) for i in range(20)]
    m = lf.lm("y ~ .", frame)
    grouped = frame.assign(**{"<i>": NAMES * 5})
    return {
        "summary": m.summary(),
        "report": m.report(),
        "anova": lf.anova(m),
        "aov": lf.aov(m),
        "drop1": lf.drop1(m),
        "influence": m.influence_measures(),
        "outliers": lf.outlier_test(m, cutoff=100, n_max=20),
        "correlations": lf.cor_matrix(frame),
        "groups": lf.describe_by(grouped, NAMES[:2], "<i>"),
        "vif": lf.as_table(lf.vif(m)),
        "coef": lf.as_table(m.coef),
        "step": lf.step(m, k=50, trace=False).steps,
        "step_p": lf.step_p(m, p_enter=1, p_remove=1).steps,
        "variance": lf.variance_table(m.update("`<b>` ~ y")),
        "t_test": lf.t_test("y ~ g", frame.assign(g=NAMES[:2] * 10)),
    }


RESULTS = results()
each_result = pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
each_table_of_names = pytest.mark.parametrize("result", [*RESULTS.values()][:-2], ids=[*RESULTS][:-2])


@each_result
def test_html_has_no_tag_from_a_name(result):
    tags = set(re.findall(r"</?(\w+)", result._repr_html_() + result.to_html()))
    assert {"table", "td"} <= tags <= {"div", "p", "br", "table", "thead", "tbody", "tr", "th", "td"}


@each_table_of_names
def test_names_are_whole_and_stay_text(result):
    markdown = result.to_markdown()
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.split("\n")}) == 1
    assert not re.search(r"<|(?<!\\)[$*\[`~]", markdown)
    for name, latex in zip(NAMES, LATEX, strict=True):
        assert name in unescape(result.to_html())
        assert name in unescape(re.sub(r"\\(.)", r"\1", markdown))
        assert latex in result.to_latex()


@each_result
def test_pickle_names_none_of_our_classes(result):
    stored = pickle.dumps(result, protocol=2)
    assert set(re.findall(rb"leapfit[.\w]*", stored)) == {b"leapfit._stored"}
    copy = pickle.loads(stored)
    assert (type(copy), str(copy)) == (type(result), str(result))
    pd.testing.assert_frame_equal(copy.table, result.table)


def test_decimals():
    m = lf.lm("mpg ~ wt", lf.datasets.load("mtcars"))
    assert m.summary().formatted().loc["wt"].tolist() == ["-5.3445", "0.5591", "-9.559", "1.29e-10"]
    assert lf.anova(m).formatted(2).loc["Residuals"].tolist() == ["30", "278.32", "9.28", "", ""]
    assert lf.anova(m).formatted(2).loc["wt", "Pr(>F)"] == "< 0.01"
    assert "0.0000000001" in lf.anova(m).to_markdown({"Pr(>F)": 10})
    assert m.update("~ I(wt * 1e9)").summary().formatted().iloc[1, 0] == "-5.345e-09"
    with pytest.raises(ValueError, match="decimals names 'p'"):
        lf.anova(m).to_html({"p": 2})


def results_in_small_units():
    cars = lf.datasets.load("mtcars")
    cars = cars.assign(big=cars.hp * 200, mpg=cars.mpg / 1000)
    m = lf.lm("mpg ~ wt + big + qsec", cars)
    as_r_prints = [
        *(m.summary(), lf.coeftest(m, "HC3"), lf.anova(m), lf.anova(m, type=3), lf.aov(m), lf.drop1(m)),
        *(lf.anova(m.update("~ wt"), m), lf.variance_table(m), m.influence_measures(), lf.outlier_test(m)),
        *(lf.bptest(m), lf.step(m, trace=False).steps, lf.cv_subsets(m)),
    ]
    others = [
        *(m.report(), lf.step_p(m).steps, lf.regsubsets(m), lf.all_subsets(m), lf.t_test("mpg ~ am", cars)),
        *(lf.describe_by(cars, "mpg", "am"), lf.as_table(m.confint()), lf.as_table(m.p_values)),
        lf.cor_matrix(cars[["mpg", "wt", "carb", "am"]]),
    ]
    return as_r_prints, others


AS_R_PRINTS, OTHERS = results_in_small_units()


def numeric_cells(result):
    numbers = result.table.select_dtypes(float)
    cells = zip(numbers.to_numpy().flat, result.formatted()[numbers.columns].to_numpy().flat, strict=True)
    return [(value, text) for value, text in cells if not np.isnan(value)]


@pytest.mark.parametrize("result", AS_R_PRINTS, ids=lambda result: type(result).__name__)
def test_cells_are_those_of_the_text(result):
    words = set(re.split(r"[\s,]+", str(result)))
    for _, text in numeric_cells(result):
        assert set(text.split()) <= words


@pytest.mark.parametrize("result", AS_R_PRINTS + OTHERS, ids=lambda result: type(result).__name__)
def test_every_format_keeps_small_values_and_floors_p_values(result):
    formats = [unescape(text) for text in (result.to_html(), result.to_markdown(), result._repr_html_())]
    formats.append(result.to_latex().replace(r"\textless{}", "<"))
    for value, text in numeric_cells(result):
        if text.startswith("<"):
            assert value < 2.3e-16
        else:
            assert float(text) == pytest.approx(value, rel=0.05, abs=0)
        assert all(text in whole for whole in formats)


def test_cells_of_a_test_are_those_that_r_prints():
    """R: t.test(mtcars$drat)."""
    cells = lf.t_test(lf.datasets.load("mtcars").drat).formatted().iloc[0].tolist()
    assert cells == ["38.051", "31", "< 2.2e-16", "3.596563", "3.40379", "3.789335"]


def test_a_notebook_floors_the_p_values_of_correlations():
    html = lf.cor_matrix(lf.datasets.load("mtcars")[["mpg", "wt"]])._repr_html_()
    assert re.findall("<td>(.*)</td>", html)[4:] == ["&lt;2e-16", "1.3e-10", "1.3e-10", "&lt;2e-16"]


@pytest.mark.parametrize("export", ["to_html", "to_markdown", "to_latex", "_repr_html_"])
def test_an_exported_summary_has_n_sigma_and_r_squared(export):
    """R: summary(lm(mpg ~ wt, mtcars))."""
    text = getattr(lf.lm("mpg ~ wt", lf.datasets.load("mtcars")).summary(), export)()
    for label, value in [("Observations", "32"), ("standard error", "3.046"), ("R-squared", "0.7528")]:
        assert re.search(rf"{label}\D*{value}\b", text)


def test_an_export_keeps_the_notes_that_qualify_its_numbers():
    m = lf.lm("y ~ x", {"x": [1, 2, 3, 4, None], "y": [2, 4, 6, 8, 10]})
    assert "essentially perfect fit" in lf.anova(m).to_latex()
    assert "1 observation deleted" in m.summary().to_markdown()


def test_any_frame_exports():
    frame = pd.DataFrame([[1e-9, 2.5, None], [None, 1e20, 0.5]], columns=[0, 0, "n"]).astype({"n": "Float64"})
    assert lf.as_table(frame).formatted().to_numpy().tolist() == [
        ["1e-09", "2.5e+00", "NA"],
        ["NA", "1.0e+20", "0.5"],
    ]
    assert "<table" in lf.lm("y ~ 0", {"y": [1, 2]}).summary().to_html()


def test_stored_summary_of_r():
    """R: summary(lm(mpg ~ wt, mtcars))."""
    text = str(lf.lm("mpg ~ wt", lf.datasets.load("mtcars")).summary())
    assert [line.rstrip() for line in text.split("\n")[4:]] == [
        "Residuals:",
        "    Min      1Q  Median      3Q     Max",
        "-4.5432 -2.3647 -0.1252  1.4096  6.8727",
        "",
        "Coefficients:",
        "            Estimate Std. Error t value Pr(>|t|)",
        "(Intercept)  37.2851     1.8776  19.858  < 2e-16 ***",
        "wt           -5.3445     0.5591  -9.559 1.29e-10 ***",
        "---",
        "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1",
        "",
        "Residual standard error: 3.046 on 30 degrees of freedom",
        "Multiple R-squared:  0.7528,\tAdjusted R-squared:  0.7446",
        "F-statistic: 91.38 on 1 and 30 DF,  p-value: 1.294e-10",
        "",
    ]


def test_text_of_an_array_fit_is_short():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 100)), rng.normal(size=(200, 50))
    assert "... and 81 more" in repr(lf.ols(x, y[:, 0]))
    assert repr(lf.ols(x, y)).startswith("Fit of 200 rows, 101 coefficients, 50 responses\n")
    assert repr(lf.ols([[1, 2], [2, 4], [3, 6], [4, 8]], [2, 4, 3, 6])).split("\n") == [
        "Fit of 4 rows, 3 coefficients (1 aliased)",
        "            coef std_err t_values",
        "(Intercept)  1.0  1.4230   0.7027",
        "x0           1.1  0.5196   2.1170",
        "x1            NA      NA       NA",
        "sigma 1.162 on 2 degrees of freedom, r_squared 0.6914",
    ]


def test_text_of_an_array_fit_loads_neither_pandas_nor_scipy():
    code = "import sys, leapfit; repr(leapfit.ols([1, 2, 4], [1, 3, 2])); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy"} & set(loaded.split())
