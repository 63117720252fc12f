"""Inference given the search, against a slow twin that lists every rival."""

from itertools import combinations, pairwise

import mpmath
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import regselect as rs
from regselect.criteria import CRITERIA, Sample
from regselect.inference import selective
from regselect.results.selective import inference_is_quick, inference_table

CARS = rs.datasets.mtcars()


def by_enumeration(blocks, y, found, permitted=lambda terms: True, weights=None, level=0.95):
    """From the rows. Each change of winner along a coefficient's direction is found on a grid, and then bisected."""
    n, root = len(y), np.ones(len(y)) if weights is None else np.sqrt(weights)
    y, criterion = y * root, CRITERIA[found.criterion]
    models = [terms for size in range(len(blocks) + 1) for terms in combinations(blocks, size) if permitted(terms)]
    xs = [np.column_stack([np.ones(n), *(blocks[term] for term in terms)]) * root[:, None] for terms in models]
    makers = np.array([np.eye(n) - x @ np.linalg.pinv(x) for x in xs])
    k, winner = np.array([x.shape[1] for x in xs]), models.index(found.best.terms)
    variance = found.to_dict()["variance"]
    sample = Sample(n, variance, base_rank=k.min(), n_free=sum(np.size(b) // n for b in blocks.values()) + 1 - k.min())

    rows = []
    for eta in np.linalg.pinv(xs[winner]):
        estimate, se = eta @ y, np.sqrt(variance * eta @ eta)
        move, residual = makers @ eta * se / (eta @ eta), makers @ y
        a, b, c = (move * move).sum(axis=1), (move * residual).sum(axis=1), (residual * residual).sum(axis=1)

        def wins(t, a=a, b=b, c=c):
            t = np.atleast_1d(t)[:, None]
            return np.nanargmin(criterion.score(a * t * t + 2 * b * t + c, k, sample), axis=1) == winner

        grid = np.sinh(np.linspace(-8, 8, 4001))
        state = wins(grid)
        low, high = grid[:-1][np.diff(state)], grid[1:][np.diff(state)]
        for _ in range(50):
            same = wins((low + high) / 2) == wins(low)
            low, high = np.where(same, (low + high) / 2, low), np.where(same, high, (low + high) / 2)
        ends = sorted([-np.inf, 0, np.inf, *low])
        support = [(lo, hi) for lo, hi in pairwise(ends) if wins((max(lo, -1400) + min(hi, 1400)) / 2)[0]]

        def tails(mean, support=support):
            masses = [
                mpmath.ncdf(min(hi - mean, mean - lo)) - mpmath.ncdf(min(lo - mean, mean - hi)) for lo, hi in support
            ]
            below = sum(mass for mass, (_, hi) in zip(masses, support, strict=True) if hi <= 0)
            above = sum(mass for mass, (_, hi) in zip(masses, support, strict=True) if hi > 0)
            return float(below / sum(masses)), float(above / sum(masses))

        bounds = [optimize.brentq(lambda m, s=side: tails(m)[s] - (1 - level) / 2, -1e4, 1e4) for side in (1, 0)]
        rows.append([estimate, *(estimate + se * np.array(bounds)), 2 * min(tails(-estimate / se))])
    return np.array(rows)


def check(found, expected, level=0.95):
    table = inference_table(found, level)
    assert list(table.index) == list(found.best.coef.index)
    assert table.to_numpy() == approx(expected, rel=1e-6, abs=1e-11)


def correlated(seed, n, p):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    return x, x @ (rng.choice([0, 1, 2, 6], p) / np.sqrt(n)) + rng.standard_normal(n)


@pytest.mark.parametrize(("seed", "criterion"), list(enumerate(CRITERIA)))
def test_every_criterion_equals_enumeration(seed, criterion):
    x, y = correlated(seed, 40, 6)
    found = rs.select(x, y, criterion=criterion)
    check(found, by_enumeration({f"x{j}": x[:, j] for j in range(6)}, y, found))


@pytest.mark.parametrize("seed", range(4))
def test_sawas_criterion_where_it_is_not_monotone(seed):
    x, y = correlated(seed, 10, 7)
    found = rs.select(x, y + x[:, :5].sum(axis=1), criterion="sawa", variance=3.0)
    check(found, by_enumeration({f"x{j}": x[:, j] for j in range(7)}, y + x[:, :5].sum(axis=1), found))


@pytest.mark.parametrize("seed", range(3))
def test_factors_hierarchy_keep_weights_and_size_limits(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((60, 4)), columns=list("abck")).assign(g=rng.choice(list("uvw"), 60))
    data["y"] = data.eval("0.3 * a + 0.3 * a * b + 0.2 * c") + 0.6 * (data.g == "v") + rng.standard_normal(60)
    weights = rng.uniform(0.5, 2, 60)
    found = rs.select("y ~ k + g + c + a * b", data, keep="k", weights=weights, criterion="aic", max_size=5)
    blocks = {"k": data.k, "g": pd.get_dummies(data.g).to_numpy(float)[:, 1:], "c": data.c, "a": data.a, "b": data.b}

    def permitted(terms):
        return "k" in terms and len(terms) < 6 and ("a:b" not in terms or {"a", "b"} <= set(terms))

    check(
        found, by_enumeration(blocks | {"a:b": data.a * data.b}, data.y.to_numpy(), found, permitted, weights, 0.9), 0.9
    )


def test_it_is_the_same_when_searches_find_too_many_models_to_list(monkeypatch):
    found = rs.select(*correlated(1, 80, 12), criterion="aic")
    expected = inference_table(found, 0.95).to_numpy()
    monkeypatch.setattr(selective, "_MOST_LISTED", 2)
    check(found, expected)


def test_p_values_are_uniform_under_the_null_where_the_usual_ones_are_not():
    rng, exact, usual = np.random.default_rng(0), [], []
    x = rng.standard_normal((50, 5)) + rng.standard_normal((50, 1))
    while len(exact) < 80:
        found = rs.select(x, rng.standard_normal(50), criterion="aic", variance=1.0, intercept=False, top=1)
        if found.best.terms:
            exact.append(inference_table(found, 0.95)["p_value"].iloc[0])
            usual.append(2 * stats.norm.sf(abs(found.best.coef / found.best.std_errors).iloc[0]))
    assert stats.kstest(exact, "uniform").pvalue > 0.05
    assert stats.kstest(usual, "uniform").pvalue < 1e-10


def test_it_takes_under_fifty_searches_a_coefficient(monkeypatch):
    found, searches = rs.select(*correlated(2, 300, 30), criterion="aic"), []
    listing = selective._Listing
    monkeypatch.setattr(selective, "_Listing", lambda *arguments: searches.append(1) or listing(*arguments))
    assert len(inference_table(found, 0.95)) < len(searches) < 50 * found.best.n_coefs
    assert inference_is_quick(found)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rs.stepwise("mpg ~ .", CARS), "proven winner"),
        (lambda: rs.select("mpg ~ .", CARS, vcov="hc1"), "independent errors"),
        (lambda: rs.select("mpg ~ .", CARS, criterion=lambda rss, k: rss + 9 * k), "not a function"),
        (lambda: rs.select("mpg ~ .", CARS[:8], max_size=2), "needs an error variance"),
        (lambda: rs.select("mpg ~ .", CARS[:13]), "Give max_size"),
        (lambda: rs.select("mpg ~ .", CARS, variance="smallest"), "itself found by a search"),
    ],
)
def test_refusals(call, words):
    found = call()
    assert not inference_is_quick(found)
    with pytest.raises(rs.RegselectError, match=words):
        inference_table(found, 0.95)


def test_with_few_rows_and_no_choice_it_is_the_usual_t_inference():
    hald = rs.datasets.hald()
    table = inference_table(rs.select("y ~ x1", hald, keep="x1"), 0.95)
    assert table.to_numpy() == approx(rs.fit("y ~ x1", hald).table()[table.columns].to_numpy())
