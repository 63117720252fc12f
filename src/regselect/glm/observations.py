"""What each family makes of its observations: a loss for the kernels, and the likelihood that R reports."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from regselect.criteria.sample import Sample, ShiftedSample
from regselect.glm.kernels.losses import CLOGLOG, EXPONENTIAL, LOGISTIC, LOSS, PROBIT, SLOPE, WEIGHT
from regselect.glm.likelihood_maps import GammaSample, saturated_poisson
from regselect.glm.response import Response


class Estimate(NamedTuple):
    """The least deviance in some columns."""

    deviance: float  # infinite if they separate all the rows
    beta: np.ndarray
    theta: float = math.nan


def at_the_limit(deviance: float) -> float:
    """The deviance of a model that separates all the rows tends to zero."""
    return 0.0 if deviance == math.inf else deviance


class Solver(ABC):
    """Minimises any loss in fixed columns, each time from where it last ended."""

    @abstractmethod
    def solve(self, response: Response) -> Estimate:
        """Raises a RegselectError if it does not converge."""

    @abstractmethod
    def scores(self) -> np.ndarray:
        """Xβ at the last solution."""


@dataclass(frozen=True, eq=False)
class Observations(ABC):
    y: np.ndarray
    weights: np.ndarray  # prior weights, all positive
    offset: np.ndarray

    sign = 1.0  # the loss takes this times η

    @cached_property
    @abstractmethod
    def response(self) -> Response:
        """The loss. For the negative binomial it is the Poisson limit."""

    @abstractmethod
    def sample(self, null_deviance: float) -> Sample:
        """The map from the deviance of `maximise` to the likelihood."""

    @abstractmethod
    def moments(self, scores: np.ndarray, theta: float) -> tuple[np.ndarray, float]:
        """Each observation's Fisher weight, and the Pearson statistic, where Xβ has these values."""

    @property
    def source_rows(self) -> np.ndarray | slice:
        """The observation that each row of the loss belongs to."""
        return slice(None)

    @property
    def exact_deviance(self) -> float:
        """At or under this, a deviance is zero but for rounding."""
        return 1e-24 * float(self.response.rows[1].sum()) + 1e-14 * self.response.saturated_loss

    def response_at(self, theta: float) -> Response:
        return self.response

    def maximise(self, solver: Solver) -> Estimate:
        """The maximum of the likelihood."""
        return solver.solve(self.response)


@dataclass(frozen=True, eq=False)
class Binomial(Observations):
    """`y` counts the successes."""

    trials: np.ndarray
    kind: int

    @cached_property
    def source_rows(self) -> np.ndarray | slice:
        """Except under the logit, an observation with both successes and failures has a row for each."""
        mixed = np.flatnonzero((self.y > 0) & (self.y < self.trials))
        return np.r_[: len(self.y), mixed] if len(mixed) and self.kind != LOGISTIC else slice(None)

    @cached_property
    def response(self) -> Response:
        successes, failures, share = self.weights * self.y, self.weights * (self.trials - self.y), self.y / self.trials
        saturated = -float((xlogy(successes, share) + xlogy(failures, (self.trials - self.y) / self.trials)).sum())
        rows, n = self.source_rows, len(self.y)
        a, b = successes[rows], failures[rows]
        if len(a) > n:
            a[n:], b[:n][a[:n] > 0] = 0.0, 0.0
        return Response.of(self.kind, a, b, self.offset[rows], saturated)

    def sample(self, null_deviance: float) -> Sample:
        terms = saturated_poisson(self.y) + saturated_poisson(self.trials - self.y) - saturated_poisson(self.trials)
        return ShiftedSample(len(self.y), null_deviance=null_deviance, constant=float(self.weights @ terms))

    def moments(self, scores: np.ndarray, theta: float) -> tuple[np.ndarray, float]:
        one, none = np.ones(len(scores)), np.zeros(len(scores))
        success = Response.of(self.kind, one, none, self.offset).expand(scores)[1]
        failure = Response.of(self.kind, none, one, self.offset).expand(scores)[1]
        mean, complement = np.maximum(np.exp([-success[LOSS], -failure[LOSS]]), 1e-200)
        squares = (self.y * complement - (self.trials - self.y) * mean) ** 2 / (self.trials * mean * complement)
        return -self.weights * self.trials * success[SLOPE] * failure[SLOPE], float(self.weights @ squares)


class Poisson(Observations):
    @cached_property
    def response(self) -> Response:
        unit = np.where(self.y > 0, self.y, 1.0)  # in which the mean is measured, so that huge counts cost no digits
        return Response.of(EXPONENTIAL, self.weights * self.y, self.weights * unit, self.offset - np.log(unit))

    def sample(self, null_deviance: float) -> Sample:
        constant = float(self.weights @ saturated_poisson(self.y))
        return ShiftedSample(len(self.y), null_deviance=null_deviance, constant=constant)

    def moments(self, scores: np.ndarray, theta: float) -> tuple[np.ndarray, float]:
        rows = self.response.expand(scores)[1]
        return rows[WEIGHT], float((rows[SLOPE] ** 2 / rows[WEIGHT]).sum())


class Gamma(Observations):
    """Its deviance is that of a Poisson count of 1 with mean y/μ."""

    sign = -1.0

    @cached_property
    def response(self) -> Response:
        return Response.of(EXPONENTIAL, self.weights, self.weights, np.log(self.y) - self.offset)

    def sample(self, null_deviance: float) -> Sample:
        total, log_y = float(self.weights.sum()), float(self.weights @ np.log(self.y))
        return GammaSample(len(self.y), null_deviance=null_deviance, total_weight=total, log_y=log_y)

    def moments(self, scores: np.ndarray, theta: float) -> tuple[np.ndarray, float]:
        return self.weights, float((self.response.expand(scores)[1][SLOPE] ** 2 / self.weights).sum())


BINOMIAL_LOSSES = {"logit": LOGISTIC, "probit": PROBIT, "cloglog": CLOGLOG}
