"""Random numbers, names and formulas are formatted as live R formats them, to the character."""

import math
import os
import random

import pytest

from leapfit._rformat import code, names, numbers
from leapfit.report import layout, tables
from report.live_r import literal, needs_r, run

pytestmark = needs_r
CASES = int(os.environ.get("LEAPFIT_FORMAT_CASES", 300))


def values(rng, count, specials=(None, math.nan, math.inf, -math.inf, 0.0)):
    centre, spread = rng.choice([0, 0, 0, 3, -3, 8, -8, 15, 99, -99]), rng.choice([0.3, 1, 3])

    def one():
        if rng.random() < 0.06:
            return rng.choice(specials)
        x = rng.choice([-1, 1, 1]) * 10 ** rng.gauss(centre, spread)
        if rng.random() < 0.1:
            return 10.0 ** round(math.log10(abs(x))) * (1 - 10 ** -rng.uniform(2, 9))
        return float(f"{x:.{rng.randint(0, 3)}e}") if rng.random() < 0.3 and abs(centre) < 9 else x

    return [one() for _ in range(count)]


def p_values(rng, count):
    reach = rng.choice([1, 4, 8, 30])
    specials = [None, 0.0, 1.0, 0.05, 0.1, 0.001, 1e-4]
    return [
        rng.choice(specials) if rng.random() < 0.1 else 10 ** -rng.uniform(0, reach) for _ in range(count)
    ]


def labels(rng, count, letters="abeiostAZ1_(): é体重\\\n"):
    longest = rng.choice([3, 12, 50])
    return [f"x{''.join(rng.choices(letters, k=rng.randint(0, longest)))}{i}" for i in range(count)]


def column(rng):
    x, digits = values(rng, rng.randint(1, 5)), rng.randint(1, 7)
    return f"writeLines(format({literal(x)}, digits = {digits}))", numbers.format_column(x, digits)


def rounding(rng):
    decimals = rng.randint(0, 5)
    x = [(rng.randint(-9999, 9999) + 0.5) / 10**decimals for _ in range(5)]
    rounded = [f"{value:.17g}" for value in numbers.round_all(x, decimals)]
    return f'writeLines(sprintf("%.17g", round({literal(x)}, {decimals})))', rounded


def general(rng):
    [x] = values(rng, 1, [math.nan, math.inf, 0.0])
    return f"writeLines(formatC({literal(x)}, digits = 4))", [numbers.format_general(x, 4)]


def probabilities(rng):
    p, digits = p_values(rng, rng.randint(1, 4)), rng.randint(1, 6)
    return f"writeLines(format.pval({literal(p)}, digits = {digits}))", numbers.format_p_values(p, digits)


def vector(rng):
    count = rng.randint(1, 14)
    x, tags = values(rng, count), labels(rng, count)
    lines = layout.named_vector(tags, numbers.format_column(numbers.zap_small(x, 5), 4))
    return f"print(setNames(zapsmall({literal(x)}, 5), {literal(tags)}), digits = 4)", lines


def frame(rows, columns):
    return f"`rownames<-`({literal(columns)}, {literal(rows)})"


def coefficients(rng):
    rows = labels(rng, rng.randint(1, 5))
    columns = {
        name: values(rng, len(rows), [None, math.nan, 0.0]) for name in ("Estimate", "Std. Error", "t value")
    }
    columns["Estimate"][0] = columns["Estimate"][0] if numbers.finite(columns["Estimate"]) else 1.0
    columns["Pr(>|t|)"] = p_values(rng, len(rows))
    return f"printCoefmat({frame(rows, columns)}, digits = 4)", tables.coefficient_table(rows, columns, 4)


def anova(rng):
    rows, digits = labels(rng, rng.randint(1, 5)), rng.choice([4, 5])
    columns = {"Df": [rng.choice([1, 2, 30, 100000, 999989, None]) for _ in rows]}
    columns |= {name: values(rng, len(rows)) for name in ("Sum Sq", "RSS", rng.choice(["F", "F value"]))}
    if rng.random() < 0.8:
        columns["Pr(>F)"] = p_values(rng, len(rows))
    table = f'structure({frame(rows, columns)}, class = c("anova", "data.frame"))'
    return f"print({table}, digits = {digits})", tables.anova_table(rows, columns, digits)


def data_frame(rng):
    rows = labels(rng, rng.randint(1, 3))
    columns = {name: values(rng, len(rows)) for name in labels(rng, rng.randint(1, 12))}
    return f"print({frame(rows, columns)}, digits = 3)", tables.number_table(rows, columns, 3)


def formula(rng):
    def expression(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(["x", "weight", "a_long_variable_name", "`a + b, (c`", "体重", "2"])
        a, b = expression(depth - 1), expression(depth - 1)
        forms = ["{} + {}"] * 4 + ["{} * {}", "{} - {}", "{}:{}", "{}/{}", "{} %in% {}", "({} + {})^2"]
        return rng.choice([*forms, "f({}, k = {}, 3)", "I({} > {} & z)"]).format(a, b)

    text = f"y ~ {expression(rng.randint(1, 5))}"
    return f"writeLines(deparse(quote({text})))", code.wrap_code(text)


def short_names(rng):
    tags = [" ".join(tag[:-1].split()) for tag in labels(rng, rng.randint(1, 8), "aabeiostAZ1_(): ")]
    short = names.syntactic(names.abbreviate(tags))
    return f"writeLines(make.names(abbreviate({literal(tags)}), unique = TRUE))", short


KINDS = [
    column,
    rounding,
    general,
    probabilities,
    vector,
    coefficients,
    anova,
    data_frame,
    formula,
    short_names,
]


@pytest.mark.parametrize("kind", KINDS)
def test_text_is_that_of_r(kind, tmp_path):
    rng = random.Random(kind.__name__)
    cases = [kind(rng) for _ in range(CASES)]
    printed = run([source for source, _ in cases], tmp_path)
    wrong = [
        f"{source}\n{text}" + "\n".join(lines)
        for (source, lines), text in zip(cases, printed, strict=True)
        if text != "\n".join(lines) + "\n"
    ]
    assert not wrong, f"{len(wrong)} differ\n" + "\n\n".join(sorted(wrong, key=len)[:4])
