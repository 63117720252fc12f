"""Truths inside formulas, and the columns and rows that messages and notes name."""

import numpy as np
import pandas as pd
import pytest

from regselect.design import build_design
from regselect.errors import RegselectError

DATA = pd.DataFrame({"y": [1.0, 4, 2, 8], "a": [1, 1, 0, 0], "b": [1, 0, 1, 0], "g": list("uvwu")})


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("(a > 0) + (b > 0)", [2, 1, 1, 0]),
        ("(a > 0) - (b > 0)", [0, 1, -1, 0]),
        ("-(a > 0)", [-1, -1, 0, 0]),
        ("a > 0 & b > 0", [1, 0, 0, 0]),
        ("a | !b", [1, 1, 0, 1]),
        ("g %in% c('u', 'w')", [1, 0, 1, 1]),
    ],
)
def test_truths_count_as_zero_and_one(expression, values):
    (rows,) = build_design(f"y ~ I({expression})", DATA).rows()
    assert rows.x[:, 0].tolist() == values


def test_names_with_a_repeat_are_still_identifiers():
    data = pd.DataFrame({"y": np.arange(30.0), "name": [f"car {n % 29}" for n in range(30)]})
    assert build_design("y ~ .", data).terms == ()


def test_a_column_of_infinities_is_refused():
    with pytest.raises(RegselectError, match="'a' is infinite"):
        build_design("y ~ .", DATA.assign(a=np.inf))


def test_the_rows_of_a_file_count_from_one(tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(RegselectError, match="infinite in data row 3"):
        build_design("y ~ log(a)", tmp_path / "data.csv")


def test_a_dict_of_scalars_is_one_new_row():
    assert next(build_design("y ~ a", DATA).encoder.batches({"a": 5})).x.tolist() == [[5]]
