"""The public function of the stepwise search."""

import math
from typing import Any, Unpack

from regselect.errors import RegselectError, option, require_choice
from regselect.keywords import SearchKeywords
from regselect.limits import MAX_TOP
from regselect.methods.options import Options, require_whole
from regselect.methods.progress import ProgressDisplay
from regselect.methods.public import public
from regselect.methods.task import Task
from regselect.results.model import Model
from regselect.results.stepwise import Step, Stepwise
from regselect.search import Resources
from regselect.search.resources import Clock
from regselect.search.stepwise import Visit, stepwise_path
from regselect.wording import count

DIRECTIONS = ("both", "forward", "backward")


@public
def stepwise(
    formula: Any = None, data: Any = None, *, direction: str = "both", top: int = 10, **options: Unpack[SearchKeywords]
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

    Returns
    -------
    Stepwise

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
            f"all {count(sample.n_obs, 'row')}. Give {option('direction', 'forward')} or {option('direction', 'both')}."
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
    subsets = [task.on_own_scale(visit.subset) for visit in reversed(visits)]  # the score only falls: the best first
    scoring, models = task.models(subsets)
    path = tuple(_step(task, visit, model) for visit, model in zip(visits, reversed(models), strict=True))
    ranked = tuple(model for model, visit in zip(models, reversed(visits), strict=True) if visit.eligible)
    bound = task.criteria[0].least_score(problem.full_deviance, problem.base_rank + task.min_size, sample)
    return Stepwise(
        models=ranked[:top],
        best=ranked[0],
        proven=False,
        lower_bound=-math.inf if math.isnan(bound) else task.reported(bound),
        stopped_by=stopped_by,
        path=path,
        scoring=scoring,
        _best=subsets[0],
        **task.sizes,
    )


def _follow(task: Task, direction: str) -> tuple[list[Visit], str | None]:
    """The path, and what cut it short. The time limit waits for a first eligible model, and Ctrl-C does not."""
    visits = []
    clock = Clock(Resources(task.options.time_limit, started=task.started))
    with clock, ProgressDisplay(task.options.progress) as display:
        for visit in stepwise_path(task.problem, task.criteria[0], task.sample, direction, **task.sizes):
            visits.append(visit)
            display.show(f"Step {len(visits) - 1:,}: {count(len(visit.subset.terms), 'term')}.")
            if not clock.remaining and (visit.eligible or clock.stopped_by == "Ctrl-C"):
                return visits, clock.stopped_by
    return visits, None


def _step(task: Task, visit: Visit, model: Model) -> Step:
    if not visit.moved:
        return Step("start", None, model)
    names = ", ".join(task.design.terms[term] for term in visit.moved)
    return Step("add" if visit.moved[0] in visit.subset.terms else "drop", names, model)
