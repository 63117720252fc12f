"""The one rule by which every function orders models: perfect fits, then scores, and never a model with neither."""

import math

import numpy as np

from regselect.criteria.base import Criterion
from regselect.criteria.catalog import is_crowded
from regselect.criteria.sample import Sample
from regselect.limits import EXACT_TOLERANCE

PERFECT = -1e300  # a perfect fit ranks as this over k + 1: ahead of any score, and the smallest first


def ranking_scores(criterion: Criterion, deviance: np.ndarray, k: np.ndarray, sample: Sample) -> np.ndarray:
    """What models are ranked by, the least first; NaN for a model that cannot be ranked."""
    return ranked(criterion.score(deviance, k, sample), deviance, k, criterion, sample)


def ranked(scores: np.ndarray, deviance: np.ndarray, k: np.ndarray, criterion: Criterion, sample: Sample) -> np.ndarray:
    """The same, from scores that are already worked out."""
    if deviance.all():
        return scores
    return np.where((deviance == 0) & perfect_fit_counts(criterion, k, sample), PERFECT / (k + 1), scores)


def perfect_fit_counts(criterion: Criterion, k: np.ndarray, sample: Sample) -> np.ndarray:
    """Whether a perfect fit with k coefficients would win.

    It must leave too many rows to spare for chance to explain it. Among many candidates one row is not enough, as two
    rows that are alike can supply it.
    """
    n = sample.n_obs
    if not sample.unbounded:
        return np.zeros(np.shape(k), dtype=bool)
    counts = k <= n - (2 if is_crowded(sample, sample.full_rank) else 1)
    if sample.full_rank < n:
        return counts
    log_subsets = (k - sample.base_rank) * math.log(max(sample.n_free, 1))
    return (
        counts & (k <= n - criterion.spare_rows(sample)) & (log_subsets + (n - k - 0.5) * math.log(EXACT_TOLERANCE) < 0)
    )
