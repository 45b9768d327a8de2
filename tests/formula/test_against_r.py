"""Everyday calls and arithmetic on times, with the names and coefficients of R 4.5.

Where R mixes days with seconds or ignores a zone, it was given the same quantity in one unit.
"""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leapfit as lf

# The term, the end of each coefficient's name, and the coefficients.
CASES = [
    (
        "cut(x, quantile(x), include.lowest = TRUE)",
        ["(3.2,5.05]", "(5.05,6.9]", "(6.9,9.3]"],
        [7.3, 1.3, 3.875, 6.25],
    ),
    (
        "cut(x, quantile(x, 0:3/3, type = 6), include.lowest = TRUE)",
        ["(3.63,6.4]", "(6.4,9.3]"],
        [7.58, 1.953333333, 5.9],
    ),
    ("I(x > quantile(x, 0.3))", ["TRUE"], [7.58, 3.747272727]),
    ("cut(x, seq(0, 10, by = 2.5))", ["(2.5,5]", "(5,7.5]", "(7.5,10]"], [7.7, 0.4, 3.7, 6.266666667]),
    ("cut(x, seq(0, 10, length.out = 3), ordered_result = TRUE)", [".L"], [10.15625, 3.120108672]),
    ("cut(x, seq(to = 12, by = 4, length = 4))", ["(4,8]", "(8,12]"], [7.65, 3.45, 6.25]),
    ("I(k %in% seq(5, 1, -2))", ["TRUE"], [10.55714286, -0.7126984127]),
    ("I(k %in% seq(2))", ["TRUE"], [10.13, 0.07]),
    ("cut(x, c(0, 3, Inf))", ["(3,Inf]"], [7.3, 3.808333333]),
    ("cut(x, c(-Inf, 3, Inf), right = FALSE)", ["[3, Inf)"], [7.3, 3.808333333]),
    ("cut(x, c(0, 3.14159, 10), dig.lab = 5)", ["(3.1416,10]"], [7.3, 3.808333333]),
    (
        "interaction(g, h, drop = TRUE)",
        ["b.u", "c.u", "a.v", "b.v", "c.v"],
        [7.95, 3.2, -1.15, -0.7, 4.8, 1.65],
    ),
    (
        "interaction(g, h, sep = '_', lex.order = TRUE)",
        ["a_v", "b_u", "b_v", "c_u", "c_v"],
        [7.95, -0.7, 3.2, 4.8, -1.15, 1.65],
    ),
    ("as.numeric(interaction(k, h, drop = TRUE))", [""], [8.871689498, 0.199543379]),
    ("C(factor(g), base = 2)", ["a", "c"], [11.95, -4.35, -3.05]),
    ("0 + C(factor(g), treatment, base = 3)", ["a", "b", "c"], [7.6, 11.95, 8.9]),
    ("addNA(g)", ["b", "c", "NA"], [7.6, 4.35, 1.3, 4.575]),
    ("addNA(h, ifany = TRUE)", ["v"], [9.483333333, 1.076666667]),
    ("factor(g, exclude = NULL)", ["b", "c", "NA"], [7.6, 4.35, 1.3, 4.575]),
    ("factor(g, exclude = 'a')", ["c", "NA"], [11.95, -3.05, 0.225]),
    ("factor(g, exclude = c('a', NA))", ["c"], [11.95, -3.05]),
    ("factor(k, exclude = 3:6)", ["2"], [10.5, -0.6]),
    (
        "factor(g, levels = c('b', NA, 'a', 'c'), exclude = NULL)",
        ["NA", "a", "c"],
        [11.95, 0.225, -4.35, -3.05],
    ),
    (
        "factor(g, exclude = NULL, labels = c('A', 'B', 'C', 'none'))",
        ["B", "C", "none"],
        [7.6, 4.35, 1.3, 4.575],
    ),
    ("ordered(g, exclude = NULL)", [".L", ".Q", ".C"], [10.15625, 2.387002566, -0.5375, 3.069003299]),
    ("I(start >= as.Date('2022-04-05'))", ["TRUE"], [8.56, 2.321818182]),
    ("I(start - as.Date('05/04/2022', format = '%d/%m/%Y'))", [""], [9.924264706, 0.01325630252]),
    ("I(as.Date(k, origin = '2022-01-01'))", [""], [-6394.240165, 0.3371389271]),
    ("I(start + wait)", [""], [-260.4363658, 0.01413929972]),
    ("I(start + wait > '2022-05-20')", ["TRUE"], [9.625, 1.0625]),
    ("I(start + k > end - wait)", ["TRUE"], [10.15625, np.nan]),
    ("I(end - start)", [""], [9.039477304, 3.902070915e-06]),
    ("I(end - wait)", [""], [-91.20763507, 6.15052338e-08]),
    ("I(start - mean(start))", [""], [10.15625, 0.01325630252]),
    ("I(start > median(start))", ["TRUE"], [10.2875, -0.2625]),
    ("I(start - min(start) > 30)", ["TRUE"], [8.56, 2.321818182]),
    ("I(start - min(start) > wait)", ["TRUE"], [9.6, 0.89]),
    ("I(start - min(start) + wait)", [""], [8.945572461, 1.636493023e-07]),
    ("I((start - min(start))/wait)", [""], [9.677512982, 0.2405839592]),
    ("I(wait > '25 days')", ["TRUE"], [10.2, -0.07]),
    ("as.numeric(wait, units = 'weeks')", [""], [9.039477304, 0.235997249]),
    ("pmin(start, as.Date('2022-04-05'))", [""], [-1843.788113, 0.09716466739]),
    ("I(pmax(start + 20, end - wait/10) - end)", [""], [15.78225585, -3.902070915e-06]),
    ("I(t >= '2022-04-05')", ["TRUE"], [8.56, 2.321818182]),
    ("I(t - start)", [""], [9.039477304, 9.364970197e-05]),
    ("I(as.Date(t) - min(start))", [""], [9.460294118, 0.01325630252]),
    ("cut(start, as.Date(c('2022-03-01', '2022-04-05', '2022-07-01')))", ["2022-04-05"], [8.56, 2.321818182]),
    ("cut(start, seq(min(start), by = 56, length.out = 3))", ["2022-04-26"], [10.2875, -0.2625]),
    ("cut(t, quantile(t, c(0, 0.5, 1)), include.lowest = TRUE)", ["2022-04-22 16:30:00"], [10.2875, -0.2625]),
    (
        "cut(start, seq(as.Date('2022-01-31'), as.Date('2022-08-01'), by = '2 months'))",
        ["2022-03-31", "2022-05-31"],
        [8.56, 2.6525, 1.44],
    ),
    ("cut(start, seq(min(start), by = '8 weeks', length.out = 3))", ["2022-04-26"], [10.2875, -0.2625]),
]


@pytest.mark.parametrize(("term", "suffixes", "coef"), CASES, ids=[case[0] for case in CASES])
def test_the_fit_is_that_of_r_and_each_row_alone_predicts_it(d, term, suffixes, coef):
    model = lf.lm(f"y ~ {term}", d)
    assert list(model.coef.index)[-len(suffixes) :] == [model.terms[0] + suffix for suffix in suffixes]
    assert_allclose(model.coef, coef, rtol=1e-8)
    loaded = pickle.loads(pickle.dumps(model))
    alone = [loaded.predict(d.loc[[row]]).item() for row in model.fitted.index]
    assert_allclose(alone, model.fitted)
