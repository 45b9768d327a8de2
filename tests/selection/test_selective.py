"""Inference after a search: its stretches against brute force, its tails against quadrature, its coverage."""

import copy
import pickle
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import leapfit as lf
from leapfit.arrays.truncated_normal import TruncatedNormal

CARS = lf.datasets.load("mtcars")


def correlated(rng, n, p, rho=0.6):
    return (
        rng.normal(size=(n, p)) @ np.linalg.cholesky(rho ** np.abs(np.subtract.outer(range(p), range(p)))).T
    )


def ends_by_brute_force(X, y, chosen, place, penalty, sizes):
    """The finite ends of an estimate's stretches, from the quadratic of every subset."""
    n, p = X.shape
    X, y = X - X.mean(axis=0), y - y.mean()
    picker = np.linalg.pinv(X[:, chosen])[place]
    line = np.column_stack([y - picker * (picker @ y) / (picker @ picker), picker / (picker @ picker)])

    def residuals(columns):
        return line - X[:, columns] @ np.linalg.lstsq(X[:, columns], line, rcond=None)[0]

    own_rss, lost = np.sum(residuals(chosen)[:, 0] ** 2), []
    for columns in (list(some) for size in sizes for some in combinations(range(p), size)):
        (c, b), (_, a) = residuals(columns).T @ residuals(columns)
        c -= own_rss * np.exp(penalty * (len(chosen) - len(columns)) / n)
        if a > 1e-18 and b * b > a * c:
            lost.append(sorted(np.roots([a, 2 * b, c])))
    ends = []
    for start, end in sorted(lost):
        if ends and start <= ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            ends += [start, end]
    return ends


