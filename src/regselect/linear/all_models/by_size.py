"""Choose models for many small data sets at once, from the best fit of each size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from regselect.criteria import Sample
from regselect.criteria.variance import estimate_variance
from regselect.layout import Layout
from regselect.linear.kernels.sizes import Stack, least_by_size
from regselect.qr import Triangle
from regselect.search.goals import Ranking
from regselect.search.repetition import Picks, best_rank

_MOST_COLUMNS, _MOST_NODES = 26, 20_000  # beyond these, the bounds of the general search repay its set-up
_BISECTIONS = 6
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
        pivots = abs(np.diagonal(np.linalg.qr(triangle.r[:, order[:-1]], mode="r")))
        if not (pivots > _LEAST_PIVOT * triangle.units(layout.intercept)[order[:-1]]).all():
            return None
        return cls(goal, variance, order, layout.intercept)

    def choose(self, factors: np.ndarray, n_obs: np.ndarray) -> Picks:
        """For triangular factors of the columns in `order`. Where `proven` is false, the general search must decide."""
        goal, width, each = self.goal, len(self.goal.problem.free), np.arange(len(factors))
        null_deviance = np.square(factors[:, int(self.intercept) :, -1]).sum(axis=1)
        order, factors = _by_importance(factors[:, -width - 1 :, -width - 1 :])
        leading = np.square(factors[:, ::-1, -1]).cumsum(axis=1)[:, ::-1].T  # the RSS of the first columns, by size
        settled = (leading[-1] > _LEAST_PIVOT**2 * null_deviance) & (n_obs > goal.problem.full_rank)
        groups = [np.flatnonzero(settled & (n_obs == n)) for n in np.unique(n_obs[settled])]
        samples = [self._sample(int(n_obs[alike[0]]), leading[-1, alike]) for alike in groups]

        least, masks = np.zeros(leading.shape, order="F"), np.zeros(leading.shape, dtype=np.int64, order="F")
        for alike, sample in zip(groups, samples, strict=True):
            least[:, alike] = self._ceilings(leading[:, alike], sample)
        numbers = np.empty((width + 3, width + 1), dtype=np.int64)
        stack = Stack(np.empty((width + 1, width + 1, width + 1)), numbers[2:], numbers[0], numbers[1])
        least_by_size(factors, 1 << order, goal.last, _MOST_NODES, stack, least.T, masks.T)
        settled &= ~np.isnan(least[0])

        shape, sizes = (len(goal.criteria), len(factors)), slice(goal.first, goal.last + 1)
        ranks, scores = np.zeros(shape, dtype=np.int64), np.full(shape, np.nan)
        for alike, sample in zip(groups, samples, strict=True):
            for at, criterion in enumerate(goal.criteria):
                rows, scores[at, alike], sure = best_rank(criterion, least[sizes, alike], goal.k[sizes, None], sample)
                ranks[at, alike] = goal.first + rows
                settled[alike] &= sure
        members = (masks[ranks, each][..., None] >> np.arange(width) & 1).astype(np.int8)
        shared = (np.tile(values, (len(ranks), 1)) for values in (null_deviance, settled))
        return Picks(members, ranks, least[ranks, each], scores, *shared)

    def _sample(self, n_obs: int, full_rss: np.ndarray) -> Sample:
        """Of data sets with as many rows, each with its own variance."""
        variances = [estimate_variance(self.variance, n_obs, self.goal.problem.full_rank, rss) for rss in full_rss]
        return replace(self.goal.sample, n_obs=n_obs, variance=np.array(variances))  # type: ignore[arg-type]

    def _ceilings(self, leading: np.ndarray, sample: Sample) -> np.ndarray:
        """By size and data set, an RSS at which a model loses to a leading one by every criterion. It is bisected."""
        goal, sizes = self.goal, slice(self.goal.first, self.goal.last + 1)
        k, low, high = goal.k[: len(leading), None], leading[-1] * (1 + 1e-9), leading * (1 + 1e-8)
        best = [best_rank(criterion, leading[sizes], k[sizes], sample)[1] for criterion in goal.criteria]
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            pairs = zip(goal.criteria, best, strict=True)
            loses = np.all([criterion.least_score(middle, k, sample) > score for criterion, score in pairs], axis=0)
            low, high = np.where(loses, low, middle), np.where(loses, middle, high)
        return high


def _by_importance(factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order of each factor's columns, by what dropping each from the full model costs; and the factors in it."""
    duals = np.linalg.inv(factors[:, :-1, :-1])
    drop_costs = np.square(duals @ factors[:, :-1, -1:])[:, :, 0] / np.square(duals).sum(axis=2)
    order = np.argsort(-drop_costs, axis=1, kind="stable")
    places = np.column_stack([order, np.full(len(order), order.shape[1])])
    return order, np.ascontiguousarray(np.linalg.qr(np.take_along_axis(factors, places[:, None], axis=2), mode="r"))
