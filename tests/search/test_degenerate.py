"""Dependent and nearly dependent columns, perfect fits and ties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard

import leapfit as lf
from search.enumerate_subsets import every_rss, masks_of, problem, sizes_of


def subsets(found):
    return [np.flatnonzero(row).tolist() for row in found.which]


def with_ties_broken(rss, p, nbest):
    """For whole-number data, where two values of RSS are equal or far apart."""
    chosen = []
    for size in range(1, p + 1):
        masks = sorted(np.flatnonzero((sizes_of(rss) == size) & np.isfinite(rss)), key=rss.__getitem__)
        level = np.cumsum(np.diff(rss[masks], prepend=0) > 1e-9)
        columns = [[j for j in range(p) if mask >> j & 1] for mask in masks]
        chosen += [subset for _, subset in sorted(zip(level, columns, strict=True))[:nbest]]
    return chosen


@settings(max_examples=300)
@given(
    st.integers(0, 2**31),
    st.integers(2, 14),
    st.integers(2, 10),
    st.sampled_from([1, 1, 3, 10]),
    st.booleans(),
)
def test_small_whole_numbers_with_every_kind_of_dependence(seed, n, p, nbest, intercept):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 2, size=(n, p)).astype(float)
    for j in rng.integers(p, size=rng.integers(4)):
        a, b = X[:, rng.integers(p, size=2)].T
        X[:, j] = [a, -3 * a, a + b, 2 * a + 1, 0 * a, 0 * a + 5][rng.integers(6)]
    y = [X @ rng.integers(-1, 2, size=p), rng.integers(3, size=n), np.ones(n)][
        rng.choice(3, p=[0.4, 0.5, 0.1])
    ]
    found = lf.best_subsets(X, y, nbest=nbest, intercept=intercept)
    assert subsets(found) == with_ties_broken(every_rss(X, y, intercept=intercept), p, nbest)
    assert found.exact.all()


@settings(max_examples=120)
@given(
    st.integers(0, 2**31), st.integers(3, 11), st.integers(3, 10), st.integers(0, 11), st.sampled_from([1, 3])
)
def test_nearly_collinear_columns_and_nearly_perfect_fits(seed, p, closeness, fit, nbest):
    rng = np.random.default_rng(seed)
    X, hidden = rng.standard_normal((30, p)), rng.standard_normal((30, 3))
    for k in range(rng.integers(4)):
        j, *others = rng.permutation(p)[: rng.integers(2, 4)]
        X[:, j] = X[:, others].sum(axis=1) + 10.0**-closeness * hidden[:, k]
    y = X @ rng.integers(2, size=p) + 10.0**-fit * (
        hidden @ rng.integers(2, size=3) + rng.standard_normal(30)
    )
    found = lf.best_subsets(X, y, nbest=nbest)
    norms = np.sqrt(every_rss(X, y, dtype=np.longdouble))
    # A column's rounding moves the residual by its coefficient times epsilon.
    noise = 1e-14 * (np.abs(found.coef).max() + np.abs(y).max()) * 30
    for size in np.unique(found.size):
        best = np.sort(norms[sizes_of(norms) == size])[: np.count_nonzero(found.size == size)]
        assert_allclose(norms[masks_of(found.which[found.size == size])], best, rtol=1e-10, atol=noise)
    assert found.size.max() == sizes_of(norms)[np.isfinite(norms)].max()


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_path_that_ends_by_using_up_the_weighted_rows(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((12, 8)), rng.standard_normal(12)
    X[:, 1], X[:, 6:] = X[:, 0] + 1e-12 * X[:, 1], X[:, 2:4] - X[:, 4:6]
    weights = np.array([0, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1])
    found = lf.best_subsets(X, y, weights=weights, method="forward")
    assert found.size.max() == 6
    assert_allclose(found.rss[0], every_rss(X, y, weights=weights)[masks_of(found.which)[0]], rtol=1e-12)


def test_raw_powers():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 60)
    X, y = x[:, None] ** np.arange(1, 12), np.sin(4 * x) + 0.01 * rng.standard_normal(60)
    found, rss = lf.best_subsets(X, y), every_rss(X, y, dtype=np.longdouble)
    assert_array_equal(
        masks_of(found.which), [np.argmin(np.where(sizes_of(rss) == k, rss, np.inf)) for k in range(1, 12)]
    )


# Each of these has more tied subsets than could be listed, so the count of nodes shows that ties are pruned.


@pytest.mark.parametrize("nbest", [1, 3])
def test_perfect_fit_is_completed_by_the_first_columns(nbest):
    X, _ = problem("chain", 60, 0, n=200)
    true = [7, 31, 58]
    found = lf.best_subsets(X, 5 + X[:, true] @ [1.1, -2.2, 3.3], nbest=nbest)
    others = [j for j in range(60) if j not in true]
    for size in range(4, 58):
        expected = [sorted(true + others[: size - 4] + [others[size - 4 + k]]) for k in range(nbest)]
        assert [s for s in subsets(found) if len(s) == size] == expected
    assert found.nodes < 1_000_000


@pytest.mark.parametrize("n", [30, 200])
def test_criterion_takes_the_smallest_perfect_fit(n):
    X, _ = problem("independent", 60, 0, n=n)
    found = lf.best_subsets(X, X[:, [5, 40]].sum(axis=1), criterion="bic")
    assert subsets(found) == [[5, 40]]


def test_perfect_fit_with_more_columns_than_rows():
    X, _ = problem("independent", 80, 0, n=40)
    found = lf.best_subsets(X, X[:, [50, 70]].sum(axis=1), max_size=5)
    assert subsets(found)[1:] == [[*range(k), 50, 70] for k in range(4)]
    assert found.nodes < 1_000_000


@pytest.mark.parametrize("value", [0, 0.1, 1e9 + 0.1])
def test_constant_response(value):
    X, _ = problem("chain", 50, 0, n=99)
    found = lf.best_subsets(X, np.full(99, value), weights=np.linspace(1, 2, 99))
    assert subsets(found) == [list(range(size)) for size in range(1, 51)]


@pytest.mark.parametrize("nbest", [1, 2])
def test_orthogonal_design_with_equal_effects(nbest):
    design = hadamard(64)[:, 1:]
    effects = np.arange(60) % 3
    found = lf.best_subsets(design[:, :60], design[:, :60] @ effects + design[:, 62], nbest=nbest)
    order = np.argsort(-effects, kind="stable")
    assert subsets(found)[::nbest] == [sorted(order[:size]) for size in range(1, 61)]
    assert found.nodes < 1_000_000


def test_response_orthogonal_to_most_correlated_columns():
    X, noise = problem("chain", 50, 1, n=120)
    y = X[:, [20, 44]].sum(axis=1) + lf.ols(X, noise).residuals
    found = lf.best_subsets(X, y)
    others = [j for j in range(50) if j not in (20, 44)]
    assert subsets(found)[1:] == [sorted([20, 44, *others[:k]]) for k in range(49)]
    assert found.nodes < 1_000_000


def test_every_column_twice():
    X, y = problem("chain", 30, 2, n=100)
    once, twice = lf.best_subsets(X, y), lf.best_subsets(np.hstack([X, 1.8 * X + 32]), y, nbest=2)
    assert subsets(twice)[::2] == subsets(once)
    assert_allclose(twice.rss, np.repeat(once.rss, 2))
    assert twice.nodes < 100_000


def test_copies_cost_nothing_when_other_columns_have_rules():
    X, y = problem("chain", 16, 2, n=100)
    once = lf.best_subsets(X, y, requires={1: [0]})
    twice = lf.best_subsets(np.hstack([X, -X[:, 2:]]), y, requires={1: [0]})
    assert subsets(twice) == subsets(once)
    assert twice.nodes < 10_000


def test_copy_is_kept_when_a_rule_tells_it_from_its_original():
    X, _ = problem("independent", 3, 0, n=50)
    X, y = X[:, [0, 0, 1, 2]], X @ [5, 3, 0.1]
    assert subsets(lf.best_subsets(X, y, requires={0: [3]}, max_size=2)) == [[1], [1, 2]]
    assert subsets(lf.best_subsets(X, y, requires={2: [1]}, max_size=2)) == [[0], [1, 2]]


@pytest.mark.parametrize("threads", [1, 4])
def test_several_dummy_traps(threads):
    rng = np.random.default_rng(3)
    X = np.hstack([np.eye(4)[rng.integers(4, size=80)] for _ in range(4)])
    y = X @ rng.standard_normal(16) + rng.standard_normal(80)
    assert subsets(lf.best_subsets(X, y, threads=threads)) == with_ties_broken(every_rss(X, y), 16, 1)


def test_single_precision_columns_alias_as_in_a_fit():
    X, y = problem("independent", 6, 0, n=50)
    X = np.column_stack([X, X[:, 0] + X[:, 1]]).astype(np.float32)
    found = lf.best_subsets(X, y, nbest=100)
    assert found.size.max() == 6
    assert not found.which[:, [0, 1, 6]].all(axis=1).any()


def test_group_may_have_a_dummy_for_every_level():
    X, y = (
        np.column_stack([np.eye(3)[np.arange(12) % 3], np.arange(12)]),
        np.arange(12) % 3 + np.sin(np.arange(12)),
    )
    found = lf.best_subsets(X, y, column_groups=["colour"] * 3 + ["age"])
    assert subsets(found) == [[0, 1, 2], [0, 1, 2, 3]]
    np.testing.assert_allclose(found.rss, [lf.ols(X[:, :2], y).rss, lf.ols(X[:, 1:], y).rss])
