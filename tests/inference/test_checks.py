"""Box-Cox, Durbin-Watson, Breusch-Pagan and the values of terms, against direct computation."""

import pickle
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import leapfit as lf


def frame(n=60, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "e"], index=np.arange(n) + 100)
    d = d.assign(g=rng.choice(list("abc"), n), w=rng.uniform(0.5, 3, n), t=np.arange(n))
    return d.assign(y=(6 + d.x + d.e / 2) ** 2)


D = frame()
GAPPED = D.assign(x=D.x.mask(D.t == 3), w=D.w.mask(D.t == 7, 0))
COUNTED = D[~D.t.isin([3, 7])]
FORMULA = "y ~ x + I(2 * x) + g"


@pytest.mark.parametrize("root", [1, 10, -3])
def test_boxcox_maximizes_the_likelihood_of_refits(root):
    d = GAPPED.assign(y=GAPPED.y ** (1 / root))
    found = lf.boxcox(lf.lm(FORMULA, d, weights="w"), conf_level=0.9)

    def loglik(power):
        refit = lf.lm(FORMULA, d.assign(y=d.y**power / power), weights="w")
        return refit.loglik + (power - 1) * np.log(d.y[COUNTED.index]).sum()

    peak = loglik(found.estimate)
    assert peak > max(loglik(found.estimate - 1e-4), loglik(found.estimate + 1e-4))
    assert_allclose([2 * (peak - loglik(limit)) for limit in found.conf_int], stats.chi2.ppf(0.9, 1), 1e-6)
    first, last = found.table.iloc[[0, -1]].to_numpy()
    assert first[0] <= found.conf_int[0] < found.conf_int[1] <= last[0]
    assert_allclose(last[1] - found.loglik, loglik(last[0]) - peak)


def test_boxcox_of_an_exact_power_and_its_text():
    assert lf.boxcox(lf.lm("exp(x) ~ x", D)).estimate == pytest.approx(0, abs=1e-7)
    assert lf.boxcox(lf.lm("w ~ I(w^0.73)", D)).conf_int == pytest.approx((0.73, 0.73), abs=1e-6)
    found = lf.boxcox(lf.lm("mpg ~ wt + hp", lf.datasets.load("mtcars")))
    assert "estimate of lambda: -0.115" in str(pickle.loads(pickle.dumps(found)))
    assert "95 percent confidence interval" in found.to_html()


def chance_below(statistic, matrix):
    """Imhof's integral in 40 digits, on the eigenvalues of the n x n form."""
    differences = np.diff(linalg.null_space(matrix.T), axis=0)
    form = (np.linalg.eigvalsh(differences.T @ differences) - statistic).tolist()
    with mpmath.workdps(40):
        area = mpmath.quad(
            lambda u: mpmath.fprod(1 / mpmath.sqrt(1 - 1j * a * u) for a in form).imag / u,
            [0, 1, 10, mpmath.inf],
        )
        return float(0.5 - area / mpmath.pi)


@pytest.mark.parametrize(
    ("formula", "n"),
    [("y ~ x", 4), ("y ~ 0 + x", 9), ("e ~ 0", 7), ("sin(t / 3) ~ x + z", 24), ("t %% 2 ~ x", 12)],
)
def test_the_exact_p_value_keeps_its_digits(formula, n):
    model = lf.lm(formula, D[:n])
    found, e = lf.dwtest(model), model.residuals.to_numpy()
    assert found.statistic == pytest.approx(np.sum(np.diff(e) ** 2) / (e @ e))
    expected = chance_below(found.statistic, np.c_[model.model_matrix(), np.zeros(n)])
    assert_allclose(found.p_value, expected, rtol=1e-6)
    assert_allclose(lf.dwtest(model, alternative="less").p_value, 1 - expected, rtol=1e-6)


