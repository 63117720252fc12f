"""More columns than rows, where the bound is diagonal dominance."""

import pickle
from itertools import combinations

import numpy as np
import pytest

import regselect as rs
from benchmarks.problems import sparse
from regselect.criteria import CRITERIA
from regselect.linear.problem import LinearProblem
from regselect.linear.tabu import TabuSearch
from regselect.linear.wide import explorer
from regselect.linear.wide.dominance import N_ROWS, Scratch, clear_leaders
from regselect.linear.wide.explorer import WideExplorer
from regselect.search.goals import EachSize, Ranking
from tests.search.brute import Case, aliased, hierarchy, overlapping, perfect
from tests.search.test_against_brute_force import check
from tests.search.test_bounds import ILL_CONDITIONED


@pytest.fixture
def dominance_alone(monkeypatch):
    """On problems this small, most nodes would soon go to the ordinary tree."""
    monkeypatch.setattr(explorer, "TREE_BUILD_WORK", 0)


def every_set(x, y, size):
    """Each set of this many columns, with its coefficients and the share of the response that it explains."""
    rows = np.column_stack([x, y]) - np.column_stack([x, y]).mean(axis=0)
    correlations = np.corrcoef(rows.T)
    sets = np.array(list(combinations(range(x.shape[1]), size)))
    c = correlations[sets, -1]
    coefs = np.linalg.solve(correlations[sets[:, :, None], sets[:, None]], c[..., None])[..., 0]
    return sets, coefs, (coefs * c).sum(axis=1)


def ranking(x, y, top, max_size):
    case = Case.plain(x, y)
    problem = case.problem()
    return Ranking(problem, [CRITERIA["ebic"]], case.sample(problem), top, (0, max_size))


@pytest.mark.parametrize("correlation", [0, 0.6])
@pytest.mark.parametrize("size", [2, 3, 4])
def test_a_leader_is_cleared_just_if_it_leads_no_set_with_the_gain(size, correlation):
    x, y = sparse(20, 32, 2, seed=size, correlation=correlation)
    fits = [every_set(x, y, r) for r in range(1, size + 1)]
    best = np.zeros(32)
    for sets, coefs, gains in fits:
        np.maximum.at(best, sets[np.arange(len(sets)), abs(coefs).argmax(axis=1)], gains)
    columns = explorer._fit_kept(Case.plain(x, y).problem(), np.zeros(32, dtype=bool)).columns
    scratch = Scratch(np.zeros((N_ROWS * size, 32)), *np.zeros((3, size)))

    def fails(leader, gain):
        return clear_leaders(columns, scratch, np.array([leader]), size, gain, 10**6, 1)[2]

    assert all(fails(leader, best[leader] - 1e-9) for leader in range(32))
    assert not any(fails(leader, fits[-1][2].max() + 1e-6) for leader in range(32))


@pytest.mark.parametrize("seed", range(6))
def test_the_best_of_each_size_with_no_head_start(dominance_alone, seed):
    x, y = sparse(24, 40, seed % 4, seed, correlation=0.3 * (seed % 3))
    case = Case.plain(x, y)
    problem = case.problem()
    search = WideExplorer(EachSize(problem, [CRITERIA["aic"]], case.sample(problem), 3, (1, 4))).run(np.inf)
    expected = [sets[np.argsort(-gains)[:3]] for sets, _, gains in (every_set(x, y, r) for r in range(1, 5))]
    assert [model.terms for model in search.goal.results()[0]] == [tuple(s) for sets in expected for s in sets]
    assert 0 < search.n_branches < 400 < search.n_steps < 4000  # of 100,000 sets


@pytest.mark.parametrize("kind", [aliased, overlapping, hierarchy, perfect])
def test_dominance_holds_with_factors_hierarchy_and_aliases(dominance_alone, kind, monkeypatch):
    monkeypatch.setattr(LinearProblem, "explorer", lambda self, goal: WideExplorer(goal))
    monkeypatch.setattr(TabuSearch, "start", lambda self: None)
    rng = np.random.default_rng(1)
    case = kind(rng)
    models = [model for model in case.all_subsets(max_terms=4) if model.n_coefs <= case.problem().base_rank + 4]
    check(case, models, rng, sizes=(0, 4))


@pytest.mark.parametrize(("x", "y"), ILL_CONDITIONED[1::2])
def test_dominance_holds_under_ill_conditioning(dominance_alone, x, y):
    case = Case.plain(x, y)
    problem = case.problem()
    goals = [EachSize(problem, [CRITERIA["aic"]], case.sample(problem), 2, (0, 4)) for _ in range(2)]
    assert WideExplorer(goals[0]).run(np.inf).goal.results() == problem.explorer(goals[1]).run(np.inf).goal.results()


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_pickling_and_splitting_lose_neither_models_nor_progress(monkeypatch, correlation):
    monkeypatch.setattr(explorer, "WORK_PER_CALL", 20_000)
    x, y = sparse(50, 150, 3, seed=0, correlation=correlation)
    whole, goal = WideExplorer(ranking(x, y, 5, 4)).run(np.inf), ranking(x, y, 5, 4)
    shares, n_splits = [WideExplorer(goal)], 0
    while shares:
        share = pickle.loads(pickle.dumps(shares.pop()))
        share.goal = goal
        other = share.run(0).split()
        n_splits += other is not None
        shares += [each for each in (other, share) if each and not each.done]
    assert n_splits > 10
    assert whole._tree.work > 0 or not correlation
    assert goal.results() == whole.goal.results()


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_six_of_a_thousand_columns_are_proven_in_few_steps(correlation):
    x, y = sparse(200, 1000, 5, seed=1, correlation=correlation)
    goal = ranking(x, y, 1, 6)
    search = goal.problem.explorer(goal).run(np.inf)
    assert search.n_steps < 200_000
    assert len(goal.results()[0][0].terms) == 5


def test_a_perfect_fit_is_found_among_wide_data():
    x = sparse(60, 300, 0, seed=0)[0]
    found = rs.select(x, x[:, [3, 50, 299]].sum(axis=1), criterion="ebic", max_size=4, top=1)
    assert found.proven and found.best.terms == ("x3", "x50", "x299")
