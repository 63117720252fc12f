"""What `bootstrap`, `simulate` and `validate` share: the selection of a task, made again on other data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from regselect.criteria import Criterion, Sample
from regselect.errors import RegselectError, option
from regselect.families import Family
from regselect.inference.wald import Wald
from regselect.layout import Subset
from regselect.likelihood import Likelihood
from regselect.limits import MAX_RESAMPLED_CELLS
from regselect.methods import wide
from regselect.methods.progress import ProgressDisplay
from regselect.methods.task import Task, sample_of
from regselect.search import Outcome, Resources, repetition
from regselect.search.driver import search_briefly, search_for
from regselect.search.goals import Ranking
from regselect.search.repetition import Deadline, Picks, Stopped
from regselect.wording import count

DRAWS = 1000  # by default
_FEWEST_DRAWS, _MOST_DRAWS = 20, 200  # by default, for wide data
_PROVABLE_TERMS, _STEPS = 35, 20  # with no more terms, so many steps of the exact search nearly always end it


def require_room(cells: int, what: str, remedy: str) -> None:
    """Refuse what would not fit in memory."""
    if cells > MAX_RESAMPLED_CELLS:
        raise RegselectError(f"{what} would take {cells:,} numbers; the limit is {MAX_RESAMPLED_CELLS:,}. {remedy}")


def goal_of(task: Task, criteria: Iterable[Criterion] | None = None) -> Ranking:
    """The best model by each of the task's criteria, or by some that share a likelihood."""
    criteria = tuple(criteria or task.criteria)
    return Ranking(task.likelihood_for(criteria[0]).problem, criteria, task.sample, 1, (task.min_size, task.max_size))


def subsets_of(task: Task, models: Sequence[bytes]) -> list[Subset]:
    """Models of the task's problem, from their members, with the family's own deviances."""
    members = np.array([np.frombuffer(model, dtype=np.int8) for model in models])
    deviances, ranks = task.problem.refit(members)
    return list(map(task.on_own_scale, map(task.problem.subset, members, ranks.tolist(), deviances.tolist())))


def search_once(goal: Ranking, steps: int | None, resources: Resources) -> Outcome:
    """An exact search; or for wide data, where that might never end, one of so many steps of a few milliseconds."""
    if steps is None:
        return search_for(goal, resources)
    return search_briefly(goal, steps if goal.problem.root_seconds < 0.01 * steps else 0)


def default_draws(task: Task) -> int:
    """For wide data, as many as take a few seconds, by an estimate that is the same on every machine."""
    problem = task.problem
    if not task.capped or len(problem.free) <= _PROVABLE_TERMS:
        return DRAWS
    cells = problem.n_free * problem.rows_per_fit
    seconds = 0.01 + 1e-9 * cells * (problem.n_obs + 300)
    return int(np.clip(round(wide.SECONDS / seconds, -1), _FEWEST_DRAWS, _MOST_DRAWS))


def unproven_remarks(n_unproven: int, n_all: int, noun: str) -> list[str]:
    """A note on the searches of wide data that were cut short, if any were."""
    if not n_unproven:
        return []
    some = f"in {n_unproven:,} of {count(n_all, noun)} " if n_unproven < n_all else ""
    return [
        f"With so many columns each {noun} gets a short search. Its winner is the best found, and {some}it is not "
        f"proven best. With {option('max_size')} every search runs to its proof."
    ]


@dataclass(frozen=True)
class Selector:
    """What `select` does once it has a likelihood. `auto` and the limits on size stay as the task settled them."""

    family: Family
    criteria: tuple[Criterion, ...]
    variance: str | float
    sizes: tuple[int, int | None]
    steps: int | None

    @classmethod
    def of(cls, task: Task) -> Self:
        if any(isinstance(criterion, Wald) for criterion in task.criteria):
            raise RegselectError(
                "The criterion 'wald' rests on the errors of the data themselves, so it cannot be repeated on drawn "
                "data. Choose another, or see how it predicts with validate."
            )
        sizes = task.min_size, task.max_size
        steps = _STEPS if len(task.problem.free) <= _PROVABLE_TERMS else 0
        return cls(task.family, task.criteria, task.options.variance, sizes, steps if task.capped else None)

    def __call__(self, likelihood: Likelihood, deadline: Deadline) -> Picks:
        """Each criterion's winner, for one data set."""
        problem = likelihood.problem
        sample, proven = sample_of(self.family, likelihood, self.variance, deadline.resources())
        outcome = search_once(Ranking(problem, self.criteria, sample, 1, self.sizes), self.steps, deadline.resources())
        if not proven or outcome.stopped_by:
            raise Stopped
        members = np.zeros((len(self.criteria), likelihood.layout.n_terms), dtype=np.int8)
        ranks, (deviance, scores) = np.zeros(len(members), dtype=np.int64), np.full((2, len(members)), np.nan)
        for at, (criterion, winner) in enumerate(zip(self.criteria, outcome.winners, strict=True)):
            if winner:
                members[at, list(winner.terms)], ranks[at] = 1, winner.n_coefs - problem.base_rank
                deviance[at], scores[at] = winner.deviance, _score(criterion, winner.deviance, winner.n_coefs, sample)
        shared = [np.full(len(members), value) for value in (sample.null_deviance, outcome.proven)]
        fields: list[np.ndarray] = [members[:, problem.free], ranks, deviance, scores, *shared]
        return Picks(*(values[:, None] for values in fields))


def repeat(
    task: Task, job: Callable[[Any, Deadline], Any], items: Iterable[Any], n_items: int, doing: str
) -> tuple[list[Any], str | None]:
    """Run a job on the task's resources, with its progress on display."""
    with task.resources() as resources, ProgressDisplay(task.options.progress) as display:
        return repetition.repeat(job, items, n_items, resources, lambda share: display.show(f"{doing}: {share:.0%}."))


def _score(criterion: Criterion, deviance: float, k: int, sample: Sample) -> float:
    """A perfect fit wins though it may have no score."""
    return float(np.nan_to_num(criterion.score(deviance, k, sample), nan=-np.inf, neginf=-np.inf))
