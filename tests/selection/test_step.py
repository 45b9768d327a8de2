"""Stepwise selection against refitting every candidate, and its edge cases."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from inference.random_models import random_frame
from leapfit import _core
from leapfit.inference.scopes import without
from leapfit.inference.term_moves import ScopeFactor, Submodel

ANY_TERMS = ["a", "b", "g", "h", "a:g", "g:h", "a:b", "b:g:h", "I(a + b)", "I(0 * a)", "poly(u, 2)"]


@pytest.fixture
def d():
    frame = random_frame(np.random.default_rng(0), 60)
    noise = np.random.default_rng(1).normal(size=60)
    return frame.assign(y=2 * frame.a - frame.b + 2 * (frame.g == "q") + noise)


def refit(labels, frame, intercept=True, **options):
    return lf.lm(f"y ~ {' + '.join([str(int(intercept)), *labels])}", frame, **options)


@pytest.mark.parametrize("seed", range(40))
def test_every_neighbour_is_the_model_that_lm_fits(seed):
    """With no regard for margins, so that factors are recoded; with aliasing, weights, offsets, few rows."""
    rng = np.random.default_rng(seed)
    frame = random_frame(rng, rng.choice([8, 14, 50]))
    frame["a"] = frame.a * 10.0 ** rng.integers(-3, 4) + rng.choice([0, 1e3])
    options = {"intercept": seed % 3 > 0, "weights": "w" if seed % 2 else None, "offset": "c"}
    start = refit([term for term in ANY_TERMS if rng.random() < 0.35], frame, **options)
    others = without(refit(ANY_TERMS, frame).design.terms, start.design.terms)
    here = Submodel(ScopeFactor(start, others), start.design.terms)
    for move in here.dropping(here.terms) + here.adding(others):
        terms = [*here.terms, move.term] if move.adding else without(here.terms, [move.term])
        new = refit([term.label for term in terms], frame, **options)
        small, large = (start, new) if move.adding else (new, start)
        assert move.change.df == large.rank - small.rank
        assert_allclose(
            [move.rss, move.change.total], [new.rss, small.rss - large.rss], 1e-6, 1e-7 * small.tss
        )


@pytest.mark.parametrize("seed", range(12))
def test_step_p_follows_the_type_2_tests_of_refitted_models(seed):
    rng = np.random.default_rng(seed)
    frame, intercept = random_frame(rng), seed % 4 > 0
    full = refit(["a", "b", "c", "g", "h", "a:g", "a:b", "g:h"], frame, intercept, weights="w")
    same = lambda label: set(label.split(":"))  # noqa: E731

    def tests(labels):
        table = lf.anova(refit(labels, frame, intercept, weights="w"), type=2).table
        return {
            label: next(row for name, row in table.iterrows() if same(name) == same(label))
            for label in labels
        }

    terms, outside, path = [], full.terms, []
    while entering := {t: row for t in outside if (row := tests([*terms, t])[t])["Df"]}:
        best = max(entering, key=lambda t: round(entering[t]["F value"], 7))
        if entering[best]["Pr(>F)"] > 0.3:
            break
        terms, outside = [*terms, best], [t for t in outside if t != best]
        path.append((best, True))
        inside = tests(sorted(terms, key=lambda t: t.count(":")))
        worst = min(reversed(inside), key=lambda t: inside[t]["F value"] if inside[t]["Df"] else -1)
        if not inside[worst]["Pr(>F)"] <= 0.2:
            terms.remove(worst)
            path.append((worst, False))
    chosen = lf.step_p(full, p_enter=0.3, p_remove=0.2)
    assert chosen.steps.changes == path
    assert_allclose(chosen.steps.table["AIC"].iloc[-1], refit(terms, frame, intercept, weights="w").aic)


def test_stored_path_of_r():
    """R: step(lm(mpg ~ ., mtcars))."""
    chosen = lf.step(lf.lm("mpg ~ .", lf.datasets.load("mtcars").select_dtypes("number")), trace=False)
    assert chosen.formula == "mpg ~ wt + qsec + am"
    table = chosen.steps.table
    assert list(table["Step"]) == ["", "- cyl", "- vs", "- carb", "- gear", "- drat", "- disp", "- hp"]
    assert_allclose(table["AIC"].iloc[[0, -1]], [70.89774, 61.30730], rtol=1e-6)


def test_without_an_intercept_a_factor_takes_over_the_constant(d):
    """R prices the loss of h as that of both its columns, though g then gains one."""
    chosen = lf.step(lf.lm("y ~ 0 + a + b + h + g", d.assign(y=d.y + 50)), k=6, trace=False)
    assert list(chosen.coef.index) == ["a", "b", "gp", "gq", "gr"]
    assert_allclose(chosen.steps["Resid. Dev"].iloc[-1], chosen.rss)


def test_rows_are_read_once_for_the_scope_and_once_for_the_result(d, monkeypatch):
    start, passes = lf.lm("y ~ 1", d), []
    for name in ("fit", "factorize"):
        real = getattr(_core, name)
        monkeypatch.setattr(_core, name, lambda *args, real=real: passes.append(1) or real(*args))
    assert len(lf.step(start, "~ (a + b + c + g + h)^2", trace=False).steps.changes) >= 3
    assert len(passes) == 2


def test_trace_changes_nothing(d, capsys):
    for scope in ("~ a + b + c + g + h", "~ (h + g + b + a)^2"):
        quiet = lf.step(lf.lm("y ~ h", d), scope, k=0.2, trace=False)
        assert capsys.readouterr().out == ""
        loud = lf.step(lf.lm("y ~ h", d), scope, k=0.2)
        assert capsys.readouterr().out.startswith("Start:  AIC=")
        assert (loud.formula, str(loud.steps)) == (quiet.formula, str(quiet.steps))


def test_candidates_share_the_rows_on_which_all_are_present(d, capsys):
    d.loc[[1, 2, 3], "u"] = np.nan
    chosen = lf.step(lf.lm("y ~ 1", d), "~ a + b + u", k=10)
    assert "57 of 60 rows" in capsys.readouterr().out
    assert (chosen.terms, chosen.nobs, chosen.n_missing) == (["a", "b"], 57, 3)
    assert_allclose(chosen.steps["AIC"].iloc[0], lf.lm("y ~ 1", d.dropna()).extract_aic(10)[1])
    assert lf.step(lf.lm("y ~ a", d), "~ a + u", "backward", trace=False).nobs == 60


@pytest.mark.parametrize("order", [("a", "twin"), ("twin", "a")])
def test_a_tie_goes_to_the_earlier_term(d, order):
    d["twin"] = 3.7 * d.a + 11
    scope = f"~ {' + '.join(order)}"
    assert lf.step(lf.lm("y ~ 1", d), scope, trace=False).terms == [order[0]]
    assert lf.step(lf.lm("y" + scope, d), trace=False).terms == [order[0]]
    for direction in ("forward", "backward", "both"):
        assert lf.step_p(lf.lm("y" + scope, d), direction).terms == [order[0]]


def test_rounding_error_of_a_perfect_fit_selects_nothing(d):
    d["y"] = 3 * d.a - d.b + 100
    full = lf.lm("y ~ c + a + u + b + g + w", d)
    found = [lf.step(full, trace=False), lf.step(lf.lm("y ~ 1", d), full, trace=False)]
    found += [lf.step_p(full, direction) for direction in ("forward", "backward", "both")]
    assert [sorted(model.terms) for model in found] == [["a", "b"]] * 5


def test_p_values_that_underflow_still_rank():
    rng = np.random.default_rng(2)
    x = rng.normal(size=20_000)
    frame = {"y": x, "rough": x + rng.normal(size=len(x)), "close": x + 0.1 * rng.normal(size=len(x))}
    table = lf.step_p(lf.lm("y ~ rough + close", frame), "forward").steps.table
    assert lf.lm("y ~ rough", frame).f_p_value == table.loc[1, "Pr(>F)"] == 0
    assert table.loc[1, "Variable"] == "close"


def test_thresholds_that_would_cycle_end(d):
    chosen = lf.step_p(lf.lm("y ~ c + u", d), p_enter=1, p_remove=0)
    assert chosen.terms == []
    assert [adding for _, adding in chosen.steps.changes] == [True, False, True, False]


def test_more_candidates_than_rows():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(15, 40))).add_prefix("x")
    full = lf.lm("y ~ .", frame.assign(y=9 * frame.x7 + rng.normal(size=15)))
    assert lf.step(full.update("~ 1"), full, trace=False, steps=1).terms == ["x7"]
    assert lf.step(full.update("~ 1"), full, trace=False).df_residual == 0  # as in R: its AIC is -Inf
    assert lf.step_p(full, "forward", 1e-4).terms == ["x7"]
    with pytest.raises(ValueError, match="-infinity"):
        lf.step(full)
    with pytest.raises(ValueError, match="no residual degrees"):
        lf.step_p(full, "backward")


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_hierarchy_on_request(d, direction):
    d["y"] += 9 * d.c * d.u
    full = lf.lm("y ~ a + c * u", d)
    assert {"c:u", "u"} & set(lf.step_p(full, direction, 1e-3, 1e-3).terms) == {"c:u"}
    for options in ({}, {"include": "c:u"}, {"exclude": ["c"]}):
        terms = lf.step_p(full, direction, 1e-3, 1e-3, hierarchy=True, **options).terms
        assert "c:u" not in terms or {"c", "u"} <= set(terms)
        assert "c:u" in terms or "include" not in options


def test_terms_may_be_spelt_in_other_ways(d):
    full = lf.lm("y ~ `u|v` + I(c * 2) + a:w + b", d.rename(columns={"u": "u|v"}))
    chosen = lf.step_p(full, include=["u|v", "I(c*2)", "w:a"], exclude="b")
    assert chosen.terms == ["`u|v`", "I(c * 2)", "a:w"]


def test_pickle_keeps_the_path_and_takes_data(d):
    for chosen in (lf.step(lf.lm("y ~ a + u", d), trace=False), lf.step_p(lf.lm("y ~ a + u", d))):
        copy = pickle.loads(pickle.dumps(chosen))
        assert str(copy.steps) == str(chosen.steps) == str(pickle.loads(pickle.dumps(chosen.steps)))
    with pytest.raises(ValueError, match="data="):
        lf.step(copy, "~ . + b")
    assert lf.step(copy, "~ . + b", trace=False, data=d).terms == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: lf.step(m, "~ a + c"), "model has b, which the upper scope lacks"),
        (lambda m: lf.step(m, ("~ c", "~ . + c")), "lower scope has c"),
        (lambda m: lf.step(m, "~ . + rainfall"), "rainfall"),
        (lambda m: lf.step(m, {"top": "~ ."}), "'top'"),
        (lambda m: lf.step(m, 3), "scope must be"),
        (lambda m: lf.step(m, direction="up"), "direction"),
        (lambda m: lf.step(m, k=-1), "k must"),
        (lambda m: lf.step(m.fit), "result of lm"),
        (lambda m: lf.step_p(m, p_enter=5), "p_enter"),
        (lambda m: lf.step_p(m, include=["B"]), "include has B.*did you mean b"),
        (lambda m: lf.step_p(m, include=["a"], exclude="a"), "both include and exclude"),
    ],
)
def test_bad_arguments_are_named(d, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(lf.lm("y ~ a + b", d))
