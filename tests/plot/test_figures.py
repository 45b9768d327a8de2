"""Each figure draws the right numbers, on the axes that it is given, with text that can be read."""

import io
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial import KDTree

import leapfit as lf
from leapfit import plot
from leapfit.plot.marks import PointLabel


@pytest.fixture(scope="module")
def cars():
    frame = lf.datasets.load("mtcars").set_axis([f"car number {j}" for j in range(32)])
    return frame.assign(hp=frame.hp.mask(frame.index == "car number 2"), g=frame.am.map({0: "a", 1: "m"}))


@pytest.fixture(scope="module")
def m(cars):
    return lf.lm("mpg ~ wt + hp", cars)


def drawn(ax, label):
    """The (x, y) rows of each line with this label."""
    return [line.get_xydata() for line in ax.lines if line.get_label() == f"_{label}"]


def collection(ax, label):
    [found] = [item for item in ax.collections if item.get_label() == f"_{label}"]
    return found


def labels(ax):
    return [text.get_text() for text in ax.texts if isinstance(text, PointLabel)]


def top(values, count=3):
    return list(values.abs().nlargest(count).index)


def legend_names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_four_panels(m):
    first, qq, scale, leverage = m.plot().axes
    z = m.rstandard()
    assert_allclose(drawn(first, "points")[0].T, [m.fitted, m.residuals])
    assert_allclose(drawn(qq, "points")[0].T, [stats.norm.ppf((z.rank() - 0.5) / 31), z])
    assert_allclose(drawn(scale, "points")[0].T, [m.fitted, z.abs() ** 0.5])
    assert_allclose(drawn(leverage, "points")[0].T, [m.hatvalues(), z])
    assert [labels(ax) for ax in (first, qq, scale, leverage)] == [
        top(values) for values in (m.residuals, z, z, m.cooks_distance())
    ]
    assert_allclose(drawn(first, "smooth")[0].T, plot.lowess.lowess(*drawn(first, "points")[0].T))
    assert_allclose(
        np.interp(stats.norm.ppf([0.25, 0.75]), *drawn(qq, "quartiles")[0].T), z.quantile([0.25, 0.75])
    )
    for distance in (0.5, 1):
        hat, contour = np.concatenate(drawn(leverage, f"cook {distance}")).T
        assert_allclose(contour**2 * hat / (1 - hat) / 3, distance)


def test_qq_of_a_few_rows(cars):
    x, _ = drawn(plot.qq(lf.lm("mpg ~ wt", cars[:8]), kind="raw"), "points")[0].T
    assert_allclose(np.sort(x), stats.norm.ppf((np.arange(1, 9) - 3 / 8) / 8.25))


def test_residual_panels(m, cars):
    rows = cars.dropna()
    for ax, x in zip(
        plot.residual_panels(m).axes[1:], [m.fitted, np.r_[0, 1, 3:32], rows.wt, rows.hp], strict=True
    ):
        assert_allclose(drawn(ax, "points")[0].T, [x, m.rstudent()])
    assert_allclose(drawn(plot.residuals(m, "log(qsec)"), "points")[0][:, 0], np.log(rows.qsec))
    assert [tick.get_text() for tick in plot.residuals(m, "g").get_xticklabels()] == ["a", "m"]


@pytest.mark.parametrize(
    ("name", "threshold", "line"),
    [
        ("cooks_distance", None, 4 / 31),
        ("cooks_distance", "4/(n - p)", 4 / 28),
        ("cooks_distance", "1/(n-p)", 1 / 28),
        ("cooks_distance", 1, 1),
        ("hatvalues", None, 6 / 31),
        ("dffits", None, 2 * np.sqrt(3 / 31)),
        ("dffits", "2*sqrt((p+1)/(n-p-1))", 2 * np.sqrt(4 / 27)),
    ],
)
def test_stems_and_thresholds(m, name, threshold, line):
    ax, values = getattr(plot, name)(m, **({"threshold": threshold} if threshold else {})), getattr(m, name)()
    assert_allclose([stem[1, 1] for stem in collection(ax, "stems").get_segments()], values)
    assert_allclose(
        [xy[0, 1] for xy in drawn(ax, "threshold")], [line, -line] if name == "dffits" else [line]
    )
    assert set(labels(ax)) == set(values.index[values.abs() >= line])
    assert f"{line:.3g}" in ax.get_title("right")


