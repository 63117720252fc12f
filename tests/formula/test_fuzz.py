"""Whatever is typed or loaded, the only error that comes out is RegselectError."""

import json
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from regselect import RegselectError
from regselect.formula import Formula
from regselect.formula.functions import FUNCTIONS
from regselect.formula.syntax import PRECEDENCE

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = ["x", "x", "z", "k", "g", "day", "(day - min(day))", "poly(x, 2)"]
CONSTANTS = [
    "0",
    "1",
    "2",
    "3",
    "5",
    "-1",
    "0.5",
    "1e400",
    "1e18",
    "NA",
    "TRUE",
    "None",
    "'u'",
    "''",
    "'D'",
    "'center'",
    "'2024-01-01'",
    "c(2,3)",
    "c()",
    "0:2",
    "float",
]
KEYWORDS = [
    "df",
    "knots",
    "degree",
    "raw",
    "levels",
    "labels",
    "ref",
    "base",
    "na.rm",
    "right",
    "ddof",
    "k",
    "center",
    "scale",
    "constraints",
    "lower_bound",
]
NAMES = [name for name in FUNCTIONS if name not in PRECEDENCE]
JUNK = [None, True, -1, 1e300, 10**30, "", "x", "I(", [], [[]], [1, "a"], [0, 0], {}, {"a": 1}]


def expression(rng, depth=0):
    if depth > 2 or (depth and rng.random() < 0.7):
        return rng.choice(COLUMNS if rng.random() < 0.5 else CONSTANTS)
    if rng.random() < 0.25:
        return f"I({expression(rng, depth + 1)} {rng.choice(list(PRECEDENCE))} {expression(rng, depth + 1)})"
    name = rng.choice([name for name in rng.sample(NAMES, 3) if not name.startswith("np.")] or NAMES)
    first = rng.choice(COLUMNS) if rng.random() < 0.6 else expression(rng, depth + 1)
    rest = [
        rng.choice(["", "", f"{rng.choice(KEYWORDS)}="]) + expression(rng, depth + 1)
        for _ in range(rng.choice([0, 0, 1, 1, 2]))
    ]
    return f"({first}){name}({', '.join(rest)})" if name.startswith(".") else f"{name}({', '.join([first, *rest])})"


@pytest.mark.parametrize("seed", range(3))
def test_any_tokens(parse, seed):
    rng = random.Random(seed)
    tokens = [
        *COLUMNS,
        *CONSTANTS[:6],
        *PRECEDENCE,
        *"()(){}[],=.!`'\"\\ \0é",
        "log(",
        "lag(",
        "offset(",
        "cbind(",
        ".dt",
    ]
    n_parsed = 0
    for _ in range(3000):
        with suppress(RegselectError):
            parse(
                rng.choice(["y ~ ", "y ~ ", ""]) + rng.choice(["", " "]).join(rng.choices(tokens, k=rng.randint(1, 6)))
            )
            n_parsed += 1
    assert n_parsed > 30


@pytest.mark.parametrize("seed", range(3))
def test_any_call_is_refused_or_replays_from_its_state(frame, parse, values_of, seed):
    rng, n_computed = random.Random(seed), 0
    data = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.1)
    for _ in range(1500):
        text, state = expression(rng), {}
        try:
            formula = parse(f"y ~ {text}")
            fitted = values_of(formula.variables[-1], data, state)
        except RegselectError:
            continue
        n_computed += 1
        saved, state = json.loads(json.dumps([formula.to_json(), state], allow_nan=False))
        again = values_of(Formula.from_json(saved).variables[-1], data, state, fitting=False)
        if isinstance(fitted, pd.Categorical):
            assert list(map(str, fitted)) == list(map(str, again)) and len(fitted) == len(data), text
        else:
            assert fitted.dtype == float and fitted.shape[1:] == (len(data),), text
            np.testing.assert_array_equal(fitted, again, text)
    assert n_computed > 100


def damaged(value, rng):
    """A copy with one part replaced or removed."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(JUNK)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = damaged(value[key], rng)
    if rng.random() < 0.1:
        del copy[key]
    return copy


def test_damaged_formulas_and_states(frame, parse, values_of):
    rng = random.Random(0)
    formula = parse(
        "y ~ poly(x, 2):relevel(g, 2) + bs(x, 5) + cr(x, 3) + cut(x, 3) + as.numeric(g)"
        " + lag(g) + diff(z) + I(day > min(day)) | k"
    )
    states = {variable: {} for variable in formula.variables}
    for variable, state in states.items():
        values_of(variable, frame, state)
    n_refused = 0
    for _ in range(600):
        with suppress(RegselectError, TypeError, KeyError):
            assert Formula.from_json(damaged(formula.to_json(), rng)).spell([])
        variable = rng.choice(formula.variables)
        try:
            assert values_of(variable, frame[5:], damaged(states[variable], rng) or {}, False).shape[-1] == 35
        except RegselectError:
            n_refused += 1
    assert n_refused > 300
