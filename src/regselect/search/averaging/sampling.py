"""The weighted sum over models when they are too many to list: by independent Markov chains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regselect.search.averaging.averager import Averager
from regselect.search.averaging.weights import Pool, Weighting
from regselect.search.resources import Clock, Resources
from regselect.search.workers import run_in_order

PRECISION = 0.0025  # the standard error of inclusion weights at which sampling ends: 0.01 is four of them
_CHAINS = 16  # fewer only under a short time limit
_BURN_IN_SECONDS, _ROUND_SECONDS = 0.2, 0.8  # for all chains together, by the averager's estimate
_FEWEST_SWEEPS = 5


class Estimate(NamedTuple):
    """Means over the draws, and Monte Carlo errors from how the chains differ."""

    pool: Pool
    inclusion_error: np.ndarray
    coef_error: np.ndarray


def sample_models(
    averager: Averager,
    draws: int | None,
    most_seconds: float,
    rng: np.random.Generator,
    clock: Clock,
    on_progress: Callable[[float], None],
) -> Estimate | None:
    """Draw at least this many models; or else until the weights are precise, or for about `most_seconds` of work.

    However early the clock stops it, there is a short burn-in and a short round. None if no chain finds a model.
    """
    per_sweep, top = averager.seconds_per_sweep, averager.weighting.goal.top
    n_chains = int(np.clip(max(clock.remaining, 0.1) / (4 * _FEWEST_SWEEPS * per_sweep), 2, _CHAINS))
    seconds = n_chains * per_sweep
    burn_in, per_round = (max(int(time / seconds), _FEWEST_SWEEPS) for time in (_BURN_IN_SECONDS, _ROUND_SECONDS))
    burn_in = max(burn_in, averager.least_burn_in)
    left = math.ceil(draws / n_chains) if draws else max(int(most_seconds / seconds), 2 * per_round)
    groups = [slice(first, first + averager.chains_per_task) for first in range(0, n_chains, averager.chains_per_task)]
    states: list[np.ndarray | None] = [None] * len(groups)
    pools: list[list[Pool]] = [[] for _ in range(n_chains)]

    def advance(sweeps: int, clock: Clock, counted: bool = True) -> None:
        rngs = rng.spawn(n_chains)
        tasks = [(averager, state, rngs[group], sweeps) for state, group in zip(states, groups, strict=True)]
        for i, (states[i], found) in enumerate(run_in_order(_advance, tasks, clock)):
            for chain, new in enumerate(found, groups[i].start):
                if counted and new:
                    pools[chain] = [Pool.of(pools[chain] + new, top)]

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
        estimate = _estimate(pools, top)
        on_progress(error := estimate.inclusion_error.max())
        if not draws and error <= PRECISION and estimate.pool.n_models >= averager.fewest_draws:
            break
    return _estimate(pools, top)


def _estimate(pools: list[list[Pool]], top: int) -> Estimate:
    chains = [pool for found in pools for pool in found]
    spreads = (np.std([getattr(pool, name) for pool in chains], axis=0, ddof=1) for name in ("inclusion", "coef"))
    return Estimate(_in_proportion(Pool.of(chains, top)), *(spread / math.sqrt(len(chains)) for spread in spreads))


def _in_proportion(pool: Pool) -> Pool:
    """The leaders' weights are known up to a factor. So only their total share need come from counting visits."""
    log_weights = np.array(list(pool.leaders.values()))
    weights = np.exp(log_weights - log_weights.max())
    shares = weights * sum(pool.shares.values()) / weights.sum()
    return replace(pool, shares=dict(zip(pool.leaders, shares.tolist(), strict=True)))


def _advance(
    averager: Averager, members: np.ndarray | None, rngs: Sequence[np.random.Generator], sweeps: int
) -> tuple[np.ndarray, list[list[Pool]]]:
    if members is None:
        members = np.array([_start(averager.weighting, rng) for rng in rngs])
    return averager.advance(members, rngs, sweeps)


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
        ranks = problem.ranks(larger)
        if ranks[0] <= goal.last and not problem.redundant(larger, ranks)[0]:
            members, rank = larger[0], ranks[0]
    return members
