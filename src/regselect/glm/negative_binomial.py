"""The negative binomial. At a fixed θ it is a logistic loss, with y successes, θ failures and log θ off the offset.

Models are compared by −2 log likelihood less that of the saturated Poisson model. At each θ this is R's deviance plus
`saturated(θ)`, which depends on y alone.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from regselect.criteria.sample import Sample, Values
from regselect.errors import RegselectError
from regselect.glm.kernels.losses import LOGISTIC
from regselect.glm.likelihood_maps import stirling_error, stirling_slope
from regselect.glm.observations import Estimate, Poisson, Solver
from regselect.glm.response import Response

LEAST_THETA = 1e-12
_MOST_STEPS = 200
_LARGEST_ETA = 300.0  # leaves room to square a mean


class NegativeBinomial(Poisson):
    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct values of y, which of them each observation has, and their total weights."""
        values, places = np.unique(self.y, return_inverse=True)
        return values, places, np.bincount(places, self.weights)

    def sample(self, null_deviance: float) -> Sample:
        return replace(super().sample(null_deviance), n_nuisance=1)

    def response_at(self, theta: float) -> Response:
        if theta == math.inf:
            return self.response
        y, _, weights = self._counts
        loss = float(weights @ (y * np.log1p(theta / np.where(y > 0, y, 1.0)) + theta * np.log1p(y / theta)))
        return Response.of(LOGISTIC, self.weights * self.y, self.weights * theta, self.offset - math.log(theta), loss)

    def saturated(self, theta: Values) -> Values:
        """What the saturated model loses by θ, against the Poisson limit. It is convex, and falls to zero."""
        y, _, weights = self._counts
        theta = np.asarray(theta)[..., None]
        return (np.log1p(y / theta) + 2 * (stirling_error(theta) - stirling_error(y + theta))) @ weights

    def moments(self, scores: np.ndarray, theta: float) -> tuple[np.ndarray, float]:
        mean = _means(scores + self.offset)
        inflation = 1 + mean / theta
        return self.weights * mean / inflation, float(self.weights @ ((self.y - mean) ** 2 / (mean * inflation)))

    def maximise(self, solver: Solver) -> Estimate:
        """The better of the Poisson limit and the first maximum in θ that is met on the way there."""
        poisson = solver.solve(self.response)._replace(theta=math.inf)
        if poisson.deviance == math.inf:
            return poisson
        eta = solver.scores() + self.offset
        mean = _means(eta)
        overdispersed = self.weights @ ((self.y - mean) ** 2 - self.y) > 0
        # With no overdispersion the limit is a local maximum, but a few rows that it fits exactly may hide another.
        typical = max(float(np.median(mean)), 0.1)
        theta = self._theta_for(eta, 1.0) if overdispersed else min(typical / 10, 1.0)
        limit = 1e8 * float(mean.max()) if overdispersed else 1e3 * float(mean.max())
        last_move = stretch = 0.0
        for _ in range(_MOST_STEPS):
            if theta > limit:
                return poisson
            estimate = solver.solve(self.response_at(theta))
            deviance = estimate.deviance + float(self.saturated(theta))
            eta = solver.scores() + self.offset
            slope, curvature = self._derivatives(eta, theta)
            if curvature > 0 and slope * slope <= 1e-14 * curvature * max(deviance, 1.0):
                return Estimate(deviance, estimate.beta, theta) if deviance < poisson.deviance else poisson
            # Where θ and the coefficients pull on each other, taking them in turn crawls, so the moves are stretched.
            move = math.log(self._theta_for(eta, theta, limit) / theta)
            stretch = 2 * stretch + 1 if move * last_move > 0.7 * last_move**2 else 0.0
            theta, last_move = theta * math.exp(move + max(-0.5, min(stretch * move, 0.5))), move
        raise RegselectError(
            "The negative binomial's θ did not converge for one of the models. Look for extreme counts or offsets."
        )

    def _derivatives(self, eta: np.ndarray, theta: float) -> tuple[float, float]:
        """The slope of the deviance in log θ at fixed means, and nearly its curvature."""
        y, places, weights = self._counts
        nearby = theta * np.array([[1.0], [1 + 1e-4]])
        own = (nearby * (2 * (stirling_slope(nearby) - stirling_slope(y + nearby))) - y / (y + nearby)) @ weights
        mean = _means(eta)
        ratio = (self.y - mean) / (mean + theta)
        # Near −1, 1 + ratio has lost its digits. Near 0, so has the difference.
        far = np.log((y + theta)[places] / (mean + theta)) - np.maximum(eta - _LARGEST_ETA, 0.0)
        logarithm = np.where(ratio > -0.5, np.log1p(np.maximum(ratio, -0.5)), far)
        slope = 2 * theta * float(self.weights @ (ratio - logarithm))
        curvature = slope - 2 * theta**2 * float(self.weights @ (ratio * ratio / (self.y + theta)))
        return slope + float(own[0]), curvature + float(own[1] - own[0]) / math.log1p(1e-4)

    def _theta_for(self, eta: np.ndarray, theta: float, limit: float = 1e20) -> float:
        """The nearest θ at which the deviance is least for these means, by Newton's method in a shrinking bracket."""
        low, high = LEAST_THETA, math.inf
        for _ in range(_MOST_STEPS):
            slope, curvature = self._derivatives(eta, theta)
            low, high = (low, theta) if slope > 0 else (theta, high)
            step = -slope / curvature if curvature > abs(slope) / 2 else -math.copysign(2.0, slope)
            theta *= math.exp(step)
            if abs(step) < 1e-3 or theta > limit:
                break
            if not low < theta < high:
                theta = math.sqrt(low * high)
        return theta


def _means(eta: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(eta, -_LARGEST_ETA, _LARGEST_ETA))
