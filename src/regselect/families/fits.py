"""The coefficients and covariances of many models at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from regselect.design import Design, Rows
from regselect.families.base import Family
from regselect.families.generalised import Generalised, prior_weights
from regselect.glm.likelihood import GlmLikelihood
from regselect.likelihood import Likelihood
from regselect.linear.all_models.regressors import Regressors
from regselect.linear.least_squares import LeastSquares

_MOST_INFLATION = 1e6  # of a variance by collinearity; past it, cross products would lose too many digits
_CELLS_AT_ONCE, _MOST_PRODUCTS = 1 << 16, 1 << 20


class Fits(NamedTuple):
    """Many models. Each has an entry for any constant and each column of X, which is zero if it has no coefficient."""

    deviance: np.ndarray  # as the search problem gives it
    coef: np.ndarray
    roots: np.ndarray  # times its own transpose, each is the covariance at unit dispersion
    pearson: np.ndarray
    infinite: np.ndarray  # whether a coefficient only stands in for an infinite one


class Fitter(NamedTuple):
    fit_each: Callable[[np.ndarray], Fits]  # takes a row of members for each model
    seconds: float  # about what one model costs beside its arithmetic, and the same on every machine


def fitter_for(family: Family, design: Design, likelihood: Likelihood) -> Fitter:
    if isinstance(likelihood, LeastSquares):
        return Fitter(partial(_least_squares, Regressors.of(likelihood.triangle, likelihood.layout)), 2e-6)
    n, width, problem = design.n_obs, len(design.column_names) + 1, likelihood.problem
    one_by_one = 1.5e-3 + 1e-7 * n * width
    if isinstance(likelihood, GlmLikelihood) and isinstance(family, Generalised):
        batched = _Batched.of(family, design.all_rows(), likelihood)
        share = 1 - 0.5 ** (batched.suspect.sum() + problem.n_free - problem.max_rank)
        return Fitter(batched.fit_each, 4e-5 + share * one_by_one)
    return Fitter(partial(_in_turn, likelihood), one_by_one)


def _least_squares(regressors: Regressors, members: np.ndarray) -> Fits:
    rss, coef, roots = regressors.fit_each(members)
    return Fits(rss, coef, roots, rss, np.zeros(coef.shape, dtype=bool))


def _in_turn(likelihood: Likelihood, members: np.ndarray) -> Fits:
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


@dataclass(frozen=True, eq=False)
class _Batched:
    """The search's own Newton's method gives each linear predictor, and matrix products give the rest for a batch.

    A model that may be separated, or is nearly collinear, is fitted in turn.
    """

    family: Generalised
    rows: Rows
    likelihood: GlmLikelihood
    z: np.ndarray  # the standardised columns
    from_z: np.ndarray  # turns their coefficients into those of X
    suspect: np.ndarray  # a mask of the terms that may take part in a separation

    @classmethod
    def of(cls, family: Generalised, rows: Rows, likelihood: GlmLikelihood) -> Self:
        layout, full, first = likelihood.layout, likelihood.full_fit, 1 - likelihood.layout.intercept
        means = np.r_[0.0, rows.x.mean(axis=0)] * layout.intercept
        z = np.column_stack([np.ones(len(rows.y)), rows.x]) - means
        scales = 1 / np.maximum(np.linalg.norm(z, axis=0), 1e-150)
        from_z = np.diag(scales)
        from_z[0] -= means * scales
        suspect = np.zeros(layout.n_terms, dtype=bool)  # what separates in a model does so in the full one
        places = np.array(full.infinite, dtype=np.int64) - layout.intercept
        suspect[layout.term_of[full.columns[places[places >= 0]]]] = True
        suspect |= bool(full.infinite) and len(full.columns) < len(layout.term_of)
        return cls(family, rows, likelihood, (z * scales)[:, first:], from_z[first:, first:], suspect)

    def fit_each(self, members: np.ndarray) -> Fits:
        layout, width = self.likelihood.layout, self.z.shape[1]
        terms = np.ones((len(members), layout.n_terms), dtype=bool)
        terms[:, self.likelihood.problem.free] = members
        used = np.column_stack([np.ones(len(members), dtype=bool), terms[:, layout.term_of]])[:, 1 - layout.intercept :]
        deviance, information, right, pearson = self._moments(members)

        information = np.where(used[:, :, None] & used[:, None], information, np.eye(width))
        lengths = np.sqrt(np.maximum(information.diagonal(axis1=1, axis2=2), 1e-200))[:, :, None]
        correlations = information / lengths / lengths.mT + 1e-14 * width * np.eye(width)
        roots = np.linalg.inv(np.linalg.cholesky(correlations)).mT * used[:, :, None]
        doubtful = (np.square(roots).sum(axis=2) > _MOST_INFLATION).any(axis=1) | (terms & self.suspect).any(axis=1)
        roots /= lengths
        coef = roots @ (roots.mT @ right[:, :, None])
        fits = Fits(
            deviance, (self.from_z @ coef)[:, :, 0], self.from_z @ roots, pearson, np.zeros(used.shape, dtype=bool)
        )
        if (doubtful := doubtful & (deviance < np.inf)).any():
            for values, careful in zip(fits, _in_turn(self.likelihood, members[doubtful]), strict=True):
                values[doubtful] = careful
        return fits

    def _moments(self, members: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each model's deviance, Z'WZ, Z'W(η − offset) and Pearson statistic."""
        problem, family, rows, (n, width) = self.likelihood.problem, self.family, self.rows, self.z.shape
        fitter, start, (i, j) = problem.fitter(), problem.null.beta, np.triu_indices(width)
        products = self.z[:, i] * self.z[:, j] if n * len(i) <= _MOST_PRODUCTS else None
        prior, parts = prior_weights(rows), []
        for batch in np.array_split(members, -(-len(members) // max(_CELLS_AT_ONCE // n, 1))):
            (deviance, theta), scores = np.empty((2, len(batch))), np.zeros((len(batch), n))
            for at, model in enumerate(batch):
                deviance[at], beta, theta[at] = fitter.fit(model, start)
                if deviance[at] < np.inf:
                    start, scores[at] = beta, self.likelihood.observations.sign * fitter.scores()[:n]
            eta = scores if rows.offset is None else scores + rows.offset
            mean, slope = family.link.mean(eta), family.link.slope(eta)
            variance = family.variance(mean, theta[:, None])[0]  # type: ignore[arg-type]
            precision = np.divide(prior, variance, out=np.zeros(eta.shape), where=variance > 1e-300)
            weights = precision * slope * slope
            pearson = (precision * np.square(family.observed(rows) - mean)).sum(axis=1)
            packed = (
                [((self.z.T * each) @ self.z)[i, j] for each in weights] if products is None else weights @ products
            )
            parts.append((deviance, packed, (weights * scores) @ self.z, pearson))
        deviance, packed, right, pearson = map(np.concatenate, zip(*parts, strict=True))
        information = np.empty((len(members), width, width))
        information[:, i, j] = information[:, j, i] = packed
        return deviance, information, right, pearson
