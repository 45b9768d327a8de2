"""Averages over subsets, against fitting every model."""

import math
from itertools import product

import numpy as np
import pytest

from leapfit.arrays import inputs
from leapfit.arrays.average import AverageOptions, average
from leapfit.arrays.factor import RFactor
from leapfit.arrays.search import RULE_KEYWORDS
from leapfit.arrays.term_rules import TermRules
from search.enumerate_subsets import FAMILIES, problem


def prepared(X, y, weights=None, intercept=True, **keywords):
    rows = inputs.as_rows(X, y, weights)
    factor = RFactor.of(rows, intercept, inputs.as_tolerance(None, rows.x, intercept), 1)
    rules = {name: keywords.pop(name) for name in RULE_KEYWORDS if name in keywords}
    return factor, TermRules.of_columns(factor, **rules), AverageOptions(**keywords)


def averaged(X, y, **keywords):
    return average(*prepared(X, y, **keywords))


def every_model(X, y, weights=None, intercept=True, **keywords):
    """Weights, flags by term, coefficients and their variances, with a row for each candidate."""
    _, rules, options = prepared(X, y, weights, intercept, **keywords)
    n, w = len(y), np.ones(len(y)) if weights is None else weights
    x_mean, y_mean = intercept * (w @ X) / w.sum(), intercept * (w @ y) / w.sum()
    X, y = (X - x_mean) * np.sqrt(w)[:, None], (y - y_mean) * np.sqrt(w)
    forced, g = set(rules.forced_in), options.g or n

    def independent(terms):
        kept = []
        for j in np.flatnonzero(np.isin(rules.of_column, list(terms))):
            kept += [j] * int(np.linalg.matrix_rank(X[:, [*kept, j]], tol=1e-10) > len(kept))
        return kept

    allowed = {}
    for flags in product([False, True], repeat=rules.count):
        terms = frozenset(np.flatnonzero(flags).tolist())
        obeys = all(set(rules.needs.get(term, ())) <= terms for term in terms)
        fits = len(terms) <= rules.largest_size(options.max_size)
        if obeys and fits and forced <= terms and not terms & set(rules.forced_out):
            allowed[terms] = flags, independent(terms)

    rows, free = [], len(frozenset().union(*allowed) - forced)
    for terms, (flags, kept) in allowed.items():
        k, size = len(kept), len(terms) - len(forced)
        if any(terms - {t} in allowed and len(allowed[terms - {t}][1]) == k for t in terms):
            continue
        inverse = np.linalg.pinv(X[:, kept])
        slopes = inverse @ y
        rss = np.sum((y - X[:, kept] @ slopes) ** 2)
        if options.criterion == "g":
            shrink, df = g / (1 + g), n - intercept
            log = (df - k) / 2 * np.log1p(g) - df / 2 * np.log1p(g * rss / (y @ y))
            sigma2 = (y @ y + g * rss) / (1 + g) / (df - 2)
        else:
            K = k + intercept + 1
            extra = 2 * K * (K + 1) / (n - K - 1) if n > K + 1 else np.inf
            penalty = {"aic": 2 * K, "bic": np.log(n) * K, "aicc": 2 * K + extra}[options.criterion]
            shrink, log, sigma2 = 1, -(n * np.log(rss) + penalty) / 2, rss / (n - intercept - k)
        if options.prior == "beta-binomial":
            log -= math.log(math.comb(free, size))
        else:
            log += size * math.log(options.prior / (1 - options.prior))
        coef, variance = np.zeros((2, X.shape[1] + 1))
        coef[1:][kept], variance[1:][kept] = shrink * slopes, shrink * sigma2 * (inverse**2).sum(axis=1)
        coef[0] = y_mean - x_mean @ coef[1:]
        variance[0] = sigma2 * (1 / w.sum() + shrink * np.sum((x_mean[kept] @ inverse) ** 2))
        rows.append((log, flags, coef[1 - intercept :], variance[1 - intercept :]))
    logs, flags, coef, variance = map(np.array, zip(*rows, strict=True))
    shares = np.exp(logs - logs.max())
    return shares / shares.sum(), flags, coef, variance


