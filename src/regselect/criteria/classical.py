"""The criteria that rise with RSS, one class each."""

import math

import numpy as np
from scipy.special import gammaln

from regselect.criteria.base import Criterion, LikelihoodCriterion, PerParameter, ScaledRss
from regselect.criteria.sample import Sample, Values


class Akaike(PerParameter):
    name, title = "aic", "Akaike's AIC"

    def price(self, n: int) -> float:
        return 2.0


class Schwarz(PerParameter):
    name, title = "schwarz", "Schwarz's criterion"

    def price(self, n: int) -> float:
        return math.log(n)


class HannanQuinn(PerParameter):
    name, title = "hq", "Hannan and Quinn's criterion"

    def price(self, n: int) -> float:
        return 2 * math.log(math.log(n)) if n >= 3 else math.nan


class ExtendedSchwarz(Schwarz):
    """Chen and Chen's criterion. Capping the size at half the columns keeps the penalty rising."""

    name, title = "ebic", "the extended BIC"

    def penalty(self, k: Values, sample: Sample) -> Values:
        free = sample.n_free
        size = np.clip(k - sample.base_rank, 0, free // 2)
        log_choices = gammaln(free + 1) - gammaln(size + 1) - gammaln(free - size + 1)
        return super().penalty(k, sample) + 2 * log_choices


class CorrectedAkaike(LikelihoodCriterion):
    name, title = "aicc", "AICc"

    def penalty(self, k: Values, sample: Sample) -> Values:
        n, n_parameters = sample.n_obs, k + sample.n_nuisance
        return 2 * n * n_parameters / (n - n_parameters - 1)

    def spare_rows(self, sample: Sample) -> int:
        return 2 + sample.n_nuisance


class BayesRisk(LikelihoodCriterion):
    """Sawa's least Bayes risk, which he states per observation."""

    name, title = "bayes_risk", "Sawa's Bayes risk"

    def spare_rows(self, sample: Sample) -> int:
        return 3

    def penalty(self, k: Values, sample: Sample) -> Values:
        n = sample.n_obs
        return n * np.log((n + k) / (n - k - 2))

    def score(self, rss: Values, k: Values, sample: Sample) -> Values:
        return super().score(rss, k, sample) / sample.n_obs

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return super().ceiling(score * sample.n_obs, k, sample)

    def deviance_scale(self, sample: Sample) -> float:
        return sample.n_obs


class Mallows(Criterion):
    name, title = "cp", "Mallows' Cp"
    needs_variance = True

    def score(self, rss: Values, k: Values, sample: Sample) -> Values:
        return rss / sample.variance + 2 * self._defined(k, sample) - sample.n_obs

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return (score - self.score(0.0, k, sample)) * sample.variance


class Hocking(ScaledRss):
    name, title = "sp", "Hocking's Sp"

    def spare_rows(self, sample: Sample) -> int:
        return 2

    def multiplier(self, k: Values, n: int) -> Values:
        return 1 / ((n - k) * (n - k - 1))


class Amemiya(ScaledRss):
    name, title = "pc", "Amemiya's PC"

    def multiplier(self, k: Values, n: int) -> Values:
        return (n + k) / (n - k)

    def reported(self, score: Values, sample: Sample, convention: str) -> Values:
        return score / sample.null_deviance if convention == "sas" else score


class Theil(ScaledRss):
    name, title = "theil", "Theil's rule (adjusted R²)"

    def multiplier(self, k: Values, n: int) -> Values:
        return 1 / (n - k)


class CrossValidation(ScaledRss):
    name, title = "gcv", "generalised cross-validation"

    def multiplier(self, k: Values, n: int) -> Values:
        return n / (n - k) ** 2
