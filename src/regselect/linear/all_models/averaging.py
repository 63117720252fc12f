"""Averaging for least squares: a sum that costs O(1) a model, and a compiled Markov chain."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy.linalg import solve_triangular

from regselect.linear.all_models.regressors import Regressors
from regselect.linear.all_models.subset_trees import SubsetTrees
from regselect.linear.kernels import chain
from regselect.linear.problem import LinearProblem
from regselect.qr.reduction import r_factor
from regselect.search import Problem, Resources, best_by_criteria
from regselect.search.averaging import Averager, Pool, Summation
from regselect.search.enumeration import count_models, distinct

_TAIL_TERMS, _WIDEST_TAIL_TERM = 12, 8
_LEAST_RESIDUAL = 2e-5  # what other columns must leave of a tail's column, whose scatter squares the condition number
_LOST_WEIGHT = 1e-12  # models are only counted, not fitted, where a bound proves that together they weigh less
_FEWEST_HEADS = 32  # for which it pays to look for such a bound
_KNOTS = 1024


@dataclass(frozen=True, eq=False)
class LinearAverager(Averager):
    regressors: Regressors

    @property
    def most_seconds(self) -> float:
        return 60.0  # a sum over about 32 terms

    @property
    def problem(self) -> LinearProblem:
        return cast(LinearProblem, self.weighting.goal.problem)

    def summation(self, seconds: float) -> "TreeSummation | None":
        goal, best, tail = self.weighting.goal, None, _tail(self.problem, self.regressors)
        for length in dict.fromkeys([len(tail), len(tail) // 2, 0]):  # under a size limit, a tail is mostly waste
            way = TreeSummation(self.weighting, math.nan, self.regressors, np.sort(tail[:length]))
            n_heads = count_models(goal, way.listed_terms, seconds / way.seconds_each)
            if n_heads * way.seconds_each < seconds:
                best = replace(way, n_listed=n_heads)
                seconds = best.seconds
            if goal.last == goal.problem.max_rank:
                break
        return best

    @property
    def seconds_per_sweep(self) -> float:
        n_columns, height = self.problem.columns.vectors.shape
        share = min(
            self.weighting.goal.last / n_columns, 0.5
        )  # of the terms that are in a model, and so likely to move
        return 1e-9 * (3000 + n_columns * (200 + share * n_columns * (25 + height / 3)))

    def advance(
        self, members: np.ndarray, rngs: Sequence[np.random.Generator], sweeps: int
    ) -> tuple[np.ndarray, list[list[Pool]]]:
        draws = self.draw(members[0], rngs[0], sweeps)
        models, counts = distinct(draws)
        pooling = TreeSummation(self.weighting, len(models), self.regressors, np.arange(0))
        return draws[-1:], [pooling.pools(models, self.problem.ranks(models), counts)]

    def draw(self, current: np.ndarray, rng: np.random.Generator, sweeps: int) -> np.ndarray:
        """The members after each sweep of a chain that starts from this model."""
        problem = self.problem
        draws, done = np.empty((sweeps, len(current)), dtype=np.int8), 0
        work, odds = problem.work_area(len(problem.terms.of_column)), np.empty(len(current))
        trial = current[None].copy(), np.empty(1), np.empty(1, dtype=np.int64)
        while done < sweeps:
            walk = problem.walk()
            for term in np.flatnonzero(current).tolist():
                walk.flip(term)
            state = chain.Chain(walk.position, problem.terms, self._target, problem.columns, work, *trial, odds)
            done += chain.run(state, int(rng.integers(2**32)), draws[done:])
            current = walk.position.members
        return draws

    @cached_property
    def _target(self) -> chain.Target:
        """Most criteria are linear in log RSS. For the others, interpolation errs far less than sampling does."""
        problem = self.problem
        low = math.log(max(problem.full_deviance, problem.exact_deviance))
        knots, spacing = np.linspace(low, math.log(problem.null_deviance or 1.0) + 0.01, _KNOTS, retstep=True)
        rss = np.r_[0.0, np.exp(knots + 1e-12)]
        table = self.weighting.log_likelihood(rss, np.arange(self.weighting.goal.last + 2)[:, None])
        beyond = np.full((problem.max_rank + 2 - len(table), len(rss)), np.nan)
        return chain.Target(
            np.vstack([table, beyond]), low, float(spacing), problem.exact_deviance, self.weighting.log_prior
        )


@dataclass(frozen=True, eq=False)
class TreeSummation(Summation):
    """Only models of the terms outside the tail are listed. Each is a head, and goes with all the tail's subsets."""

    regressors: Regressors
    tail: np.ndarray
    floor: float = -math.inf  # the log weight under which a model need only be counted

    @property
    def listed_terms(self) -> np.ndarray:
        return np.setdiff1d(super().listed_terms, self.tail)

    @property
    def seconds_each(self) -> float:
        goal, (n_columns, height) = self.weighting.goal, self.regressors.columns.vectors.shape
        widths = (self.regressors.term_of == self.tail[:, None]).sum(axis=1)
        always = int(np.count_nonzero(self.regressors.term_of == len(goal.problem.free)))
        k = min(goal.problem.base_rank, always) + min(goal.last, goal.problem.max_rank / 2) + widths.sum()
        per_leaf = 10 + 2 * np.square(widths[-3:]).sum() / 3
        return 1e-9 * (500 + 20 * n_columns + k * k * (4 + height / 16) + per_leaf * 2 ** len(self.tail))

    def prepared(self) -> "TreeSummation":
        """With a floor, under which a model is neither among the best few nor of any account."""
        weighting, goal, problem = self.weighting, self.weighting.goal, self.weighting.goal.problem
        if not (len(self.tail) and self.n_listed > _FEWEST_HEADS and problem.full_deviance):
            return self
        limits = {"top": goal.top, "min_size": goal.first, "max_size": goal.last}
        best = best_by_criteria(problem, goal.criteria, goal.sample, resources=Resources(threads=1), **limits).subsets
        if len(best) < goal.top:
            return self
        terms, k, rss = zip(*best, strict=True)
        known = weighting.log_likelihood(np.array(rss), np.array(k) - problem.base_rank)
        known += weighting.log_prior[[len(each) - len(problem.kept) for each in terms]]
        negligible = known.max() + math.log(_LOST_WEIGHT / self.n_listed / 2 ** len(self.tail))
        return replace(self, floor=min(known.min() - 1, negligible))

    def add_up(self, members: np.ndarray, ranks: np.ndarray) -> tuple[list[Pool], int]:
        if self.floor == -math.inf:
            return self.pools(members, ranks), 0
        largest = members.copy()
        largest[:, self.tail] = 1
        light = self.weighting.most(self.weighting.goal.problem.refit(largest)[0], ranks) < self.floor
        counter, others = SubsetTrees(self.weighting, self.regressors, self.tail, 1), members[light]
        n_light = sum(counter.count(others[block], rank) for rank, block in _blocks(ranks[light], 256))
        return self.pools(members[~light], ranks[~light]), n_light

    def pools(self, heads: np.ndarray, ranks: np.ndarray, counts: np.ndarray | None = None) -> list[Pool]:
        """Those heads with all their tails, as one pool or none. `counts` of sampled models replace their weights."""
        trees, found = SubsetTrees(self.weighting, self.regressors, self.tail, len(heads)), []
        for rank, block in _blocks(ranks, trees.capacity):
            found += trees.pools(heads[block], rank, None if counts is None else counts[block])
        return [Pool.of(found, self.weighting.goal.top)] if found else []


def _blocks(ranks: np.ndarray, most: int) -> Iterator[tuple[int, np.ndarray]]:
    """Groups of heads of one rank, which share the criterion's penalties."""
    for rank in np.unique(ranks).tolist():
        alike = np.flatnonzero(ranks == rank)
        yield from ((rank, block) for block in np.array_split(alike, -(-len(alike) // most)))


def _tail(problem: Problem, regressors: Regressors) -> np.ndarray:
    """Terms that can join any model without making it aliased, ill-conditioned or redundant.

    The narrowest come first, and of those the weakest, so that the heads decide most of the fit.
    """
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
