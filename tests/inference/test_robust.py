"""Robust errors against NumPy and against refitting, and what a robust model does with them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import leapfit as lf

FORMULA = "y ~ a + b + g"
OPTIONS = {
    "HC0": {"kind": "HC0"},
    "HC3": {},
    "CR0": {"kind": "CR0", "cluster": "firm"},
    "CR1": {"cluster": "firm"},
    "CR3": {"kind": "CR3", "cluster": "firm"},
    "two-way": {"cluster": ["firm", "year"]},
    "lags": {"lags": 3},
}
every_kind = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)


def panel(seed=0, n=120, firms=14):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(0, 30, n), "w": rng.uniform(0.2, 3, n)})
    d["firm"] = (firms * rng.random(n) ** 2).astype(int)
    d["year"], d["g"] = rng.integers(9, size=n), rng.choice(list("pqr"), n)
    d["y"] = d.a + rng.normal(size=firms)[d.firm] + rng.normal(size=n) * (1 + d.a.abs())
    return d


def by_matrices(m, d, kind="HC3", cluster=None, lags=None):
    """The textbook formulas, for a model with no aliased column and no row of weight zero."""
    d, roots = d.loc[m.row_labels], np.sqrt(1 if m.weights is None else m.weights.to_numpy())
    x, y = (m.model_matrix().to_numpy().T * roots).T, m.response.to_numpy() * roots
    (n, k), pseudo = x.shape, np.linalg.pinv(x)
    errors = y - x @ pseudo @ y
    changes = pseudo * errors
    if lags is not None:
        distance = np.abs(np.subtract.outer(range(n), range(n)))
        return changes @ (1 - distance / (lags + 1)).clip(0) @ changes.T * n / (n - k)
    if cluster is None:
        changes = changes / (1 - (x * pseudo.T).sum(axis=1)) ** (kind == "HC3")
        return changes @ changes.T

    def one_way(names):
        groups = list(d.groupby(names).indices.values())
        count = len(groups)
        if kind == "CR3":
            fits = [np.linalg.lstsq(np.delete(x, rows, 0), np.delete(y, rows))[0] for rows in groups]
            return (fits - pseudo @ y).T @ (fits - pseudo @ y) * (count - 1) / count
        sums = np.array([changes[:, rows].sum(axis=1) for rows in groups])
        return sums.T @ sums * (1 if kind == "CR0" else count / (count - 1) * (n - 1) / (n - k))

    if isinstance(cluster, str):
        return one_way(cluster)
    values, vectors = np.linalg.eigh(one_way(cluster[0]) + one_way(cluster[1]) - one_way(cluster))
    return vectors * values.clip(0) @ vectors.T


def wald(m, names):
    coef = m.coef[names]
    return coef @ np.linalg.solve(m.vcov().loc[names, names], coef) / len(names)


@every_kind
@pytest.mark.parametrize(
    ("formula", "weights", "n", "firms"),
    [
        (FORMULA, None, 120, 14),
        (FORMULA, "w", 90, 60),
        ("y ~ 0 + a + b", "w", 900, 3),
        ("y ~ 1", None, 30, 5),
    ],
)
def test_covariances_equal_the_formulas(options, formula, weights, n, firms):
    d = panel(n, n, firms)
    d.loc[[3, 17], "y"] = np.nan
    m = lf.lm(formula, d, weights=weights)
    expected = by_matrices(m, d, **options)
    assert_allclose(m.robust(**options).vcov(), expected, rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize("lags", [0, 5, 4500])
def test_newey_west_over_several_blocks(lags):
    m = lf.lm("y ~ a", panel(n=9000))
    changes = np.linalg.pinv(m.model_matrix())[1] * m.residuals.to_numpy()
    products = np.correlate(changes, changes, "full")
    bartlett = (1 - np.abs(np.arange(-8999, 9000)) / (lags + 1)).clip(0)
    assert_allclose(m.robust(lags=lags).std_err["a"] ** 2, products @ bartlett * 9000 / 8998)


@every_kind
def test_aliased_columns_and_rows_of_weight_zero_change_nothing(options):
    d = panel()
    d.loc[(d.firm == 4) | (d.index % 11 == 0), "w"] = 0
    plain = lf.lm(FORMULA, d[d.w > 0], weights="w").robust(**options)
    padded = lf.lm("y ~ a + I(2 * a) + b + g", d.assign(firm=d.firm.where(d.w > 0)), weights="w").robust(
        **options
    )
    assert_allclose(padded.p_values.dropna(), plain.p_values)
    assert_allclose(padded.f_p_value, plain.f_p_value)
    assert padded.summary().errors == plain.summary().errors


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "two-way"])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_and_origins_cost_no_digits(name, unit):
    d = panel()
    moved = d.assign(b=d.b + 1e11, y=d.y * unit, w=d.w * unit)
    near, far = (lf.lm(FORMULA, data, weights="w").robust(**OPTIONS[name]) for data in (d, moved))
    assert_allclose(far.t_values[1:], near.t_values[1:], rtol=1e-10)
    assert_allclose(far.f_statistic, near.f_statistic, rtol=1e-10)
    assert_allclose(far.predict(se_fit=True).se_fit / unit, near.predict(se_fit=True).se_fit, rtol=1e-10)


def test_a_corrected_two_way_matrix_keeps_the_digits_of_small_variances():
    d = panel(3, firms=4)
    models = [lf.lm(FORMULA, d.assign(a=d.a * unit)).robust(cluster=["firm", "year"]) for unit in (1e3, 1e12)]
    assert np.linalg.matrix_rank(models[0].vcov(), rtol=1e-13) < 5
    assert_allclose(models[1].t_values, models[0].t_values, rtol=1e-4)


@pytest.mark.parametrize("firms", [5, 30])
def test_the_jackknife_with_a_dummy_for_each_cluster(firms):
    d = panel(firms=firms)
    m = lf.lm("y ~ a + factor(firm)", d, weights="w")
    with pytest.warns(UserWarning, match=r"NaN for \(Intercept\), factor\(firm\)1"):
        robust = m.robust("CR3", cluster="firm")
    slopes = np.array([m.without(d.firm == firm).coef["a"] for firm in d.firm.unique()])
    variance = np.square(slopes - m.coef["a"]).sum() * (len(slopes) - 1) / len(slopes)
    assert robust.std_err.dropna().to_dict() == pytest.approx({"a": variance**0.5}, rel=1e-10)
    assert robust.predict(se_fit=True).se_fit.isna().all()
    assert lf.drop1(robust)["F value"].isna().tolist() == [False, True]


def test_the_jackknife_with_a_cluster_that_all_but_determines_a_slope():
    d = panel()
    d.loc[d.firm == 2, "a"] *= 1e6
    m = lf.lm(FORMULA, d)
    assert_allclose(m.robust("CR3", cluster="firm").vcov(), by_matrices(m, d, "CR3", "firm"), rtol=1e-7)


def test_errors_that_cancel_within_clusters_are_nan_and_not_tiny():
    with pytest.warns(UserWarning, match="NaN for"):
        m = lf.lm("y ~ g", panel()).robust(cluster="g")
    assert m.p_values.isna().all()


@every_kind
def test_everything_uses_the_covariance(options):
    d = panel(5, 400, 40)
    m = lf.lm(FORMULA, d, weights="w").robust(**options)
    df = min(d[name].nunique() for name in np.ravel(options["cluster"])) - 1 if "cluster" in options else 395
    std_err = np.sqrt(np.diag(by_matrices(m, d, **options)))
    for table in (m.summary().table, lf.coeftest(m).table, m.report().table):
        assert_allclose(table["Std. Error"], std_err)
    assert_allclose(m.p_values, 2 * stats.t.sf(np.abs(m.coef / std_err), df))
    assert_allclose(m.confint().iloc[:, 1], m.coef + stats.t.ppf(0.975, df) * std_err)
    x, found = m.model_matrix()[:5], m.predict(d[:5], interval="confidence")
    assert_allclose(found.upr - found.fit, stats.t.ppf(0.975, df) * np.sqrt(np.diag(x @ m.vcov() @ x.T)))

    overall = wald(m, ["a", "b", "gq", "gr"])
    assert_allclose([m.f_statistic, m.f_p_value], [overall, stats.f.sf(overall, 4, df)])
    assert_allclose([lf.variance_table(m)["F value"].iloc[0], m.report().anova["F"].iloc[0]], overall)
    of_g = stats.f.sf(wald(m, ["gq", "gr"]), 2, df)
    tables = [
        lf.drop1(m),
        lf.anova(m.update(". ~ . - g"), m),
        *(lf.anova(m, type=kind) for kind in (1, 2, 3)),
    ]
    assert_allclose([table["Pr(>F)"].iloc[-1] for table in tables], of_g)
    assert_allclose(lf.linear_hypothesis(m, ["gq", "gr"]).p_value, of_g)
    for result in (m.summary(), lf.coeftest(m), m.report(), lf.variance_table(m), *tables):
        assert all(
            m.summary().errors in text for text in (str(result), result.to_html(), result._repr_html_())
        )


@pytest.mark.parametrize(
    "formula", ["y ~ a * g + b", "y ~ a + b + I(a + b) + g * factor(year)", "y ~ 0 + g + a"]
)
def test_wald_tests_with_the_classical_matrix_are_the_f_tests(formula):
    m = lf.lm(formula, panel(n=60), weights="w")
    given = m.robust(vcov=m.vcov())
    for table in (lf.anova, lambda model: lf.anova(model, type=2), lf.drop1):
        assert_allclose(table(given)["Pr(>F)"].dropna(), table(m)["Pr(>F)"].dropna())
    assert_allclose(given.f_p_value, m.f_p_value)


def test_marginal_means_use_the_covariance():
    m = lf.lm(FORMULA, panel()).robust(cluster="firm")
    pairs = lf.emmeans(m, "g").pairs("none").table
    assert_allclose(pairs["p.value"][:2], m.p_values[["gq", "gr"]])


def test_more_restrictions_than_clusters_have_no_test():
    m = lf.lm(FORMULA, panel(firms=3)).robust(cluster="firm")
    assert np.isnan(m.f_statistic)
    assert "too few clusters" in str(m.summary())
    with pytest.raises(ValueError, match="singular"):
        lf.linear_hypothesis(m, ["a", "b", "gq"])


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("aov", lf.aov),
        ("add1", lambda m: lf.add1(m, "~ . + w")),
        ("step", lf.step),
        ("step_p", lf.step_p),
        ("regsubsets", lf.regsubsets),
        ("outlier_test", lf.outlier_test),
        ("boxcox", lf.boxcox),
        ("prediction interval", lambda m: m.predict(interval="prediction")),
        ("anova", lambda m: lf.anova(m, m.robust("classical").update(". ~ . + w"))),
        ("anova", lambda m: lf.anova(m, m.update(". ~ . - b + poly(b, 2)"))),
        ("anova", lambda m: lf.anova(m, m.update(". ~ . - b + offset(b)"))),
        ("vcov=", lambda m: m.robust(vcov=m.vcov()).update(". ~ a")),
    ],
)
def test_what_would_be_classical_is_refused(name, call):
    with pytest.raises(ValueError, match=name) as error:
        call(lf.lm(FORMULA, panel()).robust())
    assert "robust" in str(error.value)


def test_clusters_in_any_form():
    d = panel().set_axis(np.arange(120)[::-1] * 3)
    d.loc[[0, 30], "a"] = np.nan
    m, firm = lf.lm(FORMULA, d, subset="b > 2"), d.firm
    dates = pd.Timestamp("2020") + pd.to_timedelta(firm, "D")
    forms = [firm.to_numpy(), firm.tolist(), firm.sort_values(), firm.astype(str).tolist(), dates, firm / 7]
    forms += [pd.Categorical(firm, range(99)), firm.astype("Int8"), d[["firm"]], ["firm"], ("firm", firm)]
    forms += [firm[m.row_labels], firm[m.row_labels].to_numpy()]
    expected = by_matrices(m, d, cluster="firm", kind="CR1")
    for form in forms:
        assert_allclose(m.robust(cluster=form).vcov(), expected)
    indexed = lf.lm(FORMULA, d.set_index(["firm", "year"]), subset="b > 2")
    assert_allclose(indexed.robust(cluster="firm").vcov(), expected)


def test_a_matrix_in_any_form():
    m = lf.lm("y ~ a + I(2 * a) + b", panel())
    matrix = m.vcov("HC1")
    kept = matrix.dropna(how="all").dropna(axis=1)
    for form in (matrix, matrix.to_numpy(), kept.iloc[::-1, [1, 0, 2]], kept.to_numpy().tolist()):
        assert_allclose(m.robust(vcov=form).vcov(), matrix)
    normal = m.robust(vcov=matrix, df=np.inf)
    assert_allclose(normal.p_values, 2 * stats.norm.sf(normal.t_values.abs()))
    assert_allclose(
        normal.confint().iloc[0, 1], m.coef.iloc[0] + stats.norm.ppf(0.975) * normal.std_err.iloc[0]
    )
    assert_allclose(normal.f_p_value, stats.chi2.sf(2 * normal.f_statistic, 2))
    assert "Inf DF" in str(normal.summary())
    assert "Inf" in str(lf.linear_hypothesis(normal, "b"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "frim"}, "no column 'frim'; did you mean firm"),
        ({"cluster": "firm + year"}, "not the formula"),
        ({"cluster": "gaps"}, "'gaps' is missing in 1 of the fitted rows, the first being 7"),
        ({"cluster": pd.array([None, *range(119)], "Int64")}, "cluster is missing in 1 of"),
        ({"cluster": "one"}, "'one' has a single cluster"),
        ({"cluster": "huge"}, "'huge' has integers beyond"),
        ({"cluster": [1, 2, 3]}, "cluster cannot be used: its length is 3"),
        ({"cluster": ["firm", "year", "g"]}, "one or two"),
        ({"cluster": []}, "one or two"),
        ({"cluster": 3}, "cluster must be"),
        ({"cluster": "firm", "lags": 1}, "not cluster and lags"),
        ({"cluster": "firm", "kind": "HC3"}, "CR3"),
        ({"cluster": ["firm", "year"], "kind": "CR3"}, "has two"),
        ({"kind": "CR3"}, "without cluster"),
        ({"kind": "HC1", "lags": 1}, "kind cannot"),
        ({"lags": 120}, "lags must be less"),
        ({"lags": 1.5}, "lags must be a whole"),
        ({"df": 0}, "df must"),
        ({"vcov": np.eye(3)}, "vcov must have a row"),
        ({"vcov": "HC1"}, "vcov"),
        ({"vcov": [[1, 0], [0.5, 1]]}, "symmetric"),
        ({"vcov": [[1, 2], [2, 1]]}, "semi-definite"),
        ({"vcov": [[1, 0], [0, np.nan]]}, "row for a"),
        ({"vcov": pd.DataFrame(np.eye(2), ["a", "z"], ["a", "z"])}, "differs in"),
    ],
)
def test_bad_arguments_are_named(options, message):
    d = panel()
    m = lf.lm("y ~ a", d.assign(gaps=d.firm.mask(d.index == 7), one="x", huge=d.firm + 2**60))
    with pytest.raises((ValueError, TypeError), match=message):
        m.robust(**options)


@every_kind
def test_later_fits_and_pickles_keep_the_errors(options):
    d = panel()
    d.loc[5, "b"] = np.nan
    plain = lf.lm(FORMULA, d)
    before, m = plain.p_values, plain.robust(**options)
    loaded = pickle.loads(pickle.dumps(m))
    assert str(loaded.summary()) == str(pickle.loads(pickle.dumps(m.summary()))) == str(m.summary())
    for change in (
        lambda model: model.update(". ~ . - b"),
        lambda model: model.update(data=panel(1, 80)),
        lambda model: model.without([0, 1]),
    ):
        assert_allclose(change(loaded).confint(), change(plain).robust(**options).confint())
    assert plain.p_values.equals(before)
    assert loaded.robust("classical").p_values.equals(before)


def test_an_array_of_clusters_is_not_applied_to_other_data():
    d = panel()
    with pytest.raises(ValueError, match="rows of the old data"):
        lf.lm(FORMULA, d).robust(cluster=d.firm.to_numpy()).update(data=d[::-1])


@every_kind
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("formula", "n"), [("y ~ 0", 9), ("y ~ a + b + w", 4), ("I(0 * y) ~ a", 9)])
def test_degenerate_fits_print(options, formula, n):
    m = lf.lm(formula, panel(n=n)).robust(**options)
    assert not (m.std_err > 0).any()
    assert "Standard errors" in str(m.summary()) + str(lf.anova(m)) + str(lf.model_table(m))


@every_kind
def test_threads_do_not_change_the_bits(options):
    d = panel(n=40_000, firms=300)
    one, two = (lf.lm(FORMULA, d, threads=threads).robust(**options).vcov() for threads in (1, 2))
    assert one.equals(two)