def test_dfbetas_skip_aliased_coefficients(m):
    grid = plot.dfbetas(m.update(". ~ . + I(2 * wt)")).axes
    assert_allclose([drawn(ax, "points")[0][:, 1] for ax in grid], m.dfbetas().T)
    assert_allclose(drawn(grid[0], "threshold")[0][:, 1], 2 / np.sqrt(31))


def test_added_variables(cars):
    rows = cars.dropna()
    model = lf.lm("mpg ~ wt + hp + g + offset(drat)", rows, weights="disp")
    ax = plot.added_variables(model).axes[1]
    x, y = (lf.lm(f"{left} ~ wt + g", rows, weights="disp").residuals for left in ("hp", "mpg - drat"))
    assert_allclose(drawn(ax, "points")[0].T, [x, y])
    assert_allclose(np.divide(*drawn(ax, "fit")[0].T[::-1]), model.coef["hp"])
    assert labels(ax) == top(model.dfbeta()["hp"])


def test_fit_with_bands(cars):
    model = lf.lm("log(mpg) ~ poly(wt, 2) + qsec + factor(cyl) + drat", cars, weights="1/wt")
    ax = plot.fit(model, at={"drat": 3}, interval="both", level=0.9, fitted=True, segments=True)
    grid = np.linspace(cars.wt.min(), cars.wt.max(), 200)
    new = {"wt": grid, "qsec": cars.qsec.mean(), "cyl": 8, "drat": 3}
    mean, one = (
        model.predict(new, interval=kind, level=0.9, weights=1 / grid)
        for kind in ("confidence", "prediction")
    )
    assert_allclose(drawn(ax, "points")[0].T, [cars.wt, np.log(cars.mpg)])
    assert_allclose(drawn(ax, "fit")[0].T, [grid, mean["fit"]])
    assert_allclose([line[:, 1] for line in drawn(ax, "prediction")], [one["lwr"], one["upr"]])
    band = collection(ax, "confidence").get_paths()[0].vertices[:, 1]
    assert_allclose(np.unique(band), np.unique(mean[["lwr", "upr"]]))
    assert_allclose(drawn(ax, "fitted")[0][:, 1], model.fitted)
    assert_allclose([np.diff(s[:, 1])[0] for s in collection(ax, "segments").get_segments()], model.residuals)
    assert ax.get_title() == "At qsec = 17.85, cyl = 8, drat = 3"


@pytest.mark.parametrize(
    "right", ["wt + factor(cyl)", "wt * factor(cyl)", "wt:factor(cyl)", "wt * cyl", "wt"]
)
def test_a_line_for_each_level(cars, right):
    model = lf.lm(f"mpg ~ {right}", cars)
    ax = plot.fit(model, by="cyl")
    assert legend_names(ax) == ["4", "6", "8"]
    assert len({line.get_marker() for line in ax.lines if line.get_label() == "_points"}) == 3
    assert len({line.get_linestyle() for line in ax.lines if line.get_label() == "_fit"}) == (
        3 if "cyl" in right else 1
    )
    for cyl, xy in zip([4, 6, 8], drawn(ax, "points"), strict=True):
        assert_allclose(xy, cars.loc[cars.cyl == cyl, ["wt", "mpg"]])
    for cyl, xy in zip([4, 6, 8], drawn(ax, "fit"), strict=False):
        assert_allclose(xy[:, 1], model.predict({"wt": xy[:, 0], "cyl": cyl}))


def test_dates_go_on_a_date_axis(cars):
    days = pd.date_range("2020-01-01", periods=32)
    model = lf.lm("mpg ~ day", cars.assign(day=days))
    ends = drawn(plot.fit(model), "fit")[0][[0, -1]]
    assert_allclose(ends.T, [[18262, 18293], model.fitted.iloc[[0, -1]]])


