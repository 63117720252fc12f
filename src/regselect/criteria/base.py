"""What a criterion is, and the shapes that most of them share."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from regselect.criteria.sample import Sample, Values
from regselect.layout import Subset

CONVENTIONS = ("r", "statsmodels", "sas")


class Criterion(ABC):
    """A score to minimise. It rises with k, the number of coefficients, and is NaN where it is undefined."""

    name: str
    title: str
    needs_variance: ClassVar[bool] = False

    @abstractmethod
    def score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        """The score, with the constants of the `"r"` convention."""

    @abstractmethod
    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        """The largest deviance at which k coefficients score no more than a finite `score`; NaN where undefined."""

    def deviance_of(self, subset: Subset) -> float:
        """What it scores a model by, beside k."""
        return subset.deviance

    def spare_rows(self, sample: Sample) -> int:
        """The least n − k at which it is defined."""
        return sample.spare_rows

    def least_score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        """The least score of k coefficients at any deviance from this one up."""
        return self.score(deviance, k, sample)

    def reported(self, score: Values, sample: Sample, convention: str) -> Values:
        """A score with the constants of another convention: a shift or a rescaling."""
        return score

    def deviance_scale(self, sample: Sample) -> float | None:
        """What turns a difference of scores into one of −2 log likelihood; None off that scale."""
        return None

    def _defined(self, k: Values, sample: Sample) -> Values:
        """k, and NaN where it leaves too few rows."""
        return np.where(k <= sample.n_obs - self.spare_rows(sample), k, np.nan)


class LikelihoodCriterion(Criterion):
    """L + penalty(k)."""

    @abstractmethod
    def penalty(self, k: Values, sample: Sample) -> Values:
        """What k coefficients and any other parameters cost."""

    def score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        return sample.minus_2_loglik(deviance) + self.penalty(self._defined(k, sample), sample)

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return sample.deviance_at(score - self.penalty(self._defined(k, sample), sample))

    def deviance_scale(self, sample: Sample) -> float:
        return 1.0


class PerParameter(LikelihoodCriterion):
    """L + price × the number of parameters: the coefficients, and any error variance or θ, all cost the same."""

    @abstractmethod
    def price(self, n: int) -> float:
        """The penalty for one parameter."""

    def penalty(self, k: Values, sample: Sample) -> Values:
        return self.price(sample.n_obs) * (k + sample.n_nuisance)

    def reported(self, score: Values, sample: Sample, convention: str) -> Values:
        if convention == "r":
            return score
        without_variance = score - self.price(sample.n_obs)
        return without_variance - sample.normal_constant if convention == "sas" else without_variance


class ScaledRss(Criterion):
    """RSS × multiplier(k)."""

    @abstractmethod
    def multiplier(self, k: Values, n: int) -> Values:
        """g(k), which rises with k."""

    def score(self, rss: Values, k: Values, sample: Sample) -> Values:
        return rss * self.multiplier(self._defined(k, sample), sample.n_obs)

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return score / self.score(1.0, k, sample)
