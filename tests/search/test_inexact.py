"""Heuristics, gaps, and searches that are stopped."""

import signal

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf
from search.enumerate_subsets import FAMILIES, best_by_size, every_rss, masks_of, problem, sizes_of

problems = st.builds(problem, st.sampled_from(FAMILIES), st.integers(2, 13), st.integers(0, 2**31))


def endless():
    return problem("spectra", 90, 1, n=200)


@settings(max_examples=100)
@given(problems, st.sampled_from([1, 2]), st.booleans())
@example(problem("spectra", 12, 0), 1, False)
def test_greedy_methods_follow_their_rules(data, width, chained):
    X, y = data
    labels = np.arange(X.shape[1]) // width
    groups = [int(masks_of((labels == g)[None])[0]) for g in np.unique(labels)]
    requires = {g: [g - 1] for g in range(2, len(groups), 2)} if chained else {}
    rss = every_rss(X, y)

    def best(masks):
        allowed = [
            m for m in masks if all(m & groups[need] or not m & groups[g] for g, (need,) in requires.items())
        ]
        return min(allowed, key=rss.__getitem__, default=None)

    forward, backward = [0], [sum(groups)]
    for _ in groups:
        forward.append(best(forward[-1] | g for g in groups if not forward[-1] & g))
        backward.append(best(backward[-1] & ~g for g in groups if backward[-1] & g))
    options = {"column_groups": labels, "requires": requires}
    assert masks_of(lf.best_subsets(X, y, method="forward", **options).which).tolist() == forward[1:]
    assert masks_of(lf.best_subsets(X, y, method="backward", **options).which).tolist() == backward[-2::-1]

    slack = 1 + 1e-9 * rss[0] / rss[-1]
    for mask, start in zip(
        masks_of(lf.best_subsets(X, y, method="swap", **options).which), forward[1:], strict=True
    ):
        swapped = best(mask & ~a | b for a in groups if mask & a for b in groups if not mask & b)
        assert rss[mask] <= slack * min(rss[start], np.inf if swapped is None else rss[swapped])


@settings(max_examples=200)
@given(
    problems,
    st.sampled_from([1, 3]),
    st.sampled_from(
        [{"method": m} for m in ("forward", "backward", "swap")]
        + [{"gap": 0.01}, {"gap": 0.5}, {"time_limit": 0}]
    ),
)
def test_lower_bounds_hold(data, nbest, options):
    X, y = data
    found, rss = lf.best_subsets(X, y, nbest=nbest, **options), every_rss(X, y)
    assert set(found.size) == set(range(1, X.shape[1] + 1))
    assert_allclose(found.rss, rss[masks_of(found.which)], rtol=1e-7)
    best = best_by_size(rss, sizes_of(rss), nbest)
    for size in range(1, X.shape[1] + 1):
        rows = found.size == size
        truth = rss[best[sizes_of(rss)[best] == size]][: rows.sum()]
        assert (found.lower_bound[rows] <= truth * (1 + 1e-7)).all()
        assert (found.rss[rows] <= truth * (1 + 1e-7))[found.exact[rows]].all()
        assert (found.rss[rows] <= truth * (1 + 1e-7 + options.get("gap", np.inf))).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("threads", [1, 2])
def test_lower_bounds_hold_wherever_the_search_stops(family, threads):
    X, y = problem(family, 30 if family == "spectra" else 40, 3, n=120)
    truth = lf.best_subsets(X, y, nbest=2)
    first = np.unique(truth.size, return_index=True)[1]
    for seconds in np.geomspace(3e-4, 3e-2, 8):
        found = lf.best_subsets(X, y, nbest=2, time_limit=seconds, threads=threads)
        sizes, rows, counts = np.unique(found.size, return_index=True, return_counts=True)
        assert len(sizes) == X.shape[1]
        places = np.repeat(first - rows, counts) + np.arange(len(found))
        assert (found.lower_bound <= truth.rss[places] * (1 + 1e-9)).all()
        assert_array_equal(found.which[found.exact], truth.which[places][found.exact])


def test_gap_saves_nodes_and_does_not_depend_on_threads():
    X, y = problem("blocks", 44, 4, n=120)
    found = lf.best_subsets(X, y, gap=0.05, threads=1)
    assert found.nodes < lf.best_subsets(X, y, threads=1).nodes / 2
    assert_array_equal(lf.best_subsets(X, y, gap=0.05, threads=3).which, found.which)
    assert found.gap.max() <= 0.05 + 1e-9


def test_stopped_search_says_so():
    found = lf.best_subsets(*endless(), time_limit=0.05)
    assert found.size.tolist() == list(range(1, 91))
    assert "NOT PROVED" in str(found)
    assert f"{100 * found.gap.max():.3g}%" in str(found)
    assert "PROVED" not in str(lf.best_subsets(*endless(), max_size=2))


def test_progress_callback_sees_the_search_and_can_end_it():
    seen = []

    def watch(now):
        seen.append(now)
        if now.nodes > 0 and len(seen) >= 3:
            raise StopIteration

    assert not lf.best_subsets(*endless(), progress=watch).exact.all()
    assert seen[0].seconds < seen[-1].seconds
    assert seen[-1].sizes_proved < seen[-1].sizes == 90


def test_error_in_the_callback_is_raised():
    with pytest.raises(ZeroDivisionError):
        lf.best_subsets(*endless(), progress=lambda now: 1 / 0)


def test_bar_shows_only_when_asked_for_or_watched(capsys):
    lf.best_subsets(*endless(), time_limit=0.3)
    assert capsys.readouterr().err == ""
    lf.best_subsets(*endless(), time_limit=0.5, progress=True)
    assert "Sizes proved" in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_keeps_what_was_found(threads):
    X, y = endless()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.4)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            lf.best_subsets(X, y, threads=threads)
    finally:
        signal.signal(signal.SIGALRM, before)
    found = caught.value.result
    assert not found.exact.all()
    assert_allclose(found.rss, ((y[:, None] - found.predict(X)) ** 2).sum(axis=0), rtol=1e-6)


def test_lower_bounds_are_the_roots_whichever_thread_starts_first():
    """The columns that are forced out make each thread slow to set up, so that they all start together."""
    X, y = problem("chain", 40, 3, n=120)
    X = np.hstack([X, np.random.default_rng(0).standard_normal((120, 3000))])
    options = {"force_out": np.arange(40, 3040), "gap": 0.3}
    alone = lf.best_subsets(X, y, threads=1, **options)
    for _ in range(20):
        assert_array_equal(lf.best_subsets(X, y, threads=8, **options).lower_bound, alone.lower_bound)


@pytest.mark.parametrize("options", [{}, {"requires": {1: [0]}}, {"max_size": 70}])
def test_no_time_at_all_gives_every_size_despite_dummy_traps(options):
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(4)[rng.integers(4, size=400)] for _ in range(30)])
    y = X @ rng.standard_normal(120) + rng.standard_normal(400)
    found = lf.best_subsets(X, y, time_limit=0, **options)
    assert found.size.tolist() == list(range(1, options.get("max_size", 90) + 1))
