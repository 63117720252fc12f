"""The weighted average over all models of a `Problem`: summed exactly, or sampled."""

from regselect.search.averaging.averager import Averager, Summation
from regselect.search.averaging.sampling import PRECISION, Estimate, sample_models
from regselect.search.averaging.weights import Pool, Weighting

__all__ = ["PRECISION", "Averager", "Estimate", "Pool", "Summation", "Weighting", "sample_models"]