def test_several_fits(cars):
    models = [lf.lm(f"mpg ~ {right}", cars) for right in ("1", "wt", "wt - 1")]
    ax = plot.fits(models, origin=True)
    assert legend_names(ax) == [model.formula for model in models]
    assert_allclose(
        [xy[0] for xy in drawn(ax, "fit")], [[0, cars.mpg.mean()], [0, 37.285126], [0, 0]], atol=1e-6
    )
    with pytest.raises(ValueError, match="different responses"):
        plot.fits([models[1], models[1].update("log(.) ~ .")])


def test_anscombe_panels():
    data = lf.datasets.load("anscombe")
    grid = plot.fit_panels([lf.lm(f"y{j} ~ x{j}", data) for j in "1234"]).axes
    assert_allclose([np.polyfit(*drawn(ax, "fit")[0].T, 1) for ax in grid], [[0.5, 3]] * 4, atol=3e-3)
    assert len({(ax.get_xlim(), ax.get_ylim()) for ax in grid}) == 1


def test_interaction(cars):
    model = lf.lm("mpg ~ wt * qsec", cars)
    for step, xy in zip([-1, 0, 1], drawn(plot.interaction(model, "wt", "qsec"), "fit"), strict=True):
        assert_allclose(
            xy[:, 1], model.predict({"wt": xy[:, 0], "qsec": cars.qsec.mean() + step * cars.qsec.std()})
        )
    cells = drawn(plot.interaction(lf.lm("mpg ~ factor(cyl) * g", cars), "cyl", "g"), "fit")
    assert_allclose([xy[:, 1] for xy in cells], cars.pivot_table("mpg", "g", "cyl"))


def test_plane(m, cars):
    ax = plot.plane(m)
    above, below = (np.transpose(line.get_data_3d()) for line in ax.lines if line.get_label() == "_points")
    rows = cars.dropna()[["wt", "hp", "mpg"]]
    assert_allclose(above, rows[m.residuals > 0])
    assert_allclose(below, rows[m.residuals < 0])
    wt, hp, mpg = np.concatenate(collection(ax, "fit")._segments3d).T
    assert_allclose(mpg, m.predict({"wt": wt, "hp": hp}))


def test_scatter_matrix(cars):
    data = cars[["mpg", "hp", "g", "wt"]]
    grid = np.reshape(plot.scatter_matrix(data, labels=True).axes, (3, 3))
    assert_allclose(drawn(grid[2, 1], "points")[0], data[["hp", "wt"]].dropna())
    assert labels(grid[2, 0]) == list(data.index)
    assert grid[1, 2].texts[0].get_text() == f"{data.hp.corr(data.wt):.2f}"
    x, height = drawn(grid[0, 0], "density")[0].T
    expected = stats.gaussian_kde(data.mpg, 2.476679 / data.mpg.std())(x)  # R's bw.nrd0
    assert_allclose(height / height.max(), expected / expected.max(), atol=5e-3)


def test_scatter(cars):
    ax = plot.scatter(cars, "mpg", ["wt", "drat"])
    assert_allclose(drawn(ax, "points"), [cars[["wt", "mpg"]], cars[["drat", "mpg"]]])


@pytest.mark.parametrize("adjusted", [False, True])
def test_the_squares_have_the_variances_as_areas(m, adjusted):
    sides = [np.diff(square.get_xy(), axis=0) for square in plot.variation(m, adjusted=adjusted).patches]
    total, error = m.response.var(), m.sigma**2 if adjusted else m.residuals.var()
    assert_allclose(
        [(side**2).sum(axis=1) for side in sides], np.outer([total, total - error, error], np.ones(4))
    )


