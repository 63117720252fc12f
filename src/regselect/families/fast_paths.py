"""The shortcuts that least squares has for averaging, resampling and validation. For other likelihoods each is None."""

from dataclasses import replace

import numpy as np

from regselect.design import Design
from regselect.families.base import Family
from regselect.families.gaussian import Gaussian
from regselect.likelihood import Likelihood
from regselect.linear.all_models.averaging import LinearAverager
from regselect.linear.all_models.by_size import BySize
from regselect.linear.all_models.regressors import Regressors
from regselect.linear.all_models.resamples import Resamples
from regselect.linear.least_squares import LeastSquares
from regselect.qr.reduction import r_factor
from regselect.search.averaging import Averager, Weighting
from regselect.search.goals import Ranking


def compiled_averager(weighting: Weighting, likelihood: Likelihood, to_raw: np.ndarray | None) -> Averager | None:
    """It averages the coefficients of X × `to_raw`."""
    if not isinstance(likelihood, LeastSquares):
        return None
    triangle, first = likelihood.triangle, 1 - likelihood.layout.intercept
    if to_raw is not None:
        r = triangle.r.copy(order="F")
        r[:, first:-1] = r[:, first:-1] @ to_raw
        triangle = replace(triangle, r=r_factor(r))
    return LinearAverager(weighting, Regressors.of(triangle, likelihood.layout))


def batched_resamples(goal: Ranking, variance: str | float, design: Design, likelihood: Likelihood) -> Resamples | None:
    """What chooses a model for many resamples at once."""
    if not isinstance(likelihood, LeastSquares) or design.absorbed or not goal.problem.full_deviance:
        return None
    by_size = BySize.of(goal, variance, likelihood.triangle, likelihood.layout)
    return Resamples.of(by_size, design.all_rows()) if by_size else None


def validates_in_one_pass(family: Family, design: Design) -> bool:
    """Whether `linear.folds` applies: it needs rows that are coded alike in every fold."""
    return isinstance(family, Gaussian) and not design.absorbed and not design.encoder.states
