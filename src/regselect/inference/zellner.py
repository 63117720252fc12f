"""Zellner's g prior: flat on the intercept and on log σ, and N(0, g σ² (X'X)⁻¹) on the centred columns of a model."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from regselect.criteria import Criterion, Sample
from regselect.criteria.sample import Values
from regselect.design import Design
from regselect.errors import RegselectError, option
from regselect.likelihood import Likelihood
from regselect.search.averaging import Estimate, Weighting


@dataclass(frozen=True, eq=False)
class Zellner(Criterion):
    """−2 log of a model's Bayes factor against the one with no slope."""

    g: float
    flat_rank: int  # the coefficients that have a flat prior: the intercept, or absorbed effects

    name = "zellner"

    @classmethod
    def of(cls, g: Any, design: Design) -> Self:
        n, layout = design.n_obs, design.layout
        named = {"uip": n, "bric": max(n, len(layout.term_of) ** 2)}
        value = named.get(g.casefold()) if isinstance(g, str) else g
        if isinstance(value, bool) or not (isinstance(value, Real) and 1e-12 < float(value) < 1e100):
            raise RegselectError(f"{option('g')} takes a positive number, 'uip' or 'bric', not {g!r}.")
        return cls(float(value), layout.intercept + layout.absorbed_rank)

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"Zellner's prior with g = {self.g:.6g}"

    def score(self, rss: Values, k: Values, sample: Sample) -> Values:
        left = (1 + self.g * rss / sample.null_deviance) / (1 + self.g)
        return (sample.n_obs - self.flat_rank) * np.log(left) + self._penalty(k, sample)

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        left = np.exp((score - self._penalty(k, sample)) / (sample.n_obs - self.flat_rank))
        return (left * (1 + self.g) - 1) * sample.null_deviance / self.g

    def deviance_scale(self, sample: Sample) -> float:
        return 1.0

    def posterior(self, estimate: Estimate, likelihood: Likelihood) -> Estimate:
        """From the average of the least-squares coefficients, the posterior's: each slope shrinks by g/(1 + g)."""
        pool, shrinkage = estimate.pool, self.g / (1 + self.g)
        coef, variance = shrinkage * pool.coef, shrinkage**2 * pool.variance
        if likelihood.layout.intercept:  # the mean of the response does not shrink
            mean = likelihood.fit(np.arange(0), True)
            coef[0] += (1 - shrinkage) * mean.beta[0]
            variance[0] += shrinkage * (1 - shrinkage) * pool.dispersion * mean.unscaled_covariance[0, 0]
        pool = replace(pool, coef=coef, variance=variance)
        return estimate._replace(pool=pool, coef_error=shrinkage * estimate.coef_error)

    def _penalty(self, k: Values, sample: Sample) -> Values:
        return (self._defined(k, sample) - self.flat_rank) * math.log1p(self.g)


@dataclass(frozen=True, eq=False)
class ZellnerWeighting(Weighting):
    prior: Zellner

    def error_variance(self, pearson: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """The posterior mean of σ², over g/(1 + g)."""
        sample = self.goal.sample
        return (pearson + sample.null_deviance / self.prior.g) / max(sample.n_obs - self.prior.flat_rank - 2, 1)
