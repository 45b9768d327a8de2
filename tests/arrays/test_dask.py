"""Dask arrays and frames against `ols` on the same rows, also on a cluster of processes."""

import logging
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leapfit as lf
from arrays.cases import assert_close, assert_same_fit, cases, make_case

CASE = make_case(0, 400, 4, "zeros")
FRAME = pd.DataFrame(CASE.X, columns=list("abcd")).assign(y=CASE.y, w=CASE.w)


@settings(max_examples=25)
@given(
    cases(most_rows=300, most_columns=8, responses=st.sampled_from([None, 1, 3])),
    st.tuples(st.integers(15, 300), st.integers(2, 8)),
    st.integers(15, 300),
)
def test_any_chunks_give_the_fit_of_all_rows(case, x_chunks, y_chunks):
    got = lf.ols(da.from_array(case.X, x_chunks), da.from_array(case.y, y_chunks), **case.options)
    assert type(got) is lf.Solution
    assert_same_fit(got, case.fit())


def test_blocks_of_unknown_or_no_length():
    X, y, keep = da.from_array(CASE.X, 50), da.from_array(CASE.y, 50), np.arange(400) % 200 > 70
    mask, fit = da.from_array(keep, 50), lf.ols(CASE.X[keep], CASE.y[keep])
    for pair in [(X[mask], y[mask]), (X[mask], CASE.y[keep]), (da.from_array(CASE.X[keep], 33), y[mask])]:
        assert_same_fit(lf.ols(*pair), fit)


def test_frames():
    frame = dd.from_pandas(FRAME, npartitions=5)
    X = frame[list("abcd")]
    for y, w in [(frame.y, frame.w), (frame.y.repartition(npartitions=2), CASE.w)]:
        assert_same_fit(lf.ols(X, y, weights=w), CASE.fit())
    assert_same_fit(lf.ols(frame.a, frame.y), lf.ols(FRAME.a, FRAME.y))


def test_arguments_with_as_many_blocks_that_are_cut_elsewhere():
    X = dd.from_pandas(FRAME[list("abcd")], npartitions=2)
    y = dd.concat([dd.from_pandas(part, npartitions=1) for part in (FRAME.y[:100], FRAME.y[100:])])
    assert_same_fit(lf.ols(X, y), lf.ols(CASE.X, CASE.y))


def test_each_block_is_computed_once():
    computed = []

    def watch(block):
        computed.append(len(block))
        return block

    table = da.from_array(FRAME.to_numpy(), (100, -1)).map_blocks(watch, meta=np.empty((0, 0)))
    assert_same_fit(lf.ols(table[:, :4], table[:, 4], weights=table[:, 5]), CASE.fit())
    assert computed == [100] * 4


def test_best_subsets():
    got = lf.best_subsets(da.from_array(CASE.X, 70), da.from_array(CASE.y, 70), weights=CASE.w, nbest=2)
    expected = lf.best_subsets(CASE.X, CASE.y, weights=CASE.w, nbest=2)
    assert_array_equal(got.which, expected.which)
    assert_close(got.rss, expected.rss)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": CASE.y[1:]}, "X has 400 rows but y has 399"),
        ({"y": np.where(np.arange(400) == 205, np.nan, 1)}, "in block 2 of the rows, y has .* at row 5"),
        ({"weights": np.zeros(400)}, "weights are all zero"),
        ({"X": da.ones((400, 2, 2))}, "X must have 1 or 2 dimensions"),
        ({"X": da.ones((0, 2)), "y": []}, "X has no rows"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(ValueError, match=message):
        lf.ols(**{"X": da.from_array(CASE.X, 100), "y": CASE.y} | changes)


# The cluster leaves sockets to the garbage collector when a worker dies.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_moves_only_factors_and_survives_the_loss_of_a_worker(tmp_path):
    rows, marker = 20_000, tmp_path / "lost"

    def block(k, fatal):
        if fatal and not marker.exists():
            marker.touch()
            os._exit(1)
        return np.random.default_rng(k).normal(size=(rows, 6))

    def fit(fatal_block):
        blocks = [dask.delayed(block)(k, k == fatal_block) for k in range(12)]
        table = da.concatenate([da.from_delayed(b, (rows, 6), float) for b in blocks])
        return lf.ols(table[:, :5], table[:, 5])

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **options) as cluster,
        Client(cluster) as client,
    ):
        whole = fit(None)
        moved = client.run(
            lambda dask_worker: [entry["total"] for entry in dask_worker.transfer_incoming_log]
        )
        survived = fit(7)
        client.wait_for_workers(2, timeout=60)  # so as not to close the cluster while it restarts one

    assert 0 < sum(map(sum, moved.values())) < 8 * rows
    assert marker.exists()
    assert_array_equal(survived.factor.r, whole.factor.r)
    table = np.vstack([block(k, False) for k in range(12)])
    assert_same_fit(whole, lf.ols(table[:, :5], table[:, 5]))
