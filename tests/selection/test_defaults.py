"""One ranking on every route, and what searches do by default where the columns could fit the rows."""

import pickle
from math import log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import leapfit as lf
from leapfit.arrays import progress

CARS = lf.datasets.load("mtcars").select_dtypes("number")


def wide(n=60, p=200):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, p))
    return pd.DataFrame(X).add_prefix("x").assign(y=X[:, :3] @ [2, -1.5, 1] + rng.normal(size=n))


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_units_of_the_response_change_no_choice(scale):
    def choices(d):
        full, cv = lf.lm("mpg ~ .", d), pickle.loads(pickle.dumps(lf.cv_subsets("mpg ~ .", d)))
        found, every = lf.regsubsets(full), lf.all_subsets(full)
        return (
            [result.best(name).terms for result in (found, every) for name in ("bic", "aicc", "cp")],
            list(every["terms"]),
            found.table[["r_squared", "pred_r_squared", "cp", "apc"]].round(8).to_numpy().tolist(),
            (cv.best_size, cv.one_se_size),
            lf.step(full, trace=False).terms,
            [lf.step_p(full, direction).terms for direction in ("forward", "backward", "both")],
        )

    assert choices(CARS.assign(mpg=CARS.mpg * scale)) == choices(CARS)


@pytest.mark.parametrize("share", [0, 1e-14, 1e-11, 1e-8])
def test_every_route_agrees_near_a_perfect_fit(share):
    d = pd.DataFrame(np.random.default_rng(2).normal(size=(40, 4)), columns=list("abcd"))
    d["b"] += 1e4
    d["y"] = d.a + share * d.d
    full = lf.lm("y ~ .", d)
    results = lf.regsubsets(full, criterion="bic"), lf.regsubsets(full), lf.all_subsets(full)
    chosen = [*(result.best("bic") for result in results), lf.step(full, k=log(40), trace=False)]
    assert [model.terms for model in chosen] == [["a", "d"] if share == 1e-8 else ["a"]] * 4


@pytest.mark.parametrize("options", [{"method": "forward"}, {"method": "swap"}, {"max_size": 3}])
def test_the_default_choice_among_many_columns_is_by_ebic(options):
    assert lf.regsubsets("y ~ .", wide(), **options).best().terms == ["x0", "x1", "x2"]


def test_a_winner_at_the_cap_is_reported():
    d = wide(12, 18)
    cap = int(12 / log(18))
    expected = lf.regsubsets("y ~ .", d, criterion="aic", max_size=cap).best().terms
    with pytest.warns(UserWarning, match=f"size cap of {cap}"):
        found = lf.regsubsets("y ~ .", d, criterion="aic")
    assert found.best().terms == expected
    assert f"size cap of {cap}" in str(pickle.loads(pickle.dumps(found)))
    for by_size in (lf.regsubsets("y ~ .", d), lf.all_subsets("y ~ .", d)):
        assert by_size.size.max() == 11
        with pytest.warns(UserWarning, match=f"size cap of {cap}"):
            assert by_size.best("aic").terms == expected
    assert lf.regsubsets("y ~ .", d, criterion="aic", max_size=6).size[0] == 6


def test_many_columns_of_low_rank_have_no_cap():
    d = wide(12, 4)
    found = lf.best_subsets(np.tile(d.iloc[:, :4], 4), d.y, criterion="aic")
    assert found.size_cap is None


def test_a_search_that_cannot_end_is_refused():
    d = wide()
    for options in ({}, {"criterion": "bic"}, {"max_size": 9}, {"progress": True}):
        with pytest.raises(ValueError, match=r"200 columns on 60 rows.*max_size.*time_limit.*swap"):
            lf.regsubsets("y ~ .", d, **options)
    with pytest.raises(ValueError, match="would not end"):
        lf.regsubsets("y ~ .^2", wide(40, 20))
    with pytest.raises(ValueError, match=r"fold 0: .*100 columns on 94 rows"):
        lf.cv_subsets("y ~ .", wide(105, 100))


def test_a_limit_or_strict_rules_let_a_wide_search_run():
    def stop(now):
        raise StopIteration

    d = wide()
    chain = {f"x{j}": [f"x{j - 1}"] for j in range(1, 200)}
    found = lf.regsubsets("y ~ .", d, requires=chain)
    assert_allclose(found.rss[:20], [lf.ols(d.iloc[:, :k], d.y).rss for k in range(1, 21)])
    for options in ({"time_limit": 0}, {"progress": stop}):
        assert not lf.regsubsets("y ~ .", d, max_size=12, **options).exact.all()


def test_a_long_search_with_no_bar_warns_once(monkeypatch):
    monkeypatch.setattr(progress, "_SILENT_SECONDS", 0)
    d = wide(200, 150)
    with pytest.warns(UserWarning, match=r"has proved \d+ of \d+ sizes.*time_limit") as caught:
        lf.cv_subsets("y ~ .", d, folds=2, max_size=30, time_limit=0.2, progress=False)
    assert [warning.filename for warning in caught] == [__file__]
    lf.regsubsets("y ~ .", d, max_size=30, time_limit=0.2, progress=lambda now: None)


def test_printed_searches_say_how_many_rows_were_dropped():
    d = CARS.assign(hp=CARS.hp.where(np.arange(32) >= 17))
    found = lf.regsubsets("mpg ~ wt + hp", d)
    for result in (found, found.summary(), lf.all_subsets("mpg ~ wt + hp", d), lf.cv_subsets("mpg ~ hp", d)):
        assert "(17 observations deleted due to missingness)" in str(result)
        assert "17 observations deleted" in result._repr_html_()
    assert "deleted" not in str(lf.regsubsets("mpg ~ wt", d))


@pytest.mark.parametrize("search", [lf.regsubsets, lf.all_subsets, lf.cv_subsets])
def test_values_out_of_range_are_named(search):
    with pytest.raises(ValueError, match="column 'hp' has values near 1e-24"):
        search("mpg ~ wt + hp", CARS.assign(hp=CARS.hp * 1e-250))
    with pytest.raises(ValueError, match="the response has values near 1e251"):
        search("mpg ~ wt + hp", CARS.assign(mpg=CARS.mpg * 1e250))


def test_cross_validation_takes_column_names():
    cv = lf.cv_subsets(CARS[["wt", "hp", "qsec"]], CARS.mpg, force_in=["qsec"], force_out="hp")
    assert cv.subsets.which.tolist() == [[False, False, True], [True, False, True]]
