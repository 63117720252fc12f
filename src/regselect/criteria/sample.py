"""What all the candidate models share, and how their deviance gives their likelihood."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Values = Any  # a number or an array; arguments broadcast against each other


@dataclass(frozen=True)
class Sample:
    """For normal errors, whose deviance is the RSS. Other families override `minus_2_loglik` and its inverse."""

    n_obs: int
    variance: float = math.nan  # ω̂² for normal errors and the dispersion otherwise; NaN where there is no estimate
    log_weights: float = 0.0  # Σ log w, which the likelihood of weighted rows includes
    null_deviance: float = math.nan  # of the intercept alone
    base_rank: int = 1  # the coefficients of the intercept, the absorbed effects and the kept terms
    n_free: int = 0  # the candidate columns beyond those
    full_rank: int = 0  # of the model with every term
    full_deviance: float = math.nan
    n_nuisance: int = 1  # the parameters that each model has beside its coefficients, such as the error variance

    @property
    def unbounded(self) -> bool:
        """Whether the likelihood grows without limit as the deviance goes to zero."""
        return True

    @property
    def spare_rows(self) -> int:
        """The least n − k at which a model has a likelihood. Where that is bounded, the saturated model has one."""
        return int(self.unbounded)

    @property
    def normal_constant(self) -> float:
        """What −2 log likelihood adds to n log(RSS/n)."""
        return self.n_obs * (1 + math.log(2 * math.pi)) - self.log_weights

    def minus_2_loglik(self, deviance: Values) -> Values:
        """L, that is −2 × the maximised log likelihood. It rises with the deviance, and is NaN where it is infinite."""
        return self.n_obs * np.log(np.where(deviance > 0, deviance, np.nan) / self.n_obs) + self.normal_constant

    def deviance_at(self, minus_2_loglik: Values) -> Values:
        """The inverse of `minus_2_loglik`."""
        return self.n_obs * np.exp((minus_2_loglik - self.normal_constant) / self.n_obs)


@dataclass(frozen=True)
class ShiftedSample(Sample):
    """For a family whose −2 log likelihood is the deviance plus a constant, such as the binomial."""

    n_nuisance: int = 0
    constant: float = 0.0

    @property
    def unbounded(self) -> bool:
        return False

    def minus_2_loglik(self, deviance: Values) -> Values:
        return deviance + self.constant

    def deviance_at(self, minus_2_loglik: Values) -> Values:
        return minus_2_loglik - self.constant
