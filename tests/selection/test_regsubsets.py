"""`regsubsets` and `all_subsets` against `lm` on every admissible set of terms."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import leapfit as lf
from selection.candidates import allowed_fits, candidates, key

CARS = lf.datasets.load("mtcars")
TERMS = ["a", "b", "g", "h", "poly(c, 2)", "a:b", "a:g", "b:h", "g:h", "a:c", "a:b:g"]


def frame(seed=0, n=60):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcyo"))
    d["g"], d["h"] = rng.permutation(np.resize(list("pqr"), n)), rng.permutation(np.resize(list("uv"), n))
    d["y"] += rng.normal(size=5) @ [d.a, d.c**2, d.g == "q", d.b * (d.h == "u"), d.a * (d.g == "r")] / 2
    d["w"] = rng.uniform(0.2, 3, n) * (np.arange(n) > 1)
    return d


@st.composite
def problems(draw):
    d = frame(draw(st.integers(0, 1000)))
    terms = draw(st.lists(st.sampled_from(TERMS), min_size=2, max_size=5, unique=True))
    arguments = draw(st.sampled_from([{}, {"weights": "w"}, {"offset": "o", "contrasts": "sum"}]))
    formula = "y ~ " + " + ".join([draw(st.sampled_from("110")), *terms])
    full = lf.lm(formula, d, **arguments)
    forced = draw(st.sampled_from([None, None, *(t for t in full.terms if ":" not in t)]))
    inside, outside = ({forced} - {None}, set())[:: draw(st.sampled_from([1, -1]))]
    rules = {"hierarchy": draw(st.booleans()), "force_in": list(inside), "force_out": list(outside)}
    rules["max_size"] = draw(st.integers(2, 5))
    allowed = allowed_fits(full, d, rules["hierarchy"], inside, outside, **arguments)
    fits = {terms: fit for terms, fit in candidates(allowed).items() if len(terms) <= rules["max_size"]}
    return (formula, d), arguments | rules, full, fits


@settings(max_examples=120, deadline=None)
@given(problems(), st.integers(1, 3))
def test_search_and_list_agree_with_enumeration(problem, nbest):
    data, options, full, fits = problem
    found = lf.regsubsets(*data, nbest=nbest, **options)
    by_size = [sorted(fit.rss for terms, fit in fits.items() if len(terms) == size) for size in range(1, 6)]
    assert_allclose(found.rss, [rss for level in by_size for rss in level[:nbest]])
    assert found.exact.all()
    for size in set(found.size):
        model = found.model(size)
        assert key(model.terms) == key(found.table["terms"][found.size == size].iloc[0])
        assert_allclose(model.rss, by_size[size - 1][0])

    every = lf.all_subsets(*data, **options)
    assert {key(terms) for terms in every.table["terms"]} == fits.keys() - {frozenset()}
    assert_allclose(every.rss, [rss for level in by_size for rss in level])
    for table in (found.table, every.table):
        own = [fits[key(terms)] for terms in table["terms"]]
        for name in ("rss", "r_squared", "adj_r_squared", "aic", "bic"):
            assert_allclose(table[name], [getattr(fit, name) for fit in own], atol=1e-12)
        assert_allclose(table["pred_r_squared"], [1 - fit.press / fit.tss for fit in own], atol=1e-10)
        assert_allclose(table["cp"], [fit.rss / full.sigma**2 - fit.nobs + 2 * fit.rank for fit in own])

    scores = {
        "aic": lambda fit: fit.aic,
        "bic": lambda fit: fit.bic,
        "cp": lambda fit: fit.rss / full.sigma**2 + 2 * fit.rank,
        "adj_r_squared": lambda fit: 1 - fit.adj_r_squared,
    }
    for name, score in scores.items():
        least = sorted(map(score, fits.values()))
        direct = lf.regsubsets(*data, criterion=name, nbest=nbest, **options)
        assert_allclose([score(found.best(name)), score(every.best(name)), score(direct.best())], least[0])
        assert_allclose([score(direct.model(place=i + 1)) for i in range(len(direct))], least[:nbest])


def test_best_looks_past_the_table_when_terms_differ_in_width():
    rng = np.random.default_rng(3)
    d = pd.DataFrame({"x": rng.normal(size=60), "g": np.resize(list("abcdefghijklmnopqrst"), 60)})
    d["y"] = 0.6 * d.x + rng.normal(size=60)
    found = lf.regsubsets("y ~ g + x", d, max_size=1)
    assert list(found.table["terms"]) == [("g",)]
    assert found.best("bic").terms == ["x"]


def test_best_may_have_no_terms():
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcy"))
    assert lf.regsubsets("y ~ .", d).best("bic").terms == []


def test_the_other_criteria_count_coefficients():
    full = lf.lm("mpg ~ factor(cyl) + wt + hp", CARS)
    row, fit = lf.regsubsets(full, force_in="factor(cyl)").table.loc[1], lf.lm("mpg ~ factor(cyl)", CARS)
    n, p, mse = 32, 3, fit.sigma**2
    q = n * full.sigma**2 / fit.rss
    expected = {
        "sbic": n * np.log(fit.rss / n) + 2 * (p + 2) * q - 2 * q**2,
        "msep": fit.rss * 33 * 30 / (n * (n - p - 1)),
        "gmsep": mse * 33 * 30 / (n * (n - p - 1)),
        "fpe": mse * (n + p) / n,
        "hsp": mse / (n - p - 1),
        "apc": (1 - fit.r_squared) * (n + p) / (n - p),
    }
    assert_allclose(row[list(expected)].astype(float), list(expected.values()))


@pytest.mark.parametrize("scale", [1, 1e100])
def test_press_with_rows_of_high_leverage_and_many_rows(scale):
    d = frame(n=2500)
    d.loc[5, "a"] = 1e7
    d["b"] *= scale
    d["lone"] = (d.index == 7) * 1.0
    every = lf.all_subsets("y ~ a + b + g + lone", d, weights="w")
    fits = [lf.lm("y ~ " + "+".join(terms), d, weights="w") for terms in every.table["terms"]]
    assert_allclose(1 - every["pred_r_squared"], [fit.press / fit.tss for fit in fits], rtol=1e-9)
    assert every["pred_r_squared"].isna().sum() == 8


def test_list_leaves_out_dependent_columns_and_keeps_ties_in_order():
    d = frame(n=4).assign(twice=lambda d: 2 * d.a)
    every = lf.all_subsets("y ~ a + b + c + o + twice", d)
    terms = list(every.table["terms"])
    assert len(terms) == 5 + 9 + 7
    assert terms.index(("twice",)) == terms.index(("a",)) + 1
    assert terms[14:16] == [("a", "b", "c"), ("a", "b", "o")]
    assert not every.rss[14:].any()


def test_requires_may_name_a_later_term():
    rules = {"requires": {"I(a^2)": ["a"], "a": "b"}}
    every = lf.all_subsets("y ~ I(a^2) + a + b", frame(), **rules)
    assert list(every.table["terms"]) == [("b",), ("a", "b"), ("I(a^2)", "a", "b")]
    assert_allclose(lf.regsubsets("y ~ I(a^2) + a + b", frame(), **rules).rss, every.rss)


def wide(p, n=100):
    return pd.DataFrame(
        np.random.default_rng(0).normal(size=(n, p + 1)), columns=[*(f"x{j}" for j in range(p)), "y"]
    )


def test_too_many_are_refused():
    with pytest.raises(ValueError, match="60 terms give more than 4,194,304 models"):
        lf.all_subsets("y ~ .", wide(60))
    assert len(lf.all_subsets("y ~ .", wide(60), max_size=2)) == 60 + 1770


def test_recoded_factors_among_too_many_subsets_to_list():
    d = wide(24, 60).join(frame()[["g", "h"]])
    found, with_g = lf.regsubsets("y ~ . - 1", d), lf.regsubsets("y ~ . - 1", d, force_in="g")
    assert found.exact.all()
    assert (found.rss <= with_g.rss * (1 + 1e-12)).all()
    assert_allclose(found.rss, [found.model(size).rss for size in found.size])


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_chain_of_needs(step):
    names = [f"x{j}" for j in range(1500)][::step]
    chain = {name: [needed] for needed, name in pairwise(names)}
    for search in (lf.regsubsets, lf.all_subsets):
        found = search("y ~ .", wide(1500, 20), requires=chain, max_size=3)
        assert found.model(3).terms == names[:3][::step]


@pytest.mark.parametrize("right", ["g * a + poly(c, 3) + b", "0 + g + h:a + C(g, poly):b + a:b"])
@pytest.mark.parametrize("contrasts", [None, "helmert"])
def test_model_by_column_has_those_columns_and_predicts(right, contrasts):
    d, new = frame(), frame(1, 12)
    d.loc[3, "b"] = np.nan
    d["gq"] = 0.0  # the name of a split column
    full = lf.lm(f"y ~ {right} + offset(o)", d, weights="w", contrasts=contrasts)
    matrix = full.model_matrix().iloc[:, int(full.intercept) :]
    new_matrix = pd.DataFrame(
        full.design.on_new_rows(lf.formula.open_frame(new), {}, None).columns.dense(), columns=matrix.columns
    )
    found = lf.regsubsets(full, by="column")
    plain = lf.best_subsets(
        matrix, full.response - full.offset, weights=full.weights, intercept=full.intercept
    )
    assert_allclose(found.rss, plain.rss)
    expected = plain.predict(new_matrix) + new[["o"]].to_numpy()
    for row, size in enumerate(found.size):
        model = found.model(size)
        assert key(model.coef.index[full.intercept :]) == key(found.table["terms"].iloc[row])
        assert model.nobs == full.nobs
        for same in (model, pickle.loads(pickle.dumps(model))):
            assert_allclose(same.predict(new), expected[:, row])
            assert list(same.coef.index) == list(model.coef.index)


def test_a_split_model_is_an_ordinary_one():
    model = lf.regsubsets("mpg ~ factor(cyl) + wt + hp + qsec", CARS, by="column").model(3)
    by_hand = lf.lm("mpg ~ six + wt + hp", CARS.assign(six=1.0 * (CARS.cyl == 6)))
    assert list(model.coef.index) == ["(Intercept)", "factor(cyl)6", "wt", "hp"]
    assert_allclose(lf.drop1(model).table, lf.drop1(by_hand).table)
    assert lf.anova(model, lf.lm("mpg ~ wt + hp", CARS)).table["Df"].iloc[1] == -1
    new = {"cyl": [6, None, 8], "wt": [3, 3, 3], "hp": [100, 100, 100]}
    by_hand_new = {**new, "six": [1, None, 0]}
    assert_allclose(model.predict(new), by_hand.predict(by_hand_new))
    assert_allclose(
        model.update(". ~ . - hp").predict(new), by_hand.update(". ~ . - hp").predict(by_hand_new)
    )
    first = CARS.index[0]
    assert_allclose(model.update(data=CARS[1:]).predict(new), by_hand.without(first).predict(by_hand_new))
    assert_allclose(
        pickle.loads(pickle.dumps(model.without(first))).predict(new), model.without(first).predict(new)
    )
    with pytest.raises(ValueError, match="5"):
        model.predict({**new, "cyl": [5, 6, 8]})


def test_forcing_and_grouping_columns():
    formula = "mpg ~ factor(cyl) + wt + hp"
    found = lf.regsubsets(formula, CARS, by="column", force_in="factor(cyl)", force_out=["wt"])
    assert list(found.size) == [2, 3]
    assert lf.regsubsets(formula, CARS, by="column", force_in="factor(cyl)6").table["terms"][1] == (
        "factor(cyl)6",
    )
    grouped = lf.regsubsets(formula, CARS, by="column", column_groups=["c", "c", "body", "body"])
    assert list(grouped.table["terms"]) == [("body",), ("c", "body")]
    assert grouped.model(1).terms == ["wt", "hp"]
    assert not lf.regsubsets(formula, CARS, intercept=False).model(2).intercept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "row"}, "by must be"),
        ({"force_in": ["wt:hp"], "force_out": ["hp"]}, "force_out has hp, which wt:hp in force_in needs"),
        ({"force_in": ["wt:hp"], "max_size": 2}, "max_size is 2, but .* wt, hp, wt:hp"),
        ({"force_in": "wt", "force_out": "wt"}, "both have wt"),
        ({"by": "column", "force_out": ["wtt"]}, "wtt.*did you mean wt"),
        ({"requires": {"wt": ["wt:hp"]}}, "circle"),
        ({"column_groups": [1, 1, 2]}, 'by="column"'),
        ({"criterion": "mdl"}, "mdl"),
        ({"nbest": 0}, "nbest"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        lf.regsubsets("mpg ~ wt * hp", CARS, **options)


def test_bad_requests_of_a_result():
    found = lf.regsubsets("mpg ~ wt * hp", CARS)
    with pytest.raises(ValueError, match="no model of size 7; the sizes are 1, 2, 3"):
        found.model(7)
    with pytest.raises(ValueError, match="place is 2"):
        found.model(1, 2)
    with pytest.raises(ValueError, match="mdl"):
        found.best("mdl")
    with pytest.raises(TypeError, match="nbest"):
        lf.all_subsets("mpg ~ wt", CARS, nbest=2)


@pytest.mark.parametrize("search", [lf.regsubsets, lf.all_subsets])
@pytest.mark.parametrize("formula", ["mpg ~ 1", "mpg ~ 0"])
def test_no_terms(search, formula):
    found = search(formula, CARS)
    assert len(found.table) == 0
    assert "R-Square" in str(found)
    assert found.best().terms == []


def test_the_empty_model_has_a_press():
    fit = lf.lm("mpg ~ 1", CARS)
    assert_allclose(lf.regsubsets(fit, criterion="aic")["pred_r_squared"], 1 - fit.press / fit.tss)
    assert_allclose(lf.regsubsets("mpg ~ 0", CARS, criterion="aic")["pred_r_squared"], 0, atol=1e-14)


def test_an_interrupted_search_gives_its_result_and_says_that_it_is_not_proved():
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(lf.SearchInterrupted) as stop:
        lf.regsubsets("y ~ .", wide(150, 200), max_size=40, progress=interrupt)
    found = stop.value.result
    assert isinstance(found, lf.BestSubsets)
    assert (found.table["lower_bound"] <= found.table["rss"]).all()
    assert not found.table["exact"].all()
    for text in (
        str(found),
        str(found.summary()),
        found._repr_html_(),
        str(pickle.loads(pickle.dumps(found))),
    ):
        assert "NOT PROVED BEST" in text
    with pytest.warns(UserWarning, match="not proved"):
        assert_allclose(found.best("aic").aic, found["aic"].min())


@pytest.mark.parametrize("search", [lf.regsubsets, lf.all_subsets])
def test_pickles_hold_only_the_columns_used(search):
    found = search("y ~ a * g", frame().assign(secret="confidential"), hierarchy=False, weights="w")
    stored = pickle.dumps(found)
    assert b"confidential" not in stored
    for again in (pickle.loads(stored), copy.deepcopy(found)):
        pd.testing.assert_frame_equal(again.table, found.table)
        assert_allclose(again.best("aic").predict(frame(1)), found.best("aic").predict(frame(1)))
        assert str(again) == str(found)


def test_names_stay_text():
    found = lf.regsubsets("mpg ~ .", CARS[["mpg", "wt", "hp"]].rename(columns={"wt": "<b>", "hp": "a|b"}))
    for result in (found, pickle.loads(pickle.dumps(found.summary()))):
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert r"a\|b" in result.to_markdown()
        assert r"\textless{}" in result.to_latex()


def test_leaps_summary_is_laid_out_as_in_r():
    text = str(lf.regsubsets("mpg ~ cyl + wt + qsec", CARS, by="column").summary())
    assert text.split("\n")[2:] == [
        "3 Variables  (and intercept)",
        "     Forced in Forced out",
        "cyl      FALSE      FALSE",
        "wt       FALSE      FALSE",
        "qsec     FALSE      FALSE",
        "1 subsets of each size up to 3",
        "Selection Algorithm: exhaustive",
        "         cyl wt  qsec",
        '1  ( 1 ) " " "*" " " ',
        '2  ( 1 ) "*" "*" " " ',
        '3  ( 1 ) "*" "*" "*" ',
    ]


def test_list_is_laid_out_as_in_olsrr():
    assert str(lf.all_subsets("mpg ~ wt + hp + qsec", CARS)).split("\n")[::3] == [
        "  Index N Predictors  R-Square Adj. R-Square Mallow's Cp",
        "3     3 1       qsec 0.1752963     0.1478062  111.753012",
        "6     6 2    hp qsec 0.6368769     0.6118339   35.534284",
    ]


@pytest.mark.skipif(pd.__version__.startswith("2."), reason="before pandas 3, a model copies its columns")
def test_long_data_with_a_rare_missing_value_and_a_later_change():
    values = np.random.default_rng(0).normal(size=(3, 400_000))
    d = pd.DataFrame(values.T, columns=list("aby"), copy=False)
    found = lf.regsubsets("y ~ a + b", d)
    values[0, 1] = 50
    for read_again in (lambda: found.table, lambda: found.model(2), lambda: pickle.dumps(found)):
        with pytest.raises(ValueError, match="changed"):
            read_again()
    values[0, 1] = np.nan
    assert lf.regsubsets("y ~ a + b", d).model(1).nobs == 399_999


@pytest.mark.parametrize(
    "derive",
    [
        lambda m: lf.step(m, trace=False),
        lambda m: lf.step_p(m, "backward"),
        lambda m: lf.regsubsets(m),
        lambda m: lf.regsubsets(m, by="column"),
        lambda m: lf.cv_subsets(m),
    ],
)
def test_what_is_made_of_a_split_model_predicts_after_pickling(derive):
    model = lf.regsubsets("mpg ~ factor(cyl) + wt + hp + qsec", CARS, by="column").model(3)
    loaded = pickle.loads(pickle.dumps(derive(model)))
    loaded = loaded if isinstance(loaded, lf.Model) else loaded.model(3)
    by_hand = lf.lm("mpg ~ I(cyl == 6) + wt + hp", CARS)
    assert list(loaded.coef.index) == ["(Intercept)", "factor(cyl)6", "wt", "hp"]
    assert_allclose(loaded.predict(CARS[:5]), by_hand.fitted[:5])
    assert_allclose(loaded.update(data=CARS[3:]).coef, by_hand.update(data=CARS[3:]).coef)


def test_a_split_model_splits_again_and_stores_only_what_it_uses():
    formula = "mpg ~ factor(cyl) + factor(gear) + wt"
    once = lf.regsubsets(formula, CARS, by="column", force_out=["factor(cyl)8"]).model(4)
    twice = lf.regsubsets(once, by="column", force_out=["factor(gear)4"]).model(3)
    by_hand = lf.lm("mpg ~ I(cyl == 6) + I(gear == 5) + wt", CARS)
    assert_allclose(pickle.loads(pickle.dumps(twice)).predict(CARS), by_hand.fitted)
    smaller = twice.update(f". ~ . - {twice.terms[0]}")
    assert b"cyl" in pickle.dumps(twice)
    assert b"cyl" not in pickle.dumps(smaller)
    assert_allclose(smaller.update(data=CARS[["mpg", "gear", "wt"]]).coef, smaller.coef)
