"""Marginal means and Tukey's differences beside live R, on random unbalanced data."""

import re

import numpy as np
import pandas as pd
import pytest

import leapfit as lf
from report.live_r import literal, needs_r, run

pytestmark = needs_r

SETUP = """
suppressMessages(library(emmeans))
emm_options(msg.interaction = FALSE, msg.nesting = FALSE)
show <- function(x, numbers) {
  print(x)
  cat("NUMBERS", sprintf("%.15g", as.matrix(numbers)), "END")
}
both <- function(x) { s <- as.data.frame(x); show(x, s[tail(seq_along(s), 5)]) }
"""
# The formula, then specs, by and at. `twin` is aliased, and `gap` leaves cells of a:gap empty.
MEANS = [
    ("y ~ a * b + x", ["a"], [], {}),
    ("y ~ a * b + x + twin", ["a"], ["b"], {}),
    ("y ~ a * gap + x", ["a"], [], {}),
    ("y ~ a * gap + b", ["a"], ["gap"], {}),
    ("y ~ a * x + b + flag + dummy", ["a"], ["x"], {"x": [-1, 0.5]}),
    ("y ~ 0 + b + a + poly(x, 2) + log(z)", ["a", "b"], [], {"z": [1, 2]}),
    ("log(z) ~ factor(k) * b + x:b", ["k"], [], {"b": ["p", "q-r"]}),
    ("y ~ a + factor(k) + offset(log(z))", ["a"], [], {}),
    ("y ~ a / gap + x", ["a"], [], {}),
    ("y ~ a + unit + b", ["a"], [], {}),
]
COMPARISONS = [
    ("e", lambda e, own: e),
    ("pairs(e)", lambda e, own: e.pairs()),
    ("confint(pairs(e, reverse = TRUE), level = 0.9)", lambda e, own: e.pairs(reverse=True).confint(0.9)),
    ("pairs(e, adjust = 'holm')", lambda e, own: e.pairs("holm")),
    ("confint(pairs(e, adjust = 'bonferroni'))", lambda e, own: e.pairs("bonferroni").confint()),
    ("contrast(e, 'trt.vs.ctrl', adjust = 'sidak')", lambda e, own: e.contrast("trt.vs.ctrl", "sidak")),
    ("contrast(e)", lambda e, own: e.contrast()),
    ("contrast(e, own, adjust = 'bonferroni')", lambda e, own: e.contrast(own, "bonferroni")),
]


def random_data(seed, n=90):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(
        {
            "a": rng.choice(["ctl", "hi", "low dose", "mid"], n, p=[0.3, 0.2, 0.25, 0.25]),
            "b": rng.choice(["p", "q-r", "s"], n, p=[0.4, 0.3, 0.3]),
            "gap": rng.choice(["u", "v", "w"], n),
            "k": rng.choice([2.0, 5, 10], n),
            "dummy": rng.choice([0.0, 1], n),
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 5, n),
            "w": rng.uniform(0.2, 3, n),
        }
    )
    d.loc[(d.a == "hi") & (d.gap == "w"), "gap"] = "u"
    d["unit"] = d.a + d.gap
    d["twin"] = 3 * d.x + 1
    d["y"] = (d.x + (d.a == "hi") + rng.normal(size=n) + rng.choice([0, 30, 2000])) * 10.0 ** rng.integers(
        -2, 3
    )
    d.loc[rng.choice(n, 4), "y"] = np.nan
    return d.assign(flag=rng.random(n) < 0.4)


def data_code(d):
    columns = {name: [None if v != v else v for v in column.tolist()] for name, column in d.items()}
    return f"d <- {literal(columns)}; d$flag <- d$flag > 0\n"


def list_code(values):
    return "list(" + ", ".join(f"{literal(name)} = {literal(v)}" for name, v in values.items()) + ")"


def parts(output):
    """Each printed text with its numbers."""
    for text, numbers in re.findall(r"(?s)(.*?)NUMBERS(.*?)END", output):
        yield text, np.array(numbers.replace("NA", "nan").split(), float)