@pytest.mark.parametrize("weight", [None, 120])
def test_a_prediction_band_states_the_weight_that_it_is_for(cars, weight):
    model, used = lf.lm("mpg ~ wt", cars, weights="disp"), weight or cars.disp.mean()
    ax = plot.fit(model, interval="prediction", weight=weight)
    expected = model.predict({"wt": cars.wt.min()}, interval="prediction", weights=used)
    assert_allclose([line[0, 1] for line in drawn(ax, "prediction")], expected.iloc[0, 1:])
    assert ax.get_legend().get_texts()[0].get_text().split()[-2:] == ["weight", f"{used:.4g}"]


def test_figures_leave_out_what_the_data_do_not_determine(cars):
    with pytest.warns(UserWarning, match="do not determine"):
        ax = plot.interaction(lf.lm("mpg ~ factor(cyl) * factor(gear)", cars), "cyl", "gear", interval="both")
    assert [np.isnan(line[:, 1]).tolist() for line in drawn(ax, "fit")][1] == [False, False, True]
    model = lf.lm("mpg ~ wt + qsec + twice", cars.assign(twice=2 * cars.wt))
    with pytest.warns(UserWarning, match="do not determine"):
        figures = [plot.fit(model, interval="both").figure, plot.plane(model).figure]
    assert (
        sum(len(line.get_xdata()) for line in figures[1].axes[0].lines if line.get_label() == "_points") == 32
    )
    for figure in figures:
        figure.canvas.draw()


def test_several_fits_state_where_other_columns_are_held(cars):
    assert (
        plot.fits([lf.lm(f"mpg ~ {side}", cars) for side in ("wt", "wt + qsec")]).get_title()
        == "At qsec = 17.85"
    )


def test_rows_of_weight_zero_are_not_drawn(cars):
    model = lf.lm("mpg ~ wt", cars, weights="as.numeric(cyl != 8)")
    for ax in [*model.plot().axes, plot.fit(model), plot.hatvalues(model), plot.added_variable(model, "wt")]:
        assert len(drawn(ax, "points")[0]) == 18


@pytest.mark.parametrize(
    ("formula", "n"), [("mpg ~ 1", 32), ("mpg ~ 0", 32), ("mpg ~ wt", 2), ("I(0 * mpg) ~ wt", 9)]
)
def test_degenerate_fits_draw_what_is_defined(cars, formula, n):
    model = lf.lm(formula, cars[:n])
    assert len(drawn(model.plot().axes[0], "points")[0]) == n
    assert len(drawn(plot.cooks_distance(model), "points")[0]) == np.isfinite(model.cooks_distance()).sum()


def test_many_rows_are_thinned_only_where_others_cover_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100_000)
    model = lf.lm("y ~ x", {"x": x, "y": x + rng.standard_t(3, len(x))})
    ax = plot.residuals(model)
    every, [shown] = np.c_[model.fitted, model.residuals], drawn(ax, "points")
    size = np.ptp(every, axis=0)
    assert len(shown) < len(every) / 4
    assert KDTree(shown / size).query(every / size, p=np.inf)[0].max() < 1 / 299
    assert labels(ax) == list(map(str, top(model.residuals)))
    stems = [stem[1, 1] for stem in collection(plot.dffits(model), "stems").get_segments()]
    assert (min(stems), max(stems)) == (model.dffits().min(), model.dffits().max())


def test_labels_stay_inside_and_apart(m):
    fig = m.plot(labels=6)
    fig.draw_without_rendering()
    for ax in fig.axes:
        boxes = [
            Text.get_window_extent(text) for text in ax.texts if isinstance(text, PointLabel) and text.place
        ]
        assert [ax.bbox.count_contains(box.corners()) for box in boxes] == [4] * 6
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


NAME, GROUP, LEVEL = r"50%_x$\oops{$", "_<b>$^$", "_$a^$"
ON_AXES = {
    "residuals": [GROUP],
    "fit": [NAME],
    "interaction": [GROUP, NAME],
    "added_variable": ["wt"],
    **{
        name: []
        for name in ["qq", "scale_location", "leverage", "cooks_distance", "dffits", "hatvalues", "variation"]
    },
}


