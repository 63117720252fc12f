"""The likelihood of a generalised linear model, for rows that are in memory."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from regselect.criteria import Sample
from regselect.errors import RegselectError
from regselect.glm.basis import centre, inverse_of
from regselect.glm.careful import CarefulSolver, weighted_factor
from regselect.glm.negative_binomial import NegativeBinomial
from regselect.glm.observations import BINOMIAL_LOSSES, Binomial, Estimate, Gamma, Observations, Poisson, at_the_limit
from regselect.glm.problem import GlmProblem
from regselect.glm.separation import undetermined
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.limits import ALIAS_TOLERANCE
from regselect.qr import Triangle
from regselect.qr.aliasing import echelon
from regselect.qr.workspace import blas_threads_for

MAX_GLM_CELLS = 200_000_000
"""Rows × columns of a generalised linear model, which is fitted in memory: 1.6 GB a copy."""

_BLOCK_ROWS = 8192
_LOG_LINK_FAMILIES = {"poisson": Poisson, "negbin": NegativeBinomial, "gamma": Gamma}


class _Columns(NamedTuple):
    """The independent ones among some columns, as X = QR."""

    picks: np.ndarray  # 0 for the constant, and from 1 for the columns of X
    q: np.ndarray  # for the rows of the loss
    r: np.ndarray
    centred: bool


@dataclass(frozen=True, eq=False)
class GlmLikelihood(Likelihood):
    x: np.ndarray
    observations: Observations
    layout: Layout
    triangle: Triangle | None = None

    @classmethod
    def of(
        cls,
        family: str,
        link: str,
        x: np.ndarray,
        y: np.ndarray,
        layout: Layout,
        *,
        weights: np.ndarray | None = None,
        offset: np.ndarray | None = None,
        trials: np.ndarray | None = None,
        triangle: Triangle | None = None,
    ) -> Self:
        """A binomial `y` counts successes. Weights and trials must be positive, and y within its family's range.

        `triangle` is the factor of x without weights, beside any response, if that is at hand.
        """
        if x.size > MAX_GLM_CELLS:
            raise RegselectError(
                f"There are {len(x):,} rows of {x.shape[1]:,} columns, and this family takes at most "
                f"{MAX_GLM_CELLS:,} numbers. Use fewer columns, or a sample of the rows."
            )
        y, weights, offset, trials = (
            np.full(len(x), default) if given is None else np.asarray(given, dtype=float)
            for given, default in ((y, 0.0), (weights, 1.0), (offset, 0.0), (trials, 1.0))
        )
        if family == "binomial":
            return cls(x, Binomial(y, weights, offset, trials, BINOMIAL_LOSSES[link]), layout, triangle)
        return cls(x, _LOG_LINK_FAMILIES[family](y, weights, offset), layout, triangle)

    @cached_property
    def problem(self) -> GlmProblem:
        return GlmProblem.of(self.x, self.observations, self._triangle, self.layout)

    def sample(self) -> Sample:
        return self._sample

    def fit(self, columns: np.ndarray, intercept: bool) -> Fit:
        """A model that separates all the rows has a deviance of zero, and every coefficient is a stand-in."""
        observations = self.observations
        with blas_threads_for(len(self.x), len(columns)):
            picks, q, r, centred = self._independent(columns, intercept)
            (deviance, coordinates, theta), inverse = self._maximise(q), inverse_of(r)
            response, scores = observations.response_at(theta), q @ coordinates
            weights, pearson = observations.moments(scores[: len(self.x)], theta)
            information = weighted_factor(q[: len(self.x)], weights) @ r
            shares = np.linalg.norm(inverse @ undetermined(q, coordinates, response), axis=1)
        separates_all = deviance == math.inf
        infinite = (shares > 1e-6 * np.linalg.norm(inverse, axis=1)) | separates_all
        deviance = at_the_limit(deviance)
        loglik = -float(self._sample.minus_2_loglik(deviance)) / 2
        null = self._null if centred == self.layout.intercept else self._maximise(self._constant(centred))
        null_deviance = null.deviance
        if math.isfinite(theta):  # R's deviances are those at this model's θ
            deviance = response.deviance(response.expand(scores)[0])
        if not math.isnan(theta):
            null_deviance = CarefulSolver(self._constant(centred)).solve(response).deviance
        return Fit(
            columns=picks[int(intercept) :] - 1,
            intercept=intercept,
            beta=observations.sign * inverse @ coordinates,
            r=information,
            deviance=deviance,
            null_deviance=at_the_limit(null_deviance),
            centred=centred,
            loglik=loglik,
            pearson=pearson,
            theta=theta,
            infinite=tuple(np.flatnonzero(infinite).tolist()),
            separates_all=separates_all,
        )

    def deviance(self, fit: Fit) -> float:
        if isinstance(self.observations, NegativeBinomial) and fit.theta < math.inf:
            return fit.deviance + float(self.observations.saturated(fit.theta))
        return fit.deviance

    def separating_terms(self) -> tuple[int, ...] | None:
        """A small set of terms that separates all the rows. None if no set does."""
        return self.problem.separating_terms()

    @cached_property
    def _triangle(self) -> Triangle:
        return self.triangle or Triangle.of(self.x, self.observations.y)

    @cached_property
    def _sample(self) -> Sample:
        return self.observations.sample(at_the_limit(self._null.deviance))

    @cached_property
    def _null(self) -> Estimate:
        return self._maximise(self._constant(self.layout.intercept))

    def _constant(self, present: bool) -> np.ndarray:
        """The orthonormal columns of the constant alone, or of no coefficient."""
        n = self.observations.response.n
        return np.full((n, int(present)), n**-0.5)

    def _maximise(self, q: np.ndarray) -> Estimate:
        estimate = self.observations.maximise(CarefulSolver(q))
        return estimate._replace(deviance=0.0) if estimate.deviance <= self.observations.exact_deviance else estimate

    def _independent(self, columns: np.ndarray, intercept: bool) -> _Columns:
        triangle, picks = self._triangle, np.r_[[0] * intercept, np.asarray(columns) + 1].astype(np.int64)
        factor = triangle.r[:, [0, *picks[int(intercept) :]]]
        means = centre(factor, intercept)
        order = [*range(1 - intercept, factor.shape[1]), 0]
        rotated, independent = echelon(factor[:, order], triangle.units(intercept)[picks])
        r = rotated[: len(independent), independent]
        centred = bool(np.linalg.norm(rotated[len(r) :, -1]) <= ALIAS_TOLERANCE * abs(triangle.r[0, 0]))

        picks, inverse, first = picks[independent], inverse_of(r), int(intercept)
        means = means[independent[first:] - first]
        rows = np.arange(len(self.x))[self.observations.source_rows]
        q = np.empty((len(rows), len(picks)))
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            np.matmul(self.x[rows[block]][:, picks[first:] - 1] - means, inverse[first:], out=q[block])
        if intercept:
            q += inverse[0]
            r[0, 1:] += r[0, 0] * means
        return _Columns(picks, q, r, centred)