def test_means_and_comparisons(tmp_path):
    cases, results = [], []
    for seed, (formula, specs, by, at) in enumerate(MEANS):
        d, weights = random_data(seed), "w" if seed % 3 else None
        means = lf.emmeans(lf.lm(formula, d, weights=weights), specs, by=by, at=at)
        count = len(means.table[specs].drop_duplicates())
        own = {"first": [1, -1] + [0] * (count - 2), "rest": [1] + [-1 / (count - 1)] * (count - 1)}
        results.append([compare(means, own) for _, compare in COMPARISONS])
        cases.append(
            f"{data_code(d)}m <- lm({formula}, d, weights = {weights or 'NULL'}); own <- {list_code(own)}\n"
            f"e <- emmeans(m, {literal(specs)}, by = {literal(by)}, at = {list_code(at)})\n"
            + "\n".join(f"both({code})" for code, _ in COMPARISONS)
        )
    for ours, output in zip(results, run(cases, tmp_path, SETUP), strict=True):
        for result, (text, numbers) in zip(ours, parts(output), strict=True):
            found = result.table.iloc[:, -5:].to_numpy().T.ravel()
            is_tukey = getattr(result, "adjust", "") == "tukey"  # R's quantile has four digits
            slack = 1e-4 * np.nanmax(result.std_err) if is_tukey and result.level else 1e-7 * is_tukey
            np.testing.assert_allclose(found, numbers, rtol=1e-7, atol=slack, err_msg=text)
            assert str(result).strip() == text.strip().replace("z.ratio", "t.ratio")  # R's, if all are NA


@pytest.mark.parametrize(
    ("formula", "which", "balanced"),
    [("y ~ a", ["a"], False), ("y ~ a * gap", ["a:gap"], False), ("y ~ a * b + factor(k)", None, True)],
)
def test_tukey_hsd_where_r_is_valid(tmp_path, formula, which, balanced):
    d = random_data(1, 72)
    if balanced:
        cells = pd.MultiIndex.from_product([list("ABCD"), list("pqs"), [2, 5, 10], range(2)], names=[*"abkr"])
        d = d.assign(**cells.to_frame(index=False), y=d.x)
    ours = lf.tukey_hsd(lf.lm(formula, d), which, conf_level=0.9)
    call = f"TukeyHSD(aov({formula}, data), {literal(which) if which else ''}, conf.level = 0.9)"
    [output] = run([f"{data_code(d)}data <- d; h <- {call}; show(h, do.call(rbind, h))"], tmp_path, SETUP)
    [(text, numbers)] = parts(output)
    np.testing.assert_allclose(ours.table.to_numpy().T.ravel(), numbers, atol=1e-4 * d.y.std())

    def layout(text):  # R's limits are wrong in their last printed digits
        return re.sub(r"(\.\d\d)\d+", lambda digits: digits[1].ljust(len(digits[0]), "#"), text.strip())

    assert layout(str(ours)) == layout(text)


def test_means_with_clustered_errors(tmp_path):
    d, formula = random_data(4).dropna().assign(site=lambda d: np.arange(len(d)) % 15), "y ~ a * b + ns(x, 2)"
    means = lf.emmeans(lf.lm(formula, d, weights="w").robust(cluster="site"), "a", by="b")
    code = (
        f"{data_code(d)}library(splines); m <- lm({formula}, d, weights = w)\n"
        "e <- emmeans(m, 'a', by = 'b', vcov. = sandwich::vcovCL(m, ~site), df = 14); both(e); both(pairs(e))"
    )
    [output] = run([code], tmp_path, SETUP)
    for result, (_, numbers) in zip([means, means.pairs()], parts(output), strict=True):
        np.testing.assert_allclose(result.table.iloc[:, -5:].to_numpy().T.ravel(), numbers, 1e-7, 1e-7)


def test_contrast_matrices(tmp_path):
    d, matrix = random_data(3), np.random.default_rng(0).normal(size=(4, 3))
    formula, cases, models = "y ~ a * x + twin + a:gap", [], []
    for width in (1, 3):
        models.append(lf.lm(formula, d, weights="w", contrasts={"a": matrix[:, :width]}))
        contrasts = f"list(a = matrix({literal(matrix[:, :width].T.ravel().tolist())}, 4))"
        fit = f"m <- lm({formula}, d, weights = w, contrasts = {contrasts})"
        cases.append(f"{data_code(d)}{fit}; show(noquote(paste(names(coef(m)), collapse = ',')), coef(m))")
    for model, output in zip(models, run(cases, tmp_path, SETUP), strict=True):
        [(text, numbers)] = parts(output)
        assert text.strip() == "[1] " + ",".join(model.coef.index)
        np.testing.assert_allclose(model.coef, numbers, rtol=1e-7)
