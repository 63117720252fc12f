import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs

CARS = rs.datasets.mtcars()
DIRECTIONS = ["forward", "backward", "both"]


def walk_by_lookup(models, direction):
    """The slow twin: step between neighbours in the table of all permitted models."""
    path = [(max if direction == "backward" else min)(models, key=len)]
    while True:
        here = path[-1]
        adds = [terms for terms in models if terms > here and len(terms - here) == 1 and direction != "backward"]
        drops = [terms for terms in models if terms < here and len(here - terms) == 1 and direction != "forward"]
        best = min([here, *adds, *drops], key=lambda terms: models[terms].score())
        if best == here:
            return [models[terms] for terms in path]
        path.append(best)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(("seed", "criterion"), list(enumerate(["sawa", "aic", "aicc", "cp", "theil", "ebic", 0.5])))
def test_path_agrees_with_the_slow_twin(seed, criterion, direction):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((60, 4)), columns=list("abcd")).assign(g=rng.choice(list("pqr"), 60))
    data["e"] = data["a"] + data["b"] + 0.5 * rng.standard_normal(60)  # enters first, and may leave later
    data["y"] = data["a"] + data["b"] + (data["g"] == "p") * data["c"] + 0.5 * rng.standard_normal(60)
    formula = "y ~ a * b + c * g + d + e"
    options = {"criterion": criterion, "weights": rng.uniform(1, 2, 60), "keep": ["d"][: seed % 2]}
    models = {frozenset(model.terms): model for model in rs.select(formula, data, top=1000, **options).models}
    expected, found = walk_by_lookup(models, direction), rs.stepwise(formula, data, direction=direction, **options)
    assert [step.model.terms for step in found.path] == [model.terms for model in expected]
    assert [step.score for step in found.path] == approx([model.score() for model in expected])
    assert found.best == found.models[0] == found.path[-1].model
    assert not found.proven
    assert found.lower_bound <= min(model.score() for model in models.values())


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize(("least", "most"), [(0, 1), (6, 7), (0, 0)])
def test_size_limits_force_moves(direction, least, most):
    found = rs.stepwise("mpg ~ .", CARS, direction=direction, min_size=least, max_size=most)
    assert all(least <= model.size <= most for model in found.models)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_of_equal_terms_the_earlier_stays(direction):
    found = rs.stepwise("mpg ~ wt + wt2 + hp", CARS.assign(wt2=CARS["wt"] * 2), direction=direction)
    assert found.best.terms == ("wt", "hp")
    assert not any({"wt", "wt2"} <= set(model.terms) for model in found.models)


def test_a_term_that_becomes_redundant_leaves_even_going_forward():
    area = np.arange(120) % 6
    y = 10 * (area // 2) + area % 2 + 0.2 * np.random.default_rng(0).standard_normal(120)
    data = {"city": [f"c{a // 2}" for a in area], "area": [f"a{a}" for a in area], "y": y}
    path = rs.stepwise("y ~ city + area", data, direction="forward", requires={}, criterion=120).path
    assert [(step.action, step.term) for step in path[1:]] == [("add", "city")]
    assert rs.stepwise("y ~ city + area", data, direction="forward", min_size=3, criterion=120).best.terms == ("area",)


@pytest.mark.parametrize("direction", ["backward", "both"])
@pytest.mark.parametrize("criterion", ["auto", "sawa", "theil"])
def test_a_perfect_fit_is_pared_down(direction, criterion):
    found = rs.stepwise("mpg ~ .", CARS.assign(mpg=CARS["wt"] - CARS["drat"]), direction=direction, criterion=criterion)
    assert (found.best.terms, found.best.rss) == (("drat", "wt"), 0)


def test_more_columns_than_rows():
    assert math.isfinite(rs.stepwise("mpg ~ .", CARS[:8]).best.score())
    with pytest.raises(rs.RegselectError, match="'forward'"):
        rs.stepwise("mpg ~ .", CARS[:8], direction="backward")


def test_backward_from_a_full_model_that_has_no_score():
    found = rs.stepwise("mpg ~ cyl + disp + hp + wt + qsec + drat", CARS[:8], direction="backward", criterion="aicc")
    assert math.isnan(found.path[0].score)
    assert math.isfinite(found.best.score())


def test_the_time_limit_ends_the_path():
    found = rs.stepwise("mpg ~ .", CARS, time_limit=0)
    assert len(found.path) == 1
    assert any("time limit" in note for note in found.notes)


def test_a_path_by_a_users_function_pickles():
    found = pickle.loads(pickle.dumps(rs.stepwise("mpg ~ .", CARS, criterion=lambda rss, k: rss + 20 * k)))
    assert list(found.steps()["custom"]) == approx([step.model.rss + 20 * step.model.n_coefs for step in found.path])


def test_an_unknown_direction():
    with pytest.raises(rs.RegselectError, match="Did you mean 'backward'"):
        rs.stepwise("mpg ~ .", CARS, direction="backwards")


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_terms_that_require_each_other_move_together(direction):
    cars, options = rs.datasets.mtcars(), {"requires": {"wt": "hp", "hp": "wt", "drat": "gear", "gear": "drat"}}
    found = rs.stepwise("mpg ~ wt + hp + drat + gear", cars, direction=direction, criterion="schwarz", **options)
    assert found.best == rs.select("mpg ~ wt + hp + drat + gear", cars, criterion="schwarz", **options).best
    assert [step.term for step in found.path[1:]] == ["drat, gear" if direction == "backward" else "wt, hp"]


@pytest.mark.parametrize("family", ["gaussian", "gamma", "poisson"])
@pytest.mark.parametrize("min_size", [0, 3])
def test_an_aliased_term_is_not_added_and_dropped_for_ever(family, min_size):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.standard_normal((60, 4)), columns=list("abcd"))
        data = data.assign(total=data.a + data.b, y=1 + rng.poisson(np.exp(2 + data.a / 2 - data.b / 3)))
        found = rs.stepwise("y ~ .", data, family=family, direction="forward", min_size=min_size)
        assert set(found.steps()["action"]) == {"start", "add"}
