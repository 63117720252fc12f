"""The public functions on a real Dask cluster on the loopback address."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import regselect as rs
from benchmarks.problems import design, spectra
from regselect.criteria import CRITERIA
from regselect.search import Resources, best_by_criteria
from tests.search.brute import Case

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    rs.select(*design("iid", 30, seed=0))  # compile once here, rather than on each worker
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def listing(found):
    return [(model.terms, model.rss) for model in found.models]


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("function", [rs.select, rs.best_subsets])
def test_a_cluster_finds_the_models_of_one_thread(client, function):
    x, y = spectra(42, seed=0)
    before = tasks_run(client)
    found = function(x, y, criterion="aic", executor=client)
    assert tasks_run(client) > before + 2
    assert found.proven
    assert listing(found) == listing(function(x, y, criterion="aic", threads=1))


def test_resamples_on_a_cluster_are_those_of_one_thread(client):
    cars, before = rs.datasets.mtcars(), tasks_run(client)
    shared = rs.bootstrap("mpg ~ .", cars, seed=1, executor=client)
    assert tasks_run(client) > before
    assert shared.table().equals(rs.bootstrap("mpg ~ .", cars, seed=1, threads=1).table())


def test_a_time_limit_cancels_what_is_outstanding(client):
    found = rs.select(*spectra(120, seed=0), criterion="aic", executor=client, time_limit=1)
    assert not found.proven and found.lower_bound < found.best.score("aic")
    for _ in range(200):
        if not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            return
        time.sleep(0.05)
    pytest.fail("tasks were left on the cluster")


def test_the_proof_survives_the_death_of_a_worker(client):
    case = Case.plain(*spectra(46, seed=0))
    problem = case.problem()
    living = list(client.run(os.getpid).values())

    def kill_one(progress):
        if len(living) == 2:
            os.kill(living.pop(), signal.SIGTERM)

    def search(resources):
        return best_by_criteria(problem, [CRITERIA["aic"]], case.sample(problem), top=10, resources=resources)

    found = search(Resources(executor=client, on_progress=kill_one))
    assert len(living) == 1
    assert found.proven and found == search(Resources(threads=1))


@pytest.mark.parametrize("closed", ["cluster", "client"])
def test_a_cluster_that_closes_mid_search_leaves_the_best_so_far(closed):
    options = {"n_workers": 1, "processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster, timeout=1) as client:
        closing, case = {"cluster": cluster, "client": client}[closed], Case.plain(*spectra(150, seed=0))
        resources = Resources(60, executor=client, on_progress=lambda progress: closing.close())
        problem = case.problem()
        found = best_by_criteria(problem, [CRITERIA["aic"]], case.sample(problem), top=1, resources=resources)
        after = rs.select(case.x, case.y, criterion="aic", executor=client)
    for result in found, after:
        assert (result.proven, result.stopped_by) == (False, "the loss of the workers")
    assert found.winners[0] is not None


def test_an_executor_that_is_shut_down_leaves_the_best_so_far():
    with ThreadPoolExecutor(1) as executor:
        pass
    assert rs.select(*spectra(150, seed=0), criterion="aic", executor=executor).stopped_by == "the loss of the workers"
