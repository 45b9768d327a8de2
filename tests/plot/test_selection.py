import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leapfit as lf

CARS = lf.datasets.load("mtcars")[["mpg", "wt", "hp", "qsec", "am", "drat"]].rename(columns={"hp": "$x^{$"})


def line(ax, label):
    ax.figure.canvas.draw()
    [found] = [line for line in ax.lines if line.get_label() == label]
    return found.get_xydata()


def test_criteria_join_the_best_of_each_size():
    every = lf.all_subsets("mpg ~ .", CARS)
    by_size = every.table.groupby("size")
    low, high = lf.plot.criteria(every, ["bic", "pred_r_squared"]).axes
    assert_allclose(line(low, "_best"), by_size["bic"].min().reset_index())
    assert_allclose(line(high, "_best"), by_size["pred_r_squared"].max().reset_index())
    assert_allclose(line(low, "_points"), every.table[["size", "bic"]])
    assert_allclose(line(low, "_choice"), [[3, every.best("bic").bic]])


def test_map_has_the_best_model_at_the_top():
    found = lf.regsubsets("mpg ~ .", CARS, nbest=2)
    ax = lf.plot.subset_map(found, "adj_r_squared", models=4)
    ax.figure.canvas.draw()
    rows = found["adj_r_squared"].nlargest(4).index
    assert_array_equal(ax.collections[0].get_array(), found.which.loc[rows])
    assert [text.get_text() for text in ax.get_xticklabels()] == found.labels
    assert ax.yaxis_inverted()


def test_step_path():
    full = lf.lm("mpg ~ .", CARS)
    for model, column in ((lf.step(full, trace=False), "AIC"), (lf.step_p(full), "Adj. R2")):
        ax = lf.plot.step_path(model, column)
        assert_allclose(line(ax, "_path")[:, 0], model.steps[column])
        assert [text.get_text()[2:] for text in ax.get_yticklabels()[1:]] == [
            c[0] for c in model.steps.changes
        ]


def test_cv_error():
    cv = lf.cv_subsets("mpg ~ .", CARS)
    ax = lf.plot.cv_error(cv)
    assert_allclose(line(ax, "_error"), cv["error"].reset_index())
    assert_allclose(np.ptp(ax.collections[0].get_segments(), axis=1)[:, 1], 2 * cv.std_err)
    assert (line(ax, "_choice")[0, 0], line(ax, "_one_se")[0, 0]) == (cv.best_size, cv.one_se_size)


def test_bad_arguments():
    with pytest.raises(ValueError, match="name must be one of"):
        lf.plot.criterion(lf.regsubsets("mpg ~ .", CARS), "size")
    for draw in (lf.plot.criteria, lf.plot.subset_map, lf.plot.step_path, lf.plot.cv_error):
        with pytest.raises(TypeError, match="not Model"):
            draw(lf.lm("mpg ~ wt", CARS))


def test_inclusion_has_the_surest_term_at_the_top():
    average = lf.average_subsets("mpg ~ .", CARS)
    ax = lf.plot.inclusion(average, terms=4)
    ax.figure.canvas.draw()
    surest = average.inclusion.nlargest(4)
    assert_allclose([bar.get_width() for bar in ax.patches], surest)
    assert [text.get_text() for text in ax.get_yticklabels()] == list(surest.index)
    assert (ax.yaxis_inverted(), ax.get_title()) == (True, "4 of 5 terms")


def test_model_map_has_widths_by_weight():
    average = lf.average_subsets("mpg ~ .", CARS)
    ax = lf.plot.model_map(average, models=6)
    ax.figure.canvas.draw()
    mesh, top = ax.collections[0], average.top[:6]
    assert_allclose(np.diff(mesh.get_coordinates()[0, :, 0]), top["weight"])
    rows = [text.get_text() for text in ax.get_yticklabels()]
    assert_array_equal(mesh.get_array(), [[row in terms for terms in top["terms"]] for row in rows])
