"""`select`, `stepwise` and `compare` give one score and one order to the same models."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from regselect.criteria import CRITERIA

NAMES = list("abcd")
SUBSETS = [terms for size in range(5) for terms in combinations(NAMES, size)]
FORMULAS = [f"y ~ {' + '.join(terms) or 1}" for terms in SUBSETS]


def problem(seed):
    """From more rows than any model needs to fewer than the largest does; with perfect fits, true and by chance."""
    rng = np.random.default_rng(seed)
    kind, n = ("noisy", "exact", "repeated row")[seed % 3], (4, 5, 6, 7, 30)[seed // 3 % 5]
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=NAMES)
    data["y"] = data.a - data.c + (kind != "exact") * rng.normal(size=n)
    if kind == "repeated row":
        data.iloc[-1] = data.iloc[0]
    return data


def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except rs.RegselectError:
        return None


def assert_one_order(data, criterion, **options):
    options["criterion"] = criterion
    compared = attempt(rs.compare, FORMULAS, data, **options)
    searched = attempt(rs.select, "y ~ a + b + c + d", data, top=16, max_size=4, **options)
    assert (compared is None) == (searched is None)
    if compared is None:
        return
    assert compared.criterion == searched.criterion
    ranks = dict(zip(SUBSETS, compared._ranks[compared.criterion], strict=True))
    scores = {model.terms: model.score() for model in compared.models}
    assert ranks[compared.best.terms] == ranks[searched.best.terms]

    listed = [model.terms for model in searched.models]
    distinct = [model.terms for model in compared.models if model.size == len(model.terms)]  # no term is aliased
    assert set(listed) == {terms for terms in distinct if not math.isnan(ranks[terms])}
    assert [ranks[terms] for terms in listed] == approx(sorted(ranks[terms] for terms in listed), rel=1e-9, abs=0)
    assert [m.score() for m in searched.models] == approx([scores[terms] for terms in listed], rel=1e-6, nan_ok=True)

    walked = rs.stepwise("y ~ a + b + c + d", data, direction="both", max_size=4, **options)
    path = [step.model for step in walked.path]
    assert [m.score() for m in path] == approx([scores[m.terms] for m in path], rel=1e-6, nan_ok=True)
    end = walked.best.terms
    neighbours = [terms for terms in SUBSETS if len(set(terms) ^ set(end)) == 1]
    assert not any(ranks[terms] < ranks[end] - 1e-9 * abs(ranks[end]) for terms in neighbours)


@pytest.mark.parametrize("seed", range(15))
def test_least_squares(seed):
    criteria = [*CRITERIA, 3.0]
    for criterion in ["auto", "aicc", *criteria[seed % 4 :: 4]]:
        assert_one_order(problem(seed), criterion)


@pytest.mark.parametrize("options", [{"vcov": "hc1"}, {"cluster": np.arange(120) // 4}], ids=["hc1", "cluster"])
@pytest.mark.parametrize("criterion", ["auto", "wald"])
def test_robust_errors(criterion, options):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 5)), columns=[*NAMES, "y"])
    assert_one_order(data.assign(y=0.3 * data.a + data.y * data.b), criterion, **options)


def test_a_fit_that_is_perfect_by_chance_does_not_win():
    cars = rs.datasets.mtcars()[:8]
    formulas = ["mpg ~ wt", "mpg ~ cyl + disp + hp + drat + vs + am"]  # two of the rows agree in all of these
    found = rs.compare(formulas, cars, criterion="aicc")
    assert found.models[1].rss == 0 and math.isnan(found.models[1].score())
    assert found.best is found.models[0] and "no score for model 2" in str(found)


@pytest.mark.parametrize("family", ["binomial", "poisson", "negbin", "gamma"])
def test_other_families(family):
    """With few rows, the larger binomial models separate them all. The counts are overdispersed."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(16, 4)), columns=NAMES)
    amounts = np.exp(1 + data.a - 0.5 * data.c) * rng.gamma(4, 1 / 4, 16)
    data["y"] = {"binomial": 1.0 * (amounts > 2), "gamma": amounts}.get(family, rng.poisson(5 * amounts))
    for criterion in "auto", "ebic":
        assert_one_order(data, criterion, family=family)
