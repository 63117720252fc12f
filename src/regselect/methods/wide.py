"""The one rule for data with nearly as many columns as rows, or more: a cap on size, and a search of a few seconds."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import betainc, gammaln

from regselect.criteria import CRITERIA, Sample
from regselect.criteria.catalog import is_crowded
from regselect.criteria.custom import Penalty
from regselect.limits import MAX_SATURATED
from regselect.search import Outcome, Problem, Resources
from regselect.search.driver import search_for
from regselect.search.goals import Goal, Ranking
from regselect.search.resources import Clock
from regselect.search.stepwise import stepwise_path

SECONDS = 5.0  # the time limit of a search under the default cap, unless the user gives one
_NEARLY_PERFECT = 0.2  # a fit that leaves less than this share unexplained
_UNLIKELY = 0.01


class _OneSize(Ranking):
    """Any model of one size that beats the best which a goal has found, at whatever size."""

    def __init__(self, goal: Goal, size: int) -> None:
        super().__init__(goal.problem, goal.criteria, goal.sample, 1, (size, size))
        self.pool = goal.pool
        self._set_ceilings(self._ceilings())


def default_cap(problem: Problem, sample: Sample, min_size: int, automatic: bool) -> int | None:
    """The `max_size` that stands in for none, or None if no cap is needed.

    One is needed where `auto` would otherwise reach near-perfect fits to noise, and where no search could end. It is
    the size up to which such a fit is unlikely, plus the size that is plainly real, but at most n / log n.
    """
    rows = sample.n_obs - sample.base_rank
    if sample.full_rank >= sample.n_obs:
        needed = automatic or math.comb(len(problem.free), max(rows, 0)) > MAX_SATURATED
    else:
        exact = sample.full_deviance == 0 and sample.unbounded and sample.full_rank < sample.n_obs - 1
        needed = automatic and is_crowded(sample, sample.full_rank) and not exact  # an exact fit is real at any size
    if not needed or rows < 3:
        return None
    most = min(int(rows / math.log(rows)), rows - 2, problem.max_rank)
    if (cap := _safe_size(sample, most)) < most:
        cap = min(cap + _plainly_real_size(problem, sample, most), most)
    cap = max(cap, min_size)
    return cap if cap < problem.max_rank else None


def _safe_size(sample: Sample, most: int) -> int:
    """The size up to which it is unlikely that a fit to noise is nearly perfect, and wins by the extended BIC."""
    ebic, sizes = CRITERIA["ebic"], np.arange(1, most + 1)
    normal = Sample(sample.n_obs, base_rank=sample.base_rank, n_free=sample.n_free)
    winning = ebic.ceiling(float(ebic.score(1.0, normal.base_rank, normal)), normal.base_rank + sizes, normal)
    chances = _chance(sample, sizes, np.minimum(winning, _NEARLY_PERFECT))
    return max(int(np.count_nonzero(chances.cumsum() <= _UNLIKELY)), 1)


def _plainly_real_size(problem: Problem, sample: Sample, most: int) -> int:
    """The size along a forward search whose fit is the hardest to put down to chance, if any is hard to."""
    path = stepwise_path(problem, Penalty(1e-6), sample, "forward", 0, most)
    sizes, deviances = np.array([(step.subset.n_coefs - sample.base_rank, step.subset.deviance) for step in path]).T
    if len(sizes) < 2:
        return 0
    chances = _chance(sample, sizes[1:], deviances[1:] / deviances[0])
    return int(sizes[1 + chances.argmin()]) if chances.min() <= _UNLIKELY / 10 else 0


def _chance(sample: Sample, sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A bound on the chance that some model of each size leaves no more than this share of pure noise unexplained."""
    p, rows = sample.n_free, sample.n_obs - sample.base_rank
    log_subsets = gammaln(p + 1) - gammaln(sizes + 1) - gammaln(p - sizes + 1)
    with np.errstate(divide="ignore", over="ignore"):
        return np.exp(log_subsets + np.log(betainc((rows - sizes) / 2, sizes / 2, shares)))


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
