"""Run a search to its end, or for as long as it may: alone at first, and on all workers if it proves long."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from regselect.criteria import Criterion, Sample
from regselect.layout import Subset
from regselect.search.bounds import LowerBound
from regselect.search.explorer import Explorer, OpenNode
from regselect.search.goals import EachSize, Goal, Ranking
from regselect.search.problem import Problem, require_searchable
from regselect.search.resources import Clock, Progress, Resources
from regselect.search.workers import Workers, worker_count

STEP_SECONDS = 0.005  # a search that ends this soon involves no workers
REPORT_SECONDS = 0.1


class Outcome(NamedTuple):
    subsets: tuple[Subset, ...]
    winners: tuple[Subset | None, ...]  # by each criterion
    proven: bool
    lower_bound: float  # on the first criterion's least score, in the "r" convention; NaN if that is undefined
    stopped_by: str | None  # what cut it short, in words


def best_by_criteria(
    problem: Problem,
    criteria: Sequence[Criterion],
    sample: Sample,
    *,
    top: int,
    min_size: int = 0,
    max_size: int | None = None,
    resources: Resources | None = None,
) -> Outcome:
    """The `top` models by the first criterion, best first, and the best by each."""
    return search_for(Ranking(problem, criteria, sample, top, (min_size, max_size)), resources)


def best_of_each_size(
    problem: Problem,
    criterion: Criterion,
    sample: Sample,
    *,
    top: int,
    min_size: int = 0,
    max_size: int | None = None,
    resources: Resources | None = None,
) -> Outcome:
    """The `top` models with the least deviance at each size."""
    return search_for(EachSize(problem, [criterion], sample, top, (min_size, max_size)), resources)


def search_briefly(goal: Goal, steps: int) -> Outcome:
    """Search for a number of steps rather than a time, so that every run on every machine ends alike."""
    explorer = goal.problem.explorer(goal)
    if not explorer.done:
        goal.problem.heuristic(goal, Clock(Resources())).start()
    for _ in range(steps):
        if explorer.done:
            break
        explorer.advance()
    return Outcome(*goal.results(), explorer.done, LowerBound(goal).given(explorer.open_nodes()), None)


def search_for(goal: Goal, resources: Resources | None = None) -> Outcome:
    """Search until the goal is proven, or the resources are spent."""
    require_searchable(len(goal.problem.terms.of_column))
    with Clock(resources or Resources()) as clock:
        search = _Search(goal, clock)
        search.run()
    nodes = search.open_nodes()
    return Outcome(*goal.results(), not nodes, search.bound.given(nodes), clock.stopped_by if nodes else None)


class _Search:
    """Divides the time among the explorers, the heuristic and the lower bound."""

    def __init__(self, goal: Goal, clock: Clock) -> None:
        self.goal, self.clock, self.resources = goal, clock, clock.resources
        self.heuristic, self.bound = goal.problem.heuristic(goal, clock), LowerBound(goal)
        self.idle = [goal.problem.explorer(goal)]  # the explorers that no worker has
        self.lent: dict[object, list[OpenNode]] = {}  # what each of the others had left when it went
        self.began = self.reported = 0.0
        self.root_seconds = goal.problem.root_seconds  # with less time left, only the heuristic goes on

    def run(self) -> None:
        clock, explorer = self.clock, self.idle[0]
        if explorer.done:
            return
        self.heuristic.start()
        self.began = clock.elapsed
        while clock.remaining > self.root_seconds and not explorer.run(STEP_SECONDS).done:
            if self.resources.executor or worker_count(self.resources) > 1:
                self._share()
                break
            self._chores()
        while self.open_nodes() and clock.remaining > self.root_seconds / 8 and self.heuristic.roam():
            pass

    def open_nodes(self) -> list[OpenNode]:
        idle = (explorer.open_nodes() for explorer in self.idle if not explorer.done)
        return [node for nodes in (*idle, *self.lent.values()) for node in nodes]

    def _share(self) -> None:
        """Lend explorers to workers, a slice of time each. They bring back models and take the new ceilings."""
        clock = self.clock
        with Workers(clock) as workers:
            wanted = workers.count + (workers.count + 1) // 2  # with some in the queue, no worker waits for us
            while (self.idle or self.lent) and clock.remaining > self.root_seconds:
                for explorer in self.idle:  # the list grows, so that a share is split again
                    while len(self.idle) + len(self.lent) < wanted and (other := explorer.split()):
                        self.idle.append(other)
                seconds = task_seconds(
                    clock.elapsed, bool(self.resources.executor), len(self.idle) + len(self.lent) < wanted
                )
                while self.idle:
                    explorer, tag = self.idle.pop(), object()
                    explorer.goal, self.lent[tag] = copy.copy(self.goal), explorer.open_nodes()
                    workers.submit(tag, Explorer.run, explorer, min(seconds, clock.remaining))
                self._chores()
                for tag, explorer in workers.collect():
                    self.goal.merge(explorer.goal)
                    del self.lent[tag]
                    if not explorer.done:
                        self.idle.append(explorer)

    def _chores(self) -> None:
        """Give the heuristic and the lower bound their shares of the time so far, and tell of the progress."""
        clock, heuristic = self.clock, self.heuristic
        report = self.resources.on_progress if clock.elapsed >= self.resources.quiet_seconds else None
        spent = clock.elapsed - self.began
        limited = self.resources.time_limit is not None

        # The heuristic goes on while it makes headway, and has more at the start of a search that may be cut short.
        allowance = max(
            spent / 100, min(spent / 3 - STEP_SECONDS, 1.0 if limited else 3 * heuristic.seconds_at_success + 0.002)
        )
        while heuristic.seconds < allowance and clock.remaining and heuristic.roam():
            pass
        watched = spent if limited else spent - self.resources.quiet_seconds
        due = (limited or report) and self.bound.seconds < watched / 25 - STEP_SECONDS
        if due and clock.remaining > self.root_seconds:
            self.bound.raise_for(STEP_SECONDS)
        if report and spent > self.reported + REPORT_SECONDS:
            self.reported = spent
            report(Progress(self.goal.best_score, self.bound.given(self.open_nodes()), clock.elapsed))


def task_seconds(elapsed: float, remote: bool, scarce: bool) -> float:
    """How long a task runs: long enough to be worth sending, and briefly while there are too few to go round."""
    seconds = min(max(elapsed / 8, 0.05), 0.5) if remote else 0.02
    return seconds / 4 if scarce else seconds
