"""Choose models for many small data sets at once, from the best fit of each size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regselect.criteria.variance import estimate_variance
from regselect.layout import Layout
from regselect.linear.kernels.sizes import Stack, least_by_size
from regselect.qr import Triangle
from regselect.search.goals import Ranking
from regselect.search.repetition import Picks, best_rank

_MOST_COLUMNS, _MOST_NODES = 26, 20_000  # beyond these, the bounds of the general search repay its set-up
_LEAST_PIVOT = 1e-6  # as a share of a column's length: far from where it would count as aliased


@dataclass(frozen=True, eq=False)
class BySize:
    goal: Ranking
    variance: str | float
    order: np.ndarray  # the columns of [1 X y] that models have: those of every model, the free ones, and y
    intercept: bool

    @classmethod
    def of(cls, goal: Ranking, variance: str | float, triangle: Triangle, layout: Layout) -> Self | None:
        """None unless each free term is a column that stands alone, and no column is near to being aliased."""
        problem, first = goal.problem, 1 - layout.intercept
        plain = not problem.terms.tied and 0 < len(problem.free) == problem.n_free <= _MOST_COLUMNS
        if not plain or variance == "smallest" or goal.first > goal.last or len(triangle.r) < triangle.r.shape[1]:
            return None
        order = np.r_[: 1 - first, layout.columns(layout.kept) + 1, layout.columns(problem.free) + 1, -1]
        pivots = abs(np.linalg.qr(triangle.r[:, order[:-1]], mode="r").diagonal())
        if not (pivots > _LEAST_PIVOT * triangle.units(layout.intercept)[order[:-1]]).all():
            return None
        return cls(goal, variance, order, layout.intercept)

    def choose(self, factors: np.ndarray, n_obs: np.ndarray) -> Picks:
        """For triangular factors of the columns in `order`. Where `proven` is false, the general search must decide."""
        goal, width = self.goal, len(self.goal.problem.free)
        least, masks = self._least(factors[:, -width - 1 :, -width - 1 :])
        null_deviance = np.square(factors[:, int(self.intercept) :, -1]).sum(axis=1)
        settled = least[-1] > _LEAST_PIVOT**2 * null_deviance
        settled &= ~np.isnan(least[0]) & (n_obs > goal.problem.full_rank)

        shape, sizes = (len(goal.criteria), len(factors)), slice(goal.first, goal.last + 1)
        ranks, scores = np.zeros(shape, dtype=np.int64), np.full(shape, np.nan)
        for n in np.unique(n_obs[settled]).tolist():
            alike = np.flatnonzero(settled & (n_obs == n))
            variances = [estimate_variance(self.variance, n, goal.problem.full_rank, rss) for rss in least[-1, alike]]
            sample = replace(goal.sample, n_obs=n, variance=np.array(variances))  # type: ignore[arg-type]
            for at, criterion in enumerate(goal.criteria):
                winners, scores[at, alike], sure = best_rank(
                    criterion, least[sizes, alike], goal.k[sizes, None], sample
                )
                ranks[at, alike] = goal.first + winners
                settled[alike] &= sure
        each = np.arange(len(factors))
        members = (masks[ranks, each][..., None] >> np.arange(width) & 1).astype(np.int8)
        shared = (np.tile(values, (len(ranks), 1)) for values in (null_deviance, settled))
        return Picks(members, ranks, least[ranks, each], scores, *shared)

    def _least(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By size and data set: the least RSS, and the bits of that model's terms."""
        width, order = factors.shape[1] - 1, _by_importance(factors)
        places = np.column_stack([order, np.full(len(order), width)])
        ordered = np.linalg.qr(np.take_along_axis(factors, places[:, None, :], axis=2), mode="r")
        least, masks = np.full(places.shape, np.inf), np.zeros(places.shape, dtype=np.int64)
        numbers = np.empty((width + 2, width + 1), dtype=np.int64)
        stack = Stack(np.empty((width + 1, width + 1, width + 1)), numbers[2:], numbers[0], numbers[1])
        least_by_size(np.ascontiguousarray(ordered), 1 << order, self.goal.last, _MOST_NODES, stack, least, masks)
        return least.T, masks.T


def _by_importance(factors: np.ndarray) -> np.ndarray:
    """The columns of each factor, in the reverse of the order in which backward elimination drops them."""
    each, width = np.arange(len(factors)), factors.shape[1] - 1
    duals = np.linalg.inv(factors[:, :-1, :-1])
    covariance, coef = duals @ duals.mT, (duals @ factors[:, :-1, -1:])[:, :, 0]
    order, gone = np.empty((len(factors), width), dtype=np.int64), np.zeros(coef.shape, dtype=bool)
    with np.errstate(all="ignore"):  # rounding can spoil only the order, and any order gives the same answer
        for place in reversed(range(width)):
            costs = np.fmin(coef**2 / covariance.diagonal(axis1=1, axis2=2), 1e308)
            order[:, place] = weakest = np.where(gone, np.inf, costs).argmin(axis=1)
            gone[each, weakest] = True
            row = covariance[each, weakest]
            slopes = row / row[each, weakest, None]
            coef -= slopes * coef[each, weakest, None]
            covariance -= slopes[:, :, None] * row[:, None]
    return order
