"""The shortcuts that least squares has for averaging, resampling and validation. For other likelihoods each is None."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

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


class Fits(NamedTuple):
    """Many models. Each has an entry for any constant and each column of X, which is zero if it has no coefficient."""

    deviance: np.ndarray  # as the search problem gives it
    coef: np.ndarray
    roots: np.ndarray  # times its own transpose, each is the covariance at unit dispersion
    pearson: np.ndarray
    infinite: np.ndarray  # whether a coefficient only stands in for an infinite one


def fitter_for(likelihood: Likelihood) -> Callable[[np.ndarray], Fits]:
    """What fits the models in the rows of a matrix of members."""
    if isinstance(likelihood, LeastSquares):
        return partial(_as_fits, Regressors.of(likelihood.triangle, likelihood.layout).fit_each)
    return partial(_as_fits, getattr(likelihood, "fit_each", partial(_fit_in_turn, likelihood)))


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


def _as_fits(fit_each: Callable[[np.ndarray], tuple[np.ndarray, ...]], members: np.ndarray) -> Fits:
    return Fits(*fit_each(members))


def _fit_in_turn(likelihood: Likelihood, members: np.ndarray) -> Fits:
    layout, problem = likelihood.layout, likelihood.problem
    shape = len(members), layout.intercept + len(layout.term_of)
    roots, infinite = np.zeros((*shape, shape[1])), np.zeros(shape, dtype=bool)
    fits = Fits(problem.refit(members)[0], np.zeros(shape), roots, np.zeros(len(members)), infinite)
    for at in np.flatnonzero(fits.deviance < np.inf):
        fit = likelihood.fit(layout.columns([*layout.kept, *problem.free[members[at] == 1]]), layout.intercept)
        places = np.r_[: int(layout.intercept), fit.columns + layout.intercept]
        fits.coef[at, places], fits.pearson[at] = fit.beta, fit.pearson
        roots[at, places, : len(places)], infinite[at, places[list(fit.infinite)]] = np.linalg.inv(fit.r), True
    return fits