def test_dwtest_is_linear_in_memory_and_its_two_laws_meet():
    lf.dwtest(lf.lm("e ~ x", D))  # loads SciPy's modules
    model = lf.lm("e ~ x + z", frame(5000))
    tracemalloc.start()
    exact, normal = (lf.dwtest(model, exact=exact).p_value for exact in (True, False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 500
    assert exact == pytest.approx(normal, abs=1e-4)


def test_dwtest_orders_the_weighted_rows_that_count():
    root = np.sqrt(COUNTED.w)
    whitened = lf.lm("y ~ 0 + root + x", COUNTED.assign(y=COUNTED.y * root, x=COUNTED.x * root, root=root))
    shuffled = GAPPED.sample(frac=1, random_state=0).assign(day=lambda d: pd.to_datetime(d.t, unit="D"))
    model = lf.lm("y ~ x + I(2 * x)", shuffled, weights="w")
    for order in ("t", "day", "t^3", GAPPED.t, shuffled.t.to_numpy(), shuffled.dropna().t.tolist()):
        assert_allclose(lf.dwtest(model, order).table, lf.dwtest(whitened).table)


def test_bptest_on_chosen_variables():
    model = lf.lm(FORMULA, GAPPED, weights="w")
    d = COUNTED.assign(squares=model.residuals**2 * model.weights, fitted=model.fitted)
    for variance, terms in [
        ("~ z * g", "z * g"),
        (["z", "t"], "z + t"),
        ("~ . + z - 1", "x + g + z"),
        (model.fitted, "fitted"),
    ]:
        expected, found = lf.lm(f"squares ~ {terms}", d), lf.bptest(model, variance=variance)
        assert_allclose([found.statistic, found.df], [len(d) * expected.r_squared, expected.df_model])
    loaded = pickle.loads(pickle.dumps(model))
    assert str(lf.bptest(loaded, variance="~ z", data=GAPPED)) == str(lf.bptest(model, variance="~ z"))


def test_terms_add_up_to_the_prediction():
    model = lf.lm("y ~ poly(z, 2) * g + x + I(2 * x) + offset(e)", GAPPED, weights="w")
    own, new = model.predict_terms(), frame(8, 1).assign(x=lambda d: d.x.mask(d.t == 2))
    assert list(own) == model.terms
    assert_allclose(own.loc[COUNTED.index].mean(), 0, atol=1e-10)
    assert_allclose(own["x"], model.coef["x"] * (GAPPED.x.dropna() - COUNTED.x.mean()))
    other = model.predict_terms(new)
    assert_allclose(other.sum(axis=1, skipna=False) + other.attrs["constant"] + new.e, model.predict(new))
    assert other.loc[102].isna().tolist() == [False, False, True, True, False]


def test_terms_that_rest_on_an_aliased_coefficient_are_nan():
    model = lf.lm("y ~ x + copy", D.assign(copy=D.x))
    with pytest.warns(UserWarning, match="do not determine"):
        found = model.predict_terms({"x": [1, 1], "copy": [1, 2]})
    assert found.isna().all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("check", "formula", "options", "message"),
    [
        (lf.boxcox, "e ~ x", {}, "positive response, but row 1"),
        (lf.boxcox, "y ~ x + offset(z)", {}, "offset"),
        (lf.boxcox, "as.numeric(factor(g)) ~ g", {}, "fits every power"),
        (lf.boxcox, "1 + (x > 0) ~ z", {"lambdas": [np.nan]}, "lambdas must be"),
        (lf.boxcox, "y ~ x", {"conf_level": 95}, "conf_level"),
        (lf.dwtest, "2 * x ~ x", {}, "fits perfectly"),
        (lf.dwtest, "y ~ x", {"order_by": "g"}, "order_by cannot be used"),
        (lf.dwtest, "y ~ x", {"order_by": GAPPED.x}, "order_by is missing in row 103"),
        (lf.dwtest, "y ~ x", {"order_by": [1, 2]}, "order_by .* length is 2"),
        (lf.dwtest, "y ~ x", {"alternative": "up"}, "alternative"),
        (lf.bptest, "y ~ x", {"variance": "~ 1"}, "variance has none"),
        (lf.bptest, "y ~ x", {"variance": "~ y + z"}, "cannot have the response"),
        (lf.bptest, "y ~ x", {"variance": "~ absent"}, "absent"),
    ],
)
def test_refusals(check, formula, options, message):
    with pytest.raises(ValueError, match=message):
        check(lf.lm(formula, D), **options)
