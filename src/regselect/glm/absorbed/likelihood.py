"""Iteratively reweighted least squares, with the effects partialled out at each step."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from regselect.criteria.sample import Sample, ShiftedSample
from regselect.design import Rows
from regselect.design.absorbing.projection import Projection
from regselect.errors import RegselectError
from regselect.glm.absorbed.search import AbsorbedProblem, Expansion
from regselect.glm.likelihood_maps import saturated_poisson
from regselect.layout import Layout
from regselect.likelihood import Fit, Likelihood
from regselect.linear.least_squares import LeastSquares
from regselect.qr.reduction import r_factor

NO_COUNTS = -750.0  # the effect of a level whose counts are all zero: its exponential is 0
_RIDGE = 1e-7  # keeps the rank of a column that varies only in rows with no weight
_FLATTEST = 1e-6  # of a row's loss, as a share of its count: a flatter one would give a residual that swamps the rest
_MOST_STEPS = 300


@dataclass(frozen=True, eq=False)
class AbsorbedFit(Fit):
    eta: np.ndarray = field(kw_only=True)  # of each row, with its effects and offset
    likelihood: "AbsorbedPoisson" = field(kw_only=True)


class _Solution(NamedTuple):
    beta: np.ndarray
    eta: np.ndarray
    r: np.ndarray
    last_step: np.ndarray  # of β
    separated: np.ndarray  # the rows whose means were still falling towards zero


@dataclass(frozen=True, eq=False)
class AbsorbedPoisson(Likelihood):
    rows: Rows  # as they were before absorbing
    codes: tuple[np.ndarray, ...]
    within: LeastSquares  # of what the effects leave of X, which decides the ranks
    layout: Layout

    @cached_property
    def problem(self) -> AbsorbedProblem:
        return AbsorbedProblem.of(self, self.within.problem, self._expansion())

    def sample(self) -> Sample:
        constant = float(self.prior @ saturated_poisson(self.rows.y))
        return ShiftedSample(len(self.prior), null_deviance=self._null_deviance, constant=constant)

    def fit(self, columns: np.ndarray, intercept: bool = False) -> AbsorbedFit:
        independent = self.within.fit(columns, False)
        beta, eta, r, last_step, _ = self._solve(independent.columns, independent.r)
        deviance, mean = self.deviance_at(eta), np.exp(eta)
        spread = np.linalg.norm(independent.r, axis=0) / np.sqrt(self.prior.sum())
        inflation = np.linalg.norm(np.linalg.inv(r), axis=1) / np.linalg.norm(np.linalg.inv(independent.r), axis=1)
        infinite = (abs(last_step) * spread > 1e-5) | (inflation * self._ridge > 0.1)
        return AbsorbedFit(
            columns=independent.columns,
            intercept=False,
            beta=beta,
            r=r,
            deviance=deviance,
            null_deviance=self._null_deviance,
            centred=True,
            loglik=-float(self.sample().minus_2_loglik(deviance)) / 2,
            pearson=float(self.prior @ (np.square(self.rows.y - mean) / np.maximum(mean, 1e-300))),
            absorbed_rank=self.layout.absorbed_rank,
            infinite=tuple(np.flatnonzero(infinite).tolist()),
            eta=eta,
            likelihood=self,
        )

    def least_deviance(self, columns: np.ndarray) -> float:
        """The deviance of the model with these columns. Its fit starts from the full model's."""
        independent = self.within.fit(columns, False)
        return self.deviance_at(self._solve(independent.columns, independent.r, self._full.eta).eta)

    def deviance_at(self, eta: np.ndarray) -> float:
        """The deviance of this linear predictor."""
        y = self.rows.y
        excess = np.minimum(eta - np.log(np.where(y > 0, y, 1.0)), 600)  # in logs, since a mean may underflow
        return 2 * float(self.prior @ np.where(y > 0, y * (np.expm1(excess) - excess), np.exp(excess)))

    def effects(self, fit: AbsorbedFit) -> list[np.ndarray]:
        """Each factor's effects, at their maximum likelihood given a fit's coefficients."""
        known = replace(self, rows=replace(self.rows, offset=self.offset + fit.linear_predictor(self.rows.x)))
        left = np.where(self._counted, known._solve(np.arange(0), np.empty((0, 0)), fit.eta).eta - known.offset, 0.0)
        projection = Projection(self.codes, self._counted * 1.0)
        effects = projection.remove(left[:, None])[:, 0]
        pairs = zip(self.codes, projection.spans, strict=True)
        return [np.where(np.bincount(codes, self.rows.y) > 0, effects[span], NO_COUNTS) for codes, span in pairs]

    def partialled(self, columns: np.ndarray | slice, weights: np.ndarray) -> np.ndarray:
        """What the effects leave of some columns of X, under these weights."""
        x = np.array(self.rows.x[:, columns], order="F")
        if x.size:
            Projection(self.codes, weights).remove(x)
        return x

    @cached_property
    def prior(self) -> np.ndarray:
        return np.ones(len(self.rows.y)) if self.rows.weights is None else self.rows.weights

    @cached_property
    def offset(self) -> np.ndarray:
        return np.zeros(len(self.rows.y)) if self.rows.offset is None else self.rows.offset

    @cached_property
    def _counted(self) -> np.ndarray:
        """The rows none of whose levels has only zeros. The others are fitted exactly, in the limit."""
        return np.all([(np.bincount(codes, self.rows.y) > 0)[codes] for codes in self.codes], axis=0)

    @cached_property
    def _ridge(self) -> float:
        return _RIDGE * float(np.average(self.rows.y, weights=self.prior)) ** 0.5

    @cached_property
    def _null(self) -> _Solution:
        return self._solve(np.arange(0), np.empty((0, 0)))

    @cached_property
    def _null_deviance(self) -> float:
        return self.deviance_at(self._null.eta)

    @cached_property
    def _full(self) -> _Solution:
        independent = self.within.fit(np.arange(len(self.layout.term_of)), False)
        return self._solve(independent.columns, independent.r)

    def _expansion(self) -> Expansion:
        """The quadratic model of the deviance at the full fit, without the rows that it fits exactly."""
        full, every = self._full, np.arange(len(self.layout.term_of))
        weights = self.prior * np.exp(full.eta) * (self._counted & ~full.separated)
        beta = np.zeros(len(every))
        beta[self.within.fit(every, False).columns] = full.beta
        ridge = self._ridge * self.within.triangle.r[:, 1:-1]
        return Expansion.of(
            self.partialled(every, weights), weights, beta, self.deviance_at(full.eta), ridge, self.layout
        )

    def _solve(self, columns: np.ndarray, unweighted: np.ndarray, start: np.ndarray | None = None) -> _Solution:
        """Newton's method. `unweighted` is the triangular factor of the columns, which must be independent."""
        y, counted, k = self.rows.y, self._counted, len(columns)
        eta = np.log((y + y.mean()) / 2) if start is None else start
        eta, beta, deviance = np.where(counted, eta, NO_COUNTS), np.zeros(k), np.inf
        work = np.empty((len(y), k + 1), order="F")
        work[:, :k] = self.rows.x[:, columns]
        ridge = np.column_stack([self._ridge * unweighted, np.zeros(k)])
        for step in range(_MOST_STEPS):
            mean = np.exp(eta)
            curvature = np.maximum(mean, np.maximum(_FLATTEST * y, 1e-300))
            weights, residuals = self.prior * curvature * counted, (y - mean) / curvature * counted
            # The start need not be of the model's form, so the first step fits the whole working response.
            work[:, k] = residuals if step else (residuals + eta - self.offset) * counted
            Projection(self.codes, weights).remove(work)
            r = r_factor(np.vstack([r_factor(work * np.sqrt(weights)[:, None]), ridge]))
            change = solve_triangular(r[:k, :k], r[:k, k], check_finite=False)
            move = (residuals - work[:, k] + work[:, :k] @ change) * counted

            converged, share = step > 0 and weights @ np.square(move) < 1e-12 * (1 + deviance), 1.0
            while (lower := self.deviance_at(eta + share * move)) > deviance * (1 + 1e-12) and share > 1e-12:
                share /= 2
            beta, eta, deviance = beta + share * change, eta + share * move, lower
            if step == 0 and k and deviance > self._null_deviance:  # a wild first step, as heavy tails can cause
                beta, eta, deviance = np.zeros(k), self._null.eta, self._null_deviance
            if converged:
                return _Solution(beta, eta, r[:k, :k], change, (y == 0) & (move < -0.1))
        raise RegselectError(
            "A Poisson fit with absorbed effects did not converge. Look for extreme values in the regressors or the "
            "offset, and rescale or remove them."
        )
