"""How far one score is from another, on a scale that all criteria share."""

import math

import numpy as np

from regselect.criteria import Criterion, ScaledRss
from regselect.results.scoring import Scoring

CLOSE, _CLEAR = 2.0, 6.0  # gaps in −2 log likelihood: the usual bounds of weak and of strong evidence


def gaps_in_aic_units(scoring: Scoring, name: str, scores: np.ndarray, least: float) -> np.ndarray:
    """How far scores lie above the least, in −2 log likelihood or its nearest equivalent; NaN if there is none."""
    criterion = scoring.criterion(name)
    if isinstance(criterion, ScaledRss) and least > 0:
        return scoring.sample.n_obs * np.log(scores / least)
    scale = criterion.deviance_scale(scoring.sample) if isinstance(criterion, Criterion) else None
    return (scores - least) * (scale or (1.0 if criterion.name == "cp" else math.nan))


def describe_lead(gap: float) -> str:
    """The start of a sentence on a winner whose nearest rival is not `CLOSE`."""
    return "Its lead is clear" if gap >= _CLEAR else "It leads, but not decisively"
