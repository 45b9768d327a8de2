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
from leapfit.sklearn import BestSubsetRegressor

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
    assert_array_equal(survived.factor.core.r, whole.factor.core.r)
    table = np.vstack([block(k, False) for k in range(12)])
    assert_same_fit(whole, lf.ols(table[:, :5], table[:, 5]))


# Rows that must stay paired

TALL = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=["a", "b", "noise", "order"])
TALL = TALL.assign(y=2 * TALL.a - TALL.b + TALL.noise, w=np.exp(TALL.b), k=np.arange(2000) * 7 % 50)
AB = ["a", "b"]
REORDERINGS = {
    "shuffle": lambda frame: frame.shuffle("k"),
    "shuffle and renumber": lambda frame: frame.shuffle("k").reset_index(drop=True),
    "shuffle and repartition": lambda frame: frame.shuffle("k").repartition(npartitions=3),
    "merge": lambda frame: frame.merge(dd.from_pandas(pd.DataFrame({"k": range(50), "v": 1}), 4), on="k"),
    "set_index": lambda frame: frame.set_index("k"),
    "sort": lambda frame: frame.sort_values("k"),
}


@pytest.fixture(params=REORDERINGS)
def reordered(request):
    return REORDERINGS[request.param](dd.from_pandas(TALL, 6))


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_columns_of_one_reordered_frame_stay_paired(reordered, method):
    X, y, plain = reordered[AB], reordered.y, lf.ols(TALL[AB], TALL.y)
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_same_fit(lf.ols(X, y, weights=reordered.w), lf.ols(TALL[AB], TALL.y, weights=TALL.w))
        assert_same_fit(lf.ols(X, y, weights=np.ones(2000)), plain)
        assert_same_fit(lf.ols(X, y.repartition(npartitions=2)), plain)
        assert_close(lf.best_subsets(X, y, weights=np.ones(2000)).rss[-1], plain.rss)
        table = reordered[[*AB, "y"]].to_dask_array()
        assert_same_fit(lf.ols(table[:, :2], table[:, 2]), plain)


def test_rows_from_outside_a_shuffle_are_refused(reordered):
    X, once = reordered[AB], reordered.compute()
    for y in (once.y.to_numpy(), TALL.y, dd.from_pandas(TALL.y, 6), reordered.y.to_dask_array()):
        with pytest.raises(ValueError, match="rows of X and y cannot be paired"):
            lf.ols(X, y)
    with pytest.raises(ValueError, match="rows of X and weights cannot be paired"):
        lf.best_subsets(X, reordered.y, weights=TALL.w.to_numpy())
    with pytest.raises(ValueError, match="rows of X and y cannot be paired"):
        lf.ols(X.to_dask_array(), reordered.y.to_dask_array())


@pytest.mark.parametrize("name", ["merge", "set_index", "shuffle and renumber"])
def test_labels_that_repeat_or_only_count_prove_no_pairing(name):
    frame = REORDERINGS[name](dd.from_pandas(TALL, 6))
    with pytest.raises(ValueError, match="cannot be paired"):
        lf.ols(frame[AB], frame.compute().y)


def test_a_persisted_frame_pairs_with_rows_in_memory(reordered):
    frame = reordered.persist()
    assert_same_fit(lf.ols(frame[AB], frame.y.compute().to_numpy()), lf.ols(TALL[AB], TALL.y))


@pytest.mark.parametrize("key", [TALL.order, TALL.order.rank().astype(int) - 1])
def test_unique_labels_pair_rows_that_were_sorted_apart(key):
    table = TALL.assign(key=key)
    X = dd.from_pandas(table[[*AB, "key"]], 6).set_index("key")
    y = dd.from_pandas(table[["y", "key"]], 4).set_index("key").y
    for response in (y, table.set_index("key").y.sort_index()):
        assert_same_fit(lf.ols(X, response), lf.ols(TALL[AB], TALL.y))


def test_labels_in_another_order_are_refused():
    frame, mixed = dd.from_pandas(TALL, 4), TALL.sample(frac=1, random_state=0)
    for y in (mixed.y, dd.from_pandas(mixed.y, 4, sort=False), frame.y.partitions[[1, 0, 2, 3]]):
        with pytest.raises(ValueError, match="X and y have different row labels"):
            lf.ols(frame[AB], y)
    with pytest.raises(ValueError, match="y and weights have different row labels"):
        lf.ols(da.from_array(TALL[AB].to_numpy(), 300), TALL.y, weights=mixed.w)


