"""Searches among dependent columns against the list of every candidate, with and without starting models."""

from dataclasses import replace

import numpy as np
import pytest

import leapfit as lf
from leapfit.arrays.listing import list_subsets
from leapfit.arrays.ranking import Ranking
from leapfit.arrays.search import search
from leapfit.arrays.search_options import SearchOptions
from leapfit.arrays.term_rules import TermRules

CRITERIA = [None, None, None, "aic", "bic", "aicc", "ebic", "adj_r_squared", 0.5]


def significant(values, digits):
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values)


def dependent_block(rng, n):
    """A few columns with a dependency among them, or on the intercept."""
    kind, width = rng.integers(6), rng.integers(1, 5)
    parts = rng.normal(size=(n, width))
    digits = rng.choice([17, 17, 13, 11, 8, 4])
    if kind == 0:
        return np.eye(width + 1)[rng.integers(width + 1, size=n)]
    if kind == 1:
        return significant(np.column_stack([parts, parts.sum(1)]), digits)
    if kind == 2:
        return significant(
            np.column_stack([parts[:, 0], 1.8 * parts[:, 0] + rng.choice([0, 32, 1e5])]), digits
        )
    if kind == 3:  # two factors that share a level
        present = rng.random(n) < 0.7
        return np.hstack([np.eye(2)[rng.integers(2, size=n)] * present[:, None] for _ in range(2)])
    return parts + rng.choice([0, 2]) * rng.normal(size=(n, 1))


def dependent_problem(seed, p=13):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([9, p + 3, 40, 40, 200]))
    X = np.hstack([dependent_block(rng, n) for _ in range(p)])[:, :p]
    if rng.random() < 0.5:
        X = X[:, rng.permutation(p)]
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.4)) * rng.choice([0, 0.3, 2]) + rng.normal(size=n)
    rules = {}
    groups = np.arange(p)
    if rng.random() < 0.4:
        rules["column_groups"] = groups = np.cumsum(np.r_[0, rng.random(p - 1) < 0.65])
    if rng.random() < 0.3:
        pairs = np.sort([rng.choice(groups[-1] + 1, 2, replace=False) for _ in range(4)])
        rules["requires"] = {int(later): [int(earlier)] for earlier, later in pairs}
    if rng.random() < 0.15:
        rules["force_in"] = rng.choice(p, 3, replace=False)
    factor = lf.ols(X, y, intercept=bool(rng.random() < 0.85)).factor
    options = SearchOptions(
        criterion=CRITERIA[rng.integers(len(CRITERIA))],
        nbest=int(rng.choice([1, 1, 1, 3, 12])),
        max_size=int(rng.choice([p, p, p, 7])),
        threads=int(rng.choice([1, 3])),
    )
    return factor, TermRules.of_columns(factor, None, **rules), options


def expected_places(factor, rules, options):
    """The listed candidates that the search should return, in its order."""
    listed = list_subsets(factor, rules, options.max_size)._found
    norms, errors, ranks, sizes = listed.residual_norm, listed.error, listed.rank, listed.size
    if options.criterion is None:
        rows = np.concatenate([np.flatnonzero(sizes == size)[: options.nbest] for size in range(1, 99)])
        return norms[rows], errors[rows], ranks[rows], sizes[rows]
    if not rules.forced_in:
        empty = factor.solve([])._residual_norm
        norms, errors, ranks, sizes = np.r_[empty, norms], np.r_[0, errors], np.r_[0, ranks], np.r_[0, sizes]
    rows = Ranking(factor, options.criterion, rules).order(norms, ranks, sizes, errors)[: options.nbest]
    return norms[rows], errors[rows], ranks[rows], sizes[rows]