def check(X, y, sampled=False, **keywords):
    shares, flags, coef, variance = every_model(X, y, **keywords)
    found = averaged(X, y, max_error=0, n_top=5, **keywords)
    mean = shares @ coef
    std_err = np.sqrt(shares @ (variance + (coef - mean) ** 2))
    assert (found.method, found.error, found.finished) == ("exact", 0, True)
    assert found.inclusion == pytest.approx(shares @ flags, abs=1e-7)
    assert np.all(np.abs(found.coef - mean) <= 1e-6 * std_err + 1e-11 * np.abs(mean))
    assert found.std_err == pytest.approx(std_err, rel=1e-6)
    sizes = np.bincount(flags.sum(axis=1), shares, minlength=flags.shape[1] + 1)
    assert found.size_weights == pytest.approx(sizes, abs=1e-7)
    assert found.top_weights == pytest.approx(np.sort(shares)[::-1][:5], abs=1e-7)
    assert shares[(flags == found.top_terms[0]).all(axis=1)] == pytest.approx([shares.max()])
    if sampled:
        drawn = averaged(X, y, method="sample", sweeps=12_000, **keywords)
        assert np.all(np.abs(drawn.inclusion - found.inclusion) <= 5 * drawn.inclusion_std_err + 1e-4)
        assert drawn.inclusion_std_err.max() < 0.03
        assert np.all(np.abs(drawn.coef - mean) <= 0.2 * std_err)
        assert drawn.top_weights[0] == pytest.approx(shares.max(), abs=0.03)


@pytest.mark.parametrize("seed", range(12))
def test_equals_fitting_every_model(seed):
    X, y = problem(FAMILIES[seed % 6], 1 + (seed * 5 + 6) % 8, seed)
    keywords = {
        "criterion": ["aic", "aicc", "bic", "g"][seed % 4],
        "prior": [0.5, 0.2, "beta-binomial"][seed % 3],
        "weights": np.random.default_rng(seed).lognormal(size=len(y)) if seed % 2 else None,
    }
    check(X, y, sampled=seed < 4, intercept=seed % 5 != 0, **keywords)


def test_more_columns_than_one_block():
    check(*problem("chain", 11, 3, n=40), criterion="g", g=7.5)


@pytest.mark.parametrize(
    "rules",
    [
        {"force_in": [1], "force_out": [4], "max_size": 4},
        {"column_groups": [0, 0, 1, 2, 2, 2, 3, 4], "requires": {3: [0, 1], 0: [4]}},
        {"requires": {7: [0, 1], 6: [7], 2: [3]}, "force_out": [3], "prior": "beta-binomial"},
        {"force_in": [0, 5], "requires": {6: [2]}},
    ],
)
@pytest.mark.parametrize("aliased", [False, True])
def test_rules_and_aliased_columns(rules, aliased):
    X, y = problem("chain", 8, 5, n=30)
    if aliased:
        X[:, 5], X[:, 2], X[:, 4] = X[:, 0], X[:, 0] - X[:, 1], 3
    check(X, y, sampled=True, criterion="aic", **rules)


def test_term_whose_columns_depend_on_the_model():
    """As in y ~ a + b + c + a:g without a hierarchy, where a:g has a slope for each level if a is out."""
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 30))
    slopes = a[:, None] * np.eye(3)[np.arange(30) % 3]
    X, y = np.column_stack([a, b, c, slopes[:, 1:], slopes]), noise + slopes @ [0.2, 0.5, 1]
    coded = {"codings": {3: [[3, 4], [5, 6, 7]]}, "switches": {3: [[0]]}}
    rules = TermRules(True, range(4), np.array([0, 1, 2, 3, 3, 3, 3, 3]), **coded)
    # Beside a:g, a adds nothing to the span.
    flags = np.array([f for f in product([0, 1], repeat=4) if not (f[0] and f[3])], bool)
    logs, coef = [], np.zeros((len(flags), 9))
    for row, model in zip(coef, flags, strict=True):
        used = np.r_[True, model[:3], False, False, [model[3]] * 3]
        row[used], rss = np.linalg.lstsq(np.column_stack([np.ones(30), X])[:, used], y)[:2]
        logs.append(-15 * np.log(rss[0]) - used.sum())
    shares = np.exp(logs) / np.exp(logs).sum()

    factor = prepared(X, y)[0]
    found = average(factor, rules, AverageOptions("aic"))
    assert found.inclusion == pytest.approx(shares @ flags)
    assert found.coef == pytest.approx(shares @ coef)
    drawn = average(factor, rules, AverageOptions("aic", method="sample", sweeps=10_000))
    assert np.all(np.abs(drawn.inclusion - found.inclusion) < 5 * drawn.inclusion_std_err)


@pytest.mark.parametrize("criterion", ["bic", "g"])
def test_more_columns_than_rows(criterion):
    X, y = np.split(np.random.default_rng(0).normal(size=(7, 10)), [9], axis=1)
    check(X, y[:, 0], sampled=True, criterion=criterion, max_size=3 if criterion == "bic" else None)


@pytest.mark.parametrize(("n", "effect", "gap"), [(30, 1e7, 1), (5000, 30, 1), (40, 1, 1e-6)])
def test_huge_effects_and_near_copies(n, effect, gap):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 6))
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    check(X + 100, effect * (X[:, 0] + X[:, 3]) + rng.normal(size=n))


