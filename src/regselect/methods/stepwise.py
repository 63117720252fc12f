"""Stepwise selection: the move that improves the score most, until none does."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regselect.criteria.ranking import PERFECT
from regselect.errors import RegselectError
from regselect.layout import Subset
from regselect.limits import MAX_TOP
from regselect.methods.options import Options, require_choice, require_whole
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import public
from regselect.methods.task import Task
from regselect.results.stepwise import Step, Stepwise
from regselect.results.wording import count
from regselect.search import Resources
from regselect.search.models import TIE
from regselect.search.resources import Clock

DIRECTIONS = ("both", "forward", "backward")


class _Visit(NamedTuple):
    term: int | None  # the term that moved, as the design numbers it
    subset: Subset
    eligible: bool  # whether it has a score, a permitted size and no redundant term


@public()
def stepwise(
    formula: Any = None, data: Any = None, *, direction: str = "both", top: int = 10, **options: Any
) -> Stepwise:
    """Add or drop one term at a time, for as long as that improves the criterion.

    This is quick at any width, but it can miss the best model, so the result is never `proven`.

    Parameters
    ----------
    formula, data
        As for `select`.
    direction : {"both", "forward", "backward"}
        `"backward"` starts from the full model, and the others from the intercept and the kept terms.
    top : int
        How many of the models on the path to return as `models`.
    **options
        See `regselect.Options`.

    Examples
    --------
    >>> import regselect as rs
    >>> found = rs.stepwise("mpg ~ .", rs.datasets.mtcars(), direction="forward")
    >>> [(step.action, step.term) for step in found.path]
    [('start', None), ('add', 'wt'), ('add', 'cyl')]
    """
    require_choice("direction", direction, DIRECTIONS)
    require_whole("top", top, 1, MAX_TOP)
    task = Task.prepare(formula, data, Options.of(options))
    problem, sample = task.problem, task.sample
    if direction == "backward" and problem.full_rank >= sample.n_obs:
        raise RegselectError(
            f"A backward search starts from the full model, whose {count(problem.full_rank, 'coefficient')} use up "
            f"all {count(sample.n_obs, 'row')}. Search 'forward' or in 'both' directions."
        )
    visits, stopped_by = _follow(task, direction)
    if not any(visit.eligible for visit in visits):
        if task.options.min_size and not stopped_by:
            raise RegselectError(
                "The stepwise path came to no model within the size limits that the criterion can score. "
                "Widen them, remembering that a factor enters whole, or use select, which tries every model."
            )
        raise task.no_model(stopped=stopped_by is not None)

    last = max(i for i, visit in enumerate(visits) if visit.eligible)
    visits[last:] = [visits[last]._replace(subset=problem.subset_of(visits[last].subset.terms))]
    models = task.models(visit.subset for visit in reversed(visits))  # the score only falls, so the last is the best
    path = tuple(
        Step("start", None, model)
        if visit.term is None
        else Step("add" if visit.term in model.indices else "drop", task.design.terms[visit.term], model)
        for visit, model in zip(visits, reversed(models), strict=True)
    )
    ranked = tuple(model for model, visit in zip(models, reversed(visits), strict=True) if visit.eligible)
    bound = task.criteria[0].least_score(problem.full_deviance, problem.base_rank + task.sizes["min_size"], sample)
    bound = -math.inf if math.isnan(bound) else task.reported(bound)
    return Stepwise(ranked[:top], ranked[0], False, bound, **task.sizes, stopped_by=stopped_by, path=path)


def _follow(task: Task, direction: str) -> tuple[list[_Visit], str | None]:
    """The path, and what cut it short."""
    visits = []
    clock = Clock(Resources(task.options.time_limit, started=task.started))
    with clock, ProgressDisplay(task.options.progress) as display:
        for visit in _walk(task, direction):
            visits.append(visit)
            display.show(f"Step {len(visits) - 1:,}: {count(len(visit.subset.terms), 'term')}. Ctrl-C stops here.")
            if clock.stopped_by == "Ctrl-C" or (visit.eligible and not clock.remaining):
                return visits, clock.stopped_by
    return visits, None


def _walk(task: Task, direction: str) -> Iterator[_Visit]:
    """Redundant terms go first. A model that is not eligible moves on in the first direction, whatever that costs."""
    problem, backward = task.problem, direction == "backward"
    least = problem.base_rank + task.sizes["min_size"]
    most = problem.full_rank if task.options.max_size is None else problem.base_rank + task.options.max_size
    walk, inside = problem.walk(), np.full(len(problem.free), backward)
    for move in np.flatnonzero(inside).tolist():
        walk.flip(move)
    term, (k, rss) = (
        None,
        (problem.full_rank, problem.full_deviance) if backward else (problem.base_rank, problem.null_deviance),
    )
    while True:
        after, ranks = walk.moves()
        score, scores = _scores(task, np.array(rss), np.array(k)), _scores(task, after, ranks)
        permitted = ~np.isnan(after)
        redundant = permitted & inside & (ranks == k)
        eligible = bool(least <= k <= most and score < math.inf and not redundant.any())
        yield _Visit(term, problem.subset(inside, k - problem.base_rank, rss), eligible)

        onward = inside == backward
        if redundant.any():
            choices = redundant
        elif eligible:
            choices = (onward | (direction == "both")) & (least <= ranks) & (ranks <= most) & (scores < score)
        else:
            choices = permitted & onward & (least <= ranks if backward else ranks <= most)
        if not choices.any():
            return
        move = _best_move(np.flatnonzero(choices), scores, after, ranks, inside)
        walk.flip(move)
        inside[move] ^= True
        term, k, rss = int(problem.free[move]), int(ranks[move]), float(after[move])


def _scores(task: Task, rss: np.ndarray, k: np.ndarray) -> np.ndarray:
    """What models are ranked by: perfect fits first, and undefined scores last."""
    scores = task.criteria[0].score(rss, k, task.sample)
    scores = np.where(
        (rss == 0) & (k <= task.sample.n_obs - task.criteria[0].spare_rows(task.sample)), PERFECT / (k + 1), scores
    )
    return np.where(np.isnan(scores), np.inf, scores)


def _best_move(choices: np.ndarray, scores: np.ndarray, rss: np.ndarray, ranks: np.ndarray, inside: np.ndarray) -> int:
    """The least score, or failing any, the least RSS. Of tied moves, the one that favours earlier terms."""
    key = scores[choices] if scores[choices].min() < math.inf else rss[choices]
    best = choices[key.argmin()]
    tied = choices[(ranks[choices] == ranks[best]) & (abs(rss[choices] - rss[best]) <= TIE * rss[best])]
    return int(tied[-1] if inside[best] else tied[0])
