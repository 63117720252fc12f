"""Run one job on many items, such as resamples, in order and for as long as time allows."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from regselect.criteria import Criterion, Sample
from regselect.search.resources import Clock, Progress, Resources
from regselect.search.workers import run_in_order

_TASK_SECONDS = 0.1
_PYTHON_SECONDS = 0.002  # a job this short is mostly Python, which threads only slow down


class Picks(NamedTuple):
    """The chosen models, by criterion and by data set. The score is NaN where no model was chosen."""

    members: np.ndarray
    ranks: np.ndarray
    deviance: np.ndarray
    scores: np.ndarray
    null_deviance: np.ndarray  # of the data set
    proven: np.ndarray


def best_rank(criterion: Criterion, least: np.ndarray, k: np.ndarray, sample: Sample) -> tuple[np.ndarray, ...]:
    """From the least deviance by k and by data set: the winning row, its score, and whether it is surely the best.

    It is not sure where a worse fit of some size might score better, as by Sawa's criterion in small samples.
    """
    scores = criterion.score(least, k, sample)
    winners = np.where(np.isnan(scores), np.inf, scores).argmin(axis=0)
    best = scores[winners, np.arange(len(winners))]
    return winners, best, ~(criterion.least_score(least, k, sample) < best).any(axis=0)


class Stopped(Exception):
    """Time is up for a job."""


@dataclass(frozen=True)
class Deadline:
    """Stops a job's searches. On a thread it sees the caller's clock; in another process it has the time left."""

    clock: Clock
    on_wait: Callable[[], None] | None = None  # is called now and then during a long search

    def __reduce__(self) -> tuple[Any, ...]:
        return Deadline._after, (self.clock.remaining,)

    @staticmethod
    def _after(seconds: float) -> "Deadline":
        return Deadline(Clock(Resources(seconds)))

    def check(self) -> None:
        """Raise `Stopped` if time is up."""
        if not self.clock.remaining:
            raise Stopped

    def resources(self) -> Resources:
        """What one of the job's searches may use."""
        self.check()
        left = self.clock.remaining
        return Resources(left if left < math.inf else None, threads=1, on_progress=self._waiting)

    def _waiting(self, _: Progress) -> None:
        self.check()
        if self.on_wait:
            self.on_wait()


def repeat(
    job: Callable[[Any, Deadline], Any],
    items: Iterable[Any],
    n_items: int,
    resources: Resources,
    on_progress: Callable[[float], None],
) -> tuple[list[Any], str | None]:
    """`job(item, deadline)` for the items in order, as far as time allows; and what stopped it, if anything did.

    The first few are timed here, to size the tasks. That never changes a result.
    """
    results: list[Any] = []
    pending = iter(items)
    with threadpool_limits(1), Clock(resources) as clock:
        seconds, deadline = _TASK_SECONDS, Deadline(clock, lambda: on_progress(len(results) / n_items))
        while len(results) < min(n_items, 1 if seconds > _TASK_SECONDS else 3) and clock.remaining:
            started = clock.elapsed
            if not (found := _each(job, [next(pending)], deadline)):
                return results, clock.stopped_by
            results += found
            seconds = max(clock.elapsed - started, 1e-5)
        if seconds < _PYTHON_SECONDS and resources.executor is None:
            clock.resources = replace(resources, threads=1)
        size = 1 + int(_TASK_SECONDS / seconds)
        batches = ((job, batch, deadline) for batch in _batched(pending, size))
        try:
            for found in run_in_order(_each, batches, clock):
                results += found
                on_progress(len(results) / n_items)
                if len(found) < size:
                    break
            stopped_by = clock.stopped_by
        finally:
            clock.stop("the end of the job")  # for any task that is still running on a thread
    return results, stopped_by if len(results) < n_items else None


def _batched(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(items, size)), [])


def _each(job: Callable[[Any, Deadline], Any], batch: Sequence[Any], deadline: Deadline) -> list[Any]:
    results = []
    with contextlib.suppress(Stopped):
        for item in batch:
            deadline.check()
            results.append(job(item, deadline))
    return results
