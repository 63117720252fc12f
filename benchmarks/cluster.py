"""A search on a local Dask cluster, and an estimate of how it would fare on a large one."""

import heapq
import itertools
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from distributed import Client, LocalCluster

import regselect as rs
from benchmarks.problems import real, spectra
from benchmarks.timing import duration, fastest, header, row, times
from regselect.search import driver


class SimulatedWorkers:
    """Runs each task for real, one at a time, and hands it back when it would have ended on a cluster.

    The scheduler takes `overhead` seconds for each task, one task after another, and the trip takes as long again.
    """

    def __init__(self, count: int, overhead: float) -> None:
        self.count, self.overhead, self.now = count, overhead, 0.0
        self.free_at, self.running, self.numbers = [0.0] * count, [], itertools.count()

    def __enter__(self) -> "SimulatedWorkers":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def submit(self, tag: Any, function: Callable[..., Any], *arguments: Any) -> None:
        started = time.perf_counter()
        result = pickle.loads(pickle.dumps(function(*pickle.loads(pickle.dumps(arguments)))))
        self.now += self.overhead
        ends = max(self.free_at[0], self.now) + time.perf_counter() - started
        heapq.heapreplace(self.free_at, ends)
        heapq.heappush(self.running, (ends + self.overhead, next(self.numbers), tag, result))

    def collect(self) -> list[tuple[Any, Any]]:
        self.now, ended = max(self.now, self.running[0][0]), []
        while self.running and self.running[0][0] <= self.now:
            ended.append(heapq.heappop(self.running)[2:])
        return ended


def estimate(search: Callable[..., Any], count: int, overhead: float) -> float:
    """The seconds that the search would take on so many workers."""
    workers, task_seconds = SimulatedWorkers(count, overhead), driver.task_seconds
    with (
        patch.object(driver, "Workers", lambda resources: workers),
        patch.object(driver, "task_seconds", lambda _, *others: task_seconds(workers.now, *others)),
    ):
        assert search(executor=workers).proven
    return workers.now


def main(data: Path | None) -> None:
    name, (x, y) = ("kw_automobile", real(data, "kw_automobile")) if data else ("spectra, 52 columns", spectra(52, 5))

    def search(problem: tuple = (x, y), **options: Any) -> Any:
        return rs.select(*problem, criterion="aic", top=1, progress=False, **options)

    timings = []
    for count in (1, 2):
        options = {"n_workers": count, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(**options) as cluster, Client(cluster) as client:
            search(executor=client, time_limit=2)  # the workers load the kernels
            timings.append(fastest(search, executor=client))
            overhead = fastest(lambda: list(client.get_executor(pure=False).map(abs, range(100)))).seconds / 100
    one, two = timings
    assert one.result.best.terms == two.result.best.terms
    header("Problem", "One worker process", "Two", "Speed-up")
    row(f"{name}, AIC", duration(one.seconds), duration(two.seconds), times(one.seconds / two.seconds))

    print(f"\nAn estimate from recorded task times, with Dask's measured {duration(overhead)} for each task:")
    header("Problem", "One thread", "64 workers, estimated", "Efficiency, estimated")
    for title, problem in [(name, (x, y)), ("spectra, 58 columns", spectra(58, 5))]:
        alone = fastest(search, problem, threads=1).seconds
        shared = estimate(lambda problem=problem, **options: search(problem, **options), 64, overhead)
        row(f"{title}, AIC", duration(alone), duration(shared), f"{alone / shared / 64:.0%}")
