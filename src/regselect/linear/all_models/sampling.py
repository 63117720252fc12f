"""The weighted sum over models when they are too many to list: by independent Markov chains."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regselect.linear.all_models.averaging import Summation
from regselect.linear.all_models.pooling import Pool, Weighting
from regselect.linear.kernels import chain
from regselect.linear.walk import LinearWalk
from regselect.search.resources import Clock, Resources
from regselect.search.workers import run_in_order

_CHAINS = 16  # fewer only under a short time limit
PRECISION = 0.0025  # the standard error of inclusion weights at which sampling ends: 0.01 is four of them
_KNOTS = 1024
_BURN_IN_SECONDS, _ROUND_SECONDS, _MOST_SECONDS = 0.2, 0.8, 60.0  # for all chains together, by `_seconds_per_sweep`
_FEWEST_SWEEPS = 5


class Estimate(NamedTuple):
    """Means over the draws, whose number is the pool's mass, and Monte Carlo errors from how the chains differ."""

    pool: Pool
    inclusion_error: np.ndarray
    coef_error: np.ndarray


def sample_models(
    weighting: Weighting,
    draws: int | None,
    rng: np.random.Generator,
    clock: Clock,
    on_progress: Callable[[float], None],
) -> Estimate | None:
    """Draw at least this many models, or else until the weights are precise. None if no chain finds a model.

    However early the clock stops it, there is a short burn-in and a short round.
    """
    per_sweep, top = _seconds_per_sweep(weighting), weighting.goal.top
    n_chains = int(np.clip(max(clock.remaining, 0.1) / (4 * _FEWEST_SWEEPS * per_sweep), 2, _CHAINS))
    seconds = n_chains * per_sweep
    burn_in, per_round = (max(int(time / seconds), _FEWEST_SWEEPS) for time in (_BURN_IN_SECONDS, _ROUND_SECONDS))
    left = math.ceil(draws / n_chains) if draws else max(int(_MOST_SECONDS / seconds), 2 * per_round)
    target, states = _tabulate(weighting), [None] * n_chains
    pools: list[list[Pool]] = [[] for _ in states]

    def advance(sweeps: int, clock: Clock, counted: bool = True) -> None:
        tasks = [(weighting, target, *each, sweeps) for each in zip(states, rng.spawn(n_chains), strict=True)]
        for i, (states[i], found) in enumerate(run_in_order(_advance, tasks, clock)):
            if counted and found:
                pools[i] = [Pool.of(pools[i] + found, top)]

    brief = int(min(burn_in, max(clock.remaining / seconds / 10, _FEWEST_SWEEPS)))
    unhurried = Clock(replace(clock.resources, time_limit=None) if clock.remaining else Resources(threads=1))
    advance(brief, unhurried, counted=False)
    advance(min(brief, left), unhurried)
    left -= brief
    if sum(map(len, pools)) < 2:
        return None
    while left > 0 and clock.remaining:
        advance(min(per_round, left), clock)
        left -= per_round
        on_progress(error := _estimate(pools, top).inclusion_error.max())
        if not draws and error <= PRECISION:
            break
    return _estimate(pools, top)


def _estimate(pools: list[list[Pool]], top: int) -> Estimate:
    chains = [pool for found in pools for pool in found]
    spreads = (np.std([getattr(pool, name) for pool in chains], axis=0, ddof=1) for name in ("inclusion", "coef"))
    return Estimate(Pool.of(chains, top), *(spread / math.sqrt(len(chains)) for spread in spreads))


def _seconds_per_sweep(weighting: Weighting) -> float:
    """An estimate that is the same on every machine, so that one seed gives one result."""
    n_columns, height = weighting.goal.problem.columns.vectors.shape
    share = min(weighting.goal.last / n_columns, 0.5)  # of the terms that are in a model, and so likely to move
    return 1e-9 * (3000 + n_columns * (200 + share * n_columns * (25 + height / 3)))


def _tabulate(weighting: Weighting) -> chain.Target:
    """Most criteria are linear in log RSS. For Sawa's, interpolation errs far less than sampling does."""
    problem = weighting.goal.problem
    low = math.log(max(problem.full_deviance, problem.exact_deviance))
    knots, spacing = np.linspace(low, math.log(problem.null_deviance or 1.0) + 0.01, _KNOTS, retstep=True)
    rss = np.r_[0.0, np.exp(knots + 1e-12)]
    table = weighting.log_likelihood(rss, np.arange(problem.max_rank + 2)[:, None])
    return chain.Target(table, low, float(spacing), problem.exact_deviance, weighting.log_prior)


def _advance(
    weighting: Weighting, target: chain.Target, members: np.ndarray | None, rng: np.random.Generator, sweeps: int
) -> tuple[np.ndarray, list[Pool]]:
    """Where a chain ends after so many sweeps, and the pool of its draws."""
    problem = weighting.goal.problem
    members = _start(weighting, rng) if members is None else members
    draws, done = np.empty((sweeps, len(members)), dtype=np.int8), 0
    work, odds = problem.work_area(len(problem.terms.of_column)), np.empty(len(members))
    trial = members[None].copy(), np.empty(1), np.empty(1, dtype=np.int64)
    while done < sweeps:
        walk = LinearWalk(problem)
        for term in np.flatnonzero(members).tolist():
            walk.flip(term)
        state = chain.Chain(walk.position, problem.terms, target, problem.columns, work, *trial, odds)
        done += chain.run(state, int(rng.integers(2**32)), draws[done:])
        members = walk.position.members
    _, first, counts = np.unique(draws.view(f"V{len(members)}"), return_index=True, return_counts=True)
    distinct = draws[first]
    return members, Summation(weighting, np.arange(0)).pools(distinct, problem.refit(distinct)[1], counts)


def _start(weighting: Weighting, rng: np.random.Generator) -> np.ndarray:
    """A random model of a random size. Chains that start apart disagree if they mix badly, which the error shows."""
    goal, problem = weighting.goal, weighting.goal.problem
    needs = problem.terms.needs if len(problem.terms.needs) else np.eye(len(problem.free), dtype=bool)
    wanted = rng.integers(goal.first, max(min(goal.last, problem.n_obs // 2, 100), goal.first) + 1)
    members, rank = np.zeros(len(needs), dtype=np.int8), 0
    for term in rng.permutation(len(needs)):
        if rank >= wanted:
            break
        larger = (members | needs[term])[None]
        ranks = problem.refit(larger)[1]
        if ranks[0] <= goal.last and not problem.redundant(larger, ranks)[0]:
            members, rank = larger[0], ranks[0]
    return members
