"""What each spelling computes, what is refused, and what holds for every expression."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose, assert_array_equal

import regselect.formula
from regselect import RegselectError
from regselect.data import open_table
from regselect.formula import Formula, Variable, label, parse_absorbed, parse_formula, untransform
from regselect.formula.spelling import quote

PANDAS = {
    "I((day - min(day)).dt.days)": lambda d: (d.day - d.day.min()).dt.days,
    "I((day - day.max()) / np.timedelta64(1, 'W'))": lambda d: (d.day - d.day.max()).dt.days / 7,
    "I(day.dt.day_of_year^4)": lambda d: d.day.dt.day_of_year.astype(float) ** 4,
    "day.dt.is_month_end": lambda d: d.day.dt.is_month_end,
    "I(day.dt.isocalendar().week)": lambda d: d.day.dt.isocalendar().week,
    "I(day >= '2024-02-01')": lambda d: d.day >= "2024-02-01",
    "as.numeric(day - as.Date('2024-01-01'))": lambda d: (d.day - pd.Timestamp("2024-01-01")).dt.days,
    "as.numeric(day)": lambda d: (d.day - pd.Timestamp("1970-01-01")).dt.days,
    "I((x - x.mean()) / x.std())": lambda d: (d.x - d.x.mean()) / d.x.std(),
    "I(x / np.std(x) + np.percentile(z, 10))": lambda d: d.x / d.x.std(ddof=0) + d.z.quantile(0.1),
    "I(x > x.quantile(0.75))": lambda d: d.x > d.x.quantile(0.75),
    "I(x - (x * z).median())": lambda d: d.x - (d.x * d.z).median(),
    "np.maximum(x - 3, 0)": lambda d: (d.x - 3).clip(lower=0),
    "x.clip(upper=3)": lambda d: d.x.clip(upper=3),
    "np.where(g == 'u', x, -z)": lambda d: d.x.where(d.g == "u", -d.z),
    "np.sin(2 * np.pi * x)": lambda d: np.sin(2 * np.pi * d.x),
    "g.isin(['u', 'w'])": lambda d: d.g != "v",
    "x.between(2, 3)": lambda d: d.x.between(2, 3),
    "log(z).fillna(0)": lambda d: np.log(d.z.where(d.z > 0, 1)),
    "I(x // 2 + x % 2)": lambda d: d.x // 2 + d.x % 2,
    "(g == 'v')": lambda d: d.g == "v",
    '{Q("x") * `z`}': lambda d: d.x * d.z,
}
FACTORS = {
    "C(day.dt.month)": lambda d: d.day.dt.month,
    "C(day.dt.day_name())": lambda d: d.day.dt.day_name(),
    "day.dt.to_period('Q')": lambda d: d.day.dt.to_period("Q"),
    "C(x > 3)": lambda d: d.x > 3,
    "k.astype(str)": lambda d: d.k,
    "ifelse(x > 3, g, 'low')": lambda d: d.g.astype(str).where(d.x > 3, "low"),
    "C(k, Treatment(2))": lambda d: d.k,
}
BASES = [
    *("poly(x, 4)", "scale(x)", "center(x)", "standardize(x)", "bs(x, df=6)", "bs(x, knots=[2, 3], degree=1)"),
    *("bs(x, df=5, include_intercept=True, lower_bound=0, upper_bound=6)", "cr(x, df=5)", "cr(x, knots=[2, 3])"),
    *("cr(x, df=4, constraints='center')", "cc(x, df=5)", "cc(x, df=3, constraints='center', upper_bound=7)"),
]
LEARNERS = ["cut(x, 3)", "cut(x, quantile(x))", "as.numeric(g)", "relevel(g, 2)", "poly(x, z, degree=2)"]


@pytest.mark.parametrize("text", PANDAS)
def test_numbers(frame, parse, values_of, text):
    (variable,) = parse(f"y ~ {text}").variables
    assert_allclose(values_of(variable, frame)[0], PANDAS[text](frame).to_numpy(float))


@pytest.mark.parametrize("text", FACTORS)
def test_factors(frame, parse, values_of, text):
    (variable,) = parse(f"y ~ {text}").variables
    assert list(map(label, values_of(variable, frame))) == list(map(label, FACTORS[text](frame)))


@pytest.mark.parametrize("text", BASES)
def test_bases_are_those_of_formulaic_within_the_data_and_beyond(frame, parse, values_of, text):
    (variable,), state, new = parse(f"y ~ {text}").variables, {}, pd.DataFrame({"x": [-1, 0.5, 3, 5.5, 9]})
    expected = model_matrix(re.sub(r"^(bs.*)\)$", r"\1, extrapolation='extend')", text) + " - 1", frame)
    assert_allclose(values_of(variable, frame, state).T, expected, atol=1e-12)
    assert_allclose(values_of(variable, new, state, False).T, expected.model_spec.get_model_matrix(new), atol=1e-10)


def test_a_spline_with_tied_knots_still_sums_to_one(frame, parse, values_of):
    (variable,) = parse("y ~ bs(x, df=8, include_intercept=TRUE)").variables
    assert_allclose(values_of(variable, frame.assign(x=frame.x.clip(2.5, 3.5))).sum(axis=0), 1)


@pytest.mark.parametrize("text", [*PANDAS, *FACTORS, *BASES, *LEARNERS])
def test_a_row_has_one_value_in_any_batch_and_after_saving(frame, parse, values_of, text):
    formula, state = parse(f"y ~ {text}"), {}
    together = values_of(formula.variables[0], frame, state)
    saved, state = json.loads(json.dumps([formula.to_json(), state], allow_nan=False))
    (loaded,) = Formula.from_json(saved).variables
    assert (loaded, loaded.name) == (pickle.loads(pickle.dumps(formula.variables[0])), formula.variables[0].name)
    assert bool(state) != loaded.row_wise or "as.numeric" in text or "quantile" in text
    for row in (3, 39):
        alone = values_of(
            loaded, frame[row : row + 1].assign(g=lambda d: d.g.cat.remove_unused_categories()), state, False
        )
        if isinstance(alone, pd.Categorical):
            assert str(alone[0]) == str(together[row])
        else:
            assert_allclose(alone[:, 0], together[:, row], rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("levels", [[4.0, 6.0], ["4", "6"], ["Domestic", "Foreign"]])
def test_a_factor_is_compared_with_numbers_by_its_codes(parse, values_of, levels):
    data = pd.DataFrame({"g": pd.Categorical.from_codes([0, 1, -1], levels)})
    codes = {"g": {"Domestic": 4, "Foreign": 6}} if "Foreign" in levels else {}
    for text, expected in {"g == 6": [0, 1, np.nan], "g < 5": [1, 0, np.nan], "g %in% c(4, 8)": [1, 0, 0]}.items():
        assert_array_equal(values_of(parse(f"y ~ I({text})").variables[0], data, codes=codes)[0], expected)
    assert values_of(parse("y ~ factor(g, levels=6)").variables[0], data, codes=codes).codes.tolist() == [-1, 0, -1]


@pytest.mark.parametrize(
    "text",
    [
        "I(k^2)",
        "{-x^2^0.5}",
        "I(x > 2 & z < 0 | k)",
        "I(!k)",
        "I(k * k %in% c(1, 2))",
        "I(x * 7 %% 2 + k %/% 2)",
        "I((x > 2) + (z > 0))",
    ],
)
def test_the_written_formula_means_the_same_to_patsy(frame, parse, values_of, text):
    (variable,) = parse(f"y ~ {text}").variables
    assert variable.name == text
    theirs = patsy.dmatrix(f"{variable.text} - 1", frame.astype({"k": int}))
    assert_allclose(theirs[:, -1], values_of(variable, frame)[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("I(x - x.mode()[0])", "compute the column first"),
        ("x.rank()", "compute the column first"),
        ("x.groupby(g).transform('mean')", "compute the column first"),
        ("np.cumsum(x)", "compute the column first"),
        ("x.map(lambda v: v)", "compute the column first"),
        ("I(x.__class__)", "compute the column first"),
        ("I(__import__('os') + x)", "compute the column first"),
        ("np.load(x)", "compute the column first"),
        ("np.add(x, z, k)", r"Write np.add\(x, y\)"),
        ("I(x - np.min(x, 0))", "do not fit"),
        ("I(x - mean(x, 0.1))", "do not fit"),
        ("I(x - mean(x, na.rm=FALSE))", "always passes over"),
        ("I(x, z)", "do not fit"),
        ("log(x, base=2, base=3)", "Cannot read"),
        ("poly(x, 2.5)", "whole number"),
        ("poly(x, 2, raw='no')", "TRUE or FALSE"),
        ("bs(x, df=5, knots=3)", "not both"),
        ("cut(x, 3, labels=c('a', 'b'))", "3 different labels"),
        ("factor(k, ordered=TRUE)", "do not fit"),
        ("relevel(factor(k), ref=2)", "Write ref='2' or ref='1'"),
        ("I(x * c(1, 2))", "a list"),
        ("I(0 < x < 3)", "Join them with &"),
        ("I(g > 1)", "'u' is not a number|'v' is not a number|'w' is not a number"),
        ("I(day > 3)", "as.numeric"),
        ("I(day > '01/02/2024')", "2024-01-31"),
        ("x.dt.month", "column of dates"),
        ("x + z > 3", r"inside I\(\)"),
        ("x:offset(z)", "term of its own"),
        ("x - offset(z)", "term of its own"),
        ("x | g - 1", "Only factors"),
        ("lag(x, -1:2)", "from 0 upwards"),
        pytest.param("I(" + "(" * 5000 + "x" + ")" * 5001, "too deeply", id="brackets"),
        pytest.param("I(" + "+".join("x" * 5000) + ")", "too deeply", id="sum"),
    ],
)
def test_refusals(frame, parse, values_of, text, message):
    with pytest.raises(RegselectError, match=message):
        values_of(parse(f"y ~ {text}").variables[0], frame)


def test_as_numeric_asks_what_is_meant_by_a_factor_of_numbers(frame, parse, values_of):
    with pytest.raises(RegselectError, match=r"k.astype\(float\)"):
        values_of(parse("y ~ as.numeric(k)").variables[0], frame.astype({"k": "category"}))


def test_offsets_trials_and_absorbed_factors_are_parts_of_a_formula(frame, parse):
    formula = parse("cbind(k, 3 - k) ~ . - z + offset(log(x)) + offset(z) | C(g) + g:day")
    assert formula.names == ("y", "x")
    assert formula.absorbed == parse_absorbed(["g", "g:day"], open_table(frame))
    written = "cbind(k, 3 - k) ~ y + offset(log(x)) + offset(z) | g + g:day"
    assert formula.spell(["y"]) == Formula.from_json(formula.to_json()).spell(["y"]) == written


@pytest.mark.parametrize(
    "name", ["Prix\xa0($)", "売上\u3000高", "a`b\xa0'", "two\nlines\\", "1st", "a.b", "pi", "and", "\x1b[0m"]
)
def test_any_name_can_be_written_and_prints_as_typed(name):
    table = open_table({"y": [1.0], name: [2.0]})
    (name,) = set(table.columns) - {"y"}
    assert parse_formula(f"y ~ {quote(name)}", table, []).variables == (Variable.column(name),)
    (square,) = parse_formula(f"y ~ I({quote(name)}^2)", table, []).variables
    assert Variable.from_json(square.to_json()).columns == (name,)
    assert not re.search(r"[\n\x1b]|\\xa0|\\u3000", quote(name) + square.text)


@pytest.mark.parametrize(
    "text",
    [
        "x",
        "log(x)",
        "np.log1p(x)",
        "log(x, base=3)",
        "log2(x + 1)",
        "log10(x)",
        "sqrt(x)",
        "np.arcsinh(x / 2)",
        "I(1 / x)",
        "I(5 - 100 * log(x))",
        "I((x^0.3 - 1) / 0.3)",
        "I(-x^3)",
        "exp(x)",
    ],
)
def test_a_transformed_response_gives_back_its_column_and_its_slope(frame, parse, values_of, text):
    response = parse(f"{text} ~ 1").response
    z, shifted = (values_of(response, frame.assign(x=frame.x + step))[0] for step in (0, 1e-7))
    column, values, log_derivative = untransform(response, z)
    assert column == "x"
    assert_allclose(values, frame.x)
    assert_allclose(log_derivative, np.log(abs(shifted - z) / 1e-7), atol=1e-5)


@pytest.mark.parametrize("text", ["abs(x)", "I(x^2)", "I(x / z)", "I(x + log(x))", "diff(x)", "round(x)", "I(0 * x)"])
def test_other_responses_give_nothing_back(parse, text):
    assert untransform(parse(f"{text} ~ 1").response, np.ones(3)) is None


def test_nothing_is_run_as_python():
    for path in Path(regselect.formula.__file__).parent.rglob("*.py"):
        assert not re.search(r"(?<![\w.])(eval|exec|compile)\(|import ast", path.read_text(encoding="utf-8")), path
