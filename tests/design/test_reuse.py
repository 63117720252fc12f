"""New rows, and the old ones again."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.design import build_design


def predict(design, data, terms=None):
    terms = range(len(design.terms)) if terms is None else terms
    index, x = design.matrix(data, terms)
    return pd.Series(design.fit(terms).predict(x), index)


@pytest.mark.parametrize(
    "right",
    [
        "a*b + x",
        "scale(x):c",
        "poly(x, 3)",
        "bs(x, df=5)",
        "I(x - x.mean())",
        "I(x > median(x))",
        "C(a, Treatment('r'))",
    ],
)
def test_a_prediction_does_not_depend_on_the_other_new_rows(mixed, right):
    design = build_design(f"y ~ {right}", mixed)
    fitted = design.fit(range(len(design.terms))).predict(next(design.rows()).x)
    for row in 3, 4, 50:
        assert predict(design, mixed.loc[[row]])[row] == pytest.approx(fitted[row])


def test_rows_stay_aligned_and_only_columns_in_use_are_needed(mixed):
    design = build_design("y ~ a + poly(x, 2) + z", mixed)
    new = pd.DataFrame({"X": [2, np.nan, 3, 99], "a": ["p", "q", None, "r"]}, index=list("wxyw"))
    predicted = predict(design, new, [0, 1])
    assert (predicted.index.tolist(), predicted.isna().tolist()) == (list("wxyw"), [False, True, True, False])
    assert predict(design, new[1:3], [0, 1]).isna().all()
    assert_allclose(predict(design, new, []), [mixed.y.mean()] * 4)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"cyl": [5], "gear": [4], "wt": [3]}, r"'C\(cyl\)' has the level '5'"),
        ({"cyl": [8], "gear": [4], "wt": [3]}, "'8:4'.*never occurred together"),
        ({"cyl": [4], "gear": [4], "wt": ["heavy"]}, "'wt' was numeric"),
        ({"cyl": [4], "gear": [4], "wt": [np.inf]}, "infinite"),
        ({"cyl": [4], "gear": [4]}, "Unknown column 'wt'"),
        (np.ones((2, 3)), "3 columns"),
    ],
)
def test_rows_that_the_model_says_nothing_about_are_refused(cars, new, message):
    with pytest.raises(RegselectError, match=message):
        predict(build_design("mpg ~ C(cyl) * C(gear) + wt", cars), new)


def test_a_new_pair_of_levels_is_fine_without_their_interaction(cars):
    design = build_design("mpg ~ C(cyl) * C(gear)", cars)
    assert predict(design, {"cyl": [8], "gear": [4]}, [0, 1]).notna().all()


def test_arrays_predict_by_position(cars):
    x = cars[["wt", "hp"]].to_numpy()
    for design in build_design(x, cars.mpg), build_design(cars[["wt", "hp"]], cars.mpg):
        assert predict(design, x[:1])[0] == predict(design, x[0])[0] == pytest.approx(23.57233)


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


def test_a_pickle_holds_no_unused_column(mixed):
    assert b"private" not in pickle.dumps(build_design("y ~ x + a", mixed.assign(note="private")))
