"""The search against enumeration.

Swaps nearly always find the best model before the tree starts, so a bound that is too strong would go unseen.
These tests therefore ask for the runners-up too, which only the tree can find.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag

import leapfit as lf
from search.enumerate_subsets import FAMILIES, best_by_size, every_rss, masks_of, problem, sizes_of

seeds = st.integers(0, 2**31)
families = st.sampled_from(FAMILIES)


@settings(max_examples=150)
@given(families, st.integers(1, 15), seeds, st.sampled_from([1, 2, 5, 40]), st.booleans(), st.booleans())
def test_all_sizes(family, p, seed, nbest, intercept, weighted):
    X, y = problem(family, p, seed)
    weights = np.random.default_rng(seed).lognormal(size=len(y)) if weighted else None
    found = lf.best_subsets(X, y, nbest=nbest, intercept=intercept, weights=weights)
    rss = every_rss(X, y, intercept=intercept, weights=weights)
    expected = best_by_size(rss, sizes_of(rss), nbest)
    assert_array_equal(masks_of(found.which), expected)
    assert_allclose(found.rss, rss[expected], rtol=1e-7)
    assert found.exact.all()
    assert_array_equal(found.lower_bound, found.rss)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_trees_deep_enough_for_every_bound(family, seed):
    X, y = problem(family, 19, seed, n=[25, 100, 2000][seed])
    rss = every_rss(X, y)
    for nbest in (3, 20, 100):
        found = lf.best_subsets(X, y, nbest=nbest)
        assert_array_equal(masks_of(found.which), best_by_size(rss, sizes_of(rss), nbest))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("p", [40, 70])
def test_orthogonal_columns_where_every_bound_is_tight(p, seed):
    """The best sets of each size need no enumeration: keep the largest effects, or swap one."""
    rng = np.random.default_rng(seed)
    Q = np.linalg.qr(rng.standard_normal((200, p + 1)))[0]
    squares = np.sort(1 + 0.02 * rng.random(p))[::-1]
    order = rng.permutation(p)
    found = lf.best_subsets(Q[:, order], Q @ np.sqrt([*squares, 1]), nbest=3, intercept=False)
    for size in range(2, p - 1):
        losses = np.sort((squares[:size, None] - squares[size:]).ravel())
        assert_allclose(
            found.rss[found.size == size], 1 + squares[size:].sum() + [0, *losses[:2]], rtol=1e-11
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spread", [0.01, 1])
def test_orthogonal_blocks_where_the_perspective_bound_is_tight(spread, seed):
    """The RSS is a sum over the blocks, so the best subsets of 40 columns follow from those of 8."""
    rng = np.random.default_rng(seed)
    blocks = np.eye(8) + 0.035 * rng.standard_normal((5, 8, 8))
    responses = 1 + spread * rng.random((5, 8))
    best = [np.ones(1)]  # by size
    for block, y in zip(blocks, responses, strict=True):
        rss = every_rss(block, y, intercept=False)
        sums = np.concatenate([np.add.outer(rss, values).ravel() for values in best])
        sizes = np.concatenate([np.repeat(sizes_of(rss) + k, len(values)) for k, values in enumerate(best)])
        best = [np.sort(sums[sizes == size])[:10] for size in range(len(best) + 8)]
    X = np.vstack([block_diag(*blocks), np.zeros(40)])
    found = lf.best_subsets(X, np.append(responses, 1), intercept=False, nbest=10)
    assert_allclose(found.rss, np.concatenate(best[1:]), rtol=1e-10)


@settings(max_examples=100)
@given(
    families,
    st.integers(1, 15),
    seeds,
    st.sampled_from([1, 7]),
    st.sampled_from(["aic", "bic", "cp", "adj_r_squared", 0.5, 30]),
)
def test_criteria(family, p, seed, nbest, criterion):
    X, y = problem(family, p, seed)
    n, rss = len(y), every_rss(X, y)
    k = sizes_of(rss)
    if criterion == "cp":
        values = rss / (rss[-1] / (n - p - 1)) + 2 * k
    elif criterion == "adj_r_squared":
        values = rss / (n - k - 1)
    else:
        values = n * np.log(rss) + {"aic": 2, "bic": np.log(n)}.get(criterion, criterion) * k
    found = lf.best_subsets(X, y, criterion=criterion, nbest=nbest)
    assert_array_equal(masks_of(found.which), np.argsort(values)[:nbest])
    assert found.exact.all()


@settings(max_examples=200)
@given(
    families, st.integers(2, 14), seeds, st.sampled_from([1, 4]), st.sampled_from([None, "aic"]), st.data()
)
def test_groups_hierarchy_and_forced_columns(family, p, seed, nbest, criterion, data):
    X, y = problem(family, p, seed)
    labels = np.array(data.draw(st.permutations(range(p)))) % data.draw(st.integers(2, p))
    count = labels.max() + 1
    pairs = data.draw(
        st.lists(st.lists(st.integers(0, count - 1), min_size=2, max_size=2, unique=True), max_size=6)
    )
    requires = {max(a): [min(b) for b in pairs if max(b) == max(a)] for a in pairs}
    force_in = data.draw(st.lists(st.integers(0, p - 1), max_size=1))
    force_out = data.draw(st.lists(st.integers(0, p - 1), max_size=1))
    max_size = data.draw(st.integers(1, count + 1))

    rss = every_rss(X, y)
    columns = (np.arange(len(rss))[:, None] >> np.arange(p) & 1).astype(bool)
    groups = np.stack([columns[:, labels == g].any(axis=1) for g in range(count)], axis=1)
    allowed = (groups[:, labels] == columns).all(axis=1) & (groups.sum(axis=1) <= max_size)
    allowed &= columns[:, force_in].all(axis=1) & ~columns[:, force_out].any(axis=1)
    for group, needed in requires.items():
        allowed &= ~groups[:, group] | groups[:, needed].all(axis=1)
    rss[~allowed] = np.inf

    options = {"column_groups": labels, "requires": requires, "force_in": force_in, "force_out": force_out}
    options |= {"max_size": max_size, "nbest": nbest, "criterion": criterion}
    if not allowed.any():
        with pytest.raises(ValueError, match="force_in"):
            lf.best_subsets(X, y, **options)
        return
    found = lf.best_subsets(X, y, **options)
    if criterion:
        expected = np.argsort(len(y) * np.log(rss) + 2 * columns.sum(axis=1))[: min(nbest, allowed.sum())]
    else:
        expected = best_by_size(rss, groups.sum(axis=1), nbest)
    assert_array_equal(masks_of(found.which), expected)
    assert_array_equal(found.size, groups[expected].sum(axis=1))


def best_few(X, y, size, nbest):
    """The least values of RSS for two or three of many columns."""
    data = np.column_stack([X, y]) - np.append(X.mean(axis=0), y.mean())
    gram, values = data.T @ data, []
    for first in range(X.shape[1] - 2) if size == 3 else [-1]:
        g = gram[first + 1 :, first + 1 :]
        if first >= 0:
            g = g - np.outer(gram[first, first + 1 :], gram[first, first + 1 :]) / gram[first, first]
        i, j = np.triu_indices(len(g) - 1, 1)
        a, b, ab, c = g[i, i], g[j, j], g[i, j], g[-1]
        values.append(
            np.sort(c[-1] - (c[i] ** 2 * b + c[j] ** 2 * a - 2 * c[i] * c[j] * ab) / (a * b - ab**2))[:nbest]
        )
    return np.sort(np.concatenate(values))[:nbest]


@pytest.mark.parametrize("family", ["independent", "chain", "blocks", "factors"])
@pytest.mark.parametrize(("n", "p"), [(40, 90), (3000, 170), (120, 250)])
def test_few_of_many(family, n, p):
    X, _ = problem(family, p, n, n=n)
    y = X[:, [3, 50, 70]] @ [0.3, 0.2, -0.2] + np.random.default_rng(p).standard_normal(n)
    found = lf.best_subsets(X, y, max_size=3, nbest=30)
    for size in (2, 3):
        assert_allclose(found.rss[found.size == size], best_few(X, y, size, 30), rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_add_bound_on_nearly_orthogonal_columns(seed):
    """With hundreds of columns and up to four to add, the add bound alone prunes. Only 14 can matter."""
    rng = np.random.default_rng(seed)
    Q = np.linalg.qr(rng.standard_normal((400, 201)))[0]
    X = Q[:, :200].copy()
    X[:, :14] += 0.001 * Q[:, :14] @ rng.standard_normal((14, 14))
    y = Q[:, :14] @ (1 + 0.003 * rng.standard_normal(14)) + Q[:, 200]
    found = lf.best_subsets(X, y, max_size=4, nbest=10, intercept=False)
    rss = every_rss(X[:, :14], y, intercept=False)
    assert_allclose(found.rss, rss[best_by_size(rss, sizes_of(rss), 10)][:40], rtol=1e-11)


@settings(max_examples=60)
@given(families, st.integers(3, 9), st.integers(5, 14), seeds, st.sampled_from([1, 3]))
def test_more_columns_than_rows(family, n, p, seed, nbest):
    X, y = problem(family, p, seed, n=n)
    found = lf.best_subsets(X, y, nbest=nbest)
    rss = every_rss(X, y)
    rss[sizes_of(rss) >= n - 1] = np.inf
    assert_array_equal(masks_of(found.which[found.size < n - 1]), best_by_size(rss, sizes_of(rss), nbest))
    assert found.size.max() == min(p, n - 1)
    if p >= n - 1:  # every fit of that size is perfect, so the first columns win
        assert np.flatnonzero(found.which[found.size == n - 1][0]).tolist() == list(range(n - 1))


@settings(max_examples=40)
@given(families, st.integers(1, 12), seeds, st.booleans())
def test_coefficients_and_predictions(family, p, seed, intercept):
    X, y = problem(family, p, seed)
    found = lf.best_subsets(X, y, nbest=2, intercept=intercept)
    design = np.column_stack([np.ones((len(y), int(intercept))), X])
    predictions = found.predict(X)
    for row, which in enumerate(found.which):
        used = np.array([True] * intercept + list(which))
        coef = np.linalg.lstsq(design[:, used], y)[0]
        assert_allclose(found.coef[row, used], coef, atol=1e-6 * np.abs(coef).max())
        assert not found.coef[row, ~used].any()
        assert_allclose(predictions[:, row], design[:, used] @ coef, atol=1e-7 * np.abs(y).max())
        fit = lf.ols(X[:, which], y, intercept=intercept)
        assert_allclose(found.statistics.bic[row], fit.bic, atol=1e-6)
        assert_allclose(found.statistics.adj_r_squared[row], fit.adj_r_squared, atol=1e-8)
        assert_allclose(found.solution(row).std_err, fit.std_err, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_order_scale_and_threads_change_nothing(family):
    X, y = problem(family, 30 if family == "spectra" else 38, 5, n=150)
    found = lf.best_subsets(X, y, nbest=3, threads=1)
    for threads in (2, 5):
        again = lf.best_subsets(X, y, nbest=3, threads=threads)
        assert_array_equal(again.which, found.which)
        assert_array_equal(again.coef, found.coef)
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
    scaled = X[rows][:, columns] * 10.0 ** rng.integers(-150, 150, size=X.shape[1])
    again = lf.best_subsets(scaled, y[rows] * 1e-100, nbest=3)
    assert_array_equal(again.which, found.which[:, columns])
    assert_allclose(again.rss, found.rss * 1e-200, rtol=1e-7)


@pytest.mark.parametrize("penalty", [1e4, 1e9, np.inf])
def test_overwhelming_penalty_ranks_by_size_and_then_rss(penalty):
    X, y = problem("chain", 12, 0, n=40)
    rss = every_rss(X, y)
    found = lf.best_subsets(X, y, criterion=penalty, nbest=len(rss))
    assert_array_equal(masks_of(found.which), np.lexsort([rss, sizes_of(rss)]))


def test_criterion_on_two_wide_terms_ends():
    rng = np.random.default_rng(0)
    data = {
        "g": np.array(list("pqr"))[np.arange(60) % 3],
        "h": np.array(list("uv"))[np.arange(60) % 2],
        "b": rng.standard_normal(60),
        "y": rng.standard_normal(60),
    }
    found = lf.regsubsets("y ~ 0 + g:h + b:h", data, hierarchy=False, criterion="aic", nbest=2, max_size=2)
    cells, slopes = np.eye(6)[np.arange(60) % 6], np.eye(2)[np.arange(60) % 2] * data["b"][:, None]
    rss = every_rss(np.hstack([cells, slopes]), data["y"], intercept=False)[[0, 63, 192, 255]]
    assert_allclose(found.table["rss"], rss[np.argsort(60 * np.log(rss) + 2 * np.array([0, 6, 2, 8]))[:2]])
