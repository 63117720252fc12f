import numpy as np
import pytest

from regselect.criteria import CRITERIA, resolve
from regselect.linear.tabu import TabuSearch
from regselect.search import best_by_criteria, best_of_each_size
from tests.search.brute import KINDS, Case, correlated, shared_level

OWN = [resolve(3.5), resolve(lambda rss, k: rss * 1.04**k)]


def keys(criterion, models, sample):
    """What models are ranked by, leaving out the undefined: perfect fits first, and by size."""
    rss, k = np.array([(model.deviance, model.n_coefs) for model in models]).reshape(-1, 2).T
    scores = np.where(rss == 0, k - 1e9, criterion.score(rss, k, sample))
    return scores[~np.isnan(scores)]


def assert_genuine(found, models):
    by_terms = {model.terms: model for model in models}
    assert len({subset.terms for subset in found}) == len(found)
    for subset in found:
        assert subset.n_coefs == by_terms[subset.terms].n_coefs
        assert subset.deviance == pytest.approx(by_terms[subset.terms].deviance, rel=1e-7, abs=0)


def check(case, models, rng, sizes=None):
    problem = case.problem()
    sample = case.sample(problem)
    for criterion in [*CRITERIA.values(), *OWN]:
        top = int(rng.choice([1, 1, 3, 25]))
        low, high = sizes or ((0, None) if rng.random() < 0.7 else sorted(rng.integers(0, 9, 2)))
        allowed = [m for m in models if low <= m.n_coefs - problem.base_rank <= (np.inf if high is None else high)]
        found = best_by_criteria(problem, [criterion], sample, top=top, min_size=low, max_size=high)
        assert found.proven
        assert_genuine(found.subsets, allowed)
        expected = np.sort(keys(criterion, allowed, sample))[:top]
        np.testing.assert_allclose(keys(criterion, found.subsets, sample), expected, rtol=1e-7)

    low, high = sizes or (0, None)
    found = best_by_criteria(problem, list(CRITERIA.values()), sample, top=2, max_size=high)
    for criterion, winner in zip(CRITERIA.values(), found.winners, strict=True):
        expected = np.sort(keys(criterion, models, sample))[:1]
        np.testing.assert_allclose(keys(criterion, [winner] if winner else [], sample), expected, rtol=1e-7)

    for top in (1, 3):
        found = best_of_each_size(problem, CRITERIA["aic"], sample, top=top, max_size=high)
        assert_genuine(found.subsets, models)
        ranks = sorted({model.n_coefs for model in models})
        expected = [rss for k in ranks for rss in sorted(m.deviance for m in models if m.n_coefs == k)[:top]]
        np.testing.assert_allclose([subset.deviance for subset in found.subsets], expected, rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_search_agrees_with_enumeration(kind, seed, monkeypatch):
    if seed % 2:  # on problems this small the scout finds nearly everything, which would hide a fault of the tree
        monkeypatch.setattr(TabuSearch, "start", lambda self: None)
    rng = np.random.default_rng(seed)
    case = kind(rng)
    check(case, case.all_subsets(), rng)


@pytest.mark.parametrize("seed", range(4))
def test_more_columns_than_rows(seed):
    rng = np.random.default_rng(seed)
    x, y = correlated(rng, 9, 20)
    x[:, 7] = x[:, 2]
    case = Case.plain(x, y)
    check(case, case.all_subsets(max_terms=3), rng, sizes=(0, 3))


@pytest.mark.parametrize("seed", range(30))
def test_a_column_that_factors_share_adds_to_the_rank_once(seed, monkeypatch):
    monkeypatch.setattr(TabuSearch, "start", lambda self: None)
    case = shared_level(np.random.default_rng(seed))
    problem, least = case.problem(), {}
    for model in case.all_subsets():
        least[model.n_coefs] = min(model.deviance, least.get(model.n_coefs, np.inf))
    found = best_of_each_size(problem, CRITERIA["aic"], case.sample(problem), top=1)
    assert {model.n_coefs: model.deviance for model in found.subsets} == pytest.approx(least)
