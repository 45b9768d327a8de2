"""The ridge, the cost per column and the least size, against enumeration, on a factor and in place."""

import pickle
from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from leapfit.arrays import inputs
from leapfit.arrays.factor import RFactor
from leapfit.arrays.search import search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.term_rules import TermRules
from leapfit.arrays.unfactored import Unfactored
from leapfit.sklearn import BestSubsetRegressor

WIDE = 1100  # columns, which are too many for a square matrix
ROUTES = {"factor": RFactor.of, "in place": Unfactored}


def problem(n, p, seed=0):
    """Correlated columns in different units, of which the first, a middle one and the last matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    y = 3 + X[:, [0, p // 2, p - 1]] @ [1.5, -1, 1] + 0.5 * rng.normal(size=n)
    return (X + 2) * 10.0 ** rng.integers(-2, 3, p), y


def standardized(X, y, weights=None, intercept=True):
    """Weighted columns of length 1 and the response, then the lengths and the means."""
    data = np.column_stack([X, y]).astype(float)
    w = np.ones(len(y)) if weights is None else weights
    means = intercept * np.average(data, axis=0, weights=w)
    data = (data - means) * np.sqrt(w)[:, None]
    lengths = np.linalg.norm(data[:, :-1], axis=0)
    return data[:, :-1] / lengths, data[:, -1], lengths, means


def ridge_fit(X, y, ridge, weights=None, intercept=True):
    """The objective, the RSS and the coefficients."""
    Z, target, lengths, means = standardized(X, y, weights, intercept)
    b = np.linalg.solve(Z.T @ Z + ridge * np.eye(len(lengths)), Z.T @ target)
    rss, slopes = np.sum((target - Z @ b) ** 2), b / lengths
    return rss + ridge * b @ b, rss, np.append([means[-1] - means[:-1] @ slopes] * intercept, slopes)


def best_pairs(X, y, ridge, weights=None):
    """The objective and columns of the best subsets of sizes 1 and 2, by a formula for all pairs at once."""
    Z, target, _, _ = standardized(X, y, weights)
    c, gram, d = Z.T @ target, Z.T @ Z, 1 + ridge
    np.fill_diagonal(gram, 0)
    gains = (d * np.add.outer(c**2, c**2) - 2 * gram * np.outer(c, c)) / (d**2 - gram**2)
    np.fill_diagonal(gains, 0)
    pair = sorted(np.unravel_index(gains.argmax(), gains.shape))
    return target @ target - np.array([(c**2).max() / d, gains.max()]), [[np.argmax(c**2)], pair]


def searched(route, X, y, *, weights=None, intercept=True, rules=None, first_models=(), **options):
    rows = inputs.as_rows(X, y, weights)
    source = ROUTES[route](rows, intercept, inputs.as_tolerance(None, rows.x, intercept), 1)
    term_rules = TermRules.of_columns(source, **rules or {})
    return search(source, term_rules, SearchOptions(progress=False, **options), first_models=first_models)


def chosen(found):
    return [np.flatnonzero(flags).tolist() for flags in found.which]


def check_fits(found, X, y, weights=None, intercept=True):
    for row, columns in enumerate(chosen(found)):
        objective, rss, coef = ridge_fit(X[:, columns], y, found.ridge, weights, intercept)
        assert_allclose(found.objective[row], objective + (found.l0 or 0) * found.size[row], rtol=1e-9)
        assert_allclose(found.rss[row], rss, rtol=1e-8)
        assert_allclose(found.coef[row, np.append([True] * intercept, found.which[row]) > 0], coef, rtol=1e-6)
        assert np.count_nonzero(found.coef[row]) == len(coef)
        fitted = X[:, columns] @ coef[intercept:] + coef[:intercept].sum()
        assert_allclose(found.predict(X)[:, row], fitted, rtol=1e-6, atol=1e-8)
        assert_allclose(found.solution(row).coef, coef, rtol=1e-6)
        assert_allclose(found.solution(row).predict(X[:, columns]), fitted, rtol=1e-6, atol=1e-8)


def candidates(p, sizes, force_in=(), force_out=(), column_groups=None, requires=None):
    """The size and the columns of each subset that the rules allow."""
    groups = np.arange(p) if column_groups is None else np.array(column_groups)
    for size in sizes:
        for terms in combinations(np.unique(groups).tolist(), size):
            columns = np.flatnonzero(np.isin(groups, terms)).tolist()
            has_needs = all(set((requires or {}).get(term, ())) <= set(terms) for term in terms)
            if has_needs and set(force_in) <= set(columns) and not set(force_out) & set(columns):
                yield size, columns


RULES = [
    {},
    {"force_in": [2], "force_out": [0]},
    {"column_groups": [0, 1, 1, 2, 3, 0, 4, 4, 4, 5]},
    {"requires": {0: [3], 9: [0, 4]}},
    {"column_groups": np.array([7, 1, 1, 2, 3, 7, 4, 4, 6, 5]), "requires": {7: [2]}, "force_in": [6]},
]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(30))
def test_models_are_those_of_enumeration(route, seed):
    rng = np.random.default_rng(seed)
    n, ridge = [(7, 0.3), (8, 1e-3), (30, 2), (30, 0.02), (30, 0), (6, 1)][seed % 6]
    X, y = problem(n, 10, seed)
    X = np.asarray(X, [np.float64, np.float32][rng.integers(2)], order="CF"[rng.integers(2)])
    weights = [None, rng.uniform(0.2, 3, n) * (np.arange(n) > 0)][rng.integers(2)]
    intercept, rules, nbest = bool(rng.integers(3)), RULES[seed % 5], int(rng.choice([1, 3]))
    min_size = int(rng.choice([0, 0, 2, 4]))
    scored = sorted(
        (size, ridge_fit(X[:, columns], y, ridge, weights, intercept)[0], columns)
        for size, columns in candidates(10, range(min_size, 5), **rules)
    )
    by_size = [[columns for own, _, columns in scored if own == size][:nbest] for size in range(1, 5)]
    l0 = 0.03 * ridge_fit(X[:, :0], y, 0, weights, intercept)[0]
    by_cost = sorted(scored, key=lambda model: model[1] + l0 * model[0])[:nbest]
    expected = {None: [columns for best in by_size for columns in best], l0: [model[2] for model in by_cost]}
    for cost, models in expected.items():
        for starting_models, threads in [(True, 1), (False, 1), (False, 2)]:
            found = searched(
                route,
                X,
                y,
                weights=weights,
                intercept=intercept,
                rules=rules,
                ridge=ridge,
                l0=cost,
                min_size=min_size,
                max_size=4,
                nbest=nbest,
                starting_models=starting_models,
                threads=threads,
            )
            assert chosen(found) == models
            assert found.exact.all()
            assert_array_equal(found.lower_bound, found.objective)
        check_fits(found, X, y, weights, intercept)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(6))
def test_over_a_thousand_columns_give_the_best_pair(route, seed):
    X, y = problem(40, WIDE, seed)
    X = np.asarray(X, [np.float64, np.float32][seed % 2], order="CF"[seed // 2 % 2])
    ridge, weights = [1, 0.2, 0.05][seed % 3], np.linspace(0, 2, 40) if seed > 2 else None
    objectives, models = best_pairs(X, y, ridge, weights)
    for starting_models, threads in [(True, 2), (False, 1)]:
        options = {"starting_models": starting_models, "threads": threads}
        found = searched(route, X, y, weights=weights, ridge=ridge, max_size=2, **options)
        assert chosen(found) == models
        assert found.exact.all()
        assert_allclose(found.objective, objectives, rtol=1e-9)
    check_fits(found, X, y, weights)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("rules", RULES[1:])
def test_rules_hold_among_many_weak_columns(route, rules):
    X, y = problem(30, 10)
    # Columns at right angles to the others and to the response add nothing to any model of those.
    basis = np.linalg.qr(np.column_stack([np.ones(30), X, y]), mode="complete")[0][:, 12:]
    padded = np.column_stack([X, basis @ np.random.default_rng(1).normal(size=(18, WIDE))])
    wide_rules = dict(rules)
    if "column_groups" in rules:
        wide_rules["column_groups"] = np.append(rules["column_groups"], 10 + np.arange(WIDE) // 2)
    for options in [{"max_size": 3}, {"l0": 0.03 * 30 * y.var()}]:
        expected = lf.best_subsets(X, y, ridge=0.5, **rules, **options)
        found = searched(route, padded, y, rules=wide_rules, ridge=0.5, **options)
        assert chosen(found) == chosen(expected)
        assert found.exact.all()
        assert_allclose(found.objective, expected.objective)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("limit", [{"gap": 0.3}, {"time_limit": 0}, {"method": "swap"}])
def test_a_search_that_is_cut_short_has_a_true_and_finite_gap(route, limit):
    X, y = problem(20, WIDE, 3)
    least, _ = best_pairs(X, y, 0.1)
    found = searched(route, X, y, ridge=0.1, max_size=2, **limit)
    assert np.all((found.lower_bound > 0) & (found.lower_bound <= least * (1 + 1e-9)))
    assert_allclose(found.gap, found.objective / found.lower_bound - 1, atol=1e-12)
    assert found.gap.max() <= limit.get("gap", np.finfo(float).max) + 1e-9
    assert_allclose(found.objective[found.exact], least[found.exact])
    check_fits(found, X, y)


@pytest.mark.parametrize("route", ROUTES)
def test_first_models_change_no_answer(route):
    X, y = problem(20, WIDE)
    found = searched(route, X, y, ridge=0.5, max_size=2, first_models=[[5], [1, 2], [1, 2, 3], []])
    assert chosen(found) == best_pairs(X, y, 0.5)[1]


@pytest.mark.parametrize("route", ROUTES)
def test_a_constant_column_is_never_chosen_and_is_aliased_if_forced(route):
    X, y = problem(12, 6)
    X[:, 1], X[:, 4] = 0.1, 0
    found = searched(route, X, y, ridge=0.1, nbest=20)
    assert len(found) == 15
    assert not found.which[:, [1, 4]].any()

    forced = searched(route, X, y, ridge=0.1, max_size=2, rules={"force_in": [1]})
    assert np.isnan(forced.coef[:, 2]).all()
    assert_allclose(forced.predict(X)[:, 1], found.predict(X)[:, 0])
    with pytest.warns(UserWarning, match="do not determine"):
        assert np.isnan(forced.predict(X + 1)).all()
    with pytest.warns(UserWarning, match="do not determine"):
        assert np.isnan(forced.solution(1).predict(X[:, forced.which[1]] + 1)).all()


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_greedy_methods_follow_the_objective(method):
    X, y = problem(8, 10)
    path, model = [], set() if method == "forward" else set(range(10))
    for _ in range(9):
        moves = set(range(10)) - model if method == "forward" else model
        model = min((model ^ {j} for j in moves), key=lambda some: ridge_fit(X[:, sorted(some)], y, 0.2)[0])
        path.append(sorted(model))
    assert chosen(lf.best_subsets(X, y, ridge=0.2, method=method, max_size=9)) == sorted(path, key=len)


@pytest.mark.parametrize("p", [10, WIDE])
def test_every_kind_of_input_agrees(p):
    X, y = problem(24, p)
    options = {"ridge": 0.5, "l0": 0.05 * 24 * y.var(), "min_size": 2}
    expected = lf.best_subsets(X, y, **options)
    for found in [
        lf.RunningQR(p).add(X[:10], y[:10]).add(X[10:], y[10:]).best_subsets(**options),
        lf.best_subsets(da.from_array(X, (8, p)), da.from_array(y, 8), **options),
        lf.best_subsets(pd.DataFrame(X), pd.Series(y), **options),
        lf.best_subsets(np.repeat(X, 2, axis=1)[::-1, ::2], y[::-1], **options),
    ]:
        assert_allclose(found.coef, expected.coef)
        assert_allclose(found.objective, expected.objective)
    for parameters in (options, {"ridge": 0.5, "size": int(expected.size[0])}):
        model = pickle.loads(pickle.dumps(BestSubsetRegressor(**parameters).fit(X, y)))
        assert_allclose(np.append(model.intercept_, model.coef_), expected.coef[0])
        assert_allclose(model.predict(X), expected.predict(X)[:, 0])
        assert_allclose(model.rss_, expected.rss[0])


def test_a_search_in_place_keeps_only_the_columns_of_its_models():
    X, y = problem(30, WIDE)
    frame = pd.DataFrame(X).add_prefix("g")
    found = lf.best_subsets(frame, y, ridge=0.5, max_size=2)
    assert len(pickle.dumps(found)) < X.nbytes / 10
    loaded = pickle.loads(pickle.dumps(found))
    check_fits(loaded, X, y)
    assert_array_equal(loaded.predict(frame), found.predict(frame))
    assert str(loaded) == str(found)
    names = [f"g{j}" for j in chosen(found)[1]]
    assert " ".join(names) in str(found)
    assert names[1] in str(pickle.loads(pickle.dumps(found.solution(1))))
    X[3, 17] = np.nan
    for call in (lambda: found.predict(X), lambda: lf.best_subsets(X, y, ridge=0.5, max_size=2)):
        with pytest.raises(ValueError, match=r"X has a value that is not finite.*row 3, column 17"):
            call()


@pytest.mark.parametrize(("shape", "method"), [((1300, 1030), "exhaustive"), ((40, 12_001), "swap")])
def test_a_search_in_place_with_no_ridge_has_the_statistics_of_least_squares(shape, method):
    X, y = problem(*shape)
    found = lf.best_subsets(X, y, max_size=2, method=method)
    assert found.factor.n_columns <= 3
    if method == "exhaustive":
        assert chosen(found) == best_pairs(X, y, 0)[1]
        assert found.exact.all()
    for row, flags in enumerate(found.which):
        fit, places = lf.ols(X[:, flags], y), np.append(True, flags)
        assert_allclose(found.coef[row, places], fit.coef)
        assert_allclose(found.statistics.std_err[row, places], fit.std_err)
        assert_allclose(found.statistics.bic[row], fit.bic)
        assert_allclose(found.solution(row).p_values, fit.p_values)


def test_a_shrunken_fit_is_not_passed_off_as_least_squares():
    X, y = problem(20, 5)
    found = lf.best_subsets(X, y, ridge=0.25, l0=2)
    assert "objective" in str(found).splitlines()[0]
    assert "ridge=0.25 and l0=2" in str(found)
    assert "ridge=0.25" in str(found.solution(0))
    assert not hasattr(found.solution(0), "std_err")
    with pytest.raises(ValueError, match=r"shrunken by ridge=0\.25"):
        found.statistics  # noqa: B018
    plain = lf.best_subsets(X, y, ridge=0)
    assert_array_equal(plain.objective, plain.rss)
    assert "objective" not in str(plain)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[
            ({name: bad}, f"{name} must be")
            for name in ("ridge", "l0")
            for bad in (-1, np.nan, np.inf, "1", True)
        ],
        ({"min_size": -1}, "min_size must be"),
        ({"min_size": 3, "max_size": 2, "l0": 1}, "min_size is 3, which is more than max_size=2"),
        ({"min_size": 5, "force_out": [0], "l0": 1}, "min_size is 5, but there are only 4"),
        ({"ridge": 1, "criterion": "bic"}, "ridge cannot go with a criterion"),
        ({"l0": 1, "criterion": "bic"}, "l0 and criterion"),
        ({"min_size": 1, "criterion": "bic"}, "min_size cannot go with a criterion"),
    ],
)
def test_bad_options_are_named(options, message):
    X, y = problem(20, 5)
    for call in (
        lambda: lf.best_subsets(X, y, **options),
        lambda: lf.RunningQR(5).add(X, y).best_subsets(**options),
        lambda: BestSubsetRegressor(**options).fit(X, y),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_an_estimator_with_a_ridge_needs_a_way_to_choose_the_size():
    with pytest.raises(ValueError, match="ridge needs size or l0"):
        BestSubsetRegressor(ridge=1).fit(*problem(20, 5))


@pytest.mark.parametrize(
    ("p", "options", "message"),
    [
        (2_000_001, {"l0": 1}, "2,000,000 at most"),
        (1025, {}, "set l0, or a max_size of at most 1,024"),
        (2000, {"max_size": 1025}, "set l0, or a max_size"),
        (4097, {"max_size": 2, "method": "forward"}, "4,096 at most"),
        (1_000_000, {"max_size": 500}, "max_size=500 asks for too many models"),
    ],
)
def test_limits_of_a_ridge_are_refused_before_x_is_read(p, options, message):
    with pytest.raises(ValueError, match=message):
        lf.best_subsets(np.broadcast_to(np.nan, (3, p)), np.arange(3), ridge=1, **options)


@pytest.mark.parametrize("p", [8, WIDE])
def test_cross_validation_chooses_the_ridge_and_the_size(p):
    X, y = problem(24, p)
    labels, ridges = np.arange(24) % 3, [0.05, 0.3, 2]
    cv = lf.cv_subsets(X, y, labels, ridge=[0.3, 2, 0.05], max_size=2)
    squares = np.zeros((3, 3))
    for i, ridge in enumerate(ridges):
        for fold in range(3):
            train, test = labels != fold, labels == fold
            for size, columns in enumerate([[], *best_pairs(X[train], y[train], ridge)[1]]):
                coef = ridge_fit(X[train][:, columns], y[train], ridge)[2]
                squares[i, size] += np.sum((y[test] - coef[0] - X[test][:, columns] @ coef[1:]) ** 2)
    best, size = np.unravel_index(squares.argmin(), squares.shape)
    assert size > 0
    for result in (cv, pickle.loads(pickle.dumps(cv))):
        assert result.table.index.tolist() == [(ridge, size) for ridge in ridges for size in range(3)]
        assert_allclose(result.table["error"], squares.ravel() / 24)
        assert (result.best_ridge, result.best_size) == (ridges[best], size)
        assert result.columns() == best_pairs(X, y, ridges[best])[1][size - 1]
        assert_allclose(result.model().coef, ridge_fit(X[:, result.columns()], y, ridges[best])[2])
        assert f"Least error: ridge {ridges[best]}, size {size}" in str(result)
    alone = lf.cv_subsets(X, y, labels, ridge=0.3, min_size=2, max_size=2)
    assert_allclose(alone.error, cv.by_ridge[0.3].error[2:])
    assert "ridge=0.3" in str(alone)


def test_a_list_of_ridges_is_exported_and_drawn():
    X, y = problem(24, 6)
    cv = lf.cv_subsets(X, y, 3, ridge=np.array([0, 0.5]))
    assert_allclose(cv.by_ridge[0].error, lf.cv_subsets(X, y, 3).error)
    assert [cell.strip() for cell in cv.to_markdown().splitlines()[-1].split("|")[1:3]] == ["0.5", "6"]
    ax = lf.plot.cv_error(cv, ax=Figure().subplots())
    for result in cv.by_ridge.values():
        assert any(np.array_equal(line.get_ydata(), result.error) for line in ax.lines)
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["Ridge 0", "Ridge 0.5"]
    for bad in ([], [1, -1], None):
        with pytest.raises(ValueError, match="ridge must be"):
            lf.cv_subsets(X, y, ridge=bad)
