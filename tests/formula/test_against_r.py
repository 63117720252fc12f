"""Where a spelling is R's, so are the precedence and the value. reference/make.R wrote the expected values."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from regselect.data import open_table
from regselect.formula import label, parse_formula

REFERENCE = Path(__file__).parent / "reference"
ROWS = pd.read_csv(REFERENCE / "rows.csv", dtype={"g": "category", "k": float}).assign(y=0.0)
TABLE = open_table(ROWS)


def cases(name):
    found = pd.read_csv(REFERENCE / name, keep_default_na=False)
    assert len(found) > 250
    return found.itertuples(index=False)


def variable(text):
    return parse_formula(f"y ~ {text}", TABLE, []).variables[0]


def test_expressions_have_the_values_that_r_gives(values_of):
    for text, expected, levels in cases("expressions.csv"):
        values = values_of(variable(text), ROWS)
        if levels:
            assert list(map(label, values.categories)) == levels.split(), text
            assert ["NA" if pd.isna(value) else label(value) for value in values] == expected.split(), text
        else:
            numbers = np.array(expected.replace("NA", "nan").split(), dtype=float)
            assert_allclose(values.ravel(), numbers, rtol=1e-10, atol=1e-12, err_msg=text)


def test_an_expression_is_written_back_as_itself():
    for text, _, _ in cases("expressions.csv"):
        assert variable(variable(text).text) == variable(variable(text).code) == variable(text)


def test_formulas_have_the_terms_that_r_gives():
    for text, expected, intercept in cases("terms.csv"):
        formula = parse_formula(text, TABLE, TABLE.columns)
        terms = {frozenset(name.split(":")) for name in formula.names}
        assert (terms, formula.intercept) == ({frozenset(name.split(":")) for name in expected.split()}, intercept), (
            text
        )
