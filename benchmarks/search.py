"""Exact subset search beside lmSubsets and leaps. Each time is that of the whole call, from the rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import leapfit as lf
import problems
from harness import Options, Row, Timing, as_columns, check_agreement, fastest, measure, measure_r

ALL_SIZES = "noise40 noise50 half40 half50 corr40 corr50 weak50 sparse60 innsbruck41"
CORRELATED = "blocks45 blocks50 latent50 latent55 diabetes50 diabetes55 spectra45"
BY_BIC = "noise60 corr80 weak50 sparse80 innsbruck41 diabetes64"
FEW_OF_MANY = {"noise100": 6, "noise300": 4, "sparse300": 4, "corr300": 4, "noise900": 3, "diabetes64": 8}
FRONTIER = "noise150 sparse140 half100 weak120 corr70 diabetes64"
LONG = "noise160 weak120 corr62 diabetes64"
QUICK = "corr24"

# lmSelect does not try the intercept alone, which may have the best BIC.
_OR_EMPTY = "if (BIC(lm(y ~ 1)) < BIC(refit(result))) deviance(lm(y ~ 1)) else deviance(result)"

# The package, the call on x and y, and the RSS of the models that it found.
_PEERS = {
    "lmSubsets": (
        "lmSubsets",
        "lmSubsets(x, y, nmax = {size} + 1)",
        "head(na.omit(result$submodel$RSS), {size})",
    ),
    "lmSelect": ("lmSubsets", "lmSelect(x, y, penalty = 'BIC')", _OR_EMPTY),
    "leaps": ("leaps", "regsubsets(x, y, nvmax = {size}, really.big = TRUE)", "result$ress[-1, 1]"),
}


@cache
def time_peer(peer: str, name: str, size: int | None, options: Options) -> Timing | None:
    X, y = problems.load(name, options.seed, options.data)
    package, call, value = (part.format(size=size or X.shape[1]) for part in _PEERS[peer])
    setup = "x <- as.matrix(d[-ncol(d)]); y <- d$y"
    return measure_r(package, as_columns(X, y), call, value, options.cap, setup)


def compare(name: str, peers: list[str], options: Options, **keywords: object) -> Iterator[Row]:
    data, size = problems.load(name, options.seed, options.data), keywords.get("max_size")
    work = f"{name}, up to {size}" if size else name
    if data is None:
        print(f"| {work} | | | | | skipped: give its folder as --data |")
        return
    ours = measure(partial(lf.best_subsets, *data, progress=False, **keywords))
    timings = {peer: time_peer(peer, name, size, options) for peer in peers}
    for timing in timings.values():
        check_agreement(work, ours.value.rss, timing, rtol=1e-9)
    yield Row(work, ours, *fastest(**timings), f"{ours.value.nodes:,} nodes")


def _names(names: str, options: Options) -> list[str]:
    return (QUICK if options.quick else names).split()


def all_sizes(options: Options) -> Iterator[Row]:
    """The best subset of every size"""
    for name in _names(ALL_SIZES, options):
        yield from compare(name, ["lmSubsets"], options)


def correlated(options: Options) -> Iterator[Row]:
    """The best subset of every size, on strongly correlated columns"""
    for name in _names(CORRELATED, options):
        yield from compare(name, ["lmSubsets"], options)


def by_bic(options: Options) -> Iterator[Row]:
    """The best subset by BIC"""
    for name in _names(BY_BIC, options):
        yield from compare(name, ["lmSelect"], options, criterion="bic")


def few_of_many(options: Options) -> Iterator[Row]:
    """A few columns out of many, against the faster of leaps and lmSubsets"""
    for name, size in ({QUICK: 4} if options.quick else FEW_OF_MANY).items():
        yield from compare(name, ["leaps", "lmSubsets"], options, max_size=size)


def frontier(options: Options) -> Iterator[Row]:
    """Every size proved, beyond the peers' reach, with lmSubsets on corr50 as a yardstick"""
    yardstick = QUICK if options.quick else "corr50"
    for name in _names(FRONTIER, options):
        ours = measure(partial(lf.best_subsets, *problems.load(name, options.seed, None), progress=False))
        assert ours.value.exact.all()
        theirs = time_peer("lmSubsets", yardstick, None, options)
        yield Row(name, ours, f"lmSubsets on {yardstick}", theirs, f"{ours.value.nodes:,} nodes")


def two_threads(options: Options) -> Iterator[Row]:
    """Search on two threads against one"""
    for name in _names(LONG, options):
        search = partial(lf.best_subsets, *problems.load(name, options.seed, None), progress=False)
        one, two = measure(partial(search, threads=1)), measure(partial(search, threads=2))
        assert (one.value.which == two.value.which).all()
        yield Row(name, two, "one thread", one)


SUITES = {
    suite.__name__: suite for suite in (all_sizes, correlated, by_bic, few_of_many, frontier, two_threads)
}