@pytest.mark.parametrize("kind", ["parquet", "parquet without index", "csv"])
def test_files_pair_with_rows_in_memory(tmp_path, kind):
    frame = dd.from_pandas(TALL, 8)
    if kind == "csv":
        read = dd.read_csv(frame.to_csv(tmp_path / "*.csv", index=False))
    else:
        frame.to_parquet(tmp_path, write_index=kind == "parquet")
        read = dd.read_parquet(tmp_path)
    expected = lf.ols(TALL[AB], TALL.y, weights=TALL.w)
    for y, weights in [(read.y, TALL.w.to_numpy()), (TALL.y, read.w), (frame.y, TALL.w)]:
        assert_same_fit(lf.ols(read[AB], y, weights=weights), expected)


IN_MEMORY = {
    "ols": lambda f: lf.ols(TALL[AB], f.y).coef,
    "lstsq": lambda f: lf.lstsq(f[AB], f.y).coef,
    "rolling_ols": lambda f: lf.rolling_ols(f[AB], f.y, 50).coef,
    "ols_by": lambda f: lf.ols_by(TALL[AB], TALL.y, f.k).coef,
    "add": lambda f: lf.RunningQR(2).add(f[AB].values, f.y.values).solve().coef,
    "predict": lambda f: lf.ols(TALL[AB], TALL.y).predict(f[AB]),
    "cv_subsets": lambda f: lf.cv_subsets(f[AB], f.y).error,
    "lm of a dict": lambda f: lf.lm("y ~ a", {"y": f.y, "a": f.a}).coef.to_numpy(),
    "cor_test": lambda f: lf.cor_test(f.a, f.y).estimate,
    "paired t_test": lambda f: lf.t_test(f.a, f.y, paired=True).statistic,
    "estimator": lambda f: BestSubsetRegressor().fit(f[AB], f.y).coef_,
}


@pytest.mark.parametrize("call", IN_MEMORY.values(), ids=IN_MEMORY)
def test_other_functions_compute_what_has_a_fixed_order(call):
    frame = dd.from_pandas(TALL, 4)
    assert_close(call(frame), call(TALL))
    with pytest.raises(ValueError, match="comes from a Dask shuffle"):
        call(frame.shuffle("k"))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_shuffle_on_a_cluster_is_known_too(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=False, protocol="tcp://", **options
        ) as cluster,
        Client(cluster),
    ):
        for name in ("shuffle", "merge"):
            frame = REORDERINGS[name](dd.from_pandas(TALL, 6))
            assert_same_fit(lf.ols(frame[AB], frame.y, weights=np.ones(2000)), lf.ols(TALL[AB], TALL.y))
            with pytest.raises(ValueError, match="cannot be paired"):
                lf.ols(frame[AB], TALL.y.to_numpy())


@pytest.mark.parametrize("name", ["merge", "set_index", "shuffle and renumber"])
def test_frames_that_were_persisted_apart_need_labels(name):
    frame = REORDERINGS[name](dd.from_pandas(TALL, 6))
    X, y = frame[AB].persist(), frame.y.persist()
    for call in [
        lambda: lf.ols(X, y),
        lambda: lf.lstsq(X, y),
        lambda: lf.rolling_ols(X, y, 50),
        lambda: lf.RunningQR(2).add(X, y),
        lambda: lf.ols_by(X, X.a, y > 0),
        lambda: lf.lm("y ~ a", {"y": y, "a": X.a}),
        lambda: lf.cor_test(X.a, y),
    ]:
        with pytest.raises(ValueError, match="cannot be paired"):
            call()


@pytest.mark.parametrize("blocks", [1, 5])
def test_frames_that_were_persisted_apart_pair_by_their_labels(blocks):
    frame, expected = dd.from_pandas(TALL, blocks), lf.ols(TALL[AB], TALL.y)
    for source in (frame, frame.set_index("order")):
        X, y = source[AB].persist(), source.y.persist()
        assert_same_fit(lf.ols(X, y), expected)
        assert_close(lf.lstsq(X, y).coef, lf.lstsq(TALL[AB], TALL.y).coef)


def test_columns_of_one_persisted_frame_need_no_labels(reordered):
    frame = reordered.persist()
    assert_same_fit(lf.ols(frame[AB], frame.y), lf.ols(TALL[AB], TALL.y))
    assert_close(lf.lstsq(frame[AB], frame.y).coef, lf.lstsq(TALL[AB], TALL.y).coef)


def test_functions_that_compute_a_frame_check_its_labels():
    with pytest.raises(ValueError, match="X and y have different row labels"):
        lf.rolling_ols(dd.from_pandas(TALL, 4)[AB], TALL.y[::-1], 50)
