"""Repeat the whole exact selection many times: what `bootstrap` and `simulate` share."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

from threadpoolctl import threadpool_limits

from regselect.criteria import Criterion, Sample
from regselect.errors import RegselectError
from regselect.families import family_named
from regselect.layout import Layout, Subset
from regselect.limits import MAX_RESAMPLED_CELLS
from regselect.linear.least_squares import LeastSquares
from regselect.methods.progress import ProgressDisplay
from regselect.methods.task import Task, sample_of
from regselect.qr import Triangle
from regselect.search import Resources, best_by_criteria
from regselect.search.resources import Clock
from regselect.search.workers import run_in_order

_TASK_SECONDS = 0.1
_PYTHON_SECONDS = 0.002  # a search this short is mostly Python, which threads only slow down


def require_room(cells: int, what: str, remedy: str) -> None:
    """Refuse what would not fit in memory."""
    if cells > MAX_RESAMPLED_CELLS:
        raise RegselectError(f"{what} would take {cells:,} numbers; the limit is {MAX_RESAMPLED_CELLS:,}. {remedy}")


class Stopped(Exception):
    """Time is up for a task."""


@dataclass(frozen=True)
class Leash:
    """Stops a task's searches. On a thread it sees the caller's clock; in another process it has the time left."""

    clock: Clock

    def __reduce__(self) -> tuple[Any, ...]:
        return Leash._for, (self.clock.remaining,)

    @staticmethod
    def _for(seconds: float) -> "Leash":
        return Leash(Clock(Resources(seconds)))

    def check(self, *_: object) -> None:
        if not self.clock.remaining:
            raise Stopped

    def resources(self) -> Resources:
        self.check()
        left = self.clock.remaining
        return Resources(left if left < math.inf else None, threads=1, on_progress=self.check)


@dataclass(frozen=True)
class Selector:
    """What `select` does once it has a factor. `auto` stays as it was settled on the original data."""

    layout: Layout
    criteria: tuple[Criterion, ...]
    variance: str | float
    sizes: dict[str, Any]

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(task.design.layout, task.criteria, task.options.variance, task.sizes)

    def choose(self, triangle: Triangle, leash: Leash) -> tuple[tuple[Subset | None, ...], Sample]:
        """Each criterion's proven winner, or None where it can score no model."""
        likelihood = LeastSquares(triangle, self.layout)
        problem = likelihood.problem
        sample, proven = sample_of(family_named("gaussian"), likelihood, self.variance, leash.resources())
        outcome = best_by_criteria(problem, self.criteria, sample, top=1, resources=leash.resources(), **self.sizes)
        if not (proven and outcome.proven):
            raise Stopped
        return outcome.winners, sample


def repeat(
    task: Task, function: Callable[[Any, Leash], Any], items: Iterable[Any], n_items: int, what: str
) -> tuple[list[Any], str | None]:
    """`function(item, leash)` for the items in order, as far as time allows; and what stopped it, if anything did.

    The first few are timed here, to size the tasks. That never changes a result.
    """
    results: list[Any] = []
    pending = iter(items)
    display = ProgressDisplay(task.options.progress)
    with task.resources() as resources, display, threadpool_limits(1), Clock(resources) as clock:
        seconds = _TASK_SECONDS
        while len(results) < min(n_items, 1 if seconds > _TASK_SECONDS else 3) and clock.remaining:
            started = clock.elapsed
            results += _each(function, [next(pending)], Leash(clock))
            seconds = max(clock.elapsed - started, 1e-5)
        if seconds < _PYTHON_SECONDS and resources.executor is None:
            clock.resources = replace(resources, threads=1)
        size = 1 + int(_TASK_SECONDS / seconds)
        batches = ((function, batch, Leash(clock)) for batch in _batched(pending, size))
        try:
            for found in run_in_order(_each, batches, clock):
                results += found
                display.show(f"{what}: {len(results) / n_items:.0%}.")
                if len(found) < size:
                    break
            stopped_by = clock.stopped_by
        finally:
            clock.stop("the end of the job")  # for any task that is still running on a thread
    return results, stopped_by if len(results) < n_items else None


def _batched(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(items, size)), [])


def _each(function: Callable[[Any, Leash], Any], batch: list[Any], leash: Leash) -> list[Any]:
    results = []
    with contextlib.suppress(Stopped):
        for item in batch:
            results.append(function(item, leash))
    return results
