"""The seam between a family's mathematics and all that is built on it: searches, averages, resampling and results."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular

from regselect.criteria import Sample
from regselect.layout import Layout

if TYPE_CHECKING:
    from regselect.search import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    """One model at its maximum likelihood. A column that earlier ones span has no coefficient."""

    columns: np.ndarray  # the columns of X that have a coefficient
    intercept: bool
    beta: np.ndarray  # the coefficients, the intercept first
    r: np.ndarray  # upper triangular, with r'r = X'WX at the working weights: the information at unit dispersion
    deviance: float  # as R reports it; exactly zero for a perfect fit
    null_deviance: float  # of the constant if `centred`, and otherwise of no coefficient at all
    centred: bool  # whether the model spans the constant
    loglik: float  # as R reports it
    pearson: float  # the sum of squared Pearson residuals
    absorbed_rank: int = 0
    theta: float = math.nan  # of the negative binomial
    infinite: tuple[int, ...] = ()  # the places in `beta` of stand-ins for coefficients that separation makes infinite
    separates_all: bool = False  # whether every row is separated, so that the model has no estimate

    @property
    def rank(self) -> int:
        """k, the number of coefficients, absorbed ones included."""
        return len(self.beta) + self.absorbed_rank

    @cached_property
    def unscaled_covariance(self) -> np.ndarray:
        """The covariance of the coefficients at unit dispersion."""
        inverse = solve_triangular(self.r, np.eye(len(self.r)), check_finite=False)
        return inverse @ inverse.T

    def regressors(self, x: np.ndarray) -> np.ndarray:
        """From rows of all of X, the columns that go with the coefficients, the constant included."""
        chosen = x[:, self.columns]
        return np.column_stack([np.ones(len(x)), chosen]) if self.intercept else chosen

    def linear_predictor(self, x: np.ndarray) -> np.ndarray:
        """Xβ for rows of all of X, with no offset."""
        return self.regressors(x) @ self.beta

    def leverage(self, x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The diagonal of the hat matrix for rows of all of X, given their working weights."""
        rotated = solve_triangular(self.r, self.regressors(x).T, trans="T", check_finite=False)
        return np.einsum("ij,ij->j", rotated, rotated) * (1.0 if weights is None else weights)


class Likelihood(ABC):
    """A family's likelihood for one set of rows, as a function of which terms a model has."""

    layout: Layout

    @property
    @abstractmethod
    def problem(self) -> "Problem":
        """What a search takes. It is made on first use, so that fitting one model does not pay for it."""

    @abstractmethod
    def sample(self) -> Sample:
        """The number of rows, the null deviance and the map from a deviance to the likelihood. Callers add the rest."""

    @abstractmethod
    def fit(self, columns: np.ndarray, intercept: bool) -> Fit:
        """The model with these columns of X."""

    @cached_property
    def full_fit(self) -> Fit:
        """The model with every term."""
        return self.fit(np.arange(len(self.layout.term_of)), self.layout.intercept)

    def deviance(self, fit: Fit) -> float:
        """What criteria score a fit by, as `problem.refit` gives it. It is R's, except where θ is estimated."""
        return fit.deviance