def test_perfect_fits_differ_only_by_their_penalty():
    X = np.random.default_rng(0).normal(size=(25, 12))
    found = averaged(X, X[:, 0] - 2 * X[:, 1])
    assert found.inclusion == pytest.approx([1, 1] + [1 / 6] * 10)
    assert found.coef == pytest.approx([0, 1, -2] + [0] * 10, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_change_nothing(scale):
    X, y = problem("blocks", 12, 1)
    plain, scaled = averaged(X, y), averaged(X * scale, y / scale)
    assert scaled.inclusion == pytest.approx(plain.inclusion)
    assert scaled.std_err[0] * scale == pytest.approx(plain.std_err[0])


@pytest.mark.parametrize("seed", range(12))
def test_error_covers_what_is_left_out(seed):
    X, _ = problem(FAMILIES[seed % 6], 22, seed, n=150)
    y = X[:, ::3].sum(axis=1) / 3 + np.random.default_rng(seed).normal(size=150)
    keywords = {"criterion": ["g", "bic"][seed % 2], "prior": [0.5, "beta-binomial"][seed // 6], "n_top": 3}
    whole = averaged(X, y, max_error=0, method="exact", **keywords)
    part = averaged(X, y, max_error=0.5, method="exact", **keywords)
    left_out = 1 - whole.top_weights[0] / part.top_weights[0]
    assert part.models < whole.models == 2**22
    assert -1e-9 <= left_out <= part.error + 1e-9 <= 0.5
    assert np.abs(part.inclusion - whole.inclusion).max() <= part.error + 1e-9
    assert np.array_equal(part.top_terms, whole.top_terms)

    centred = X - X.mean(axis=0)
    reach = np.linalg.norm(np.linalg.pinv(centred), axis=1) * np.linalg.norm(y - y.mean())
    assert np.all(np.abs(part.coef - whole.coef)[1:] <= 2 * part.error * reach + 1e-9)


def test_error_holds_after_a_time_limit():
    X, y = problem("chain", 23, 2, n=60)
    whole = averaged(X, y, max_error=0)
    for limit in [0, 0.002, 0.01]:
        part = averaged(X, y, max_error=1e-9, method="exact", time_limit=limit)
        assert np.abs(part.inclusion - whole.inclusion).max() <= part.error + 1e-9
        assert part.size_weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("method", ["exact", "sample"])
@pytest.mark.parametrize("stop", [StopIteration, KeyboardInterrupt])
def test_stopping_returns_what_there_is(method, stop):
    def progress(_):
        raise stop

    found = averaged(*problem("blocks", 70, 0, n=90), method=method, sweeps=10**9, progress=progress)
    assert (found.finished, found.interrupted) == (False, stop is KeyboardInterrupt)
    assert np.isfinite(found.coef).all()


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_same_on_any_number_of_threads(method):
    X, y = problem("factors", 24, 1, n=80)
    one, many = (averaged(X, y, method=method, sweeps=3000, threads=threads) for threads in (1, 3))
    for name in ["inclusion", "coef", "std_err", "top_terms", "top_weights", "error", "models"]:
        np.testing.assert_array_equal(getattr(one, name), getattr(many, name))


def test_standard_errors_match_the_spread():
    X, y = problem("blocks", 10, 4, n=30)
    truth = averaged(X, y).inclusion
    runs = [averaged(X, y, method="sample", sweeps=2000, seed=seed) for seed in range(20)]
    scores = np.array([(run.inclusion - truth) / run.inclusion_std_err for run in runs])
    assert 0.75 < np.sqrt(np.mean(scores[:, (truth > 0.02) & (truth < 0.98)] ** 2)) < 1.3


def test_chains_that_disagree_warn():
    rng = np.random.default_rng(0)
    y, a, b = rng.normal(size=(3, 300))
    X = np.column_stack([30 * a, 30 * a + y, 30 * b, 30 * b + y]) + 0.01 * rng.normal(size=(300, 4))
    with pytest.warns(UserWarning, match="chains disagree"):
        averaged(X, y, method="sample", sweeps=3000, max_size=2)


def test_auto_samples_where_the_sum_would_not_end():
    X, y = np.split(np.random.default_rng(0).normal(size=(200, 61)), [60], axis=1)
    assert averaged(X, y[:, 0], criterion="aic", sweeps=3000).method == "sample"
    with pytest.raises(ValueError, match="would not end"):
        averaged(X[:50], y[:50, 0], criterion="g", method="exact")


@pytest.mark.parametrize(
    "bad",
    [
        {"criterion": "cp"},
        {"g": 3},
        {"prior": 1},
        {"prior": "flat"},
        {"max_error": 1},
        {"sweeps": 0},
        {"seed": -1},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        AverageOptions(**bad)
