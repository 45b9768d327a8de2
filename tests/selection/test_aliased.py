"""Searches of tables with empty cells, shared levels and recoded factors, against `lm` on every set."""

import pickle
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from selection.candidates import allowed_fits, candidates, key

TERMS = ["x", "z", "g", "h", "k", "copy", "g:h", "x:g", "h:k", "x:h", "g:k"]


def sparse_problem(seed):
    """g and h share a level, k is coarser than g, `copy` is x in other units, and cells are empty."""
    rng = np.random.default_rng(seed)
    n = 36
    d = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("xzy"))
    d["g"] = np.r_[["none"] * 6, list("abc"), rng.choice(list("abc"), n - 9, p=[0.6, 0.3, 0.1])]
    d["h"] = np.r_[["none"] * 6, list("uvw"), rng.choice(list("uvw"), n - 9, p=[0.1, 0.3, 0.6])]
    d["k"], d["copy"] = np.where(d.g == "a", "in", "out"), 2 * d.x + 1
    d["y"] += 2 * rng.normal(size=4) @ [d.x, d.g == "b", d.h == "v", (d.g == "a") & (d.h == "w")]
    terms = rng.choice(TERMS, 5, replace=False).tolist()
    formula = "y ~ " + " + ".join([rng.choice(list("110")), *terms])
    full = lf.lm(formula, d)
    forced = {t for t in full.terms if ":" not in t and rng.random() < 0.15}
    hierarchy = bool(rng.random() < 0.6)
    return (
        full,
        d,
        {"hierarchy": hierarchy, "force_in": list(forced)},
        allowed_fits(full, d, hierarchy, forced),
    )


@pytest.mark.parametrize("seed", range(30))
def test_searches_and_lists_have_the_candidates_of_lm(seed):
    full, _, rules, allowed = sparse_problem(seed)
    fits = candidates(allowed)
    every, found = lf.all_subsets(full, **rules), lf.regsubsets(full, nbest=2, **rules)
    assert set(map(key, every["terms"])) == fits.keys() - {frozenset()}
    by_size = [sorted(fit.rss for terms, fit in fits.items() if len(terms) == size) for size in range(1, 6)]
    assert_allclose(every.rss, [rss for level in by_size for rss in level])
    assert_allclose(found.rss, [rss for level in by_size for rss in level[:2]])

    scores = {
        "aic": lambda fit: fit.aic,
        "bic": lambda fit: fit.bic,
        "aicc": lambda fit: fit.aic + 2 * (fit.rank + 1) * (fit.rank + 2) / (fit.nobs - fit.rank - 2),
        "ebic": lambda fit: fit.bic + 2 * log(comb(5, len(fit.terms))),
        "cp": lambda fit: fit.rss / full.sigma**2 - fit.nobs + 2 * fit.rank,
    }
    for result in (every, pickle.loads(pickle.dumps(found))):
        own = [fits[key(terms)] for terms in result["terms"]]
        assert_array_equal(result.rank, [fit.rank for fit in own])
        assert_allclose(result["pred_r_squared"], [1 - fit.press / fit.tss for fit in own], atol=1e-9)
        for name, score in scores.items():
            assert_allclose(result[name], list(map(score, own)))
    for name, score in scores.items():
        chosen = every.best(name), found.best(name), lf.regsubsets(full, criterion=name, **rules).best()
        assert_allclose(score(chosen[0]), min(map(score, fits.values())))
        assert chosen[0].terms == chosen[1].terms == chosen[2].terms


@pytest.mark.parametrize("seed", range(12))
def test_cross_validation_has_the_candidates_of_each_fold(seed):
    full, d, rules, allowed = sparse_problem(seed)
    labels, y = np.arange(len(d)) % 3, d.y.to_numpy()
    cv = lf.cv_subsets(full, folds=labels, **rules)
    for fold, errors in enumerate(cv.fold_errors):
        train = labels != fold
        outcomes = []
        for terms, model in candidates(allowed, train).items():
            X = model.model_matrix().to_numpy()
            coef = np.nan_to_num(lf.ols(X[train], y[train], intercept=False).coef) if X.size else np.empty(0)
            squares = (y - X @ coef) ** 2
            outcomes.append((len(terms), squares[train].sum(), squares[~train].mean()))
        for size, error in zip(cv.size, errors, strict=True):
            least = min(rss for own, rss, _ in outcomes if own == size)
            tied = [test for own, rss, test in outcomes if own == size and rss <= least * (1 + 1e-9)]
            assert np.isclose(tied, error).any()


def one_hot():
    rng = np.random.default_rng(0)
    level = np.arange(60) % 3
    return np.column_stack([np.eye(3)[level], rng.normal(size=(60, 2))]), 3 * level + rng.normal(size=60)


def test_a_result_shows_its_aliased_columns_as_a_fit_does():
    X, y = one_hot()
    found = pickle.loads(pickle.dumps(lf.best_subsets(X, y, column_groups=[0, 0, 0, 1, 2])))
    assert_array_equal(found.rank, [3, 4, 5])
    for row, which in enumerate(found.which):
        fit, own = lf.ols(X[:, which], y), np.r_[True, which]
        assert_array_equal(found.aliased[row], [False, False, True, False, False])
        assert_allclose(found.coef[row, own], fit.coef)
        assert not found.coef[row, ~own].any()
        assert_allclose(found.predict(X)[:, row], fit.fitted)
        for name in ("std_err", "t_values", "p_values"):
            assert_allclose(getattr(found.statistics, name)[row, own], getattr(fit, name))
            assert np.isnan(getattr(found.statistics, name)[row, ~own]).all()
        assert_allclose(found.statistics.confint()[row, own], fit.confint())
        assert_allclose(found.statistics.vcov()[row][np.ix_(own, own)], fit.vcov(), atol=1e-15)
    for name in dir(found.statistics):
        if not name.startswith("_"):
            getattr(found.statistics, name)


def test_a_prediction_that_rests_on_an_aliased_coefficient_is_nan():
    X, y = one_hot()
    found = lf.best_subsets(X, y, column_groups=[0, 0, 0, 1, 2], nbest=3, max_size=1)
    with pytest.warns(UserWarning, match="1 of the new rows, the first being 1"):
        predictions = found.predict(np.array([X[0], [0, 0, 0, 1, 1]]))
    assert_array_equal(np.isnan(predictions), [[False, False, False], [True, False, False]])
