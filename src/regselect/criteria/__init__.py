"""Selection criteria: pure functions of the deviance, the number of coefficients and the sample."""

from regselect.criteria.base import CONVENTIONS, Criterion, LikelihoodCriterion, ScaledRss
from regselect.criteria.catalog import CRITERIA, CriterionLike, automatic, resolve
from regselect.criteria.sample import Sample
from regselect.criteria.sawa import Sawa

__all__ = [
    "CONVENTIONS",
    "CRITERIA",
    "Criterion",
    "CriterionLike",
    "LikelihoodCriterion",
    "Sample",
    "Sawa",
    "ScaledRss",
    "automatic",
    "resolve",
]
