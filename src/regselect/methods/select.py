"""The exact searches: the best models by a criterion, and the best of each size."""

import math
from typing import Any

import numpy as np

from regselect.errors import RegselectError
from regselect.limits import MAX_SATURATED, MAX_TOP
from regselect.methods.options import Options, require_whole
from regselect.methods.public import public
from regselect.methods.task import Task
from regselect.results.selection import Selection, Subsets
from regselect.search import Outcome, best_by_criteria, best_of_each_size


@public()
def select(formula: Any = None, data: Any = None, *, top: int = 10, **options: Any) -> Selection:
    """Find the best models by a criterion, and prove that none is better.

    Parameters
    ----------
    formula : str or array_like
        The response and all candidate terms, as in `"y ~ ."`; or X, of shape (n, p).
    data : table, dict, path or array_like
        A pandas, Polars or Arrow table, a dict of columns or a file; or y, of shape (n,).
    top : int
        How many models to return.
    **options
        See `regselect.Options`. With a list of criteria or `"all"`, the first ranks `models`, and `winners` has the
        best model of each.

    Examples
    --------
    >>> import regselect as rs
    >>> found = rs.select("mpg ~ .", rs.datasets.mtcars())
    >>> found.criterion, found.best.terms, found.proven
    ('sawa', ('wt', 'qsec', 'am'), True)
    """
    require_whole("top", top, 1, MAX_TOP)
    task = Task.prepare(formula, data, Options.of(options), several=True)
    _require_reach(task)
    with task.resources() as resources:
        outcome = best_by_criteria(
            task.problem, task.criteria, task.sample, top=int(top), resources=resources, **task.sizes
        )
    return _selection(Selection, task, outcome)


@public()
def best_subsets(formula: Any = None, data: Any = None, *, top: int = 1, **options: Any) -> Selection:
    """Find the models with the least residual sum of squares at each size, as R's leaps does.

    Parameters
    ----------
    formula, data
        As for `select`.
    top : int
        How many models of each size to return.
    **options
        See `regselect.Options`. The criterion only picks `best` from among the models.

    Examples
    --------
    >>> import regselect as rs
    >>> [model.terms for model in rs.best_subsets("y ~ .", rs.datasets.hald(), max_size=2).models]
    [(), ('x4',), ('x1', 'x2')]
    """
    require_whole("top", top, 1, MAX_TOP)
    task = Task.prepare(formula, data, Options.of(options))
    _require_reach(task)
    with task.resources() as resources:
        criterion = task.criteria[0]
        outcome = best_of_each_size(
            task.problem, criterion, task.sample, top=int(top), resources=resources, **task.sizes
        )
    # Sawa's criterion can prefer a worse fit than the best of its size.
    rss, k = np.array([(subset.deviance, subset.n_coefs) for subset in outcome.subsets]).reshape(-1, 2).T
    bound = np.minimum(outcome.lower_bound, np.fmin.reduce(criterion.least_score(rss, k, task.sample), initial=np.inf))
    return _selection(Subsets, task, outcome._replace(lower_bound=bound))


def _require_reach(task: Task) -> None:
    """Refuse a search among far more terms than rows that nothing would end."""
    n_terms, room = len(task.problem.free), task.sample.n_obs - task.problem.base_rank
    unlimited = task.options.max_size is None and task.options.time_limit is None
    if unlimited and task.problem.full_rank >= task.sample.n_obs and math.comb(n_terms, room) > MAX_SATURATED:
        raise RegselectError(
            f"With {n_terms:,} candidate terms for {task.sample.n_obs:,} rows, a search of every size would not end. "
            "Give max_size, best with criterion='ebic'; or give time_limit; or use stepwise."
        )


def _selection(kind: type[Selection], task: Task, outcome: Outcome) -> Selection:
    winners = {c.name: subset for c, subset in zip(task.criteria, outcome.winners, strict=True) if subset is not None}
    if task.scoring.first not in winners:
        raise task.no_model(stopped=not outcome.proven)
    models = task.models([*winners.values(), *outcome.subsets])
    proven = bool(outcome.proven and task.variance_proven)
    return kind(
        models=models[len(winners) :],
        best=models[0],
        proven=proven,
        lower_bound=task.reported(outcome.lower_bound),
        stopped_by=None if outcome.proven else outcome.stopped_by,
        others=tuple(zip(winners, models, strict=False))[1:],
        **task.sizes,
    )
