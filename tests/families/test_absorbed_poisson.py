"""Poisson regression with absorbed effects, against the same models with indicators."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from regselect.results.model import fresh
from regselect.search.goals import Ranking

TERMS = "a + b + c + d + e + g + rare"


def counts(seed, level):
    """Unbalanced, with heavy tails, a firm that has only zeros, and a candidate that marks only zeros."""
    rng = np.random.default_rng(seed)
    firm, year, x = rng.integers(12, size=150), rng.integers(4, size=150), rng.standard_t(4, (150, 5))
    data = pd.DataFrame(x, columns=list("abcde")).assign(firm=firm, year=year, g=rng.choice(list("uvw"), 150))
    data["time"], data["w"] = rng.uniform(1, 3, 150), rng.integers(1, 3, 150)
    eta = level + np.sin(firm) + year / 5 + x.clip(-4, 4) @ rng.choice([0, 0.05, 0.3], 5)
    data["y"] = rng.poisson(data.time * np.exp(eta)) * (firm > 0)
    return data.assign(
        rare=(data.y == 0) & (rng.random(150) < (0.1 if seed % 2 else 0)) | (seed % 2 == 0) & (firm == 0) & (year > 1)
    )


@pytest.mark.parametrize(("seed", "level"), list(enumerate([-1.5, -1, 0, 1, 2, 6])))
def test_the_search_equals_that_with_indicators(seed, level):
    data, options = counts(seed, level), {"family": "poisson", "criterion": "aic", "weights": "w"}
    found = rs.select(f"y ~ {TERMS} + offset(log(time)) | firm + year", data, **options)
    kept = ["C(firm)", "C(year)"]
    explicit = rs.select(f"y ~ {TERMS} + C(firm) + C(year) + offset(log(time))", data, keep=kept, **options)
    assert found.proven
    assert [model.score() for model in found.models] == approx([model.score() for model in explicit.models], abs=1e-6)
    ours, theirs = found.best, explicit.best
    assert ours.coef.to_dict() == approx(theirs.coef[ours.coef.index].to_dict(), abs=1e-6, nan_ok=True)
    assert ours.std_errors.to_dict() == approx(theirs.std_errors[ours.coef.index].to_dict(), rel=1e-5, nan_ok=True)
    assert (ours.deviance, ours.r2, ours.n_coefs) == approx((theirs.deviance, theirs.r2, theirs.n_coefs))
    assert pickle.loads(pickle.dumps(ours)).predict(data).tolist() == approx(theirs.predict(data).tolist(), abs=1e-5)


@pytest.mark.parametrize(("seed", "level"), [(0, -1.5), (1, 0), (2, 3)])
def test_both_bounds_hold_for_every_model_and_are_of_use(seed, level):
    model = rs.fit("y ~ a + b + c + d + rare | firm + year", counts(seed, level), family="poisson")
    problem = fresh(model, "").scoring.likelihood.problem
    members = np.array([np.isin(range(5), own) for k in range(6) for own in combinations(range(5), k)], dtype=np.int8)
    deviances, expansion = problem.refit(members)[0], problem.expansion
    rss = expansion.quadratic.problem.refit(members)[0]
    close = np.array([expansion.close_bound(problem.columns(own)) for own in members])
    assert (expansion.bound(rss) <= deviances).all() and (close <= deviances).all()
    assert (rss <= expansion.rss_at(deviances)).all()
    assert np.median((close - deviances.min())[:-1] / (deviances - deviances.min() + 1e-9)[:-1]) > 0.5


def test_other_searches_and_a_pickled_explorer():
    data, options = counts(3, 1), {"family": "poisson", "criterion": "schwarz"}
    for search in rs.stepwise, rs.best_subsets:
        ours = search(f"y ~ {TERMS} | firm", data, **options)
        theirs = search(f"y ~ {TERMS} + C(firm)", data, keep="C(firm)", **options)
        assert [model.score() for model in ours.models] == approx([model.score() for model in theirs.models])
    scoring = ours.scoring
    goal = Ranking(scoring.likelihood.problem, [scoring.criterion()], scoring.sample, 1, (0, None))
    explorer = pickle.loads(pickle.dumps(goal.problem.explorer(goal))).run(np.inf)
    assert explorer.goal.best_score == approx(ours.best.score())


def test_other_families_say_why_they_cannot_absorb():
    with pytest.raises(rs.RegselectError, match="incidental parameter"):
        rs.fit("I(y > 1) ~ a | firm", counts(0, 0), family="binomial")


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_fits_in_which_some_means_are_far_below_their_counts(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_t(1.5, (40, 5)), columns=list("abcde")).assign(
        f=np.arange(40) % 8, t=np.arange(40) // 8
    )
    data["e"] = rng.random(40) < 0.1
    data["y"] = rng.poisson(np.exp((data.a + data.b / 2).clip(-6, 12)) * rng.gamma(1, 1, 40)) * ~data.e
    for terms in "d", "c + d", "c + e":
        absorbed, explicit = (
            rs.fit(f"y ~ {terms} {rest}", data, family="poisson") for rest in ("| f + t", "+ C(f) + C(t)")
        )
        assert absorbed.deviance == approx(explicit.deviance, rel=1e-8)
