"""The parts of a log likelihood that involve log Γ, written so that large arguments cost no digits."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from regselect.criteria.sample import Sample, Values

_SERIES_FROM = 20.0


def stirling_error(x: Values) -> Values:
    """log Γ(x) less Stirling's approximation, (x − ½) log x − x + ½ log 2π."""
    small, large = np.minimum(x, _SERIES_FROM), 1 / np.maximum(x, _SERIES_FROM)
    square = large * large
    series = large * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    direct = gammaln(small) - (small - 0.5) * np.log(small) + small - math.log(2 * math.pi) / 2
    return np.where(x < _SERIES_FROM, direct, series)


def stirling_slope(x: Values) -> Values:
    """The derivative of `stirling_error`."""
    small, square = np.minimum(x, _SERIES_FROM), np.maximum(x, _SERIES_FROM) ** -2.0
    series = -square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return np.where(x < _SERIES_FROM, digamma(small) - np.log(small) + 0.5 / small, series)


def saturated_poisson(y: np.ndarray) -> np.ndarray:
    """−2 log likelihood of each count at a Poisson mean equal to itself."""
    values, places = np.unique(y, return_inverse=True)
    positive = np.where(values > 0, values, 1.0)
    return np.where(values > 0, np.log(2 * np.pi * positive) + 2 * stirling_error(positive), 0.0)[places]


@dataclass(frozen=True)
class GammaSample(Sample):
    """As in R, the likelihood takes the deviance over the total weight as the dispersion φ."""

    total_weight: float = math.nan
    log_y: float = math.nan  # Σ w log y

    @property
    def _constant(self) -> float:
        return self.total_weight * (1 + math.log(2 * math.pi)) + 2 * self.log_y

    def minus_2_loglik(self, deviance: Values) -> Values:
        dispersion = np.clip(np.where(deviance > 0, deviance, np.nan) / self.total_weight, 1e-300, 1e300)
        value = self.total_weight * (np.log(dispersion) + 2 * stirling_error(1 / dispersion)) + self._constant
        return np.where(deviance == np.inf, np.inf, value)

    def deviance_at(self, minus_2_loglik: Values) -> Values:
        # Newton's method on log φ + 2 stirling_error(1/φ), which is convex in log φ, with a slope from 1 to 2.
        target = np.clip((minus_2_loglik - self._constant) / self.total_weight, -600.0, 600.0)
        log_dispersion = target
        for _ in range(20):
            shape = np.exp(-log_dispersion)
            step = (log_dispersion + 2 * stirling_error(shape) - target) / (1 - 2 * shape * stirling_slope(shape))
            log_dispersion = log_dispersion - step
            if not np.any(abs(step) > 1e-8):
                break
        return np.where(target == 600, np.inf, self.total_weight * np.exp(log_dispersion))
