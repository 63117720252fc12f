"""The sums over models, beside their slow twin: fit every permitted subset from the rows, and weigh it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from regselect.criteria import CRITERIA
from regselect.linear.all_models.averaging import LinearAverager
from regselect.linear.all_models.regressors import Regressors
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.search import Resources
from regselect.search.averaging import Weighting, sample_models
from regselect.search.enumeration import count_models, models
from regselect.search.goals import Ranking
from regselect.search.resources import Clock
from tests.search.brute import KINDS, Case, correlated


def mutual(rng):
    """Two terms that enter only together, and one that requires an earlier and a later one."""
    return Case.plain(*correlated(rng, 200, 8), requires={1: (5,), 5: (1,), 3: (0, 7)})


def collinear(rng):
    x, y = correlated(rng, 50, 9)
    x[:, 4], x[:, 7] = x[:, 2] + 1e-7 * x[:, 4], x[:, 1] - x[:, 8] + 3e-4 * x[:, 7]
    return Case.plain(x, y)


def sharp(rng):
    """Coefficients of ten million standard errors, whose variance a difference of raw moments would lose."""
    x, y = correlated(rng, 40, 8)
    return Case.plain(x, y + 1e6 * x[:, 2] - 1e6 * x[:, 6])


def wide(rng):
    return Case.plain(*correlated(rng, 8, 10))


CASES = [*KINDS, mutual, collinear, sharp, wide]


def averager_for(case, name, sizes=(0, None), prior=0.0):
    problem, triangle = case.problem(), Triangle.of(case.x, case.y, case.weights)
    goal = Ranking(problem, [CRITERIA[name]], case.sample(problem), 5, sizes)
    return LinearAverager(
        Weighting(goal, prior * np.arange(len(problem.free) + 1)), Regressors.of(triangle, case.layout)
    )


def slow_average(case, subsets, weighting):
    goal, layout, triangle = weighting.goal, case.layout, Triangle.of(case.x, case.y, case.weights)
    subsets = [s for s in subsets if goal.first <= s.n_coefs - goal.problem.base_rank <= goal.last]
    rss, k = np.array([(s.deviance, s.n_coefs) for s in subsets]).T
    scores = goal.criteria[0].score(rss, k, goal.sample) * goal.criteria[0].deviance_scale(goal.sample)
    scores = np.where(rss == 0, 1e4 * (k - 100), scores)
    prior = weighting.log_prior[[len(s.terms) - len(layout.kept) for s in subsets]]
    weights = softmax(np.nan_to_num(prior - scores / 2, nan=-np.inf))
    coefs, variances = np.zeros((2, len(subsets), case.x.shape[1] + layout.intercept))
    for i in np.flatnonzero(weights > 1e-40):
        fit = LeastSquares(triangle, layout).fit(layout.columns(subsets[i].terms), layout.intercept)
        places = np.r_[: int(layout.intercept), fit.columns + layout.intercept]
        coefs[i, places], variances[i, places] = (
            fit.beta,
            fit.unscaled_covariance.diagonal() * rss[i] / (len(case.y) - k[i]),
        )
    coef = weights @ coefs
    return {
        "n_models": np.count_nonzero(~np.isnan(scores)),
        "inclusion": weights @ [np.isin(goal.problem.free, s.terms) for s in subsets],
        "coef": coef,
        "error": np.sqrt(weights @ (variances + (coefs - coef) ** 2)),
        "shares": np.sort(weights)[::-1][:5],
        "rank": weights @ k - goal.problem.base_rank,
    }


@pytest.fixture(scope="module", params=CASES)
def case(request):
    built = request.param(np.random.default_rng(7))
    return built, built.all_subsets()


def test_the_listing_has_each_model_of_the_search_once(case):
    case, subsets = case
    for most in (None, 3):
        goal = averager_for(case, "aic", (0, most)).weighting.goal
        terms, problem = np.arange(len(goal.problem.free)), goal.problem
        listed = [problem.subset(*each, 0.0)[:2] for batch in models(goal, terms) for each in zip(*batch, strict=True)]
        assert sorted(listed) == sorted(s[:2] for s in subsets if s.n_coefs - problem.base_rank <= goal.last)
        assert count_models(goal, terms, np.inf) >= len(listed)


@pytest.mark.parametrize(
    ("name", "sizes", "prior"), [("sawa", (0, None), 0), ("bayes_risk", (2, 5), 0), ("ebic", (0, None), -0.7)]
)
def test_the_sum_agrees_with_its_slow_twin(case, name, sizes, prior):
    case, subsets = case
    averager = averager_for(case, "aicc" if len(case.y) < 10 else name, sizes, prior)
    expected, quickest = slow_average(case, subsets, averager.weighting), averager.summation(10)
    for tail in (quickest.tail, quickest.tail[::2], quickest.tail[:0]):
        pool, finished = replace(quickest, tail=tail, n_listed=1).run(Clock(Resources(threads=1)), lambda _: None)
        assert finished
        assert pool.n_models == expected["n_models"]
        np.testing.assert_allclose(pool.inclusion, expected["inclusion"], atol=1e-7)
        np.testing.assert_allclose(pool.rank, expected["rank"], atol=1e-6)
        np.testing.assert_allclose([pool.shares[m] for m in pool.leaders], expected["shares"], atol=1e-7)
        scale = expected["error"] + 1e-6 * abs(expected["coef"]) + 1e-6 * (case.problem().full_deviance == 0) + 1e-12
        assert (abs(pool.coef - expected["coef"]) <= 1e-6 * scale).all()
        assert (abs(np.sqrt(pool.variance) - expected["error"]) <= 1e-6 * scale).all()


@pytest.mark.parametrize(("name", "sizes", "prior"), [("sawa", (0, None), 0), ("aicc", (4, 4), -0.7)])
def test_sampling_agrees_with_the_sum_within_its_stated_error(case, name, sizes, prior):
    case, _ = case
    averager, clock = (
        averager_for(case, "aicc" if len(case.y) < 10 else name, sizes, prior),
        Clock(Resources(threads=1)),
    )
    exact, _ = averager.summation(10).run(clock, lambda _: None)
    sampled = sample_models(averager, 8_000, 60, np.random.default_rng(0), clock, lambda _: None)
    unseen = 0.02 if sizes[0] else 0.002  # at one size, so short a run may miss a light model several flips away
    assert (abs(sampled.pool.inclusion - exact.inclusion) <= 5 * sampled.inclusion_error + unseen).all()
    assert sampled.inclusion_error.max() < 0.1


@pytest.mark.parametrize(("name", "sizes", "prior"), [("sawa", (0, None), 0), ("schwarz", (3, 12), -0.7)])
def test_passing_over_light_models_changes_nothing(name, sizes, prior):
    rng = np.random.default_rng(0)
    x, y = correlated(rng, 200, 19)
    case = Case.plain(x, y + x[:, :6] @ [2, 1, 1, 0.5, 0.5, 0.3], requires={17: (1,), 18: (7, 8)})
    way, clock = averager_for(case, name, sizes, prior).summation(10), Clock(Resources(threads=1))
    heads, ranks = map(np.concatenate, zip(*models(way.weighting.goal, way.listed_terms), strict=True))
    (expected,), (pool, _) = way.pools(heads, ranks), way.run(clock, lambda _: None)
    assert way.prepared().add_up(heads, ranks)[1] > expected.n_models / 4
    assert (pool.n_models, list(pool.leaders)) == (expected.n_models, list(expected.leaders))
    for field in "inclusion", "coef", "variance":
        np.testing.assert_allclose(getattr(pool, field), getattr(expected, field), rtol=1e-9, atol=1e-12)
