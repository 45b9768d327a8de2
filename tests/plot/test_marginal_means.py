"""The figure of marginal means shows the numbers of the table."""

import numpy as np
from numpy.testing import assert_allclose

import leapfit as lf

MODEL = lf.lm("mpg ~ factor(cyl) * factor(gear)", lf.datasets.load("mtcars"))


def test_means_are_drawn_by_group_with_a_gap_for_an_empty_cell():
    means = lf.emmeans(MODEL, "cyl", by="gear")
    ax = lf.plot.means(means)
    assert_allclose(np.concatenate([line.get_ydata() for line in ax.lines]), means["emmean"])
    limits = [bar[:, 1] for bars in ax.collections for bar in bars.get_segments() if len(bar)]
    assert_allclose(limits, means.table[["lower.CL", "upper.CL"]].dropna())
    assert [text.get_text() for text in ax.get_xticklabels()] == ["4", "6", "8"]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["3", "4", "5"]


def test_comparisons_are_drawn_with_adjusted_intervals():
    pairs = lf.emmeans(MODEL, "cyl", at={"gear": 3}).pairs()
    ax = lf.plot.means(pairs)
    limits = [bar[:, 1] for bar in ax.collections[0].get_segments()]
    assert_allclose(limits, pairs.confint().table[["lower.CL", "upper.CL"]])
    assert "Tukey" in ax.get_title()