@pytest.mark.parametrize(("n", "max_size"), [(40, 8), (40, 2), (7, 2), (3, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_stretches_are_those_of_every_subset(seed, n, max_size):
    rng = np.random.default_rng(seed)
    X = correlated(rng, n, 8, 0.8)
    y = X[:, [0, 1, 5]] @ [1.5, -1.2, 0.5] + rng.normal(size=n)
    result = lf.selective_inference(lf.best_subsets(X, y, max_size=max_size), 2, sigma=1)
    chosen = list(result.table.index)
    assert chosen
    for place, stretches in enumerate(result.stretches):
        expected = ends_by_brute_force(X, y, chosen, place, 2, range(max_size + 1))
        estimate, reach = result.table["Estimate"].iloc[place], result.reach[place]
        expected = np.array(expected)
        near = expected[abs(expected - estimate) < reach]
        assert stretches[abs(stretches - estimate) < reach] == pytest.approx(near, rel=1e-7)

        # What lies further out changes nothing.
        std_err = np.linalg.norm(np.linalg.pinv(X[:, chosen] - X[:, chosen].mean(axis=0))[place])
        law = TruncatedNormal((np.r_[-np.inf, expected, np.inf].reshape(-1, 2) - estimate) / std_err)
        row = [*estimate + std_err * np.array(law.interval(0.95)), law.p_value(-estimate / std_err)]
        assert result.table.iloc[place, 1:].tolist() == pytest.approx(row, rel=1e-6, abs=0)


def assert_search_agrees(result, search, y, pickers):
    """Just inside each stretch the search makes the same choice, and just outside it does not."""
    choice = search(y)
    for (name, estimate), stretches, reach in zip(
        result["Estimate"].items(), result.stretches, result.reach, strict=True
    ):
        if np.isnan(estimate):
            continue
        picker, ends = pickers[name], stretches[np.isfinite(stretches)]
        for value in [*ends * (1 - 1e-6), *ends * (1 + 1e-6), *estimate * np.linspace(-3, 3, 7)]:
            if abs(value - estimate) > reach:
                continue
            inside = ((stretches[:, 0] < value) & (value < stretches[:, 1])).any()
            assert (search(y + picker * (value - estimate) / (picker @ picker)) == choice) == inside


@pytest.mark.parametrize(
    ("formula", "criterion", "options"),
    [
        ("mpg ~ factor(cyl) + disp + qsec + wt * am", "aicc", {}),
        ("mpg ~ factor(cyl) + disp + hp + qsec + wt + am", "ebic", {"force_in": ["am"], "force_out": ["hp"]}),
        ("mpg ~ wt + hp + I(wt + hp) + qsec + am", "cp", {"weights": CARS.carb.to_numpy()}),
        ("mpg ~ 0 + wt + factor(am) + factor(cyl) + qsec", "adj_r_squared", {}),
        ("mpg ~ factor(am) * wt + qsec", "bic", {"hierarchy": False}),
        ("mpg ~ factor(cyl) * factor(gear) + wt", "aic", {"force_in": ["factor(cyl):factor(gear)"]}),
    ],
)
def test_stretches_follow_the_rules_of_the_search(formula, criterion, options):
    found = lf.regsubsets(formula, CARS, **options)
    result, model = lf.selective_inference(found, criterion), found.best(criterion)
    slopes = model.coef.drop("(Intercept)", errors="ignore")
    assert list(result.table.index) == list(slopes.index)
    assert result.table["Estimate"].tolist() == pytest.approx(slopes.tolist(), nan_ok=True)

    def search(y):
        return lf.regsubsets(
            formula, CARS.assign(mpg=y), criterion=criterion, **options
        ).which.values.tolist()

    root = np.sqrt(options.get("weights", np.ones(32)))
    X = model.model_matrix()[model.coef.dropna().index]
    pickers = dict(zip(X, np.linalg.pinv(X.to_numpy() * root[:, None]), strict=True))
    assert_search_agrees(result, lambda y: search(y / root), CARS.mpg.to_numpy() * root, pickers)


def test_stretches_where_many_terms_vanish_together():
    """y depends on what one column adds to seven others, so one line has more rivals than one list holds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    y = X[:, 0] + rng.normal(size=300)
    X[:, 0] += X[:, 1:8].sum(axis=1)
    result = lf.selective_inference(lf.best_subsets(X, y, criterion="bic"))
    chosen = list(result.table.index)
    assert chosen[:8] == list(range(8))
    pickers = dict(zip(chosen, np.linalg.pinv(X[:, chosen] - X[:, chosen].mean(axis=0)), strict=True))
    assert_search_agrees(result, lambda y: lf.best_subsets(X, y, criterion="bic").which.tolist(), y, pickers)


def test_intervals_cover_with_real_effects_and_correlated_columns():
    rng = np.random.default_rng(0)
    X = correlated(rng, 60, 10)
    X -= X.mean(axis=0)
    mean = X[:, [0, 1, 4, 7]] @ [0.6, -0.4, 0.25, 0.15]
    covered, ordinary = [], []
    for _ in range(250):
        found = lf.best_subsets(X, mean + rng.normal(size=60), criterion="bic")
        table = lf.selective_inference(found, level=0.8).table
        target = np.linalg.lstsq(X[:, table.index.tolist()], mean, rcond=None)[0]
        covered += list((table["lower"] <= target) & (target <= table["upper"]))
        lower, upper = found.solution(0).confint(0.8)[1:].T
        ordinary += list((lower <= target) & (target <= upper))
    assert len(covered) > 500
    assert 0.75 < np.mean(covered) < 0.85
    assert np.mean(ordinary) < 0.7


def test_p_values_on_noise_are_uniform():
    rng = np.random.default_rng(1)
    X = correlated(rng, 60, 10)
    searches = (lf.best_subsets(X, rng.normal(size=60), criterion="aic") for _ in range(300))
    # One slope of each model, since those of one model are not independent.
    p_values = np.concatenate([lf.selective_inference(found, sigma=1).values[:1, 3] for found in searches])
    assert len(p_values) > 200
    assert stats.kstest(p_values, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("stretches", "mean"),
    [
        ([(-np.inf, -4), (-0.5, np.inf)], -2),
        ([(-0.01, 0.02), (5, np.inf)], -300),
        ([(-1e-7, 3e-7)], 1),
        ([(-90, -80), (-1e-3, 1)], -40),
        ([(-np.inf, np.inf)], -30),
    ],
)
def test_tails_agree_with_quadrature(stretches, mean):
    def mass(side):
        ends = np.clip(stretches, *side)
        density = lambda x: np.exp(x * (mean - x / 2))  # noqa: E731
        return sum(integrate.quad(density, a, b, epsabs=0, epsrel=1e-11)[0] for a, b in ends if a < b)

    below, above = mass((-100, 0)), mass((0, 10))
    law = TruncatedNormal(np.array(stretches, float))
    assert law.p_value(mean) == pytest.approx(2 * min(below, above) / (below + above), rel=1e-8, abs=0)
    assert [law.p_value(end) for end in law.interval(0.9) if np.isfinite(end)] in (
        pytest.approx([0.1, 0.1]),
        [],
    )


def test_ends_are_infinite_beside_a_tie_and_no_p_value_is_zero():
    assert TruncatedNormal(np.array([[-1e-4, np.inf]])).interval(0.95)[0] == -np.inf
    tied = TruncatedNormal(np.array([[0, np.inf]]))
    assert (tied.interval(0.95), tied.p_value(-2)) == ((-np.inf, np.inf), 1)
    assert TruncatedNormal(np.array([[-np.inf, np.inf]])).p_value(1e9) == sys.float_info.min


@pytest.mark.parametrize("slope", [2, 1e7])
def test_a_strong_effect_has_the_ordinary_interval(slope):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 8))
    found = lf.best_subsets(X, slope * X[:, 0] + rng.normal(size=200), criterion=20)
    estimate, lower, upper, p_value = lf.selective_inference(found, sigma=1).table.loc[0]
    half_width = stats.norm.ppf(0.975) / np.linalg.norm(X[:, 0] - X[:, 0].mean())
    assert [estimate - lower, upper - estimate] == pytest.approx([half_width] * 2)
    assert 0 < p_value < 1e-100


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-150, 1e-180), (1e170, 1e190), (1, 1e-6)])
def test_units_do_not_matter(x_unit, y_unit):
    X, y = CARS.drop(columns="mpg"), CARS.mpg
    expected = lf.selective_inference(lf.regsubsets("mpg ~ .", CARS)).table
    table = lf.selective_inference(lf.best_subsets((X + 1000) * x_unit, y * y_unit)).table
    pd.testing.assert_frame_equal(table * ([x_unit / y_unit] * 3 + [1]), expected, rtol=1e-7)


def test_every_route_gives_one_answer():
    expected = lf.selective_inference(lf.regsubsets("mpg ~ .", CARS), "aic").table
    for found in (
        lf.all_subsets("mpg ~ .", CARS),
        lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=2),
        lf.best_subsets(CARS.drop(columns="mpg"), CARS.mpg, criterion="aic", nbest=4),
    ):
        for own in (found, pickle.loads(pickle.dumps(found))):
            pd.testing.assert_frame_equal(lf.selective_inference(own, "aic").table, expected)


def test_text_exports_and_copies():
    result = lf.selective_inference(lf.regsubsets("mpg ~ .", CARS.rename(columns={"wt": "<w|t>"})), level=0.9)
    assert "by BIC" in repr(result)
    assert "level of 90%" in repr(result)
    assert "&lt;w|t&gt;" in result.to_html()
    for same in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert repr(same) == repr(result)


def test_an_empty_model_has_an_empty_table():
    result = lf.selective_inference(lf.regsubsets("mpg ~ .", CARS), 1000)
    assert result.table.shape == (0, 4)
    assert "(no slopes)" in repr(result)
    assert "p_value" in result.to_html()


def test_refusals():
    found = lf.regsubsets("mpg ~ .", CARS)
    diabetes = lf.datasets.load("diabetes64").to_numpy()
    for unproved in (
        lf.regsubsets("mpg ~ .", CARS, method="swap"),
        lf.best_subsets(diabetes[:, :-1], diabetes[:, -1], time_limit=0),
    ):
        with pytest.raises(ValueError, match="not proved"):
            lf.selective_inference(unproved, "bic")
    for option in ("ridge", "l0", "min_size"):
        with pytest.raises(ValueError, match=option):
            lf.selective_inference(lf.best_subsets(CARS[["wt", "hp"]], CARS.mpg, **{option: 1}))
    with pytest.raises(TypeError, match="found must be"):
        lf.selective_inference(found.best())
    for name, value in [("level", 95), ("sigma", 0), ("sigma", np.inf), ("criterion", "g"), ("threads", 0)]:
        with pytest.raises(ValueError, match=f"{name} must"):
            lf.selective_inference(found, **{name: value})
    with pytest.raises(ValueError, match="pass sigma="):
        lf.selective_inference(lf.regsubsets("mpg ~ .", CARS[:8], max_size=2))
    with pytest.raises(ValueError, match="no noise"):
        lf.selective_inference(lf.regsubsets("I(2 * wt) ~ wt + hp", CARS), sigma=1)
