"""The one rule for data with nearly as many columns as rows, or more: a cap on size, and a search of a few seconds."""

import math
from dataclasses import replace

from scipy.special import gammaln

from regselect.criteria import Sample
from regselect.criteria.catalog import is_crowded
from regselect.limits import MAX_SATURATED
from regselect.search import Outcome, Resources
from regselect.search.driver import search_for
from regselect.search.goals import Goal, Ranking
from regselect.search.resources import Clock

SECONDS = 5.0  # the time limit of a search under the default cap, unless the user gives one


class _OneSize(Ranking):
    """Any model of one size that beats the best which a goal has found, at whatever size."""

    def __init__(self, goal: Goal, size: int) -> None:
        super().__init__(goal.problem, goal.criteria, goal.sample, 1, (size, size))
        self.pool = goal.pool
        self._set_ceilings(self._ceilings())


def default_cap(sample: Sample, n_terms: int, min_size: int, automatic: bool) -> int | None:
    """The `max_size` that stands in for none, or None if no cap is needed.

    One is needed where `auto` would otherwise reach near-perfect fits to noise, and where no search could end.
    """
    rows = sample.n_obs - sample.base_rank
    if sample.full_rank >= sample.n_obs:
        needed = automatic or math.comb(n_terms, max(rows, 0)) > MAX_SATURATED
    else:
        exact = sample.full_deviance == 0 and sample.unbounded and sample.full_rank < sample.n_obs - 1
        needed = automatic and is_crowded(sample, sample.full_rank) and not exact  # an exact fit is real at any size
    if not needed or rows < 3:
        return None
    cap, columns = min(int(rows / math.log(rows)), rows - 2), sample.n_free
    while cap > 1 and 3 * _log_choices(columns, cap) > (rows - cap) * math.log(sample.n_obs):
        cap -= 1  # among so many subsets, one would fit noise well enough to beat the extended BIC
    cap = max(cap, min_size)
    return cap if cap < sample.full_rank - sample.base_rank else None


def _log_choices(columns: int, size: int) -> float:
    size = min(size, columns // 2)
    return float(gammaln(columns + 1) - gammaln(size + 1) - gammaln(columns - size + 1))


def search_by_size(goal: Goal, resources: Resources) -> tuple[Outcome, int | None]:
    """Search all sizes at once for a while, and if that is not enough, one size at a time from the smallest.

    Return the outcome, and the size up to which no model beats its winner, or None if that holds for no size.
    """
    clock = Clock(
        resources := replace(resources, time_limit=SECONDS if resources.time_limit is None else resources.time_limit)
    )
    outcome = search_for(goal, replace(resources, time_limit=clock.elapsed + clock.remaining / 3))
    if outcome.proven:
        return outcome, goal.last
    proven_size, stopped_by = None, outcome.stopped_by
    for size in range(goal.first, goal.last + 1) if stopped_by == clock.stopped_by else ():
        one_size = _OneSize(goal, size)
        step = search_for(one_size, resources)
        goal.merge(one_size)
        if not step.proven:
            stopped_by = step.stopped_by
            break
        proven_size = size
    if proven_size == goal.last:  # the winner is proven, and what time is left goes to the runners-up
        return search_for(goal, resources), proven_size
    subsets, winners = goal.results()
    return outcome._replace(subsets=subsets, winners=winners, stopped_by=stopped_by), proven_size
