"""The weighted sum over all models, exactly and in constant memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from regselect.linear.all_models.enumeration import count_models, models
from regselect.linear.all_models.pooling import Orchard, Pool, Weighting
from regselect.qr.reduction import r_factor
from regselect.search.driver import best_by_criteria
from regselect.search.resources import Clock, Resources
from regselect.search.workers import run_in_order

_TAIL_TERMS, _WIDEST_TAIL_TERM = 12, 8
_LEAST_RESIDUAL = 2e-5  # what other columns must leave of a tail's column, whose scatter squares the condition number
_TASK_SECONDS = 0.05
_LOST_WEIGHT = 1e-12  # models are only counted, not fitted, where a bound proves that together they weigh less
_FEWEST_HEADS = 32  # for which it pays to look for such a bound


@dataclass(frozen=True, eq=False)
class Summation:
    """A way to sum: every model of the other terms is a head, and goes with all subsets of the terms in the tail."""

    weighting: Weighting
    tail: np.ndarray
    n_heads: float = math.nan  # at most

    @classmethod
    def quickest(cls, weighting: Weighting, seconds: float) -> Self | None:
        """None if it would take longer than that, by an estimate that is the same on every machine."""
        best, tail = None, _tail(weighting)
        for length in dict.fromkeys([len(tail), len(tail) // 2, 0]):  # under a size limit, a tail is mostly waste
            way = cls(weighting, np.sort(tail[:length]))
            n_heads = count_models(weighting.goal, way.others, seconds / way.seconds_per_head)
            if n_heads * way.seconds_per_head < seconds:
                best = replace(way, n_heads=n_heads)
                seconds = best.seconds
            if weighting.goal.last == weighting.goal.problem.max_rank:
                break
        return best

    @property
    def others(self) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self.weighting.goal.problem.free)), self.tail)

    @property
    def widths(self) -> np.ndarray:
        return (self.weighting.regressors.term_of == self.tail[:, None]).sum(axis=1)

    @property
    def seconds(self) -> float:
        return self.n_heads * self.seconds_per_head

    @property
    def seconds_per_head(self) -> float:
        goal, (n_columns, height) = self.weighting.goal, self.weighting.regressors.columns.vectors.shape
        k = goal.problem.base_rank + min(goal.last, goal.problem.max_rank / 2) + self.widths.sum()
        per_leaf = 10 + 2 * np.square(self.widths[-3:]).sum() / 3
        return 1e-9 * (500 + 20 * n_columns + k * k * (4 + height / 16) + per_leaf * 2 ** len(self.tail))

    def run(self, clock: Clock, on_progress: Callable[[float], None]) -> tuple[Pool | None, bool]:
        """The pool of all models, or None if there is none; and whether the clock allowed the sum to finish."""
        unfinished, floor = 1, self._floor()  # the listing itself is unfinished

        def tasks() -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
            nonlocal unfinished
            for batch in self._batches():
                unfinished += 1
                yield *batch, floor
            unfinished -= 1

        pools: list[Pool] = []
        n_light = 0
        for done, (found, light) in enumerate(run_in_order(self._task, tasks(), clock), 1):
            unfinished, n_light = unfinished - 1, n_light + light
            pools = [Pool.of(pools + found, self.weighting.goal.top)] if found else pools
            on_progress(min(done * self._heads_per_task / self.n_heads, 1.0))
        return replace(pools[0], n_models=pools[0].n_models + n_light) if pools else None, not unfinished

    def pools(self, heads: np.ndarray, ranks: np.ndarray, counts: np.ndarray | None = None) -> list[Pool]:
        """Those heads with all their tails, as one pool or none. `counts` of sampled models replace their weights."""
        orchard, found = Orchard(self.weighting, self.tail, self.widths, len(heads)), []
        for rank, block in _blocks(ranks, orchard.capacity):
            found += orchard.pools(heads[block], rank, None if counts is None else counts[block])
        return [Pool.of(found, self.weighting.goal.top)] if found else []

    def _task(self, heads: np.ndarray, ranks: np.ndarray, floor: float) -> tuple[list[Pool], int]:
        """The pools of the heads that might have a model above the floor, and how many models the others have."""
        if floor == -math.inf:
            return self.pools(heads, ranks), 0
        largest = heads.copy()
        largest[:, self.tail] = 1
        light = self.weighting.most(self.weighting.goal.problem.refit(largest)[0], ranks) < floor
        counter, others = Orchard(self.weighting, self.tail, self.widths, 1), heads[light]
        n_light = sum(counter.count(others[block], rank) for rank, block in _blocks(ranks[light], 256))
        return self.pools(heads[~light], ranks[~light]), n_light

    def _floor(self) -> float:
        """The log weight under which a model is neither among the best few nor of any account."""
        weighting, goal, problem = self.weighting, self.weighting.goal, self.weighting.goal.problem
        if not (len(self.tail) and self.n_heads > _FEWEST_HEADS and problem.full_deviance):
            return -math.inf
        limits = {"top": goal.top, "min_size": goal.first, "max_size": goal.last}
        best = best_by_criteria(problem, goal.criteria, goal.sample, resources=Resources(threads=1), **limits).subsets
        if len(best) < goal.top:
            return -math.inf
        terms, k, rss = zip(*best, strict=True)
        known = weighting.log_likelihood(np.array(rss), np.array(k) - problem.base_rank)
        known += weighting.log_prior[[len(each) - len(problem.kept) for each in terms]]
        return min(known.min() - 1, known.max() + math.log(_LOST_WEIGHT / self.n_heads / 2 ** len(self.tail)))

    @property
    def _heads_per_task(self) -> int:
        return math.ceil(_TASK_SECONDS / self.seconds_per_head)

    def _batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        size, waiting = self._heads_per_task, []
        for batch in models(self.weighting.goal, self.others):
            waiting.append(batch)
            if sum(len(ranks) for _, ranks in waiting) >= size:
                heads, ranks = map(np.concatenate, zip(*waiting, strict=True))
                whole = len(ranks) // size * size
                yield from ((heads[i : i + size], ranks[i : i + size]) for i in range(0, whole, size))
                waiting = [(heads[whole:], ranks[whole:])]
        heads, ranks = map(np.concatenate, zip(*waiting, strict=True))
        yield heads, ranks


def _blocks(ranks: np.ndarray, most: int) -> Iterator[tuple[int, np.ndarray]]:
    """Groups of heads of one rank, which share the criterion's penalties."""
    for rank in np.unique(ranks).tolist():
        alike = np.flatnonzero(ranks == rank)
        yield from ((rank, block) for block in np.array_split(alike, -(-len(alike) // most)))


def _tail(weighting: Weighting) -> np.ndarray:
    """Terms that can join any model without making it aliased, ill-conditioned or redundant.

    The narrowest come first, and of those the weakest, so that the heads decide most of the fit.
    """
    problem, regressors = weighting.goal.problem, weighting.regressors
    m, n_terms = len(regressors.term_of), len(problem.free)
    if m > problem.n_obs:
        return np.arange(0)
    r = r_factor(np.vstack([regressors.columns.vectors.T, 1e-16 * np.eye(m, m + 1)]))  # the ridge keeps it invertible
    duals = solve_triangular(r[:m, :m], np.eye(m))
    residuals = 1 / np.linalg.norm(duals, axis=1)
    entangled, drop_costs = residuals < _LEAST_RESIDUAL, np.square(duals @ r[:m, m] * residuals)
    widths = np.bincount(regressors.term_of, minlength=n_terms)[:n_terms]
    unfit = (np.bincount(regressors.term_of, entangled, n_terms)[:n_terms] > 0) | (widths == 0)
    if len(needs := problem.terms.needs):
        unfit |= (needs & unfit).any(axis=1) | (needs.sum(axis=0) > 1)
    fit = np.flatnonzero(~unfit & (widths <= _WIDEST_TAIL_TERM))
    strength = np.bincount(regressors.term_of, drop_costs, n_terms)
    return fit[np.lexsort((strength[fit], widths[fit]))[:_TAIL_TERMS]]
