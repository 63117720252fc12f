import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from pytest import approx
from rich.cells import cell_len

import regselect as rs
from regselect.display.plots.canvas import shortened

CARS = rs.datasets.mtcars()


@pytest.fixture(scope="module")
def by_size():
    return rs.best_subsets("mpg ~ .", CARS)


@pytest.fixture
def ax():
    return Figure().subplots()


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_terms_marks_each_models_terms(by_size, ax):
    assert by_size.plot(ax=ax) is ax
    marked = {(round(x), row_names(ax)[round(y)]) for x, y in (bar.get_center() for bar in ax.patches)}
    assert marked == {(model.size, term) for model in by_size.models for term in model.terms}


def test_scores_touch_zero_at_each_criterions_choice(by_size, ax):
    lines = {line.get_label(): line.get_ydata() for line in by_size.plot("scores", ax).lines}
    assert (lines["sawa"][3], lines["theil"][5]) == (0, 0)
    assert lines["aic"][2] == approx(by_size.models[2].score("aic") - by_size.best.score("aic"))


def test_cp_against_k(by_size, ax):
    assert by_size.plot("cp", ax).collections[0].get_offsets()[-1].tolist() == approx([11, 11])


def test_intervals_are_the_usual_ones_per_standard_deviation(by_size, ax):
    usual = by_size.best.to_statsmodels().conf_int().loc["wt"] * CARS["wt"].std(ddof=0)
    assert by_size.plot("coefficients", ax).collections[0].get_segments()[0][:, 0] == approx(usual.to_numpy())


def test_residuals(by_size, ax):
    assert np.square(by_size.plot("residuals", ax).collections[0].get_offsets()[:, 1]).sum() == approx(by_size.best.rss)


def test_levels(ax):
    n, level = rs.plot_levels("aic", p=2, ax=ax).lines[0].get_xydata()[-1]
    assert level == approx(rs.critical_value("aic", n=int(n), p=2).level)


@pytest.mark.parametrize("method", ["average", "bootstrap"])
def test_plots_of_weights(method, ax):
    result = getattr(rs, method)("mpg ~ wt + hp + drat", CARS, seed=0)
    result.plot(ax=ax)
    assert dict(zip(row_names(ax), (bar.get_width() for bar in ax.patches), strict=True)) == dict(result.inclusion)
    assert row_names(result.plot("coefficients", Figure().subplots())) == ["wt", "hp", "drat"]


@pytest.mark.parametrize("own_axes", [True, False])
def test_a_hundred_long_names_do_not_overlap(own_axes, ax):
    rng = np.random.default_rng(0)
    names = [f"the cost in $ of the item with the number {i} on the list, in $ a year" for i in range(100)]
    x = pd.DataFrame(rng.standard_normal((300, 100)), columns=names)
    ax = rs.stepwise(x, x.sum(axis=1) + rng.standard_normal(300), min_size=100).plot(ax=ax if own_axes else None)
    ax.figure.draw_without_rendering()
    middles = [label.get_window_extent().y0 * 72 / ax.figure.dpi for label in ax.get_yticklabels()]
    pyplot.close("all")
    assert -np.diff(middles).max() >= ax.get_yticklabels()[0].get_fontsize() >= 7
    assert len(set(row_names(ax))) == len(middles)
    assert "of 100" in ax.get_title("left") if own_axes else len(middles) == 100


@pytest.mark.parametrize(("letter", "most"), [("a", 20), ("重", 16), ("重", 17), ("重", 40)])
def test_short_names_stay_distinct(letter, most):
    names = [f"{letter * 50}{i}{letter * 50}" for i in range(3)] + ["b" * 100, "short"]
    labels = shortened(names, most)
    assert len(set(labels)) == 5
    assert max(map(cell_len, labels)) <= most


def test_an_unknown_plot(by_size):
    with pytest.raises(rs.RegselectError, match="Did you mean 'residuals'"):
        by_size.plot("residual")


def test_scores_of_the_top_models_cover_every_size(by_size, ax):
    ours, theirs = rs.select("mpg ~ .", CARS, top=2).plot("scores", ax), by_size.plot("scores", Figure().subplots())
    assert ours.lines[0].get_xydata() == approx(theirs.lines[0].get_xydata())


def test_calibration_has_each_groups_share_of_successes(ax):
    data = {"dose": ["a", "a", "b", "b"], "dead": [1, 3, 9, 15], "alive": [9, 27, 1, 15]}
    points = rs.fit("cbind(dead, alive) ~ dose", data).plot("calibration", ax).lines[0].get_xydata()
    assert points == approx(np.array([[0.1, 0.1], [0.6, 0.6]]))
