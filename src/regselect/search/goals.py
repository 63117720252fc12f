"""What a search is for. A goal holds the best models so far, and turns them into a ceiling on each rank's deviance."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice, product

import numpy as np

from regselect.criteria import Criterion, Sample
from regselect.criteria.ranking import PERFECT, perfect_fit_counts, ranking_scores
from regselect.layout import Subset
from regselect.search.models import SLACK, Models
from regselect.search.problem import Problem
from regselect.search.resources import Clock

MOST_TIES = 2_000  # at one rank; past this they are no longer sought, for there can be billions


class Goal(ABC):
    """Its arrays are replaced, never changed, so a shallow copy can go its own way on another worker."""

    def __init__(
        self, problem: Problem, criteria: Sequence[Criterion], sample: Sample, top: int, sizes: tuple[int, int | None]
    ) -> None:
        self.problem, self.criteria, self.sample, self.top = problem, criteria, sample, top
        self.k = problem.base_rank + np.arange(problem.max_rank + 2.0)  # kernels may read one rank too far
        self.first = sizes[0]
        self.last = min(problem.max_rank, problem.n_obs - sample.spare_rows - problem.base_rank)
        if sizes[1] is not None:
            self.last = min(self.last, sizes[1])
        self.pool = Models(np.empty((0, len(problem.free)), dtype=np.int8), np.empty(0), np.empty(0, dtype=np.int64))
        self._ties = np.zeros(len(self.k), dtype=np.int64)  # models that came no lower than their ceiling
        self._set_ceilings(np.full(len(self.k), np.inf))

    @abstractmethod
    def _listed(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Which of these models would be listed, in order. Of equals, the earlier goes first."""

    @abstractmethod
    def _ceilings(self) -> np.ndarray:
        """For each rank, the deviance over which a model could not join the leaders of the pool."""

    @abstractmethod
    def shapes(self) -> Iterator[np.ndarray]:
        """Curves over rank. Models with a low ratio of deviance to one of them make a good start."""

    @cached_property
    def batch_size(self) -> int:
        """How many models can be refitted in a small fraction of a second."""
        return int(min(max(2e9 / (self.problem.rows_per_fit * (self.last**2 + 1)), 2), 4096))

    def offer(self, candidates: Models, clock: Clock | None = None) -> bool:
        """Refit the candidates whose estimated deviance is under its ceiling, or as many as a clock has time for.

        Return whether any joined the pool.
        """
        before = self.pool
        while (open_ := candidates.deviance < self.ceilings[candidates.ranks]).any():
            candidates = candidates.take(open_)
            batch = np.arange(len(candidates.deviance))
            if len(batch) * len(self.k) * self.problem.rows_per_fit > 100_000:  # the likeliest may rule out others
                likeliest = self._leading(np.maximum(candidates.deviance, 0), candidates.ranks)
                batch = (likeliest if len(likeliest) else batch)[: self.batch_size]
            self._refit(candidates.members[batch])
            if clock and not clock.remaining:
                break
            candidates.deviance[batch] = np.inf
        return self.pool is not before

    def merge(self, other: "Goal") -> None:
        """Take in what a copy of this goal, or another on the same problem, has found."""
        self._ties = np.maximum(self._ties, other._ties)
        self._absorb(other.pool.take(self.pool.lacking(other.pool.members)))

    def scores(self, criterion: Criterion, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """What models are ranked by; NaN where the criterion is undefined."""
        return ranking_scores(criterion, deviance, self.k[ranks], self.sample)

    def defined(self, criterion: Criterion) -> np.ndarray:
        """Whether the criterion can score a model of each rank."""
        probes = np.array([[self.problem.null_deviance], [self.problem.full_deviance]])
        return ~np.isnan(criterion.score(probes, self.k, self.sample)).all(axis=0)

    @property
    def best_score(self) -> float:
        """The least score in the pool by the first criterion; NaN if there is none, or a perfect fit has no score."""
        criterion, (_, deviance, ranks) = self.criteria[0], self.pool
        best = _least(self.scores(criterion, deviance, ranks), 1)
        return float(criterion.score(deviance[best[0]], self.k[ranks[best[0]]], self.sample)) if len(best) else np.nan

    def leaders(self) -> Models:
        """The models of the pool that are listed, or that win by some criterion."""
        order, deviance = self.pool.in_order(self.problem)
        return self.pool.take(order[np.unique(self._leading(deviance, self.pool.ranks[order]))])

    def results(self) -> tuple[tuple[Subset, ...], tuple[Subset | None, ...]]:
        """The models to list, and the winner by each criterion."""
        if self.problem.twins or self.problem.circuits:
            self._add_variants()
        order, deviance = self.pool.in_order(self.problem)
        members, exact, ranks = self.pool.take(order)
        listed = self._listed(deviance, ranks)
        winners = [listed[_least(self.scores(self.criteria[0], deviance[listed], ranks[listed]), 1)]]
        winners += self._other_winners(deviance, ranks)

        def subset(i: int) -> Subset:
            return self.problem.subset(members[i], int(ranks[i]), float(exact[i]))

        return tuple(map(subset, listed)), tuple(subset(winner[0]) if len(winner) else None for winner in winners)

    def _add_variants(self) -> None:
        """Add the equals that the search passed over, best models first, until no more can be listed."""
        order, deviance = self.pool.in_order(self.problem)
        waiting: list[np.ndarray] = []
        for members, fit, rank in zip(
            *self.pool.take(order[self._leading(deviance, self.pool.ranks[order])]), strict=True
        ):
            if fit < self.ceilings[rank]:
                waiting += _variants(members, self.problem, self.top)
            if len(waiting) >= self.top:
                self._refit(np.unique(waiting, axis=0))
                waiting = []
        if waiting:
            self._refit(np.unique(waiting, axis=0))

    def _other_winners(self, deviance: np.ndarray, ranks: np.ndarray) -> list[np.ndarray]:
        return [_least(self.scores(criterion, deviance, ranks), 1) for criterion in self.criteria[1:]]

    def _leading(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return np.concatenate([self._listed(deviance, ranks), *self._other_winners(deviance, ranks)])

    def _refit(self, members: np.ndarray) -> None:
        members = members[self.pool.lacking(members)]
        if len(members):
            self._absorb(Models(members, *self.problem.refit(members)))

    def _absorb(self, models: Models) -> None:
        """Add models that are refitted and new, and lower the ceilings."""
        ceilings = self.ceilings[models.ranks]
        wanted = models.deviance < ceilings
        if self.problem.max_rank < self.problem.n_free:
            wanted[wanted] = ~self.problem.redundant(models.members[wanted], models.ranks[wanted])
        if not wanted.any():
            return
        tied = wanted & (np.maximum(models.deviance, self.problem.exact_deviance) > ceilings * (1 - 2 * SLACK))
        self._ties = self._ties + np.bincount(models.ranks[tied], minlength=len(self.k))
        self.pool = self.pool.plus(models.take(wanted))
        self._set_ceilings(self._ceilings())
        if len(self.pool.deviance) > 200 + 2 * self.top * len(self.k):
            self.pool = self.leaders()

    def _set_ceilings(self, ceilings: np.ndarray) -> None:
        """Raise them a little to let ties through, and close the ranks outside the limits on size."""
        crowded = self._ties >= MOST_TIES + self.top
        ceilings = ceilings * np.where(crowded, 1 - SLACK, 1 + SLACK)
        if crowded.any():  # nothing is better than perfect
            perfect = np.bincount(self.pool.ranks[self.pool.deviance == 0], minlength=len(self.k))
            ceilings[crowded & (perfect >= self.top)] = -np.inf
        ceilings[: self.first] = ceilings[max(self.last + 1, 0) :] = -np.inf
        self.ceilings = ceilings


def _variants(members: np.ndarray, problem: Problem, most: int) -> Iterator[np.ndarray]:
    """The first few models that differ from this one only by twins, or in the term of a circuit that is left out."""
    twins = [[first, *later] for first, later in problem.twins.items() if members[first]]
    circuits = [circuit[::-1] for circuit in problem.circuits if members[circuit].sum() == len(circuit) - 1]
    common = members.copy()
    common[[family[0] for family in twins]], common[[term for circuit in circuits for term in circuit]] = 0, 1
    for chosen in islice(product(*twins, *circuits), most):
        variant = common.copy()
        variant[list(chosen)] ^= 1
        yield variant


def _least(scores: np.ndarray, n: int) -> np.ndarray:
    """Where the n least scores are, in order, leaving out NaN."""
    order = scores.argsort(kind="stable")[:n]
    return order[~np.isnan(scores[order])]


class Ranking(Goal):
    """The top models by the first criterion, and the best by each other."""

    def _listed(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return _least(self.scores(self.criteria[0], deviance, ranks), self.top)

    def _ceilings(self) -> np.ndarray:
        ceilings, quota = np.full(len(self.k), -np.inf), self.top
        for criterion in self.criteria:
            scores = np.sort(self.scores(criterion, self.pool.deviance, self.pool.ranks))
            to_beat = float(scores[quota - 1]) if quota <= len(scores) else math.nan
            ceilings, quota = np.maximum(ceilings, self._ceilings_at(criterion, to_beat)), 1
        return ceilings

    def _ceilings_at(self, criterion: Criterion, score: float) -> np.ndarray:
        """The deviance that each rank needs to match a score, or to have any score if that is NaN."""
        exact = np.where(perfect_fit_counts(criterion, self.k, self.sample), self.problem.exact_deviance, -np.inf)
        if math.isnan(score):
            return np.where(self.defined(criterion), np.inf, exact)
        if score < PERFECT / 1e9:
            return np.where(PERFECT / (self.k + 1) <= score, exact, -np.inf)
        return np.fmax(criterion.ceiling(score, self.k, self.sample), exact)

    def shapes(self) -> Iterator[np.ndarray]:
        problem, slopes = self.problem, set()
        deviance = (
            problem.full_deviance * problem.n_obs / max(problem.n_obs - problem.full_rank, 1) or problem.null_deviance
        )
        for criterion in self.criteria:
            score = float(criterion.score(deviance, self.k[0], self.sample))  # about that of a good model
            shape = 0.5**self.k if math.isnan(score) else criterion.ceiling(score, self.k, self.sample)
            slope = np.round(2 * np.log(np.log(shape[0] / shape[1]))) if shape[0] > shape[1] > 0 else None
            if slope not in slopes:  # many criteria charge much the same for a column
                slopes.add(slope)
                yield shape


class Beating(Ranking):
    """The best model, if any beats a score. That none does makes the score a lower bound."""

    def __init__(self, goal: Goal, score: float) -> None:
        super().__init__(goal.problem, goal.criteria[:1], goal.sample, 1, (goal.first, goal.last))
        self.score = score
        self._set_ceilings(self._ceilings())

    def _ceilings(self) -> np.ndarray:
        return np.minimum(super()._ceilings(), self._ceilings_at(self.criteria[0], self.score))


class EachSize(Goal):
    """The least deviance of each rank."""

    def _listed(self, deviance: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        order, places = _within_rank(deviance, ranks)
        return order[places < self.top]

    def _ceilings(self) -> np.ndarray:
        order, places = _within_rank(self.pool.deviance, self.pool.ranks)
        last = order[places == self.top - 1]
        ceilings = np.full(len(self.k), np.inf)
        ceilings[self.pool.ranks[last]] = self.pool.deviance[last]
        if not ceilings.all():  # every superset of a perfect fit is one, so the larger sizes soon have too many ties
            perfect = np.flatnonzero(ceilings == 0)
            sought = (perfect <= perfect[0] + 1) | (self._ties.sum() < MOST_TIES)
            ceilings[perfect] = np.where(sought, self.problem.exact_deviance, -np.inf)
        return ceilings

    def results(self) -> tuple[tuple[Subset, ...], tuple[Subset | None, ...]]:
        problem = self.problem
        if not self.pool.deviance.all() and problem.max_rank == problem.n_free and not problem.terms.tied:
            # The perfect fits are then just the supersets of one model, so the earliest need no search.
            perfect = self.pool.take(self.pool.deviance == 0)
            core = perfect.members[perfect.ranks.argmin()]
            others, supersets = np.flatnonzero(core == 0), []
            for extra in range(self.last - int(core.sum()) + 1):
                supersets += [
                    np.isin(np.arange(len(core)), added) | core
                    for added in islice(combinations(others, extra), self.top)
                ]
            members = np.array(supersets, dtype=np.int8)
            members = members[self.pool.lacking(members)]
            self.pool = self.pool.plus(Models(members, np.zeros(len(members)), members.sum(axis=1)))
        return super().results()

    def shapes(self) -> Iterator[np.ndarray]:
        yield np.exp(np.linspace(-300, 300, len(self.k)))  # so steep that a heuristic only adds
        yield np.exp(np.linspace(300, -300, len(self.k)))  # and then only drops


def _within_rank(deviance: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order by rank and deviance, and each model's place among those of its rank."""
    order = np.lexsort((deviance, ranks))
    return order, np.arange(len(order)) - np.searchsorted(ranks[order], ranks[order])
