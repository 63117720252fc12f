"""Moves of one term at a time: exact ones for stepwise selection, and a heuristic that finds good models early."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regselect.glm.kernels.tabu import propose
from regselect.glm.observations import Estimate
from regselect.search.goals import EachSize, Goal
from regselect.search.models import Models
from regselect.search.resources import Clock

if TYPE_CHECKING:
    from regselect.glm.problem import GlmProblem

MOST_SINGLE_MOVES = 64  # that are fitted before a model counts as a local optimum
WIDE = 100  # among more terms than this, a search with a time limit is likely to end with no proof
STEPWISE_WORK = 1e8  # the fits of one of its steps take about this many operations, if there are more than a few


class GlmWalk:
    """A current model, at first the one with no free term. Terms are numbered as in `problem.free`."""

    def __init__(self, problem: "GlmProblem") -> None:
        self.problem, self.fitter, self.beta = problem, problem.fitter(), problem.null.beta
        self.members = np.zeros(len(problem.free), dtype=np.int8)

    def moves(self) -> tuple[np.ndarray, np.ndarray]:
        """The deviance and the number of coefficients after flipping each term. NaN where that is not permitted."""
        problem, flipped = self.problem, self.members ^ np.eye(len(self.members), dtype=np.int8)
        deviances = np.full(len(flipped), np.nan)
        for term in np.flatnonzero(_movable(self.members, problem.terms.needs)):
            deviances[term] = problem.estimate(self.fitter, flipped[term], self.beta).deviance
        return deviances, problem.base_rank + problem.ranks(flipped)

    def flip(self, term: int) -> None:
        """Add the term, or drop it if it is in the model."""
        self.members[term] ^= 1
        self.beta = self.problem.estimate(self.fitter, self.members, self.beta).beta


def _movable(members: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """Which terms can be flipped alone."""
    inside = members != 0
    if not len(needs):
        return np.ones(len(members), dtype=bool)
    return np.where(inside, needs[inside].sum(axis=0), needs[:, ~inside].sum(axis=1)) == 1


class _Point(NamedTuple):
    members: np.ndarray
    rank: int
    fit: Estimate

    def score(self, penalties: np.ndarray) -> float:
        return self.fit.deviance + penalties[self.rank]

    def to_beat(self, penalties: np.ndarray) -> float:
        """A score under this is better by more than rounding."""
        return self.fit.deviance * (1 - 1e-9) + penalties[self.rank]


class _Proposals(NamedTuple):
    """Models with their deviance as a quadratic model foresees it."""

    path: Models  # of a tabu search
    neighbours: Models
    terms: np.ndarray  # that each neighbour flips


class LocalSearch:
    """Tabu search on the quadratic model at a fit proposes a better model, which is fitted and searched from."""

    def __init__(self, problem: "GlmProblem", goal: Goal, clock: Clock) -> None:
        self.problem, self.goal, self.clock, self.fitter = problem, goal, clock, problem.fitter()
        self.rounds, self.seconds, self.seconds_at_success = 0, 0.0, 0.0

    def start(self) -> None:
        problem, goal = self.problem, self.goal
        point = _Point(np.zeros(len(problem.free), dtype=np.int8), 0, problem.null)
        if point.fit.deviance == math.inf or not len(point.members):
            return
        if isinstance(goal, EachSize):
            for price in (-1.0, 1.0):  # so steep that the search only adds, and then only drops
                proposals = self._propose(point, price * 10 * problem.null_deviance * goal.k)
                goal.offer(proposals.path, self.clock)
                if len(leaders := goal.leaders().members):
                    point = self._visit(leaders[-1], point)
            return
        null = point
        for shape in goal.shapes():
            point = self._descend(point, -shape)
        if len(point.members) > WIDE and self.clock.remaining < math.inf:  # so do no worse than stepwise search
            penalties = -next(goal.shapes())
            self._descend(self._stepwise(null, penalties), penalties)

    def roam(self) -> bool:
        """Shake one of the best models, and descend from there. False if there is none to start from."""
        goal, leaders = self.goal, self.goal.leaders().members
        if not leaders.size or not np.isfinite(goal.ceilings).any():
            return False
        self.rounds, started, before = self.rounds + 1, self.clock.elapsed, goal.ceilings
        rng = np.random.default_rng(self.rounds)
        point = self._visit(rng.choice(leaders), None)
        members, tabu = point.members.copy(), np.zeros(len(point.members), dtype=np.int64)
        for _ in range(rng.integers(2, 4 + members.sum() // 4)):
            # Dropping a term that matters, and keeping it out a while, lets its rivals in.
            if len(movable := np.flatnonzero(_movable(members, self.problem.terms.needs) & (members == 1))):
                term = rng.choice(movable)
                members[term], tabu[term] = 0, rng.integers(5, 25)
        self._descend(self._visit(members, point), -goal.ceilings, tabu)
        self.seconds += self.clock.elapsed - started
        if (goal.ceilings < before * (1 - 1e-6)).any():
            self.seconds_at_success = self.seconds
        return True

    def _visit(self, members: np.ndarray, near: _Point | None) -> _Point:
        fit = self.problem.estimate(self.fitter, members, (near.fit if near else self.problem.null).beta)
        return _Point(members, int(self.problem.ranks(members[None])[0]), fit)

    def _descend(self, point: _Point, penalties: np.ndarray, tabu: np.ndarray | None = None) -> _Point:
        """Go down deviance + penalties[rank] to a local optimum, and offer it to the goal with its neighbours."""
        goal, penalties, errors = self.goal, self._within_limits(penalties), np.zeros(len(point.members))
        while True:
            proposals, tabu = self._propose(point, penalties, errors, tabu), None
            better = self._along_path(point, proposals.path, penalties)
            better = better or self._among_neighbours(point, proposals, penalties, errors)
            if better:
                errors[better.members != point.members], point = 0.0, better
            if not (better and self.clock.remaining):
                break
        goal.offer(Models(point.members[None], np.array([point.fit.deviance]), np.array([point.rank])))
        if (goal.top > 1 or len(goal.criteria) > 1 or isinstance(goal, EachSize)) and self.clock.remaining:
            goal.offer(proposals.path.plus(proposals.neighbours), self.clock)
        return point

    def _along_path(self, point: _Point, path: Models, penalties: np.ndarray) -> _Point | None:
        """Try the best model on the path, then ever nearer ones, in case the quadratic model does not hold so far."""
        scores, reach = path.deviance + penalties[path.ranks], len(path.ranks)
        while reach > 1 and self.clock.remaining:
            best = int(scores[:reach].argmin())
            if not scores[best] < point.to_beat(penalties):
                break
            if (other := self._visit(path.members[best], point)).score(penalties) < point.to_beat(penalties):
                return other
            reach = (best + 1) // 2
        return None

    def _among_neighbours(
        self, point: _Point, proposals: _Proposals, penalties: np.ndarray, errors: np.ndarray
    ) -> _Point | None:
        """Try single moves, the likeliest first, while they are within a few of the quadratic model's errors."""
        _, neighbours, terms = proposals
        scores = neighbours.deviance + errors[terms] + penalties[neighbours.ranks]
        for i in scores.argsort()[:MOST_SINGLE_MOVES]:
            if scores[i] > point.score(penalties) + 3 * abs(errors).max() or not self.clock.remaining:
                break
            other = self._visit(neighbours.members[i], point)
            errors[terms[i]] = min(other.fit.deviance, 2 * self.problem.null_deviance) - neighbours.deviance[i]
            if other.score(penalties) < point.to_beat(penalties):
                return other
        return None

    def _stepwise(self, point: _Point, penalties: np.ndarray) -> _Point:
        """Stepwise selection in both directions. Where fits are dear, only the likeliest moves are fitted."""
        penalties = self._within_limits(penalties)
        while self.clock.remaining:
            neighbours = self._propose(point, penalties, steps=1).neighbours
            order = (neighbours.deviance + penalties[neighbours.ranks]).argsort()
            n_fits = max(int(STEPWISE_WORK / (self.problem.rows_per_fit * (point.rank + 10) ** 2)), 3)
            tried = (
                self._visit(members, point) for members in neighbours.members[order[:n_fits]] if self.clock.remaining
            )
            best = min(tried, key=lambda other: other.score(penalties), default=point)
            if not best.score(penalties) < point.to_beat(penalties):
                break
            point = best
        return point

    def _within_limits(self, penalties: np.ndarray) -> np.ndarray:
        """Penalties that rise steeply outside the ranks at which they are finite and the goal wants models."""
        goal, ranks = self.goal, np.arange(len(penalties))
        wanted = np.flatnonzero(np.isfinite(penalties) & (ranks >= goal.first) & (ranks <= goal.last))
        if not len(wanted):
            wanted, penalties = np.array([goal.first]), np.zeros(len(ranks))
        outside = abs(ranks - np.clip(ranks, wanted[0], wanted[-1]))
        return np.interp(ranks, wanted, penalties[wanted]) + 10 * self.problem.null_deviance * outside

    def _propose(
        self,
        point: _Point,
        penalties: np.ndarray,
        errors: np.ndarray | None = None,
        tabu: np.ndarray | None = None,
        steps: int | None = None,
    ) -> _Proposals:
        problem, workspace, n_terms = self.problem, self.fitter.workspace, len(point.members)
        workspace.use(problem.observations.response_at(point.fit.theta))
        path, neighbours = np.empty((steps or 2 * n_terms + 30, 3)), np.empty((n_terms, 2))
        n_steps = propose(
            workspace.spaces,
            workspace.models,
            problem.basis.term_of,
            problem.basis.starts,
            problem.terms.needs,
            point.members.copy(),
            point.fit.beta,
            penalties / 2,
            np.zeros(n_terms) if errors is None else errors / 2,
            np.zeros(n_terms, dtype=np.int64) if tabu is None else tabu,
            path,
            neighbours,
        )
        flips = np.eye(n_terms, dtype=np.int8)

        def models(changes: np.ndarray, estimates: np.ndarray) -> Models:
            ranks = np.minimum(estimates[:, 1].astype(np.int64), problem.max_rank)
            return Models(point.members ^ changes, point.fit.deviance + 2 * estimates[:, 0], ranks)

        moves, permitted = path[:n_steps], ~np.isnan(neighbours[:, 0])
        return _Proposals(
            models(np.bitwise_xor.accumulate(flips[moves[:, 0].astype(np.int64)]), moves[:, 1:]),
            models(flips[permitted], neighbours[permitted]),
            np.flatnonzero(permitted),
        )
