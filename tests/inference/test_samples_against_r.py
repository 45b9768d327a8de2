"""The tests on samples print what live R prints, on random data of many sizes and scales."""

import re

import numpy as np
import pytest

import leapfit as lf
from report.live_r import literal, needs_r, run

pytestmark = needs_r


def sample(rng, n, scale=1.0, holes=True):
    x = (rng.normal(size=n) + rng.choice([0, 0.5, 30])) * scale
    if holes and n > 8 and rng.random() < 0.3:
        x[rng.integers(n)] = np.nan
    return x


def vector(x):
    return literal([None if np.isnan(value) else value for value in x])


def options(rng):
    side, level = str(rng.choice(["two.sided", "less", "greater"])), rng.choice([0.95, 0.9, 0.999])
    return {"alternative": side, "conf_level": level}, f'alternative = "{side}", conf.level = {level}'


def means(rng):
    scale, n = 10.0 ** rng.integers(-8, 9), rng.integers(2, 40)
    kind = rng.choice(["one", "paired", "pooled", "welch", "formula"])
    x, y = sample(rng, n, scale), sample(rng, n if kind == "paired" else rng.integers(2, 40), scale)
    mu = rng.choice([0, scale / 3])
    given, code = options(rng)
    code += f", mu = {literal(mu)}"
    if kind == "one":
        return f"t.test({vector(x)}, {code})", lf.t_test(x, mu=mu, **given)
    if kind == "formula":
        d = {"v": np.r_[x, y], "g": ["b"] * len(x) + ["a"] * len(y)}
        frame = f"data.frame(v = {vector(d['v'])}, g = {literal(d['g'])})"
        return f"t.test(v ~ g, {frame}, {code})", lf.t_test("v ~ g", d, mu=mu, **given)
    code += {"paired": ", paired = TRUE", "pooled": ", var.equal = TRUE", "welch": ""}[kind]
    result = lf.t_test(x, y, mu, kind == "paired", kind == "pooled", **given)
    return f"t.test({vector(x)}, {vector(y)}, {code})", result


def correlation(rng):
    n, method = (
        rng.choice([5, 7, 9, 10, 14, 30, 49, 50, 200]),
        str(rng.choice(["pearson", "spearman", "kendall"])),
    )
    x = sample(rng, n)
    y = sample(rng, n) + rng.uniform(-0.5, 0.5) * x
    if n > 9 and rng.random() < 0.3:
        x, y = np.round(x * 2), np.round(y * 2)
    given, code = options(rng)
    result = lf.cor_test(x, y, method=method, **given)
    return f'cor.test({vector(x)}, {vector(y)}, method = "{method}", {code})', result


def normality(rng):
    x = sample(rng, rng.choice([3, 4, 5, 6, 11, 12, 40, 400]), 10.0 ** rng.integers(-8, 9)) ** rng.choice(
        [1, 2]
    )
    return f"shapiro.test({vector(x)})", lf.shapiro_test(x)


def numeric_frame(rng, n, width):
    common = rng.normal(size=n)
    d = {f"column{i}": sample(rng, n) + rng.random() * common for i in range(width)}
    return d, "data.frame(" + ", ".join(f"{name} = {vector(x)}" for name, x in d.items()) + ")"


def matrix(rng):
    # With these sizes, less up to two holes, no rank correlation lies halfway between two printed values.
    d, frame = numeric_frame(rng, rng.choice([14, 23, 38]), rng.integers(2, 12))
    adjust = str(rng.choice(["holm", "hochberg", "bonferroni", "BH", "BY", "none"]))
    method = str(rng.choice(["pearson", "spearman"]))  # psych gives tau the test of a Pearson correlation
    code = f'd <- {frame}; psych::corr.test(d, adjust = "{adjust}", method = "{method}", ci = FALSE)'
    return code, lf.cor_matrix(d, adjust, method=method)


def groups(rng):
    d, frame = numeric_frame(rng, 60, rng.integers(1, 4))
    by = {"g": list("bca") * 20, "h": list("uv") * 30} if rng.random() < 0.5 else {"g": list("bca") * 20}
    grouping = ", ".join(f"{name} = {literal(labels)}" for name, labels in by.items())
    code = f"psych::describeBy({frame}, list({grouping}), IQR = TRUE)"
    return code, lf.describe_by(d | by, list(d), list(by))


def lines(text):
    echo = re.compile(r"data:|    c\(|Call:|    \w+ = | To see")
    return [line.rstrip() for line in text.split("\n") if line.strip() and not echo.match(line)]


@pytest.mark.parametrize(
    ("kind", "count"), [(means, 150), (correlation, 200), (normality, 60), (matrix, 30), (groups, 12)]
)
def test_text_is_that_of_r(kind, count, tmp_path):
    rng = np.random.default_rng(count)
    cases = [kind(rng) for _ in range(count)]
    for (code, result), text in zip(cases, run([code for code, _ in cases], tmp_path), strict=True):
        assert lines(str(result)) == lines(text), code
