"""From the `criterion` keyword to the criteria that a function goes by."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from regselect.criteria import CRITERIA, Criterion, Sample, automatic, resolve
from regselect.criteria.custom import Function
from regselect.errors import RegselectError
from regselect.methods.options import require_choice
from regselect.results.wording import count
from regselect.search import Problem

WAY_OUT = "Give a number as variance=, or choose another criterion, such as 'aicc'."
_HEADINGS = "terms term formula action size k n_coefs rss RSS r2 adj_r2 delta behind chosen_by weight frequency"
_TAKEN = {*CRITERIA, "auto", *_HEADINGS.split()}


class Request(NamedTuple):
    criterion: Criterion | None  # None for `auto`
    optional: bool = False  # under "all", one that is undefined is left out


def requested(criterion: Any, several: bool) -> list[Request]:
    """What `criterion=` names. `several` admits a list, or `"all"`."""
    requests: list[Request] = []
    for item in [criterion] if isinstance(criterion, str) or not isinstance(criterion, Collection) else criterion:
        word = item.casefold() if isinstance(item, str) else None
        if word == "all":
            requests += [Request(each, optional=True) for each in (None, *CRITERIA.values())]
        elif word in (None, *CRITERIA, "adj_r2", "bic"):
            requests.append(Request(resolve(item)))
        else:
            require_choice("criterion", word, ("auto", *CRITERIA, "adj_r2", "all"))
            requests.append(Request(None))
    if not requests:
        raise RegselectError("The list of criteria is empty. Name one, or leave the option out.")
    if len(requests) > 1 and not several:
        raise RegselectError("This takes one criterion, not a list or 'all'.")
    return requests


def settle(
    requests: list[Request], problem: Problem, sample: Sample, min_size: int, notes: list[str]
) -> dict[str, Criterion]:
    """The criteria to search by, each once and under a name of its own."""
    if min_size > (largest := problem.full_rank - problem.base_rank):
        raise RegselectError(f"No model meets min_size={min_size}: the largest has size {largest}.")
    settled: dict[str, Criterion] = {}
    for choice, optional in requests:
        criterion = choice or automatic(sample, problem.full_rank, problem.full_deviance)
        if obstacle := _obstacle(criterion, problem, sample, min_size):
            if not optional:
                raise RegselectError(f"The criterion {criterion.name!r} is undefined: {obstacle}")
            if choice:
                notes.append(f"The criterion {criterion.name!r} is left out: {obstacle}")
            continue
        if isinstance(criterion, Function):
            _require_rising(criterion, problem, sample)
        admit(criterion, settled)
    if not settled:
        raise RegselectError(f"No criterion is defined on {count(sample.n_obs, 'row')}. Allow a smaller model.")
    return settled


def admit(criterion: Criterion, criteria: dict[str, Criterion]) -> None:
    """Add a criterion under its name. A user's function is renamed if that name is in use."""
    while isinstance(criterion, Function) and (criterion.name in criteria or criterion.name in _TAKEN):
        criterion.name += "_"
    criteria.setdefault(criterion.name, criterion)


def _obstacle(criterion: Criterion, problem: Problem, sample: Sample, min_size: int) -> str | None:
    """Why a criterion can score no model at all."""
    n, least = sample.n_obs, problem.base_rank + min_size
    if criterion.needs_variance and math.isnan(sample.variance) and n <= problem.full_rank:
        return (
            f"the full model leaves no variance estimate, as it has {count(problem.full_rank, 'coefficient')} for "
            f"{count(n, 'row')}. {WAY_OUT}"
        )
    if n < (needed := least + criterion.spare_rows(sample)):
        return (
            f"it needs {count(needed, 'row')} for the smallest model allowed, and there are {n}. "
            "Allow a smaller model, or choose another criterion."
        )
    return None


def _require_rising(function: Function, problem: Problem, sample: Sample) -> None:
    rss = np.geomspace(problem.full_deviance or 1e-12 * sample.null_deviance, 1.001 * sample.null_deviance, 25)
    sizes = np.unique(np.linspace(problem.base_rank, problem.full_rank, 100).round())
    function.require_rising(rss, sizes, sample)
