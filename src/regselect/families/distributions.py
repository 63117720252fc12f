"""Each family's response around a given mean: how to draw it, and what a prediction of it loses.

A mean is for one trial. `sd` is the one parameter of spread that a family may have: the errors' standard deviation for
least squares, the coefficient of variation for the gamma, and 1/√θ for the negative binomial.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy.special import betaln, xlogy

from regselect.design import Rows
from regselect.families.base import Family

_SUREST = 1e-10  # no prediction is scored as nearer than this to a mean of 0, or to a probability of 1


class Distribution(ABC):
    loss_name: ClassVar[str] = "mean deviance"
    sd_meaning: ClassVar[str | None] = None  # None if the mean fixes the spread
    additive: ClassVar[bool] = False  # whether the response is its mean plus an error that does not depend on it

    @abstractmethod
    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        """A response for each row."""

    @abstractmethod
    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        """Of each row's response, on the scale of the mean."""

    @abstractmethod
    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        """Each row's deviance at unit weight. `observed` is on the scale of the mean."""

    def loss(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        """What compares the predictions of different models, for each row at unit weight."""
        return self.deviance(observed, mean, rows, theta)

    def sd_of(self, dispersion: float, theta: float) -> float:
        """A fitted model's estimate of `sd`."""
        return math.sqrt(dispersion)


class _Normal(Distribution):
    loss_name, sd_meaning, additive = "mean squared error", "the standard deviation of the errors", True

    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return rng.normal(mean, np.sqrt(self.variance(mean, rows, sd)))

    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return sd**2 / _ones_for(rows.weights, mean)

    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        return (observed - mean) ** 2


class _Binomial(Distribution):
    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return rng.binomial(np.rint(_ones_for(rows.trials, mean)).astype(np.int64), mean).astype(float)

    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return mean * (1 - mean) / _ones_for(rows.trials, mean)

    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        y, mean = observed, np.clip(mean, _SUREST, 1 - _SUREST)
        return 2 * _ones_for(rows.trials, mean) * (xlogy(y, y / mean) + xlogy(1 - y, (1 - y) / (1 - mean)))


class _Poisson(Distribution):
    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return rng.poisson(mean).astype(float)

    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return mean

    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        mean = np.maximum(mean, _SUREST)
        return 2 * (xlogy(observed, observed / mean) - observed + mean)


class _NegativeBinomial(_Poisson):
    loss_name = "mean of −2 log likelihood"
    sd_meaning = "the Poisson means' coefficient of variation (1/√θ)"

    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return super().draw(rng, rng.gamma(sd**-2, mean * sd**2) if sd else mean, rows, sd)

    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return mean + (sd * mean) ** 2

    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        y, mean, theta = observed, np.maximum(mean, _SUREST), min(theta, 1e12)
        return 2 * (xlogy(y, y / mean) - (y + theta) * np.log1p((y - mean) / (mean + theta)))

    def loss(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        """Each model has its own θ, so deviances would not be comparable."""
        y, mean, theta = observed, np.maximum(mean, _SUREST), min(theta, 1e8)
        log_choices = -betaln(theta, y + 1) - np.log(y + theta)
        return -2 * (log_choices + xlogy(y, mean / (mean + theta)) - theta * np.log1p(mean / theta))

    def sd_of(self, dispersion: float, theta: float) -> float:
        return theta**-0.5


class _Gamma(Distribution):
    sd_meaning = "the coefficient of variation"

    def draw(self, rng: np.random.Generator, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        shape = _ones_for(rows.weights, mean) / sd**2
        return mean * np.maximum(rng.gamma(shape, 1 / shape), 1e-100)

    def variance(self, mean: np.ndarray, rows: Rows, sd: float) -> np.ndarray:
        return (sd * mean) ** 2 / _ones_for(rows.weights, mean)

    def deviance(self, observed: np.ndarray, mean: np.ndarray, rows: Rows, theta: float) -> np.ndarray:
        return 2 * (observed / mean - 1 - np.log(observed / mean))


_BY_FAMILY: dict[str, Distribution] = {
    "gaussian": _Normal(),
    "binomial": _Binomial(),
    "poisson": _Poisson(),
    "negbin": _NegativeBinomial(),
    "gamma": _Gamma(),
}


def distribution_of(family: Family) -> Distribution:
    return _BY_FAMILY[family.name]


def _ones_for(values: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
    """The values, or ones if there are none."""
    return np.ones(len(mean)) if values is None else values
