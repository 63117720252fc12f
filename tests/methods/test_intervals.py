"""The default intervals of `average` and `bootstrap`. `python -m benchmarks.coverage` measures them in more designs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regselect as rs
from benchmarks import coverage
from benchmarks.problems import design
from tests.methods.test_average_families import DATA

CARS = rs.datasets.mtcars()
RUNS = {"average": rs.average, "bootstrap": lambda *given, **options: rs.bootstrap(*given, draws=5, seed=0, **options)}
each_method = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


@each_method
def test_they_are_the_wider_of_the_full_models_two_intervals_and_hold_the_estimate(run):
    found, root = run("y ~ a + b + c + d", DATA, weights="w", criterion="schwarz"), np.sqrt(DATA[["w"]].to_numpy())
    rows = np.column_stack([np.ones(len(DATA)), DATA[list("abcd")]])
    x, y = rows * root, DATA["y"].to_numpy() * root[:, 0]
    beta, solver = np.linalg.lstsq(x, y)[0], np.linalg.pinv(x)
    squares, room = (y - x @ beta) ** 2, 1 - np.einsum("ij,ji->i", x, solver)
    variances = squares.sum() / (len(y) - 5), squares / room * np.minimum(1 / room, 1.5)
    for forms, estimates, bounds in (
        (np.eye(5), found.coef, found.intervals(0.9)),
        (rows, found.predict(DATA), found.predict_intervals(DATA, 0.9)),
    ):
        errors = np.sqrt([((forms @ solver) ** 2 * each).sum(axis=1) for each in variances]).max(axis=0)
        lower, upper = stats.t.interval(0.9, len(y) - 5, forms @ beta, errors)
        np.testing.assert_allclose(bounds["lower"], np.minimum(lower, estimates))
        np.testing.assert_allclose(bounds["upper"], np.maximum(upper, estimates))


def test_they_cover_a_confounded_effect_that_the_literatures_miss():
    found = coverage.study("Confounded, Schwarz", 30, draws=19)
    assert min(found[["average", "bootstrap", "mean", "observation"]]) >= 0.9
    assert found["unconditional"] < 0.3
    assert found["width"] < 1.5


@each_method
def test_a_level_with_one_row_is_as_unsure_as_one_row(run):
    found, alone = run("mpg ~ wt + C(carb)", CARS), CARS[CARS["carb"] > 4]
    bounds, full = found.predict_intervals(alone), rs.fit("mpg ~ wt + C(carb)", CARS).predict_intervals(alone)
    assert (bounds["lower"] <= full["lower"] + 1e-9).all()
    assert (bounds["upper"] >= full["upper"] - 1e-9).all()


@pytest.mark.parametrize(
    ("run", "options", "errors"),
    [
        (RUNS["average"], {"cluster": "firm"}, {"cluster": "firm"}),
        (RUNS["bootstrap"], {"cluster": "firm"}, {"cluster": "firm"}),
        (RUNS["average"], {"vcov": "hac"}, {"cluster": "firm"}),
        (RUNS["bootstrap"], {"block": 6}, {"cluster": "firm"}),
    ],
)
def test_rows_that_repeat_do_not_narrow_them(run, options, errors):
    data = DATA.assign(firm=np.arange(120)).iloc[np.arange(480) // 6].reset_index(drop=True)
    found, full = run("y ~ a + c", data, **options), rs.fit("y ~ a + c", data, **errors)
    ratios = np.diff(found.intervals()) / np.diff(full.intervals())
    assert 0.7 < ratios.min() <= ratios.max() < 1.5
    assert found.criterion == ("wald" if run is rs.average else "sawa")


@each_method
def test_where_none_is_valid_none_is_shown(run):
    x, y = design("weak", 25, seed=0, n=20)
    found = run(x, y, max_size=2)
    assert found.intervals().isna().all(axis=None)
    assert "No valid intervals exist" in found.notes[-1]
    assert "lower" not in str(found)
    with pytest.raises(rs.RegselectError, match="No valid interval"):
        found.predict_intervals(x)


@each_method
def test_an_aliased_coefficient_has_none_and_an_empty_cell_spoils_no_other(run):
    data = CARS.assign(twice=2 * CARS["wt"])
    found = run("mpg ~ wt + twice + hp", data)
    assert found.intervals()["lower"].isna().tolist() == [False, True, True, False]
    assert found.predict_intervals(data).notna().all(axis=None)
    assert found.predict_intervals(data.assign(twice=0.0))["lower"].isna().all()
    crossed = run("mpg ~ C(cyl) * C(am) + wt:C(vs)", CARS.query("cyl != 8 or am != 0")).intervals()
    assert crossed["lower"].isna().sum() == 1


@each_method
def test_batches_are_the_predictions_and_a_pickle_keeps_the_intervals(run):
    data = DATA.assign(name=[f"row {i}" for i in range(120)])
    found = run("events ~ a + g + offset(log(years))", data, family="poisson")
    copy = pickle.loads(pickle.dumps(found))
    batches = pd.concat(copy.predict_batches(data, interval="observation", verbatim=["name"]))
    pd.testing.assert_frame_equal(batches.drop(columns="name"), found.predict_intervals(data, observation=True))
    assert batches["name"].tolist() == data["name"].tolist()
    np.testing.assert_allclose(batches["prediction"], found.predict(data))
    assert found.predict(data[5:6]).iloc[0] == found.predict(data).iloc[5]
    with pytest.raises(rs.RegselectError, match="Absorbed effects"):
        run("y ~ a | firm", data).predict_intervals(data)
