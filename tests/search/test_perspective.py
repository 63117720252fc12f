"""The perspective bound beside its slow twin, and the learning of when to apply it."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from scipy.optimize import minimize

from benchmarks.problems import design, positive_products, spectra
from regselect.compiling.relaxation.state import COEFFICIENT, MAJORANT, STATE_WIDTH
from regselect.criteria import CRITERIA
from regselect.linear import explorer, policy
from regselect.linear.explorer import LinearExplorer
from regselect.linear.kernels import node as layout
from regselect.linear.policy import ALWAYS, NEVER, SPARING
from regselect.linear.tabu import TabuSearch
from regselect.search.goals import Ranking
from regselect.search.resources import Clock, Resources
from tests.search.brute import KINDS, Case
from tests.search.test_against_brute_force import check
from tests.search.test_bounds import every_rss


def started(x, y, criterion="aic", top=1):
    case = Case.plain(x, y)
    problem = case.problem()
    goal = Ranking(problem, [CRITERIA[criterion]], case.sample(problem), top, (0, None))
    TabuSearch(goal, Clock(Resources())).start()
    return LinearExplorer(goal)


def top_node(search):
    """The top node's H, the problem's number for each of its columns, and their warm starts."""
    stack = search._stack
    node = stack._stack.nodes[stack.depth]
    m, width = node["m"], node["width"]
    numbers = stack._arena[node["address"] - stack._arena.ctypes.data :][: layout.footprint.py_func(width)].view(float)
    gram, inverse = numbers[: -STATE_WIDTH * width].reshape(2, -1, width)
    start = numbers[-STATE_WIDTH * width :].reshape(width, -1)[:m]
    return node, inverse[layout.N_EXTRA :][:m, :m], gram[layout.N_EXTRA + layout.COLUMN, :m].astype(int), start


@pytest.fixture
def node_by_node(monkeypatch):
    monkeypatch.setattr(explorer, "WORK_PER_CALL", 1)
    monkeypatch.setattr(explorer, "_FIXED_POLICY", ALWAYS)


@pytest.mark.parametrize(("x", "y"), [design("ar", 60, 0, n=90), spectra(36, 0), positive_products(10, 0)])
def test_the_diagonal_majorises_the_inverse_at_every_node(node_by_node, x, y):
    search, margins = started(x, y, top=10), []
    while not search.run(0).done and len(margins) < 200:
        node, inverse, _, start = top_node(search)
        if node["warm"] and node["m"] and not node["stale"]:
            scales = start[:, MAJORANT] ** -0.5
            margins.append(1 - np.linalg.eigvalsh(inverse * np.outer(scales, scales))[-1])
    assert len(margins) > 50 and min(margins) > 0
    assert np.median(margins) < 0.1  # and it is not needlessly large


def test_the_active_set_reaches_the_minimum_of_the_relaxation(node_by_node):
    """At the first node that applies it, with columns collinear enough to stall coordinate descent."""
    x, y = positive_products(10, 1)
    search = started(x, y, "cp", top=10)  # whose ceilings lie on a line
    while not search.run(0).tally["relaxed"]:
        pass
    _, _, columns, start = top_node(search)
    vectors, kept = search.goal.problem.columns.vectors, np.setdiff1d(np.arange(x.shape[1]), columns)
    price, delta, u = -np.diff(search.goal.ceilings[:2])[0], 1 / start[:, MAJORANT], start[:, COEFFICIENT]
    basis = np.linalg.qr(vectors[kept].T)[0]
    free, response = (v - v @ basis @ basis.T for v in (vectors[columns], vectors[-1]))

    def relaxed(scaled):
        z = np.minimum(abs(scaled), 1)
        return np.sum((response - scaled * np.sqrt(price / delta) @ free) ** 2) / price + np.sum(z * (2 - z))

    ours = u * np.sqrt(delta / price)
    assert relaxed(ours) < minimize(relaxed, ours, method="Powell").fun + 0.1 < relaxed(0 * ours) - 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_applied_everywhere_agrees_with_enumeration(kind, monkeypatch):
    monkeypatch.setattr(explorer, "_FIXED_POLICY", ALWAYS)
    monkeypatch.setattr(TabuSearch, "start", lambda self: None)
    rng = np.random.default_rng(5)
    case = kind(rng)
    check(case, case.all_subsets(), rng)


def test_trials_and_changes_of_policy_lose_no_model(monkeypatch):
    monkeypatch.setattr(policy, "FIRST_TRIAL", 20_000)
    monkeypatch.setattr(explorer, "WORK_PER_CALL", 10_000)
    x, y = design("ar", 17, seed=0, n=22)
    search, rungs = started(x, y, top=300), cycle(range(len(policy.LADDER)))
    while not search.run(0).done:
        search.learner = replace(search.learner, rung=next(rungs))
    assert search.learner.spent > 0
    rss, k = every_rss(Case.plain(x, y))
    expected = rss[np.argsort(22 * np.log(rss) + 2 * k)[:300]]
    np.testing.assert_allclose([model.deviance for model in search.goal.results()[0]], expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("x", "y", "criterion", "better", "worse"),
    [(*spectra(46, 2, noise=1e-2), "schwarz", NEVER, ALWAYS), (*design("ar", 100, 1), "aic", ALWAYS, SPARING)],
)
def test_the_learned_policy_costs_little_more_than_the_better(monkeypatch, x, y, criterion, better, worse):
    def work(fixed, limit=np.inf):
        monkeypatch.setattr(explorer, "_FIXED_POLICY", fixed)
        search = started(x, y, criterion)
        while not search.run(0).done and search.tally["work"][0] < limit:
            pass
        return search.tally["work"][0]

    least = work(better)
    assert work(None) < 2 * least < work(worse, limit=2 * least)
