"""A Markov chain over models. A sweep offers to flip each term, then to swap some, then to make a few wider jumps."""

import math
import random
from typing import NamedTuple

import numpy as np

from regselect.compiling.decorators import entry, kernel
from regselect.linear.kernels.householder import Columns, refit
from regselect.linear.kernels.terms import Terms
from regselect.linear.kernels.walk import Position, flip


class Target(NamedTuple):
    """Log weights, tabulated so that the chain needs no criterion."""

    table: np.ndarray  # by rank: first of a perfect fit, then at evenly spaced log RSS
    first_knot: float
    spacing: float
    exact_rss: float
    log_prior: np.ndarray  # by number of terms


class Chain(NamedTuple):
    at: Position
    terms: Terms
    target: Target
    source: Columns
    work: Columns
    trial: np.ndarray  # the members of one model
    rss: np.ndarray  # and its fit
    ranks: np.ndarray
    odds: np.ndarray  # scratch, by term


@kernel
def _look_up(target: Target, rss: float, rank: int, size: int) -> float:
    row = target.table[rank]
    value = row[0]
    if rss > target.exact_rss:
        place = 1 + max(math.log(rss) - target.first_knot, 0.0) / target.spacing
        knot = min(int(place), len(row) - 2)
        value = row[knot] + (place - knot) * (row[knot + 1] - row[knot])
    return value + target.log_prior[size] if value == value else -math.inf


@kernel
def _extent(at: Position, members: np.ndarray) -> tuple[int, int]:
    """A model's number of terms, and of columns. Unless its rank is less than the latter, no term is redundant."""
    size = width = 0
    for term in range(len(members)):
        size += members[term]
        width += members[term] * max(at.starts[term + 1] - at.starts[term], 1)
    return size, width


@kernel
def _fit_trial(chain: Chain) -> tuple[float, int]:
    refit(chain.source, chain.terms.of_column, chain.trial, chain.work, chain.rss, chain.ranks)
    return chain.rss[0], chain.ranks[0]


@kernel
def _reset_trial(chain: Chain) -> None:
    for term in range(len(chain.at.members)):
        chain.trial[0, term] = chain.at.members[term]


@kernel
def _weigh_trial(chain: Chain) -> float:
    """The log weight of any set of terms, the slow way."""
    trial, needs = chain.trial[0], chain.terms.needs
    for term in range(len(needs)):
        for other in range(len(needs) * trial[term]):
            if needs[term, other] and not trial[other]:
                return -math.inf
    rss, rank = _fit_trial(chain)
    size, width = _extent(chain.at, trial)
    for term in range(len(trial) if rank < width else 0):
        removable = trial[term] == 1
        for other in range(len(needs)):
            removable &= not (other != term and trial[other] == 1 and needs[other, term])
        if removable:
            trial[term] = 0
            smaller = _fit_trial(chain)[1]
            trial[term] = 1
            if smaller >= rank:
                return -math.inf
    return _look_up(chain.target, rss, rank, size)


@kernel
def _weigh_flip(chain: Chain, term: int, size: int, width: int) -> float:
    """The log weight after a flip, given the extent before. The walk knows it, unless columns are aliased."""
    at = chain.at
    if not at.rss[term] >= 0:
        return -math.inf
    sign = 1 - 2 * at.members[term]
    if at.ranks[-1] == width and at.ranks[term] == width + sign * (at.starts[term + 1] - at.starts[term]):
        return _look_up(chain.target, at.rss[term], at.ranks[term], size + sign)
    _reset_trial(chain)
    chain.trial[0, term] += sign
    return _weigh_trial(chain)


@kernel
def _accepts(new: float, current: float) -> bool:
    return new >= current > -math.inf or random.random() < math.exp(new - current)


@kernel
def _swap(chain: Chain, current: float) -> float:
    """Drop a random term, and add one back in proportion to its weight. Return the new log weight."""
    at, odds = chain.at, chain.odds
    dropped = random.randrange(len(at.members))
    if not (at.members[dropped] and at.rss[dropped] >= 0):
        return current
    flip(at, chain.terms, dropped)
    size, width = _extent(at, at.members)
    largest, total = current, 0.0
    for term in range(len(odds)):
        odds[term] = -math.inf if at.members[term] else _weigh_flip(chain, term, size, width)
        largest = max(largest, odds[term])
    added = dropped
    for term in range(len(odds)):  # one draw from a stream
        if odds[term] - largest > -30:
            weight = math.exp(odds[term] - largest)
            total += weight
            if random.random() * total <= weight:
                added, current = term, odds[term]
    flip(at, chain.terms, added)
    return current


@kernel
def _jump(chain: Chain, current: float) -> float:
    """Offer to flip a few terms and some that they require. Any number may come up, so every model is in reach."""
    at, needs, trial = chain.at, chain.terms.needs, chain.trial[0]
    _reset_trial(chain)
    for _ in range(1 + int(random.expovariate(0.4))):
        term = random.randrange(len(trial))
        trial[term] ^= 1
        for other in range(len(needs)):
            if other != term and needs[term, other]:
                trial[other] ^= random.randrange(2)
    new = _weigh_trial(chain)
    if not _accepts(new, current):
        return current
    for term in range(len(trial)):
        if trial[term] != at.members[term]:
            flip(at, chain.terms, term)
    return new


@entry
def run(chain: Chain, seed: int, draws: np.ndarray) -> int:
    """Fill each row of `draws` with the members after a sweep, and return how many were filled.

    That is fewer if rounding has built up in the walk, which must then be started afresh.
    """
    random.seed(seed)
    at, n_terms = chain.at, len(chain.at.members)
    hemmed_in = math.isnan(chain.target.table[0, -1])  # by a least size, which most jumps then miss
    n_jumps = chain.terms.tied * (10 if hemmed_in else 1)
    for sweep in range(len(draws)):
        _reset_trial(chain)
        rss = _fit_trial(chain)[0]
        if sweep and abs(at.rss[-1] - rss) > 1e-7 * rss + chain.target.exact_rss:
            return sweep
        size, width = _extent(at, at.members)
        current = _look_up(chain.target, rss, chain.ranks[0], size)
        for term in range(n_terms):
            new = _weigh_flip(chain, term, size, width)
            if _accepts(new, current):
                flip(at, chain.terms, term)
                current, (size, width) = new, _extent(at, at.members)
        for _ in range(1 + n_terms // 4):
            current = _swap(chain, current)
            for _ in range(n_jumps):
                current = _jump(chain, current)
        for term in range(n_terms):
            draws[sweep, term] = at.members[term]
    return len(draws)
