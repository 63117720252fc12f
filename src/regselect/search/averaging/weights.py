"""What a model weighs, and the weighted means of a pool of models."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regselect.search.goals import Ranking


@dataclass(frozen=True, eq=False)
class Weighting:
    """A model's weight is exp(−Δ/2) times a prior. Of perfect fits the smallest take all the weight."""

    goal: Ranking  # has the criterion, the size limits, and how many models to name
    log_prior: np.ndarray  # of one model, by its number of free terms

    def log_likelihood(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """−score/2 on the scale of the likelihood; NaN for a model that a search would leave out."""
        goal, criterion = self.goal, self.goal.criteria[0]
        if goal.problem.full_deviance == 0:
            deviance = np.where(deviance > goal.problem.exact_deviance, deviance, 0.0)
        allowed = (goal.first <= ranks) & (ranks <= goal.last)
        return goal.scores(criterion, deviance, ranks) * np.where(allowed, self._per_score, np.nan)

    def log_weights(self, members: np.ndarray, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """The same, with the prior."""
        return self.log_likelihood(deviance, ranks) + self.log_prior[members.sum(axis=1)]

    def most(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """A bound on the log weight of any model with at least this deviance and rank."""
        goal = self.goal
        least = goal.criteria[0].least_score(deviance, goal.k[ranks], goal.sample)
        return least * self._per_score + self.log_prior.max()

    def error_variance(self, pearson: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Each model's own estimate of the dispersion, from its sum of squared Pearson residuals."""
        problem = self.goal.problem
        return pearson * (1 / np.maximum(problem.n_obs - problem.base_rank - ranks, 1))

    @property
    def _per_score(self) -> float:
        return -0.5 * (self.goal.criteria[0].deviance_scale(self.goal.sample) or math.nan)


class Components(NamedTuple):
    """Some of a pool's models one by one, for what is not linear in their coefficients."""

    log_weights: np.ndarray
    coefs: np.ndarray


@dataclass(frozen=True, eq=False)
class Pool:
    """Models of total weight `mass` × exp(`scale`), and their weighted means."""

    scale: float
    mass: float
    n_models: int  # that were summed, or drawn
    inclusion: np.ndarray  # by free term
    coef: np.ndarray  # by column of X, after any constant
    variance: np.ndarray  # of a coefficient: within the models, and between them
    rank: float
    dispersion: float
    leaders: dict[bytes, float]  # the members and log weights of the best few
    shares: dict[bytes, float]  # and their shares of the weight
    infinite: np.ndarray | float = 0.0  # for each coefficient, the share of the models in which it is infinite
    components: tuple[Components, ...] = ()

    @classmethod
    def of(cls, pools: Sequence["Pool"], top: int) -> "Pool":
        """All of them together."""
        scale = max(pool.scale for pool in pools)
        masses = np.array([pool.mass * math.exp(pool.scale - scale) for pool in pools])
        weights = masses / masses.sum()
        coef, variance = mixture(weights, np.array([p.coef for p in pools]), np.array([p.variance for p in pools]))
        known = {members: log_weight for pool in pools for members, log_weight in pool.leaders.items()}
        leaders = {members: known[members] for members in heapq.nlargest(top, known, lambda m: (known[m], m))}
        shares: Counter[bytes] = Counter()
        for weight, pool in zip(weights, pools, strict=True):
            shares.update({members: weight * share for members, share in pool.shares.items() if members in leaders})
        names = ("inclusion", "rank", "dispersion", "infinite")
        return cls(
            scale=scale,
            mass=masses.sum(),
            n_models=sum(pool.n_models for pool in pools),
            coef=coef,
            variance=variance,
            leaders=leaders,
            shares=dict(shares),
            components=tuple(part for pool in pools for part in pool.components),
            **{name: weights @ [getattr(pool, name) for pool in pools] for name in names},
        )


def mixture(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of a mixture, whose weights sum to 1."""
    mean = weights @ means
    return mean, weights @ (variances + (means - mean) ** 2)
