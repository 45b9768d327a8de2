"""Formulas that would silently mean something else are refused, and messages say what to write."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.compute as pc
import pytest

import leapfit as lf


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("x + x^2", "I(x^2)"),
        ("x + x**2", "I(x^2)"),
        ("k:log(x)^3", "I(log(x)^3)"),
        ("(x - 1)^2", "I((x - 1)^2)"),
        ("(x - k)^2", "I((x - k)^2)"),
        ("x * x", "I(x * x)"),
        ("x + x:x", "I(x * x)"),
        ("k + 1/x", "I(1/x)"),
        ("x | h", "factor(h)"),
        ("x + k | h", "factor(h)"),
        ("k + (x || h)", "factor(h)"),
        ("x + k > 2", "inside I()"),
    ],
)
def test_another_dialect_is_refused_wherever_a_formula_is_typed(d, right, advice):
    model = lf.lm("y ~ x", d)
    for call in (
        lambda: lf.lm(f"y ~ {right}", d),
        lambda: model.update(f". ~ {right}"),
        lambda: lf.add1(model, f"~ {right}"),
        lambda: lf.regsubsets(f"y ~ {right}", d),
    ):
        with pytest.raises(ValueError, match=re.escape(advice)):
            call()


@pytest.mark.parametrize("right", [".^2", "x > 3", "(x + 1 > 3)", "I(x > 3 | x < 2)"])
def test_what_means_what_it_says_is_not_refused(d, right):
    assert lf.lm(f"y ~ {right}", d[["x", "y"]]).rank == 2


@pytest.mark.parametrize(
    ("term", "suggested"),
    [
        ("lgo(k)", "log"),
        ("facter(k)", "factor"),
        ("as_factor(k)", "as.factor"),
        ("Weight", "weight"),
        ("wieght", "weight"),
        ("net_yield", "`net yield`"),
        ("pre-test", "`pre-test`"),
        *[(term, None) for term in ["lag(k)", "cr(k)", "logit(k)", "C(h, Treatment('v'))", "height", "x2"]],
    ],
)
def test_only_a_likely_misspelling_is_suggested(d, term, suggested):
    with pytest.raises(ValueError) as caught:
        lf.lm(f"y ~ {term}", d.assign(**dict.fromkeys(["weight", "net yield", "pre-test", "x21"], d.x)))
    assert re.findall(r"did you mean (.*)\?", str(caught.value)) == [suggested] * bool(suggested)


@pytest.mark.parametrize(
    ("name", "typed"), [("dose(mg)",) * 2, ("dose (mg/l)", "dose (mg/l)"), ("log(dose)",) * 2]
)
def test_a_name_with_brackets_is_shown_in_backticks(d, name, typed):
    with pytest.raises(ValueError, match=re.escape(f"`{name}`")):
        lf.lm(f"y ~ {typed}", d.rename(columns={"x": name}))


@pytest.mark.parametrize(
    ("subset", "advice"),
    [
        ("k > 1 and x > 0", "write &"),
        ("(k > 1) or (x > 0)", r"write \|"),
        ("not k > 1", "write !"),
        ("~(k > 1)", "write !"),
        ("h in ('u')", "write %in%"),
        ("1 < k < 4", "with &"),
        ("k = 1", "write =="),
        ("1:10", "must be boolean"),
        ([0, 1, 2], "must be boolean"),
        (range(16), "must be boolean"),
        (slice(4), "must be boolean"),
        ([True, False], "length is 2"),
        ("no such", "no column 'no such'"),
    ],
)
def test_a_subset_in_python_or_by_number(d, subset, advice):
    with pytest.raises(ValueError, match=f"^subset.*{advice}"):
        lf.lm("y ~ x", d, subset=subset)


@pytest.mark.parametrize("argument", ["weights", "offset", "subset"])
@pytest.mark.parametrize("expression", [pl.col("k"), pl.when(pl.col("k") > 1).then(1), pc.field("k")])
def test_an_expression_of_another_library_is_refused_by_argument(d, argument, expression):
    with pytest.raises(ValueError, match=f"^{argument}.*expression as text"):
        lf.lm("y ~ x", pl.from_pandas(d), **{argument: expression})


def test_a_dask_frame_is_told_to_compute(d):
    with pytest.raises(TypeError, match=r"compute\(\)"):
        lf.lm("y ~ x", dd.from_pandas(d[["x", "y"]], 2))


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%d %H:%M"])
@pytest.mark.parametrize("repeats", [1, 5])
def test_dates_held_as_text(layout, repeats):
    days = np.repeat(np.arange(30), repeats)
    data = {"when": pd.to_datetime(days, unit="D").strftime(layout), "y": 2.0 * days + 1}
    with pytest.raises(ValueError, match=r"dates held as text.*as\.Date\(when\)"):
        lf.lm("y ~ when", data)
    assert list(lf.lm(f"y ~ as.Date(when, '{layout}')", data).coef) == pytest.approx([1, 2])


def test_dates_with_the_day_first_are_not_compared_as_text(d):
    with pytest.raises(ValueError, match="do not sort as text"):
        lf.lm("y ~ x", d.assign(when=d.end.dt.strftime("%d/%m/%Y")), subset="when > '05/04/2022'")


@pytest.mark.parametrize(
    ("term", "problem"),
    [
        ("cut(x, quantile(as.numeric(factor(g))))", "na.rm = TRUE"),
        ("cut(x, quantile(x, 25))", "probs must be from 0 to 1"),
        ("cut(x, seq(0, 10, by = -1))", "by must lead"),
        ("cut(x, seq(0, 1e12))", "100,000 numbers"),
        ("C(h, sum, base = 2)", "base is for treatment"),
        ("C(h, base = 3)", "from 1 to 2"),
        ("log(NULL)", "x cannot be NULL"),
    ],
)
def test_bad_arguments(d, term, problem):
    with pytest.raises(ValueError, match=problem):
        lf.lm(f"y ~ {term}", d)


def test_undefined_arithmetic_warns(d):
    with pytest.warns(RuntimeWarning, match="undefined in 3 of 16 rows"):
        assert lf.lm("y ~ I((k - 2)^0.5)", d).n_missing == 3


SMALL = {"y": [0, 2, 0, 5, 3, 0], "z": [1, 0, 0, 2, 0, 0], "x": [1, 2, 4, 7, 8, 11]}


@pytest.mark.parametrize("right", ["x*0", "0*x", "x:0", "x/0", "x*-1", "z + x*(0)", "x %in% 0", ".*0"])
def test_a_product_does_not_drop_the_intercept(right):
    with pytest.raises(ValueError, match="would drop the intercept"):
        lf.lm(f"y ~ {right}", SMALL)
    with pytest.raises(ValueError, match="would drop the intercept"):
        lf.lm("y ~ x", SMALL).update(f". ~ {right}")


@pytest.mark.parametrize("left", ["y | z", "(y | z)", "y | weights(z)", "y > 0 | z", "y || z"])
def test_a_bar_is_no_response(left):
    with pytest.raises(ValueError, match="cannot be the response"):
        lf.lm(f"{left} ~ x", SMALL)
    with pytest.raises(ValueError, match="cannot be the response"):
        lf.lm("y ~ x", SMALL).update(f"{left} ~ .")


@pytest.mark.parametrize("left", ["I(y | z)", "y > 0 | z > 0", "(y > 0) | (z > 0)"])
def test_a_response_may_plainly_say_or(left):
    assert list(lf.lm(f"{left} ~ x", SMALL).response) == [1, 1, 0, 1, 1, 0]


def test_a_product_of_terms_may_stand_beside_a_zero():
    assert list(lf.lm("y ~ 0 + z/(1 + x) - 1", SMALL).coef.index) == ["z", "z:x"]
