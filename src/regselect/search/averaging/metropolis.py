"""Markov chains over models that need nothing of a likelihood but its deviances."""

import math

import numpy as np
from scipy.special import expit

from regselect.search.averaging.weights import Weighting
from regselect.search.enumeration import is_aliased, permitted


class Chains:
    """Metropolis chains that step together. A sweep offers to flip each term, to exchange some, and a few jumps."""

    def __init__(self, weighting: Weighting, members: np.ndarray, affinity: np.ndarray, rng: np.random.Generator):
        """`affinity` has a row for each term: the cumulative chances of the others to be offered in exchange."""
        self.weighting, self.members, self.affinity, self.rng = weighting, members, affinity, rng
        self.known: dict[bytes, float] = {}  # the log weight of each model that was offered
        self.current = self._weigh(members)

    def leaders(self) -> dict[bytes, float]:
        """The members and the log weights of the best few that were offered."""
        best = sorted(self.known.items(), key=lambda item: -item[1])[: self.weighting.goal.top]
        return {model: log_weight for model, log_weight in best if log_weight > -math.inf}

    def sweep(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each chain: its model afterwards, each term's chance given the others, and whether the sweep counts.

        The mean of those chances estimates inclusion far more closely than the share of the draws does.
        """
        problem, n_terms = self.weighting.goal.problem, self.members.shape[1]
        counted, gains = self.current > -np.inf, np.empty(self.members.shape)
        for term in range(n_terms):
            sign = 1 - 2 * self.members[:, term]
            gains[:, term] = sign * self._offer(np.arange(n_terms) == term)
        for _ in range(1 + n_terms // 2):
            self._offer(self._exchange())
        for _ in range((1 + n_terms // 8) * (4 if problem.terms.tied else 1)):
            self._offer(self._jump())
        return self.members.copy(), expit(gains), counted

    def _exchange(self) -> np.ndarray:
        """Two terms that are alike, if the model has just one of them."""
        chains, n_terms = np.arange(len(self.members)), self.members.shape[1]
        first = self.rng.integers(n_terms, size=len(chains))
        second = (self.affinity[first] < self.rng.random((len(chains), 1))).sum(axis=1).clip(max=n_terms - 1)
        flips = np.zeros(self.members.shape, dtype=bool)
        flips[chains, first] = flips[chains, second] = self.members[chains, first] != self.members[chains, second]
        return flips

    def _jump(self) -> np.ndarray:
        """A few terms, and some that they require. Any number may come up, so every model is in reach."""
        shape, needs = self.members.shape, self.weighting.goal.problem.terms.needs
        flips = self.rng.random(shape) < min(2.5 / shape[1], 0.5)
        return flips | (flips @ needs & (self.rng.random(shape) < 0.5)) if len(needs) else flips

    def _offer(self, flips: np.ndarray) -> np.ndarray:
        """Return the gain in log weight. A chain that has found no model with any weight yet takes every offer."""
        offered = self.members ^ flips
        new = self._weigh(offered)
        gains = new - np.maximum(self.current, -1e308)
        taken = (gains > -self.rng.standard_exponential(len(new))) | (self.current == -np.inf)
        self.members[taken], self.current[taken] = offered[taken], new[taken]
        return gains

    def _weigh(self, members: np.ndarray) -> np.ndarray:
        keys = list(map(bytes, members))
        if unknown := {key: at for at, key in enumerate(keys) if key not in self.known}:
            self.known.update(zip(unknown, self._log_weights(members[list(unknown.values())]).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def _log_weights(self, members: np.ndarray) -> np.ndarray:
        weighting, problem = self.weighting, self.weighting.goal.problem
        ranks, log_weights = problem.ranks(members), np.full(len(members), -np.inf)
        wanted = permitted(problem, members) & (weighting.goal.first <= ranks) & (ranks <= weighting.goal.last)
        if is_aliased(problem):
            wanted[wanted] = ~problem.redundant(members[wanted], ranks[wanted])
        if wanted.any():
            log_weights[wanted] = np.fmax(
                weighting.log_weights(members[wanted], *problem.refit(members[wanted])), -np.inf
            )
        # A fit's last digits depend on what was fitted before it, and so on the threads. The draws must not.
        return np.where(abs(log_weights) < 1e9, log_weights.clip(-1e9, 1e9).round(6), log_weights)
