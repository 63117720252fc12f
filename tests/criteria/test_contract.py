"""What the search relies on, for every criterion."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regselect.criteria import CONVENTIONS, CRITERIA, Sample, resolve


def final_prediction_error(rss, k):
    return math.log(rss) + k / 7


EVERY = pytest.mark.parametrize(
    "criterion", [*CRITERIA.values(), resolve(3.5), resolve(final_prediction_error)], ids=lambda c: c.name
)


def sample_of(n, variance=2.0):
    return Sample(n, variance, log_weights=1.5, null_deviance=50 * n, n_free=n + 3)


@EVERY
@pytest.mark.parametrize("n", [5, 16, 60])
def test_rises_with_size_and_is_undefined_past_its_range(criterion, n):
    k = np.arange(n + 3)
    scores = criterion.score(np.geomspace(0.1, 1e4, 12)[:, None], k, sample_of(n))
    defined = k <= n - criterion.spare_rows(Sample(n))
    assert (np.diff(scores[:, defined]) > 0).all()
    assert np.isnan(scores[:, ~defined]).all()
    assert (np.isnan(criterion.ceiling(scores[5, 1], k, sample_of(n))) == ~defined).all()


@EVERY
@pytest.mark.parametrize("seed", range(8))
def test_ceiling_is_the_supremum(criterion, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, 30))
    sample, k = sample_of(n, 10 ** rng.uniform(-2, 2)), np.arange(1, n - 2)
    score = float(criterion.score(sample.variance * n * rng.uniform(0.3, 3), rng.choice(k), sample))
    ceiling = criterion.ceiling(score, k, sample)
    k, ceiling = k[ceiling > 0], ceiling[ceiling > 0]
    assert_allclose(criterion.score(ceiling, k, sample), score, rtol=1e-9, atol=1e-9)
    assert (criterion.score(ceiling * np.geomspace(1 + 1e-7, 1e4, 150)[:, None], k, sample) > score).all()


@pytest.mark.parametrize(("n", "k"), [(16, 10), (10, 7), (16, 6), (17, 7), (400, 398), (5000, 4000)])
def test_sawas_ceiling_around_its_dip(n, k):
    sawa, sample = CRITERIA["sawa"], Sample(n, 1.0)
    rss = np.geomspace(0.5, 20 * n, 40_000)
    scores = sawa.score(rss, k, sample)
    floor = np.minimum.accumulate(scores[::-1])[::-1]
    assert_allclose(sawa.least_score(rss, k, sample), floor, rtol=1e-7, atol=1e-4)
    for level in np.r_[scores[50:-50:997], np.unique(floor)[:-50:997]] + 1e-7:
        if level < scores[-1]:
            assert_allclose(sawa.ceiling(level, np.array([k]), sample), rss[scores <= level].max(), rtol=2e-3)


@EVERY
def test_least_score_is_a_rising_lower_bound(criterion):
    rss, k, sample = np.geomspace(1, 1e3, 60)[:, None], np.arange(1, 14), sample_of(16)
    least = criterion.least_score(rss, k, sample)
    assert (least <= criterion.score(rss, k, sample)).all()
    assert (np.diff(least, axis=0) >= 0).all() and (np.diff(least, axis=1) > 0).all()


@EVERY
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_conventions_keep_the_ranking(criterion, convention):
    rng = np.random.default_rng(0)
    scores = criterion.score(rng.uniform(20, 90, 40), rng.integers(1, 9, 40), sample_of(30))
    assert (np.argsort(criterion.reported(scores, sample_of(30), convention)) == np.argsort(scores)).all()


@EVERY
def test_a_perfect_fit_never_scores_minus_infinity(criterion):
    assert not np.isinf(criterion.score(np.array([0.0]), 3, sample_of(20))).any()


@EVERY
def test_pickles(criterion):
    assert pickle.loads(pickle.dumps(criterion)).score(9.0, 3, sample_of(20)) == criterion.score(9.0, 3, sample_of(20))
