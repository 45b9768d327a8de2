"""Every model within a distance of the best, against a list of them all."""

import pickle

import numpy as np
import pytest

import leapfit as lf
from leapfit.arrays import search

CARS = lf.datasets.load("mtcars")
TERMS = "mpg ~ factor(cyl) + disp + qsec + drat + wt * am + hp"


@pytest.mark.parametrize("formula", ["mpg ~ .", TERMS, "mpg ~ wt + hp + I(wt + hp) + qsec + am"])
@pytest.mark.parametrize(
    ("criterion", "within"),
    [("aic", 3), ("aicc", 4), ("bic", 6), ("ebic", 5), ("cp", 2.5), ("adj_r_squared", 0.02), ("bic", 0)],
)
def test_lists_the_models_near_the_best(formula, criterion, within):
    every = lf.all_subsets(formula, CARS).table
    values = -every[criterion] if criterion == "adj_r_squared" else every[criterion]
    near = lf.regsubsets(formula, CARS, criterion=criterion, within=within)
    assert sorted(near.table.terms) == sorted(every.terms[values <= values.min() + within + 1e-9])
    assert near.exact.all()


@pytest.mark.parametrize("starting_models", [True, False])
def test_is_the_start_of_the_list_of_nbest(starting_models):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 24)) + rng.normal(size=(80, 1))
    y = X[:, :4].sum(axis=1) + 2 * rng.normal(size=80)
    many = lf.best_subsets(X, y, criterion="bic", nbest=2000)
    count = np.count_nonzero(many.statistics.bic <= many.statistics.bic[0] + 7)
    near = search.search_factor(many.factor, criterion="bic", within=7, starting_models=starting_models)
    assert 50 < count < 2000
    assert np.array_equal(near.which, many.which[:count])


def test_nbest_cuts_the_list_and_best_ignores_the_distance():
    found = lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=10, nbest=3)
    assert len(found) == 3
    stored = pickle.loads(pickle.dumps(found))
    assert stored.best("adj_r_squared").terms == lf.regsubsets("mpg ~ .", CARS).best("adj_r_squared").terms


def test_too_many_models_are_refused(monkeypatch):
    monkeypatch.setattr(search, "MOST_WITHIN", 1023)
    with pytest.raises(ValueError, match="more than 1,023 models are within=1000"):
        lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=1000)
    monkeypatch.setattr(search, "MOST_WITHIN", 1024)
    assert len(lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=np.inf)) == 1024


def test_a_list_that_may_be_incomplete_is_not_exact():
    assert not lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=4, method="forward").exact.all()


@pytest.mark.parametrize("within", [-1, np.nan, "4", True])
def test_bad_distances_are_refused(within):
    with pytest.raises(ValueError, match="within must be"):
        lf.regsubsets("mpg ~ .", CARS, criterion="bic", within=within)


def test_needs_a_criterion():
    with pytest.raises(ValueError, match=r"within .* criterion="):
        lf.regsubsets("mpg ~ .", CARS, within=4)
