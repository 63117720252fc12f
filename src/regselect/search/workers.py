"""Run tasks on threads, on any `concurrent.futures.Executor`, or on a Dask client."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from typing import Any, Self

from regselect.search.resources import Clock, Resources

_LOST = "the loss of the workers"


def worker_count(resources: Resources) -> int:
    """How many tasks can run at once."""
    executor = resources.executor
    if hasattr(executor, "nthreads"):  # a Dask client
        return max(sum(executor.nthreads().values()), 1) if executor.status == "running" else 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return resources.threads or getattr(executor, "_max_workers", cores)


class Workers:
    """Tasks in flight, each with a tag. Leaving the context cancels those that are outstanding.

    If the executor or cluster goes away, the clock is stopped, so that the caller returns what it has so far.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock, resources = clock, clock.resources
        self.count, self._own = worker_count(resources), resources.executor is None
        executor = resources.executor or ThreadPoolExecutor(self.count)
        self._executor: Executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        self.outstanding: dict[Future[Any], Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in self.outstanding:
            future.cancel()
        if self._own:
            self._executor.shutdown(wait=False)

    def submit(self, tag: Any, function: Callable[..., Any], *arguments: Any) -> None:
        try:
            self.outstanding[self._executor.submit(function, *arguments)] = tag
        except Exception:
            if not self._gone():
                raise

    def collect(self, timeout: float = 0.05) -> list[tuple[Any, Any]]:
        """The tag and the result of each task that has ended, after waiting up to `timeout` seconds for one."""
        done, _ = wait(self.outstanding, timeout, FIRST_COMPLETED)
        ended = []
        for future in done:
            if future.cancelled() or isinstance(future.exception(), CancelledError | BrokenExecutor):
                self._clock.stop(_LOST)
            else:
                ended.append((self.outstanding.pop(future), future.result()))
        return ended

    def _gone(self) -> bool:
        """Whether the executor refuses even a trivial task. If so, stop the clock."""
        try:
            self._executor.submit(int)
        except Exception:  # each kind of executor has an error of its own for this
            self._clock.stop(_LOST)
            return True
        return False


def run_in_order(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], clock: Clock) -> Iterator[Any]:
    """Yield `function(*task)` for each task in turn, until the clock says stop. Tasks are drawn only as needed."""
    resources, numbered = clock.resources, enumerate(tasks)
    if resources.executor is None and worker_count(resources) == 1:
        for _, task in numbered:
            if not clock.remaining:
                return
            yield function(*task)
        return
    ready: dict[int, Any] = {}
    due = 0
    with Workers(clock) as workers:
        while clock.remaining:
            while len(workers.outstanding) + len(ready) < 3 * workers.count and (item := next(numbered, None)):
                workers.submit(item[0], function, *item[1])
            if not workers.outstanding:
                return
            ready.update(workers.collect())
            while due in ready:
                yield ready.pop(due)
                due += 1
