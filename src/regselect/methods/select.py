"""The exact searches: the best models by a criterion, and the best of each size."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from regselect.criteria import Criterion
from regselect.data import as_names
from regselect.errors import RegselectError
from regselect.keywords import SearchKeywords
from regselect.layout import Subset
from regselect.limits import MAX_TOP
from regselect.methods import wide
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public
from regselect.methods.task import Task
from regselect.methods.treatment import effect_of, treatment_term
from regselect.results.selection import Selection, Subsets
from regselect.search import Outcome, Resources
from regselect.search.driver import search_for
from regselect.search.goals import EachSize, Ranking


@public
def select(
    formula: Any = None,
    data: Any = None,
    *,
    top: int = 10,
    treatment: str | None = None,
    **options: Unpack[SearchKeywords],
) -> Selection:
    """Find the best models by a criterion, and prove that none is better.

    Parameters
    ----------
    formula : str or array_like
        The response and all candidate terms, as in `"y ~ ."`; or X, of shape (n, p).
    data : table, dict, path or array_like
        A pandas, Polars or Arrow table, a dict of columns or a file; or y, of shape (n,).
    top : int
        How many models to return.
    treatment : str, optional
        A term that every model has, and whose effect is to be estimated as `effect`. The controls are then chosen
        twice, and each search has half of any `time_limit`.
    **options
        See `regselect.Options`. With a list of criteria or `"all"`, the first ranks `models`, and `winners` has the
        best model of each.

    Returns
    -------
    Selection

    Examples
    --------
    >>> import regselect as rs
    >>> found = rs.select("mpg ~ .", rs.datasets.mtcars())
    >>> found.criterion, found.best.terms, found.proven
    ('sawa', ('wt', 'qsec', 'am'), True)
    """
    require_whole("top", top, 1, MAX_TOP)
    settings = Options.of(options)
    if treatment is None:
        return search(Task.prepare(formula, data, settings, several=True), int(top))
    if not isinstance(treatment, str):
        raise RegselectError(f"treatment must be the name of one term, not {treatment!r}.")
    half = settings.time_limit and settings.time_limit / 2
    settings = replace(settings, keep=(*as_names(settings.keep), treatment), time_limit=half)
    task = Task.prepare(formula, data, settings, several=True)
    term, found = treatment_term(task, treatment), search(task, int(top))
    return replace(found, _effect=effect_of(task, term, found, search))


@public
def best_subsets(
    formula: Any = None, data: Any = None, *, top: int = 1, **options: Unpack[SearchKeywords]
) -> Selection:
    """Find the models with the least residual sum of squares, or deviance, at each size, as R's leaps does.

    Parameters
    ----------
    formula, data
        As for `select`.
    top : int
        How many models of each size to return.
    **options
        See `regselect.Options`. The criterion only picks `best` from among the models.

    Returns
    -------
    Selection

    Examples
    --------
    >>> import regselect as rs
    >>> [model.terms for model in rs.best_subsets("y ~ .", rs.datasets.hald(), max_size=2).models]
    [(), ('x4',), ('x1', 'x2')]
    """
    require_whole("top", top, 1, MAX_TOP)
    task = Task.prepare(formula, data, Options.of(options))
    criterion, cap = task.criteria[0], task.max_size
    if task.capped and task.sample.full_rank < task.sample.n_obs:  # every size has a best fit, and all are asked for
        task = task.with_cap_on_winner_alone()
    goal = EachSize(task.problem, [criterion], task.sample, int(top), (task.min_size, task.max_size))
    with task.resources() as resources:
        if task.capped and task.max_size is not None and resources.time_limit is None:
            resources = replace(resources, time_limit=wide.SECONDS)
        outcome = search_for(goal, resources)
    eligible = outcome.subsets
    if cap != task.max_size:
        within_cap = EachSize(task.problem, [criterion], task.sample, int(top), (task.min_size, cap))
        within_cap.merge(goal)
        eligible, winners = within_cap.results()
        outcome = outcome._replace(winners=winners, lower_bound=np.inf if outcome.proven else outcome.lower_bound)
    # Sawa's criterion can prefer a worse fit than the best of its size.
    deviances, k = np.array([(subset.deviance, subset.n_coefs) for subset in eligible]).reshape(-1, 2).T
    least = np.fmin.reduce(criterion.least_score(deviances, k, task.sample), initial=np.inf)
    outcome = outcome._replace(lower_bound=np.minimum(outcome.lower_bound, least))
    return _selection(Subsets, task, outcome, outcome.winners, None)


def search(task: Task, top: int) -> Selection:
    """The `top` models by the first criterion, and the best by each. Criteria of one likelihood share a search."""
    groups = task.criteria_by_likelihood()
    with task.resources() as resources:
        results = [_search(task, group, 1 if at else top, resources) for at, group in enumerate(groups)]
    outcomes = [outcome for outcome, _ in results]
    found = {
        criterion.name: winner
        for group, outcome in zip(groups, outcomes, strict=True)
        for criterion, winner in zip(group, outcome.winners, strict=True)
    }
    stopped_by = next((outcome.stopped_by for outcome in outcomes if not outcome.proven), None)
    outcome = outcomes[0]._replace(proven=stopped_by is None, stopped_by=stopped_by)
    return _selection(Selection, task, outcome, [found[criterion.name] for criterion in task.criteria], results[0][1])


def _search(task: Task, criteria: list[Criterion], top: int, resources: Resources) -> tuple[Outcome, int | None]:
    problem = task.likelihood_for(criteria[0]).problem
    goal = Ranking(problem, criteria, task.sample, top, (task.min_size, task.max_size))
    return wide.search_by_size(goal, resources) if task.capped else (search_for(goal, resources), None)


def _selection(
    kind: type[Selection], task: Task, outcome: Outcome, found: Sequence[Subset | None], proven_size: int | None
) -> Selection:
    """`found` has the winner by each of the task's criteria."""
    if found[0] is None:
        raise task.no_model(stopped=not outcome.proven)
    pairs = zip(task.criteria, found, strict=True)
    winners = {criterion.name: task.on_own_scale(subset, criterion) for criterion, subset in pairs if subset}
    scoring, models = task.models([*winners.values(), *map(task.on_own_scale, outcome.subsets)])
    return kind(
        models=models[len(winners) :],
        best=models[0],
        proven=bool(outcome.proven and task.variance_proven),
        lower_bound=task.reported(outcome.lower_bound),
        stopped_by=outcome.stopped_by,
        proven_size=proven_size,
        others=tuple(zip(winners, models, strict=False))[1:],
        scoring=scoring,
        _best=winners[scoring.first],
        **task.sizes,
    )
