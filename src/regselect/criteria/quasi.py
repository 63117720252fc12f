"""The criterion for counts and proportions that vary more than their family allows."""

import numpy as np

from regselect.criteria.base import Criterion
from regselect.criteria.sample import Sample, Values


class QuasiAkaike(Criterion):
    """deviance/ĉ + 2k, with one dispersion ĉ for all models."""

    name, title = "qaic", "quasi-AIC"
    needs_variance = True

    def score(self, deviance: Values, k: Values, sample: Sample) -> Values:
        return deviance / sample.variance + 2 * self._defined(k, sample)

    def ceiling(self, score: float, k: np.ndarray, sample: Sample) -> np.ndarray:
        return (score - self.score(0.0, k, sample)) * sample.variance

    def deviance_scale(self, sample: Sample) -> float:
        return 1.0
