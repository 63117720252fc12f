"""New rows, and the old ones again."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.design import Specification, build_design


def test_rows_stay_aligned_and_only_columns_in_use_are_needed(mixed, full):
    design = build_design("y ~ a + poly(x, 2) + z", mixed)
    new = pd.DataFrame({"X": [2, np.nan, 3, 99], "a": ["p", "q", None, "r"]}, index=list("wxyw"))
    predicted = full(design, [0, 1]).predict(new)
    assert (predicted.index.tolist(), predicted.isna().tolist()) == (list("wxyw"), [False, True, True, False])
    assert full(design, [0, 1]).predict(new[1:3]).isna().all()
    assert_allclose(full(design, []).predict(new), [mixed.y.mean()] * 4)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"cyl": [5], "gear": [4], "wt": [3]}, r"'C\(cyl\)' has the level '5'"),
        ({"cyl": [8], "gear": [4], "wt": [3]}, "'8:4'.*never occurred together"),
        ({"cyl": [4], "gear": [4], "wt": ["heavy"]}, "'wt' has 'heavy'"),
        ({"cyl": [4], "gear": [4], "wt": [np.inf]}, "infinite"),
        ({"cyl": [4], "gear": [4]}, "Unknown column 'wt'"),
        (np.ones((2, 3)), "3 columns"),
    ],
)
def test_rows_that_the_model_says_nothing_about_are_refused(cars, full, new, message):
    with pytest.raises(RegselectError, match=message):
        full(build_design("mpg ~ C(cyl) * C(gear) + wt", cars)).predict(new)


def test_a_new_pair_of_levels_is_fine_without_their_interaction(cars, full):
    design = build_design("mpg ~ C(cyl) * C(gear)", cars)
    assert full(design, [0, 1]).predict({"cyl": [8], "gear": [4]}).notna().all()


def test_arrays_predict_by_position(cars, full):
    x = cars[["wt", "hp"]].to_numpy()
    for design in build_design(x, cars.mpg), build_design(cars[["wt", "hp"]], cars.mpg):
        assert full(design).predict(x[:1])[0] == full(design).predict(x[0])[0] == pytest.approx(23.57233)


def test_small_data_is_safe_from_later_edits(cars, tmp_path):
    x, y = cars[["wt", "hp"]].to_numpy(copy=True), cars.mpg.to_numpy(copy=True)
    cars.to_csv(tmp_path / "cars.csv", index=False)
    designs = [
        build_design(x, y),
        build_design(pd.DataFrame(x, columns=["wt", "hp"], copy=False), y),
        build_design("mpg ~ wt + hp", tmp_path / "cars.csv"),
    ]
    x[:], y[:] = 0, 0
    (tmp_path / "cars.csv").unlink()
    for design in designs:
        (rows,) = design.rows()
        assert_allclose(np.c_[rows.x, rows.y], cars[["wt", "hp", "mpg"]])


def test_large_data_is_not_copied_and_an_edit_is_noticed(monkeypatch):
    monkeypatch.setattr("regselect.design.build.COPIED_CELLS", 0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 3)) * [1e-8, 1, 1e8] + [0, 1e9, 0]
    design = build_design(x, rng.normal(size=len(x)))
    assert all(np.shares_memory(rows.x, x) for rows in design.rows())
    x[[5, 6], 0] = x[[6, 5], 0]
    with pytest.raises(RegselectError, match="has changed"):
        list(design.rows())


@pytest.mark.parametrize(
    "given", [lambda d: ("y ~ x + a", d), lambda d: ("y ~ x | a", d), lambda d: (d[["x"]].to_numpy(), d.y)]
)
def test_a_pickle_holds_no_rows_but_a_copy_does(mixed, given):
    design = build_design(*given(pd.concat([mixed] * 100)))
    design.all_rows()
    saved = pickle.dumps(design)
    assert len(saved) < 10_000
    assert pickle.loads(saved).encoder.formula == design.encoder.formula
    with pytest.raises(RegselectError, match="pickled result"):
        pickle.loads(saved).rows()
    assert len(copy.deepcopy(design).all_rows().y) == 12_000


@pytest.mark.parametrize("formula", ["y ~ x + a + offset(z)", "y ~ x + a + offset(z) | c + b"])
def test_some_of_the_rows_give_the_design_of_those_rows(mixed, full, formula):
    rng, spec = np.random.default_rng(0), Specification(weights="z")
    rows, y = rng.choice(np.flatnonzero(mixed.c != "x"), 100), rng.normal(size=100)
    taken = build_design(formula, mixed, spec).take(rows, y)
    expected = build_design(formula, mixed.iloc[rows].assign(y=y), spec)
    assert (full(taken).rank, taken.n_obs) == (full(expected).rank, 100)
    assert_allclose([*full(taken).beta, full(taken).rss], [*full(expected).beta, full(expected).rss])
    if taken.absorbed:
        assert np.isnan(taken.absorbed.effects([], [])[0]).tolist() == [False, False, False, True]
        assert_allclose(taken.absorbed.raw_rows().y, y)


@pytest.mark.parametrize("absorbed", ["", " | c"])
def test_transforms_can_learn_again_from_training_rows(mixed, absorbed):
    data, training = mixed.assign(z=mixed.z.mask(mixed.index < 10)), np.arange(110) < 50
    design = build_design(f"y ~ center(x) + z{absorbed}", data).relearned(training)
    rows = design.absorbed.raw_rows() if absorbed else design.all_rows()
    assert_allclose(rows.x[:, 0], data.x[10:] - data.x[10:60].mean())
    plain = build_design("y ~ log(x) + z", data)
    assert plain.relearned(training) is plain