@pytest.fixture(scope="module")
def awkward(cars):
    data = pd.DataFrame({"y$_$": cars.mpg, "wt": cars.wt, NAME: cars.qsec, GROUP: [LEVEL, "<b>"] * 16})
    return data.set_axis([f"${j}^$" for j in range(32)])


@pytest.mark.parametrize("name", ON_AXES)
def test_given_axes_are_used_and_names_are_not_read_as_mathematics(awkward, name):
    ax = Figure().add_subplot()
    assert getattr(plot, name)(lf.lm("`y$_$` ~ .", awkward), *ON_AXES[name], ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")  # each of the names would be a syntax error
    assert drawn(ax, "points") or drawn(ax, "fit")


def test_names_in_panels_and_legends_stay_text(awkward):
    model = lf.lm("`y$_$` ~ .", awkward)
    whole = Figure(figsize=(20, 10))
    parts = whole.subfigures(2, 3).ravel()
    assert plot.dfbetas(model, fig=parts[0]) is parts[0]
    assert plot.scatter_matrix(awkward, fig=parts[1]) is parts[1]
    assert plot.fit_panels([model], fig=parts[2]) is parts[2]
    plot.plane(model, ax=parts[3].add_subplot(projection="3d"))
    plot.scatter(awkward, "y$_$", ["wt", NAME], ax=parts[4].add_subplot())
    ax = plot.fit(model, NAME, by=GROUP, ax=parts[5].add_subplot())
    whole.draw_without_rendering()
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == (NAME, GROUP)
    assert legend_names(ax) == [LEVEL, "<b>"]


@pytest.mark.parametrize(
    ("draw", "problem"),
    [
        (lambda m: plot.residuals(m, "wtt"), "did you mean wt"),
        (lambda m: plot.residuals(m, kind="pearson"), "kind must be one of"),
        (lambda m: m.plot(labels=-1), "labels must be"),
        (lambda m: plot.fit(m, "log(wt)"), "not a column"),
        (lambda m: plot.fit(m, at={"drat": 1}), "at names 'drat'"),
        (lambda m: plot.fit(m, by="disp"), "by='disp' would need"),
        (lambda m: plot.cooks_distance(m, threshold="high"), "threshold must be one of"),
        (lambda m: plot.added_variable(m, "drat"), "not 'drat'"),
    ],
)
def test_bad_arguments_are_named(m, draw, problem):
    with pytest.raises(ValueError, match=problem):
        draw(m)


def test_a_missing_matplotlib_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import leapfit; leapfit.plot"
    assert (
        "leapfit[plot]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_constant_leverage_is_drawn_by_factor_levels():
    data = {"y": np.sin(np.arange(18)), "g": ["b", "a"] * 9, "h": np.repeat(["u", "v", "w"], 6)}
    m = lf.lm("y ~ g + h", data)
    ax = m.plot().axes[3]
    cells = np.tile([3, 0], 9) + np.repeat([0, 1, 2], 6)
    assert_allclose(drawn(ax, "points")[0][:, 0], cells, atol=0.2)
    assert_allclose(drawn(plot.leverage(m, jitter=0), "points")[0], np.column_stack([cells, m.rstandard()]))
    assert [(tick.get_position()[0], tick.get_text()) for tick in ax.get_xticklabels()] == [
        (1, "a"),
        (4, "b"),
    ]
    assert ax.get_title().startswith("Constant Leverage")
    assert m.without(0).plot().axes[3].get_title() == "Residuals vs Leverage"


def test_dfbetas_by_the_page(cars):
    m = lf.lm("mpg ~ wt + hp + qsec + drat + disp", cars)
    first, second = (plot.dfbetas(m, page=page).axes for page in (1, 2))
    assert first[0].get_subplotspec().get_geometry()[:2] == (2, 2)
    assert_allclose([drawn(ax, "points")[0][:, 1] for ax in first + second], m.dfbetas().T)
    with pytest.raises(ValueError, match="end on page 2"):
        plot.dfbetas(m, page=3)


def test_columns_named_by_integers(cars):
    data = pd.DataFrame(cars[["wt", "qsec", "am", "mpg"]].to_numpy())
    m = lf.lm("`3` ~ .", data)
    for ax in (plot.residuals(m, 0), plot.fit(m, 0, at={1: 18})):
        assert ax.get_xlabel() == "0"
        assert_allclose(drawn(ax, "points")[0][:, 0], cars.wt)
    assert plot.fit(m, 1, by=2).get_legend().get_title().get_text() == "2"
    assert plot.interaction(m, 0, 2).get_xlabel() == "0"


def test_partial_residuals(cars):
    m = lf.lm("mpg ~ log(hp) + ns(wt, 3) + g + qsec * drat", cars)
    line, spline, factor = plot.partial_residuals(m).axes
    parts, rows = m.predict_terms(), cars.loc[m.row_labels]
    for ax, term, x in [(line, "log(hp)", np.log(rows.hp)), (spline, "ns(wt, 3)", rows.wt)]:
        assert_allclose(drawn(ax, "points")[0].T, [x, parts[term] + m.residuals])
        assert_allclose(np.interp(x, *drawn(ax, "fit")[0].T), parts[term])
        residual_curve = drawn(plot.residuals(m, ax.get_xlabel()), "smooth")[0]
        gap = drawn(ax, "smooth")[0] - drawn(ax, "fit")[0]
        assert_allclose(gap[:, 1], np.interp(drawn(ax, "fit")[0][:, 0], *residual_curve.T))
    assert_allclose(drawn(factor, "points")[0][:, 0], rows.am, atol=0.2)
    heights = [segment[0, 1] for segment in collection(factor, "fit").get_segments()]
    assert_allclose(np.diff(heights), m.coef["gm"])
    with pytest.raises(ValueError, match="qsec is part of an interaction"):
        plot.partial_residual(m, "qsec")
    with pytest.raises(ValueError, match="not a term of the model"):
        plot.partial_residuals(m, ["wt"])


def test_the_box_cox_profile(m):
    found, ax = lf.boxcox(m), plot.boxcox(m)
    x, y = drawn(ax, "profile")[0].T
    assert x[y.argmax()] == drawn(ax, "estimate")[0][0, 0] == found.estimate
    assert_allclose(y, lf.boxcox(m, x)["loglik"], atol=0.02)
    assert tuple(line[0, 0] for line in drawn(ax, "limit")) == found.conf_int


@pytest.mark.parametrize(
    "draw",
    [
        lambda m, **style: plot.fit(m, "g", by="h", **style),
        lambda m, **style: plot.fits([m], "g", **style),
        lambda m, **style: plot.residuals(m, "g", **style),
        lambda m, **style: plot.partial_residual(m, "g", **style),
        lambda m, **style: m.plot(**style).axes[0],
        lambda m, **style: m.plot(**style).axes[2],
    ],
)
def test_many_rows_are_faint_and_levels_are_spread_unless_the_user_says(draw):
    rng = np.random.default_rng(0)
    d = {"g": rng.choice(list("abc"), 2000), "h": rng.choice(list("st"), 2000), "y": rng.normal(size=2000)}
    m = lf.lm("y ~ g", d)
    usual, again, plain = (
        next(line for line in draw(m, **style).lines if line.get_label() == "_points")
        for style in ({}, {}, {"alpha": 0.9, "jitter": 0})
    )
    assert usual.get_alpha() < 0.5 < plain.get_alpha() == 0.9
    levels, moved = np.unique(plain.get_xdata()), np.abs(usual.get_xdata() - plain.get_xdata())
    assert len(levels) == 3
    assert 0.19 < moved.max() / np.diff(levels).min() <= 0.2
    assert_allclose(usual.get_ydata(), plain.get_ydata())
    assert_allclose(usual.get_xdata(), again.get_xdata())
    for argument in ("alpha", "jitter"):
        with pytest.raises(ValueError, match=argument):
            draw(m, **{argument: -1})
