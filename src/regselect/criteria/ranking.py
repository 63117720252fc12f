"""The one rule by which every function orders models: perfect fits, then scores, and never a model with neither."""

import math

import numpy as np

from regselect.criteria.base import Criterion
from regselect.criteria.sample import Sample
from regselect.limits import EXACT_TOLERANCE

PERFECT = -1e300  # a perfect fit ranks as this over k + 1: ahead of any score, and the smallest first


def ranking_scores(criterion: Criterion, deviance: np.ndarray, k: np.ndarray, sample: Sample) -> np.ndarray:
    """What models are ranked by, the least first; NaN for a model that cannot be ranked."""
    scores = criterion.score(deviance, k, sample)
    if deviance.all():
        return scores
    return np.where((deviance == 0) & perfect_fit_counts(criterion, k, sample), PERFECT / (k + 1), scores)


def perfect_fit_counts(criterion: Criterion, k: np.ndarray, sample: Sample) -> np.ndarray:
    """Whether a perfect fit with k coefficients would win.

    It must leave a row to spare. Among more columns than rows, it must leave too many for chance to explain it.
    """
    n = sample.n_obs
    if not sample.unbounded:
        return np.zeros(np.shape(k), dtype=bool)
    if sample.full_rank < n:
        return k < n
    log_subsets = (k - sample.base_rank) * math.log(max(sample.n_free, 1))
    return (k <= n - criterion.spare_rows(sample)) & (log_subsets + (n - k - 0.5) * math.log(EXACT_TOLERANCE) < 0)
