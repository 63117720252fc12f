"""Simulated responses for least squares. Each is only a last column for the triangle of [1 X], whatever the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regselect.design import Design
from regselect.errors import RegselectError, option
from regselect.likelihood import Likelihood
from regselect.linear.all_models.by_size import BySize
from regselect.linear.all_models.regressors import Regressors
from regselect.linear.all_models.resamples import orthogonal_basis
from regselect.linear.least_squares import LeastSquares
from regselect.qr import Triangle
from regselect.search.enumeration import count_models, models
from regselect.search.goals import Ranking
from regselect.search.repetition import Picks, best_rank

Errors = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # columns for the responses and for their errors; the errors' squares

_MOST_WORK = 6e6  # models × coefficients × rows of the factor, beyond which a search for each response is quicker
_BATCH_DRAWS, _BATCH_CELLS, _BATCH_BY_SIZE = 500, 1 << 21, 50


@dataclass(frozen=True, eq=False)
class LinearResponses:
    """Draws the true mean plus errors."""

    design: Design  # with the true mean as its response
    q: np.ndarray
    truth: Triangle  # of the weighted [1 X μ], on the axes of `q`
    sd: float
    errors: Errors | None  # None if they are normal

    @classmethod
    def of(cls, design: Design, sd: float, errors: Errors | None) -> Self:
        rows = design.all_rows()
        weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        q, r = orthogonal_basis(np.column_stack([np.ones(len(weights)), rows.x, rows.target]), weights, True)
        return cls(design, q, Triangle(r, len(q), float(np.log(weights).sum())), sd, errors)

    def pilot(self, rng: np.random.Generator) -> Design:
        pilot = _with_response(self.truth, replace(self, errors=None).draw(rng, 1)[0][0])
        problem = LeastSquares(pilot, self.design.layout).problem
        if problem.full_deviance == 0 and problem.full_rank < problem.n_obs:
            raise RegselectError(
                f"Errors with {option('sd', self.sd)} are lost in the rounding of the true mean. Raise it."
            )
        return replace(self.design, triangle=pilot, response_kind="number")

    def draw(self, rng: np.random.Generator, count: int) -> Batch:
        (n, height), absorbed = self.q.shape, self.design.absorbed
        if self.errors is None and absorbed is None:
            # Normal errors are normal on any axes, and what lies off them is chi-squared.
            outside = self.sd**2 * 2 * rng.standard_gamma((n - height) / 2, count)
            noise = self.sd * rng.standard_normal((count, height))
            squares = np.square(noise).sum(axis=1) + outside
        else:
            errors = self.sd * (self.errors(rng, (count, n)) if self.errors else rng.standard_normal((count, n)))
            squares = np.square(errors).sum(axis=1)
            if absorbed:
                weights = self.design.all_rows().weights
                root = 1.0 if weights is None else np.sqrt(weights)
                errors = absorbed.partial_out((errors / root).T, weights).T * root
            noise = errors @ self.q
            outside = np.maximum(np.square(errors).sum(axis=1) - np.square(noise).sum(axis=1), 0)
        y = self.truth.r[:, -1] + noise
        if n > height:  # the last entry is the length of all that lies outside [1 X]
            for columns in y, noise:
                columns[:, -1] = np.sqrt(columns[:, -1] ** 2 + outside)
        return y, noise, squares

    def assessor(self, goal: Ranking, variance: str | float) -> "_Assessor":
        layout = self.design.layout
        regressors = Regressors.of(self.truth, layout)
        by_size = BySize.of(goal, variance, self.truth, layout)
        listed = None if by_size or variance == "smallest" else _ModelList.of(goal, regressors, variance)
        cells = len(self.truth.r) if self.errors is None and not layout.absorbed_rank else len(self.q)
        if listed:
            size = min(_BATCH_DRAWS, _BATCH_CELLS // (cells + len(listed.ranks)))
        else:
            most = _BATCH_DRAWS if len(goal.problem.free) <= 15 else _BATCH_BY_SIZE
            size = min(most, _BATCH_CELLS // cells) if by_size else 1
        return _Assessor(LeastSquares(self.truth, layout), regressors, self.sd, by_size, listed, max(size, 1))


@dataclass(frozen=True, eq=False)
class _Assessor:
    truth: LeastSquares
    regressors: Regressors
    sd: float
    by_size: BySize | None
    listed: "_ModelList | None"
    batch_size: int

    def __call__(self, batch: Batch, search: Callable[[Likelihood], Picks]) -> tuple[Picks, np.ndarray, np.ndarray]:
        (y, noise, squares), triangle = batch, self.truth.triangle
        picks, n = self._choose(y, search), triangle.n_obs
        shape, members = picks.ranks.shape, picks.members.reshape(picks.ranks.size, -1)
        parts = np.stack(np.broadcast_arrays(triangle.r[:, -1], np.tile(noise, (shape[0], 1))), axis=1)
        miss, unfitted = self.regressors.rss(members, parts).T.reshape(2, *shape)
        prediction_error = self.sd**2 + (miss + squares - unfitted) / n
        variance = np.where(picks.deviance > 0, picks.deviance / n, np.nan)
        return (
            picks,
            np.log(2 * np.pi * variance) + prediction_error / variance - triangle.log_weights / n,
            prediction_error,
        )

    def _choose(self, y: np.ndarray, search: Callable[[Likelihood], Picks]) -> Picks:
        triangle = self.truth.triangle

        def searched(response: np.ndarray) -> Picks:
            return search(replace(self.truth, triangle=_with_response(triangle, response)))

        if self.listed:
            return self.listed.choose(y, np.square(y[:, int(self.truth.layout.intercept) :]).sum(axis=1))
        if not self.by_size:
            return searched(y[0])
        q, r = np.linalg.qr(triangle.r[:, self.by_size.order[:-1]], mode="complete")
        rotated, width = y @ q, r.shape[1]
        factors = np.zeros((len(y), width + 1, width + 1))
        factors[:, :-1, :-1], factors[:, :-1, -1] = r[:width], rotated[:, :width]
        factors[:, -1, -1] = np.linalg.norm(rotated[:, width:], axis=1)
        picks = self.by_size.choose(factors, np.full(len(y), triangle.n_obs))
        for draw in np.flatnonzero(~picks.proven[0]):
            for values, found in zip(picks, searched(y[draw]), strict=True):
                values[:, draw] = found[:, 0]
        return picks


def _with_response(triangle: Triangle, response: np.ndarray) -> Triangle:
    return replace(triangle, r=np.column_stack([triangle.r[:, :-1], response]))


@dataclass(frozen=True, eq=False)
class _ModelList:
    """Every model that a search would consider, by rank, to be fitted to many responses at once."""

    goal: Ranking
    regressors: Regressors
    variance: str | float
    members: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, goal: Ranking, regressors: Regressors, variance: str | float) -> Self | None:
        """None if there are too many, or none."""
        terms, problem = np.arange(len(goal.problem.free)), goal.problem
        k = np.count_nonzero(regressors.term_of == len(terms)) + min(goal.last, problem.max_rank / 2)
        most = _MOST_WORK / (max(k, 1) * regressors.columns.vectors.shape[1])
        if count_models(goal, terms, most) > most:
            return None
        members, ranks = map(np.concatenate, zip(*models(goal, terms), strict=True))
        order = np.lexsort((*-members.T[::-1], ranks))
        order = order[ranks[order] >= goal.first]
        return cls(goal, regressors, variance, members[order], ranks[order]) if len(order) else None

    def choose(self, responses: np.ndarray, null_deviance: np.ndarray) -> Picks:
        goal, each = self.goal, np.arange(len(responses))
        variances = np.full(len(responses), goal.sample.variance)
        if isinstance(self.variance, str) and goal.problem.full_deviance:  # it goes with the full model's RSS
            everything = np.ones((1, len(goal.problem.free)), dtype=np.int8)
            variances *= self.regressors.rss(everything, responses[None])[0] / goal.problem.full_deviance
        sample = replace(goal.sample, variance=variances)  # type: ignore[arg-type]

        rss = self.regressors.rss(self.members, responses[None])
        ranks, starts = np.unique(self.ranks, return_index=True)
        parts = zip(starts, np.split(rss, starts[1:]), strict=True)
        best_fits = np.array([start + part.argmin(axis=0) for start, part in parts])
        picks, scores = np.empty((len(goal.criteria), len(each)), dtype=np.int64), []
        for at, criterion in enumerate(goal.criteria):
            winners, best, sure = best_rank(criterion, rss[best_fits, each], goal.k[ranks, None], sample)
            picks[at] = best_fits[winners, each]
            if not sure.all():
                picks[at], best, _ = best_rank(criterion, rss, goal.k[self.ranks, None], sample)
            scores.append(best)
        shared = np.broadcast_to(null_deviance, picks.shape), np.ones(picks.shape, dtype=bool)
        return Picks(self.members[picks], self.ranks[picks], rss[picks, each], np.array(scores), *shared)