def check_against_listing(seed, p=13):
    factor, rules, options = dependent_problem(seed, p)
    if len(rules.forced_in) > options.max_size:
        return
    norms, errors, ranks, sizes = expected_places(factor, rules, options)
    for starting_models in (True, False):
        found = search(factor, rules, replace(options, starting_models=starting_models))._found
        assert found.exact.all()
        assert len(found.size) == len(sizes)
        if options.criterion is None:
            assert found.size.tolist() == sizes.tolist()
        elif errors.max() < 1e-6:
            assert found.rank.tolist() == ranks.tolist()
        else:
            continue  # a model whose RSS is that uncertain may have another rank than its rival
        # A copy with a large constant added is exchanged for its original, though the two are rounded apart.
        allowed = 1e-9 * (1 + norms) + 8 * np.maximum(errors, found.error)
        assert (np.abs(found.residual_norm - norms) <= allowed).all()


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_search_agrees_with_the_list_of_every_candidate(first):
    for seed in range(first, first + 50):
        check_against_listing(seed)


def dummies(factors, levels, seed):
    rng = np.random.default_rng(seed)
    X = np.hstack([np.eye(levels)[rng.integers(levels, size=600)] for _ in range(factors)])
    effects = rng.normal(size=X.shape[1]) * (rng.random(X.shape[1]) < 0.3)
    return X, X @ effects + rng.normal(size=600)


def with_extra_columns(make, seed):
    rng = np.random.default_rng(seed)
    X = 20 + 5 * rng.normal(size=(300, 30))
    y = X @ (0.1 * rng.normal(size=30) * (rng.random(30) < 0.4)) + rng.normal(size=300)
    return np.column_stack([X, make(X)]), y


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("problem", "most_nodes"),
    [
        (lambda seed: dummies(14, 4, seed), 10_000),
        (lambda seed: dummies(25, 2, seed), 1_000),
        (lambda seed: with_extra_columns(lambda X: X[:, :8] + 101325, seed), 1_000),
        (lambda seed: with_extra_columns(lambda X: X[:, :6].astype(np.float32), seed), 10_000),
        (lambda seed: with_extra_columns(lambda X: (2.54 * X[:, :6]).round(3), seed), 10_000),
        (lambda seed: with_extra_columns(lambda X: X[:, :12].reshape(-1, 4, 3).sum(2), seed), 10_000),
        (lambda seed: with_extra_columns(lambda X: significant(X[:, :4].sum(1), 13), seed), 10_000),
    ],
)
def test_dependent_columns_add_few_nodes(problem, most_nodes, seed):
    def stop_at_the_ceiling(progress):
        if progress.nodes > most_nodes:
            raise StopIteration

    found = lf.best_subsets(*problem(seed), threads=1, progress=stop_at_the_ceiling)
    assert found.exact.all()
    assert found.nodes <= most_nodes


@pytest.mark.parametrize("digits", [11, 12, 13, 14])
def test_a_subset_that_rests_on_rounding_hides_no_certain_one(digits):
    for seed in range(40):
        rng = np.random.default_rng([digits, seed])
        X, y = rng.normal(size=(40, 11)), rng.normal(size=40)
        X[:, -1] = X[:, :3].sum(1).round(digits)
        found = lf.best_subsets(X, y, threads=1)
        # Without one of the four, the columns are well conditioned.
        certain = np.min([lf.best_subsets(np.delete(X, j, axis=1), y).rss for j in (0, 1, 2, 10)], axis=0)
        assert (found.lower_bound[:10] <= certain * (1 + 1e-9)).all()
        for other in (lf.best_subsets(X, y, threads=3), lf.best_subsets(X, y, nbest=3)):
            first_places = np.unique(other.size, return_index=True)[1]
            assert (other.which[first_places] == found.which).all()


def test_long_chain_of_requirements_on_few_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 200)), rng.normal(size=20)
    found = lf.best_subsets(X, y, requires={j: [j - 1] for j in range(1, 200)})
    assert found.exact.all()
    assert (found.which == np.tri(19, 200, dtype=bool)).all()
