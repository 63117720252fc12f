"""Stopping early, and sharing a search among workers."""

import _thread
import itertools
import pickle
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import pytest
from numba.core import event

import regselect as rs
from benchmarks.problems import design, spectra
from regselect.criteria import CRITERIA
from regselect.linear import explorer, stack
from regselect.linear.explorer import LinearExplorer
from regselect.search import Resources, best_by_criteria, best_of_each_size, driver, resources
from regselect.search.bounds import LowerBound
from regselect.search.goals import Ranking
from regselect.search.resources import Clock
from tests.search.brute import KINDS, Case


def ranking(case, criterion="aic", top=5):
    problem = case.problem()
    return Ranking(problem, [CRITERIA[criterion]], case.sample(problem), top, (0, None))


def search(case, resources=None, each_size=False):
    problem = case.problem()
    if each_size:
        return best_of_each_size(problem, CRITERIA["aic"], case.sample(problem), top=2, resources=resources)
    return best_by_criteria(problem, [CRITERIA["aic"]], case.sample(problem), top=10, resources=resources)


@pytest.fixture
def tiny_steps(monkeypatch):
    """Hand back control after every node or two, so that small problems are stopped and split like large ones."""
    monkeypatch.setattr(explorer, "WORK_PER_CALL", 150)
    monkeypatch.setattr(driver, "STEP_SECONDS", 0)
    monkeypatch.setattr(driver, "task_seconds", lambda *_: 0)


@pytest.mark.parametrize("criterion", ["sawa", "aic", "cp"])
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_the_lower_bound_holds_wherever_the_search_stops(tiny_steps, kind, criterion):
    case = kind(np.random.default_rng(7))
    goal = ranking(case, criterion, top=1)
    least = np.nanmin([goal.criteria[0].score(m.deviance, m.n_coefs, goal.sample) for m in case.all_subsets()])
    walker, bound = LinearExplorer(goal), LowerBound(goal)
    bounds = []
    while not walker.done:
        bounds.append(bound.given(walker.open_nodes()))
        walker.run(0)
        bound.raise_for(0)
    assert np.isfinite(bounds).all()
    assert max(bounds) <= least + 1e-7 * abs(least)
    assert bound.given([]) == pytest.approx(least)


def test_side_searches_raise_the_bound_and_never_pass_the_optimum():
    case = Case.plain(*design("ar", 60, seed=0))
    least = search(case).lower_bound
    goal = ranking(case, top=1)
    walker, bound = LinearExplorer(goal), LowerBound(goal)
    goal.offer(LinearExplorer(ranking(case)).run(np.inf).goal.leaders().take([-1]))
    start = bound.given(walker.waiting)
    for _ in range(40):
        bound.raise_for(np.inf)
    assert start < least - 10
    assert least - 0.1 < bound.given(walker.waiting) <= least


@pytest.mark.parametrize("each_size", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_threads_give_the_same_models_in_the_same_order(tiny_steps, kind, each_size):
    case = kind(np.random.default_rng(3))
    alone = search(case, Resources(threads=1), each_size)
    assert search(case, Resources(threads=3), each_size).subsets == alone.subsets


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, get_context("spawn"))])
def test_any_executor_gives_the_same_models(monkeypatch, pool):
    monkeypatch.setattr(driver, "STEP_SECONDS", 0)
    case = Case.plain(*spectra(40, seed=0))
    with pool(2) as executor:
        submitted, submit = [], executor.submit
        executor.submit = lambda *task: submitted.append(task) or submit(*task)
        assert search(case, Resources(executor=executor)) == search(case, Resources(threads=1))
    assert len(submitted) > 1


def test_a_pickled_explorer_carries_on(tiny_steps):
    case = Case.plain(*design("ar", 25, seed=1, n=60))
    walker = LinearExplorer(ranking(case))
    while not walker.done:
        walker = pickle.loads(pickle.dumps(walker.run(0).run(0).run(0)))
    assert walker.goal.results() == LinearExplorer(ranking(case)).run(np.inf).goal.results()


def test_a_stack_that_outgrows_its_memory_spills(monkeypatch):
    case = Case.plain(*design("ar", 25, seed=1, n=60))
    roomy = LinearExplorer(ranking(case)).run(np.inf)
    monkeypatch.setattr(stack, "ARENA_BYTES", 0)
    cramped = LinearExplorer(ranking(case)).run(np.inf)
    assert cramped.tally["builds"] > 10 * roomy.tally["builds"]
    assert cramped.goal.results() == roomy.goal.results()


def test_open_nodes_stay_few_however_long_the_search(monkeypatch):
    monkeypatch.setattr(stack, "ARENA_BYTES", 100_000)
    walker = LinearExplorer(ranking(Case.plain(*spectra(70, seed=0))))
    counts = [len(walker.run(0).open_nodes()) for _ in range(300)]
    assert not walker.done
    assert max(counts) <= 70


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_returns_the_best_so_far(threads, ctrl_c_works):
    reports = []

    def interrupt(progress):
        reports.append(progress)
        _thread.interrupt_main()

    found = search(Case.plain(*spectra(150, seed=0)), Resources(threads=threads, on_progress=interrupt))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert found.stopped_by == "Ctrl-C" and not found.proven and len(found.subsets) == 10
    assert reports[0].lower_bound <= found.lower_bound < reports[0].best


@pytest.mark.parametrize(("n", "threads"), list(itertools.product([150, 600], [1, 2])))
def test_a_search_cut_short_is_no_worse_than_stepwise(n, threads):
    x, y = design("ar", 250, seed=0, n=n)
    found = rs.select(x, y, criterion="aicc", time_limit=0.5, threads=threads)
    assert not found.proven
    assert -np.inf < found.lower_bound < found.best.score("aicc")
    assert found.best.score("aicc") <= rs.stepwise(x, y, criterion="aicc", direction="both").best.score("aicc")


@pytest.mark.parametrize("seed", range(5))
def test_splitting_again_and_again_loses_no_model(tiny_steps, seed):
    case = Case.plain(*design("ar", 30, seed, n=70))
    goal = ranking(case, top=20)
    shares, n_splits = [LinearExplorer(goal)], 0
    while shares:
        share = shares.pop(0).run(0).run(0).run(0).run(0)
        other = share.split()
        n_splits += other is not None
        shares += [each for each in (share, other) if each and not each.done]
    assert n_splits > 10
    assert goal.results() == LinearExplorer(ranking(case, top=20)).run(np.inf).goal.results()


def test_compiling_is_not_counted_against_a_time_limit_whenever_it_happens(monkeypatch):
    now = [1e9]
    monkeypatch.setattr(resources, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr(resources._COMPILATIONS, "_spans", [])
    limited = Resources(time_limit=5, started=now[0])
    with event.trigger_event("numba:compile"), event.trigger_event("numba:compile"):
        now[0] += 30
    now[0] += 2
    assert Clock(limited).remaining == 3
    assert Clock(Resources(time_limit=5, started=now[0])).remaining == 5
