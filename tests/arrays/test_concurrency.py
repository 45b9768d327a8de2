"""Calls from several threads at once, and after fork."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import assert_same_fit, make_case

X, y, _, _ = CASE = make_case(0, 20_000, 12)


def everything(_=None):
    """Results of each call that starts threads of its own."""
    fit = lf.ols(X, y, threads=2)
    results = [
        fit.coef,
        fit.dfbetas(),
        lf.lstsq(X.reshape(500, 40, 12), y.reshape(500, 40), threads=2).coef,
        lf.rolling_ols(X[:1000], y[:1000], 50, threads=2).coef,
        lf.ols_by(X, y, np.arange(len(y)) % 300, threads=2).coef,
        lf.RunningQR(12, threads=2).add(X, y).best_subsets().rss,
    ]
    return np.concatenate([result.ravel() for result in results])


def test_threads_get_the_same_bits():
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(everything, range(8)):
            assert_array_equal(result, everything())


def test_threads_share_one_fit():
    fit, names = lf.ols(X, y, copy=False), ["rstudent", "dfbetas", "covratio", "confint"] * 3
    with ThreadPoolExecutor(4) as pool:
        for name, result in zip(names, pool.map(lambda name: getattr(fit, name)(), names), strict=True):
            assert_array_equal(result, getattr(lf.ols(X, y), name)())


def test_threads_add_to_one_running_qr_and_lose_no_row():
    qr = lf.RunningQR(12)

    def add(rows):
        qr.add(X[rows], y[rows]).solve()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, np.split(np.arange(len(y)), [*range(7, 7000, 7), *range(7000, 20_000, 1000)])))
    assert_same_fit(qr.solve(), CASE.fit())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_child_forked_in_the_middle_of_a_fit_gets_the_same_bits():
    expected, done = everything(), threading.Event()

    def keep_fitting():
        while not done.is_set():
            lf.ols(X, y, threads=2)

    busy = threading.Thread(target=keep_fitting)
    busy.start()
    try:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.map_async(everything, range(2)).get(timeout=120)
    finally:
        done.set()
        busy.join()
    for result in results:
        assert_array_equal(result, expected)
